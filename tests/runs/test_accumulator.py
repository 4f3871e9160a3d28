"""However rows arrive, and on however many ranks, an Accumulator's report is `evaluate`'s."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from generated_runs import BENCHMARKS, generated_rows
from hypothesis import given, settings
from hypothesis import strategies as st
from support import EXAMPLE, letter_counts, pro_row, read_lines

import lbmetrics as lb

CUTS = st.lists(st.floats(0, 1), max_size=6)


def on_ranks(rows, cuts, ranks=2, **options):
    """The sum of several pickled accumulators, and the scores that they gave on the way."""
    batches = [
        rows[start:end] for start, end in pairwise([0, *sorted(int(cut * len(rows)) for cut in cuts), len(rows)])
    ]
    accumulators = [lb.Accumulator(**options) for _ in range(ranks)]
    scores = [accumulators[n * ranks // len(batches)].add(batch) for n, batch in enumerate(batches)]
    return sum(pickle.loads(pickle.dumps(accumulators))), np.concatenate(scores)


@pytest.mark.parametrize("benchmark", BENCHMARKS)
@settings(max_examples=5)
@given(CUTS, st.integers(1, 3), st.sampled_from([None, "robust"]))
def test_the_report_is_evaluates(benchmark, cuts, ranks, profile):
    rows, options = generated_rows(benchmark, size=3), {"profile": profile, "benchmark": benchmark, "seed": 3}
    total, scores = on_ranks(rows, cuts, ranks, **options)
    expected = lb.evaluate(rows, **options)
    assert total.report().to_json() == expected.to_json()
    assert np.array_equal(scores, expected.scores)


@given(st.lists(st.sampled_from(["A", "b", None, "The correct answer is (A)"]), min_size=1, max_size=5), CUTS)
def test_whether_replies_are_bare_letters_is_decided_by_the_whole_run(replies, cuts):
    rows = [{"_id": str(n), "prediction": reply, "answer": "A", "domain": "Code"} for n, reply in enumerate(replies)]
    assert on_ranks(rows, cuts)[0].report() == lb.evaluate(rows)


@given(CUTS, st.sampled_from(["zero", "omitted"]))
def test_a_retry_replaces_a_failure_of_an_earlier_batch(cuts, errors):
    failures = [pro_row(name, prediction=None, error="timeout") for name in "ab"]
    rows = [*failures, pro_row("c"), pro_row("a")]
    expected = lb.evaluate(rows, errors=errors)
    assert len(expected) == (3 if errors == "zero" else 2)
    assert on_ranks(rows, cuts, errors=errors)[0].report() == expected


def test_single_rows_text_and_an_embedder():
    rows, options = read_lines(EXAMPLE) * 6, {"embedder": letter_counts, "keep_text": True}
    running = lb.Accumulator(**options)
    for row in rows:
        running.add(row)
        early = running.report() if len(running) == 10 else None
        assert early is None or early == lb.evaluate(rows[:10], **options)
    assert list(running.report().rows(text=True)) == list(lb.evaluate(rows, **options).rows(text=True))
    assert len(pickle.dumps(on_ranks(rows, [0.5])[0])) < 150 * len(rows)


def test_a_failed_call_may_come_as_one_row():
    assert lb.Accumulator(task="hotpotqa").add({"pred": None, "answers": ["a"]}).tolist() == [0]


def test_threads_may_share_one():
    rows, running = generated_rows("pro", size=12), lb.Accumulator()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(running.add, rows))
    assert running.report().figures == lb.evaluate(rows).figures


def test_bad_input_is_refused_and_adds_nothing():
    running, other = lb.Accumulator(), lb.Accumulator("robust")
    with pytest.raises(lb.InputError, match="no rows"):
        running.report()
    running.add(pro_row())
    other.add(pro_row())
    for rows, words in (
        ([pro_row("b"), {"id": "broken"}], "row 2"),
        ({"task": "qasper", "pred": "a", "answers": ["a"]}, "Keep an Accumulator for each"),
        (EXAMPLE, "evaluate takes files"),
    ):
        with pytest.raises(lb.InputError, match=words):
            running.add(rows)
    with pytest.raises(lb.InputError, match="different options"):
        running + other
    with pytest.raises(lb.InputError, match="takes no where"):
        lb.Accumulator(where="language=en")
    assert running.report() == lb.evaluate([pro_row()])


def test_a_misspelt_task_is_noticed_across_two_adds():
    running = lb.Accumulator(task="qasper")
    for task in ("hotpotqa", "gov_reprot"):
        running.add({"task": task, "pred": "a", "answers": ["a"]})
    assert "unknown_task" in [warning.code for warning in running.report().warnings]
