import multiprocessing
import sqlite3
import threading
from contextlib import closing

import numpy as np
import pytest
from support import letter_counts, pro_row

import lbmetrics as lb


class Recorder:
    def __init__(self):
        self.batches = []

    def encode(self, texts):
        self.batches.append(texts)
        return letter_counts(texts)


def test_official_names_the_benchmarks_model():
    assert lb.Embedder("official").name == "Qwen/Qwen3-Embedding-8B"


def test_each_maximum_is_taken_on_its_own():
    found = lb.get_scorer("T4.1", embedder=letter_counts).explain("cat sat", ["bad", "cat sit ouououo"])
    assert found.details["cosine"] == 1
    assert found.score == 0.5 + 0.5 * lb.score("T4.1", "cat sat", ["cat sit ouououo"])


def test_blank_replies_zero_vectors_and_negative_cosines():
    assert lb.score("T4.1", " ", ["a"], embedder=lambda texts: 1 / 0) == 0
    assert lb.score("T4.1", "xyz", ["xyz"], embedder=letter_counts) == 0.5 * lb.score("T4.1", "xyz", ["xyz"])
    opposed = lb.get_scorer("T4.1", embedder=lambda texts: [[1 if text == "a" else -1] for text in texts])
    assert (opposed("a", ["b"]), opposed.explain("a", ["b"]).status) == (0, "out_of_range")


def test_each_distinct_text_is_embedded_once_in_batches():
    model = Recorder()
    rows = [pro_row(n, f"T4.{1 + n % 2}", f"Reply {n % 5}", ["one", "TWO"]) for n in range(20)]
    report = lb.evaluate(rows, embedder=lb.Embedder(model, name="toy", batch_size=4), jobs=2)
    assert sorted(text for batch in model.batches for text in batch) == [
        "one",
        *(f"reply {n}" for n in range(5)),
        "two",
    ]
    assert max(map(len, model.batches)) == 4
    assert "embedder:toy" in report.signature
    assert report.leaderboard_range is None
    assert "another embedder" in report.official()["comparability"]


def test_the_cache_is_keyed_by_model_and_text(tmp_path):
    def embedded(name, reply):
        model = Recorder()
        score = lb.score("T4.1", reply, ["a dog"], embedder=lb.Embedder(model, name=name, cache=tmp_path))
        return score, sum(map(len, model.batches))

    score, count = embedded("one", "a cat\ud800")
    assert (count, embedded("one", "a cat\ud800"), embedded("two", "a cat\ud800")) == (2, (score, 0), (score, 2))
    assert embedded("one", "a hen")[1] == 1
    with closing(sqlite3.connect(tmp_path / "embeddings.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(lb.InputError, match="newer lbmetrics"):
        embedded("one", "a")
    with pytest.raises(lb.InputError, match="name="):
        lb.Embedder(letter_counts, cache=tmp_path)


@pytest.mark.parametrize("output", [[[1.0]], [[1.0], [float("nan")]], [1.0, 2.0], "text", [[1.0], [1.0, 2.0]]])
def test_bad_vectors_are_errors_and_not_zeros(output):
    with pytest.raises(lb.InputError, match="one finite vector"):
        lb.score("T4.1", "a", ["b"], embedder=lambda texts: output)


@pytest.mark.parametrize("damage", [b"", b"abc", b"abcd", "text", None, np.full(7, np.nan, "<f4").tobytes()])
def test_a_damaged_vector_is_embedded_again(tmp_path, damage):
    def embedded():
        model = Recorder()
        score = lb.score("T4.1", "a cat", ["a dog"], embedder=lb.Embedder(model, name="toy", cache=tmp_path))
        return score, sum(map(len, model.batches))

    score, _ = embedded()
    with closing(sqlite3.connect(tmp_path / "embeddings.sqlite")) as database, database:
        database.execute("UPDATE embeddings SET vector = ? WHERE rowid = 1", (damage,))
    assert (embedded(), embedded()) == ((score, 1), (score, 0))


def test_a_batch_is_capped_by_tokens():
    model, groups = Recorder(), [(letter * size,) for letter in "abcd" for size in (3, 150, 900)]
    lb.Embedder(model, batch_tokens=100).unit_vectors(groups)
    assert list(map(len, model.batches)) == [4, 2, 2, 1, 1, 1, 1]


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="this system cannot fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("is_cached", [False, True])
def test_a_child_forked_while_a_thread_embeds_can_embed(tmp_path, is_cached):
    started, may_end = threading.Event(), threading.Event()

    def model(texts):
        if "slow" in texts:
            started.set()
            may_end.wait(30)
        return letter_counts(texts)

    embedder = lb.Embedder(model, name="toy", cache=tmp_path if is_cached else None)
    (thread := threading.Thread(target=embedder.unit_vectors, args=([("slow",)],))).start()
    started.wait(30)
    child = multiprocessing.get_context("fork").Process(target=embedder.unit_vectors, args=([("quick",)],))
    child.start()
    child.join(15)
    code = child.exitcode
    child.kill()
    may_end.set()
    thread.join()
    assert code == 0
