"""A run's own numbers are found, all of them are compared, and a difference gets one warning."""

import json
import random

import pytest
from generated_runs import BENCHMARKS, generated_rows
from support import cli, pro_row, v1_row, warnings_of, write_lines

import lbmetrics as lb


def with_scores(rows, name, scale):
    scores = lb.evaluate(rows, benchmark=name).scores
    return [{**row, "metric": "f1", "score": round(scale * score, 4)} for row, score in zip(rows, scores, strict=True)]


@pytest.mark.parametrize("scale", [1, 100])
@pytest.mark.parametrize("name", BENCHMARKS)
def test_every_row_score_is_compared_in_either_unit(name, scale):
    rows = with_scores(generated_rows(name, size=8 if name == "v2" else 2), name, scale)
    found = lb.audit(rows, "rows", benchmark=name)
    assert found.verdict.startswith(f"Explained: {len(rows)} of {len(rows)} numbers")
    assert "own_result" not in warnings_of(found.report)

    changed = random.Random(name).choice([row for row in rows if not row["task"].startswith("T4")])
    changed["score"] = 0.37 * scale
    report = lb.evaluate(rows, benchmark=name)
    assert f"in 1 of {len(rows)} rows" in warnings_of(report)["own_result"]
    assert f"and ours {100 * report.overall:.2f}" in warnings_of(report)["own_result"]
    assert not lb.audit(rows, "rows", benchmark=name).explained


@pytest.mark.parametrize("name", ["v1", "v1e", "mini", "ruler", "infinitebench"])
def test_every_figure_is_compared(name):
    rows = generated_rows(name, size=3)
    report = lb.evaluate(rows, benchmark=name)
    numbers = {f.name: f.percent for f in report.figures if f.breakdown in ("task", "dataset")}
    assert f"{len(numbers)} of {len(numbers)} numbers" in lb.audit(rows, numbers, benchmark=name).verdict
    task = random.Random(name).choice(list(numbers))
    assert not lb.audit(rows, {**numbers, task: 12.34}, benchmark=name).explained
    lacking = lb.audit([row for row in rows if row["task"] != task], numbers, benchmark=name)
    assert lacking.verdict.startswith(f"Partly explained: {len(numbers) - 1} of {len(numbers)} numbers")
    assert not lacking.explained


HALF_RIGHT = [v1_row(), v1_row("Rome", length=7)]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("predictions/m1/result.json", '{"hotpotqa": %s}'),
        ("predictions/m1/hotpotqa.summary.json", '{"task": "hotpotqa", "failures": 0, "wait": 3.5, "score": %s}'),
        ("predictions/m1/summary.json", '{"task_scores": {"hotpotqa": %s}, "budget": 64}'),
        ("predictions/summary.csv", "method,task,failures,score\nm1,hotpotqa,0,%s\nm2,hotpotqa,0,1.5\n"),
        ("results/m1/hotpotqa.json", '{"score": %s}'),
    ],
)
def test_numbers_beside_a_run_are_found(tmp_path, path, text):
    run = write_lines(tmp_path / "predictions" / "m1" / "hotpotqa.jsonl", HALF_RIGHT).parent
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_text(text % 50.0)
    assert cli("audit", run, "--against").out.startswith("Explained: 1 of 1 number")
    assert "own_result" not in warnings_of(lb.evaluate(run))
    (tmp_path / path).write_text(text % 71.5)
    assert cli("audit", run, "--against").code == 1
    for command in ("score", "table", "diagnose", "analyze"):
        assert cli(command, run).err.count("(theirs 71.5, ours 50)") == 1
    assert "own_result" not in warnings_of(lb.evaluate(run, where="length=7"))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("m1/summary.csv", "dataset,ttft,peak_mem_gb\nhotpotqa,1.5,22.1\n"),
        ("m1/metrics.json", '{"mean": 1.32, "p50": 1.2, "p99": 3.4}'),
        ("results.csv", "method,hotpotqa\nm1_pyramid,12.5\n"),
    ],
)
def test_other_numbers_beside_a_run_raise_no_alarm(tmp_path, path, text):
    run = write_lines(tmp_path / "m1" / "hotpotqa.jsonl", [{**row, "score": -80.5} for row in HALF_RIGHT]).parent
    (tmp_path / path).write_text(text)
    assert "own_result" not in warnings_of(lb.evaluate(run))


@pytest.mark.parametrize(
    "wrong",
    [{"qasper": "90.00 ± 1.2"}, {"qasper": "90.00 (+2.1)"}, {"qasper": {"F1 (official)": 90}}, {"total_score": 90}],
)
def test_no_number_is_dropped_in_silence(wrong):
    rows = [{**row, "task": task} for row in HALF_RIGHT for task in ("hotpotqa", "qasper")]
    assert not lb.audit(rows, {"hotpotqa": 50.0, **wrong}).explained
    assert lb.audit(rows, {"hotpotqa": 50.0, "qasper": 90.0}, where="task=hotpotqa").explained


def test_a_summarys_score_must_fit_some_cosine():
    rows = [pro_row(task="T4.1", prediction="the gate is blue", answer=["the gate is blue"], metric=0.01)]
    assert not lb.audit(rows, "rows").explained
    assert lb.audit([{**rows[0], "metric": 0.9}], "rows").explained


def test_rows_that_agree_do_not_hide_a_file_that_differs(tmp_path):
    write_lines(tmp_path / "hotpotqa.jsonl", [v1_row(score=1)])
    (tmp_path / "result.json").write_text('{"hotpotqa": 71.5}')
    assert not lb.audit(tmp_path, "rows").explained


def test_another_runs_numbers_are_never_taken(tmp_path):
    for run in ("keep64", "trial"):
        write_lines(tmp_path / f"hotpotqa_{run}.jsonl", HALF_RIGHT)
    (tmp_path / "result.json").write_text('{"hotpotqa_keep64": 50.0}')
    for against in ("rows", tmp_path / "result.json"):
        found = lb.audit(tmp_path, against)
        assert (list(found.runs), found.notes) == (["keep64"], ("There are no numbers for trial.",))
    refusal = cli("audit", tmp_path / "hotpotqa_trial.jsonl", "--against")
    assert refusal.code == 2
    assert "We looked for a field score, metric or judge" in refusal.err
    assert "result.json" in refusal.err


@pytest.mark.parametrize("format", ["json", "csv"])
@pytest.mark.parametrize("command", ["score", "table", "diagnose"])
def test_our_own_output_is_not_taken_for_the_runs_results(tmp_path, command, format):
    path = write_lines(tmp_path / "hotpotqa.jsonl", HALF_RIGHT)
    (tmp_path / f"results.{format}").write_text(cli(command, path, "--format", format).out, encoding="utf-8")
    assert "own_result" not in warnings_of(lb.evaluate(path))


def test_the_rule_is_named_and_the_environment_only_where_no_other_rule_fits(tmp_path):
    rows = [{"task": "gov_report", "pred": "The gate is blue. A mill.", "answers": ["A mill. The gate is red."]}]
    plain = lb.audit(rows, {"gov_report": 50.0})
    assert plain.switches == {"rouge": "plain"}
    assert "installed" not in plain.render()
    assert "rouge=rouge-chinese" in json.dumps(plain.notes)
