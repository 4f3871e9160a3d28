"""Stored scores, summaries and estimates count only where they are founded, and reports name no machine."""

import json
import shutil

import pytest
from generated_runs import generated_rows
from support import ROOT, cli, letter_counts, pro_row, v1_row, warnings_of, write_lines

import lbmetrics as lb

HARNESS_FILE = "thinking_context-120000_bon-1_{}.jsonl"


@pytest.mark.parametrize("rerun", [None, 0, 2])
def test_a_stored_score_counts_only_for_its_own_reply(tmp_path, rerun):
    rows = [pro_row(n, task, "[Answer]\nA", bon_idx=1) for n, task in enumerate(("T4.1", "T4.2", "T3.1"))]
    write_lines(tmp_path / HARNESS_FILE.format("evaluation"), [{**row, "metric": 0.25} for row in rows])
    rows = [{**row, "prediction": "[Answer]\nB"} if row["id"] == rerun else row for row in rows]
    write_lines(tmp_path / HARNESS_FILE.format("inference_1-of-1"), rows)
    report = lb.evaluate(tmp_path)
    if rerun is None:
        assert report.scores.tolist() == [0.25, 0.25, 1]
        assert report.signature == lb.evaluate(tmp_path, embedder="stored").signature
        assert "T4 was taken from thinking_context" in warnings_of(report)["stored_scores"]
    else:
        assert report.scores.tolist() == lb.evaluate(rows).scores.tolist()
        assert "of other replies" in warnings_of(report)["files_left_out"]
        with pytest.raises(lb.InputError, match=r"evaluation.jsonl: its stored scores are of other replies"):
            lb.evaluate(tmp_path, embedder="stored")


def harness_folder(folder, *scores):
    """With scores for its two summaries, the official scorer has finished too."""
    rows = [pro_row(n, task, "[Answer]\nA", bon_idx=1) for n, task in enumerate(("T4.1", "T4.2", "T3.1"))]
    write_lines(folder / HARNESS_FILE.format("inference_1-of-1"), rows)
    if scores:
        scored = [{**row, "metric": score} for row, score in zip(rows, (*scores, 1), strict=True)]
        write_lines(folder / HARNESS_FILE.format("evaluation"), scored)
    return folder


@pytest.mark.parametrize(
    ("scores", "options"),
    [
        ((0.25, None), {}),
        ((0.25, 25), {}),
        ((0.25, 0.5), {"profile": "robust"}),
        ((0.25, 0.5), {"stop": "A"}),
        ((0.25, 0.5), {"metric": "contains"}),
        ((0.25, 0.5), {"embedder": letter_counts}),
    ],
)
def test_stored_scores_stand_only_for_the_official_rules(tmp_path, scores, options):
    finished, plain = harness_folder(tmp_path / "a", *scores), harness_folder(tmp_path / "b")
    assert lb.evaluate(finished, **options).scores.tolist() == lb.evaluate(plain, **options).scores.tolist()


def test_every_call_gives_a_finished_folder_its_official_score(tmp_path):
    runs, official = tmp_path / "runs", (0.25 + 0.5 + 1) / 3
    finished, plain = harness_folder(runs / "a", 0.25, 0.5), harness_folder(runs / "b")
    for _ in range(2):  # the second time from the cache
        assert lb.table(runs, cache=tmp_path / "cache").averages == {"a": official, "b": lb.evaluate(plain).overall}
    assert lb.diagnose(finished).report.overall == official
    assert lb.evaluate(finished / HARNESS_FILE.format("evaluation")).overall == official
    assert lb.explain_row(finished, 1).score == 0.25
    assert lb.compare(finished, lb.evaluate(finished)).pairs[0].score_a == official
    for given in ((finished, plain), map(lb.evaluate, (finished, plain))):
        assert lb.compare(*given).verdict == "Without T4, a and b score the same, 100.00."
    with pytest.raises(lb.InputError, match="different signatures"):
        lb.compare(lb.evaluate(finished), lb.evaluate(plain, "robust"))


def published(folder, name, score):
    summary = lb.evaluate(generated_rows("pro")).official()
    kept = {key: value for key, value in summary.items() if not key.startswith(("signature", "compara"))}
    (folder / name).mkdir(parents=True)
    path = folder / name / "m_summary.json"
    path.write_text(json.dumps({**kept, "average_overall_metric": score}))
    return path


@pytest.mark.parametrize("text", [json.dumps({"id": 1, "secondary_task": "T3.1", "prediction": "A"}), '{"id": "q', ""])
def test_a_summary_never_stands_in_for_predictions(tmp_path, text):
    write_lines(tmp_path / "b" / "m.jsonl", [pro_row()])
    published(tmp_path, "a", 0.9).with_name("m.jsonl").write_text(text)
    assert cli("table", tmp_path).code == (2 if text else 0)
    table = lb.table(tmp_path, skip_bad_rows=True)
    assert list(table.averages) == ["b"]
    assert "a/m.jsonl" in warnings_of(table)["files_left_out"]


@pytest.mark.parametrize("options", [{"metric": "contains"}, {"profile": "robust"}, {"where": "language=en"}, {}])
def test_a_summary_that_is_not_comparable_says_so_and_is_never_ranked(tmp_path, options):
    report = lb.evaluate(generated_rows("pro"), **options)
    summary = report.official()
    assert (summary["signature"], summary["comparability"]) == (report.signature, report.comparability)
    published(tmp_path, "theirs", 0.01)
    (tmp_path / "mine").mkdir()
    (mine := tmp_path / "mine" / "m_summary.json").write_text(report.render("official"))
    table = lb.table(tmp_path)
    runs = json.loads(table.render("json"))["runs"]
    assert set(runs["mine"]["unranked"]) == {*runs["mine"]["scores"], "average"}
    assert (runs["mine"]["signature"], runs["theirs"]["unranked"]) == (report.signature, [])
    assert report.comparability in warnings_of(table)["signatures"]
    ranked = lb.analysis.standing(lb.evaluate(generated_rows("pro")), tmp_path).rows
    assert [entry.model for entry, _ in ranked if entry.model in ("m", "mine")] == ["m"]
    assert "cannot be ranked" in cli("analyze", mine, "--leaderboard", tmp_path).err


@pytest.mark.parametrize(("every", "has_estimate"), [(1, False), (4, False), (30, True)])
def test_no_estimate_is_given_for_broken_summaries(every, has_estimate):
    rows = generated_rows("pro")
    summaries = [row for row in rows if row["task"].startswith("T4")]
    for number, row in enumerate(summaries):
        row["response"] = row["answer"][0] if number % every else "I am sorry, but I cannot help with that."
    assert bool(lb.evaluate(rows).leaderboard_estimate) == has_estimate


@pytest.mark.parametrize("format", ["json", "latex", "markdown", "csv"])
@pytest.mark.parametrize("command", ["score", "table", "compare", "diagnose", "audit"])
def test_output_names_no_path_of_the_machine(tmp_path, command, format, monkeypatch):
    runs = tmp_path / "privatefolder" / "runs"
    for name in ("full", "drop_128"):
        shutil.copytree(ROOT / "docs" / "sweep" / name, runs / name)
        (runs / name / "result.json").write_text('{"qasper": 12.5}')
        write_lines(runs / name / "notes.jsonl", [{"note": 1}])
        with (runs / name / "musique.jsonl").open("a") as file:
            file.write(json.dumps(v1_row("**Paris**")) + '\n{"pred": "cut')
    given = runs / "full" if command in ("score", "diagnose") else runs
    flags = ["--format", format, "--skip-bad-rows", *(["--against"] * (command == "audit" and format == "json"))]
    outcome = cli(command, given, *flags)
    assert "privatefolder" not in outcome.out + outcome.err
    assert "notes.jsonl" in outcome.err
    monkeypatch.chdir(runs.parent)
    assert cli(command, given.relative_to(runs.parent), *flags) == outcome


@pytest.mark.parametrize("command", ["table", "compare"])
def test_files_of_one_name_are_told_apart_without_the_machines_path(tmp_path, command):
    paths = [write_lines(tmp_path / "privatefolder" / name / "m.jsonl", [pro_row()]) for name in ("left", "right")]
    outcome = cli(command, *paths, "--format", "json")
    assert (outcome.code, "left" in outcome.out, "privatefolder" in outcome.out) == (0, True, False)
