"""What CSV cannot say for itself: line breaks written as backslash-n, and gold of several lines in one cell."""

from __future__ import annotations

import json
from collections.abc import Iterator

from lbmetrics.arguments import reply_text
from lbmetrics.notices import Notice, counted
from lbmetrics.reading.rows import Row

_ESCAPED_NEWLINE = "\\n"


class CellText:
    """Watches the rows of one CSV file."""

    def __init__(self, file: str, unescape: bool) -> None:
        self._file, self._unescape = file, unescape
        self._escaped = self._escaped_code = self._gold_of_lines = 0
        self._has_real_newlines = False

    def mend(self, row: Row) -> None:
        is_list_task = row.benchmark == "pro" and not row.task.name.startswith("T4.")
        self._gold_of_lines += is_list_task and len(row.answers) == 1 and "\n" in row.answers[0].strip()
        if not row.reply:
            return
        self._has_real_newlines |= "\n" in row.reply
        if row.reply.startswith(('[{"role"', '[{"content"')):
            row.reply = _messages_text(row.reply)
        elif _ESCAPED_NEWLINE in row.reply:
            if row.task.is_code:  # there, backslash-n is as likely to be part of a string literal
                self._escaped_code += 1
            elif self._unescape:
                row.reply = row.reply.replace(_ESCAPED_NEWLINE, "\n")
            else:
                self._escaped += 1

    def notices(self) -> Iterator[Notice]:
        if self._escaped and not self._has_real_newlines:
            yield Notice(
                "escaped_newlines",
                f"{self._file}: no prediction holds a real newline, and backslash-n (\\n) is in "
                f"{counted(self._escaped, 'prediction')}. They were scored as written. If the file's writer escaped "
                "its newlines, pass --unescape-newlines.",
            )
        if self._escaped_code and not self._has_real_newlines:
            yield Notice(
                "escaped_newlines_in_code",
                f"{self._file}: backslash-n (\\n) is in {counted(self._escaped_code, 'code prediction')}, and no real "
                "newline. Code is never unescaped, since \\n may be the code's own; export JSON Lines to be sure.",
            )
        if self._gold_of_lines:
            yield Notice(
                "gold_of_lines",
                f"{self._file}: in {counted(self._gold_of_lines, 'row')} the gold is one item of several lines. "
                "If each line is an item, write the cell as a JSON list.",
            )


def _messages_text(cell: str) -> str | None:
    """Chat messages that were written into a cell as JSON."""
    try:
        return reply_text(json.loads(cell))
    except (ValueError, RecursionError):
        return cell
