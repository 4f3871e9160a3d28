import math

import pytest

import lbmetrics as lb
from lbmetrics.metrics.formulas import clean, exact_answer_area
from lbmetrics.testing import check_scorer


def lines(prediction):
    return [clean(line) for line in exact_answer_area(prediction)[0].split("\n")]


def unstripped(task, prediction, answers, language):
    if not task.startswith("T4"):
        prediction = prediction.replace("[Answer]\n", "[Answer]blank\n")
    return lb.score(task, prediction, answers, language)


def binary_gains(task, prediction, answers, language):
    if not task.startswith("T1."):
        return lb.score(task, prediction, answers, language)
    gold = set(map(clean, answers))
    gains = [line in gold for line in dict.fromkeys(lines(prediction))][: len(gold)]
    return sum(g / math.log2(r + 2) for r, g in enumerate(gains)) / sum(1 / math.log2(r + 2) for r in range(len(gold)))


def substring(task, prediction, answers, language):
    if lb.get_scorer(task).metric != "subem":
        return lb.score(task, prediction, answers, language)
    return sum(clean(item) in " ".join(lines(prediction)) for item in answers) / len(answers)


def no_t4(task, prediction, answers, language):
    return 0 if task.startswith("T4") else lb.score(task, prediction, answers, language)


def no_jieba(task, prediction, answers, language):
    return lb.score(task, prediction, answers, "English")


def accuracy_by_default(task, prediction, answers, language):
    return lb.score(task if task in lb.list_scorers() else "T3.1", prediction, answers, language)


def test_our_own_scorers_pass():
    check_scorer(lb.score, ["pro", "v1", "v2", "ruler", "infinitebench"], tolerance=0, examples=10)
    check_scorer(lb.get_scorer("trec", "robust"), "trec", profile="robust")


@pytest.mark.parametrize(
    ("port", "named"),
    [
        (unstripped, "the answer area is not stripped"),
        (binary_gains, "NDCG has binary gains"),
        (substring, "SubEM is a substring match"),
        (no_t4, "T4 is always 0"),
        (no_jieba, "jieba is skipped"),
        (accuracy_by_default, "an unknown task is scored as accuracy"),
    ],
)
def test_each_port_mistake_is_caught_and_named(port, named):
    with pytest.raises(AssertionError, match=named) as caught:
        check_scorer(port, examples=3)
    assert str(caught.value).count("Known mistake") == 1


def test_the_smallest_input_a_crash_and_a_switch():
    with pytest.raises(AssertionError, match=r"prediction = '\\r'\n.*\n.*\n.*ZeroDivisionError"):
        check_scorer(lambda reply, gold: lb.score("T5.1", reply, gold) / ("\r" not in reply), "T5.1")
    with pytest.raises(AssertionError, match="python-Levenshtein installed"):
        check_scorer(lb.get_scorer("lcc", code_similarity="levenshtein"), "lcc")


def test_copies_of_the_later_benchmarks_are_caught():
    with pytest.raises(AssertionError, match="control characters deleted"):
        check_scorer(lb.get_scorer("vt", "kvpress"), "ruler/vt", examples=1)
    with pytest.raises(AssertionError, match="differs from the official"):
        check_scorer(lambda reply, gold: gold[0] in reply, "passkey")
