import functools
import multiprocessing
import pickle
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import product

import loky
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import EXAMPLE, pro_row, read_lines, v1_row, write_lines

import lbmetrics as lb
from lbmetrics.metrics import base
from lbmetrics.reading import chunking, reader
from lbmetrics.runs.scoring import file_pieces, found_runs, scheduler, workers

SPAWNED = functools.partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("spawn"))


def watch_submissions(monkeypatch, pool):
    """The jobs that this kind of pool is handed, without the empty one that starts it."""
    handed, submit = [], pool.submit

    def watched(self, job, *arguments):
        handed.extend([] if job is int else [job])
        return submit(self, job, *arguments)

    monkeypatch.setattr(pool, "submit", watched)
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
    monkeypatch.setattr(file_pieces, "_seconds", lambda *_: 8 * scheduler.SECONDS_A_JOB)
    monkeypatch.setattr(file_pieces, "_SMALLEST_RANGE", 1)
    monkeypatch.setattr(workers, "available_cores", lambda: 2)
    expected, handed = lb.evaluate(EXAMPLE, where=where), watch_submissions(monkeypatch, loky.ProcessPoolExecutor)
    monkeypatch.delattr(found_runs, "_scored_as_a_stream")
    report = lb.evaluate(EXAMPLE, jobs=jobs, where=where)
    assert (report, list(report.rows())) == (expected, list(expected.rows()))
    assert len({piece.part for job in handed for piece in job.args[0]}) == 8


@settings(max_examples=15)
@given(st.integers(1, 4), st.integers(1, 5), st.randoms(use_true_random=False))
def test_runs_that_are_scored_together_score_as_they_do_alone(tmp_path_factory, runs, parts, chance):
    folder, texts = tmp_path_factory.mktemp("sweep"), ["a b. c d", "c a. b", "会议讨论了预算。", "d = a(b)", ""]
    golds = [chance.sample(texts[:4], chance.randint(1, 2)) for _ in range(5)]
    for run, task in product(range(runs), ("qmsum", "vcsum", "lcc", "qasper")):
        rows = [v1_row(chance.choice(texts), gold, length=n) for n, gold in enumerate(golds)]
        write_lines(folder / f"method{'abcd'[run]}" / f"{task}.jsonl", rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(file_pieces, "_seconds", lambda *_: parts * scheduler.SECONDS_A_JOB)
        patch.setattr(file_pieces, "_SMALLEST_RANGE", 1)
        together = lb.evaluate_runs(folder)
    for name, report in together.items():
        rows = list(report.rows(text=True))
        assert rows == list(lb.evaluate(folder / name).rows(text=True))
        assert [row["score"] for row in rows] == [lb.score(row["task"], row["reply"], row["answer"]) for row in rows]


def test_slow_rows_in_memory_are_handed_out_too(monkeypatch):
    handed = watch_submissions(monkeypatch, loky.ProcessPoolExecutor)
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
