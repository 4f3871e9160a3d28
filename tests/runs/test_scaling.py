import functools
import multiprocessing
import pickle
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
from support import EXAMPLE, pro_row, read_lines

import lbmetrics as lb
from lbmetrics.reading import reader
from lbmetrics.runs import work

SPAWNED = functools.partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("spawn"))


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, SPAWNED])
def test_any_executor_gives_the_same_report(pool, monkeypatch):
    expected = lb.evaluate(EXAMPLE)
    monkeypatch.setattr(work, "_CHUNK_ROWS", 7)
    with pool(2) as executor:
        assert lb.evaluate(EXAMPLE, executor=executor) == expected
        assert executor.submit(abs, -1).result() == 1  # it is the caller's, and stays open


@pytest.mark.parametrize("jobs", [2, None])
def test_jobs_give_the_same_report(jobs, monkeypatch):
    monkeypatch.setattr(work, "_SECONDS_THAT_REPAY_A_POOL", 0)
    monkeypatch.setattr(work, "_SECONDS_A_JOB", 1e-6)
    assert lb.evaluate(EXAMPLE, jobs=jobs) == lb.evaluate(EXAMPLE)


def test_text_is_not_kept(monkeypatch):
    monkeypatch.setattr(work, "_CHUNK_CHARACTERS", 500_000)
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
