"""What saving did to a row's text: mending what is certain, and counting the signs of the rest."""

from __future__ import annotations

import ast
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from operator import itemgetter

from lbmetrics.base.arguments import reply_text
from lbmetrics.base.notices import Notice
from lbmetrics.metrics.base import AnswerKind
from lbmetrics.reading.fields import plan
from lbmetrics.reading.records import Batch
from lbmetrics.rows.table import Chunk
from lbmetrics.suites import catalogue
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
    "crlf_in_predictions": "every line break in the predictions is CRLF, which affects {predictions}. "
    "If Windows added the CR, write the file again with newline='', or as JSON Lines.",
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
    "escaped_newlines": "no prediction holds a real line break, so backslash-n (\\n) was read as one in "
    "{predictions}. --no-unescape-newlines scores them as they are written.",
}
_ESCAPED = re.compile(r"(?:\\r)?\\n")
# In code, backslash-n inside a string literal is the code's own.
_LITERAL_OR_ESCAPED = re.compile(
    rf"""("(?:[^"\\]|\\.){{0,200}}"|(?<![A-Za-z]{{3}})'(?:[^'\\]|\\.){{0,200}}')|{_ESCAPED.pattern}"""
)


def signs_of_damage(chunk: Chunk, batch: Batch, *, is_csv: bool) -> Iterator[str]:
    """A warning's code for each row that shows that damage, or `no CODE` for one that rules it out."""
    benchmark = catalogue.get_benchmark(chunk.benchmark[0])
    yield from ("messages_as_text" for _ in filter(_MESSAGES.match, filter(None, chunk.reply)))
    yield from _signs_in_gold(chunk, batch, benchmark)
    yield from _signs_in_cells(chunk, benchmark) if is_csv else ()


def warnings_of(signs: Counter[str], file: str) -> dict[Notice, int]:
    """Each with its number of rows. A program damages every row alike, so one row that rules it out clears the file."""
    codes = (code for code in _ADVICE if signs[code] and not signs[f"no {code}"])
    return {Notice(code, f"{file}: {_ADVICE[code]}"): signs[code] for code in codes}


def _signs_in_cells(chunk: Chunk, benchmark: Benchmark) -> Iterator[str]:
    for reply, task in zip(chunk.reply, chunk.task, strict=True):
        if not reply:
            continue
        yield "predictions_as_lists" if _WRAPPED.fullmatch(reply) else "no predictions_as_lists"
        if reply.count("\n") > reply.count("\r\n"):
            yield "no crlf_in_predictions"
        elif "\r\n" in reply and benchmark.tasks_by_name[task].first_line_on:
            yield "crlf_in_predictions"
        if reply == "#NAME?" or len(reply) == _EXCEL_CELL_LIMIT:
            yield "spreadsheet_damage"


def _signs_in_gold(chunk: Chunk, batch: Batch, benchmark: Benchmark) -> Iterator[str]:
    given = [batch.columns[key] for key in plan(tuple(batch.columns), benchmark)["answer"]]
    has_bare_gold = any(str in set(map(type, column)) for column in given)
    if not has_bare_gold and not any(map(_LIST_START.match, map(itemgetter(0), filter(None, chunk.answers)))):
        return
    for row in (row for row, answers in enumerate(chunk.answers) if len(answers) == 1):
        gold, reply, task = chunk.answers[row][0], chunk.reply[row] or "", benchmark.tasks_by_name[chunk.task[row]]
        # A list that was written as text and then wrapped in another, unless the reply quotes it whole.
        if _LIST_START.match(gold) and reply and gold not in reply:
            if not task.is_code:
                yield "gold_like_a_list"
        elif any(type(column[row]) is str and column[row] == gold for column in given):
            yield from _doubts_of_bare_gold(gold, reply, task)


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


def cell_text(cell: str) -> str | None:
    """A CSV cell can hold chat messages only as JSON or, from pandas, as a Python literal."""
    for parse in (json.loads, ast.literal_eval) if _MESSAGES.match(cell) else ():
        try:
            return reply_text(parse(cell))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return cell


def may_be_escaped(chunk: Chunk, asked: bool | None) -> bool:
    """Unless the caller has said, backslash-n may stand for a line break only where no reply has a real one."""
    return not any("\n" in reply for reply in chunk.reply if reply) if asked is None else asked


def with_line_breaks(chunk: Chunk) -> Chunk:
    replies = list(chunk.reply)
    for row, reply in enumerate(replies):
        if reply and "\\n" in reply:
            is_code = catalogue.get_benchmark(chunk.benchmark[row]).tasks_by_name[chunk.task[row]].is_code
            replies[row] = (
                _LITERAL_OR_ESCAPED.sub(lambda found: found[1] or "\n", reply) if is_code else _ESCAPED.sub("\n", reply)
            )
    return replace(chunk, reply=replies)
