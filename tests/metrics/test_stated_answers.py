"""`robust` finds the stated answer in any usual form, beside any explanation, for every task."""

import json

from questions import DRESSED, MARKED, SHORT, TASKS, earned, kinds_of_question, list_forms, tasks_of
from support import SHARED, needs_data, read_lines

import lbmetrics as lb
from lbmetrics.metrics.base import AnswerKind

EXPLANATIONS = ["The document says so.", "I checked every part of the text.", "这是根据原文得出的。"]


def robust(name, reply, gold):
    return round(earned(name, reply, gold, "robust"), 6)  # the official ROUGE-L stops just short of 1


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
        assert [form for form in forms_of(TASKS[name], answer) if robust(name, form, [answer]) != 1] == []


@tasks_of(AnswerKind.ITEMS)
def test_a_right_list_earns_1_in_any_usual_form(name):
    for items in (own[:3] for own in kinds_of_question(name)):
        forms = [
            *list_forms(items),
            "\n".join(f"- {item} (the text names it)" for item in items),
        ]
        replies = [
            f"{start}{form}{end}"
            for form in forms
            for start in ("", "[Answer]\n")
            for end in ("", "\n\nThese cite it.")
        ]
        replies += [f"Here are the items:\n{form}" for form in forms]
        assert [reply for reply in replies if robust(name, reply, items) != 1] == []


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
        assert [form for form in forms if robust(name, form, [gold]) != 0] == []


@needs_data
def test_replies_that_were_once_read_wrongly():
    for case in read_lines(SHARED / "faults" / "replies.jsonl"):
        assert lb.score(case["task"], case["prediction"], case["answer"], profile="robust") >= case["least"], case
