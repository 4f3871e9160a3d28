"""Embeddings kept on disk: one SQLite file in a folder that the caller names, keyed by model and text."""

from __future__ import annotations

import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lbmetrics.errors import InputError

Vector = NDArray[np.float32]
FORMAT_VERSION = 1
_STORED_AS = "<f4"
_WHOLE = "typeof(vector) = 'blob' AND length(vector) > 0 AND length(vector) % 4 = 0"


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()


@dataclass(frozen=True)
class Cache:
    database: sqlite3.Connection
    model: str

    def get(self, texts: Iterable[str]) -> dict[str, Vector]:
        """A damaged vector is left out, so that its text is embedded again."""
        query = f"SELECT vector FROM embeddings WHERE model = ? AND text_sha256 = ? AND {_WHOLE}"
        rows = {text: self.database.execute(query, (self.model, _digest(text))).fetchone() for text in texts}
        vectors = {text: np.frombuffer(row[0], dtype=_STORED_AS) for text, row in rows.items() if row}
        return {text: vector for text, vector in vectors.items() if np.isfinite(vector).all()}

    def usual_size(self) -> int:
        """The size of most of the model's vectors. The first hundred tell, so a large cache costs no more."""
        query = (
            f"SELECT size FROM (SELECT length(vector) / 4 AS size FROM embeddings WHERE model = ? AND {_WHOLE}"
            " LIMIT 100) GROUP BY size ORDER BY count(*) DESC, size DESC"
        )
        row = self.database.execute(query, (self.model,)).fetchone()
        return int(row[0]) if row else 0

    def put(self, vectors: Mapping[str, Vector]) -> None:
        rows = [(self.model, _digest(text), vector.astype(_STORED_AS).tobytes()) for text, vector in vectors.items()]
        with self.database:
            self.database.executemany("INSERT OR REPLACE INTO embeddings VALUES (?, ?, ?)", rows)


@contextmanager
def open_cache(folder: str | os.PathLike[str], model: str) -> Iterator[Cache]:
    path = Path(folder) / "embeddings.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder} cannot be the embedding cache ({error.strerror}). Name another folder.") from None
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(f"{path} is from a newer lbmetrics. Upgrade, or name another cache folder.")
            if not version:
                database.executescript(
                    "CREATE TABLE IF NOT EXISTS embeddings"
                    " (model TEXT, text_sha256 BLOB, vector BLOB, PRIMARY KEY (model, text_sha256));"
                    f" PRAGMA user_version = {FORMAT_VERSION};"
                )
            yield Cache(database, model)
    except sqlite3.Error as error:
        raise InputError(f"{path} cannot be used as a cache ({error}). Delete it, or name another folder.") from None
