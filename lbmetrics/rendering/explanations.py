"""One row's explanation, for people."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from lbmetrics.metrics.base import STATUSES, Explanation
from lbmetrics.rendering.tables import Document, Grid, as_terminal, render

_MOST_ITEMS, _LONGEST_ITEM = 200, 600


def shortened(text: str, most: int) -> str:
    """The two ends of a long text. The answer is usually at the far one."""
    if len(text) <= most:
        return text
    return f"{text[: most // 3]} [... {len(text) - most:,} characters ...] {text[most // 3 - most :]}"


def _listed(items: Sequence[str], separator: str, most: int) -> str:
    shown = separator.join(shortened(item, _LONGEST_ITEM) or '""' for item in items[:most])
    return shown + (f" (and {len(items) - most:,} more)" if len(items) > most else "")


def explanation_fields(explanation: Explanation, most: int = _MOST_ITEMS) -> list[tuple[str, str]]:
    separator = ", " if explanation.reference is None else " "  # items, or words
    lists = {
        "extracted": explanation.extracted,
        "reference": () if explanation.reference is None else (explanation.reference,),
        "matched": explanation.matched,
        "missing": explanation.missed,
        "extra": explanation.extra,
        "misordered": explanation.misordered,
    }
    return [
        ("status", f"{explanation.status}: {STATUSES[explanation.status]}"),
        *((name, _listed(items, separator, most)) for name, items in lists.items() if items),
        *((name, f"{value:.4f}") for name, value in explanation.details.items()),
    ]


def _item_grid(explanation: Explanation) -> Grid:
    """Each line of a list answer with its verdict, and then the gold that is missing."""
    verdicts = {**dict.fromkeys(explanation.matched, "matched"), **dict.fromkeys(explanation.misordered, "misordered")}
    last = {item: line for line, item in enumerate(explanation.extracted, 1)}
    rows = [
        (
            str(line),
            shortened(item, _LONGEST_ITEM) or '""',
            verdicts.get(item, "extra") if last[item] == line else "repeated",
        )
        for line, item in enumerate(explanation.extracted[:_MOST_ITEMS], 1)
    ]
    rows += [("", shortened(item, _LONGEST_ITEM), "missing") for item in explanation.missed[:_MOST_ITEMS]]
    return Grid(("Line", "Item", "Verdict"), rows, text_columns=3)


def explanation_document(explanation: Explanation, title: str = "") -> Document:
    grids = [Grid(("score", repr(explanation.score)), explanation_fields(explanation), text_columns=2)]
    if explanation.reference is None and (len(explanation.extracted) > 1 or len(explanation.missed) > 1):
        grids.append(_item_grid(explanation))
    return Document(title, grids)


def explanation_text(explanation: Explanation) -> str:
    return as_terminal(explanation_document(explanation))


def render_explanation(explanation: Explanation, format: str, title: str) -> str:
    flat = {"score": explanation.score, **dict(explanation_fields(explanation))}
    return render(
        format, lambda: [explanation_document(explanation, title)], lambda: asdict(explanation), lambda: [flat]
    )
