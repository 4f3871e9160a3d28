"""A row has one score, whichever public call gets it and however its gold is written."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from questions import CLASSES, TASKS, kinds_of_question

import lbmetrics as lb
from lbmetrics.integrations import trl, verl
from lbmetrics.metrics.base import AnswerKind

FORMS = [
    lambda items, key: items,
    lambda items, key: np.array(items),
    lambda items, key: json.dumps(items),
    lambda items, key: repr(items),
    lambda items, key: str(np.array(items)),
    lambda items, key: {key: items},
    lambda items, key: json.dumps({key: items}),
    lambda items, key: [json.dumps({key: items})],
    lambda items, key: json.dumps([{key: items}]),
    lambda items, key: {"answers": items, "all_classes": CLASSES},
]


def outcomes(name, profile, reply, gold, classes):
    """From every call, the score or that it was refused."""
    row = {"task": name, "response": reply, "answer": gold, "all_classes": classes}
    scorer, columns = lb.get_scorer(name, profile), {key: [value] for key, value in row.items()}

    def accumulated():
        (running := lb.Accumulator(profile)).add(row)
        return running.report().scores[0]

    calls = [
        lambda: lb.score(name, reply, gold, all_classes=classes, profile=profile),
        lambda: scorer.explain(reply, gold, all_classes=classes).score,
        lambda: scorer.batch([reply], [gold], all_classes=classes)[0],
        lambda: scorer.batch([reply] * 40, [gold] * 40, all_classes=[classes] * 40)[39],
        lambda: lb.evaluate([row], profile).scores[0],
        lambda: lb.explain_row([row], profile=profile).score,
        lambda: lb.score_columns(columns, profile)["score"][0],
        accumulated,
        lambda: trl.reward(completions=[reply], profile=profile, **columns)[0],
        lambda: verl.compute_score(name, reply, gold, {"all_classes": classes}, profile=profile)["score"],
    ]
    for call in calls:
        try:
            yield float(call())
        except lb.InputError:
            yield "refused"


@pytest.mark.parametrize("name", {task.metric.name: name for name, task in TASKS.items()}.values())
@given(st.data(), st.sampled_from(FORMS), st.sampled_from(["official", "reward"]), st.sampled_from([list, json.dumps]))
def test_every_call_reads_gold_alike(name, data, form, profile, as_classes):
    task = TASKS[name]
    candidates = data.draw(st.sampled_from(kinds_of_question(name)))
    items = list(candidates[: 2 if task.kind is AnswerKind.ITEMS else 1])
    reply = data.draw(st.sampled_from(["\n".join(items), candidates[1], f"The correct answer is ({items[0]})"]))
    items = ["the text", *items] if task.metric.name.endswith("_option") else items
    gold = form(items, "summary" if task.kind is AnswerKind.SUMMARY else "doc_ids")
    expected = lb.score(name, reply, items, all_classes=CLASSES, profile=profile)
    assert set(outcomes(name, profile, reply, gold, as_classes(CLASSES))) == {expected}


@pytest.mark.parametrize("name", ["pro/T5.1", "v1/hotpotqa", "v1/lcc"])
@given(st.lists(st.sampled_from([*"[]{}\"', :1A", '"doc_ids": ', '["A"]']), min_size=1).map("".join).filter(str.strip))
def test_any_text_as_gold_has_one_score_or_is_refused_by_all(name, text):
    for gold in (text, [text]):
        assert len(set(outcomes(name, "official", text, gold, None))) == 1
