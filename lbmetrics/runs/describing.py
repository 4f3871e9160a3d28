"""What is kept of a scored chunk: all but its text."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from lbmetrics.scoring.chunk import Chunk
from lbmetrics.statistics.labels import Labels
from lbmetrics.statistics.table import FINISHED_REASONING, NO_REASONING, UNFINISHED_REASONING, Floats, Table
from lbmetrics.suites.catalogue import get_task
from lbmetrics.text.reasoning import drop_reasoning, holds_reasoning

_COPIED = ("repeat", "language", "length", "difficulty", "context", "domain", "basis", "origin")


def checksum(text: str | None) -> int:
    return zlib.crc32((text or "").encode(errors="surrogatepass"))


def gold_checksum(answers: Sequence[str]) -> int:
    return checksum("\0".join(answers))


def _reasoning(reply: str | None) -> int:
    if not reply or not holds_reasoning(reply):
        return NO_REASONING
    return UNFINISHED_REASONING if drop_reasoning(reply) is None else FINISHED_REASONING


def describe(chunk: Chunk, scores: Floats, statuses: Iterable[str]) -> Table:
    tasks = Labels.of(chunk.task)
    return Table(
        **{name: Labels.of(getattr(chunk, name)) for name in _COPIED},
        task=tasks,
        group=tasks.map(lambda name: get_task(name).group),
        score=scores,
        status=Labels.of(statuses),
        id=chunk.id,
        reasoning=Labels.of(map(_reasoning, chunk.reply)),
        gold=np.fromiter(map(gold_checksum, chunk.answers), np.uint32, len(chunk)),
        reply=np.fromiter(map(checksum, chunk.reply), np.uint32, len(chunk)),
        line=np.array(chunk.line, np.uint32),
    )
