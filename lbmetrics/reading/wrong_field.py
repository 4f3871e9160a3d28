"""A run with almost no answers was probably read from the wrong field. This finds the likelier one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from lbmetrics.base.notices import Notice
from lbmetrics.errors import brief
from lbmetrics.metrics.choice import STATEMENT
from lbmetrics.reading.fields import field_named, plan
from lbmetrics.reading.records import Batch
from lbmetrics.reading.verdicts import STORED_LETTER
from lbmetrics.rows.chunk import Chunk
from lbmetrics.suites.benchmark import Benchmark

_NEARLY_ALL = 0.9
_LIKE_A_REPLY = re.compile("pred|resp|output|answer|generat|complet|reply|text|content|final|extract", re.IGNORECASE)
_UNLIKE_A_REPLY = re.compile("context|prompt|input|question|gold|truth|correct|expect|prefix|len|time|token|id$", re.I)


class WrongField:
    """Watches a whole run."""

    def __init__(self) -> None:
        self._rows = self._unanswered = 0
        self._rivals: Counter[str] = Counter()
        self._wants_letters = False

    def watch(self, chunk: Chunk, batch: Batch, benchmark: Benchmark) -> None:
        self._rows += len(chunk)
        self._wants_letters = benchmark.files.stores_verdicts
        # Three rows clear an ordinary chunk, which so costs nothing for each row.
        if not any(self._is_unanswered(chunk, row) for row in (0, len(chunk) // 2, -1)):
            return
        rows = [row for row in range(len(chunk)) if self._is_unanswered(chunk, row)]
        self._unanswered += len(rows)
        gold_keys = plan(tuple(batch.columns), benchmark)["answer"]
        for name in (name for name in batch.columns if _may_hold_replies(name) and name not in gold_keys):
            texts = (text for text in map(batch.columns[name].__getitem__, rows) if isinstance(text, str))
            self._rivals[name] += sum(map(self._holds_an_answer, texts))

    def absorb(self, other: WrongField) -> None:
        self._rows, self._unanswered = self._rows + other._rows, self._unanswered + other._unanswered
        self._rivals += other._rivals
        self._wants_letters |= other._wants_letters

    def notices(self) -> Iterator[Notice]:
        for name, count in self._rivals.most_common(1):
            if self._unanswered >= _NEARLY_ALL * self._rows and 2 * count > self._unanswered:
                fault = "has no letter in the official form" if self._wants_letters else "is blank"
                yield Notice(
                    "wrong_field",
                    f"Nearly every reply {fault}, so the wrong field may have been read. Field {brief(name)} looks "
                    f"likelier. If it holds the replies, pass --field prediction={name}.",
                )

    def _is_unanswered(self, chunk: Chunk, row: int) -> bool:
        reply, basis = chunk.reply[row], chunk.basis[row]
        if self._wants_letters:
            return basis in ("reply", "pred") and not (reply and self._holds_an_answer(reply))
        return not reply or reply.isspace()

    def _holds_an_answer(self, text: str) -> bool:
        if self._wants_letters:
            return STATEMENT in text.replace("*", "") or bool(STORED_LETTER.fullmatch(text))
        return bool(text.strip())


def _may_hold_replies(name: object) -> bool:
    if not isinstance(name, str) or field_named(name) not in (None, "prediction"):
        return False
    return bool(_LIKE_A_REPLY.search(name)) and not _UNLIKE_A_REPLY.search(name)
