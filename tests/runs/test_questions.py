"""Runs are held against the official questions, and a restart changes no score."""

import functools
import importlib.util
import json
import random

import pytest
from generated_runs import BENCHMARKS, generated_rows
from support import ROOT, SHARED, cli, needs_data, pro_row, read_lines, warnings_of, write_lines

import lbmetrics as lb
from lbmetrics.rows.index import FOLDER

QUICK = {"metric": "exact_match"}  # which questions a run has does not depend on its metric
INDEXED = ("v1", "v1e", "v2", "mini")
SEEDS = range(4)


@functools.cache
def official_rows(name):
    if name == "v2":
        rows = read_lines(SHARED / "v2" / "results" / "gpt-4o-mini_no_context.jsonl")
        return [{key: row[key] for key in ("_id", "sub_domain", "answer", "response")} for row in rows]
    if name == "mini":
        report = lb.evaluate(SHARED / "mini" / "example", **QUICK)
        rows = report.rows(text=True)
        return [{"task": row["task"], "answers": row["answer"], "pred": "x", "all_classes": ["x"]} for row in rows]
    folder = SHARED / {"v1": "v1/llama3-8b-instruct", "v1e": "v1e/llama2-7b-chat-4k"}[name]
    paths = sorted(folder.glob("*.jsonl"))
    return [{**row, "task": path.stem, "pred": row["pred"][:80]} for path in paths for row in read_lines(path)]


def evaluate(rows, name, **options):
    return lb.evaluate(rows, benchmark="mini" if name == "mini" else None, **options)


def with_reply(row, reply):
    return {**row, "pred" if "pred" in row else "response": reply}


def scores_of(report):
    return [(figure.breakdown, figure.name, figure.score, figure.questions) for figure in report.figures]


@needs_data
def test_the_shipped_indexes_are_what_the_script_makes():
    spec = importlib.util.spec_from_file_location("make_indexes", ROOT / "tools" / "make_indexes.py")
    spec.loader.exec_module(script := importlib.util.module_from_spec(spec))
    assert script.index_texts(SHARED) == {path.stem: path.read_text() for path in FOLDER.iterdir()}


@needs_data
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", INDEXED)
def test_shuffling_or_restarting_an_official_run_changes_no_score(name, seed):
    chance = random.Random(seed)
    clean, rows = evaluate(official_rows(name), name), chance.sample(official_rows(name), len(official_rows(name)))
    if seed % 2 and name != "v2":
        rows = [{**row, "length": None} for row in rows]
    lost = [with_reply(row, "before the crash") for row in rows[: chance.randrange(1, len(rows))]]
    report = evaluate([*lost, *rows], name)
    assert (report.benchmark, report.overall, report.questions_checked) == (name, clean.overall, True)
    assert (clean.comparable, len(report)) == (True, len(rows))
    assert report.comparable or (
        "not certain" in report.comparability and rows[0].get("length") is None and name != "v2"
    )
    assert f"replaced {len(lost):,} row" in warnings_of(report)["duplicates"]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", BENCHMARKS)
def test_shuffling_or_restarting_a_run_with_ids_changes_no_score(name, seed):
    chance = random.Random(seed)
    rows = [{**row, "id": f"q{number}"} for number, row in enumerate(generated_rows(name, seed, size=4))]
    shuffled, crash = chance.sample(rows, len(rows)), chance.randrange(1, len(rows))
    restarted = [*(with_reply(row, "") for row in shuffled[:crash]), *shuffled]
    clean, whole = lb.evaluate(rows, benchmark=name), lb.evaluate(restarted, benchmark=name, duplicates="all")
    shards = (lb.evaluate(part, benchmark=name) for part in (restarted[:crash], restarted[crash:]))
    for report in (lb.evaluate(restarted, benchmark=name), lb.Report.merge(shards)):
        assert scores_of(report) == scores_of(clean)
        assert (
            f"gives {whole.render('table').split('Overall')[1].split()[0].rstrip('*')},"
            in warnings_of(report)["duplicates"]
        )
    assert (len(whole), whole.comparable) == (len(restarted), False)
    assert lb.Report.from_json(whole.to_json()) == whole


@needs_data
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", INDEXED)
def test_one_question_with_other_gold_makes_a_run_not_comparable(name, seed):
    rows, chance, gold = official_rows(name), random.Random(seed), "answer" if name == "v2" else "answers"
    first = chance.randrange(len(rows))
    # Without lengths, as MiniLongBench's rows are, a swap within a dataset is only another order.
    others = [n for n, row in enumerate(rows) if row[gold] != rows[first][gold]]
    second = chance.choice([n for n in others if (rows[n].get("task") == rows[first].get("task")) != (name == "mini")])
    changed = {first: {**rows[first], gold: "E" if name == "v2" else [*rows[first][gold], rows[first][gold][0]]}}
    swapped = {a: {**rows[a], gold: rows[b][gold]} for a, b in ((first, second), (second, first))}
    for changes in (changed, swapped):
        report = evaluate([changes.get(n, row) for n, row in enumerate(rows)], name, **QUICK)
        assert "other questions or gold" in report.comparability
        assert warnings_of(report)["other_questions"].startswith(f" {len(changes)} of {len(rows):,} rows")
    assert "a part" in evaluate([*rows[:first], *rows[first + 1 :]], name, **QUICK).comparability


@needs_data
def test_a_dataset_under_another_name_or_with_its_first_references(tmp_path):
    rows = [row for row in official_rows("v1") if row["task"] == "hotpotqa"]
    renamed = lb.evaluate([{**row, "task": "musique"} for row in rows])
    assert "The first is row 1 of musique" in warnings_of(renamed)["other_questions"]
    cut = [{**row, "answers": row["answers"][:1]} for row in official_rows("v1")]
    table = json.loads(lb.table({"whole": official_rows("v1"), "cut": cut}, **QUICK).render("json"))
    assert [("qasper" in run["unranked"], "lcc" in run["unranked"]) for run in table["runs"].values()] == [
        (False, False),
        (True, False),
    ]


@needs_data
@pytest.mark.parametrize("name", ["v1", "v1e", "v2"])
def test_the_index_names_the_task_when_nothing_else_does(name):
    rows = [{key: row[key] for key in row.keys() - {"task", "sub_domain"}} for row in official_rows(name)]
    assert lb.evaluate(rows).figures == lb.evaluate(official_rows(name)).figures


def test_rows_that_nothing_ties_to_a_benchmark_are_refused():
    with pytest.raises(lb.InputError, match=r"no known task was found.*The benchmarks are pro, v1"):
        lb.evaluate([{"question": "2 + 2?", "answer": "B", "pred": "B"}])


def test_invented_questions_are_scored_and_nothing_is_inferred_from_them():
    report = lb.evaluate(generated_rows("v2"))
    assert (len(report), report.comparable, report.questions_checked) == (503, False, True)
    twice = lb.evaluate(generated_rows("v1", size=3) * 2)
    assert (len(twice), "duplicates" in warnings_of(twice)) == (126, False)


def test_audit_finds_that_their_script_averaged_the_duplicates(tmp_path):
    rows = [{"id": n, "pred": reply, "answers": [f"a{n}"]} for n, reply in ((0, "no"), (1, "no"), (0, "a0"), (1, "a1"))]
    write_lines(tmp_path / "qasper.jsonl", rows)
    (tmp_path / "result.json").write_text('{"qasper": 50.0}')
    assert lb.audit(tmp_path, "rows").switches == {"duplicates": "all"}
    assert "--set duplicates=all reproduces them" in warnings_of(lb.evaluate(tmp_path))["own_result"]
    assert lb.score_columns({key: [row[key] for row in rows] for key in rows[0]}, task="qasper")["score"].tolist() == [
        0,
        0,
        1,
        1,
    ]


def test_a_report_from_before_the_switch_keeps_its_duplicates():
    rows = [pro_row(prediction=reply, bon_idx=1) for reply in ("", "[Answer]\nA")]
    saved = json.loads(lb.evaluate(rows, duplicates="all").to_json())
    del saved["settings"]["profile"]["duplicates"]
    assert lb.evaluate(lb.Report.from_json(json.dumps(saved))).overall == 0.5


def test_rollouts_are_no_duplicates():
    rollouts = [{"input": "Where?", "output": reply, "gts": ["Oslo"], "task": "qasper"} for reply in ("no", "Oslo")]
    assert lb.evaluate(rollouts).overall == 0.5


def test_pros_shape_is_checked_and_a_dataset_checks_its_questions():
    rows = [{**row, "metric": 0.5} for row in generated_rows("pro")]
    alone, joined = lb.evaluate(rows, embedder="stored"), lb.evaluate(rows, embedder="stored", dataset=rows)
    assert (alone.comparable, alone.questions_checked, "--dataset" in alone.comparability) == (True, False, True)
    assert (joined.comparable, "--dataset" in joined.comparability) == (True, False)
    assert (
        json.loads(joined.to_json())["questions_checked"]
        is lb.Report.from_json(joined.to_json()).questions_checked
        is True
    )
    moved = lb.evaluate([{**rows[0], "token_length": "16k"}, *rows[1:]], embedder="stored")
    assert (moved.comparable, warnings_of(moved)["other_questions"][:18]) == (False, " 1 of 1,500 rows i")


@pytest.mark.parametrize(("tokens", "fits"), [((8000, 3000), True), ((8000, 8193), False), ((4000, 3900), False)])
def test_rulers_tokens_must_fit_their_length(tokens, fits):
    rows = [{"task": "vt", "pred": "a", "outputs": ["a"], "max_length": 8192, "length": count} for count in tokens]
    report = lb.Report.from_json(lb.evaluate(rows).to_json())
    assert ("other_questions" not in warnings_of(report)) == fits


@pytest.mark.parametrize(
    ("golds", "ranked"), [("AB", ""), ("AAB", "01"), ("AABB", ""), ("AA", "01")], ids=lambda value: value or "none"
)
def test_runs_with_other_gold_are_not_ranked_against_each_other(golds, ranked):
    table = lb.table({str(n): [pro_row("a", answer=[gold]), pro_row("b")] for n, gold in enumerate(golds)})
    runs = json.loads(table.render("json"))["runs"]
    assert "".join(name for name, run in runs.items() if "average" not in run["unranked"]) == ranked
    assert ("other_gold" in warnings_of(table)) == (len(ranked) < len(golds))


def test_each_model_has_its_own_ruler_questions():
    runs = {gold: [{"task": "vt", "index": 0, "pred": "a", "outputs": [gold], "max_length": 4096}] for gold in "ab"}
    assert "other_gold" not in warnings_of(lb.table(runs))


def test_infinitebench_is_paired_by_gold_where_its_ids_differ():
    def run(step, right):
        golds = ("1", "2", "3", "3")
        return [
            {"id": step * n, "task": "code_run", "prediction": gold * (n < right), "ground_truth": gold}
            for n, gold in enumerate(golds)
        ]

    pair = lb.compare({"a": run(1, 4), "b": run(2, 2)}).pairs[0]
    assert (pair.score_a, pair.score_b) == (1, 0.5)


@needs_data
@pytest.mark.parametrize(
    ("case", "flags", "scores"),
    [
        ("two-models", [], [100, 0]),
        ("blank-then-rerun", [], [100]),
        ("lm-eval-infinitebench", [], [75]),
        ("nemo-ruler", [], [75]),
        ("nemo-v2", [], [50]),
        ("opencompass-ruler", [], [62.5]),
        ("opencompass-infinitebench", [], [75]),
        ("length-in-a-column", [], [75]),
        ("method-below-length", ["--pattern", "toy/synthetic/{length}/pred/{run}/{task}.jsonl"], [50, 75]),
    ],
)
def test_folders_in_the_layouts_of_public_tools(case, flags, scores):
    table = cli("table", SHARED / "defaults" / case, *flags, "--format", "json").json
    assert [100 * run["average"] for run in table["runs"].values()] == scores
    assert "unlabelled" not in {warning["code"] for warning in table["warnings"]}


@needs_data
def test_duplicates_cannot_stand_in_for_missing_questions_with_the_same_gold():
    rows = [{**row, "length": None} for row in official_rows("v1") if row["task"] == "passage_count"]
    report = lb.evaluate(rows[:195] * 2)
    assert "not certain which rows were duplicates" in lb.Report.from_json(report.to_json()).comparability


@needs_data
def test_gold_that_moved_within_a_dataset_is_other_gold():
    rows = [row for row in official_rows("v1") if row["task"] == "hotpotqa"]
    moved = [{**row, "answers": other["answers"]} for row, other in zip(rows, rows[1:] + rows[:1], strict=True)]
    assert "other_gold" in warnings_of(lb.table({"a": rows, "b": moved}))


def test_a_figure_with_duplicates_is_neither_ranked_nor_carried_into_a_merge():
    rows = [pro_row(prediction=reply, bon_idx=1) for reply in ("", "[Answer]\nA")]
    table = lb.table({"last": lb.evaluate(rows), "all": lb.evaluate(rows, duplicates="all")})
    assert "all was scored by other rules" in warnings_of(table)["signatures"]
    merged = lb.Report.merge([lb.evaluate(rows), lb.evaluate([pro_row("other", prediction="")])])
    assert "gives" not in warnings_of(merged)["duplicates"]
