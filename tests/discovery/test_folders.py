"""Links, backups and other things that real results folders hold."""

import json
import os
import shutil

import pytest
from generated_sweeps import LAYOUTS, TASKS, Layout, figures_of, pro, rows_of, v1, v1_with_task, v2
from support import SHARED, cli, needs_data, warnings_of, write_lines

import lbmetrics as lb

PLAIN = Layout("v1", "{run}/{task}.jsonl", v1)
BOTH = {"a": (0.25, 36), "run_b": (0.5, 36)}


@pytest.fixture
def root(tmp_path):
    PLAIN.write(tmp_path, "a", 3)
    PLAIN.write(tmp_path, "run_b", 6)
    return tmp_path


def test_a_link_to_a_run_leaves_it_its_name(root):
    (root / "best").symlink_to("run_b")
    (root / "a" / "up").symlink_to(root.parent)
    table = lb.table(root)
    assert figures_of(table) == BOTH
    assert "(a link to run_b)" in warnings_of(table)["files_left_out"]
    assert lb.evaluate(root / "best").overall == 0.5


def test_a_linked_file_counts_for_both_runs(root):
    (root / "a" / "qasper.jsonl").unlink()
    (root / "a" / "qasper.jsonl").symlink_to(root / "run_b" / "qasper.jsonl")
    scores = lb.table(root).scores
    assert (scores["a"]["qasper"], scores["a"]["musique"], scores["run_b"]["qasper"]) == (0.5, 0.25, 0.5)


def test_a_file_that_notepad_saved_is_read_and_any_other_text_is_named(root):
    (root / "a" / "qasper.jsonl").rename(root / "a" / "qasper.jsonl.txt")
    assert figures_of(lb.table(root)) == BOTH
    (root / "a" / "qasper.jsonl.txt").rename(root / "a" / "qasper.txt")
    assert "qasper.txt (not named as a data file)" in warnings_of(lb.table(root))["files_left_out"]


def test_a_folder_that_cannot_be_read_is_named(root, monkeypatch):
    (root / "lost+found").mkdir()
    scandir = os.scandir

    def refusing(path):  # permissions do not bind root, who runs CI
        if os.path.basename(path) == "lost+found":
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    table = lb.table(root)
    assert figures_of(table) == BOTH
    assert "lost+found (a folder that cannot be read)" in warnings_of(table)["files_left_out"]


def test_a_cache_that_cannot_be_written_costs_no_score(root):
    (root / "notes.md").touch()
    table = lb.table(root, cache=root / "notes.md" / "cache")
    assert figures_of(table) == BOTH
    assert "in the folder cache" in warnings_of(table)["cache_not_written"]
    assert "since it is a file" in cli("table", root, "--cache", root / "notes.md").err


def test_a_file_that_gathers_every_runs_rows_hides_no_run(root):
    rows = [v1_with_task(row) for right in (3, 6) for task in TASKS["v1"] for row in rows_of("v1", task, right)]
    write_lines(root / "everything.jsonl", rows)
    assert figures_of(lb.table(root)).items() > BOTH.items()


def test_shards_and_their_merged_file_are_one_run(root):
    Layout("v1", "{run}/{task}_rank{shard}.jsonl", v1).write(root, "a", 3)
    (root / "a" / "musique.jsonl").unlink()
    assert figures_of(lb.table(root)) == BOTH


@pytest.mark.parametrize("name", ["all.jsonl", "wrong_ones.csv.jsonl", "predictions_final.jsonl"])
def test_some_of_a_runs_rows_beside_it_are_no_run(tmp_path, name):
    (path,) = Layout("pro", "{run}/predictions.jsonl", pro).write(tmp_path, "a", 3)
    path.with_name(name).write_text("".join(path.read_text().splitlines(keepends=True)[3:9]))
    report = lb.evaluate(tmp_path)
    assert (report.overall, len(report)) == (0.25, 24)
    assert name in warnings_of(report)["files_left_out"]


def test_two_methods_that_gave_the_same_replies_are_two_runs(tmp_path):
    for layout in (layout for layout in LAYOUTS if layout.benchmark == "v1"):
        for run in ("full", "snap"):
            layout.write(tmp_path / "sweep", run, 3)
        assert len(lb.table(tmp_path / "sweep").averages) == 2, layout
        shutil.rmtree(tmp_path / "sweep")


def test_a_path_with_two_tasks_is_read_by_the_first_pattern(tmp_path):
    path = write_lines(tmp_path / "qasper-ft_hotpotqa.jsonl", map(v1, rows_of("v1", "qasper", 3)))
    assert lb.evaluate(path).official() == {"qasper": 25}


def test_a_v2_file_may_be_named_after_another_task(tmp_path):
    Layout("v2", "{run}.jsonl", v2).write(tmp_path, "ft_hotpotqa", 3)
    assert lb.evaluate(tmp_path).benchmark == "v2"


def test_a_tree_past_the_limit_is_refused_with_a_cure(root):
    (root / "a" / "venv").mkdir()
    for number in range(50_001):
        (root / "a" / "venv" / f"{number}.py").touch()
    assert "more than 50,000 files" in cli("score", root / "a").err
    assert lb.evaluate(root / "a" / "*.jsonl").overall == 0.25


@needs_data
@pytest.mark.parametrize(
    ("case", "flags", "percentages"),
    [
        ("two-benchmarks", [], [75, 50]),
        ("timing-files", [], [75, 50]),
        ("other-exam", [], [75]),
        ("lookalike-name", [], [100]),
        ("pro-summary-null", [], [80.10]),
        ("rows-stored-twice", [], [75, 50]),
        ("v2-failed-file", [], [60, 40]),
        ("score-first-line", ["--skip-bad-rows"], [62.5]),
    ],
)
def test_folders_in_the_layouts_of_public_repositories(case, flags, percentages):
    runs = cli("table", SHARED / "faults" / "folders" / case, *flags, "--format", "json").json["runs"]
    assert [round(100 * run["average"], 2) for run in runs.values()] == percentages


def test_an_empty_file_is_blamed_before_settings(tmp_path):
    write_lines(tmp_path / "config" / "lengths.json", [{"qasper": 11}])
    write_lines(tmp_path / "results" / "tiny.jsonl", [])
    assert "tiny.jsonl (it is empty)" in cli("score", tmp_path).err


def test_a_summary_with_empty_buckets(tmp_path):
    summary = {"average_overall_metric": 0.5, "average_language_metric": {"English": 0.5, "Chinese": None}}
    (tmp_path / "summary.json").write_text(json.dumps(summary))
    assert list(lb.table(tmp_path, by="language").averages.values()) == [0.5]


def v2_rows(right, failed=(), numbers=range(12)):
    rows = rows_of("v2", "longbench_v2", right, numbers)
    return [{"_id": row.id, "sub_domain": "Maps", "error": "x"} if row.number in failed else v2(row) for row in rows]


@pytest.mark.parametrize(
    ("files", "averages"),
    [
        ({"gpt-4o": v2_rows(9), "gpt-5": v2_rows(0, range(12))}, [0, 0.75]),
        ({"gpt-4o": v2_rows(12, range(3)), "gpt-5": v2_rows(12, numbers=range(3))}, [0.75, 1]),
        ({"a": v2_rows(9, range(9)), "a_retry": v2_rows(9, numbers=range(9))}, [0.75]),
        ({"a/out": v2_rows(9, range(9)), "a/retry/out": v2_rows(9, numbers=range(9))}, [0.75]),
        ({"a": v2_rows(9, numbers=range(9)), "b_failed": v2_rows(0, range(12), range(9, 12))}, [0, 1]),
    ],
)
def test_tries_are_joined_only_to_the_run_that_they_are_named_after(tmp_path, files, averages):
    for name, rows in files.items():
        write_lines(tmp_path / f"{name}.jsonl", rows)
    assert sorted(lb.table(tmp_path).averages.values()) == averages
    assert len(lb.table(tmp_path, errors="omitted").averages) == len(averages)


@pytest.mark.parametrize(
    ("path", "names"),
    [
        ("{run}/{task}.jsonl", ("lora", "merged")),
        ("{run}/{task}.jsonl", ("run_a", "results")),
        ("{task}-{run}.jsonl", ("snapkv", "snapkv_2048")),
    ],
)
def test_runs_with_equal_replies_stay_whatever_their_names(tmp_path, path, names):
    for name in names:
        Layout("v1", path, v1).write(tmp_path, name, 3)
    assert len(lb.table(tmp_path).averages) == 2


def test_a_copy_that_is_named_after_a_runs_one_file(tmp_path):
    (path,) = Layout("pro", "{run}/model.jsonl", pro).write(tmp_path, "a", 3)
    shutil.copy(path, path.with_name("model_dup.jsonl"))
    assert "model_dup.jsonl (a copy of rows of model.jsonl)" in warnings_of(lb.evaluate(tmp_path))["files_left_out"]


@pytest.mark.parametrize("path", ["{run}/gpu{part}4/{task}.jsonl", "{run}_worker{part}/{task}.jsonl"])
def test_workers_need_not_count_from_0(tmp_path, path):
    Layout("v1", path, v1).write(tmp_path, "a", 3)
    report = lb.evaluate(tmp_path)
    assert len(report) == 36


def test_folders_named_by_their_times_are_runs(tmp_path):
    for day, task in enumerate(("qasper", "hotpotqa"), 1):
        PLAIN.write(tmp_path, f"2026-01-0{day}T03-04-05", 3, [task])
    assert len(lb.table(tmp_path).averages) == 2


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a/samples_triviaqa_1.jsonl", '{"doc": {"answer": {"aliases": ["x"]}}, "filtered_resps": ["x"]}'),
        ("a/trec.jsonl", '{"id": "q", "latency": 3.5, "tokens": 7}'),
        ("logs/train.jsonl", "loading the model\nit took 3 s"),
        ("a/prompt.json", '{// a comment\n"response": "text"}'),
    ],
)
def test_a_lookalike_is_named_and_changes_nothing(root, name, text):
    (root / name).parent.mkdir(exist_ok=True)
    (root / name).write_text(text)
    table = lb.table(root)
    assert figures_of(table) == BOTH
    assert name in warnings_of(table)["files_left_out"]


def test_a_cut_gzip_file_that_is_a_whole_run_is_named(tmp_path):
    layout = Layout("pro", "{run}.jsonl.gz", pro)
    layout.write(tmp_path, "a", 3)
    (path,) = layout.write(tmp_path, "b", 6)
    path.write_bytes(path.read_bytes()[:-30])
    assert "b.jsonl.gz (its gzip data is cut off" in cli("table", tmp_path).err


@pytest.mark.parametrize("data", [b'{"pred": "cu', b"\0" * 99])
def test_a_lost_shard_marks_its_run(tmp_path, data):
    write_lines(tmp_path / "qasper_0.jsonl", map(v1, rows_of("v1", "qasper", 3)))
    (tmp_path / "qasper_1.jsonl").write_bytes(data)
    assert "qasper_1.jsonl" in cli("score", tmp_path).err
    assert "|skipped:1" in lb.evaluate(tmp_path, skip_bad_rows=True).signature
