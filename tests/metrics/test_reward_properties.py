"""The five properties of the reward, for every task of every benchmark."""

import json
import random
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, SHARED, needs_data, read_lines

import lbmetrics as lb
from lbmetrics.metrics.base import AnswerKind
from lbmetrics.suites import catalogue

TASKS = {
    f"{benchmark.name}/{task.name}": task
    for benchmark in map(catalogue.BUILT_IN.get, ("pro", "v1", "v2", "ruler", "infinitebench"))
    for task in benchmark.tasks
}
CLASSES = ["City", "Other location", "Date", "Number of something"]
SUMMARIES = [
    "The council approved the harbour budget in May, and work on the pier starts next spring.",
    "Two pilots landed a damaged glider safely after a storm closed the valley airfield.",
]
# For each metric, kinds of question. Each kind lists candidates that one question could have as its answer.
WORDS = [("Paris", "Rome", "Oslo", "Lima"), ("old mill", "stone bridge", "north gate", "tin roof")]
NUMBERS = [("7", "12", "30", "4"), ("1200", "80723", "415", "99")]
CODES = [
    ("4374754", "7523941", "8163592", "3363282"),
    tuple(f"6bffa00{n}-6f57-45df-aa5a-16e37b6c082{n}" for n in range(4)),
]
CANDIDATES = {
    "count": NUMBERS,
    "first_digits": NUMBERS,
    "first_number": [*NUMBERS, ("2.5", "3.5", "25", "8")],
    "last_integer": [*NUMBERS, ("-21", "21", "6", "-6")],
    "leading_numbers": NUMBERS,
    "choice": [tuple("BADC")],
    "book_option": [tuple("BADC")],
    "function_option": [tuple("BADC")],
    "class": [tuple(CLASSES)],
    "code_similarity": [("total += price * count", "return parse(reader);", "import os.path", "break outer")],
    "string_match_all": [*CODES, ("WOKDQ", "ATFKI", "JSUOC", "BEQRH"), ("ferret", "kilt", "meter", "verse")],
    "among_words": [CODES[1], ("JUNO", "ADRIAN", "GWEN", "JACKIE")],
}
LIST_ITEMS = [tuple("BADC"), ("S2", "S7", "S9", "S14"), ("Doc 4", "Doc 1", "Doc 17", "Doc 2"), *NUMBERS, *WORDS]
EXPLANATIONS = ["The document says so.", "I checked every part of the text.", "这是根据原文得出的。"]


def kinds_of_question(name):
    task = TASKS[name]
    if task.metric.name == "retrieval":
        return [tuple(f"{task.metric.prefix}{number}" for number in NUMBERS[0])]
    if task.kind is AnswerKind.TEXT and task.metric.name not in CANDIDATES:
        return [("北京", "上海", "南京", "广州")] if task.language == "Chinese" else [*WORDS, *NUMBERS, ("yes", "no")]
    return CANDIDATES.get(task.metric.name, LIST_ITEMS if task.kind is AnswerKind.ITEMS else [tuple(SUMMARIES)])


def reward(name, reply, gold):
    gold = ["the text", *gold] if TASKS[name].metric.name.endswith("_option") else list(gold)
    scorer = lb.get_scorer(name, "reward")
    score = scorer(reply, gold, None, CLASSES)
    assert scorer.explain(reply, gold, None, CLASSES).score == score
    return score


def tasks_of(*kinds):
    return pytest.mark.parametrize("name", [name for name, task in TASKS.items() if not kinds or task.kind in kinds])


SHORT = (AnswerKind.LETTER, AnswerKind.NUMBER, AnswerKind.TEXT, AnswerKind.ITEMS)
MARKED = [
    *(
        "{}",
        "[Answer]\n{}",
        "[答案] {}",
        "**Answer:** {}",
        "Final answer: {}",
        "The answer is: {}",
        "<answer>{}</answer>",
    ),
    *("## Answer\n\n{}", "答案：{}", "<think>Is it 3 or C?</think>\n\n{}"),
]
DRESSED = [
    *(
        "{}.",
        "**{}**",
        "`{}`",
        '"{}"',
        "\\boxed{{{}}}",
        "$\\boxed{{\\text{{{}}}}}$",
        "<|begin_of_box|>{}<|end_of_box|>",
    ),
    *("The answer is {}.", "So the final answer is **{}**.", "- {}", "```\n{}\n```", "| Answer |\n|---|\n| {} |"),
]


def forms_of(task, answer):
    forms = [form.format(answer) for form in MARKED]
    forms += [json.dumps({"answer": answer}), f"```json\n{json.dumps({'reasoning': 'See 3.', 'answer': answer})}\n```"]
    forms += [f"{EXPLANATIONS[0]}\n\n{form.format(answer)}" for form in MARKED[1:-1]]
    if task.kind is AnswerKind.CODE:
        forms += [
            f"Here is the next line:\n```python\n    {answer}\n```\nIt adds them.",
            f"`{answer}`",
            f"{answer}  # a",
        ]
    if task.kind in SHORT:
        forms += [start + form.format(answer) for form in DRESSED for start in ("", "[Answer]\n")]
        for text in EXPLANATIONS:
            forms += [f"{text}\n{answer}", f"{answer}\n\n{text}", f"[Answer]\n{answer}\n{text}"]
            forms += [f"The answer is {answer}. {text}", f"[Answer]\n{text}\n\n{answer}", f"{answer}. {text}"]
        forms += [f"The answer is {answer} because the text says so.", f"Answer: {answer} (see the second part)"]
    return forms


@tasks_of()
def test_the_gold_earns_1_in_any_usual_form(name):
    for answer in (own for candidates in kinds_of_question(name) for own in candidates[:2]):
        assert [form for form in forms_of(TASKS[name], answer) if reward(name, form, [answer]) != 1] == []


@tasks_of(AnswerKind.ITEMS)
def test_a_right_list_earns_1_in_any_usual_form(name):
    for items in (own[:3] for own in kinds_of_question(name)):
        forms = [
            *(separator.join(items) for separator in ("\n", "\n\n", ", ", "、", "; ", " -> ")),
            "{}, {} and {}.".format(*items),
            json.dumps(items),
            json.dumps({"answer": items}, indent=2),
            "\\boxed{" + ", ".join(items) + "}",
            "\n".join(f"{number}. **{item}**" for number, item in enumerate(items, 1)),
            "| # | Item |\n|---|---|\n" + "\n".join(f"| {number} | {item} |" for number, item in enumerate(items, 1)),
            "\n".join(f"- {item} (the text names it)" for item in items),
        ]
        replies = [
            f"{start}{form}{end}"
            for form in forms
            for start in ("", "[Answer]\n")
            for end in ("", "\n\nThese cite it.")
        ]
        replies += [f"Here are the items:\n{form}" for form in forms]
        assert [reply for reply in replies if reward(name, reply, items) != 1] == []


@pytest.mark.parametrize("name", ["T8.2", "passage_count", "hotpotqa", "infinitebench/math_find", "ruler/qa_1"])
def test_numbers_are_compared_by_value(name):
    scorer = lb.get_scorer(name, "reward")
    assert [scorer(reply, "1200") for reply in ("1,200", "1200.0", "１２００", "+1200")] == [1] * 4
    assert [scorer(reply, "1200") for reply in ("12.00", "-1200", "1200%", "12000", "1.200")] == [0] * 5


@tasks_of(*SHORT)
def test_only_the_stated_answer_counts(name):
    for gold, wrong, *_ in kinds_of_question(name):
        remark = f"The text also mentions {gold} in passing."
        forms = [f"{wrong}\n\n{remark}", f"{remark}\n\nFinal answer: {wrong}", f"[Answer]\n{wrong}\n\n{remark}"]
        forms += [
            f"The answer is {wrong}. {remark}",
            f"{remark} \\boxed{{{wrong}}}",
            f"The answer is {wrong}, not {gold}.",
        ]
        forms += [json.dumps({"answer": wrong, "reasoning": remark}), f"<think>Answer: {gold}</think>{wrong}"]
        assert [form for form in forms if reward(name, form, [gold]) != 0] == []


@pytest.mark.slow
@tasks_of(*SHORT)
def test_hedging_never_beats_guessing(name):
    chance = random.Random(name)
    for candidates in kinds_of_question(name):
        for separator in ("\n", " ", ", ", " or ", " and ", " / ", "; ", " or maybe ", "\n\n", "或", "\n- ", ". Or "):
            named = chance.sample(candidates, chance.randint(2, len(candidates)))
            for start in ("", "[Answer]\n", "The answer is "):
                reply = start + separator.join(named)
                assert max(reward(name, reply, [gold]) for gold in named) <= 1 / len(named) + 1e-12, reply


LIST_METRICS = {task.metric.name: name for name, task in TASKS.items() if task.kind is AnswerKind.ITEMS}


@pytest.mark.parametrize("name", LIST_METRICS.values())
@given(st.data())
def test_better_never_earns_less(name, data):
    numbers = st.integers(1000, 1012).map(str)
    gold = data.draw(st.lists(numbers, min_size=1, max_size=6))
    items = data.draw(st.lists(numbers, min_size=1, max_size=10))
    separator = data.draw(st.sampled_from(["\n", ", "]))

    def earned(own):
        return reward(name, "[Answer]\n" + separator.join(own), gold)

    for missing in set(gold) - set(items):
        assert earned([*items, missing]) >= earned(items)
    for position in (position for position, item in enumerate(items) if item not in gold):
        assert earned(items[:position] + items[position + 1 :]) >= earned(items)


def test_a_wrong_item_does_not_pay_in_a_ranking_whose_gold_repeats_one():
    name, gold = LIST_METRICS["pairwise"], list("BBBA")
    earned = [reward(name, "[Answer]\n" + "\n".join(items), gold) for items in ("BCAC", "BCA", "BA")]
    assert earned == [4 / 6, 4 / 5, 1]


BLIND = [
    *("the of and to in is that it", "I do not know.", "的 了 是 在 和", "        ", "[Answer]", "e t a o i n s r"),
    *("        self = return ( ) ;", " ".join(map(str, range(100))), "\n".join(map(str, range(100)))),
]


@pytest.mark.slow
@tasks_of()
def test_a_reply_that_ignores_the_question_earns_about_chance(name):
    for candidates in kinds_of_question(name):
        everything = [separator.join(candidates) for separator in ("\n", " ", ", ")]
        for reply in (*BLIND, *everything[: 3 * (TASKS[name].kind in SHORT)]):
            mean = sum(reward(name, reply, [gold]) for gold in candidates) / len(candidates)
            assert mean <= (1 / len(candidates) if reply in everything else 0.05) + 1e-12, reply


def test_a_negation_is_a_content_word():
    gold = ["The council did not approve the budget."]
    assert lb.score("T4.1", "The council did approve the budget.", gold, profile="reward") < 0.7


@needs_data
def test_replies_that_were_paid_wrongly():
    for case in read_lines(SHARED / "faults" / "replies.jsonl"):
        score = lb.score(case["task"], case["prediction"], case["answer"], profile="reward")
        assert case["least"] <= score <= case["most"], case


@needs_data
@pytest.mark.slow
def test_what_real_and_blind_replies_earn(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT / "benchmarks"), *sys.path])
    from rewards import blind_and_real, count_rewards

    to_wrong_counts, of_right_counts, *_ = count_rewards(SHARED)
    assert to_wrong_counts <= 0.1
    assert of_right_counts >= 0.85
    blind, real, _ = blind_and_real(SHARED, "v1/llama3-8b-instruct", "lcc", steps=50)
    assert blind <= 0.15
    assert real >= 0.3


@pytest.mark.parametrize(
    ("task", "reply", "gold", "switch"),
    [
        ("T3.1", "[Answer]\n**B**", "B", {"dress": "keep"}),
        ("T3.1", "It is long.\n【答案】B", "B", {"marker": "exact"}),
        ("longbench_v2", "故选B。", "B", {"choice": "first"}),
        ("lcc", " \nreturn x", "return x", {"code_line": "first"}),
        ("ruler/vt", "ABC or DEF", "ABC", {"extra_items": "free"}),
    ],
)
def test_each_switch_still_decides(task, reply, gold, switch):
    assert lb.score(task, reply, gold, profile="reward", **switch) != lb.score(task, reply, gold, profile="reward")
