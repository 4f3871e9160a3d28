"""When an input is refused, the flags or the command that the message offers succeed."""

import json
import re
import shlex

import pytest
from generated_sweeps import rows_of, v1
from support import cli, write_lines

ROWS = [v1(row) for row in rows_of("v1", "qasper", 3)]
RENAMED = [{"said": row["pred"], "truth": row["answers"]} for row in ROWS]
FILLED_IN = {"prediction=NAME": "prediction=said", "answer=NAME": "answer=truth", "NAME": "qasper"}
FILLED_IN |= {name.replace("NAME", "COLUMN"): value for name, value in FILLED_IN.items()}


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def offered_flags(message):
    """Those of the first cure, with any placeholder filled in as the user would."""
    cure = re.split(", or,? ", message.partition("--")[1] + message.partition("--")[2])[0]
    words = re.findall(r"(--[a-z-]+)(?: ('[^']*'|(?!leaves|--)\S*[^\s.,)]))?", cure)
    return [FILLED_IN.get(word, word) for pair in words for word in shlex.split(" ".join(pair))]


@pytest.mark.parametrize("gives_the_folder", [False, True])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("qasper.json", json.dumps({"model": "m", "details": ROWS})),
        ("qasper.json", json.dumps({"details": ROWS}, indent=1)),
        ("qasper.json", json.dumps({"meta": {"seed": 1}, "by id": dict(enumerate(ROWS))})),
        ("qasper.json", json.dumps({"task": "qasper", "score": 25, "run": {"items": ROWS, "log": [{"step": 1}]}})),
        ("out.json", json.dumps({"details": [{**row, "subset": "qasper"} for row in ROWS]})),
        ("out.json", json.dumps({"details": ROWS})),
        ("out.json", json.dumps({"model": "m", "results": {"qasper": ROWS}})),
        ("out.jsonl", lines({**row, "subset": "qasper"} for row in ROWS)),
        ("out.jsonl", lines({**row, "task": "my suite", "meta": {"name": "qasper"}} for row in ROWS)),
        ("out.jsonl", lines(ROWS)),
        ("out.jsonl", lines(RENAMED)),
        ("qasper.jsonl", lines(RENAMED)),
        ("qasper.jsonl", lines({"said": row["pred"], "answers": row["answers"]} for row in ROWS)),
        ("qasper.jsonl", lines({"pred": row["pred"], "truth": row["answers"]} for row in ROWS)),
        ("qasper.csv", "said,truth\n" + "".join(f"{row['said']},{row['truth'][0]}\n" for row in RENAMED)),
        ("qasper.jsonl", lines(ROWS) + '{"pred": "cut'),
        ("qasper.json", "25.0\n" + lines(ROWS)),
        ("qasper_mixup.jsonl", lines({**row, "gold_ans": "a"} for row in ROWS)),
    ],
    ids=range(18),
)
def test_the_flags_succeed(tmp_path, name, text, gives_the_folder):
    (tmp_path / name).write_text(text)
    given = tmp_path if gives_the_folder else tmp_path / name
    refusal = cli("score", given)
    assert refusal.code == 2
    followed = cli("score", given, *offered_flags(refusal.err), "--format", "official")
    assert (followed.code, followed.json) == (0, {"qasper": 25}), refusal.err


@pytest.mark.parametrize("text", ["not JSON\n{broken\n", lines(RENAMED), "[\n" + lines(ROWS[:1]) + ","])
def test_skipping_is_not_offered_where_it_would_fail(tmp_path, text):
    (path := tmp_path / "qasper.jsonl").write_text(text)
    assert cli("score", path, "--skip-bad-rows").code == 2
    assert "--skip-bad-rows" not in cli("score", path).err


def test_the_command_for_several_runs_has_the_options(tmp_path):
    paths = [
        write_lines(tmp_path / f"run {n}" / "out.jsonl", [{**row, "said": str(n)} for row in RENAMED]) for n in range(7)
    ]
    flags = ["--field", "prediction=said", "--field", "answer=truth", "--task", "qasper", "--skip-bad-rows"]
    refusal = cli("score", *paths, *flags, "--set", "reasoning=drop", "--stop", "a b")
    followed = cli(*shlex.split(refusal.err.rpartition(": lbmetrics ")[2]), "--format", "json")
    assert len(followed.json["runs"]) == 7
    assert all("reasoning:drop" in run["signature"] for run in followed.json["runs"].values())


def test_a_left_out_file_is_named_with_its_flag(tmp_path):
    write_lines(tmp_path / "a" / "qasper.jsonl", ROWS)
    write_lines(tmp_path / "b" / "qasper.json", [{"model": "m", "details": ROWS}])
    assert "--field rows=details" in cli("table", tmp_path).err
    assert list(cli("table", tmp_path, "--field", "rows=details", "--format", "json").json["runs"]) == ["a", "b"]


def test_the_flag_for_one_runs_task_spares_the_other_runs(tmp_path):
    write_lines(tmp_path / "a" / "qasper.jsonl", ROWS)
    write_lines(tmp_path / "b" / "out.jsonl", [{**row, "subset": "qasper"} for row in ROWS])
    assert "--field task=subset" in cli("table", tmp_path).err
    assert list(cli("table", tmp_path, "--field", "task=subset", "--format", "json").json["runs"]) == ["a", "b"]


def test_rows_under_several_tasks_are_all_read(tmp_path):
    path = write_lines(tmp_path / "out.json", [{"model": "m", "qasper": ROWS, "musique": ROWS[:6]}])
    flags = offered_flags(cli("score", path).err)
    assert cli("score", path, *flags, "--format", "official").json == {"qasper": 25, "musique": 50}
