"""The subset and item parameters that MiniLongBench's authors publish."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from lbmetrics.base.decoding import read_json
from lbmetrics.base.files import PathLike
from lbmetrics.base.plain_pickle import load_plain_pickle
from lbmetrics.errors import InputError, brief
from lbmetrics.mini.items import position_id
from lbmetrics.mini.logistic import Logistic
from lbmetrics.mini.subset import Subset
from lbmetrics.suites.v1 import V1

# The authors number the items dataset by dataset, in alphabetical order with underscores ignored.
_SIZES = dict(
    sorted(((name, size or 0) for name, size in V1.sizes.items()), key=lambda entry: entry[0].replace("_", ""))
)


def load_published(folder: PathLike) -> Subset:
    """Read the subset that MiniLongBench's authors publish. Their pickle is read as plain data, and never run.

    Args:
        folder: The folder that holds anchor.pkl and irt_model/best_parameters.json.

    Returns:
        Their `Subset`, with their estimator.
    """
    items = [(dataset, index) for dataset, size in _SIZES.items() for index in range(size)]
    anchors = _anchors(_find(folder, "anchor.pkl"), len(items))
    path = _find(folder, "best_parameters.json")
    parameters: Any = read_json(path)
    try:
        slopes = np.array(parameters["disc"], dtype=np.float64).reshape(len(items), -1)
        offsets = np.array(parameters["diff"], dtype=np.float64).reshape(len(items))
        if not (slopes.size and np.isfinite(slopes).all() and np.isfinite(offsets).all()):
            raise ValueError("some are not numbers")
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} lacks disc and diff for LongBench's 4,750 items ({error}). Get it again.") from None
    return Subset(
        "published",
        [position_id(*items[anchor]) for anchor in anchors],
        [items[anchor][0] for anchor in anchors],
        dict(_SIZES),
        logistic=Logistic([dataset for dataset, _ in items], slopes.tolist(), offsets.tolist(), anchors),
    )


def _find(folder: PathLike, name: str) -> Path:
    for pattern in (name, f"*/{name}", f"*/*/{name}"):
        if found := sorted(Path(folder).glob(pattern)):
            return found[0]
    raise InputError(f"{folder} holds no {name}. Name the folder of MiniLongBench's published files.")


def _anchors(path: Path, size: int) -> list[int]:
    try:
        anchors = load_plain_pickle(path.read_bytes())["longbench"]
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise InputError(f"{path} is refused: {brief(str(error), 120)}. Use the authors' own file.") from None
    if not (isinstance(anchors, list) and anchors and all(type(at) is int and 0 <= at < size for at in anchors)):
        raise InputError(f"{path} is not a list of item numbers below {size}. Use the authors' own file.")
    return sorted(set(anchors))
