"""From bytes to text, a chunk at a time: gzip, byte-order marks, UTF-16 and GB18030."""

from __future__ import annotations

import codecs
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain

from lbmetrics.errors import InputError, brief
from lbmetrics.reading import limits

CHUNK = 2**20
GZIP_MAGIC = b"\x1f\x8b"
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    ("\ufeff".encode("gb18030"), "gb18030"),
)


def gunzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The contents of one or more gzip members."""
    inflater, compressed, expanded = zlib.decompressobj(wbits=31), 0, 0
    try:
        for data in chunks:
            while data := data.lstrip(b"\0") if inflater.eof else data:  # tapes and tar pad with zeros
                if inflater.eof:
                    inflater = zlib.decompressobj(wbits=31)
                output = inflater.decompress(data, CHUNK)
                rest = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
                compressed, expanded, data = compressed + len(data) - len(rest), expanded + len(output), rest
                limits.check_expansion(expanded, compressed)
                yield output
        yield inflater.flush()
    except zlib.error as error:
        raise InputError(f"its gzip data is damaged ({error}). Copy or compress the file again.") from None
    if not inflater.eof:
        raise InputError("its gzip data is cut off. Copy the file again, or rescue what is there with `zcat`.")


class Text:
    """The text of a stream of bytes. Bytes that do not decode become lone surrogates, which `damage` finds."""

    def __init__(self, chunks: Iterable[bytes], encoding: str | None) -> None:
        self._chunks, self._encoding, self._damaged = filter(None, chunks), encoding, False

    def __iter__(self) -> Iterator[str]:
        at_start = True
        for text in self._decoded():
            if text:
                yield text.removeprefix("\ufeff") if at_start else text
                at_start = False

    def damage(self, text: str) -> InputError | None:
        if self._damaged and re.search("[\udc80-\udcff]", text):
            return InputError(
                f"it holds bytes that are not {self._encoding} text, or was cut off inside a character. "
                "Save the file as UTF-8, or name its encoding with --encoding (cp1252, say)."
            )
        return None

    def _decoded(self) -> Iterator[str]:
        first = next(self._chunks, b"")
        self._encoding = self._encoding or _declared_encoding(first)
        chunks = chain([first], self._chunks)
        if self._encoding is None:
            for data in chunks:  # ASCII reads the same in each candidate, so the choice can wait
                if not data.isascii():
                    data += next(chunks, b"")
                    self._encoding, chunks = _likely_encoding(data), chain([data], chunks)
                    break
                yield data.decode("ascii")
        try:
            "".encode(self._encoding or "utf-8")  # refuses codecs that are not text encodings, such as zlib
            decoder = codecs.getincrementaldecoder(self._encoding or "utf-8")()
        except (LookupError, ValueError):
            raise InputError(f"there is no encoding {brief(self._encoding)}. Try utf-8, utf-16 or gb18030.") from None
        for data in chain(chunks, [b""]):
            yield self._decode(decoder, data)

    def _decode(self, decoder: codecs.IncrementalDecoder, data: bytes) -> str:
        state = decoder.getstate()
        try:
            return decoder.decode(data, final=not data)
        except UnicodeError:
            if self._damaged:
                raise InputError(f"it is not valid {self._encoding} text. Save it as UTF-8.") from None
            self._damaged, decoder.errors = True, "surrogateescape"
            decoder.setstate(state)
            return self._decode(decoder, data)


def _declared_encoding(head: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero bytes of the ASCII that JSON and headers start with.
    if len(head) >= 4 and head[0] != head[1]:
        if head[1] == head[3] == 0:
            return "utf-16-le"
        if head[0] == head[2] == 0:
            return "utf-16-be"
    return None


def _likely_encoding(data: bytes) -> str:
    """UTF-8, unless the bytes fail as that and read as everyday Chinese in GB18030."""
    try:
        codecs.utf_8_decode(data, "strict", False)
        return "utf-8"
    except UnicodeDecodeError:
        pass
    as_utf8 = re.sub("[\0-\x7f]+", "", data.decode(errors="replace"))
    if as_utf8.count("\ufffd") * 5 < len(as_utf8):
        return "utf-8"  # with a little damage
    # Accented Latin-1 letters also pair up into GB18030 characters, but into rare ones that GB2312 lacks.
    foreign = re.sub("[\0-\x7f]+", "", data.decode("gb18030", errors="replace"))
    everyday = len(foreign.encode("gb2312", errors="ignore")) // 2
    return "gb18030" if everyday * 2 > len(foreign) and foreign.count("\ufffd") <= 1 + len(foreign) // 100 else "utf-8"


def lines(chunks: Iterable[str]) -> Iterator[str]:
    """Lines with their ends, which are LF, CRLF or CR. Unlike `str.splitlines`, it leaves U+2028 and its kin alone."""
    pending: list[str] = []
    size, number, held = 0, 1, ""
    for chunk in chunks:
        chunk, held = held + chunk, ""
        if "\r" in chunk:
            if chunk.endswith("\r"):  # its LF may be in the next chunk
                chunk, held = chunk[:-1], "\r"
            *whole, rest = re.split(r"(?<=\n)|(?<=\r)(?!\n)", chunk)
        else:
            *whole, rest = chunk.split("\n")
            whole = [line + "\n" for line in whole]
        if whole:
            whole[0] = "".join([*pending, whole[0]])
            pending, size, number = [], 0, number + len(whole)
            yield from whole
        pending.append(rest)
        if (size := size + len(rest)) > limits.ROW_CHARACTERS:
            raise limits.too_long(number)
    if last := "".join(pending) + held:
        yield last
