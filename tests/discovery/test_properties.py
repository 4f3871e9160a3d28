"""What holds of any results folder, tried on generated sweeps in every known layout."""

import json
import os
import random
import re
import shutil

import pytest
from generated_sweeps import LAYOUTS, QUESTIONS, TASKS, expected, figures_of, write_records
from support import cli, write_lines

import lbmetrics as lb

SEEDS = range(int(os.environ.get("LBMETRICS_SEEDS", "1")))
RIGHT = {"full": 9, "snap": 6, "h2o": 3}
NAMES = [
    ("ft_hotpotqa", "ft_qasper", "ft_musique"),
    ("lora_rank8", "lora_rank16", "lora_rank32"),
    ("rank4", "rank8", "rank64"),
    ("1", "2", "3"),
    ("0", "128", "2048"),
    ("chunk512", "chunk1024", "split7"),
    ("v1", "v2", "v3"),
    ("ft_passkey", "ft_vt", "ft_cwe"),
    ("seed_0", "seed_1", "seed_2"),
]

pytestmark = pytest.mark.slow
in_every_layout = pytest.mark.parametrize("layout", LAYOUTS, ids=str)


@pytest.fixture(params=SEEDS)
def chance(request):
    return random.Random(request.node.name)


def sweep(root, layout, names=RIGHT):
    return {name: layout.write(root, name, right) for name, right in zip(names, RIGHT.values(), strict=True)}


def times_named(table, path):
    return len(re.findall(rf"(?<![\w/.-]){re.escape(str(path))}", all_warnings(table)))


def all_warnings(table):
    return " ".join(warning.message for warning in table.warnings)


def not_runs(layout, folder, elsewhere):
    """Writes files that are no runs, and gives those that must be named."""
    task = TASKS[layout.benchmark][0]
    timings = [{"sample_idx": n, "prefill_ms": 3.5, "output": "cache"} for n in range(4)]
    exam = [{"pred": "I pick B", "answers": "B", "length": None}] * 4
    lv_eval = [{"pred": "a", "answers": [f"b{n}"], "gold_ans": "b", "length": 20000} for n in range(4)]
    questions = [{"_id": f"q{n}", "input": "?", "answers": ["a"], "dataset": "qasper"} for n in range(4)]
    named = [
        write_lines(elsewhere / "speed" / f"{task}.jsonl", timings),
        write_lines(folder / f"{task}_timing.jsonl", timings),
        write_lines(folder / "school_exam.jsonl", exam),
        write_lines(folder / "gsm8k.jsonl", [{"pred": "7", "answer": "7"}]),
        write_lines(folder / "multifieldqa_en_mixup_16k.jsonl", lv_eval),
        write_lines(elsewhere / "data" / "qasper.jsonl", questions),
        write_lines(folder / "nothing_yet.jsonl", []),
        write_records(folder / "scores.csv", [{"dataset": "qasper", "score": 50}]),
        folder / "gone.jsonl",
        folder / "train_log.jsonl",
    ]
    (folder / "gone.jsonl").symlink_to(folder / "nowhere")
    (folder / "train_log.jsonl").write_text('{"step": 1, "lo')
    (folder / "config.json").write_text("{broken")
    (folder / "notes.txt").write_text("to do")
    return named


@in_every_layout
def test_a_file_that_is_no_run_changes_nothing(tmp_path, layout, chance):
    files = sweep(tmp_path, layout)
    before = figures_of(lb.table(tmp_path))
    beside_a_run = chance.choice(chance.choice(list(files.values()))).parent
    if "{task}" in layout.path.rpartition("/")[0]:  # any predictions in a task's folder are of that task
        beside_a_run = tmp_path
    named = not_runs(layout, chance.choice([beside_a_run, beside_a_run, tmp_path]), tmp_path / "more")
    table = lb.table(tmp_path)
    assert figures_of(table) == before
    assert list(table.benchmarks) == list(lb.table(files["full"]).benchmarks)
    assert {path: times_named(table, path.relative_to(tmp_path)) for path in named} == dict.fromkeys(named, 1)


@in_every_layout
def test_our_own_output_changes_nothing(tmp_path, tmp_path_factory, layout, chance):
    files = sweep(tmp_path, layout)
    before, drafts = figures_of(lb.table(tmp_path)), tmp_path_factory.mktemp("drafts")
    commands = {
        "score": files["snap"],
        "diagnose": files["snap"],
        "audit": files["snap"],
        "explain": files["snap"],
        "table": [tmp_path],
        "compare": [tmp_path],
        "analyze": [tmp_path],
    }
    for command, paths in commands.items():
        for kind in ("json", "csv"):
            (drafts / f"our_{command}.{kind}").write_text(cli(command, *paths, "--format", kind).out, encoding="utf-8")
    official = cli("score", *files["snap"], "--format", "official", "--rows", drafts / "our_rows.jsonl")
    (drafts / "our_official.json").write_text(official.out, encoding="utf-8")
    assert cli("table", tmp_path, "--cache", drafts / "cache").code == 0
    folder = chance.choice([files["snap"][0].parent, files["full"][0].parent, tmp_path, tmp_path / "out"])
    shutil.copytree(drafts, folder, dirs_exist_ok=True)
    assert figures_of(lb.table(tmp_path)) == before


@pytest.mark.parametrize("layout", [layout for layout in LAYOUTS if layout.has_a_folder_a_run], ids=str)
def test_what_lies_in_a_runs_folder_does_not_change_its_score(tmp_path, layout):
    folder = layout.write(tmp_path, "snap", 6)[0].parent
    folder = next(own for own in (folder, *folder.parents) if own.name == "snap")
    (folder / "errors.csv").write_text(cli("diagnose", folder, "--format", "csv").out, encoding="utf-8")
    not_runs(layout, folder, folder)
    report = lb.evaluate(folder)
    assert (report.overall, len(report)) == expected(layout, 6)


@in_every_layout
def test_renaming_never_changes_the_grouping(tmp_path, layout, chance):
    for number, names in enumerate(chance.sample(NAMES, 4)):
        sweep(tmp_path / f"try{number}", layout, names)
        found = figures_of(lb.table(tmp_path / f"try{number}"))
        assert sorted(found.values()) == sorted(expected(layout, right) for right in RIGHT.values()), names
        for name, right in zip(names, RIGHT.values(), strict=True):
            (shown,) = (own for own, figures in found.items() if figures == expected(layout, right))
            assert name in shown or name.endswith(shown), names


@pytest.mark.parametrize("layout", [layout for layout in LAYOUTS if layout.has_a_folder_a_run], ids=str)
def test_unfinished_runs_stay_apart_whatever_their_names(tmp_path, layout, chance):
    tasks = TASKS[layout.benchmark]
    for number, names in enumerate(chance.sample(NAMES, 4)):
        splits_tasks = len(tasks) > 1 and chance.random() < 0.5
        for position, name in enumerate(names[:2]):
            own_tasks = [tasks[position]] if splits_tasks else tasks
            numbers = range(QUESTIONS) if splits_tasks else range(6 * position, 6 * position + 6)
            layout.write(tmp_path / f"try{number}", name, 9, own_tasks, numbers)
        assert len(lb.table(tmp_path / f"try{number}").averages) == 2, names


@pytest.mark.parametrize("names", [("128", "2048"), ("0", "1"), ("part1", "part2"), ("rank0", "rank1")])
@pytest.mark.parametrize("path", ["qasper_{}.jsonl", "{}/qasper.jsonl", "run_{}/qasper.jsonl"])
def test_the_same_questions_are_never_one_run_although_their_lengths_differ(tmp_path, path, names):
    for right, name in enumerate(names, 1):
        rows = [{"pred": f"a{n}" * (n < right), "answers": [f"a{n}"], "length": 100 * right + n} for n in range(4)]
        write_lines(tmp_path / path.format(name), rows)
    assert sorted(lb.table(tmp_path).averages.values()) == [0.25, 0.5]


@pytest.mark.parametrize("layout", [layout for layout in LAYOUTS if layout.has_a_folder_a_run], ids=str)
def test_a_copy_in_a_runs_own_folder_is_left_out(tmp_path, layout, chance):
    files = sweep(tmp_path, layout)
    before, original = figures_of(lb.table(tmp_path)), chance.choice(files["snap"])
    names = [f"backup/{original.name}", f"again/{original.name}", original.name.replace(".", " (1).", 1)]
    copy = original.parent / chance.choice(names)
    copy.parent.mkdir(exist_ok=True)
    shutil.copy(original, copy)
    table = lb.table(tmp_path)
    assert figures_of(table) == before
    assert times_named(table, copy.relative_to(tmp_path)) == 1


@in_every_layout
def test_a_damaged_file_is_an_error_that_skipping_cures(tmp_path, layout, chance):
    files = sweep(tmp_path, layout)
    path = chance.choice(files["snap"])
    data = path.read_bytes()
    in_first_row = data.index(b"\n") + 4 if path.suffix == ".csv" else 25
    # Only its name can show that a file with no sound row is a run's.
    has_usual_name = path.name in {other.name for other in files["full"]} or len(files["snap"]) > 1
    cut = data[: chance.choice([in_first_row if has_usual_name else -20, -20])].rstrip()
    path.write_bytes(chance.choice([cut, cut, b"\0" * 64 + b"\n" if "{task}" in path.name else cut]))
    refusal = cli("table", tmp_path)
    assert (refusal.code, refusal.out) == (2, "")
    assert str(path) in refusal.err
    assert "--skip-bad-rows" in refusal.err

    table = lb.table(tmp_path, skip_bad_rows=True)
    runs = json.loads(table.render("json"))["runs"]
    sound = {name: figures for name, figures in figures_of(table).items() if "snap" not in name}
    assert sorted(sound.values()) == [expected(layout, 3), expected(layout, 9)]
    assert times_named(table, path.relative_to(tmp_path))
    assert str(tmp_path) not in all_warnings(table)
    damaged = [run for name, run in runs.items() if name not in sound]
    assert len(damaged) == 1 or len(files["snap"]) == 1
    for run in damaged:
        assert "average" in run["partial"]
        assert "|skipped:" in run["signature"]
