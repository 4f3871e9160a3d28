"""T4 with a real model."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from support import SHARED, SMALL_MODEL, cli, flattened, needs, needs_data, read_json, read_lines

import lbmetrics as lb

SentenceTransformer = needs("sentence_transformers").SentenceTransformer


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    """The runs have the same gold, so the second one is scored partly from the cache."""
    return tmp_path_factory.mktemp("embeddings")


@needs_data
@pytest.mark.parametrize("run", ["model-a", "model-b"])
def test_rows_and_summary_equal_the_official_ones(run, tmp_path, shared_cache):
    rows, expected = tmp_path / "rows.jsonl", SHARED / "pro" / "expected"
    embedding = ["--embedder", SMALL_MODEL, "--embedding-cache", shared_cache]
    outcome = cli("score", SHARED / "pro" / run, *embedding, "--format", "official", "--rows", rows)
    for ours, theirs in zip(read_lines(rows), read_lines(expected / f"{run}.rows.jsonl"), strict=True):
        assert ours["score"] == (pytest.approx(theirs["score"], abs=1e-5) if "rouge_l" in theirs else theirs["score"])
    ours, theirs = flattened(outcome.json), flattened(read_json(expected / f"{run}.summary.json"))
    assert list(ours) == [*theirs, "signature", "comparable", "comparability"]  # this is not the official embedder
    ours = {key: ours[key] for key in theirs}
    assert {**ours, "date": 0} == pytest.approx({**theirs, "date": 0}, abs=1e-6)


def test_a_name_an_object_and_a_folder_agree(tmp_path):
    model = SentenceTransformer(SMALL_MODEL)
    model.save(str(tmp_path / "model"))
    cached = lb.Embedder(tmp_path / "model", cache=tmp_path / "cache")
    scores = [
        lb.score("T4.2", "今天天气不错\0\ud800", ["今天天气很好"], embedder=e) for e in (SMALL_MODEL, model, cached)
    ]
    assert scores == pytest.approx([scores[0]] * 3, abs=1e-6)
    assert 0.5 < scores[0] < 0.9
    assert cached.name == "model"


def test_left_padding_does_not_make_a_score_depend_on_its_batch():
    model = SentenceTransformer(SMALL_MODEL)
    model.tokenizer.padding_side = "left"
    replies, gold = ["a cat", "the dog sat on the mat all day"], [["cats", "one cat sat here"], ["cats", "dog " * 30]]
    alone = [lb.score("T4.1", *row, embedder=SMALL_MODEL) for row in zip(replies, gold, strict=True)]
    assert lb.get_scorer("T4.1", embedder=model).batch(replies, gold).tolist() == pytest.approx(alone, abs=1e-6)


@pytest.fixture(scope="module")
def half_size(tmp_path_factory):
    """A checkpoint stored in bfloat16, as the official model's is."""
    folder = tmp_path_factory.mktemp("models") / "half"
    SentenceTransformer(SMALL_MODEL).bfloat16().save(str(folder))
    return folder


def test_a_model_runs_in_float32_unless_its_name_says_otherwise(half_size, tmp_path):
    def vector(embedder):
        return embedder.unit_vectors([("a cat",)])["a cat",][0]

    usual, half = (lb.Embedder(name, cache=tmp_path) for name in (half_size, f"{half_size}@bfloat16"))
    assert (usual.name, half.name) == ("half", "half@bfloat16")
    model = SentenceTransformer(str(half_size))
    assert lb.Embedder(model.bfloat16(), name="mine").cache_key == "mine@bfloat16"
    assert vector(usual) == pytest.approx(vector(lb.Embedder(model.float())), abs=1e-6)
    assert vector(half) != pytest.approx(vector(usual), abs=1e-5)

    with closing(sqlite3.connect(tmp_path / "embeddings.sqlite")) as database, database:
        database.execute(
            "UPDATE OR REPLACE embeddings SET model = ? WHERE model = ?", (usual.cache_key, half.cache_key)
        )
    assert np.array_equal(vector(lb.Embedder(half_size, cache=tmp_path)), vector(usual))


def test_threads_load_one_model_and_batches_are_capped_by_its_tokens(half_size, monkeypatch):
    sizes = []

    class Watched(SentenceTransformer):
        def encode(self, texts, **options):
            sizes.append(len(texts))
            return super().encode(texts, **options)

    monkeypatch.setattr("sentence_transformers.SentenceTransformer", Watched)
    embedders = [lb.Embedder(f"{half_size}@float16", batch_tokens=256) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        assert len({id(model) for model in pool.map(lambda embedder: embedder._model.loaded(), embedders)}) == 1
    embedders[0].unit_vectors([(f"{n} " + "cat " * 200,) for n in range(5)])  # each is cut to 128 tokens
    assert sizes == [2, 2, 1]
