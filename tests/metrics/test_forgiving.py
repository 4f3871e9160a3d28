"""Right answers score 1 under `robust` and `reward` however they are written, and junk does not pay under `reward`."""

import random
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import EXAMPLE, ROOT, SHARED, letter_counts, needs_data

import lbmetrics as lb

LIST_TASKS = ("T1.1", "T2.1", "T3.1", "T5.1", "T6.1")
TAGS = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("<|channel>thought", "<channel|>"),
]
FORMS = [
    *("B.", "(B)", "B。", '"B"', "“B”", "**(B)**.", r"\boxed{B}", r"$\boxed{\text{B}}$", "<answer>B</answer>"),
    *("B<|im_end|>", "B.<|eot_id|>", "B</s>", "B<turn|>", "B<｜end▁of▁sentence｜>", "B\n<end_of_turn>\n"),
    *("**Answer:** B", "**Answer**: B", "答案：B", "Final answer: B", "The answer is B.", "答案是 B。"),
]


def scores(task, reply, gold, profile):
    """By the scalar form, which the batch form must equal."""
    scorer = lb.get_scorer(task, profile)
    assert set(scorer.batch([reply] * 40, [gold] * 40)) == {scorer(reply, gold)}
    return scorer(reply, gold)


@pytest.mark.parametrize("profile", ["robust", "reward"])
@pytest.mark.parametrize("form", FORMS)
def test_a_right_letter_in_any_form(form, profile):
    for task in LIST_TASKS:
        for start in ("", "[Answer]\n", "Let me see.\n[答案] "):
            assert scores(task, start + form, ["B"], profile) == 1, (task, start)
        assert scores(task, form, ["C"], profile) == 0
    assert lb.score("longbench_v2", form, "B", profile=profile) == 1


@pytest.mark.parametrize(
    ("answer", "gold", "expected"),
    [
        ("A, B, and C.", ["A", "B", "C"], 1),
        ("甲、乙、丙。", ["甲", "乙", "丙"], 1),
        ('["A", "B"]', ["A", "B"], 1),
        ("(A), (B)", ["A", "B"], 1),
        (r"\boxed{1, 2}", ["1", "2"], 1),
        ("1,200, 7", ["1,200", "7"], 1),
        ("Lee, Ann, Roe, Bo", ["Lee, Ann", "Roe, Bo"], 1),
        ("1. Acme Inc.\n2. Other.", ["Acme Inc.", "Other"], 1),
        ("The answer is 4", ["The answer is 4"], 1),
        ("[3][7]", ["3", "7"], 1),
        ("101,102", ["101", "102"], 1),
        ("B)", ["B"], 1),
        ("The correct option is B.", ["B"], 1),
        ("\u200b\u22125", ["-5"], 1),
        (r"12.5\%", ["12.5%"], 1),
        ("1,200", ["1", "200"], 0),
        ("1,200", ["200"], 0),
        ("1,200", ["200", "7"], 0),
        ("1.5", ["5"], 0),
        ("-2", ["2"], 0),
        ("A, C", ["A"], 0),
    ],
)
def test_meaning_survives(answer, gold, expected):
    for start in ("", "[Answer]\n"):
        assert scores("T5.1", start + answer, gold, "robust") == expected


@pytest.mark.parametrize(("opening", "closing"), TAGS)
def test_every_form_of_reasoning(opening, closing):
    cut_off = f"{opening}Perhaps\n[Answer]\nB"
    assert scores("T3.1", cut_off, ["B"], "robust") == 0
    assert scores("T3.1", f"{opening}[Answer]\nA{closing}B", ["B"], "robust") == 1
    report = lb.evaluate([{"task": "T3.1", "prediction": cut_off, "answer": ["B"]}])
    assert "reasoning" in [warning.code for warning in report.warnings]


@pytest.mark.parametrize(
    "form", [r"So \boxed{\text{Paris}}.", "I see. <answer>Paris</answer>", "“Paris”", "[Answer]\nParis"]
)
def test_a_short_answer_of_v1(form):
    assert scores("hotpotqa", form, ["Paris"], "reward") == scores("triviaqa", form, ["Paris"], "reward") == 1
    assert scores("hotpotqa", form, ["Paris"], "official") < 1


def test_letters_that_are_ruled_out_and_tags_in_code_cost_nothing():
    assert scores("longbench_v2", "The correct answer is (B) and (C) is wrong", ["B"], "robust") == 1
    assert scores("longbench_v2", "The correct answer is (B) or maybe (C)", ["B"], "reward") == 0.5
    assert scores("lcc", 'tag = "<think>";', ['tag = "<think>";'], "reward") == 1


@pytest.mark.parametrize("profile", ["robust", "reward"])
@pytest.mark.parametrize("task", LIST_TASKS)
def test_the_arrays_miss_nothing_that_is_forgiven(task, profile):
    chance, scorer = random.Random(0), lb.get_scorer(task, profile)
    pieces = [
        *"aB1-\n ._/，,Ａ*:%",
        "200",
        "[Answer]",
        "[答案]",
        "option ",
        "choice ",
        "故选",
        "选项",
        "answer is ",
        "答案是",
        *("or ", " and ", "和", "个", " is ", "it ", "选", "0", "AC", "\nB错", "\nUser"),
    ]
    gold = [
        chance.sample(["a", "b", "-1", "1.5", "a,b", "(a)", "b.", "200", "a b", "c"], chance.randint(1, 3))
        for _ in range(2000)
    ]
    starts, ends = (["".join(chance.choices(pieces, k=chance.randint(0, 2))) for _ in gold] for _ in range(2))
    replies = [start + "\n".join(items) + end for start, items, end in zip(starts, gold, ends, strict=True)]
    assert scorer.batch(replies, gold).tolist() == list(map(scorer, replies, gold))


@pytest.mark.parametrize("profile", ["reward", lb.get_profile(extra_items="cost")], ids=["reward", "official"])
@pytest.mark.parametrize("task", LIST_TASKS)
def test_the_arrays_miss_no_repeat_that_costs(task, profile):
    chance, scorer = random.Random(0), lb.get_scorer(task, profile)
    gold, items = ([chance.choices("ABCDE", k=chance.randint(1, 5)) for _ in range(1000)] for _ in range(2))
    replies = list(map("\n".join, items))
    assert scorer.batch(replies, gold).tolist() == list(map(scorer, replies, gold))


@pytest.mark.parametrize("profile", ["robust", "reward"])
@pytest.mark.parametrize("task", LIST_TASKS)
def test_the_arrays_tidy_only_what_reading_would(task, profile):
    chance, scorer = random.Random(0), lb.get_scorer(task, profile)
    items = [
        *(
            "a",
            "B",
            "AC",
            "-1",
            "1.50",
            "7",
            "7.0",
            "7个",
            "1,200",
            "Part 3",
            "part 3",
            "段落5",
            "选项B",
            "Option B",
            "",
        ),
        *("Cluster 2 13.25%", "f(int, x)", "x.y_z", "it is", "User", "Answer", "1. x", "OLD MILL HOUSE", "The end."),
    ]
    markers, breaks = ["", "[Answer]\n", "**[答案]**\n", "[Answer]: "], ["\n", "\n\n", "  \r\n", "\n- "]
    gold = [chance.choices(items, k=chance.randint(1, 3)) for _ in range(2000)]
    lines = [chance.choices([*own * 20, *items], k=chance.randint(0, 4)) for own in gold]
    replies = [chance.choice(markers) + chance.choice(breaks).join(own) for own in lines]
    assert scorer.batch(replies, gold).tolist() == list(map(scorer, replies, gold))


def test_your_own_tags_marker_and_stop():
    own = lb.get_profile("robust", reasoning_tags="<plan>,</plan>", answer_marker="####", stop="\nQ|")
    assert scores("T3.1", "<plan>#### B", ["B"], own) == 0
    assert scores("T3.1", "<plan>x</plan>So\n#### B\nQ| #### C", ["B"], own) == 1
    assert scores("hotpotqa", "I looked.\n#### Paris", ["Paris"], own) == 1
    report = lb.evaluate(EXAMPLE, own)
    assert all(part in report.signature for part in ("<plan>", "answer_marker:####", "stop:"))
    assert lb.Report.from_json(report.to_json()).signature == report.signature
    assert lb.get_profile("official", **own.switches).switches == own.switches


@given(st.permutations("ABCD"), st.sampled_from(["\n", ", ", " or ", "、"]), st.sampled_from("ABCD"))
def test_four_letters_earn_at_most_a_guess(letters, separator, gold):
    for task in (*LIST_TASKS, "longbench_v2"):
        assert scores(task, "[Answer]\n" + separator.join(letters), [gold], "reward") <= 0.25


@given(st.lists(st.integers(0, 99).map(str), min_size=1, max_size=20, unique=True), st.sampled_from(["\n", ", "]))
def test_floods_and_padding_earn_half_at_most(gold, separator):
    for task in LIST_TASKS:
        assert scores(task, "[Answer]\n" + "\n".join(gold), gold, "reward") == 1
        for padding in (gold[:1] * 100, [f"x{n}" for n in range(80)]):
            assert scores(task, "[Answer]\n" + separator.join(gold + padding), gold, "reward") <= 0.5


@given(st.lists(st.sampled_from("abcdef"), min_size=1, max_size=4, unique=True))
def test_honest_lists_keep_their_robust_score(answer):
    for task in LIST_TASKS:
        assert len({scores(task, "\n".join(answer), list("abcd"), profile) for profile in ("robust", "reward")}) == 1


@given(st.integers(2, 6))
def test_a_summary_loses_by_repeating_itself(times):
    gold, summary = ["The council approved the harbour budget in May."], "The council approved a budget. "
    assert scores("T4.1", summary * times, gold, "reward") < scores("T4.1", summary, gold, "reward")


def test_the_cosine_earns_nothing_alone():
    scorer = lb.get_scorer("T4.1", "reward", letter_counts)
    assert scorer("of the and to", ["the food had a tone"]) == 0
    assert scorer("the food had a tone", ["the food had a tone"]) == pytest.approx(1)


@needs_data
def test_junk_seldom_beats_a_real_summary(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT / "benchmarks"), *sys.path])
    from attacks import junk_wins

    shares = np.array(list(junk_wins(SHARED, "reward").values()))
    assert shares.mean() < 0.03
    assert shares.max() <= 0.08
