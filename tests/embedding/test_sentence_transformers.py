"""T4 with a real model."""

import pytest
from support import SHARED, SMALL_MODEL, cli, flattened, needs, needs_data, read_json, read_lines

import lbmetrics as lb

SentenceTransformer = needs("sentence_transformers").SentenceTransformer


@needs_data
@pytest.mark.parametrize("run", ["model-a", "model-b"])
def test_rows_and_summary_equal_the_official_ones(run, tmp_path):
    rows, expected = tmp_path / "rows.jsonl", SHARED / "pro" / "expected"
    outcome = cli("score", SHARED / "pro" / run, "--embedder", SMALL_MODEL, "--format", "official", "--rows", rows)
    for ours, theirs in zip(read_lines(rows), read_lines(expected / f"{run}.rows.jsonl"), strict=True):
        assert ours["score"] == (pytest.approx(theirs["score"], abs=1e-5) if "rouge_l" in theirs else theirs["score"])
    ours, theirs = flattened(outcome.json), flattened(read_json(expected / f"{run}.summary.json"))
    assert list(ours) == list(theirs)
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
