"""What reading a run has found beside its rows. The findings of a run's parts can be added together."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from lbmetrics.base.notices import Notice, counted
from lbmetrics.errors import InputError, brief
from lbmetrics.metrics.other_formulas import STATEMENT
from lbmetrics.reading.fields import STORED_LETTER, field_named, plan
from lbmetrics.reading.records import Batch
from lbmetrics.reading.where import Selection
from lbmetrics.rows.table import Chunk
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark

_NEARLY_ALL = 0.9
_LIKE_A_REPLY = re.compile("pred|resp|output|answer|generat|complet|reply|text|content|final|extract", re.IGNORECASE)
_UNLIKE_A_REPLY = re.compile("context|prompt|input|question|gold|truth|correct|expect|prefix|len|time|token|id$", re.I)


@dataclass
class Findings:
    rows_read: int = 0
    bytes_read: int = 0
    skipped: list[InputError] = field(default_factory=list)
    notices: Counter[Notice] = field(default_factory=Counter)
    """The number of rows that each is about. It takes the place of `{rows}` or `{predictions}` in the message."""
    layouts: Counter[str] = field(default_factory=Counter)
    """The names of the harnesses whose logs were read."""
    used_options: Counter[str] = field(default_factory=Counter)
    """Those of `task`, `rows` and `unescape_newlines` that had something to apply to."""
    selection: Selection = field(default_factory=Selection)
    unescaped_replies: int = 0
    stored_summaries: int = 0
    """Summaries that hold a score of their own. The count stops once there are some."""
    batches_with_text: int = 0
    """Batches whose replies cannot be letters that were already extracted."""
    unanswered_rows: int = 0
    other_answers: Counter[tuple[str, str]] = field(default_factory=Counter)
    """How many of those rows have an answer in another field, by what is wrong with the reply and by that field."""
    task_fields: Counter[tuple[str, object]] = field(default_factory=Counter)
    """Each file with a field of it that names tasks. Another part of the file may show that, or a later `add`."""
    unknown_tasks: Counter[tuple[str, object, Notice]] = field(default_factory=Counter)
    """Each file with a field that held something else, and the warning to give if it is one of `task_fields`."""
    joined_ids: Counter[str] = field(default_factory=Counter)
    """The ids that were looked up in the dataset."""

    def absorb(self, later: Findings) -> None:
        for name, count in vars(later).items():
            vars(self)[name] += count

    def warnings(self) -> list[Notice]:
        """Call it once all is read. Their order does not depend on how the run was divided."""
        first_unknown = {(file, key): notice for file, key, notice in reversed(self.unknown_tasks)}
        found = [first_unknown[place] for place in self.task_fields if place in first_unknown]
        found += self._wrong_field()
        for notice, count in self.notices.items():
            text = notice.message.replace("{rows}", counted(count, "row"))
            found.append(Notice(notice.code, text.replace("{predictions}", counted(count, "prediction"))))
        return [*sorted(found, key=lambda notice: notice.code), *(self.selection.notices() if self.rows_read else ())]

    def _wrong_field(self) -> Iterator[Notice]:
        for (fault, name), count in self.other_answers.most_common(1):
            if self.unanswered_rows >= _NEARLY_ALL * self.rows_read and 2 * count > self.unanswered_rows:
                yield Notice(
                    "wrong_field",
                    f"Nearly every reply {fault}, so the wrong field may have been read. Field {brief(name)} looks "
                    f"likelier. If it holds the replies, pass --field prediction={name}.",
                )


def count_other_fields(chunk: Chunk, batch: Batch, findings: Findings) -> None:
    """A run with almost no answers was probably read from the wrong field. These counts show the likelier one."""
    benchmark = catalogue.get_benchmark(chunk.benchmark[0])

    def is_unanswered(row: int) -> bool:
        is_from_text = chunk.basis[row] in ("reply", "pred") or not benchmark.files.fallbacks
        return is_from_text and not _holds_an_answer(chunk.reply[row], benchmark)

    if not any(map(is_unanswered, (0, len(chunk) // 2, -1))):  # so an ordinary chunk costs nothing for each row
        return
    rows = list(filter(is_unanswered, range(len(chunk))))
    findings.unanswered_rows += len(rows)
    fault = "has no letter in the official form" if "pred" in benchmark.files.fallbacks else "is blank"
    gold_keys = plan(tuple(batch.columns), benchmark)["answer"]
    for name in (name for name in batch.columns if may_hold_replies(name) and name not in gold_keys):
        findings.other_answers[fault, name] += sum(
            _holds_an_answer(batch.columns[name][row], benchmark) for row in rows
        )


def _holds_an_answer(text: object, benchmark: Benchmark) -> bool:
    if not isinstance(text, str):
        return False
    if "pred" in benchmark.files.fallbacks:
        return STATEMENT in text.replace("*", "") or bool(STORED_LETTER.fullmatch(text))
    return bool(text.strip())


def may_hold_replies(name: object) -> bool:
    if not isinstance(name, str) or field_named(name) not in (None, "prediction"):
        return False
    return bool(_LIKE_A_REPLY.search(name)) and not _UNLIKE_A_REPLY.search(name)
