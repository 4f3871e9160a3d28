import csv
import json
import os
import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr
from support import EXAMPLE, ROOT, SHARED, cli, letter_counts, needs_data, read_json, read_lines, v1_row, write_lines
from threadpoolctl import threadpool_limits

import lbmetrics as lb
from lbmetrics import mini
from lbmetrics.mini.items import target_weights

MINI = SHARED / "mini"


def generated(models, seed=0, shift=0.0):
    """Generated scores: 240 items of three v1 datasets, and models of random ability."""
    datasets = ["qasper"] * 60 + ["narrativeqa"] * 120 + ["lcc"] * 60
    ease, random = np.random.default_rng(99).normal(size=(240, 1)), np.random.default_rng(seed)
    scores = 1 / (1 + np.exp(-(ease + random.normal(shift, 0.7, models) + random.normal(size=(240, models)))))
    items = [f"{name}/{datasets[:n].count(name)}" for n, name in enumerate(datasets)]
    return mini.ScoreTable(items, datasets, [f"m{seed}-{n}" for n in range(models)], scores)


def written(path, table, delimiter=","):
    with open(path, "w", newline="") as file:
        rows = ([item, name, *row] for item, name, row in zip(table.items, table.datasets, table.scores, strict=True))
        csv.writer(file, delimiter=delimiter).writerows([["item", "dataset", *table.models], *rows])
    return path


def errors(subset, table):
    found = mini.estimate(subset, table).models.values()
    return np.array([model.estimate for model in found]) - target_weights(table.datasets)["overall"] @ table.scores


@pytest.fixture(scope="module")
def subset():
    return mini.fit(generated(20), 30)


def test_the_target_is_the_benchmarks_own_average():
    assert target_weights(["qasper", "narrativeqa", "narrativeqa", "lcc"])["overall"].tolist() == [
        0.25,
        0.125,
        0.125,
        0.5,
    ]
    assert target_weights(["T1.1", "T1.2", "T2.1", "T2.1"])["overall"].tolist() == [0.25] * 4


def test_estimates_are_close_and_intervals_cover(subset):
    test = generated(300, seed=1)
    found, misses = mini.estimate(subset, test).models.values(), abs(errors(subset, test))
    assert misses.mean() < 0.035
    assert 0.85 <= np.mean(misses <= [(model.high - model.low) / 2 for model in found]) <= 0.995
    assert all(list(model.categories) == ["Single-document QA", "Code"] for model in found)
    assert subset == mini.fit(generated(20), 30)


def test_every_item_gives_the_exact_score():
    assert abs(errors(mini.fit(generated(3), 240), generated(2, seed=1))).max() < 1e-9


def test_scores_with_no_spread():
    table = generated(3)
    subset = mini.fit(replace(table, scores=np.zeros((240, 3))), 12)
    assert subset.held_out.spearman is None
    assert set(subset.datasets) == set(table.datasets)


def test_a_model_beyond_the_fitted_range_is_flagged(subset):
    assert [w.code for w in mini.estimate(subset, generated(1, seed=2, shift=5)).warnings] == ["out_of_range"]
    assert not mini.estimate(subset, generated(20)).warnings


@pytest.mark.parametrize("source", ["none", "given", "embedder"])
def test_the_papers_method(source, tmp_path):
    table = generated(8)
    options = {
        "given": {"embeddings": np.random.default_rng(0).normal(size=(240, 16))},
        "embedder": {"texts": {item: item for item in table.items}, "embedder": letter_counts},
    }.get(source, {})
    subset = mini.fit(table, 40, method="paper", **options)
    assert (len(set(subset.items)), subset.datasets.count("lcc")) == (40, 10)
    assert abs(errors(subset, generated(20, seed=1))).mean() < 0.06
    subset.save(tmp_path / "subset.json")
    assert mini.Subset.load(tmp_path / "subset.json") == subset


def test_the_commands(tmp_path):
    train, out, test = (
        written(tmp_path / "train.csv", generated(5), ";"),
        tmp_path / "subset.json",
        generated(2, seed=1),
    )
    assert "stratified random" in cli("mini", "fit", train, "--size", 10, "--out", out).out
    stored = read_json(out)
    assert (len(stored["items"]), stored["format_version"]) == (10, 1)
    keep = [test.items.index(item) for item in stored["items"]][::-1]
    only = mini.ScoreTable([test.items[n] for n in keep], [""] * 10, test.models, test.scores[keep])
    found = cli("mini", "estimate", out, written(tmp_path / "test.csv", only), "--format", "json").json["models"]
    assert found["m1-0"]["estimate"] == mini.estimate(out, test).models["m1-0"].estimate
    only.scores[3, 1] = np.nan
    assert (
        f"m1-1 has no score for 1 item of the subset's 10: {only.items[3]}"
        in cli("mini", "estimate", out, written(tmp_path / "test.csv", only)).err
    )
    assert "is an input" in cli("mini", "fit", train, "--size", 10, "--out", train).err


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("a,d,0,1,x\n", "line 2: field 'm3': 'x' is not a number"),
        ("a,d,0,1,50\n", "not percentages"),
        ("a,d,0,1,\n", "missing (m3 on a)"),
        ("a,d,0,1\n", "line 2: the row has 4 cells"),
        ("a,d,0,1,1\na,d,0,1,1\n", "stands twice"),
    ],
)
def test_bad_tables(tmp_path, body, message):
    (tmp_path / "scores.csv").write_text(f"item,dataset,m1,m2,m3\n{body}")
    assert message in cli("mini", "fit", tmp_path / "scores.csv", "--size", 1, "--out", tmp_path / "out.json").err


@pytest.mark.parametrize("benchmark", ["pro", "v1"])
def test_from_runs_to_a_filtered_dataset_and_back(tmp_path, benchmark):
    random = np.random.default_rng(0)
    rows = read_lines(EXAMPLE) if benchmark == "pro" else [v1_row(dataset="qasper", length=n % 40) for n in range(50)]
    reply = "prediction" if benchmark == "pro" else "pred"
    runs = [
        [{**row, reply: row[reply] * (random.random() < skill)} for row in random.permutation(rows)]
        for skill in (0.2, 0.5, 0.7, 0.9)
    ]
    paths, subset, few = (
        [write_lines(tmp_path / f"m{n}.jsonl", run) for n, run in enumerate(runs)],
        tmp_path / "s.json",
        tmp_path / "few.jsonl",
    )
    assert cli("mini", "fit", *paths, "--size", 12, "--out", subset).code == 0
    assert cli("mini", "filter", subset, paths[1], "--out", few).code == 0
    assert len(read_lines(few)) == 12
    found = mini.estimate(subset, {"few": lb.evaluate(few), "all": lb.evaluate(paths[1])}).models
    assert found["few"] == found["all"]
    assert "Match them" in cli("mini", "estimate", subset, few, "--profile", "robust").err
    write_lines(few, read_lines(few)[1:])
    assert "lacks 1 item" in cli("mini", "filter", subset, few, "--out", tmp_path / "none.jsonl").err
    assert not (tmp_path / "none.jsonl").exists()


def test_positions_serve_as_ids_for_v1(subset, tmp_path):
    for name, size in subset.dataset_sizes.items():
        write_lines(tmp_path / "data" / f"{name}.jsonl", [v1_row("Paris" * (n % 2), length=n) for n in range(size)])
    assert mini.filter_dataset(subset, tmp_path / "data", tmp_path / "few.jsonl") == 30
    whole, few = (mini.estimate(subset, {"m": lb.evaluate(tmp_path / name)}) for name in ("data", "few.jsonl"))
    assert whole.models == few.models
    assert "matched_by_position" in [warning.code for warning in few.warnings]


def test_a_pickle_is_never_run(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (tmp_path / "anchor.pkl").write_bytes(pickle.dumps({"longbench": Payload()}))
    with pytest.raises(lb.InputError, match="only plain data"):
        mini.load_published(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_format_1_still_opens_and_damage_is_refused(tmp_path):
    path = ROOT / "tests" / "stored" / "subset-1.json"
    assert json.loads(mini.Subset.load(path).to_json()).items() >= read_json(path).items()
    for change in ({"format_version": 2}, {"items": ["one"]}, {"linear": None}, {"seed": "x"}):
        (tmp_path / "bad.json").write_text(json.dumps({**read_json(path), **change}))
        with pytest.raises(lb.InputError, match=r"bad\.json"):
            mini.Subset.load(tmp_path / "bad.json")


@needs_data
def test_the_papers_split():
    table, split = mini.ScoreTable.read(MINI / "scores.csv"), read_json(MINI / "split.json")
    test = table.select(split["test"])
    truth, published = (
        target_weights(test.datasets)["overall"] @ test.scores,
        mini.estimate(MINI / "published", test).models.values(),
    )
    assert round(spearmanr([model.direct for model in published], truth)[0], 4) == 0.9368
    assert round(spearmanr([model.estimate for model in published], truth)[0], 4) == 0.9624
    assert round(100 * abs(errors(MINI / "published", test)).mean(), 2) == 1.59
    ours = errors(mini.fit(table.select(split["train"]), 237), test)
    assert spearmanr(truth + ours, truth)[0] > 0.9624
    assert abs(ours).mean() < 0.0159


@needs_data
def test_the_papers_method_is_unbiased_on_its_training_models():
    table = mini.ScoreTable.read(MINI / "scores.csv").select(read_json(MINI / "split.json")["train"])
    assert abs(errors(mini.fit(table, 237, method="paper"), table).mean()) < 0.02


@needs_data
def test_the_published_example():
    found = cli("mini", "estimate", MINI / "published", MINI / "example", "--format", "json").json["models"]["example"]
    assert found["direct"] == pytest.approx(lb.evaluate(MINI / "example").overall)


def test_a_misnamed_dataset_is_flagged(subset):
    table = generated(5)
    odd = mini.fit(replace(table, datasets=[name.replace("lcc", "Code") for name in table.datasets]), 10)
    assert "no dataset Code" in str(mini.estimate(odd, table).warnings[0])
    assert subset.warnings == ()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,dataset,a,Average\nx,d,1,1\n", "summary"),
        ("item,dataset,a\nx,d,1\nMean,all,1\n", "summary"),
        ("item,dataset,,a\nx,d,0.5,1\n", "no name"),
    ],
)
def test_what_a_spreadsheet_adds_is_refused(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(lb.InputError, match=message):
        mini.ScoreTable.read(tmp_path / "t.csv")


def test_spreadsheet_cells_and_numpy_arguments(tmp_path):
    (tmp_path / "t.csv").write_text(",item,dataset,a,b,c\n0,1,d,50%,TRUE,0\n1,2,d,25.0 %,false,1\n")
    table = mini.ScoreTable.read(tmp_path / "t.csv")
    assert table.scores.tolist() == [[0.5, 1, 0], [0.25, 0, 1]]
    same = mini.ScoreTable([1, 2], np.array(table.datasets), np.array(table.models), table.scores)
    assert mini.fit(same, np.int64(1), seed=np.int64(0)).to_json() == mini.fit(table, 1).to_json()
    options = ("--size", 1, "--out", tmp_path / "s.json", "--where", "dataset=d")
    assert "--where is for runs" in cli("mini", "fit", tmp_path / "t.csv", *options).err


def test_positions_need_the_whole_dataset(subset, tmp_path):
    path = write_lines(tmp_path / "qasper.jsonl", [v1_row(length=n) for n in range(61)])
    with pytest.raises(lb.InputError, match="among 60 rows, and the dataset has 61"):
        mini.filter_dataset(subset, path, tmp_path / "few.jsonl")


@needs_data
def test_a_fit_does_not_depend_on_the_number_of_threads():
    table = mini.ScoreTable.read(MINI / "scores.csv")
    fits = set()
    for threads in (1, 2):
        with threadpool_limits(threads):
            fits.add(mini.fit(table.select(table.models[:20]), 237).to_json())
    assert len(fits) == 1


@pytest.mark.parametrize(
    ("name", "cells"), [("Notes", ("odd", "2")), ("备注", ("", "")), ("why", ("", "gold is wrong"))]
)
def test_a_column_of_remarks_is_passed_over(tmp_path, name, cells):
    (tmp_path / "t.csv").write_text(f"item,dataset,{name},a\nx,d,{cells[0]},1\ny,d,{cells[1]},0\n", encoding="utf-8")
    table = mini.ScoreTable.read(tmp_path / "t.csv")
    assert (table.models, table.scores.tolist()) == (["a"], [[1], [0]])


def test_questions_of_equal_content_keep_their_names_in_any_order():
    replies = [("Paris", "Paris"), ("Paris", "in Paris"), ("Rome", "Paris now")]
    rows = [v1_row(reply, dataset="qasper", bon_idx=n) for pair in replies for n, reply in enumerate(pair, 1)]
    forward, backward = (mini.ScoreTable.from_reports({"m": lb.evaluate(given)}) for given in (rows, rows[::-1]))
    assert [item[-6:] for item in forward.items] == ["#twin1", "#twin2", "#twin3"]
    assert forward.scores.tolist() == backward.scores.tolist()


def test_a_remark_among_scores_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text("item,dataset,a,b\nx,d,1,1\ny,d,0,timed out\n")
    with pytest.raises(lb.InputError, match="line 3: field 'b'"):
        mini.ScoreTable.read(tmp_path / "t.csv")
