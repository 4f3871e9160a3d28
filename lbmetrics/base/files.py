"""Writing files whole or not at all, and never over an input."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from lbmetrics.errors import InputError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before any long work, a path that could not or must not be written."""
    target = Path(path)
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"{path} cannot be written. Name a file in a folder that exists.", code="bad_output")
    if target.is_file() and any(os.path.exists(source) and target.samefile(source) for source in inputs):
        raise InputError(f"{path} is an input, and would be overwritten. Name another file.", code="bad_output")


def write_text(path: PathLike, parts: Iterable[str], inputs: Iterable[PathLike] = ()) -> None:
    """Write UTF-8. A lone surrogate becomes its backslash escape, which is also its form in JSON."""
    write_bytes(path, (part.encode(errors="backslashreplace") for part in parts), inputs)


def write_bytes(path: PathLike, parts: Iterable[bytes], inputs: Iterable[PathLike] = ()) -> None:
    check_output(path, inputs)
    is_stream = os.path.exists(path) and not os.path.isfile(path)  # a pipe or a device must not be replaced
    target = Path(path) if is_stream else Path(path).resolve()
    draft = target if is_stream else target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("wb") as file:
            file.writelines(parts)
            if not is_stream:
                file.flush()
                os.fsync(file.fileno())
        if not is_stream:
            draft.replace(target)
    except BrokenPipeError:
        raise
    except OSError as error:
        message = f"{path} could not be written ({error.strerror}). Free some space, or name another file."
        raise InputError(message, code="bad_output", path=str(path)) from None
    finally:
        if not is_stream:
            draft.unlink(missing_ok=True)
