"""From bytes to text, in the encodings that we promise to recognise."""

from __future__ import annotations

import codecs
import io
import json
from pathlib import Path

from lbmetrics.base.files import PathLike
from lbmetrics.errors import InputError, brief, unreadable

BYTE_ORDER_MARK = "\ufeff"
BYTES_LOOKED_AHEAD = 2**22


def open_text(stream: io.BufferedReader, encoding: str | None = None) -> io.TextIOWrapper:
    """Lines keep their ends. Bytes that do not decode become lone surrogates, which `damage` finds."""
    head = stream.peek()
    try:
        return io.TextIOWrapper(stream, encoding or _detected(head), "surrogateescape", newline="")
    except (LookupError, ValueError):
        message = f"there is no encoding {brief(encoding)}. Try utf-8, utf-16 or gb18030."
        raise InputError(message, code="encoding") from None


def _detected(head: bytes) -> str:
    """chardet is asked only about bytes that are not Unicode, since loading its models is a sixth of a run's time."""
    encoding = json.detect_encoding(head)  # by the byte-order mark, or by UTF-16's zero bytes
    try:
        codecs.getincrementaldecoder(encoding)().decode(head)
    except UnicodeDecodeError as error:
        import chardet

        line = head.rfind(b"\n", 0, error.start) + 1
        found = chardet.detect(head[line:], include_encodings=(encoding, "gb18030"), no_match_encoding=encoding)
        return (found["encoding"] or encoding).lower()
    return encoding


def undecodable(encoding: str) -> InputError:
    return InputError(
        f"it holds bytes that are not {encoding} text, or was cut off inside a character. "
        "Save the file as UTF-8, or name its encoding with --encoding (cp1252, say).",
        code="encoding",
    )


def damage(text: str, encoding: str) -> InputError | None:
    try:
        text.encode()
    except UnicodeEncodeError:
        return undecodable(encoding)
    return None


def read_text(path: PathLike) -> str:
    try:
        with Path(path).open("rb", buffering=BYTES_LOOKED_AHEAD) as file:
            assert isinstance(file, io.BufferedReader)
            with open_text(file) as text:
                return text.read().removeprefix(BYTE_ORDER_MARK)
    except OSError as error:
        raise unreadable(path, error) from None
    except UnicodeError:
        raise undecodable(text.encoding).at(str(path)) from None


def parse_json(text: str | bytes, origin: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid JSON ({error}). Write it again.", code="bad_json").at(origin) from None


def read_json(path: PathLike) -> object:
    return parse_json(read_text(path), str(path))
