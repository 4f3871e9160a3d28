"""Whatever is said of a run is true, for every benchmark, kind of input and command."""

import json
import pickle
import random

import pytest
from generated_runs import BENCHMARKS, generated_rows, given_as, kinds_of
from support import (
    PERFECT,
    SHARED,
    cards_in,
    cli,
    needs_data,
    pro_row,
    read_lines,
    v1_row,
    warnings_of,
    with_perfect_rows_at_one,
    write_lines,
)

import lbmetrics as lb
from lbmetrics.suites import catalogue

pytestmark = pytest.mark.slow
every_benchmark = pytest.mark.parametrize("name", BENCHMARKS)


def with_duplicates(rows, seed):
    chance = random.Random(seed)
    again = [{**row, "response": chance.choice((row["response"], "none 0"))} for row in rows[: len(rows) // 3]]
    return [*rows, *again, *again[:2]]


def small_run(name, seed=0):
    return generated_rows(name, seed, size=30 if name == "v2" else 4)


@every_benchmark
@pytest.mark.parametrize("has_duplicates", [False, True])
def test_one_run_has_one_number(name, has_duplicates, tmp_path):
    rows = with_duplicates(small_run(name), seed=1) if has_duplicates else small_run(name)
    report = lb.evaluate(rows, benchmark=name)
    overall = report.figures[0]
    assert overall.score == report.overall
    assert overall.percent == pytest.approx(100 * report.overall, abs=0.051)
    for figure in report.figures:
        assert figure.low is None or figure.low <= figure.score <= figure.high
        assert figure.percent is None or abs(figure.percent - 100 * figure.score) <= 0.051

    for kind in kinds_of(name):
        given = given_as(kind, rows, name, tmp_path)
        assert lb.table({"run": given}, benchmark=name).averages["run"] == pytest.approx(report.overall, abs=1e-12)
        if kind != "summary":
            assert lb.evaluate(given, benchmark=name).figures == report.figures
            lost = sum(loss.points for loss in lb.diagnose(given, benchmark=name).causes.values())
            assert 1 - lost == pytest.approx(with_perfect_rows_at_one(report), abs=1e-12)
    assert lb.compare({"a": report, "b": report}).pairs[0].score_a == pytest.approx(report.overall, abs=1e-12)
    assert lb.audit(rows, 100 * report.overall, benchmark=name).explained

    path = given_as("path", rows, name, tmp_path)
    printed = f"{overall.percent:.{catalogue.BUILT_IN[name].reporting.decimals}f}"
    for command in ("score", "diagnose", "audit"):
        assert f"scores {printed}" in cli(command, path, "--benchmark", name).out
        assert cli(command, path, "--benchmark", name, "--format", "json").json["overall"] == report.overall
    assert f"scores {printed}" in report.render("html")


@pytest.mark.parametrize("name", [name for name in BENCHMARKS if name != "pro"])
def test_with_duplicates_each_row_counts_as_in_the_official_scorer(name):
    rows = with_duplicates(small_run(name), seed=2)
    distinct = [{**row, "id": f"row-{number}"} for number, row in enumerate(rows)]
    with_same_ids = [{**row, "id": row.get("id", f"{row['task']}{row.get('length')}")} for row in rows]
    expected, found = (lb.evaluate(each, benchmark=name, duplicates="all") for each in (distinct, with_same_ids))
    assert found.overall == pytest.approx(expected.overall, abs=1e-12)
    assert [figure.percent for figure in found.figures] == [figure.percent for figure in expected.figures]


def test_numbered_repeats_of_v2_are_averaged_within_their_question():
    right, wrong = ({"task": "longbench_v2", "answer": "A", "response": f"The correct answer is {x}"} for x in "AB")
    report = lb.evaluate([*({**right, "id": "a", "bon_idx": n} for n in (1, 2, 3)), {**wrong, "id": "b"}])
    assert (report.overall, report.figures[0].percent, report.official()["Overall"]) == (0.5, 50, 50)


@every_benchmark
def test_an_option_is_applied_or_refused(name, tmp_path):
    rows = [{**row, "draft": "not yet"} for row in small_run(name)]
    task = rows[0]["task"]
    options = [
        {"where": f"task={task}" if name != "v2" else "difficulty=easy"},
        {"where": "score>0.5"},
        {"profile": "robust"},
        {"stop": "o"},
        {"metric": "contains"},
        {"fields": {"prediction": "draft"}},
        {"benchmark": "v2" if name != "v2" else "v1"},
    ]

    def outcome(function, given, option):
        try:
            return function(given, **{"benchmark": name, **option})
        except lb.InputError:
            return None

    def by_table(given, **option):
        table = json.loads(lb.table({"run": given}, **option).render("json"))["runs"]["run"]
        return table["average"], table["signature"]

    def by_evaluate(given, **option):
        report = lb.evaluate(given, **option)
        return report.overall, report.signature

    def by_audit(given, **option):
        return lb.audit(given, **option).report.signature

    def by_explain(given, **option):
        return lb.explain_row(given, 2, **option)

    inputs = [given_as(kind, rows, name, tmp_path) for kind in kinds_of(name)]
    for option in options:
        for function in (by_table, by_evaluate, by_audit, by_explain):
            applied = outcome(function, rows, option)
            assert (applied is None) == ("benchmark" in option)
            for kind, given in zip(kinds_of(name), inputs, strict=True):
                # What is scored already can be narrowed, but has no text to score in another way.
                can_narrow = "where" in option and kind != "summary" and function in (by_table, by_evaluate)
                may_refuse = kind not in ("rows", "path") and not can_narrow
                assert outcome(function, given, option) in ((None, applied) if may_refuse else (applied,)), (
                    option,
                    function,
                    kind,
                )
    assert by_table(inputs[2], **options[0]) == by_table(rows, benchmark=name, **options[0])
    assert lb.evaluate(inputs[2], seed=7).figures == lb.evaluate(rows, benchmark=name, seed=7).figures


def test_a_summary_is_never_shown_unfiltered_beside_a_filtered_run(tmp_path):
    rows = small_run("pro")
    paths = [given_as(kind, rows, "pro", tmp_path) for kind in ("summary", "path")]
    for command in (("table", *paths), ("analyze", paths[0])):
        refusal = cli(*command, "--where", "difficulty=Hard")
        assert refusal.code == 2
        assert "summary.json: it is an official summary" in refusal.err


def test_each_run_of_a_table_has_its_own_meaning_of_score(tmp_path):
    rows = [pro_row("a"), pro_row("b", prediction="[Answer]\nB")]
    write_lines(tmp_path / "first" / "run.jsonl", rows)
    write_lines(tmp_path / "second" / "run.jsonl", [{**row, "score": n} for n, row in enumerate(rows)])
    assert lb.table(tmp_path, where="score>0.5").averages == {"first": 1, "second": 0}


@pytest.mark.parametrize(
    "flags",
    [
        ("--set", "dress=keep", "--set", "dress=strip"),
        ("--code-similarity", "difflib", "--set", "code_similarity=levenshtein"),
        ("--field", "answer=a", "--field", "answer=b"),
    ],
)
def test_flags_that_contradict_each_other_are_refused(flags, tmp_path):
    assert "is given as both" in cli("score", write_lines(tmp_path / "run.jsonl", [pro_row()]), *flags).err


def test_an_option_with_nothing_to_act_on_is_named():
    rows = [{**v1_row(), "task": "hotpotqa"}]
    assert "embedder was not used" in warnings_of(lb.evaluate(rows, embedder="stored"))["unused_option"]
    assert "only in CSV" in warnings_of(lb.evaluate(rows, unescape_newlines=True))["unused_option"]


@pytest.mark.parametrize("name", ["pro", "ruler", "infinitebench"])  # test_questions.py has those with an index
def test_comparable_only_when_whole_and_by_the_official_rules(name, tmp_path):
    rows, options = generated_rows(name), {"benchmark": name}
    if name == "pro":
        assert "without the embedder" in lb.evaluate(rows).comparability
        rows, options = [{**row, "metric": 0.5} for row in rows], {"embedder": "stored"}
    whole = lb.evaluate(rows, **options)
    assert whole.comparable, whole.comparability
    assert json.loads(whole.to_json())["comparable"] is True
    assert lb.Report.from_json(whole.to_json()).comparable
    assert json.loads(lb.table({"run": whole}).render("json"))["runs"]["run"]["comparable"] is True

    place = random.Random(name).choice([n for n in range(1, len(rows)) if rows[n - 1]["task"] == rows[n]["task"]])
    fewer = [*rows[:place], *rows[place + 1 :]]
    another = {**rows[place], "id": "new"}
    faults = [
        ("a part", fewer, {}),
        ("twice", [*rows, rows[place]], {"duplicates": "all"}),
        ("a part", [*fewer, rows[place - 1]], {}),
        ("more rows", [*rows, another], {}),
        ("broken rows", [*rows, {"task": rows[0]["task"]}], {"skip_bad_rows": True}),
        ("official rules", rows, {"stop": "never written"}),
        ("official rules", rows, {"reasoning": "drop"}),
        ("metric exact_match", rows, {"metric": "exact_match"}),
    ]
    for reason, changed, more in faults:
        report = lb.evaluate(changed, **options, **more)
        assert report.comparable is False
        assert reason in report.comparability
    assert lb.Report.from_json(report.to_json()).comparability == report.comparability


@needs_data
@pytest.mark.parametrize("dataset", ["hotpotqa", "qasper", "lcc", "trec", "gov_report"])
def test_duplicates_are_seen_in_any_order(dataset):
    rows, chance = read_lines(SHARED / "v1" / "llama3-8b-instruct" / f"{dataset}.jsonl"), random.Random(0)
    anew = [{**row, "pred": "anew"} for row in rows]
    without_lengths = [{**row, "length": None} for row in rows]
    assert "duplicates" not in warnings_of(lb.evaluate(without_lengths, task=dataset))
    faulty = [[*rows[:100], *chance.sample(anew[:100], 100)], [*anew[:7], *rows[:-7]]]
    for changed in faulty:
        assert {"duplicates", "partial"} <= set(warnings_of(lb.evaluate(changed, task=dataset)))
    assert "other_questions" in warnings_of(lb.evaluate(without_lengths[:100] * 2, task=dataset))


@needs_data
def test_a_named_set_of_tasks_is_comparable_and_another_selection_is_not():
    paths = sorted((SHARED / "v1" / "phi-2").glob("*.jsonl"))
    rows = [{**row, "task": path.stem} for path in paths for row in read_lines(path)]
    english = catalogue.BUILT_IN["v1"].reporting.task_sets["english"]
    alone, selected = (
        lb.evaluate([row for row in rows if row["task"] in english]),
        lb.evaluate(rows, where="language=en"),
    )
    for report in (alone, selected):
        assert report.comparable
        assert "16 English datasets" in report.comparability
        assert "partial" not in warnings_of(report)
    assert alone.figures == selected.figures
    assert not lb.evaluate([row for row in rows if row["task"] in english[1:]]).comparable
    assert "selected datasets" in lb.evaluate(rows, where="category=Code").comparability


@needs_data
@pytest.mark.parametrize("run", ["v1/llama3-8b-instruct", "v1/qwen3-8b", "v1/phi-2", "mini/example"])
def test_real_runs_have_no_duplicates(run):
    assert lb.evaluate(SHARED / run).comparable


@needs_data
def test_any_real_row_in_the_place_of_another_is_a_duplicate():
    chance = random.Random(0)
    for dataset in ("hotpotqa", "lcc", "passage_count", "triviaqa"):
        rows = read_lines(SHARED / "v1" / "phi-2" / f"{dataset}.jsonl")
        kept, replaced = chance.sample(range(len(rows)), 2)
        rows[replaced] = rows[kept]
        assert "duplicates" in warnings_of(lb.evaluate(rows, task=dataset))


SLIPS = (
    "{}",
    "**{}**",
    "<think>Let me see.</think>{}",
    "<think>It may be {}",
    "{}<|im_end|>",
    "{}\n\nQuestion: and then?",
    "[Answer]\n{}",
    "Having read all 3 parts of it with some care, I would say that it is {}.",
    "so on " * 40,
    "",
)


@every_benchmark
def test_a_cause_fits_the_metric_and_is_unknown_without_the_text(name):
    rows = generated_rows(name, size=len(SLIPS))
    rows = [{**row, "response": SLIPS[n % len(SLIPS)].format(row["response"])} for n, row in enumerate(rows)]
    report, tasks = lb.evaluate(rows, benchmark=name), catalogue.BUILT_IN[name].tasks_by_name
    saved = lb.Report.from_json(report.to_json())
    for row, without_text in zip(report.rows(text=True), saved.rows(text=True), strict=True):
        assert (row["cause"] is None) == (PERFECT < row["score"] <= 1)
        assert row["cause"] in (None, *tasks[row["task"]].metric.causes - {"unknown"})
        assert row["cause"] != "marker_missing" or "[Answer]" not in row["reply"]
        assert without_text["cause"] in (row["cause"], "unknown")
    assert "The answer is wrong" not in str(cards_in(saved.render("html")))
    for loss in lb.diagnose(report).causes.values():
        switches = dict(flag.split("=") for flag in loss.flags.split() if "=" in flag)
        if switches:
            cured = lb.evaluate(rows, benchmark=name, **switches)
            assert cured.overall - report.overall == pytest.approx(loss.regained)


def test_a_cure_fits_the_kind_of_answer():
    summary = pro_row(task="T4.1", prediction="Here it is, at last.\n[Answer]\nthe gate", answer=["the gate"])
    assert lb.diagnose([summary]).causes["formatting"].cure.startswith("Ask for the summary alone")
    assert "item to a line" not in str(cards_in(lb.evaluate([summary]).render("html")))
    letter = {"task": "longbench_v2", "id": "q", "answer": "B", "response": " (B) The mill."}
    loss = lb.diagnose([letter]).causes["formatting"]
    assert (loss.flags, loss.regained) == ("--set choice=last", 1)
    assert "Allow more new tokens" in warnings_of(lb.evaluate([pro_row(prediction="<think>Hm")]))["reasoning"]


def test_a_report_keeps_what_was_found_when_it_is_pickled_or_saved(tmp_path):
    write_lines(tmp_path / "hotpotqa.jsonl", [v1_row(score=0), v1_row("Rome", length=7, score=0)])
    (tmp_path / "result.json").write_text('{"hotpotqa": 20}')
    report = lb.evaluate(tmp_path)
    assert "theirs 20, ours 50" in warnings_of(report)["own_result"]
    assert "average 0.00, and ours 50.00" in warnings_of(report)["own_result"]
    for derived in (
        lb.evaluate(report, where="task=hotpotqa"),
        lb.Report.merge([report, lb.evaluate([v1_row()], task="qasper")]),
    ):
        assert "theirs 20, ours 50" in warnings_of(lb.Report.from_json(derived.to_json()))["own_result"]
    for copy in (pickle.loads(pickle.dumps(report)), lb.Report.from_json(report.to_json())):
        assert (copy, copy.warnings) == (report, report.warnings)
