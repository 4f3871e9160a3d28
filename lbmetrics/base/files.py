"""Reading and writing files safely, and naming them in messages."""

from __future__ import annotations

import io
import json
import os
import pickle
import re
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NoReturn

from lbmetrics.errors import InputError, brief, unreadable

# Writing files whole or not at all, and never over an input.

PathLike = str | os.PathLike[str]


def seen_from(folder: PathLike, path: PathLike) -> str:
    """A path for a message: relative to the folder, unless it is on another drive."""
    try:
        return os.path.relpath(path, folder)
    except ValueError:
        return str(path)


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any long work, a path that could not or must not be written."""
    target = Path(path)
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"{path} cannot be written. Name a file in a folder that exists.", code="bad_output")
    if target.is_file() and (
        _is_open_as(0, target) or any(os.path.exists(source) and target.samefile(source) for source in inputs)
    ):
        raise InputError(f"{path} is an input, and would be overwritten. Name another file.", code="bad_output")


def _is_open_as(descriptor: int, path: PathLike) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    except OSError:
        return False


def write_text(path: PathLike, parts: Iterable[str], inputs: Iterable[PathLike] = ()) -> None:
    """Write UTF-8. A lone surrogate becomes its backslash escape, which is also its form in JSON."""
    write_bytes(path, (part.encode(errors="backslashreplace") for part in parts), inputs)


def write_bytes(path: PathLike, parts: Iterable[bytes], inputs: Iterable[PathLike] = ()) -> None:
    check_output(path, inputs)
    try:
        if stream := _stream_at(path):
            with stream:
                stream.writelines(parts)
        else:
            _replace(Path(path).resolve(), parts)
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"{path} could not be written ({error.strerror}). Free some space, or name another file."
        raise InputError(message, code="bad_output", path=str(path)) from None


def _stream_at(path: PathLike) -> BinaryIO | None:
    """A pipe, a device, or a file that the shell has opened for us, such as a log. None of them may be replaced."""
    for descriptor in (1, 2):
        if _is_open_as(descriptor, path):
            return open(descriptor, "wb", closefd=False)
    is_descriptor = Path(path).parent.resolve() == Path("/dev/fd").resolve()
    return open(path, "ab") if os.path.exists(path) and (is_descriptor or not os.path.isfile(path)) else None


def _replace(target: Path, parts: Iterable[bytes]) -> None:
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("wb") as file:
            if target.exists():  # before any text is in it, since the old file may be private
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


# From bytes to text. Unicode is read as it is, and any other encoding must be named.

ENCODING = "encoding"
"""The code of an error about the encoding."""


def open_text(stream: io.BufferedReader, encoding: str | None = None) -> io.TextIOWrapper:
    """Lines keep their ends, and bad bytes become what `damage` finds."""
    unicode = json.detect_encoding(stream.peek())
    try:  # a file that starts with a byte-order mark has named its own encoding
        return io.TextIOWrapper(stream, encoding if encoding and unicode == "utf-8" else unicode, "surrogateescape", "")
    except (LookupError, ValueError):
        message = f"there is no encoding {brief(encoding)}. Try gb18030 or cp1252."
        raise InputError(message, code=ENCODING) from None


def undecodable(encoding: str) -> InputError:
    return InputError(
        f"it holds bytes that are not {encoding} text, or was cut off inside a character. Save the file as UTF-8, or "
        "name its encoding. For a file from Excel, try --encoding gb18030 (Chinese) or --encoding cp1252 (Western).",
        code=ENCODING,
    )


def not_unicode() -> InputError:
    """For a file other than the predictions."""
    return InputError(
        "it is not Unicode text. Save it as UTF-8: --encoding is only for the predictions.", code=ENCODING
    )


def damage(text: str, encoding: str) -> InputError | None:
    try:
        text.encode()
    except UnicodeEncodeError:
        return undecodable(encoding)
    return None


def read_text(path: PathLike) -> str:
    try:
        data = Path(path).read_bytes()
        return data.decode(json.detect_encoding(data))
    except OSError as error:
        raise unreadable(path, error) from None
    except UnicodeError:
        raise not_unicode().at(str(path)) from None


def start_of(data: bytes) -> str:
    """The first bytes of a file as text, for telling what kind of file it is."""
    return data.decode(json.detect_encoding(data), errors="replace")


def parse_json(text: str | bytes, origin: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON ({error}). Write it again.", code="bad_json").at(origin) from None


def read_json(path: PathLike) -> object:
    return parse_json(read_text(path), str(path))


# Reading pickles that hold plain data, without running any code.


class _NoGlobals(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it asks to load {module}.{name}, and only plain data is read")


def load_plain_pickle(data: bytes) -> Any:
    """The lists, dicts, strings and numbers in a pickle. Any class or function in it is refused."""
    # Given a stream that it can look ahead in, pickle reads its old text form several times faster.
    return _NoGlobals(io.BufferedReader(io.BytesIO(data))).load()


# People publish reports, so the paths in them are relative to the input, and say nothing of the machine.


@dataclass(frozen=True)
class RelativePaths:
    """Rewrites the paths in a message, which are spelt as the caller gave them."""

    starts: tuple[tuple[str, str], ...] = ()
    """Each way in which a path may start, with what stands in its place."""

    @classmethod
    def to(cls, inputs: Sequence[Path], others: Iterable[Path] = ()) -> RelativePaths:
        """Relative to the input's folder, which keeps its name if there are several. The `others` keep only theirs."""
        folders = list(dict.fromkeys(path if os.path.isdir(path) else path.parent for path in inputs))
        names = [folder.name if len(folders) > 1 else "." for folder in folders]
        if len(set(names)) < len(names):
            with suppress(ValueError):  # they are on several drives
                root = os.path.commonpath(list(map(os.path.abspath, folders)))
                names = [os.path.relpath(folder, root) for folder in folders]
        starts = {path.parent: "." for path in others if _leaves_this_folder(path)}
        for folder, name in zip(folders, names, strict=True):  # a run's own results may lie in a folder above it
            above = filter(_leaves_this_folder, folder.parents)
            starts.update((parent, os.path.normpath(Path(name, *[".."] * up))) for up, parent in enumerate(above, 1))
        starts.update(zip(folders, names, strict=True))
        named = ((folder, shown) for folder, shown in starts.items() if folder.name)
        return cls(tuple((f"{folder}{os.sep}", "" if shown == "." else shown + os.sep) for folder, shown in named))

    def __call__(self, text: str) -> str:
        if not (starts := {start: shown for start, shown in self.starts if start in text}):
            return text
        longest_first = "|".join(map(re.escape, sorted(starts, key=len, reverse=True)))
        return re.sub(rf"(?<![\w./\\-])(?:{longest_first})", lambda found: starts[found[0]], text)


def _leaves_this_folder(path: Path) -> bool:
    return path.is_absolute() or ".." in path.parts
