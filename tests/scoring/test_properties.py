"""What holds for every scorer in the registry."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import letter_counts

import lbmetrics as lb
from lbmetrics.metrics import list_arrays
from lbmetrics.metrics.formulas import clean
from lbmetrics.metrics.outcomes import STATUSES
from lbmetrics.profiles import SWITCHES
from lbmetrics.scoring.grader import Pipeline
from lbmetrics.suites.catalogue import get_task
from lbmetrics.testing.conformance import conformance_cases
from lbmetrics.testing.strategies import any_text, cases, gold_lists

TASKS = lb.list_scorers()
LISTS = {"ndcg": "T1.1", "pairwise": "T2.1", "accuracy": "T3.1", "f1": "T5.1", "subem": "T8.1"}
NEARLY_PLAIN = st.lists(st.sampled_from([*"aB1\n\n .-_/%,、甲", "[Answer]", "Answer is ", "答案是"]), max_size=5).map(
    "".join
)
SWITCH_SETS = st.fixed_dictionaries({}, optional={name: st.sampled_from(list(v)) for name, v in SWITCHES.items()})


@pytest.mark.parametrize("task", TASKS)
@settings(max_examples=settings().max_examples // 3)
@given(data=st.data(), switches=SWITCH_SETS)
def test_batch_scalar_and_explain_agree_in_any_order_under_any_switches(task, data, switches):
    scorer = lb.get_scorer(task, **switches)
    rows = [
        (data.draw(st.just(case.prediction) | any_text() | st.none()), case.answers, case.language, case.all_classes)
        for case in data.draw(st.lists(cases(task), min_size=1, max_size=5))
    ]
    scalar = [scorer(*row) for row in rows]
    assert all(type(score) is float and score >= 0 for score in scalar)
    counts_twice = switches.get("references") == "sum" or switches.get("ndcg") == "repeats"  # as those ports do
    assert counts_twice or max(scalar) <= 1
    explained = [scorer.explain(*row) for row in rows]
    assert [explanation.score for explanation in explained] == scalar
    assert all(str(explanation) and explanation.status in STATUSES for explanation in explained)
    for copies in (1, 40):  # the loop for small batches, and the arrays
        order = data.draw(st.permutations(range(len(rows)))) * copies
        columns = list(zip(*(rows[index] for index in order), strict=True))
        scores, statuses = Pipeline(get_task(task), scorer.profile).results(*columns)
        assert scorer.batch(*columns).tolist() == scores.tolist() == [scalar[index] for index in order]
        assert statuses.tolist() == [explained[index].status for index in order]


@pytest.mark.parametrize("task", TASKS)
@settings(max_examples=settings().max_examples // 6)
@given(data=st.data())
def test_only_the_declared_switches_matter(task, data):
    case, declared = data.draw(cases(task)), get_task(task).switches
    others = {name: list(values)[-1] for name, values in SWITCHES.items() if name not in declared}
    assert lb.score(**case.arguments, **others) == lb.score(**case.arguments)


@pytest.mark.parametrize(
    "task", [*LISTS.values(), "vt", "longbook_sum_eng", "T4.1", "qasper", "multifieldqa_zh", "vcsum", "lcc"]
)
@given(rows=st.lists(st.tuples(any_text(), st.lists(any_text(), min_size=1, max_size=3)), min_size=1, max_size=4))
def test_any_text_on_both_sides(task, rows):
    rows = [*rows, *(("\n".join(gold), gold) for _, gold in rows)]
    scorer = lb.get_scorer(task)
    assert scorer.batch(*zip(*rows * 20, strict=True)).tolist() == [scorer(*row) for row in rows] * 20


@pytest.mark.parametrize("task", LISTS.values())
@settings(max_examples=settings().max_examples * 3)
@given(st.lists(st.tuples(NEARLY_PLAIN, st.lists(NEARLY_PLAIN, min_size=1, max_size=3)), min_size=1, max_size=4))
def test_forgiving_profiles_agree_in_bulk_on_nearly_plain_text(task, rows):
    rows = [*rows, *((f"[Answer]\n{gold[0]}{reply}", gold) for reply, gold in rows)]
    scorer = lb.get_scorer(task, "robust")
    assert scorer.batch(*zip(*rows * 20, strict=True)).tolist() == [scorer(*row) for row in rows] * 20


@given(gold=gold_lists(), data=st.data())
def test_invariances_of_the_list_metrics(gold, data):
    lines = data.draw(gold_lists())
    reply, shuffled = "\n".join(lines), "\n".join(data.draw(st.permutations(lines)))
    for metric, task in LISTS.items():
        score = lb.score(task, reply, gold)
        assert lb.score(task, f"thoughts\n[Answer]\n {reply.upper().replace(' ', '  ')} \n", gold) == score
        if metric in ("f1", "subem"):
            assert lb.score(task, shuffled, gold) == score
    assert lb.score("T5.1", f"{reply}\n{reply}", gold) == lb.score("T5.1", "\n".join(gold), lines)
    assert lb.score("T3.1", f"{reply}\nanything", gold) == lb.score("T3.1", lines[0], gold[:1])
    assert lb.score("T8.1", f"{reply}\n{gold[0]}", gold) >= lb.score("T8.1", reply, gold)


@given(st.lists(st.integers(0, 99), min_size=2, max_size=30, unique=True))
def test_perfect_and_reversed_orders(gold):
    forward, backward = "\n".join(map(str, gold)), "\n".join(map(str, gold[::-1]))
    assert [lb.score(task, forward, gold) for task in LISTS.values()] == [1.0] * 5
    assert lb.score("T2.1", backward, gold) == 0
    assert 0 < lb.score("T1.1", backward, gold) < 1


def test_every_scorer_pickles():
    for task in TASKS:
        assert pickle.loads(pickle.dumps(lb.get_scorer(task, "robust"))) == lb.get_scorer(task, "robust")
    scorer = lb.get_scorer("T4.1", embedder=letter_counts)
    assert scorer("a cat", ["the cat"]) == pickle.loads(pickle.dumps(scorer))("a cat", ["the cat"])


def test_threads_share_scorers():
    known, scorers = conformance_cases(), {task: lb.get_scorer(task) for task in TASKS}

    def score(entry):
        case = entry[0]
        return scorers[case.task](case.prediction, case.answers, case.language, case.all_classes)

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(score, known)) == [expected for _, expected in known]


def test_colliding_hashes_change_no_score(monkeypatch):
    monkeypatch.setattr(list_arrays, "_MIXER", np.uint64(0))
    test_a_batch_of_several_chunks_of_distinct_rows()


def test_every_character_is_cleaned_alike_in_bulk():
    odd = [c for c in map(chr, range(0x110000)) if c.isspace() or c.lower() != c]
    for character in odd:  # each in a batch of its own, where nothing else can trigger the slow path
        reply, gold = f"x{character}{'y' * 40}\n{'y' * 40}{character}z", [f"x{character.lower()} {'y' * 40}".strip()]
        gold += [clean(line) for line in reply.split("\n")]
        assert lb.get_scorer("T5.1").batch([reply] * 32, [gold] * 32)[0] == lb.score("T5.1", reply, gold)


def test_a_batch_of_several_chunks_of_distinct_rows():
    replies = [f"[Answer]\n{n}\nx{n % 7}\n{n + 1}" for n in range(2500)]
    gold = [[str(n + n % 2), f"X{n % 5}", str(n)] for n in range(2500)]
    for scorer in map(lb.get_scorer, LISTS.values()):
        assert scorer.batch(replies, gold).tolist() == list(map(scorer, replies, gold))
