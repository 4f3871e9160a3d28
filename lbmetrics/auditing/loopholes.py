"""The points that a run loses to format and gains from loopholes: the way from its profile to `robust`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lbmetrics.profiles import PROFILES, SWITCHES, differences
from lbmetrics.runs.rescoring import Rescorer

_EXAMPLES_EACH_WAY = 1
_KEPT_CHARACTERS = 300
# A choice of back end is neither a slip nor a loophole.
_NEUTRAL = ("rouge", "code_similarity", "segment", "summaries", "errors")


@dataclass(frozen=True)
class Example:
    place: str
    task: str
    before: float
    after: float
    reply_end: str
    answers: tuple[str, ...]


@dataclass(frozen=True)
class Cause:
    """What one switch changes. `lost` and `gained` are fractions of the overall score, as the run was scored."""

    switch: str
    description: str
    lost: float
    gained: float
    rows_lost: int
    rows_gained: int
    examples: tuple[Example, ...]


def causes(rescorer: Rescorer) -> Iterator[Cause]:
    """Switches are set one after another, in the pipeline's order, so that their effects add up to the whole gap."""
    run = rescorer.run
    profile, before, weights = run.settings.profile, run.table.score, run.sheet.row_weights
    everything = np.arange(len(before))
    changes = differences(PROFILES["robust"], profile)
    switches = [name for name in changes if name in rescorer.switches(everything) and name not in _NEUTRAL]
    outcomes = rescorer.step_by_step(everything, ({name: changes[name]} for name in switches))
    for switch, after in zip(switches, outcomes, strict=True):
        change = after - before
        order = np.argsort(-change, kind="stable").tolist()
        lost, gained = [row for row in order if change[row] > 0], [row for row in order[::-1] if change[row] < 0]
        if lost or gained:
            shown = lost[:_EXAMPLES_EACH_WAY] + gained[:_EXAMPLES_EACH_WAY]
            yield Cause(
                f"{switch}={changes[switch]}",
                SWITCHES[switch][getattr(profile, switch)],
                float(weights[lost] @ change[lost]),
                float(weights[gained] @ -change[gained]),
                len(lost),
                len(gained),
                tuple(_example(rescorer, row, float(before[row]), float(after[row])) for row in shown),
            )
        before = after


def _example(rescorer: Rescorer, row: int, before: float, after: float) -> Example:
    text = rescorer.text
    answers = tuple(answer[:_KEPT_CHARACTERS] for answer in text.answers[row])
    return Example(
        rescorer.run.relative(text.place(row)),
        text.task[row],
        before,
        after,
        (text.reply[row] or "")[-_KEPT_CHARACTERS:],
        answers,
    )
