"""Differential tests against the packages that the official scorers call."""

import difflib
import json
import random
import subprocess
import sys

import jieba
import pytest
import pytrec_eval
from fuzzywuzzy import fuzz
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge import Rouge, rouge_score
from rouge_score.rouge_scorer import RougeScorer
from support import SHARED, needs_data, read_lines, spaced

import lbmetrics as lb
from lbmetrics.metrics.lcs import trace
from lbmetrics.testing.strategies import any_text, prose
from lbmetrics.text.segmentation import segment_many

many = settings(max_examples=settings().max_examples * 6)
HAN = st.text(st.characters(min_codepoint=0x4DF0, max_codepoint=0x9FFF) | st.sampled_from("的了是在杭研aB1.%+#-_&"))
WORDS = st.lists(st.sampled_from("abcde..."), max_size=90).map(" ".join)


def rouge_l(prediction, reference):
    try:
        return Rouge(["rouge-l"]).get_scores([prediction], [reference], avg=True)["rouge-l"]["f"]
    except ValueError:
        return 0.0


@many
@given(prose() | WORDS, prose() | WORDS)
def test_english_rouge(prediction, reference):
    assert lb.score("gov_report", prediction, [reference]) == rouge_l(prediction, reference)


@many
@given(prose("Chinese"), prose("Chinese"))
def test_chinese_rouge(prediction, reference):
    assert lb.score("vcsum", prediction, [reference]) == rouge_l(spaced(prediction), spaced(reference))


@many
@given(*[st.lists(st.sampled_from("abcd"), min_size=1, max_size=25)] * 2)
def test_the_trace_counts_the_steps_of_the_recursion(reference, predicted):
    table, i, j, steps = rouge_score._lcs(reference, predicted), len(reference), len(predicted), 0
    while i and j:
        equal, up = reference[i - 1] == predicted[j - 1], table[i - 1, j] > table[i, j - 1]
        i, j, steps = i - (equal or up), j - (equal or not up), steps + 1
    expected = rouge_score._recon_lcs(reference, predicted, exclusive=False)._ngrams
    assert trace(reference, predicted) == (expected, steps)


@pytest.mark.parametrize(("task", "limit"), [("T4.1", 987), ("gov_report", 991), ("vcsum", 990)])
def test_rouge_fails_from_the_official_step_count_on(task, limit):
    scorer = lb.get_scorer(task)
    below, at = ("a" + " b" * (steps - 1) for steps in (limit - 1, limit))
    assert scorer(below, ["a"]) > 0.6
    assert (scorer(at, ["a"]), scorer.explain(at, ["a"]).status) == (0, "rouge_too_long")
    assert scorer(f"a. {at}", ["a"]) == 0  # even though the long sentence could add no word
    assert scorer("b " * 5000 + "a", ["a"]) > 0.6  # long, but the trace ends at once
    assert lb.score(task, at, ["a"], rouge_failure="repair") == scorer(below, ["a"])


def test_one_failing_reference_zeroes_pro_but_not_v1():
    assert lb.score("T4.1", "cat", ["cat", ""]) == 0
    assert lb.score("gov_report", "cat", ["cat", ""]) == lb.score("T4.1", "cat", ["cat", ""], profile="robust") > 0.99


@many
@given(*[prose() | prose("Chinese") | any_text()] * 2)
def test_textbook_rouge(prediction, reference):
    expected = (
        RougeScorer(["rougeL"], tokenizer=lb.BilingualTokenizer()).score(reference, prediction)["rougeL"].fmeasure
    )
    scorer = lb.get_scorer("vcsum", rouge="rouge-score")
    assert scorer(prediction, [reference]) == scorer.batch([prediction], [[reference]])[0] == expected


@given(*[prose() | st.text(st.characters(max_codepoint=127))] * 2)
def test_textbook_rouge_on_ascii_is_rouge_scores_default(prediction, reference):
    expected = RougeScorer(["rougeL"]).score(reference, prediction)["rougeL"].fmeasure
    assert lb.score("gov_report", prediction, [reference], rouge="rouge-score") == expected


def test_identical_chinese_scores_1_by_the_textbook():
    assert lb.score("T4.1", "今天天气很好。", ["今天天气很好。"], rouge="rouge-score") == 1


@many
@given(*[st.lists(st.integers(0, 25).map(str), min_size=1, max_size=20)] * 2)
def test_ndcg(gold, predicted):
    relevance = {item: len(gold) - index for index, item in enumerate(gold)}
    run = {item: float(len(predicted) - index) for index, item in enumerate(predicted)}
    evaluator = pytrec_eval.RelevanceEvaluator({"q": relevance}, {f"ndcg_cut.{len(gold)}"})
    assert lb.score("T1.1", "\n".join(predicted), gold) == evaluator.evaluate({"q": run})["q"][f"ndcg_cut_{len(gold)}"]


@many
@given(st.lists(HAN | any_text() | prose("Chinese"), max_size=4))
def test_segmentation(texts):
    assert segment_many(texts) == {text: jieba.lcut(text) for text in texts}


def test_segmentation_of_runs_of_dictionary_words():
    jieba.initialize()
    words, chance = sorted(jieba.dt.FREQ), random.Random(0)
    texts = ["".join(chance.choices(words, k=8)) for _ in range(3000)] + [
        word * 7 for word in chance.sample(words, 2000)
    ]
    assert segment_many(texts) == {text: jieba.lcut(text) for text in texts}


def test_segmentation_before_and_after_the_whole_dictionary_is_loaded():
    jieba.initialize()
    words, chance = sorted(jieba.dt.FREQ), random.Random(1)
    texts = ["".join(chance.choices(words, k=250)) + "AT&T的T恤和γ射线c#😀" for _ in range(4)]
    code = "import json, sys, lbmetrics; json.dump(list(map(lbmetrics.segment, json.load(sys.stdin))), sys.stdout)"
    done = subprocess.run([sys.executable, "-c", code], input=json.dumps(texts), capture_output=True, text=True)
    assert json.loads(done.stdout) == list(map(jieba.lcut, texts))


@needs_data
def test_segmentation_of_real_text():
    rows = [row for name in ("vcsum", "dureader") for row in read_lines(SHARED / "v1" / "qwen3-8b" / f"{name}.jsonl")]
    texts = [text for row in rows for text in (row["pred"], *row["answers"])]
    assert segment_many(texts) == {text: jieba.lcut(text) for text in texts}


@many
@given(*[st.text("ab c(中", max_size=40) | st.text("abcdefgh ", min_size=190, max_size=230)] * 2)
def test_code_similarity_without_levenshtein(line, gold):
    assert fuzz.SequenceMatcher is difflib.SequenceMatcher, "python-Levenshtein must not be in this environment"
    assert lb.score("lcc", line, [gold]) == fuzz.ratio(line, gold) / 100
