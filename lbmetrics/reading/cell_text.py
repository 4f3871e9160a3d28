"""What text cannot say for itself: lists and messages written as a string, and what saving as CSV did to a cell."""

from __future__ import annotations

import ast
import json
import re
from collections import Counter
from collections.abc import Iterator

from lbmetrics.arguments import reply_text
from lbmetrics.notices import Notice, counted
from lbmetrics.reading.rows import Row

_ESCAPED_NEWLINE = "\\n"
_EXCEL_CELL_LIMIT = 32_767
_MESSAGES = re.compile(r"""\[\s*\{\s*['"](?:role|content)['"]\s*:""")
_WRAPPED = re.compile(r"""\[+(['"]).*\1\]+""", re.DOTALL)
_OTHER_LIST = re.compile(
    r"""\[[^\[\]]*,.*|\{[^:,]*,[^:]*\}|c\(".*|"\[.*""", re.DOTALL
)  # Spark, Postgres, R, JSON twice
_SEPARATOR = re.compile(r"[,;|，；、]")
_ADVICE = {
    "escaped_newlines": "no prediction holds a real newline, and backslash-n (\\n) is in {predictions}. They were "
    "scored as written. If the file's writer escaped its newlines, pass --unescape-newlines.",
    "escaped_newlines_in_code": "backslash-n (\\n) is in {code}, and no real newline. Code is never unescaped, since "
    "\\n may be the code's own; export JSON Lines to be sure.",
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

    def __init__(self, file: str, unescape: bool) -> None:
        self._file, self._unescape = file, unescape
        self._counts: Counter[str] = Counter()
        self._has_real_newlines = self._has_plain_newlines = self._has_plain_replies = False

    def watch(self, row: Row, *, from_csv: bool) -> None:
        if row.reply and row.reply[0] == "[" and _MESSAGES.match(row.reply):
            # Only CSV has no other way to hold them; elsewhere a string is what the model wrote.
            row.reply = _messages_text(row.reply) if from_csv else row.reply
            self._counts["messages_as_text"] += bool(_MESSAGES.match(row.reply or ""))
        elif row.reply and from_csv:
            row.reply = self._cell(row.reply, row)
        if row.gold_is_bare and not row.task.is_code and not row.task.name.startswith("T4."):
            self._counts["gold_of_lines"] += row.benchmark == "pro" and "\n" in row.answers[0].strip()
            self._counts["gold_like_a_list"] += _is_several(row)
        elif row.reply and len(row.answers) == 1 and row.answers[0].startswith(('["', "['")):
            # A list that was written as text and then wrapped in another, unless the reply quotes it whole.
            self._counts["gold_like_a_list"] += not row.task.is_code and row.answers[0] not in row.reply

    def _cell(self, reply: str, row: Row) -> str:
        self._has_real_newlines |= "\n" in reply
        self._has_plain_newlines = self._has_plain_newlines or reply.count("\n") > reply.count("\r\n")
        self._has_plain_replies = self._has_plain_replies or not _WRAPPED.fullmatch(reply)
        self._counts["predictions_as_lists"] += 1
        self._counts["crlf_in_predictions"] += row.task.benchmark == "v1" and "\r\n" in reply
        self._counts["spreadsheet_damage"] += reply == "#NAME?" or len(reply) == _EXCEL_CELL_LIMIT
        if _ESCAPED_NEWLINE in reply:
            if row.task.is_code:  # there, backslash-n is as likely to be part of a string literal
                self._counts["escaped_newlines_in_code"] += 1
            elif self._unescape:
                return reply.replace(_ESCAPED_NEWLINE, "\n")
            else:
                self._counts["escaped_newlines"] += 1
        return reply

    def notices(self) -> Iterator[Notice]:
        # Each of these would be the writer's doing, so one row without it clears the file.
        cleared = {
            "escaped_newlines": self._has_real_newlines,
            "escaped_newlines_in_code": self._has_real_newlines,
            "crlf_in_predictions": self._has_plain_newlines,
            "predictions_as_lists": self._has_plain_replies,
        }
        for kind, advice in _ADVICE.items():
            if (count := self._counts[kind]) and not cleared.get(kind):
                text = advice.format(
                    predictions=counted(count, "prediction"),
                    code=counted(count, "code prediction"),
                    rows=counted(count, "row"),
                )
                yield Notice(kind, f"{self._file}: {text}")


def _is_several(row: Row) -> bool:
    if _OTHER_LIST.fullmatch(row.answers[0].strip()):
        return True
    # One item may hold a comma too, so it takes a reply that gives the pieces as lines.
    pieces = {piece.strip() for piece in _SEPARATOR.split(row.answers[0].lower())} - {""}
    if row.benchmark != "pro" or len(pieces) < 2:
        return False
    return len(pieces.intersection(line.strip() for line in (row.reply or "").lower().split("\n"))) > 1


def _messages_text(cell: str) -> str | None:
    """Chat messages that were written into a cell as JSON or, by pandas, as a Python literal."""
    for parse in (json.loads, ast.literal_eval):
        try:
            return reply_text(parse(cell))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return cell
