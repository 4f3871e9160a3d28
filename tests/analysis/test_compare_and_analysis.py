import random

import pytest
from generated_runs import BENCHMARKS, generated_rows, given_as
from hypothesis import given
from hypothesis import strategies as st
from support import EXAMPLE, SHARED, cli, letter_counts, needs_data, pro_row, read_lines, v1_row, write_lines

import lbmetrics as lb
from lbmetrics import analysis

ROWS = read_lines(EXAMPLE)
WORSE = [{**row, "prediction": ""} if row["id"] in ("T3.1-en", "T8.2-zh") else row for row in ROWS][::-1]


def test_pairs_breakdowns_and_changes():
    reports = {"a": lb.evaluate(ROWS), "b": lb.evaluate(WORSE), "c": lb.evaluate(ROWS)}
    found = lb.compare(reports)
    ab, ac, bc = found.pairs
    assert (ab.difference, ab.wins, ab.ties, ab.losses, bc.difference) == (0.04, 2, 48, 0, -0.04)
    assert (ac.difference, ac.low, ac.high, ac.p_value) == (0, 0, 0, 1)
    assert ab.p_value == 3 * ab.p_uncorrected
    assert {p.name for p in found.breakdowns if p.breakdown == "secondary_task" and p.wins} == {"T3.1", "T8.2"}
    assert {change.id for change in found.changes} == {"T3.1-en", "T8.2-zh"}
    assert found == lb.compare(reports, seed=0)


@given(st.permutations(range(6)), st.booleans())
def test_ids_that_are_positions_never_mislead_the_pairing(order, has_lengths):
    def run(questions, right):
        rows = (v1_row(f"a{n}" * (n < right), [f"a{n}"], length=100 + n if has_lengths else None) for n in questions)
        return [{**row, "dataset": "qasper", "id": position} for position, row in enumerate(rows)]

    pair = lb.compare({"a": run(range(6), 4), "b": run(order, 2)}).pairs[0]
    assert (pair.wins, pair.ties, pair.losses) == (2, 4, 0)


def test_v1_rows_are_paired_by_content():
    rows = [v1_row(str(n % 3), [str(n % 2)], dataset="passage_count", length=n // 8) for n in range(40)]
    shuffled = random.Random(0).sample(rows, 40)
    for other in (shuffled, [{**row, "length": None} for row in shuffled]):
        assert lb.compare({"a": lb.evaluate(rows), "b": lb.evaluate(other)}).pairs[0].ties == 40


@pytest.mark.parametrize(
    ("other", "message", "shared"),
    [
        (lambda: lb.evaluate(ROWS[:40]), "different questions", 40),
        (lambda: lb.evaluate([{**ROWS[0], "answer": ["new"]}, *ROWS[1:]]), "different questions", 49),
        (lambda: lb.evaluate(ROWS, embedder=letter_counts), "different signatures", 46),
        (lambda: lb.evaluate(ROWS, pairwise="larger"), "different signatures", 44),
    ],
)
def test_unlike_runs_are_refused_or_cut_to_what_they_share(other, message, shared):
    reports = {"a": lb.evaluate(ROWS), "b": other()}
    with pytest.raises(lb.InputError, match=message):
        lb.compare(reports)
    found = lb.compare(reports, shared=True)
    assert found.pairs[0].ties == shared
    assert message in found.warnings[0].message


def test_the_command_takes_runs_and_saved_reports(tmp_path):
    lb.evaluate(WORSE).save(tmp_path / "worse.json")
    (pair,) = cli("compare", f"mine={EXAMPLE}", tmp_path / "worse.json", "--format", "json").json["pairs"]
    assert (pair["a"], pair["b"], pair["difference"]) == ("mine", "worse", 0.04)
    assert cli("compare", EXAMPLE, EXAMPLE).code == 0
    assert cli("compare", EXAMPLE, write_lines(tmp_path / "qasper.jsonl", [v1_row()]), "--shared").code == 2
    assert "is an input" in cli("compare", EXAMPLE, tmp_path / "worse.json", "--html", tmp_path / "worse.json").err


def test_effective_context_length():
    right = {"8k": 10, "16k": 9, "32k": 7, "64k": 10}
    rows = [pro_row(f"{k}{n}", prediction="AB"[n >= right[k]], token_length=k) for k in right for n in range(10)]
    report = lb.evaluate(rows)
    assert [point.score for point in analysis.length_curve(report)] == [1, 0.9, 0.7, 1]
    assert [analysis.effective_context_length(report, share) for share in (1, 0.85, 0.5)] == ["8k", "16k", "64k"]


def test_code_alone_makes_no_chinese_curve():
    report = lb.evaluate([v1_row(dataset=name, length=10) for name in ("qasper", "lcc")])
    assert [len(analysis.length_curve(report, language)) for language in ("en", "zh")] == [1, 0]


def test_difficulty_labels():
    def run(*passed):
        return lb.evaluate([pro_row(name, prediction="A" if name in passed else "B") for name in "wxyz"])

    labels = analysis.difficulty_labels(
        [run(*"wxyz"), run(*"xyz")], [run(*"wxyz"), run(*"wyz")], [run(*"yz"), run("z")]
    )
    assert labels == {"w": "Extreme", "x": "Hard", "y": "Moderate", "z": "Easy"}


@needs_data
def test_the_leaderboard():
    entries, run = analysis.load_leaderboard(SHARED / "pro/published"), SHARED / "pro/model-a"
    assert len(entries) == 80
    assert analysis.thinking_gains(entries)["Qwen3-8B"] > 0
    rouge_only = analysis.standing(lb.evaluate(run), entries)
    assert (len(rouge_only.tasks), len(rouge_only.rows)) == (10, 81)
    assert rouge_only.rows[rouge_only.rank - 1][1] == pytest.approx(lb.evaluate(run, where="primary_task!=T4").overall)
    whole = analysis.standing(lb.evaluate(run, embedder=lb.Embedder(letter_counts, name="Qwen3-Embedding-8B")), entries)
    assert [score for _, score in whole.rows] == pytest.approx([entry.overall for entry, _ in whole.rows])
    out = cli("analyze", run, "--leaderboard", SHARED / "pro/published").out
    assert "ranks 1 of 81" in out
    assert f"{100 * analysis.thinking_gains(entries)['Qwen3-8B']:+.2f}" in out
    short = analysis.standing(lb.evaluate(run, where="token_length=8k"), SHARED / "pro/published")
    assert (short.partial, whole.partial, rouge_only.partial) == (True, False, False)


@needs_data
def test_several_runs_are_one_document():
    assert len(cli("analyze", SHARED / "v2/results", "--format", "json").json["runs"]) == 2
    assert cli("analyze", SHARED / "v2/results", "--format", "csv").out.count("run,language") == 1


@pytest.mark.parametrize("kind", ["rows", "path", "report"])
def test_two_runs_of_any_kind_are_compared_alike(tmp_path, kind):
    rows = [generated_rows("pro", seed, size=4) for seed in (1, 2)]
    a, b = (given_as(kind, run, "pro", tmp_path / name) for run, name in zip(rows, "ab", strict=True))
    for profile in ("official", "robust") if kind != "report" else ("official",):
        expected = lb.compare(dict(zip("ab", rows, strict=True)), profile).pairs[0].difference
        for comparison in (lb.compare(a, b, profile), lb.compare(a, b, profile=profile), lb.compare([a, b], profile)):
            assert comparison.pairs[0].difference == expected != 0
    assert comparison.render("markdown").splitlines()[2] == comparison.verdict
    assert list(lb.table([a, b]).averages.values()) == [lb.evaluate(run).overall for run in rows]


@pytest.mark.parametrize("benchmark", BENCHMARKS)
def test_every_figure_of_a_partial_run_has_the_star(benchmark):
    report = lb.evaluate(generated_rows(benchmark, size=3), benchmark=benchmark)
    assert all(figure.partial for figure in report.figures if figure.score is not None)


def test_a_whole_task_of_a_partial_run_has_no_star():
    report = lb.evaluate(generated_rows("pro")[:-1])
    assert [name for name, figure in report.breakdown("secondary_task").items() if figure.partial] == ["T11.2"]
    assert all(figure.partial for figure in report.breakdown("language").values())
