"""What text cannot say for itself: lists and messages written as a string, and what saving as CSV did to a cell."""

from __future__ import annotations

import ast
import json
import re
from collections import Counter
from collections.abc import Iterator
from operator import itemgetter

from lbmetrics.base.arguments import reply_text
from lbmetrics.base.notices import Notice, counted
from lbmetrics.metrics.base import AnswerKind
from lbmetrics.reading.fields import plan
from lbmetrics.reading.records import Batch
from lbmetrics.rows.chunk import Chunk
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.task import Task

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
