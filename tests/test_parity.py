"""Equality with the official scorers, on the conformance set and on whole runs."""

from collections import defaultdict

import pytest
from support import SHARED, cli, flattened, needs_data, read_json, read_lines, warnings_of

import lbmetrics as lb
from lbmetrics.testing.conformance import conformance_cases

PRO = SHARED / "pro"
V1_RUNS = [
    ("v1", "qwen3-8b", "difflib"),
    ("v1", "llama3-8b-instruct", "difflib"),
    ("v1", "phi-2", "levenshtein"),
    ("v1e", "rwkv-5-7b", "levenshtein"),
]


def test_conformance_set_scalar_batch_and_explained():
    by_task = defaultdict(list)
    for case, expected in conformance_cases():
        by_task[case.task].append((case.prediction, case.answers, case.language, case.all_classes, expected))
    assert sum(map(len, by_task.values())) == 3543
    for task, rows in by_task.items():
        scorer, (*columns, expected) = lb.get_scorer(task), map(list, zip(*rows, strict=True))
        assert [scorer(*row[:4]) for row in rows] == expected
        assert [scorer.explain(*row[:4]).score for row in rows] == expected
        assert scorer.batch(*columns).tolist() == expected


@needs_data
@pytest.mark.parametrize("run", ["real", "model-a", "model-b"])
def test_pro_rows(run):
    expected = read_lines(PRO / "expected" / f"{run.replace('real', 'gemma-4-excerpt')}.rows.jsonl")
    wanted = [row.get("rouge_l", row.get("score")) for row in expected]
    report = lb.evaluate(PRO / run)
    assert [(row["id"], row["bon_idx"]) for row in report.rows()] == [(row["id"], row["bon_idx"]) for row in expected]
    assert report.scores.tolist() == wanted
    rows = read_lines(next((PRO / run).iterdir()))
    assert [lb.score(r["secondary_task"], r["prediction"], r["answer"], r["language"]) for r in rows] == wanted


@needs_data
@pytest.mark.parametrize("run", ["model-a", "model-b"])
def test_pro_summary_without_an_embedder_differs_only_through_t4(run):
    expected, outcome = (
        read_json(PRO / "expected" / f"{run}.summary.json"),
        cli("score", PRO / run, "--format", "official"),
    )
    ours, theirs = flattened(outcome.json), flattened(expected)
    assert list(ours) == [*theirs, "signature", "comparable", "comparability"]
    assert "ROUGE-L alone" in outcome.err
    comparable = [key for key in theirs if key.endswith("_num") or ("primary_task" in key and "/T4." not in key)]
    assert [ours[key] for key in comparable] == pytest.approx([theirs[key] for key in comparable], abs=1e-12)
    low, high = lb.evaluate(PRO / run).leaderboard_range
    assert low < expected["average_overall_metric"] < high < low + 0.08


@needs_data
@pytest.mark.parametrize(("benchmark", "run", "backend"), V1_RUNS)
def test_v1_result_json(benchmark, run, backend):
    folder = SHARED / benchmark / run
    outcome = cli("score", folder, "--benchmark", benchmark, "--code-similarity", backend, "--format", "official")
    assert outcome.json == read_json(folder / "result.json")


@needs_data
@pytest.mark.parametrize(("benchmark", "run"), [run[:2] for run in V1_RUNS])
def test_v1_rows(benchmark, run):
    for backend, datasets in read_json(SHARED / benchmark / "expected" / f"{run}.rows.json").items():
        for dataset, expected in datasets.items():
            path, scorer = (
                SHARED / benchmark / run / f"{dataset}.jsonl",
                lb.get_scorer(dataset, code_similarity=backend),
            )
            assert lb.evaluate(path, code_similarity=backend).scores.tolist() == expected
            assert [
                scorer(row["pred"], row["answers"], None, row["all_classes"]) for row in read_lines(path)
            ] == expected


@needs_data
def test_v2_result_txt_and_rows():
    outcome = cli("score", SHARED / "v2" / "results", "--format", "official")
    assert outcome.out.splitlines() == (SHARED / "v2" / "result.txt").read_text().splitlines()
    for path in (SHARED / "v2" / "results").iterdir():
        assert lb.evaluate(path).scores.tolist() == [float(row["judge"]) for row in read_lines(path)]


@needs_data
def test_minilongbench_rows():
    report, ours = lb.evaluate(SHARED / "mini" / "example"), defaultdict(list)
    for row in report.rows():
        ours[row["task"]].append(row["score"])
    assert ours == read_json(SHARED / "mini" / "example.rows.json")
    assert (report.benchmark, report.profile.name, len(report)) == ("mini", "minilongbench", 237)
    assert not report.figures[0].partial


@needs_data
def test_kvpress_style_csv():
    assert cli("score", SHARED / "harness" / "kvpress-style-hotpotqa", "--format", "official").json == {
        "hotpotqa": 40.06
    }


@needs_data
def test_real_runs_get_the_warnings_that_they_need():
    assert "2,950 of 4,750" in warnings_of(lb.evaluate(SHARED / "v1" / "qwen3-8b"))["reasoning"]
    warnings = warnings_of(lb.evaluate(SHARED / "v1e" / "rwkv-5-7b"))
    assert "passage_count (300 rows), passage_retrieval_en (300 rows)" in warnings["blank_task"]
    assert "repobench-p (230 of 300)" in warnings["partial"]
