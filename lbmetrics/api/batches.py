"""One picklable function from a batch of columns to score columns, for Ray Data and Hugging Face datasets."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.arguments import column
from lbmetrics.base.types import Array, Column
from lbmetrics.profiles import Profile
from lbmetrics.reading.chunking import read_chunks
from lbmetrics.reading.inputs import Input
from lbmetrics.reading.reader import Reader
from lbmetrics.runs.options import OF_FILES, OF_WORK, WOULD_DROP_ROWS, Keywords, options_for, takes_options
from lbmetrics.suites import catalogue

if TYPE_CHECKING:
    from typing_extensions import Unpack


@takes_options(without=(*WOULD_DROP_ROWS, *OF_FILES, *OF_WORK, "length_edges", "seed", "keep_text"))
def score_columns(
    batch: Mapping[str, Column[object]] | Array,
    profile: str | Profile | None = None,
    **options: Unpack[Keywords],
) -> dict[str, NDArray[Any]]:
    """Score each row of a batch of columns.

    Args:
        batch: A dict of columns, a data frame or an Arrow table. The other arguments are those of `evaluate`.

    Returns:
        The columns `score` and `status`.

    >>> score_columns({"task": ["T3.2"], "prediction": ["[Answer]\\nB"], "answer": [["B"]]})["score"]
    array([1.])
    """
    checked = options_for(score_columns, profile, options)
    if isinstance(batch, Mapping):
        batch = {name: column(batch[name], f"The column {name}") for name in batch}
    if not (any(batch.values()) if isinstance(batch, dict) else len(batch)):
        return {"score": np.empty(0), "status": np.empty(0, dtype=object)}
    reader = Reader(checked.reading)
    results = []
    for chunk in read_chunks([Input("", held=batch)], reader):
        results.append(checked.grader(catalogue.get_benchmark(chunk.benchmark[0])).score(chunk))
    scores, statuses = map(np.concatenate, zip(*results, strict=True))
    return {"score": scores, "status": statuses}
