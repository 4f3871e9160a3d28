"""Choosing a metric: by its name, from a user's own function, and in the form that a profile asks for."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

from lbmetrics.base.fingerprints import fingerprint
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.metrics import lists, losses, short_answers
from lbmetrics.metrics.base import AnswerKind, Attempt, Metric, Result
from lbmetrics.metrics.outcomes import OK, Explanation
from lbmetrics.metrics.short_answers import CharacterF1, ExactMatch, TokenF1
from lbmetrics.metrics.summaries import RougeL, RougeLsum, Summary
from lbmetrics.profiles import Profile


@dataclass(frozen=True, eq=False)
class CustomMetric(Metric):
    function: Callable[[str, list[str]], float] | None
    """`None` in a saved report, which holds only its label."""
    function_name: str
    fingerprint: str = ""
    """Reports up to 0.3.0 have none."""
    name = "custom"
    kind = AnswerKind.TEXT
    causes = losses.USUAL
    is_built_in = False

    @property
    def label(self) -> str:
        return f"{self.function_name}({self.fingerprint})"

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        if self.function is None:
            raise InputError(f"The function {self.function_name} is not registered in this process. Register it first.")
        value = self.function(attempt.reply, list(attempt.answers))
        if not hasattr(value, "__float__") or not 0 <= value <= 1:
            raise InputError(f"{self.function_name} returned {brief(value)}. Make it return a number from 0 to 1.")
        return float(value), OK

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        return Explanation(*self.score(attempt, profile), extracted=(attempt.reply,))


METRICS: Mapping[str, Metric] = {
    metric.label: metric
    for metric in (
        short_answers.CONTAINS,
        ExactMatch(),
        TokenF1(chinese=None),
        TokenF1(chinese=True),
        CharacterF1(),
        RougeL(step_limit=991, chinese=None),
        RougeL(step_limit=990, chinese=True),
        RougeLsum(),
        Summary(),
        lists.ACCURACY,
        lists.F1,
        lists.SUBEM,
        lists.PAIRWISE,
        lists.NDCG,
        short_answers.Count(),
        short_answers.Retrieval("Paragraph "),
        short_answers.Classification(),
        short_answers.CodeSimilarity(),
        short_answers.CHOICE,
        short_answers.STRING_MATCH_ALL,
        short_answers.STRING_MATCH_PART,
        short_answers.FIRST_DIGITS,
        short_answers.FIRST_NUMBER,
        short_answers.LAST_INTEGER,
        short_answers.AMONG_WORDS,
        short_answers.BOOK_OPTION,
        short_answers.FUNCTION_OPTION,
        short_answers.LeadingNumbers(),
    )
}


def metric_under(metric: Metric, profile: Profile, *, first_line_only: bool = False) -> Metric:
    """The form of a metric that scores under a profile."""
    if not metric.is_stated_under(profile):
        return metric
    from lbmetrics.metrics.answers.stated import stated_form  # the official rules never load the readers

    return stated_form(metric, profile, first_line_only)


def as_metric(given: object) -> Metric:
    """From a metric's name, or from a function of a reply and its gold items."""
    if isinstance(given, Metric):
        return given
    if callable(given):
        return _function_as_metric(given)
    if not isinstance(given, str) or given not in METRICS:
        cure = f"Use one of {', '.join(METRICS)}, or register a function of your own."
        raise InputError(f"Unknown metric {brief(given)}.{suggest(given, METRICS)} {cure}", code="unknown_metric")
    return METRICS[given]


def _function_as_metric(function: Callable[..., float]) -> Metric:
    name = getattr(function, "__name__", type(function).__name__)
    try:
        with suppress(ValueError):  # a compiled function may have no signature to look at
            inspect.signature(function).bind("", [""])
    except TypeError:
        message = f"{name} cannot be called as {name}(reply, gold). Make it take a reply and a list of gold items."
        raise InputError(message, code="bad_declaration") from None
    return CustomMetric(function, name, fingerprint(function))


def metric_labelled(label: str) -> Metric:
    """The metric that a saved report names. In place of a user's function, it gives one that cannot score."""
    name, _, digest = label.removesuffix(")").rpartition("(")
    return METRICS.get(label) or CustomMetric(None, name or label, digest if name else "")
