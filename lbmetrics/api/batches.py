"""One picklable function from a batch of columns to score columns, for Ray Data and Hugging Face datasets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.arguments import column
from lbmetrics.errors import InputError
from lbmetrics.profiles import Profile
from lbmetrics.reading.chunking import read_chunks
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.reader import Reader
from lbmetrics.runs.options import WOULD_DROP_ROWS, Options, switches_for
from lbmetrics.suites import catalogue

# These change no score of rows in memory, but are accepted so that one dict of options can serve both functions.
_WITHOUT_EFFECT = ("jobs", "executor", "progress", "seed", "encoding", "unescape_newlines")


def score_columns(
    batch: Any,
    profile: str | Profile | None = None,
    *,
    benchmark: str | None = None,
    metric: str | None = None,
    embedder: object = None,
    task: str | None = None,
    fields: Mapping[str, str] | None = None,
    length_edges: Sequence[int] | None = None,
    **switches: Any,
) -> dict[str, NDArray[Any]]:
    """Score each row of a batch of columns.

    Args:
        batch: A dict of columns, a data frame or an Arrow table. The other arguments are those of `evaluate`.

    Returns:
        The columns `score` and `status`.

    >>> score_columns({"task": ["T3.2"], "prediction": ["[Answer]\\nB"], "answer": [["B"]]})["score"]
    array([1.])
    """
    if dropping := [name for name in WOULD_DROP_ROWS if name in switches]:
        raise InputError(f"score_columns gives a score for every row, so it takes no {dropping[0]}. Filter first.")
    others = {name: switches.pop(name) for name in _WITHOUT_EFFECT if name in switches}
    options = Options(
        profile=profile,
        benchmark=benchmark,
        metric=metric,
        embedder=embedder,
        task=task,
        fields=fields,
        length_edges=length_edges,
        switches=switches_for(score_columns, switches),
        **others,
    )
    if isinstance(batch, Mapping):
        batch = {name: column(batch[name], f"The column {name}") for name in batch}
    if not (any(batch.values()) if isinstance(batch, dict) else len(batch)):
        return {"score": np.empty(0), "status": np.empty(0, dtype=object)}
    reader = Reader(options.reading)
    results = []
    for chunk in read_chunks([Input("", held=batch)], reader):
        results.append(options.grader(catalogue.get_benchmark(chunk.benchmark[0])).score(chunk))
    scores, statuses = map(np.concatenate, zip(*results, strict=True))
    return {"score": scores, "status": statuses}
