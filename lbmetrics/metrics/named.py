"""The metrics that a caller can ask for by name."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress

from lbmetrics.base.fingerprints import fingerprint
from lbmetrics.errors import InputError, brief, suggest
from lbmetrics.metrics import lists, mentions, picked_answers, substrings
from lbmetrics.metrics.base import Metric
from lbmetrics.metrics.choice import Choice
from lbmetrics.metrics.code import CodeSimilarity
from lbmetrics.metrics.custom import CustomMetric
from lbmetrics.metrics.exact_match import ExactMatch
from lbmetrics.metrics.rouge import RougeL
from lbmetrics.metrics.rouge_lsum import RougeLsum
from lbmetrics.metrics.summary import Summary
from lbmetrics.metrics.token_f1 import CharacterF1, TokenF1

METRICS: Mapping[str, Metric] = {
    metric.label: metric
    for metric in (
        substrings.Contains(),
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
        mentions.Count(),
        mentions.Retrieval("Paragraph "),
        mentions.Classification(),
        CodeSimilarity(),
        Choice(),
        substrings.StringMatchAll(),
        substrings.StringMatchPart(),
        picked_answers.FirstDigits(),
        picked_answers.FirstNumber(),
        picked_answers.LastInteger(),
        picked_answers.AmongWords(),
        picked_answers.BookOption(),
        picked_answers.FunctionOption(),
        picked_answers.LeadingNumbers(),
    )
}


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
