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

SPAWNED = functools.partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("spawn"))


def watch_submissions(monkeypatch, pool):
    """The jobs that this kind of pool is handed, without the empty one that starts it."""
    handed, submit = [], pool.submit

    def watched(self, job, *arguments):
        handed.extend([] if job is int else [job])
        return submit(self, job, *arguments)

    monkeypatch.setattr(pool, "submit", watched)
    return handed


def many_copies(count):
    return [{**row, "id": f"{copy}-{row['id']}"} for copy in range(count) for row in read_lines(EXAMPLE)]


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, SPAWNED])
def test_any_executor_is_given_the_work_and_gives_the_same_report(pool, monkeypatch):
    rows = many_copies(150)
    with pool(2) as executor:
        handed = watch_submissions(monkeypatch, type(executor))
        assert lb.evaluate(rows, executor=executor) == lb.evaluate(rows)
        assert len(handed) > 1
        assert executor.submit(abs, -1).result() == 1  # it is the caller's, and stays open


@pytest.mark.parametrize("where", [None, ["task!=T4", "language=zh", "difficulty!=Tough"]])
def test_workers_share_one_large_file_without_being_sent_its_text(where, monkeypatch, tmp_path):
    path = write_lines(tmp_path / "run.jsonl", many_copies(400))
    expected, handed = lb.evaluate(path, where=where), watch_submissions(monkeypatch, loky.ProcessPoolExecutor)
    report = lb.evaluate(path, jobs=2, where=where)
    assert (report, list(report.rows())) == (expected, list(expected.rows()))
    assert len(handed) > 1
    assert sum(len(pickle.dumps(job)) for job in handed) < path.stat().st_size / 10


def test_an_error_in_a_large_file_has_its_line_whoever_reads_it(tmp_path):
    path = write_lines(tmp_path / "run.jsonl", [*many_copies(400), {"secondary_task": "T3.1"}])
    with pytest.raises(lb.InputError, match="line 20001: field prediction"):
        lb.evaluate(path, jobs=2)
    assert lb.evaluate(path, jobs=2, skip_bad_rows=True) == lb.evaluate(path, skip_bad_rows=True)


@settings(max_examples=15)
@given(st.integers(1, 4), st.sampled_from([0, 60_000]), st.randoms(use_true_random=False))
def test_runs_that_are_scored_together_score_as_they_do_alone(tmp_path_factory, runs, padding, chance):
    """Long contexts make the files large enough to be cut into ranges."""
    folder, texts = tmp_path_factory.mktemp("sweep"), ["a b. c d", "c a. b", "会议讨论了预算。", "d = a(b)", ""]
    golds = [chance.sample(texts[:4], chance.randint(1, 2)) for _ in range(5)]
    for run, task in product(range(runs), ("qmsum", "vcsum", "lcc", "qasper")):
        rows = [v1_row(chance.choice(texts), gold, length=n, context="x" * padding) for n, gold in enumerate(golds)]
        write_lines(folder / f"method{'abcd'[run]}" / f"{task}.jsonl", rows)
    for name, report in lb.evaluate_runs(folder).items():
        rows = list(report.rows(text=True))
        assert rows == list(lb.evaluate(folder / name).rows(text=True))
        assert [row["score"] for row in rows] == [lb.score(row["task"], row["reply"], row["answer"]) for row in rows]


def test_slow_rows_in_memory_are_handed_out_too(monkeypatch):
    handed = watch_submissions(monkeypatch, loky.ProcessPoolExecutor)
    assert lb.evaluate(read_lines(EXAMPLE), jobs=2) == lb.evaluate(EXAMPLE)
    assert handed


def test_a_batch_is_bounded_by_text():
    replies, scorer = [f"{n}\n" * 20_000 for n in range(320)], lb.get_scorer("T5.1")
    tracemalloc.start()
    scores = scorer.batch(replies, [["1"]] * 320)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (scores[:3].tolist(), peak < 100_000_000) == ([0, 1, 0], True)  # all at once, its lines take 600 MB


def test_text_is_not_kept():
    lb.evaluate([pro_row()])
    calls = []
    tracemalloc.start()
    rows = (pro_row(n, prediction=f"{n:>100000}[Answer]A") for n in range(3000))
    report = lb.evaluate(rows, progress=lambda done, share: calls.append(done))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (report.overall, calls[0] < 100, calls[-1]) == (1, True, 3000)
    assert peak < 50_000_000  # of 300 MB of text


def test_score_columns():
    rows = read_lines(EXAMPLE)
    function = pickle.loads(pickle.dumps(functools.partial(lb.score_columns, profile="robust")))
    found = function({name: [row[name] for row in rows] for name in rows[0]})
    assert found["score"].tolist() == lb.evaluate(rows, "robust").scores.tolist()
    assert function({"prediction": []})["status"].tolist() == []
