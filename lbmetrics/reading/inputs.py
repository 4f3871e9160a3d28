"""From what a caller gives (paths, patterns, folders, streams or rows) to a list of things that can be opened."""

from __future__ import annotations

import glob
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO, Any

from lbmetrics.base.files import open_text
from lbmetrics.errors import InputError, unreadable
from lbmetrics.reading.containers import HeaderScore, NeededFields, buffered, open_contents
from lbmetrics.reading.frames import memory_contents
from lbmetrics.reading.json_records import json_lines
from lbmetrics.reading.path_patterns import PatternMatch, task_in
from lbmetrics.reading.records import MAX_ROW_CHARACTERS, MAX_TREE_ENTRIES, Contents, too_large
from lbmetrics.suites.catalogue import Listed

STANDARD_INPUT, UNNAMED_STREAM = "standard input", "The stream"


@dataclass(frozen=True, eq=False)
class Input:
    """A file, an open stream, or rows in memory."""

    name: str
    path: Path | None = None
    held: Any = None
    is_alone: bool = True
    """Whether it is all that the caller gave. If so, a file that is cut off is refused, whatever may be skipped."""
    declared: PatternMatch | None = None
    """What the caller's pattern says of it."""
    is_part: bool = False
    """True for a range of a file's bytes, or for one `Accumulator.add`. Bare letters are then not judged here."""

    @property
    def is_range(self) -> bool:
        """Whether it holds some whole lines of a file of JSON Lines in UTF-8."""
        return self.is_part and self.path is not None

    @property
    def title(self) -> str:
        return self.name or "The input"

    @cached_property
    def named_path(self) -> Path | None:
        """The absolute path that may tell what its rows are. An open file has one too."""
        return Path(os.path.abspath(self.name)) if self.name not in ("", STANDARD_INPUT, UNNAMED_STREAM) else None

    @cached_property
    def named_task(self) -> Listed | None:
        return task_in(self.named_path) if self.named_path else None

    @cached_property
    def size(self) -> int:
        """Its bytes, if it is a regular file."""
        return os.path.getsize(self.path) if self.path and os.path.isfile(self.path) else 0

    @property
    def can_reread(self) -> bool:
        if self.held is None:
            return bool(self.path and os.path.isfile(self.path))
        return isinstance(self.held, io.BytesIO) or not isinstance(self.held, Iterator)

    def rereadable(self) -> Input:
        """A pipe's bytes or an iterator's rows are kept in memory, so that they can be read twice."""
        if self.can_reread:
            return self
        if self.path is None and not hasattr(self.held, "read"):
            return replace(self, held=list(self.held))
        with self._stream() as stream:
            return replace(self, held=io.BytesIO(stream.read()))

    def part(self, start: int, end: int) -> tuple[Input, int]:
        """The lines of a divisible file that begin within a range of its bytes, and their number."""
        with open(self.name, "rb") as stream:
            if start:
                stream.seek(start - 1)
                stream.readline(MAX_ROW_CHARACTERS)
            data = stream.read(max(end - stream.tell(), 0))
            if data and not data.endswith(b"\n"):
                data += stream.readline(MAX_ROW_CHARACTERS + 1)
        lines = len(data.splitlines()) if b"\r" in data else data.count(b"\n")
        return replace(self, held=io.BytesIO(data), is_part=True), lines

    @contextmanager
    def open(
        self, encoding: str | None, header_score: HeaderScore, needed_fields: NeededFields = list
    ) -> Iterator[Contents]:
        """Errors are given this input's name."""
        if self.path is None and not hasattr(self.held, "read"):
            yield memory_contents(self.held)
            return
        try:
            with self._stream() as source:
                stream = buffered(source)
                if self.is_range:
                    yield Contents(json_lines(open_text(stream, "utf-8")), position=stream.tell)
                    return
                path = self.path if self.held is None else None
                with open_contents(stream, path, encoding, header_score, needed_fields) as contents:
                    yield contents._replace(position=stream.tell)
        except InputError as error:
            raise (error if error.path else error.at(self.name)) from None
        except OSError as error:
            raise unreadable(self.name, error) from None
        except MemoryError:
            raise too_large("a row does not fit in memory. Remove its largest fields.").at(self.name) from None

    @contextmanager
    def _stream(self) -> Iterator[IO[bytes]]:
        if isinstance(self.held, io.BytesIO):
            self.held.seek(0)
        stream = getattr(self.held, "buffer", self.held)
        if isinstance(stream, io.TextIOBase):
            stream = io.BytesIO(stream.read().encode(errors="surrogatepass"))
        with open(self.name, "rb") if stream is None else nullcontext(stream) as opened:
            yield opened


def given_paths(given: object) -> tuple[list[Path], Input | None]:
    """The paths that exist under what was given, with patterns expanded; or else the stream or rows that it is."""
    if isinstance(given, Iterator) and not hasattr(given, "read"):
        first = next(given, None)
        given = [first, *given] if _is_path(first) else chain(() if first is None else [first], given)
    paths = [given] if _is_path(given) else given
    if isinstance(paths, list | tuple) and paths and all(map(_is_path, paths)):
        return [path for text in map(os.fspath, paths) for path in _existing(text)], None
    if given is None:
        raise InputError("Cannot score None. Give paths, a data frame, or an iterable of mappings.")
    return [], Input(str(getattr(given, "name", UNNAMED_STREAM)) if hasattr(given, "read") else "", held=given)


def file_input(path: Path) -> Input:
    if str(path) == "-":
        if sys.stdin is None:
            raise InputError("Standard input is closed. Pipe the predictions in, or name their file.")
        return Input(STANDARD_INPUT, held=sys.stdin.buffer)
    return Input(str(path), path)


def files_under(folder: Path) -> tuple[list[Path], list[Path]]:
    """A tree's files in order, without the hidden ones, and the folders in it that cannot be read."""

    def visible(names: list[str]) -> list[str]:
        return sorted((name for name in names if not name.startswith((".", "~$"))), key=natural_order)

    def leads_back(link: Path) -> bool:
        on_the_way = (parent for parent in link.parents if parent.is_relative_to(folder))
        return link.is_symlink() and any(parent.resolve().is_relative_to(link.resolve()) for parent in on_the_way)

    files, errors, was_read = list[Path](), list[OSError](), {folder: False}
    for current, folders, names in os.walk(folder, onerror=errors.append, followlinks=True):
        folders[:] = [name for name in visible(folders) if not leads_back(Path(current, name))]
        files += map(Path(current).joinpath, visible(names))
        was_read |= {Path(current): True, **{Path(current, name): False for name in folders}}
        if len(files) + len(was_read) - 1 > MAX_TREE_ENTRIES:
            message = f"it holds more than {MAX_TREE_ENTRIES:,} files and folders. Name the runs' own folders or files."
            raise too_large(message).at(str(folder))
    if not was_read[folder]:
        raise unreadable(folder, errors[0])
    return files, [path for path in was_read if not was_read[path]]


def natural_order(name: object) -> list[str]:
    """A sort key that puts shard 2 before shard 10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"([0-9]+)", str(name))]


def _is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _existing(given: str) -> list[Path]:
    if given and "\0" not in given:
        expanded = os.path.expanduser(given) if given.startswith("~/") else given
        # Windows shells, and Python callers, pass patterns on unexpanded.
        if matches := [expanded] if given == "-" or os.path.exists(expanded) else glob.glob(expanded):
            return [Path(match) for match in sorted(matches, key=natural_order)]
    raise InputError("there is no such file or folder. Check the path.", code="not_found").at(given)
