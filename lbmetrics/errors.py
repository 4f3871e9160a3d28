"""The errors that the library raises on purpose."""

from __future__ import annotations

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """The caller's input is wrong. The message says where, and what to do.

    Attributes:
        code: A stable name for the kind of fault, such as `not_found` or `missing_field`.
        path: The file that holds the fault, if there is one.
        line: Its line in that file or, where there are no lines, the number of its row. Both count from 1.
        finding: The message without that place.
    """

    def __init__(self, *args: object, code: str = "bad_input", path: str | None = None, line: int | None = None):
        super().__init__(*args)
        self.code, self.path, self.line = code, path, line
        self.finding = str(self)

    def about(self, subject: str) -> InputError:
        """The same error, with its message put after the name of what it is about."""
        return InputError(f"{subject}: {self}", code=self.code, path=self.path, line=self.line)

    def at(self, path: str, line: int | None = None, unit: str = "line") -> InputError:
        """The same error, with its file and line both in the message and in the attributes."""
        line = line or self.line
        placed = InputError(f"{place(path, line, unit)}: {self}", code=self.code, path=path or None, line=line)
        placed.finding = str(self)
        return placed

    def followed_by(self, sentence: str) -> InputError:
        longer = InputError(f"{self} {sentence}", code=self.code, path=self.path, line=self.line)
        longer.finding = f"{self.finding} {sentence}"
        return longer


class ServiceError(RuntimeError):
    """An embedding server or a judge failed, or its reply cannot be read. It never stands for a wrong answer."""


def place(path: str, line: int | None, unit: str = "line") -> str:
    """Where a row stands, as messages say it."""
    return ", ".join(filter(None, (path, f"{unit} {line}" if line else ""))) or "The input"


def unreadable(path: object, error: OSError) -> InputError:
    return InputError(f"cannot be read ({error.strerror}). Check the path.", code="unreadable").at(str(path))


def brief(value: object, width: int = 60) -> str:
    """A value as an error message quotes it: short, and with control characters escaped."""
    try:
        text = repr(value[: width + 1] if isinstance(value, str) else value)
    except (RecursionError, ValueError):  # nested too deeply, or an integer too long to print
        text = f"a {type(value).__name__}"
    return text if len(text) <= width else text[: width - 3] + "..."


def suggest(name: object, known: Iterable[str]) -> str:
    """A sentence that offers the known names nearest to `name`, or nothing when none is near."""

    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(str(name)[:100].casefold(), by_folded, n=3, cutoff=0.5)
    return f" Did you mean {', '.join(by_folded[match] for match in nearest)}?" if nearest else ""


def import_extra(module: str, package: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        message = f"{purpose} needs {package}, which did not load ({error}). Run: pip install {package}"
        raise InputError(message, code="missing_package") from error
