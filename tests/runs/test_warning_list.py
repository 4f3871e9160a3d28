"""One line for each kind of warning, the costliest first, and the same everywhere."""

import html
import json

import pytest
from generated_runs import generated_rows
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cli, write_lines

import lbmetrics as lb


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Run n has n blank replies and one that leaks a token. Only the last two were scored as we score."""
    folder = tmp_path_factory.mktemp("sweep")
    for number in range(1, 7):
        rows = generated_rows("v1", size=20, tasks=["hotpotqa"])
        for row in rows[:number]:
            row["response"] = ""
        rows[-1]["response"] = rows[-1]["answer"][0] + "</s>"
        rows[-2]["response"] = rows[-2]["answer"][0] + "\nand more"
        write_lines(folder / f"run{number}" / "hotpotqa.jsonl", rows)
        theirs = lb.evaluate(rows, first_line_on="all" if number < 5 else None).official()
        (folder / f"run{number}" / "result.json").write_text(json.dumps(theirs))
    return folder


def test_one_line_for_each_kind_in_the_order_of_cost(sweep):
    *warnings, last = lb.table(sweep).warnings
    assert (last.code, last.cost) == ("other_questions", None)
    assert [warning.code for warning in warnings] == ["blank_replies", "leaked_tokens", "own_result"]
    assert [warning.cost for warning in warnings] == pytest.approx([0.3, 0.05, 0.025])
    assert (
        "(worst in run6): The prediction is empty or blank in 6 of 20 rows. At most 30.00 points" in warnings[0].message
    )
    mixed = "The runs' own results were scored by 2 different rules: first_line_on=all in 4 runs, first_line_on=few"
    assert warnings[2].summary.startswith(mixed)
    assert warnings[2].message.startswith(f"{warnings[2].summary} In run1, run2, run3, run4")
    assert warnings[2].message.endswith("In run5, run6: Their own scores agree with ours.")
    assert "first_line_on=" in warnings[2].message


@pytest.mark.parametrize("command", ["score", "table", "compare", "diagnose", "audit", "analyze"])
def test_the_terminal_the_json_and_the_page_share_the_list(sweep, command, tmp_path):
    path = sweep / "run2" if command in ("score", "diagnose") else sweep
    page = ["--html", tmp_path / "page.html"] if command in ("score", "table", "compare") else []
    outcome = cli(command, path, "--format", "json", *page)
    warnings = outcome.json["warnings"]
    lines = [line for line in outcome.err.splitlines() if not line.startswith("Pass --verbose")]
    assert lines == [f"warning: {warning['summary']}" for warning in warnings]
    in_full = cli(command, path, "--verbose").err
    assert in_full.splitlines() == [f"warning: {warning['message']}" for warning in warnings]
    assert len({warning["code"] for warning in warnings}) == len(warnings) >= 3
    if page:
        text = html.unescape(page[1].read_text(encoding="utf-8"))
        assert f"Warnings ({len(warnings)})" in text
        assert text.index("empty or blank") < text.index("Chat tokens") < text.index("own results")
    assert cli(command, path, "--format", "json", "--quiet") == (outcome.code, outcome.out, "")


def test_what_cannot_move_a_printed_digit_shares_the_last_line(tmp_path):
    rows = [{**row, "bon_idx": 0} for row in generated_rows("pro", size=2, tasks=["T3.1"])]
    del rows[0]["id"]
    outcome = cli("score", write_lines(tmp_path / "run.jsonl", rows), "--format", "json")
    minor = [warning for warning in outcome.json["warnings"] if warning["minor"]]
    assert [warning["code"] for warning in minor] == ["no_ids", "repeats_from_zero"]
    assert len(outcome.err.splitlines()) == 2
    assert all(warning["summary"] in outcome.err.splitlines()[-1] for warning in minor)


@pytest.mark.parametrize(
    ("slip", "code"),
    [("", "blank_replies"), ("{}</s>", "leaked_tokens"), ("{}\nQuestion: why?", "ran_on"), ("<think>{}", "reasoning")],
)
def test_no_cure_moves_the_score_by_more_than_the_cost(slip, code):
    rows = generated_rows("v1", size=10, tasks=["hotpotqa", "qasper", "musique"])
    spoilt = [{**row, "response": slip.format(row["answer"][0])} if n % 7 == 0 else row for n, row in enumerate(rows)]
    right = [{**row, "response": row["answer"][0]} if n % 7 == 0 else row for n, row in enumerate(rows)]
    report = lb.evaluate(spoilt)
    (cost,) = (warning.cost for warning in report.warnings if warning.code == code)
    assert cost == pytest.approx(lb.evaluate(right).overall - report.overall)


SLIPS = ("", "{}</s>", "{}\nQuestion: why?", "<think>{}", "{}")


@settings(max_examples=15, deadline=None)
@given(st.integers(1, 17), st.integers(0, 150), st.randoms(use_true_random=False))
def test_a_warning_fits_two_lines_and_names_two_runs_at_most(tmp_path_factory, count, name_length, chance):
    folder = tmp_path_factory.mktemp("sweep")
    names = [f"method{number}{chr(97 + number) * name_length}z" for number in range(count)]
    for name in names:
        for task in ("hotpotqa", "qasper", "musique"):
            rows = generated_rows("v1", size=chance.randint(2, 5), tasks=[task])
            slips = chance.sample(SLIPS, 2)
            replies = (chance.choice(slips).format(row["answer"][0]) for row in rows)
            write_lines(folder / name / f"{task}.jsonl", [{**row, "response": next(replies)} for row in rows])
            write_lines(folder / name / f"timings of {task}.csv", [{"seconds": 1}])
    lines = cli("table", folder).err.splitlines()
    assert 2 <= len(lines) <= 10
    for line in lines:
        assert len(line) <= 240
        assert sum(name in line for name in names) <= 2


def test_runs_that_a_rule_cannot_affect_do_not_dispute_it(tmp_path):
    for name, task, rule in (("code", "lcc", "levenshtein"), ("prose", "hotpotqa", None)):
        rows = [{"task": task, "pred": "x = tide", "answers": ["x = diet"]}]
        write_lines(tmp_path / name / f"{task}.jsonl", rows)
        (tmp_path / name / "result.json").write_text(json.dumps(lb.evaluate(rows, code_similarity=rule).official()))
    (warning,) = (warning for warning in lb.table(tmp_path).warnings if warning.code == "own_result")
    assert "--set code_similarity=levenshtein reproduces them" in warning.summary
