"""The page's opening summary: whether the runs are comparable, the leaderboard's number, and the weakest tasks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from lbmetrics.base.notices import some
from lbmetrics.runs.run import Run
from lbmetrics.suites.pro_estimate import leaderboard_sentences

_WEAKEST = 3


def comparable(runs: Mapping[str, Run], *, needs_names: bool) -> Iterator[str]:
    """Whether the runs can stand beside published numbers. Runs with the same answer share a sentence."""
    names: dict[str, list[str]] = {}
    for name, run in runs.items():
        names.setdefault(run.comparability.sentence, []).append(name)
    for sentence, run_names in names.items():
        subject = run_names[0] if len(run_names) == 1 else "Each" if len(names) == 1 else f"Each of {some(run_names)}"
        yield subject + sentence.removeprefix("It") if needs_names else sentence


def leaderboard(name: str, run: Run) -> Iterator[str]:
    if sentences := leaderboard_sentences(run.leaderboard_range, run.leaderboard_estimate):
        yield ": ".join(filter(None, (name, " ".join(sentences))))


def weakest(name: str, run: Run) -> Iterator[str]:
    """The tasks with the lowest scores, where there are others to set them against."""
    benchmark, questions = run.benchmark, run.table.questions
    topic = benchmark.reporting.topic_column
    topics = questions.labels(getattr(run.table, topic)).members(benchmark.task_names)
    scores = {task: run.sheet.mean_of(members) for task, members in topics.items()}
    below_best = [task for task in sorted(scores, key=scores.__getitem__) if scores[task] < max(scores.values())]
    if lowest := below_best[:_WEAKEST]:
        *others, last = (f"{benchmark.task_title(task)} ({100 * scores[task]:.1f})" for task in lowest)
        listed = f"{', '.join(others)} and {last}" if others else last
        yield f"{name} scores lowest on {listed}."
