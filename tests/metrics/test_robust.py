"""The robust profile has no oracle, so its rules stand here as properties."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lbmetrics as lb
from lbmetrics.testing.strategies import any_text, gold_lists

LISTS = ["T1.1", "T2.1", "T3.1", "T5.1", "T8.1"]
MARKERS = [
    "[Answer]\n",
    "**[Answer]**\n",
    "[Answer]: ",
    "**[Answer]:** ",
    "[answer]\n",
    "【答案】",
    "[答案]：",
    "## [ANSWER]\n",
    "[**Answer**]\n",
    "**Final [Answer]:**\n",
]
FULL_WIDTH = {code: code + 0xFEE0 for code in range(33, 127)}
DRESS = [
    *(form.format for form in ("- {}", "* {}", "12. {}", "1）{}", "（1）{}", "**{}**", "`{}`", "{} ")),
    lambda x: x.translate(FULL_WIDTH),
]


def robust(task, reply, gold):
    return lb.score(task, reply, gold, profile="robust")


@pytest.mark.parametrize("task", LISTS)
@given(
    gold=gold_lists() | st.lists(any_text(), min_size=1, max_size=4), marker=st.sampled_from(["[Answer]\n", "[答案]\n"])
)
def test_the_gold_scores_1(task, gold, marker):
    assert robust(task, marker + "\n".join(gold), gold) == 1
    assert robust(task, "\n".join(gold), gold) == 1 or gold == [""]  # that is no reply at all


@pytest.mark.parametrize("task", LISTS)
@given(gold=gold_lists(), lines=gold_lists(), data=st.data())
def test_dress_never_changes_a_score(task, gold, lines, data):
    dressed = lines
    for _ in range(2):
        dressed = [data.draw(st.sampled_from(DRESS))(line) for line in dressed]
    body = data.draw(st.sampled_from(["{}", "\n```text\n{}\n```"])).format(
        data.draw(st.sampled_from(["\n", "\n\n"])).join(dressed)
    )
    reply = data.draw(st.sampled_from(["", "<think>[Answer]\na</think>", "[Answer]\nb\n"])) + data.draw(
        st.sampled_from(MARKERS)
    )
    assert robust(task, reply + body, gold) == robust(task, "\n".join(lines), gold)


@given(st.permutations([f"item {n}" for n in range(100)]))
def test_gaming_scores_low(items):
    gold, everything = items[:10], "[Answer]\n" + "\n".join(items)
    assert lb.score("T8.1", everything, gold) == lb.score("T2.1", "\n".join(gold[:2]), gold) == 1
    assert max(robust(task, everything, gold) for task in ("T2.1", "T5.1", "T8.1")) < 0.2
    assert max(robust(task, "\n".join(gold[:2] * 5), gold) for task in ("T2.1", "T5.1", "T8.1")) < 0.34
    assert all(robust(task, "<think>[Answer]\n" + "\n".join(gold), gold) == 0 for task in [*LISTS, "T4.1", "qasper"])


@pytest.mark.parametrize(
    ("task", "reply", "gold", "score"),
    [
        ("T8.2", "-2.2%", "2.2%", 0),
        ("T8.2", "1.5", "5", 0),
        ("T9.2", "__init__", "init", 0),
        ("T9.2", "- **__init__**", "__init__", 1),
        ("T8.2", "- 1. Intro", "1. Intro", 1),
        ("T3.1", "**[Answer] B**", "B", 1),
        ("T3.1", "[Answer]**B**", "B", 1),
        ("T3.1", "[答案]\n1．B", "B", 1),
        ("T2.1", "a\nb\na", ["a", "b"], 1),
        ("T2.1", "a\nb", ["a"], 0),
        ("triviaqa", " \nParis\nmore", "Paris", 1),
        ("multifieldqa_zh", "《红楼梦》", "红楼梦", 1),
        ("lcc", " \nreturn x", "return x", 1),
    ],
)
def test_messy_replies(task, reply, gold, score):
    assert robust(task, reply, gold) == score


def test_the_textbook_rouge_l_resists_what_games_the_official_one():
    reference = "the council met on monday and voted to close the old bridge for repairs"
    for reply in (". ".join(sorted(reference.split())), f"{reference}. " * 50):
        assert robust("T4.1", reply, reference) > 0.99
        assert lb.score("T4.1", reply, reference, profile="robust", rouge="rouge-score") < 0.5


def test_t4_is_the_answer_area_alone():
    assert robust("T4.1", "Let me see.\n**[Answer]**\nthe cat", "the cat") == lb.score("T4.1", "the cat", "the cat")


@pytest.mark.parametrize(
    ("reply", "letters"),
    [
        ("The correct answer is (A). No: the correct answer is: **(B)**", "B"),
        ("The correct answer is Based on this", ""),
        ("The correct answer is a hard one", ""),
        ("The correct answer is C\n\\boxed{D}", "C"),
        ("ANSWER: A\nor rather $\\boxed{\\text{B}}$", "B"),
        ("The correct answer is （Ｄ）", "D"),
        (" B.\n", "B"),
        ("A cat sat", ""),
    ],
)
def test_v2_letters(reply, letters):
    assert lb.get_scorer("longbench_v2", "robust").explain(reply, "A").extracted == tuple(letters)


def test_kvpress_takes_the_golds_sentence_anywhere():
    reply = "The correct answer is (A). The correct answer is B"
    assert [lb.score("longbench_v2", reply, "B", profile=name) for name in ("official", "kvpress")] == [0, 1]
