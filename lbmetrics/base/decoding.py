"""From bytes to text, in the encodings that we promise to recognise."""

from __future__ import annotations

import codecs
import io
import json
import math
import re
from pathlib import Path
from typing import Any

from lbmetrics.base.files import PathLike
from lbmetrics.errors import InputError, brief, unreadable

BYTE_ORDER_MARK = "\ufeff"
BYTES_LOOKED_AHEAD = 2**22
# Encodings that Windows saves by default. A tie goes to the earlier one.
# Korean's cp949 is left out, because it wins on some real Chinese replies.
_CANDIDATES = ["cp1252", "gb18030", "big5", "cp932"]
# One long sample, however untidy: a model's replies are no ordinary prose.
_CLOSE_LOOK: dict[str, Any] = {"steps": 1, "chunk_size": 10_000, "threshold": math.inf, "preemptive_behaviour": False}


def open_text(stream: io.BufferedReader, encoding: str | None = None) -> io.TextIOWrapper:
    """The text after any byte-order mark. Lines keep their ends, and bad bytes become what `damage` finds."""
    encoding = encoding or encoding_of(stream.peek())
    try:
        reads_its_own_mark = bool("".encode(encoding))  # as utf-16 does, which needs it for the order of its bytes
        if not reads_its_own_mark and stream.peek().startswith(mark := BYTE_ORDER_MARK.encode(encoding, "ignore")):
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
    except UnicodeDecodeError:
        return "gb18030" if _reads_best_as_chinese(head) else encoding
    return encoding


def _reads_best_as_chinese(head: bytes) -> bool:
    """Much text in the other candidates is valid GB18030 too. Where one of them wins, the file is refused."""
    from charset_normalizer import from_bytes

    *words, last = re.split(rb"[\0-/]+", head)  # the last may be cut off inside a character
    sample = b" ".join(word for word in words if not word.isascii()) or last
    readings = from_bytes(sample, cp_isolation=_CANDIDATES, **_CLOSE_LOOK)
    mess = {reading.encoding: reading.chaos for reading in readings}
    return min(_CANDIDATES, key=lambda candidate: mess.get(candidate, math.inf)) == "gb18030"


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
