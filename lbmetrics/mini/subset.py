"""A subset of a benchmark's items: its stored form, and the one that MiniLongBench published."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import msgspec
import numpy as np

from lbmetrics.base.files import PathLike, load_plain_pickle, read_json, write_text
from lbmetrics.base.notices import Notice, some
from lbmetrics.errors import InputError, brief
from lbmetrics.formats.document import MISSING, Document, Grid, percent
from lbmetrics.formats.result import Views
from lbmetrics.mini.gaussian import Linear
from lbmetrics.mini.items import datasets_outside_v1, position_id
from lbmetrics.mini.logistic import Logistic
from lbmetrics.profiles import EDITIONS, JUNE_2024, PROFILES
from lbmetrics.reading.saved_reports import checked_record
from lbmetrics.results.report import Report
from lbmetrics.rows.averages import OVERALL
from lbmetrics.suites.v1 import V1

# A fitted subset, and its file.

FORMAT, FORMAT_VERSION = "lbmetrics-subset", 1


@dataclass(frozen=True)
class Accuracy:
    """On the overall score. `spearman` is `None` where all models tie."""

    mean_absolute_error: float
    spearman: float | None


@dataclass(frozen=True)
class Subset:
    method: str
    items: list[str] = field(repr=False)
    datasets: list[str] = field(repr=False)
    """Each item's dataset."""
    dataset_sizes: dict[str, int] = field(repr=False)
    """The number of items that each dataset has in the whole benchmark."""
    models: list[str] = field(default_factory=list, repr=False)
    """The models that it was fitted on."""
    seed: int = 0
    held_out: Accuracy | None = None
    """From cross-validation, in which the items too are chosen without the held-out models."""
    stratified_random: Accuracy | None = None
    """Of as many random items, in proportion to each dataset's weight."""
    score_range: tuple[float, float] | None = None
    """The lowest and highest overall score of the models that it was fitted on."""
    scoring: dict[str, object] | None = field(default=None, repr=False)
    """If it was fitted on runs: their switches and embedder."""
    half_widths: dict[str, float] = field(default_factory=dict, repr=False)
    linear: Linear | None = field(default=None, repr=False)
    logistic: Logistic | None = field(default=None, repr=False)

    @property
    def warnings(self) -> tuple[Notice, ...]:
        """What to know about any estimate from this subset."""
        found = []
        if others := datasets_outside_v1(self.dataset_sizes):
            text = f"LongBench v1 has no dataset {some(others)}, so all items weigh the same and the target is not"
            found.append(Notice("not_v1s_average", f"{text} v1's average. For that, use v1's names and fit again."))
        if self.method == "published":
            text = "The authors' parameters were fitted to scores cut to 0 or 1, so their estimates by category"
            found.append(Notice("published_categories", f"{text} can be over 10 points off. Use the overall one."))
        if self.score_range and self.score_range[0] == self.score_range[1]:
            text = "The subset was fitted on models that all score the same, so its intervals mean nothing."
            found.append(Notice("no_spread", f"{text} Fit it on models of different strength."))
        return tuple(found)

    def to_json(self) -> str:
        record = {"format": FORMAT, "format_version": FORMAT_VERSION, **msgspec.to_builtins(self)}
        return (
            "{\n" + ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items()) + "\n}\n"
        )

    def save(self, path: PathLike) -> None:
        write_text(path, [self.to_json()])

    @classmethod
    def load(cls, path: PathLike) -> Subset:
        record = checked_record(read_json(path), str(path), (FORMAT,), FORMAT_VERSION)
        try:
            subset = upgrade(msgspec.convert(record, cls))
            # Its parts must fit together, which is easiest to see by using it.
            scores = np.full((len(subset.items), 1), 0.5)
            trial = estimator_of(subset).predict(scores)[OVERALL] * estimator_of(subset).unusualness(scores)
            if not np.isfinite(trial).all() or len(subset.datasets) != len(subset.items):
                raise ValueError("its numbers do not fit its items")
        except (ValueError, LookupError, msgspec.MsgspecError) as error:
            raise InputError(f"{path} is damaged ({error}). Fit the subset again.") from None
        return subset


def scoring_of(report: Report) -> dict[str, object]:
    """The rules that a run was scored by, as a subset records them."""
    settings = report._run.settings
    metric = {"metric": settings.metric} if settings.metric else {}
    rules = {"rules": settings.rules} if settings.rules > 2 else {}  # subsets have never recorded the first two
    editions = {name: value for name, value in report._run.benchmark.editions(settings).items() if value != JUNE_2024}
    switches = {name: value for name, value in report.profile.switches.items() if name not in EDITIONS}
    if _is_robust_without_chat_tokens(switches):  # so that `upgrade` leaves it alone
        switches["chat_tokens"] = report.profile.chat_tokens
    return {"switches": switches, "embedder": settings.embedder, **metric, **rules, **editions}


def upgrade(subset: Subset) -> Subset:
    """Release 0.1.0 recorded `robust` before it had the switch `chat_tokens`."""
    switches = (subset.scoring or {}).get("switches")
    if not isinstance(switches, dict) or not _is_robust_without_chat_tokens(switches):
        return subset
    switches = {**switches, "chat_tokens": PROFILES["robust"].chat_tokens}
    return replace(subset, scoring={**(subset.scoring or {}), "switches": switches})


def _is_robust_without_chat_tokens(switches: Mapping[str, str]) -> bool:
    return PROFILES["robust"].switches.keys() - switches.keys() == {"chat_tokens"}


def estimator_of(subset: Subset) -> Linear | Logistic:
    estimator = subset.linear or subset.logistic
    if estimator is None:
        raise InputError("The subset has no estimator. Make one with fit.")
    return estimator


def subset_views(subset: Subset) -> Views:
    found = {f"{subset.method}, held out": subset.held_out, "stratified random": subset.stratified_random}
    known = {name: accuracy for name, accuracy in found.items() if accuracy}
    rows = [
        (name, percent(entry.mean_absolute_error), MISSING if entry.spearman is None else f"{entry.spearman:.4f}")
        for name, entry in known.items()
    ]
    size = f"{len(subset.items):,} of {sum(subset.dataset_sizes.values()):,} items"
    grid = Grid(("Method", "Mean absolute error, points", "Spearman"), rows)
    records = [{"method": name, **asdict(entry)} for name, entry in known.items()]
    document = Document(f"{size}, fitted on {len(subset.models)} models", [grid])
    return Views(lambda: [document], lambda: {"items": subset.items, "accuracy": records}, lambda: records)


# The subset and item parameters that MiniLongBench's authors publish.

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
    parameters = read_json(path)
    try:
        if not isinstance(parameters, dict):
            raise TypeError("it is not a JSON object")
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
