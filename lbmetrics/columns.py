"""One picklable function from a batch of columns to score columns, for Ray Data and Hugging Face datasets."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbmetrics.arguments import column
from lbmetrics.errors import InputError
from lbmetrics.evaluation import evaluate
from lbmetrics.profiles import Profile


def score_columns(batch: Any, profile: str | Profile | None = None, **options: Any) -> dict[str, NDArray[Any]]:
    """The `score` and `status` of each row in a batch of columns. `options` are those of `evaluate`.

    >>> score_columns({"task": ["T3.2"], "prediction": ["[Answer]\\nB"], "answer": [["B"]]})["score"]
    array([1.])
    """
    if isinstance(batch, Mapping):
        batch = {name: column(batch[name], f"The column {name}") for name in batch}
    if not (any(batch.values()) if isinstance(batch, dict) else len(batch)):
        return {"score": np.empty(0), "status": np.empty(0, dtype=object)}
    if left_out := {"where", "skip_bad_rows", "dataset"}.intersection(options):
        raise InputError(f"score_columns gives a score for every row, so it takes no {min(left_out)}. Filter first.")
    table = evaluate(batch, profile, **options)._table
    return {"score": np.array(table.score), "status": np.array(table.status, dtype=object)}
