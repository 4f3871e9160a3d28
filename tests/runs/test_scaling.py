import functools
import multiprocessing
import pickle
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from support import EXAMPLE, pro_row, read_lines

import lbmetrics as lb
from lbmetrics.metrics import base
from lbmetrics.reading import chunking, reader
from lbmetrics.runs.scoring import scheduler, workers

SPAWNED = functools.partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("spawn"))


def watch_submissions(monkeypatch, pool):
    """The first argument of each job that this kind of pool is handed."""
    handed, submit = [], pool.submit
    monkeypatch.setattr(pool, "submit", lambda self, job, *rest: handed.append(rest[0]) or submit(self, job, *rest))
    return handed


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, SPAWNED])
def test_any_executor_is_given_the_work_and_gives_the_same_report(pool, monkeypatch):
    expected = lb.evaluate(EXAMPLE)
    monkeypatch.setattr(chunking, "_CHUNK_ROWS", 7)
    monkeypatch.setattr(reader, "_ROWS_A_BATCH", 7)
    with pool(2) as executor:
        handed = watch_submissions(monkeypatch, type(executor))
        assert lb.evaluate(read_lines(EXAMPLE), executor=executor) == expected
        assert len(handed) >= 7
        assert executor.submit(abs, -1).result() == 1  # it is the caller's, and stays open


@pytest.mark.parametrize("jobs", [2, None])
@pytest.mark.parametrize("where", [None, ["task!=T4", "language=zh", "difficulty!=Tough"]])
def test_workers_are_given_ranges_of_bytes(jobs, where, monkeypatch):
    monkeypatch.setattr(workers, "_SECONDS_THAT_REPAY_A_POOL", 0)
    monkeypatch.setattr(workers.os, "sched_getaffinity", lambda _: {0, 1}, raising=False)
    expected, handed = lb.evaluate(EXAMPLE, where=where), watch_submissions(monkeypatch, ProcessPoolExecutor)
    monkeypatch.delattr(scheduler._Work, "read_here")
    report = lb.evaluate(EXAMPLE, jobs=jobs, where=where)
    assert (report, list(report.rows())) == (expected, list(expected.rows()))
    assert len({piece.span for piece in handed}) == 6


def test_slow_rows_in_memory_are_handed_out_too(monkeypatch):
    handed = watch_submissions(monkeypatch, ProcessPoolExecutor)
    assert lb.evaluate(read_lines(EXAMPLE), jobs=2) == lb.evaluate(EXAMPLE)
    assert handed


def test_a_batch_is_bounded_by_text(monkeypatch):
    monkeypatch.setattr(base, "_CHARACTERS_AT_ONCE", 100_000)
    replies, scorer = [f"{n}\n" * 2000 for n in range(320)], lb.get_scorer("T5.1")
    tracemalloc.start()
    scores = scorer.batch(replies, [["1"]] * 320)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (scores[:3].tolist(), peak < 10_000_000) == ([0, 1, 0], True)  # all at once, its 640,000 lines take 60 MB


def test_text_is_not_kept(monkeypatch):
    monkeypatch.setattr(chunking, "_CHUNK_CHARACTERS", 500_000)
    monkeypatch.setattr(reader, "_CHARACTERS_A_BATCH", 100_000)
    lb.evaluate([pro_row()])
    calls = []
    tracemalloc.start()
    rows = (pro_row(n, prediction=f"{n:>100000}[Answer]A") for n in range(300))
    report = lb.evaluate(rows, progress=lambda done, share: calls.append(done))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (report.overall, calls[0], calls[-1]) == (1, 5, 300)
    assert peak < 5_000_000  # of 30 MB of text


def test_score_columns():
    rows = read_lines(EXAMPLE)
    function = pickle.loads(pickle.dumps(functools.partial(lb.score_columns, profile="robust")))
    found = function({name: [row[name] for row in rows] for name in rows[0]})
    assert found["score"].tolist() == lb.evaluate(rows, "robust").scores.tolist()
    assert function({"prediction": []})["status"].tolist() == []
