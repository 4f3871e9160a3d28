"""`compare` gives the table's own averages, takes what `table` takes, and can fail a build."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import EXAMPLE, ROOT, cli, read_lines, v1_row

import lbmetrics as lb

SWEEP = ROOT / "docs" / "sweep"
BASE, NEW = SWEEP / "full", SWEEP / "keep_128"


@pytest.mark.parametrize(
    "options", [{}, {"mean": "datasets"}, {"columns": "qasper,musique,hotpotqa"}, {"columns": "Few-shot"}]
)
def test_the_averages_are_the_tables(options):
    (pair,) = lb.compare([BASE, NEW], **options).pairs
    assert {pair.a: pair.score_a, pair.b: pair.score_b} == lb.table([BASE, NEW], **options).averages


def test_chosen_columns_need_be_all_that_the_runs_share():
    fewer = [{**row, "task": "musique"} for row in read_lines(NEW / "musique.jsonl")]
    comparison = lb.compare({"base": BASE, "new": fewer}, columns="musique")
    (change,) = comparison.changes
    assert list(comparison.reports["base"].rows())[change.row_a]["score"] == change.score_a
    with pytest.raises(lb.InputError, match="new has no rows of qasper"):
        lb.compare({"base": BASE, "new": fewer}, columns="qasper,musique")


def test_every_kind_of_input_gives_one_comparison(tmp_path):
    base, new = lb.evaluate(BASE), lb.evaluate(NEW)
    base.save(tmp_path / "full.json")
    expected = lb.compare({"full": base, "keep_128": new}).pairs
    for runs in (
        [BASE, NEW],
        [base, new],
        [base, str(NEW)],
        (BASE, new),
        [tmp_path / "full.json", NEW],
        {"full": BASE, "keep_128": new},
    ):
        assert lb.compare(runs).pairs == expected
    assert lb.compare(SWEEP, exclude=["drop*", "*_512", "*_2048"]).pairs == expected
    assert "profile:robust" in lb.compare([BASE, NEW], profile="robust").reports["full"].signature


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=30), st.floats(0, 60))
def test_the_gate_fails_exactly_when_the_whole_interval_shows_the_loss(answers, points):
    runs = {
        name: [
            {"task": "qasper", **v1_row(f"a{n}" if right[side] else "no", [f"a{n}"])} for n, right in enumerate(answers)
        ]
        for side, name in enumerate(("base", "new"))
    }
    comparison = lb.compare(runs, fail_if_worse=points)
    (pair,) = comparison.pairs
    assert comparison.passed == (pair.low is None or 100 * pair.low <= points)
    assert comparison.verdict.startswith("Passed: new" if comparison.passed else "Failed: new")
    assert ("no part of the interval" in comparison.verdict) == bool(
        pair.wins + pair.losses and pair.high is not None and 100 * pair.high <= points
    )
    assert pair.significant == (pair.p_value < 0.05)


@pytest.mark.parametrize(("runs", "points", "code"), [((BASE, NEW), 14, 1), ((BASE, NEW), 15, 0), ((NEW, BASE), 0, 0)])
def test_the_command_ends_with_its_verdict(runs, points, code):
    outcome = cli("compare", *runs, "--fail-if-worse", points, "--format", "json")
    assert outcome.code == code
    assert outcome.json["passed"] == (code == 0)
    assert outcome.err.splitlines()[-1] == outcome.json["verdict"]
    printed = cli("compare", *runs, "--fail-if-worse", points)
    assert printed.code == code
    assert " ".join(printed.out.split()).endswith(outcome.json["verdict"])


@pytest.mark.parametrize(
    "arguments",
    [
        (SWEEP, "--fail-if-worse", 1),
        (SWEEP, "--exclude", "*_*2*", "--rename", "full=a", "--fail-if-worse", 1),
        (BASE, NEW, SWEEP / "drop_128", "--fail-if-worse", 1),
        (f"a={EXAMPLE}", f"b={EXAMPLE}", "--columns", "T9", "--fail-if-worse", 1),
        (BASE, NEW, "--fail-if-worse", "nan"),
        (BASE, NEW, "--fail-if-worse=-1"),
    ],
)
def test_a_gate_that_could_not_mean_what_it_says_is_refused(arguments):
    assert cli("compare", *arguments).code == 2
