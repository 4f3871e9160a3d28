"""From bytes to text. Unicode is read as it is, and any other encoding must be named."""

from __future__ import annotations

import io
import json
from pathlib import Path

from lbmetrics.base.files import PathLike
from lbmetrics.errors import InputError, brief, unreadable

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
