"""From bytes to text, in the encodings that we promise to recognise."""

from __future__ import annotations

import codecs
import io
import json
import math
from pathlib import Path
from typing import Any

from lbmetrics.base.files import PathLike
from lbmetrics.errors import InputError, brief, unreadable

BYTE_ORDER_MARK = "\ufeff"
BYTES_LOOKED_AHEAD = 2**22
# One long sample, however untidy: a model's replies are no ordinary prose.
_CLOSE_LOOK: dict[str, Any] = {"steps": 1, "chunk_size": 10_000, "threshold": math.inf, "preemptive_behaviour": False}


def open_text(stream: io.BufferedReader, encoding: str | None = None) -> io.TextIOWrapper:
    """The text after any byte-order mark. Lines keep their ends, and bad bytes become what `damage` finds."""
    encoding = encoding or encoding_of(stream.peek())
    try:
        if stream.peek().startswith(mark := BYTE_ORDER_MARK.encode(encoding, "ignore")):
            stream.read(len(mark))
        return io.TextIOWrapper(stream, encoding, "surrogateescape", newline="")
    except (LookupError, ValueError):
        message = f"there is no encoding {brief(encoding)}. Try utf-8, utf-16 or gb18030."
        raise InputError(message, code="encoding") from None


def encoding_of(head: bytes) -> str:
    """Sound Unicode is never guessed at, since charset-normalizer takes some UTF-8 replies for Chinese."""
    encoding = json.detect_encoding(head)
    try:
        codecs.getincrementaldecoder(encoding)().decode(head)
    except UnicodeDecodeError as error:
        from charset_normalizer import from_bytes

        lines = head[head.rfind(b"\n", 0, error.start) + 1 :]
        # Much cp1252 is valid GB18030 too. As a rival it wins there, and the file is then refused and not misread.
        best = from_bytes(lines.rpartition(b"\n")[0] or lines, cp_isolation=["gb18030", "cp1252"], **_CLOSE_LOOK).best()
        return "gb18030" if best and best.encoding == "gb18030" else encoding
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
                return text.read()
    except OSError as error:
        raise unreadable(path, error) from None
    except UnicodeError:
        raise undecodable(text.encoding).at(str(path)) from None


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
