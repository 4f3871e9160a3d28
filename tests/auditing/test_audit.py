import json

import pytest
from rich.cells import cell_len
from support import EXAMPLE, SHARED, cli, needs_data, pro_row, read_json, read_lines, v1_row, write_lines

import lbmetrics as lb

V1 = [v1_row("tide", ["diet"], dataset="lcc"), v1_row("Paris\nis it", dataset="triviaqa"), v1_row(dataset="qasper")]


def test_losses_and_gains_add_up_to_the_robust_score():
    rows = [
        pro_row("1", prediction="**[Answer]**\nA"),
        pro_row("2", "T8.1", "A\nB\nC\nD"),
        pro_row("3"),
        pro_row("4", answer="B"),
    ]
    found = lb.audit(rows)
    assert {c.switch: (c.lost, c.gained) for c in found.causes} == {
        "marker=any": (0.25, 0),
        "subem=larger": (0, 0.1875),
    }
    assert found.report.overall + found.lost - found.gained == lb.evaluate(rows, "robust").overall
    assert "row 2" in found.render()


@needs_data
@pytest.mark.parametrize("run", ["pro/model-a", "v1/qwen3-8b"])
def test_they_add_up_on_whole_runs(run):
    found = lb.audit(SHARED / run)
    assert found.report.overall + found.lost - found.gained == pytest.approx(
        lb.evaluate(SHARED / run, "robust").overall
    )


@pytest.mark.parametrize(
    "switches", [{}, {"first_line": "off"}, {"first_line": "off", "code_similarity": "levenshtein"}]
)
def test_the_smallest_set_is_found(switches):
    theirs = lb.evaluate(V1, **switches)
    assert lb.audit(V1, theirs.official()).switches == switches
    stored = [{**row, "score": score} for row, score in zip(V1, theirs.scores, strict=True)]
    assert lb.audit(stored, "rows").switches == switches


def test_a_pro_summary_and_a_file_of_rows(tmp_path):
    theirs = lb.evaluate(EXAMPLE, "robust")
    (tmp_path / "summary.json").write_text(json.dumps(theirs.official()))
    write_lines(tmp_path / "rows.jsonl", list(theirs.rows())[::-1])
    theirs.save(tmp_path / "report.json")
    for path in tmp_path.iterdir():
        found = cli("audit", EXAMPLE, "--against", path, "--format", "json").json
        assert lb.evaluate(EXAMPLE, **found["switches"]).scores.tolist() == theirs.scores.tolist()
        assert "marker" not in found["switches"]


def test_rounded_and_quoted_numbers():
    report = lb.evaluate(EXAMPLE, dress="strip")
    summary = json.loads(json.dumps(report.official()), parse_float=lambda text: round(float(text), 4))
    rows = [{**row, "score": round(score, 2)} for row, score in zip(read_lines(EXAMPLE), report.scores, strict=True)]
    assert lb.audit(EXAMPLE, summary).switches == lb.audit(rows, "rows").switches == {"dress": "strip"}
    found = lb.audit(V1, {"triviaqa": "12.34", "qasper": float("nan")})
    assert (found.explained, found.notes) == (False, ("Not checked, since there is no number: qasper.",))


def test_a_t4_of_zero_is_not_put_down_to_the_embedder():
    rows = [
        {**row, "score": score} for row, score in zip(read_lines(EXAMPLE), lb.evaluate(EXAMPLE).scores, strict=True)
    ]
    t4 = [row for row in rows if row["secondary_task"].startswith("T4")]
    for row in t4:
        row["score"] = 0
    assert lb.audit(rows, "rows").switches == {"summaries": "zero"}
    summary = lb.evaluate([{**row, "prediction": "?"} if row in t4 else row for row in rows]).official()
    del summary["signature"]
    assert lb.audit(EXAMPLE, summary).switches == {"summaries": "zero"}


def test_a_report_in_another_order():
    rows = [v1_row("Paris\nis it", dataset="triviaqa"), v1_row("Rome", dataset="triviaqa")]
    assert lb.audit(rows, lb.evaluate(rows[::-1], first_line="off")).switches == {"first_line": "off"}
    for against in ([1, 0], lb.evaluate(EXAMPLE)):
        with pytest.raises(lb.InputError, match="Give a report"):
            lb.audit(rows, against)


@pytest.mark.parametrize("number", [None, 1])
def test_a_report_with_unnumbered_repeats_or_duplicates(number):
    rows = [pro_row(prediction=letter, bon_idx=number) for letter in "AB"]
    assert lb.audit(rows, lb.evaluate(rows)).explained


def test_invented_rows_are_shown(tmp_path):
    rows = [
        {**row, "metric": score} for row, score in zip(read_lines(EXAMPLE), lb.evaluate(EXAMPLE).scores, strict=True)
    ]
    rows[2]["metric"] = 0.123
    path = write_lines(tmp_path / "run.jsonl", rows)
    for against in ([], [path]):
        outcome = cli("audit", path, "--against", *against, "--format", "json")
        assert (outcome.code, [miss["name"][-6:] for miss in outcome.json["differences"]]) == (1, ["line 3"])
    assert cli("audit", EXAMPLE, "--against").code == 2


@needs_data
@pytest.mark.parametrize(
    ("run", "against", "switches"),
    [
        ("v1/phi-2", "v1/phi-2/result.json", {"code_similarity": "levenshtein"}),
        ("v1/qwen3-8b", "v1/qwen3-8b/result.json", {}),
        ("v1e/rwkv-5-7b", "v1e/rwkv-5-7b/result.json", {"code_similarity": "levenshtein"}),
        ("pro/model-a", "pro/expected/model-a.summary.json", {}),
        ("pro/model-b", "pro/expected/model-b.rows.jsonl", {}),
        ("mini/example", "mini/example.rows.json", {}),
        ("v2/results/gpt-4o-mini.jsonl", "v2/result.txt", {}),
        ("harness/kvpress-style-hotpotqa", "harness/kvpress-style-hotpotqa/metrics.json", {}),
    ],
)
def test_published_numbers_are_explained(run, against, switches):
    outcome = cli("audit", SHARED / run, "--against", SHARED / against, "--format", "json")
    assert (outcome.code, outcome.json["explained"], outcome.json["switches"]) == (0, True, switches)
    assert ("made with python-Levenshtein installed" in outcome.out) == bool(switches)


@needs_data
def test_invented_numbers_stay_unexplained():
    found = lb.audit(SHARED / "v1/phi-2", {**read_json(SHARED / "v1/phi-2/result.json"), "vcsum": 33.33})
    assert (found.explained, [miss.name for miss in found.differences]) == (False, ["vcsum"])
    summary = {**read_json(SHARED / "pro/expected/model-a.summary.json"), "average_overall_metric": 0.8}
    assert [miss.name for miss in lb.audit(SHARED / "pro/model-a", summary).differences] == ["average_overall_metric"]


def test_explain_lines_up_with_chinese_text():
    out = cli("explain", EXAMPLE, "--id", "T1.2-zh").out
    table = out[out.index("Line") :].splitlines()[2:]
    assert sorted(line.split()[-1] for line in table) == ["extra", "matched", "misordered", "missing"]
    assert len({cell_len(line.rpartition(" ")[0]) for line in table}) == 1


def test_explain_by_position_or_from_text():
    assert "council" in lb.explain_row(EXAMPLE, 13).matched
    found = cli(
        "explain", "--task", "T5.1", "--prediction", "a", "--answer", "a", "--answer", "b", "--format", "json"
    ).json
    assert (found["matched"], found["missed"]) == (["a"], ["b"])
    assert cli("explain", EXAMPLE, "--row", 51).code == 2
