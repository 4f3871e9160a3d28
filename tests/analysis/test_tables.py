import json
import shutil
import subprocess
import sys

import pytest
from support import (
    EXAMPLE,
    ROOT,
    SHARED,
    cli,
    is_required,
    lines_of,
    needs_data,
    pro_row,
    read_json,
    read_lines,
    write_lines,
)

import lbmetrics as lb

SWEEP = ROOT / "docs" / "sweep"


def as_json(*arguments):
    outcome = cli("table", *arguments, "--format", "json")
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out)


def test_each_cell_is_the_runs_own_score():
    found = as_json(SWEEP)
    assert found["columns"] == ["qasper", "hotpotqa", "musique", "triviaqa"]
    for name, run in found["runs"].items():
        report = lb.evaluate(SWEEP / name)
        assert run["average"] == pytest.approx(report.overall)
        assert run["scores"] == pytest.approx(
            {task: report.breakdown("dataset")[task].score for task in found["columns"]}
        )
    plain = as_json(SWEEP, "--mean", "datasets")["runs"]["full"]
    assert plain["average"] == pytest.approx(sum(plain["scores"].values()) / 4)


def test_an_average_over_fewer_columns_is_not_ranked():
    def run(**replies):
        return [{"task": task, "pred": reply, "answers": ["a b"]} for task, reply in replies.items()]

    table = lb.table(
        {"whole": run(qasper="b", musique="c"), "less": run(qasper="b"), "zero": run(qasper="", musique="")}
    )
    assert table.scores["less"]["musique"] is None
    lines = {
        line.split("|")[1].strip(): line.split("|")[-2]
        for line in table.render("markdown").splitlines()
        if "| " in line
    }
    assert "**" in lines["whole"]
    assert "**" not in lines["less"]


def test_only_large_differences_from_the_baseline_are_marked():
    text = lb.table(SWEEP, baseline="full", label="{method}_{budget}").render("table")
    assert "-56.94↓" in text
    assert "-4.44" in text
    assert "-4.44↓" not in text
    with pytest.raises(lb.InputError, match="full"):
        lb.table(SWEEP, baseline="fulll")


def test_the_terminals_table_fits(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    lines = cli("table", SWEEP).out.splitlines()
    assert max(len(line) for line in lines if "lbmetrics:" not in line) <= 60


@pytest.mark.skipif(not shutil.which("pdflatex") and not is_required("programs"), reason="pdflatex is not installed")
@pytest.mark.parametrize(
    "options", [{"columns": "english"}, {"bare": True, "columns": "qasper", "rename": {"keep": "[长&"}}]
)
def test_latex_compiles_and_fits(tmp_path, options):
    table = lb.table(SWEEP, baseline="full", **options).render("latex")
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{table}\end{{document}}", encoding="utf-8"
    )
    log = subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, capture_output=True, check=True).stdout
    assert b"Overfull" not in log


def test_the_cache_keeps_unchanged_runs_and_sees_changed_ones(tmp_path):
    sweep, cache = shutil.copytree(SWEEP, tmp_path / "sweep"), tmp_path / "cache"
    first = lb.table(sweep, cache=cache).averages
    written = {path: path.stat().st_mtime_ns for path in cache.iterdir()}
    assert lb.table(sweep, cache=cache).averages == first
    changed = sweep / "full" / "qasper.jsonl"
    write_lines(changed, [{**row, "pred": ""} for row in read_lines(changed)])
    assert lb.table(sweep, cache=cache).averages == lb.table(sweep).averages != first
    assert sum(written.get(path) != path.stat().st_mtime_ns for path in cache.iterdir()) == 1
    assert lb.table(sweep, "robust", cache=cache).averages == lb.table(sweep, "robust").averages


def test_a_runs_own_result_is_checked(tmp_path):
    write_lines(tmp_path / "lcc.jsonl", [{"pred": "tide = 1", "answers": ["diet = 1"]}])
    own = cli("score", tmp_path, "--code-similarity", "levenshtein", "--format", "official").out
    (tmp_path / "result.json").write_text(own, encoding="utf-8")
    assert "code_similarity=levenshtein" in cli("table", tmp_path).err


def test_saved_reports_are_runs(tmp_path):
    lb.evaluate(EXAMPLE).save(tmp_path / "saved.json")
    assert set(lb.table([EXAMPLE, tmp_path / "saved.json"]).averages.values()) == {lb.evaluate(EXAMPLE).overall}


def test_the_summary_that_was_written_for_a_run_is_no_second_run(tmp_path):
    path = write_lines(tmp_path / "mine" / "predictions.jsonl", read_lines(EXAMPLE))
    (tmp_path / "summary.json").write_text(lb.evaluate(path).render("official"), encoding="utf-8")
    assert list(lb.table(tmp_path).averages) == ["mine"]


def test_stored_scores_stand_for_the_embedder(tmp_path):
    path = write_lines(tmp_path / "run.jsonl", [{**row, "metric": 0.7} for row in read_lines(EXAMPLE)])
    assert "--embedder stored" in cli("score", path).err
    report, plain = lb.evaluate(path, embedder="stored"), lb.evaluate(path)
    assert "embedder:stored" in report.signature
    assert report.leaderboard_estimate is None
    for row, other in zip(report.rows(), plain.rows(), strict=True):
        assert row["score"] == (0.7 if row["task"].startswith("T4") else other["score"])
    with pytest.raises(lb.InputError, match="metric"):
        lb.evaluate(EXAMPLE, embedder="stored")


@needs_data
def test_the_estimate_lies_in_the_range_and_is_no_score():
    report = lb.evaluate(SHARED / "pro" / "model-a")
    estimate, (low, high) = report.leaderboard_estimate, report.leaderboard_range
    assert low <= estimate.low <= estimate.score <= estimate.high <= high
    assert "estimate" not in report.render("official")
    subprocess.run([sys.executable, "-m", "benchmarks.leaderboard_fit", SHARED], cwd=ROOT, check=True)


@needs_data
def test_published_summaries_are_runs():
    folder = SHARED / "pro" / "published" / "GPT-5"
    published = read_json(next(folder.iterdir()))["average_overall_metric"]
    assert published in lb.table([folder, SHARED / "pro" / "model-b"]).averages.values()
    assert "Effective context length" in cli("analyze", folder).out


def qasper(right, questions=4):
    return [
        {"task": "qasper", "pred": f"a{n}" if n < right else "no", "answers": [f"a{n}"], "length": 100 + n}
        for n in range(questions)
    ]


def bold_averages(table):
    return [line.split("|")[-2].strip(" *\\") for line in table.render("markdown").splitlines() if "** |" in line]


@pytest.mark.parametrize("label", ["{model}/{method}_{budget}", "{method}_{budget}", "{model}/{press}_{size}"])
def test_methods_compete_on_one_model_at_one_budget(label):
    rights = {"big/full": 4, "big/a_1": 3, "big/b_1": 2, "small/full": 2, "small/a_1": 0, "small/b_1": 1}
    assert bold_averages(lb.table({name: qasper(n) for name, n in rights.items()}, label=label)) == ["75.00", "25.00"]


def test_an_unfinished_run_is_not_ranked_by_length():
    table = lb.table({"whole": qasper(100, 200), "begun": qasper(10, 10)}, by="length")
    assert "0-4k" in json.loads(table.render("json"))["runs"]["begun"]["unranked"]


def test_summaries_are_named_by_model_and_mode(tmp_path):
    for name in ("published/both/thinking", "published/both/nonthinking", "published/one/thinking", "mine/thinking"):
        (path := tmp_path / f"{name}_context-120000_bon-3_summary.json").parent.mkdir(parents=True, exist_ok=True)
        path.write_text('{"average_overall_metric": 0.5, "average_language_metric": {"English": 0.5}}', "utf-8")
    table = lb.table([tmp_path / "published", tmp_path / "mine"], by="language")
    assert set(table.averages) == {"both/thinking", "both/nonthinking", "one", "mine"}


def test_a_models_two_modes_share_a_line(tmp_path):
    (folder := tmp_path / "mine").mkdir()
    rows = [pro_row(id="a", language="English", difficulty="Easy")]
    for mode in ("thinking", "nonthinking"):
        write_lines(folder / f"{mode}_context-120000_bon-1_inference_1-of-1.jsonl", rows)
    assert [line[0] for line in lines_of(lb.table(folder, by="paper"))] == ["mine"]
