"""A sentence-transformers model by name or folder, loaded when first needed."""

from __future__ import annotations

import functools
import hashlib
from pathlib import Path
from typing import Any

from lbmetrics.errors import InputError, import_extra

OFFICIAL_MODEL = "Qwen/Qwen3-Embedding-8B"


class SentenceModel:
    def __init__(self, name: str) -> None:
        self._source = self.signature_name = self.cache_key = OFFICIAL_MODEL if name == "official" else name
        self._model: Any = None
        folder = Path(self._source)
        if name and folder.is_dir():
            # Checkpoints get overwritten in place, so the cache key follows the files.
            files = sorted((str(path), path.stat().st_mtime_ns) for path in folder.resolve().rglob("*"))
            self.signature_name = folder.resolve().name
            self.cache_key = f"{self.signature_name}@{hashlib.sha256(repr(files).encode()).hexdigest()[:16]}"

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_model": None}

    def encode(self, texts: list[str]) -> Any:
        if self._model is None:
            self._model = _load(self._source, self.cache_key)
        return self._model.encode(texts, batch_size=len(texts), show_progress_bar=False)


@functools.lru_cache(maxsize=1)  # or `score(..., embedder=name)` in a loop would load the model for every row
def _load(source: str, version: str) -> Any:
    library = import_extra("sentence_transformers", "sentence-transformers", "An embedder given by name")
    try:
        model = library.SentenceTransformer(source)
    except (OSError, ValueError) as error:
        raise InputError(f"The embedding model {source} did not load: {error} Check its name or folder.") from error
    if source == OFFICIAL_MODEL:
        model.tokenizer.padding_side = "left"  # as the benchmark sets it up; it passes no prompt either
    return model
