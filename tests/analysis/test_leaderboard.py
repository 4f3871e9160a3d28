"""A Pro run's place beside the published summaries, and the tasks at which it is unusual."""

import functools
import json
import re

import numpy as np
import pytest
from generated_runs import generated_rows, leaderboard, mean_over
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SHARED, cli, letter_counts, needs_data, write_lines

import lbmetrics as lb
from lbmetrics.suites.pro import PRIMARY_TASKS, SUMMARY_GROUP

PUBLISHED, MODEL_A = SHARED / "pro" / "published", SHARED / "pro" / "model-a"
OTHER_TASKS = [name for name in PRIMARY_TASKS if name != SUMMARY_GROUP]
PAPER = ["Overall", "English", "Chinese", "Extreme", "Hard", "Moderate", "Easy"]


@functools.cache
def whole_run():
    return lb.evaluate(generated_rows("pro"))


def runs_of(table):
    return json.loads(table.render("json"))["runs"]


@settings(max_examples=8, deadline=None)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([None, 2]))
def test_every_view_gives_one_place(tmp_path_factory, seed, has_embedder, top):
    folder = leaderboard(tmp_path_factory.mktemp("published"), seed)
    embedder = lb.Embedder(letter_counts, name="Qwen3-Embedding-8B") if has_embedder else None
    report = lb.evaluate(generated_rows("pro", seed), embedder=embedder)
    groups = PRIMARY_TASKS if has_embedder else OTHER_TASKS
    ours = report.overall if has_embedder else report.without_t4
    theirs = [mean_over(entry.primary_tasks, groups) for entry in lb.analysis.load_leaderboard(folder)]
    rank = 1 + sum(score > ours for score in theirs)
    table = lb.table({"mine": report, "published": folder}, top=top)
    runs = runs_of(table)
    assert runs["mine"]["rank"] == lb.analysis.standing(report, folder).rank == rank
    assert runs["mine"]["without_t4"] == pytest.approx(np.mean(report.scores[[not t4 for t4 in is_t4(report)]]))
    assert [run["rank"] for run in runs.values()] == sorted(run["rank"] for run in runs.values())
    opening = f"mine ranks {rank} of 21 {'overall' if has_embedder else 'without T4'}, with {100 * ours:.2f}"
    for format in ("table", "markdown", "html"):
        text = table.render(format)
        assert text.index(opening) < text.index("mine (yours)")
        assert ("Without T4" in text) != has_embedder


def is_t4(report):
    return [row["task"].startswith("T4") for row in report.rows()]


@pytest.mark.parametrize(
    ("options", "reason"), [({"where": "language=en"}, "selected rows"), ({"profile": "robust"}, "official rules")]
)
def test_a_run_that_is_not_comparable_gets_no_place(tmp_path, options, reason):
    table = lb.table({"mine": lb.evaluate(generated_rows("pro"), **options), "published": leaderboard(tmp_path)})
    assert runs_of(table)["mine"]["rank"] is None
    assert list(table.averages)[-1] == "mine"
    assert re.search(f"mine is not ranked .*{reason}", table.render())


def test_a_run_needs_no_summaries_for_a_place(tmp_path):
    report = lb.evaluate([row for row in generated_rows("pro") if not row["task"].startswith("T4")])
    table = lb.table({"mine": report, "whole": whole_run(), "published": leaderboard(tmp_path)})
    assert runs_of(table)["mine"]["rank"] == runs_of(table)["whole"]["rank"] is not None
    assert "not a fair one" not in table.render()
    assert f"scores {100 * whole_run().without_t4:.2f}. You may quote that" in report.render()


def test_a_run_is_not_ranked_against_its_own_summary(tmp_path):
    folder = leaderboard(tmp_path)
    summary = next(folder.rglob("*summary.json"))
    assert " of 20 " in cli("analyze", summary, "--leaderboard", folder).out


@pytest.mark.parametrize("summary", [None, {"a": 1}])
def test_a_table_names_a_folder_that_gave_no_run(tmp_path, summary):
    (tmp_path / "published").mkdir()
    if summary:
        write_lines(tmp_path / "published" / "x_summary.json", [summary])
    run = write_lines(tmp_path / "mine" / "run.jsonl", generated_rows("pro", size=4))
    assert "warning: Not scored: published" in cli("table", tmp_path / "published", run.parent).err


def test_the_papers_columns_do_not_depend_on_top(tmp_path):
    leaderboard(tmp_path)
    leaderboard(tmp_path, models=1, average_overall_metric=0.99)
    next(tmp_path.glob("model0/nonthinking_*")).unlink()  # so the best model has only one mode
    tables = (lb.table(tmp_path, by="paper", top=top, bare=True) for top in (1, None))
    assert len({table.render("markdown").splitlines()[0].count("|") for table in tables}) == 1


@pytest.mark.parametrize("function", [lb.analysis.standing, lb.analysis.task_profile])
def test_arguments_of_another_kind_are_refused(tmp_path, function):
    folder = leaderboard(tmp_path)
    for arguments in (("my-model", folder), (whole_run(), [folder]), (whole_run(), None)):
        with pytest.raises(lb.InputError, match=r"Give its report|Name the folder"):
            function(*arguments)


@pytest.mark.parametrize("has_modes", [True, False])
def test_the_papers_columns_are_in_its_order(tmp_path, has_modes):
    levels = ("Easy", "Moderate", "Hard", "Extreme")
    rows = [{**row, "difficulty": levels[number % 4]} for number, row in enumerate(generated_rows("pro"))]
    name = "thinking_context-8000_bon-1_inference_1-of-1" if has_modes else "run"
    table = lb.table(write_lines(tmp_path / "mine" / f"{name}.jsonl", rows), by="paper", bare=True)
    for format in ("table", "markdown", "latex", "csv"):
        text = table.render(format).replace("average", "Overall")
        assert sorted(PAPER, key=text.index) == PAPER


def test_the_marks_survive_in_a_csv_and_show_their_direction():
    def run(right, questions=200):
        return [{"task": "qasper", "pred": f"a{n}" * (n < right), "answers": [f"a{n}"]} for n in range(questions)]

    runs = {"base": run(100), "better": run(150), "worse": run(50), "short": run(10, 10)}
    lines = {line.split()[0]: line for line in lb.table(runs, baseline="base", bare=True).render().splitlines()}
    assert [re.sub("[^↑↓]", "", lines[name]) for name in runs] == ["", "↑↑", "↓↓", ""]
    header, *lines = (line.split(",") for line in lb.table(runs, baseline="base").render("csv").splitlines())
    columns = dict(zip(header, zip(*lines, strict=True), strict=True))
    assert columns["average mark"] == ("", "↑", "↓", "")
    assert columns["partial"] == columns["unranked"] == ("", "", "", "qasper; average")


def test_score_says_which_number_may_be_quoted(tmp_path):
    out = cli("score", write_lines(tmp_path / "mine.jsonl", generated_rows("pro"))).out
    figure = f"{100 * whole_run().without_t4:.2f}"
    assert re.search(rf"^Without T4 +{figure} ", out, re.MULTILINE)
    assert f"Without T4, mine scores {figure}. You may quote that" in out
    assert "do not quote it as the LongBench Pro score" in out
    assert "may quote" not in lb.evaluate(generated_rows("pro"), "robust").render()
    assert lb.evaluate(generated_rows("v2", size=4)).without_t4 is None


def test_the_profile_is_a_line_with_each_model_left_out(tmp_path):
    entries = lb.analysis.load_leaderboard(leaderboard(tmp_path))
    profile, ours = lb.analysis.task_profile(whole_run(), entries), whole_run().breakdown("primary_task")
    assert list(profile) == OTHER_TASKS

    def predicted(task, known, scores):
        others = set(OTHER_TASKS) - {task}
        x, y = np.array([(mean_over(entry.primary_tasks, others), entry.primary_tasks[task]) for entry in known]).T
        return y.mean() + np.cov(x, y)[0, 1] / x.var(ddof=1) * (mean_over(scores, others) - x.mean())

    for task, found in profile.items():
        errors = []
        for entry in entries:
            known = [other for other in entries if other.model != entry.model]
            errors.append(entry.primary_tasks[task] - predicted(task, known, entry.primary_tasks))
        assert found.score == ours[task].score
        assert found.expected == pytest.approx(predicted(task, entries, {name: ours[name].score for name in ours}))
        assert found.spread == pytest.approx(np.sqrt(np.mean(np.square(errors))))


def test_the_profile_names_a_task_that_fails_or_says_that_none_does(tmp_path):
    leaderboard(tmp_path)

    def profile(is_right):
        rows = generated_rows("pro")
        replies = (f"[Answer]\n{row['answer'][0] if is_right(row, n) else 'no'}" for n, row in enumerate(rows))
        answered = [{**row, "response": reply} for row, reply in zip(rows, replies, strict=True)]
        for row in answered:  # one item alone is never a whole order
            if row["task"] in ("T2.1", "T2.2", "T6.3"):
                row.update(answer=[*row["answer"], "last"], response=f"{row['response']}\nlast")
        return lb.analysis.task_profile(lb.evaluate(answered), tmp_path)

    even = profile(lambda row, n: n % 2)
    assert even.verdict.startswith("No task")
    assert "beyond" not in even.render()
    weak = profile(lambda row, n: n % 2 and not row["task"].startswith("T9"))
    assert re.search(r"unusually weak at T9\. ", weak.verdict)
    assert "beyond the range" in profile(lambda row, n: True).render()


def test_a_partial_run_has_no_profile(tmp_path):
    path = write_lines(tmp_path / "run.jsonl", generated_rows("pro", size=4))
    folder = leaderboard(tmp_path / "published")
    with pytest.raises(lb.InputError, match="lacks questions"):
        lb.analysis.task_profile(lb.evaluate(path), folder)
    out = cli("analyze", path, "--leaderboard", folder).out
    assert "not a fair one" in out
    assert "no task profile" in out


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda folder: None, "does not exist"),
        (lambda folder: folder.mkdir(), "no file named"),
        (lambda folder: leaderboard(folder, models=3), "summaries of 3 models"),
        (lambda folder: leaderboard(folder, total_questions_num=100), "summary.json: it is not the summary of a whole"),
        (lambda folder: leaderboard(folder, average_primary_task_metric={"QA": 0.5}), "every primary task"),
        (lambda folder: write_lines(folder / "summary.json", [{"qasper": 40}]), "not an official Pro summary"),
    ],
)
def test_a_leaderboard_that_is_missing_partial_or_foreign_is_refused(tmp_path, make, message):
    make(tmp_path / "published")
    whole_run().save(tmp_path / "run.json")
    outcome = cli("analyze", tmp_path / "run.json", "--leaderboard", tmp_path / "published")
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err


@needs_data
def test_the_published_leaderboard():
    runs = cli("table", PUBLISHED, MODEL_A, "--format", "json").json["runs"]
    first = [(name, run["rank"], round(100 * run["without_t4"], 2)) for name, run in runs.items()][:2]
    assert first == [("model-a", 1, 81.21), ("Gemini-2.5-Pro", 2, 75.08)]
    assert [run["rank"] for run in runs.values()] == list(range(1, 82))
    profile = cli("analyze", MODEL_A, "--leaderboard", PUBLISHED, "--format", "json").json["task_profile"]
    spreads = {name.partition(".")[0]: round(100 * task["spread"]) for name, task in profile.items()}
    assert spreads.pop("T8") == 13
    assert all(2 <= spread <= 7 for spread in spreads.values())
