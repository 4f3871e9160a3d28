"""Every task, with the kinds of answer that its questions have and the usual ways of writing one."""

import json

import pytest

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


def kinds_of_question(name):
    task = TASKS[name]
    if task.metric.name == "retrieval":
        return [tuple(f"{task.metric.prefix}{number}" for number in NUMBERS[0])]
    if task.kind is AnswerKind.TEXT and task.metric.name not in CANDIDATES:
        return [("北京", "上海", "成都", "广州")] if task.language == "Chinese" else [*WORDS, *NUMBERS, ("yes", "no")]
    return CANDIDATES.get(task.metric.name, LIST_ITEMS if task.kind is AnswerKind.ITEMS else [tuple(SUMMARIES)])


def list_forms(items):
    """Ways to write three items that both `robust` and `reward` must read."""
    return [
        *(separator.join(items) for separator in ("\n", "\n\n", ", ", "、", "; ", " -> ")),
        "{}, {} and {}.".format(*items),
        json.dumps(items),
        json.dumps({"answer": items}, indent=2),
        "\\boxed{" + ", ".join(items) + "}",
        "\n".join(f"{number}. **{item}**" for number, item in enumerate(items, 1)),
        "| # | Item |\n|---|---|\n" + "\n".join(f"| {number} | {item} |" for number, item in enumerate(items, 1)),
    ]


def earned(name, reply, gold, profile="reward"):
    gold = ["the text", *gold] if TASKS[name].metric.name.endswith("_option") else list(gold)
    scorer = lb.get_scorer(name, profile)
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
