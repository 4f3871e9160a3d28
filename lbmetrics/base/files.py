"""Writing files whole or not at all, and never over an input."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from lbmetrics.errors import InputError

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
