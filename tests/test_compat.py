"""The official names give the official values."""

import math

import pytest
from support import SHARED, letter_counts, needs_data, read_json, read_lines

import lbmetrics as lb
from lbmetrics.compat import pro, v1
from lbmetrics.testing import conformance_cases

PRO = {
    "ndcg": pro.NDCG,
    "pairwise": pro.Pairwise_Accuracy,
    "accuracy": pro.Accuracy,
    "f1": pro.F1_Score,
    "subem": pro.SubEM,
}


def test_the_conformance_set():
    checked = set()
    for case, official in conformance_cases():
        if function := PRO.get(lb.get_scorer(case.task).metric):
            assert function(case.answers, case.prediction) == pytest.approx(official, abs=1e-12)
            checked.add(function)
        elif (function := v1.dataset2metric.get(case.task)) and "\n" not in (case.prediction or "\n"):
            best = max(function(case.prediction, gold, all_classes=case.all_classes) for gold in case.answers)
            assert best == pytest.approx(official, abs=1e-12)
            checked.add(function)
    assert (len(checked), len(v1.dataset2metric)) == (14, 21)


def test_only_the_scorer_cuts_to_the_first_line():
    assert v1.classification_score("a\nb", "a", all_classes=["a", "b"]) == 0.5
    assert v1.scorer("trec", ["a\nb"], [["a"]], ["a", "b"]) == 100


def test_code_as_with_levenshtein():
    assert v1.code_sim_score("tide", "diet") == 0.25
    assert v1.code_sim_score("tide", "diet", code_similarity="levenshtein") == 0.5


def test_summary():
    expected = lb.score("T4.1", "会议讨论预算", ["预算获得通过"], "Chinese", embedder=letter_counts)
    assert pro.Summary(letter_counts, ["预算获得通过"], "会议讨论预算", True) == expected


def test_summary_takes_the_official_keywords():
    texts = {"answers": ["the budget passed", "a vote"], "prediction": "a budget vote", "is_zh": False}
    rouge, usual = pro.Summary(None, **texts), pro.Summary(letter_counts, **texts)
    assert pro.Summary(Embedding_Model=letter_counts, alpha=0.5, beta=0.5, **texts) == usual
    assert pro.Summary(letter_counts, alpha=0, beta=1, **texts) == rouge
    assert pro.Summary(letter_counts, alpha=1, beta=0, **texts) == pytest.approx(2 * usual - rouge)
    with pytest.raises(lb.InputError, match="embedding model"):
        pro.Summary(None, alpha=1, **texts)


def test_empty_gold_scores_0():
    assert [metric([], "[Answer]\nA") for metric in PRO.values()] == [0] * 5
    assert pro.Summary(letter_counts, [], "text", False) == 0
    assert v1.scorer("passage_retrieval_en", ["1", "1"], [[], ["Paragraph 1"]], None) == 50
    assert v1.scorer_e("qasper", ["a"], [[]], [1], None)["0-4k"] == 0


def test_no_argument_may_be_forgotten():
    with pytest.raises(TypeError, match="is_zh"):
        pro.Summary(None, ["天气"], "天气")
    with pytest.raises(lb.InputError, match="3 predictions but 1"):
        v1.scorer("hotpotqa", ["a", "b", "c"], [[]], None)


def test_an_empty_list_of_classes_is_no_fault():
    assert v1.scorer("lcc", ["a = b", "c"], [["a = b"], ["c"]], []) == 100


def test_the_helpers_of_v1():
    assert v1.normalize_answer("The  U.S.'s\tanswer, an Apple") == "uss answer apple"
    assert v1.normalize_zh_answer("《Ab》 北京，欢迎。") == "《ab北京欢迎"
    assert v1.f1_score(["a", "a", "b"], ["a"]) == 0.5
    assert v1.f1_score([], []) == 0


def test_a_function_put_in_the_table_is_used(monkeypatch):
    for dataset in ("qasper", "mine"):
        monkeypatch.setitem(v1.dataset2metric, dataset, lambda *texts, **options: 0.5)
        assert v1.scorer(dataset, ["x"], [["x"]], None) == 50


def test_buckets():
    found = v1.scorer_e("qasper", ["a b", "c"], [["b"], ["d"]], [3999, 4000], None)
    assert (found["0-4k"], found["4-8k"], math.isnan(found["8k+"])) == (100, 0, True)


@needs_data
def test_a_published_result():
    folder = SHARED / "v1" / "phi-2"
    for dataset, published in read_json(folder / "result.json").items():
        rows = read_lines(folder / f"{dataset}.jsonl")
        columns = [row["pred"] for row in rows], [row["answers"] for row in rows], rows[-1]["all_classes"]
        assert v1.scorer(dataset, *columns, code_similarity="levenshtein") == published
