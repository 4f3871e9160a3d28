"""The registry, and what a scorer takes, refuses and explains."""

import subprocess
import sys

import numpy as np
import pytest
from support import EXAMPLE, pro_row

import lbmetrics as lb


def test_the_registry_declares_every_task():
    assert [len(lb.list_scorers(name)) for name in ("pro", "v1", "v1e", "v2")] == [25, 21, 13, 1]
    scorer = lb.get_scorer("t6.3 global  frequency analysis")
    declared = (scorer.name, scorer.primary_task, scorer.context_requirement, scorer.metric)
    assert declared == ("T6.3", "T6. Aggregation & Clustering", "Full", "pairwise")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lb.get_scorer("hotpot_qa"), "Did you mean hotpotqa"),
        (lambda: lb.get_scorer("T4"), "Did you mean T4.1, T4.2"),
        (lambda: lb.get_scorer("T1.1", "robus"), "Did you mean robust"),
        (lambda: lb.get_scorer("T1.1", markr="any"), "Did you mean marker"),
        (lambda: lb.get_scorer("lcc", code_similarity="fuzz"), "difflib, levenshtein"),
        (lambda: lb.get_scorer("longbench_v2", "opencompass"), "list of patterns"),
        (lambda: lb.get_scorer("longbench_v2", "lm-eval"), "log-likelihood"),
        (lambda: lb.score("T1.1", "a", None), "at least one reference"),
        (lambda: lb.score("T1.1", "a", []), "at least one reference"),
        (lambda: lb.score("T1.1", "a", [["a"]]), "list of strings"),
        (lambda: lb.score("T1.1", ["a", "b"], ["a"]), "Give one reply"),
        (lambda: lb.score("T4.1", "a", ["a"], language="French"), "English, Chinese"),
        (lambda: lb.score("trec", "a", ["a"]), "all_classes is missing"),
        (lambda: lb.score("passage_retrieval_en", "3", ["3"]), "Paragraph 7"),
        (lambda: lb.score("longbench_v2", "", ["E"]), "A to D"),
        (lambda: lb.get_scorer("T1.1").batch(["a", "b"], [["a"]]), "2 predictions but 1 answers"),
        (lambda: lb.get_scorer("T1.1").batch(["a", "b"], [["a"], []]), "Row 1"),
        (lambda: lb.get_scorer("T1.1").batch("ab", [["a"], ["b"]]), "one entry a row"),
        (lambda: lb.get_scorer("T1.1").batch(["a"], [["a"]], language=["en", "zh"]), "2 languages"),
    ],
)
def test_bad_caller_input_says_what_to_do(call, message):
    with pytest.raises(lb.InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("task", "prediction", "gold", "score", "status"),
    [
        ("T3.1", None, "A", 0, "empty"),
        ("T3.1", float("nan"), "nan", 0, "empty"),
        ("T3.1", " \n", "A", 0, "blank"),
        ("T3.1", "A", "A", 1, "no_marker"),
        ("T3.1", "A [Answer]", "A", 0, "no_answer"),
        ("T8.2", "[Answer] 1.5", 1.5, 1, "ok"),
        ("T8.2", [{"role": "user", "content": "6"}, {"role": "assistant", "content": "[答案]7"}], [7], 1, "ok"),
        ("T2.1", "[Answer]\na\nb", ["a", "a", "b"], 0, "out_of_range"),
        ("T4.1", "...", "a", 0, "rouge_no_sentence"),
        ("lcc", "", [""], 1, "empty"),
        ("lcc", None, [""], 0, "empty"),
        ("longbench_v2", "B", "B", 0, "no_answer"),
    ],
)
def test_scores_and_statuses(task, prediction, gold, score, status):
    explanation = lb.get_scorer(task).explain(prediction, gold)
    assert (explanation.score, explanation.status) == (score, status)


def test_explanations():
    found = lb.get_scorer("T2.1").explain("[Answer]\nB\nc\nd\na\nz", ["a", "b", "c", "d", "e"])
    assert found.extracted == ("b", "c", "d", "a", "z")
    assert (found.matched, found.missed, found.extra, found.misordered) == (tuple("abcd"), ("e",), ("z",), ("a",))
    found = lb.get_scorer("gov_report").explain("the dog sat", ["no", "the cat sat"])
    assert (found.matched, found.missed, found.extra) == (("the", "sat"), ("cat",), ("dog",))
    assert found.reference == "the cat sat"


def test_language_is_read_from_the_references():
    assert (
        lb.score("T4.1", "今天天气不错", ["今天天气很好"])
        == lb.score("T4.1", "今天天气不错", ["今天天气很好"], "zh")
        > 0
    )
    english = ("he wrote 红楼梦, a well-known book", ["he wrote the well-known novel 红楼梦"])
    assert lb.score("T4.1", *english) == lb.score("T4.1", *english, "en") != lb.score("T4.1", *english, "zh")


def test_batch_shapes():
    trec = lb.get_scorer("trec")
    assert trec.batch(np.array(["a", "a b"]), np.array([["a"], ["a"]]), all_classes=["a", "b"]).tolist() == [1, 0.5]
    assert trec.batch(iter(["a b"] * 2), ["a", "a"], all_classes=[["a"], ["a", "b"]]).tolist() == [1, 0.5]
    for task in lb.list_scorers():
        empty = lb.get_scorer(task).batch([], [])
        assert (empty.dtype, empty.shape) == (np.float64, (0,))


def test_registering(registry):
    lb.register_scorer("starts", lambda reply, gold: reply.startswith(gold[0]))
    lb.register_scorer("my-order", "pairwise", primary_task="Mine")
    rows = [pro_row("1", "starts", "Abc"), pro_row("2", "my-order", "b\na", "ab")]
    assert lb.evaluate(rows, jobs=2).breakdown("primary_task")["Custom"].score == 1
    assert lb.list_scorers("custom") == ("starts", "my-order")
    for name in ("starts", "t1.1"):
        with pytest.raises(lb.InputError, match=r"already registered|built-in"):
            lb.register_scorer(name, "f1")
    with pytest.raises(lb.InputError, match="from 0 to 1"):
        lb.register_scorer("starts", lambda reply, gold: 50, replace=True)("a", ["a"])


def run_python(code, **environment):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False, **environment)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_importing_and_scoring_are_light_and_silent():
    run_python(
        "import sys, warnings, logging, lbmetrics as lb; warnings.simplefilter('error');"
        "assert lb.score('T4.1', '天气很好', ['天气很好']) > 0.9;"
        "assert not {'jieba', 'scipy', 'nltk', 'torch'} & set(sys.modules); assert not logging.root.handlers"
    )


def test_the_official_rules_load_no_answer_reader():
    run_python(
        f"import sys, lbmetrics as lb; str(lb.evaluate({str(EXAMPLE)!r}));"
        "assert lb.score('qasper', 'a cat', 'cat') == lb.score('passkey', 'It is 7.', '7') == 1;"
        "assert 'lbmetrics.metrics.answers' not in sys.modules"
    )


def test_the_hosts_jieba_and_its_cache_cannot_reach_ours(tmp_path):
    run_python(f"""
import logging, marshal, tempfile, warnings
warnings.simplefilter("ignore")
tempfile.tempdir = {str(tmp_path)!r}
with open(tempfile.tempdir + "/jieba.cache", "wb") as stale:
    marshal.dump(({{"他": 1}}, 1), stale)
import jieba, lbmetrics
jieba.setLogLevel(logging.ERROR)
jieba.add_word("来到了")
jieba.del_word("杭研")
text, expected = "他来到了网易杭研大厦", ["他", "来到", "了", "网易", "杭研", "大厦"]
assert jieba.lcut(text) != expected == lbmetrics.segment(text)
""")


def test_tokenize_keeps_accents_and_mixed_text():
    assert lb.tokenize("Café的BERT模型，3.5%") == ["café", "的", "bert", "模型", "3", "5"]
