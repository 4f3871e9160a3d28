"""Two readings that hold only if every reply in a file agrees: escaped line breaks, and letters already extracted."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from lbmetrics.base.values import folded, is_null
from lbmetrics.reading.columns import STORED_LETTER
from lbmetrics.reading.fields import plan
from lbmetrics.reading.records import Batch, Pinned
from lbmetrics.rows.chunk import Chunk
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark

_ESCAPED = re.compile(r"(?:\\r)?\\n")
# In code, backslash-n inside a string literal is the code's own.
_LITERAL_OR_ESCAPED = re.compile(
    rf"""("(?:[^"\\]|\\.){{0,200}}"|(?<![A-Za-z]{{3}})'(?:[^'\\]|\\.){{0,200}}')|{_ESCAPED.pattern}"""
)


class SelectedRows(NamedTuple):
    """The selected rows of a batch, and what all of its rows show, whether or not they are selected."""

    chunk: Chunk
    may_be_escaped: bool
    may_be_letters: bool


def mended_if_all_agree(
    pieces: Iterable[SelectedRows],
    agrees: Callable[[SelectedRows], bool],
    mend: Callable[[Chunk], Chunk],
    counts: list[int],
) -> Iterator[SelectedRows]:
    """Holds pieces back from the first that `mend` would change, until one disagrees or the file ends.

    `counts` gets the number of replies that changed in each piece.
    """
    held: list[tuple[SelectedRows, Chunk]] = []
    is_possible = True
    for piece in pieces:
        is_possible = is_possible and agrees(piece)
        mended = mend(piece.chunk) if is_possible else piece.chunk
        held.append((piece, mended))
        if not is_possible or (len(held) == 1 and mended == piece.chunk):
            yield from (unchanged for unchanged, _ in held)
            held = []
    for piece, mended in held:
        counts.append(sum(old != new for old, new in zip(piece.chunk.reply, mended.reply, strict=True)))
        yield piece._replace(chunk=mended)


def with_line_breaks(chunk: Chunk) -> Chunk:
    replies = list(chunk.reply)
    for row, reply in enumerate(replies):
        if reply and "\\n" in reply:
            is_code = catalogue.get_benchmark(chunk.benchmark[row]).tasks_by_name[chunk.task[row]].is_code
            replies[row] = (
                _LITERAL_OR_ESCAPED.sub(lambda found: found[1] or "\n", reply) if is_code else _ESCAPED.sub("\n", reply)
            )
    return replace(chunk, reply=replies)


def are_bare_letters(chunk: Chunk, batch: Batch, benchmark: Benchmark, mapping: Mapping[str, str]) -> bool:
    if not benchmark.files.stores_verdicts:
        return False
    # The official fields and a harness's log hold what the model wrote, and there a bare letter is no answer.
    raw_fields = {"pred", benchmark.fields.get("prediction"), folded("predicted_answer")}
    names = [mapping["prediction"]] if "prediction" in mapping else plan(tuple(batch.columns))["prediction"]
    is_raw = any(isinstance(name, Pinned) or folded(name) in raw_fields for name in names)
    return not is_raw and all(is_null(reply) or STORED_LETTER.fullmatch(reply or "") for reply in chunk.reply)


def as_letters(chunk: Chunk) -> Chunk:
    """The rows, to be scored by their letters as they stand."""
    basis, replies = list(chunk.basis), list(chunk.reply)
    for row in (row for row, before in enumerate(chunk.basis) if before == "reply"):
        letter = STORED_LETTER.fullmatch(replies[row] or "")
        basis[row], replies[row] = "pred", letter[1].upper() if letter else None
    return replace(chunk, basis=basis, reply=replies)
