"""Multiple-choice files whose predictions are all bare letters, which their writer has already extracted."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from lbmetrics.base.values import folded, is_null
from lbmetrics.reading.fields import plan
from lbmetrics.reading.records import Batch, Pinned
from lbmetrics.reading.verdicts import STORED_LETTER
from lbmetrics.rows.chunk import Chunk
from lbmetrics.suites.benchmark import Benchmark


class BareLetters:
    """Holds back one file's chunks while it may be such a file. An ordinary one is cleared by its first row."""

    def __init__(self, mapping: Mapping[str, str]) -> None:
        self._mapped = mapping.get("prediction")
        self.held: list[Chunk] = []
        self.are_possible = True

    def watch(self, chunk: Chunk, batch: Batch, benchmark: Benchmark) -> None:
        if not self.are_possible:
            return
        # The official fields and a harness's log hold what the model wrote, and there a bare letter is no answer.
        own = {"pred", benchmark.fields.get("prediction"), folded("predicted_answer")}
        names = [self._mapped] if self._mapped else plan(tuple(batch.columns))["prediction"]
        self.are_possible = (
            benchmark.files.stores_verdicts
            and not any(isinstance(name, Pinned) or folded(name) in own for name in names)
            and all(is_null(reply) or STORED_LETTER.fullmatch(reply or "") for reply in chunk.reply)
        )

    def passed(self, chunk: Chunk) -> Iterator[Chunk]:
        self.held += [chunk] if chunk else []
        if not self.are_possible:
            held, self.held = self.held, []
            yield from held


def are_any_letters(chunks: Iterable[Chunk]) -> bool:
    """For chunks whose replies are all bare letters or blank."""
    return any(not is_null(reply) for chunk in chunks for reply in chunk.reply)


def as_letters(chunk: Chunk) -> Chunk:
    """The rows, to be scored by their letters as they stand."""
    basis, replies = list(chunk.basis), list(chunk.reply)
    for row in (row for row, before in enumerate(chunk.basis) if before == "reply"):
        letter = STORED_LETTER.fullmatch(replies[row] or "")
        basis[row], replies[row] = "pred", letter[1].upper() if letter else None
    return replace(chunk, basis=basis, reply=replies)
