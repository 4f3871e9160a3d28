"""Any tree of paths becomes named runs, and several runs are never averaged."""

import itertools
import shlex

import pytest
from support import cli, pro_row, warnings_of, write_lines

import lbmetrics as lb

DATASETS = ("qasper", "hotpotqa")


def rows(right, questions=range(4)):
    return [{"pred": f"a{n}" if n < right else "no", "answers": [f"a{n}"], "length": 100 + n} for n in questions]


def write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_lines(path, records)


@pytest.mark.parametrize(
    "pattern",
    [
        "{run}/{dataset}.jsonl",
        "{dataset}-{run}.jsonl",
        "model/{dataset}_{run}.jsonl",
        "{dataset}/{run}.json",
        "model/{run}/pred/{dataset}.jsonl",
        "longbench__{dataset}__org--model__{run}/predictions.jsonl",
    ],
)
@pytest.mark.parametrize("names", [("snap", "h2o"), ("512", "1024")])
def test_wherever_the_method_is_written(tmp_path, pattern, names):
    for dataset in DATASETS:
        for run, right in zip(names, (1, 3), strict=True):
            write(tmp_path / pattern.format(run=run, dataset=dataset), rows(right))
    averages = lb.table(tmp_path).averages
    assert {name: next(v for run, v in averages.items() if name in run) for name in names} == dict(
        zip(names, (0.25, 0.75), strict=True)
    )
    refusal = cli("score", tmp_path)
    assert (refusal.code, refusal.out) == (2, "")
    assert f"lbmetrics table {tmp_path}" in refusal.err


def test_files_that_no_pattern_joins_are_joined_by_the_command_that_the_refusal_gives(tmp_path):
    write(tmp_path / "qasper_512.jsonl", rows(3, [0, 1]))
    write(tmp_path / "qasper_1024.jsonl", rows(3, [2, 3]))
    assert lb.table(tmp_path).averages == {"512": 1, "1024": 0.5}
    refusal = cli("score", tmp_path, "--profile", "robust")
    command = shlex.split(refusal.err.splitlines()[0].rpartition(": lbmetrics ")[2])
    report = cli(*command, "--format", "json").json
    assert (refusal.code, report["overall"], report["settings"]["profile"]["name"]) == (2, 0.75, "robust")


def test_a_file_for_each_repeat_is_one_run(tmp_path):
    for repeat, reply in enumerate("AB", 1):
        write(tmp_path / f"part{repeat}.jsonl", [pro_row(prediction=f"[Answer]\n{reply}", bon_idx=repeat)])
    assert lb.evaluate(tmp_path).overall == 0.5


def test_two_runs_given_together_are_not_averaged(tmp_path):
    paths = [write(tmp_path / run / "qasper.jsonl", rows(right)).parent for run, right in (("a", 1), ("b", 2))]
    with pytest.raises(lb.InputError, match="several runs"):
        lb.evaluate(paths)
    assert cli("compare", tmp_path).code == 0
    named = cli("compare", f"x={tmp_path}/a/*.jsonl", f"y={tmp_path}/b/*.jsonl")
    assert named.out.startswith("x against y")


def test_steps_of_a_training_run_are_runs(tmp_path):
    for step, reply in ((10, "B"), (20, "A")):
        row = {
            "output": f"[Answer]\n{reply}",
            "gts": '{"doc_ids": ["A"], "summary": ""}',
            "input": "Which?",
            "step": step,
            "score": 0,
        }
        write(tmp_path / f"{step}.jsonl", [row])
    assert sorted(lb.table(tmp_path, task="T3.1").averages.values()) == [0, 1]
    assert cli("score", tmp_path, "--task", "T3.1").code == 2


def test_two_lm_eval_tasks_on_the_same_questions_are_runs(tmp_path):
    for task, reply in (("pro_plain", "B"), ("pro_thinking", "A")):
        doc = {"id": "q", "secondary_task": "T3.1", "answer": ["A"], "language": "English"}
        row = {"doc_id": 0, "doc": doc, "resps": [[f"[Answer]\n{reply}"]], "filtered_resps": [f"[Answer]\n{reply}"]}
        write(tmp_path / f"samples_{task}_2026-01-02T03-04-05.000006.jsonl", [row])
    assert sorted(lb.table(tmp_path).averages.values()) == [0, 1]
    assert cli("score", tmp_path).code == 2


def test_a_method_that_is_alone_in_its_folder_keeps_its_name(tmp_path):
    for run in ("64/{}/snap", "64/{}/h2o", "128/{}/snap"):
        write(tmp_path / f"b{run.format('qasper')}.json", rows(1))
    assert set(lb.table(tmp_path).averages) == {"b64/snap", "b64/h2o", "b128/snap"}


def test_a_setting_that_looks_like_a_shard_mark_stays_in_the_name(tmp_path):
    for size, right in ((128, 1), (512, 3)):
        for rank in (0, 1):
            write(tmp_path / f"qasper_chunk{size}_rank{rank}.jsonl", rows(right, [rank, rank + 2]))
    assert lb.table(tmp_path).averages == {"chunk128": 0.25, "chunk512": 0.75}


def test_numbered_folders_with_no_task_in_common_are_runs(tmp_path):
    write(tmp_path / "2" / "qasper.jsonl", rows(1))
    write(tmp_path / "4" / "hotpotqa.jsonl", rows(3))
    assert lb.table(tmp_path).scores == {
        "2": {"qasper": 0.25, "hotpotqa": None},
        "4": {"qasper": None, "hotpotqa": 0.75},
    }


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (["theirs", "mine"], {"snap", "h2o", "mine"}),
        (["theirs", "more"], {"theirs/snap", "theirs/h2o", "more/quest", "more/kivi"}),
        (["far/away/in/another/tree/best", "mine"], {"best", "mine"}),
        (["theirs/snap", "more/quest"], {"theirs/snap", "more/quest"}),
    ],
)
def test_names_lose_the_folders_that_only_lead_to_them(tmp_path, given, names):
    for run in ("theirs/snap", "theirs/h2o", "more/quest", "more/kivi", "mine", "far/away/in/another/tree/best"):
        write(tmp_path / run / "qasper.jsonl", rows(1))
    assert set(lb.table([tmp_path / path for path in given]).averages) == names


def test_runs_that_differ_in_their_times_keep_the_dates_whole(tmp_path):
    times = {"2025-01-01T10-00-00.1", "2025-01-02T11-00-00.1"}
    for right, time in enumerate(times):
        write(tmp_path / f"samples_longbench_qasper_{time}.jsonl", rows(right))
    assert set(lb.table(tmp_path).averages) == times


def test_a_pattern_declares_any_other_layout(tmp_path):
    pattern = "{length}/by_{run}/x{task}.*.jsonl"
    for length, run, task, part in itertools.product((4096, 8192), ("k_2", "k_8"), ("vt", "qa_1"), (5, 9)):
        record = {"index": part, "pred": run, "outputs": ["k_2"]}
        write(tmp_path / str(length) / f"by_{run}" / f"x{task}.{part}.jsonl", [record])
    write(tmp_path / "elsewhere" / "vt.jsonl", [record])
    table = lb.table(tmp_path, pattern=pattern, by="length")
    assert table.scores == {"k_2": {"4k": 1, "8k": 1}, "k_8": {"4k": 0, "8k": 0}}
    assert "elsewhere/vt.jsonl (it does not fit the pattern)" in warnings_of(table)["files_left_out"]
    assert len(lb.evaluate(tmp_path, pattern=pattern.replace("{run}", "k_2"))) == 8
    for mistake, message in (("{task}.jsonl", "no file fits"), ("{model}/*", "cannot have '{model}'")):
        assert message in cli("table", tmp_path, "--pattern", mistake).err
