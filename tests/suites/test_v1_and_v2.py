import pytest
from support import cli, v1_row, warnings_of, write_lines

import lbmetrics as lb


def test_the_papers_averages_and_what_is_missing():
    rows = [
        v1_row(dataset="qasper"),
        v1_row("no", dataset="narrativeqa"),
        v1_row("北京", ["北京"], dataset="multifieldqa_zh"),
    ]
    report = lb.evaluate([*rows, v1_row("ab", ["cd"], dataset="lcc")])
    assert report.overall == pytest.approx((2 / 3 + 0) / 2)
    assert {name: f.score for name, f in report.breakdown("language").items()} == {"English": 0.25, "Chinese": 0.5}
    assert report.figures[0].partial
    assert report.breakdown("category")["Few-shot"].score is report.breakdown("dataset")["trec"].score is None
    assert "33.33*" in report.render()
    assert "17 of LongBench v1's 21 datasets are missing" in warnings_of(report)["partial"]


@pytest.mark.parametrize("name", ["pred_e/model/qasper.jsonl", "qasper_e.jsonl"])
def test_longbench_e_buckets(tmp_path, name):
    path = write_lines(tmp_path / name, [v1_row(length=3999), v1_row("no", length=4000), v1_row(length=7999)])
    assert cli("score", path, "--format", "official").json == {"qasper": {"0-4k": 100, "4-8k": 50, "8k+": None}}
    custom = cli("score", path, "--format", "official", "--length-edges", "4500,6k").json
    assert custom == {"qasper": {"0-4500": 50, "4500-6k": None, "6k+": 100}}


def test_kvpress_strips_v1_but_not_e():
    rows = [v1_row("  x = 1", ["  x = 1"], dataset="lcc")]
    assert lb.evaluate(rows, "kvpress").overall == 0.83
    assert (
        lb.evaluate(rows, "kvpress", benchmark="v1e").overall
        == lb.score("lcc_e", "  x", ["  x"], profile="kvpress")
        == 1
    )


def test_benchmarks_are_not_mixed():
    with pytest.raises(lb.InputError, match="row 2: this row is of LongBench-E"):
        lb.evaluate([v1_row(dataset="qasper"), v1_row(dataset="qasper_e")])
    with pytest.raises(lb.InputError, match="not of LongBench Pro"):
        lb.evaluate([v1_row(dataset="qasper")], benchmark="pro")


def v2_rows(*own):
    return [{"_id": str(n), "difficulty": "easy", "length": "short", **fields} for n, fields in enumerate(own)]


def test_v2_is_rescored_from_the_response():
    stale = {"answer": "A", "pred": "B", "judge": False}
    report = lb.evaluate(v2_rows({**stale, "response": "The correct answer is (A)"}, {**stale, "response": "Unsure"}))
    assert report.official() == {"Overall": 50, "Easy": 50, "Hard": None, "Short": 50, "Medium": None, "Long": None}
    assert {name: f.score for name, f in report.breakdown("letters").items()} == {
        "compensated": 0.625,
        "no_letter": 0.5,
    }


def test_v2_falls_back_and_says_so():
    report = lb.evaluate(v2_rows(*({"answer": "A", "pred": pred} for pred in ("A", "a", "N", None, "B"))))
    assert (report.scores.tolist(), report.status_counts["no_answer"]) == ([1, 1, 0, 0, 0], 2)
    assert "5 rows" in warnings_of(report)["from_pred"]
    report = lb.evaluate(v2_rows({"judge": True}, {"judge": "False"}))
    assert (report.overall, report.breakdown("letters")["compensated"].score) == (0.5, None)
    assert "from:judge" in report.signature


def test_v2_error_rows():
    good = v2_rows({"answer": "A", "response": "The correct answer is A"})
    report = lb.evaluate(
        [{"_id": "x", "error": "timeout"}, *good, {"_id": "y", "answer": "B", "error": "429", "pred": None}],
        benchmark="v2",
    )
    assert (report.official()["Overall"], report.official()["Easy"]) == (33.3, 100)
    assert {"from_error", "unlabelled"} <= set(warnings_of(report))


def test_several_v2_files_are_several_models(tmp_path):
    for name, letter in (("a_1-of-2", "A"), ("a_2-of-2", "B"), ("b", "A")):
        write_lines(tmp_path / f"{name}.jsonl", [{"_id": name, "domain": "Maps", "answer": "A", "pred": letter}])
    assert {name: report.overall for name, report in lb.evaluate_runs(tmp_path).items()} == {"a": 0.5, "b": 1}
    with pytest.raises(lb.InputError, match="several models"):
        lb.evaluate(tmp_path)
    saved = tmp_path / "saved.json"
    saved.write_text(cli("score", tmp_path, "--format", "json").out)
    assert [report.overall for report in lb.evaluate_runs(saved).values()] == [0.5, 1]
