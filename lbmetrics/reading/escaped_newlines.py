"""CSV files whose writer turned each line break into a backslash and an n."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from lbmetrics.base.notices import Notice, counted
from lbmetrics.rows.chunk import Chunk
from lbmetrics.suites.task import Task

_ESCAPED = re.compile(r"(?:\\r)?\\n")
# In code, backslash-n inside a string literal is the code's own.
_LITERAL_OR_ESCAPED = re.compile(
    rf"""("(?:[^"\\]|\\.){{0,200}}"|(?<![A-Za-z]{{3}})'(?:[^'\\]|\\.){{0,200}}')|{_ESCAPED.pattern}"""
)


class EscapedNewlines:
    """One real line break clears a file. Until one is seen, its chunks are held back from the first backslash-n on."""

    def __init__(self, *, is_csv: bool, unescape: bool | None) -> None:
        """`unescape` is the caller's option, which is `None` to let the file decide."""
        self._is_possible, self._is_certain = is_csv and unescape is not False, bool(unescape)
        self._held: list[tuple[Chunk, Mapping[str, Task]]] = []
        self.count = 0
        """The replies that were changed."""

    def watch(self, chunk: Chunk) -> None:
        """For all of the file's rows, whether or not they are selected."""
        if self._is_possible and not self._is_certain:
            self._is_possible = not any("\n" in reply for reply in chunk.reply if reply)

    def passed(self, chunk: Chunk, tasks: Mapping[str, Task]) -> Iterator[Chunk]:
        self._held.append((chunk, tasks))
        is_in_doubt = self._is_possible and not self._is_certain
        if not is_in_doubt or (len(self._held) == 1 and not any("\\n" in reply for reply in chunk.reply if reply)):
            yield from self.released()

    def released(self) -> Iterator[Chunk]:
        """Call it too at the end of the file."""
        held, self._held = self._held, []
        for chunk, tasks in held:
            yield self._unescaped(chunk, tasks) if self._is_possible else chunk

    def _unescaped(self, chunk: Chunk, tasks: Mapping[str, Task]) -> Chunk:
        replies = [
            own and _with_line_breaks(own, tasks[name]) for own, name in zip(chunk.reply, chunk.task, strict=True)
        ]
        self.count += sum(new != old for new, old in zip(replies, chunk.reply, strict=True))
        return replace(chunk, reply=replies)

    def notices(self, file: str) -> Iterator[Notice]:
        if self.count and not self._is_certain:
            yield Notice(
                "escaped_newlines",
                f"{file}: no prediction holds a real line break, so backslash-n (\\n) was read as one in "
                f"{counted(self.count, 'prediction')}. --no-unescape-newlines scores them as they are written.",
            )


def _with_line_breaks(reply: str, task: Task) -> str:
    if "\\n" not in reply:
        return reply
    return _LITERAL_OR_ESCAPED.sub(lambda found: found[1] or "\n", reply) if task.is_code else _ESCAPED.sub("\n", reply)
