"""Multiple-choice files whose predictions are all bare letters, which their writer has already extracted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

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
        self._held: list[Chunk] = []
        self._is_possible = True
        self.were_found = False

    def watch(self, chunk: Chunk, batch: Batch, benchmark: Benchmark) -> None:
        if not self._is_possible:
            return
        # The official fields and a harness's log hold what the model wrote, and there a bare letter is no answer.
        own = {"pred", benchmark.fields.get("prediction")}
        names = [self._mapped] if self._mapped else plan(tuple(batch.columns))["prediction"]
        self._is_possible = (
            benchmark.files.stores_verdicts
            and not any(isinstance(name, Pinned) or folded(name) in own for name in names)
            and all(is_null(reply) or STORED_LETTER.fullmatch(reply or "") for reply in chunk.reply)
        )

    def passed(self, chunk: Chunk) -> Iterator[Chunk]:
        self._held += [chunk] if chunk else []
        if not self._is_possible:
            held, self._held = self._held, []
            yield from held

    def rest(self) -> Iterator[Chunk]:
        """Call it at the end of the file."""
        self.were_found = any(not is_null(reply) for chunk in self._held for reply in chunk.reply)
        for chunk in self._held:
            for row in [row for row, basis in enumerate(chunk.basis) if basis == "reply" and self.were_found]:
                letter = STORED_LETTER.fullmatch(chunk.reply[row] or "")
                chunk.basis[row], chunk.reply[row] = "pred", letter[1].upper() if letter else None
            yield chunk
