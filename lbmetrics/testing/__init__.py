"""Test your own scorer against the official one. Needs hypothesis, which the `testing` extra installs."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import SupportsFloat, TypeVar

from hypothesis import HealthCheck, Phase, given, settings

from lbmetrics.base.notices import some
from lbmetrics.errors import InputError
from lbmetrics.profiles import INSTALLED_BEHIND, SWITCHES, Profile, describe, get_profile
from lbmetrics.scoring.scorer import list_scorers, score
from lbmetrics.suites import catalogue
from lbmetrics.testing import strategies
from lbmetrics.testing.conformance import Case, conformance_cases

__all__ = ["Case", "check_scorer", "conformance_cases", "strategies"]

_UNKNOWN_TASK = "T99.9"
Cuttable = TypeVar("Cuttable", str, list[str])


def check_scorer(
    function: Callable[..., float],
    tasks: str | Iterable[str] = "pro",
    *,
    profile: str | Profile = "official",
    tolerance: float = 1e-12,
    examples: int = 50,
) -> None:
    """Raise `AssertionError`, with the smallest differing input found, unless `function` scores as `profile` does.

    Args:
        function: Called as `function(task, prediction, answers)`, with `language=` and `all_classes=` if it takes them.
            For a single task, `function(prediction, answers)` will do. For T4 it must give the ROUGE-L half alone.
        tasks: A benchmark, a task, or several of either.
        profile: The rules that it should score by.
        tolerance: The largest difference that is allowed.
        examples: The number of generated cases for each task. They are the same on every run.

    Returns:
        Nothing, if no input differs.

    >>> check_scorer(score, "T2.1", examples=1)
    """
    __tracebackhide__ = True
    names = [name for wanted in ([tasks] if isinstance(tasks, str) else tasks) for name in _task_names(wanted)]
    if not names:
        raise InputError("There are no tasks to check. Name a benchmark or a task.")
    check = _Check(function, len(names) == 1, get_profile(profile), tolerance)
    known = conformance_cases()
    failures: dict[str, list[Case]] = {}
    findings: dict[str, list[str]] = {}
    for name in names:
        cases = [case for case, _ in known if case.task == name] + (_generated(name, examples) if examples else [])
        if differing := list(filter(check.differs, cases)):
            failures[name] = differing
            for finding in list(_known_mistakes(check.theirs, name)) or check.switches_that_fit(name, cases):
                findings.setdefault(finding, []).append(name)
    lines = []
    if failures:
        smallest = check.shrunk(min((case for cases in failures.values() for case in cases), key=_size))
        lines += [
            f"The scorer differs from the {check.profile.name} one on {sum(map(len, failures.values())):,} inputs, in "
            f"{some(failures, 12)}. The smallest found:",
            *(f"    {name} = {value!r}" for name, value in smallest.arguments.items()),
            f"    expected {check.ours(smallest)!r}, got {check.outcome(smallest)!r}",
        ]
    if check.takes_task and _scores_as_accuracy(check.theirs, _UNKNOWN_TASK):
        findings["an unknown task is scored as accuracy, where it should raise"] = [_UNKNOWN_TASK]
    lines += [f"Known mistake ({some(where, 4)}): {finding}." for finding, where in findings.items()]
    if lines:
        raise AssertionError("\n".join(lines))


def _task_names(benchmark_or_task: str) -> Sequence[str]:
    if benchmark_or_task in catalogue.benchmarks():
        return list_scorers(benchmark_or_task)
    return [catalogue.callable_name(catalogue.look_up(benchmark_or_task))]


def _generated(task: str, count: int) -> list[Case]:
    cases: list[Case] = []
    if samples := catalogue.get_task(task).metric.samples:  # chance alone could miss the one piece that shows a slip
        classes = list(samples.classes) or None
        cases += [Case(task, piece, list(gold), None, classes) for piece in samples.pieces for gold in samples.golds]
    quiet = settings(database=None, deadline=None, suppress_health_check=list(HealthCheck), phases=[Phase.generate])

    @settings(quiet, max_examples=count, derandomize=True)
    @given(strategies.cases(task))
    def collect(case: Case) -> None:
        cases.append(case)

    collect()
    return cases


def _size(case: Case) -> int:
    return len(case.prediction) + sum(len(text) + 1 for text in (*case.answers, *(case.all_classes or ())))


def _cuts(sequence: Cuttable) -> Iterator[Cuttable]:
    """The sequence with one stretch removed, long stretches first."""
    for size in sorted({len(sequence) // 2, 8, 4, 2, 1} - {0}, reverse=True):
        yield from (sequence[:start] + sequence[start + size :] for start in range(len(sequence) - size + 1))


def _smaller(case: Case) -> Iterator[Case]:
    yield from (replace(case, answers=fewer) for fewer in _cuts(case.answers) if fewer)
    yield from (replace(case, prediction=shorter) for shorter in _cuts(case.prediction))
    for index, answer in enumerate(case.answers):
        for shorter in filter(str.strip, _cuts(answer)):
            yield replace(case, answers=[*case.answers[:index], shorter, *case.answers[index + 1 :]])


class _Check:
    def __init__(self, function: Callable[..., float], one_task: bool, profile: Profile, tolerance: float) -> None:
        self._function, self.profile, self._tolerance = function, profile, tolerance
        parameters = inspect.signature(function).parameters.values()
        takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
        names = {parameter.name for parameter in parameters}
        self._keywords = {name for name in ("language", "all_classes") if takes_any or name in names}
        positional = [p for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD and p.name not in self._keywords]
        self.takes_task = len(positional) != 2
        if not self.takes_task and not one_task:
            raise InputError("The function takes no task. Name the one that it scores, as in tasks='T2.1'.")

    def outcome(self, case: Case) -> object:
        """What the function returns or raises."""
        keywords = {name: getattr(case, name) for name in self._keywords}
        task = [case.task] if self.takes_task else []
        try:
            return self._function(*task, case.prediction, list(case.answers), **keywords)
        except Exception as error:  # a crash is a difference to report, with its input
            return error

    def theirs(self, case: Case) -> float:
        """NaN where the function raises, or gives no number."""
        outcome = self.outcome(case)
        return float(outcome) if isinstance(outcome, SupportsFloat) else math.nan

    def ours(self, case: Case, **switches: str) -> float:
        # A function that is not told the language can only read it from the references.
        told = case if "language" in self._keywords else replace(case, language=None)
        return score(**told.arguments, profile=self.profile, **switches)

    def differs(self, case: Case, **switches: str) -> bool:
        try:
            return not abs(self.theirs(case) - self.ours(case, **switches)) <= self._tolerance
        except InputError:  # shrinking made the gold invalid
            return False

    def shrunk(self, case: Case) -> Case:
        while smaller := next(filter(self.differs, _smaller(case)), None):
            case = smaller
        return case

    def switches_that_fit(self, task: str, cases: Sequence[Case]) -> Iterator[str]:
        for name in catalogue.get_task(task).switches:
            for value in SWITCHES[name]:
                if not any(self.differs(case, **{name: value}) for case in cases):
                    installed = INSTALLED_BEHIND.get((name, value))
                    also = f", as the official one does with {installed}" if installed else ""
                    yield f"it scores as with {describe({name: value})} ({name}={value}){also}"


def _scores_as_accuracy(scorer: Callable[[Case], float], task: str) -> bool:
    replies = {"a": 1, "a\nz": 1, "z\na\nb\nc": 0, "z": 0}
    return all(scorer(Case(task, reply, ["a", "b", "c"], "English")) == score for reply, score in replies.items())


def _known_mistakes(theirs: Callable[[Case], float], task: str) -> Iterator[str]:
    """Mistakes seen in public ports of the Pro scorer, each recognised by a few telling inputs."""
    metric = catalogue.get_task(task).metric

    def gives(reply: str, gold: list[str], language: str = "English") -> float:
        return theirs(Case(task, reply, gold, language))

    if "summaries" in metric.switches:
        english = gives("the cat sat", ["the cat sat"])
        if english == 0:
            yield "T4 is always 0, even for a summary that equals its reference"
        elif english > 0 and gives("今天天气不错", ["今天天气很好"], "Chinese") == 0:
            yield "jieba is skipped, so a Chinese sentence counts as one word"
    elif metric.reads_answer_lines:
        if gives("[Answer]\na\nb", ["a", "b"]) < gives("[Answer]a\nb", ["a", "b"]):
            yield "the answer area is not stripped, so the line break after [Answer] is read as a blank first item"
        if _scores_as_accuracy(theirs, task) and not _scores_as_accuracy(lambda case: score(**case.arguments), task):
            yield "a task that it does not know is scored as accuracy"
        if "ndcg" in metric.switches and gives("c\nb\na", ["a", "b", "c"]) > 0.999:
            yield "NDCG has binary gains, so the order of the gold items does not count"
        if "subem" in metric.switches and gives("x120y", ["12"]) > 0 == gives("z", ["12"]):
            yield "SubEM is a substring match, where the official one compares whole lines"
