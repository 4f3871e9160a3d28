"""Any source of embeddings behind one interface, with batching and caches."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbmetrics.errors import InputError, brief

Vector = NDArray[np.float32]

_REMEMBERED_BYTES = 128 * 2**20  # a training loop never stops bringing new texts


class Embedder:
    """An embedding model, which embeds each distinct text once.

    `model` is a function from a list of texts to their vectors, an object with such an `encode` method, or the name or
    folder of a sentence-transformers model (`"official"` is Qwen/Qwen3-Embedding-8B). `cache` is a folder that keeps
    vectors between runs. `name` goes into signatures and keys the cache; to be cached, a function or an object
    needs one.
    """

    def __init__(
        self, model: Any, *, name: str | None = None, cache: str | os.PathLike[str] | None = None, batch_size: int = 32
    ) -> None:
        if isinstance(model, str | os.PathLike):
            from lbmetrics.embedding.sentence_model import SentenceModel

            model = SentenceModel(os.fspath(model))
        if not hasattr(model, "encode") and not callable(model):
            raise InputError(f"The embedder is {brief(model)}. Give a model name, a function or an object with encode.")
        if batch_size < 1:
            raise InputError(f"batch_size is {batch_size}. Give 1 or more.")
        self._cache_key = name or getattr(model, "cache_key", None)
        if cache is not None and self._cache_key is None:
            raise InputError("A cache is keyed by the model's name, and this embedder has none. Pass name=.")
        self.name: str = name or getattr(model, "signature_name", None) or _describe(model)
        self._model, self._cache, self._batch_size = model, cache, batch_size
        self._remembered: dict[str, Vector] = {}
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        return f"<Embedder {self.name}>"

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_remembered": {}, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def unit_vectors(self, texts: Iterable[str]) -> dict[str, NDArray[np.float64]]:
        """Each distinct text's embedding, scaled to length 1. A zero vector stays zero."""
        wanted = list(dict.fromkeys(texts))
        with self._lock:  # fast tokenizers are not safe in threads
            vectors = {text: self._remembered.pop(text) for text in wanted if text in self._remembered}
            vectors.update(self._fetch([text for text in wanted if text not in vectors]))
            if len({len(vector) for vector in vectors.values()}) > 1:
                raise InputError(f"{self.name} gave vectors of different sizes. Give each model a name of its own.")
            self._remember(vectors)
        wide = {text: vector.astype(np.float64) for text, vector in vectors.items()}
        return {text: vector / (np.linalg.norm(vector) or 1.0) for text, vector in wide.items()}

    def _remember(self, vectors: dict[str, Vector]) -> None:
        self._remembered.update(vectors)
        size = sum(vector.nbytes + len(text) for text, vector in vectors.items()) // max(len(vectors), 1)
        excess = len(self._remembered) - _REMEMBERED_BYTES // max(size, 1)
        if excess > 0:
            for text in list(self._remembered)[:excess]:  # the least recently used
                del self._remembered[text]

    def _fetch(self, texts: list[str]) -> dict[str, Vector]:
        if self._cache is None or not texts:
            return self._embed(texts, lambda batch: None)
        from lbmetrics.embedding.cache import open_cache

        with open_cache(self._cache, str(self._cache_key)) as cache:
            vectors = cache.get(texts)
            return vectors | self._embed([text for text in texts if text not in vectors], cache.put)

    def _embed(self, texts: list[str], on_batch: Callable[[dict[str, Vector]], None]) -> dict[str, Vector]:
        encode = getattr(self._model, "encode", self._model)
        texts = sorted(texts, key=len)  # texts of a like length need less padding
        vectors: dict[str, Vector] = {}
        for start in range(0, len(texts), self._batch_size):
            batch = texts[start : start + self._batch_size]
            # Tokenizers and servers refuse lone surrogates.
            output = encode([text.encode(errors="replace").decode() for text in batch])
            embedded = dict(zip(batch, self._checked(output, len(batch)), strict=True))
            on_batch(embedded)
            vectors.update(embedded)
        return vectors

    def _checked(self, output: Any, size: int) -> Vector:
        cure = "An embedder must give one finite vector for each text."
        try:
            matrix = np.array(output.tolist() if hasattr(output, "detach") else output, dtype=np.float32)
        except (TypeError, ValueError):
            raise InputError(f"{self.name} gave {brief(output)}. {cure}") from None
        if matrix.ndim != 2 or len(matrix) != size or not matrix.size:
            raise InputError(f"{self.name} gave an array of shape {matrix.shape} for {size} texts. {cure}")
        if not np.isfinite(matrix).all():
            raise InputError(f"{self.name} gave NaN or infinity. {cure}")
        return matrix


def _describe(model: Any) -> str:
    # A loaded sentence-transformers model knows where it came from.
    loaded_from = getattr(getattr(model, "model_card_data", None), "base_model", None)
    return (
        loaded_from if isinstance(loaded_from, str) else f"custom({getattr(model, '__name__', type(model).__name__)})"
    )


def as_embedder(embedder: Any) -> Embedder:
    return embedder if isinstance(embedder, Embedder) else Embedder(embedder)
