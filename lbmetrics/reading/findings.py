"""What reading a run has found beside its rows. The findings of its parts add up to those of the whole."""

from __future__ import annotations

import ast
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import itemgetter

from lbmetrics.base.arguments import reply_text
from lbmetrics.base.notices import Notice, counted
from lbmetrics.errors import InputError, brief
from lbmetrics.metrics.base import AnswerKind
from lbmetrics.metrics.other_formulas import STATEMENT
from lbmetrics.reading.columns import STORED_LETTER
from lbmetrics.reading.fields import field_named, plan
from lbmetrics.reading.records import Batch
from lbmetrics.reading.where import Selection
from lbmetrics.rows.chunk import Chunk
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.task import Task

# What text cannot say for itself: lists and messages written as a string, and what saving as CSV did to a cell.

_EXCEL_CELL_LIMIT = 32_767
_MESSAGES = re.compile(r"""\[\s*\{\s*['"](?:role|content)['"]\s*:""")
_WRAPPED = re.compile(r"""\[+(['"]).*\1\]+""", re.DOTALL)
# Lists as Spark, Postgres and R write them, and JSON that was encoded twice.
_OTHER_LIST = re.compile(r"""\[[^\[\]]*,.*|\{[^:,]*,[^:]*\}|c\(".*|"\[.*""", re.DOTALL)
_LIST_START = re.compile(r"""\[['"]""")
_SEPARATOR = re.compile(r"[,;|，；、]")
_ADVICE = {
    "crlf_in_predictions": "every line break in the predictions is CRLF, as in {predictions} of LongBench v1, whose "
    "first line counts for code and few-shot tasks. They were scored as written. If Windows added the CR, write the "
    "file again with newline='', or as JSON Lines.",
    "spreadsheet_damage": "a spreadsheet seems to have spoilt {predictions} (#NAME?, or cut at 32,767 characters). "
    "Score the file that it was made from.",
    "messages_as_text": "chat messages seem to be written as one string in {predictions}, which was scored whole. "
    "Give the messages as a list, or the reply alone.",
    "predictions_as_lists": "every prediction looks like a list written as text, as in ['reply'], and was scored "
    "with its brackets and quotes. Write the reply alone.",
    "gold_of_lines": "in {rows} the gold is one item of several lines. If each line is an item, write the cell as a "
    "JSON list.",
    "gold_like_a_list": "in {rows} the gold is one string that looks like several items, and it was scored as one. "
    'If they are several, write a JSON list, as in ["a", "b"].',
}


class CellText:
    """Watches the rows of one file, mends what is certain, and tells of the rest."""

    def __init__(self, file: str, *, is_csv: bool) -> None:
        self._file, self._is_csv = file, is_csv
        self._counts: Counter[str] = Counter()
        # Some kinds would be the writer's doing, so one row without them clears the file.
        self._cleared: set[str] = set()

    def watch(self, chunk: Chunk, batch: Batch, benchmark: Benchmark) -> None:
        tasks = benchmark.tasks_by_name
        if self._is_csv:
            chunk.reply = [
                reply and self._cell(reply, tasks[name]) for reply, name in zip(chunk.reply, chunk.task, strict=True)
            ]
        self._counts["messages_as_text"] += len(list(filter(_MESSAGES.match, filter(None, chunk.reply))))
        given = [batch.columns[key] for key in plan(tuple(batch.columns), benchmark)["answer"]]
        has_bare_gold = any(str in set(map(type, column)) for column in given)
        if not has_bare_gold and not any(map(_LIST_START.match, map(itemgetter(0), filter(None, chunk.answers)))):
            return
        for row in [row for row, answers in enumerate(chunk.answers) if len(answers) == 1]:
            gold = chunk.answers[row][0]
            # A list that was written as text and then wrapped in another, unless the reply quotes it whole.
            if _LIST_START.match(gold) and gold not in (chunk.reply[row] or gold):
                if not tasks[chunk.task[row]].is_code:
                    self._counts["gold_like_a_list"] += 1
            elif any(type(column[row]) is str and column[row] == gold for column in given):
                self._counts.update(_doubts_of_bare_gold(gold, chunk.reply[row] or "", tasks[chunk.task[row]]))

    def _cell(self, reply: str, task: Task) -> str | None:
        if _MESSAGES.match(reply):  # only CSV has no other way to hold them; elsewhere a string is what the model wrote
            return _messages_text(reply)
        if reply.count("\n") > reply.count("\r\n"):
            self._cleared.add("crlf_in_predictions")
        if not _WRAPPED.fullmatch(reply):
            self._cleared.add("predictions_as_lists")
        signs = {
            "predictions_as_lists": True,
            "crlf_in_predictions": bool(task.trimming.switches) and "\r\n" in reply,
            "spreadsheet_damage": reply == "#NAME?" or len(reply) == _EXCEL_CELL_LIMIT,
        }
        self._counts.update(kind for kind, is_seen in signs.items() if is_seen)
        return reply

    def notices(self) -> Iterator[Notice]:
        for kind, advice in _ADVICE.items():
            if (count := self._counts[kind]) and kind not in self._cleared:
                text = advice.format(
                    predictions=counted(count, "prediction"),
                    rows=counted(count, "row"),
                )
                yield Notice(kind, f"{self._file}: {text}")


def _doubts_of_bare_gold(gold: str, reply: str, task: Task) -> Iterator[str]:
    """What may be wrong with gold that came as one string, and not as a list."""
    is_list_task = task.kind is AnswerKind.ITEMS
    if task.kind in (AnswerKind.CODE, AnswerKind.SUMMARY):
        return
    if is_list_task and "\n" in gold.strip():
        yield "gold_of_lines"
    # One item may hold a comma too, so it takes a reply that gives the pieces as lines.
    pieces = {piece.strip() for piece in _SEPARATOR.split(gold.lower())} - {""}
    is_answered_in_pieces = is_list_task and len(pieces.intersection(map(str.strip, reply.lower().split("\n")))) > 1
    if is_answered_in_pieces or _OTHER_LIST.fullmatch(gold.strip()):
        yield "gold_like_a_list"


def _messages_text(cell: str) -> str | None:
    """Chat messages that were written into a cell as JSON or, by pandas, as a Python literal."""
    for parse in (json.loads, ast.literal_eval):
        try:
            return reply_text(parse(cell))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return cell


# A run with almost no answers was probably read from the wrong field. This finds the likelier one.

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


class Findings:
    def __init__(self, conditions: Sequence[str] = ()) -> None:
        self.rows_read = self.bytes_read = 0
        self.skipped: list[InputError] = []
        self.selection = Selection(conditions)
        self.wrong_field = WrongField()
        self.file_notices: dict[Notice, None] = {}
        self.row_notices: Counter[Notice] = Counter()
        """Each has a place in its message for the number of its rows."""
        self.may_be_letters = True
        """Whether every reply so far is a bare letter, in a field that may hold letters which were extracted."""
        self.has_rollouts = self.has_unescaped = False
        self.has_stored_summaries = self.has_read_csv = self.has_used_rows_field = self.has_mapped_task = False

    def absorb(self, later: Findings) -> None:
        self.rows_read += later.rows_read
        self.bytes_read += later.bytes_read
        self.skipped += later.skipped
        self.selection.absorb(later.selection)
        self.wrong_field.absorb(later.wrong_field)
        self.file_notices |= later.file_notices
        self.row_notices += later.row_notices
        self.has_rollouts |= later.has_rollouts
        self.has_stored_summaries |= later.has_stored_summaries
        self.may_be_letters &= later.may_be_letters
        self.has_unescaped |= later.has_unescaped
        self.has_read_csv |= later.has_read_csv
        self.has_used_rows_field |= later.has_used_rows_field
        self.has_mapped_task |= later.has_mapped_task

    def notices(self) -> list[Notice]:
        """Call it once all is read."""
        of_rows = (
            Notice(notice.code, notice.message.format(rows=counted(count, "row")))
            for notice, count in self.row_notices.items()
        )
        of_selection = self.selection.notices() if self.rows_read else ()
        return [*self.file_notices, *of_rows, *self.wrong_field.notices(), *of_selection]
