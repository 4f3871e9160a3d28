"""Any source of embeddings behind one interface, with batching and caches."""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbmetrics.embedding.cache import Vector, open_cache
from lbmetrics.embedding.sentence_model import LeftPadded, SentenceModel
from lbmetrics.errors import InputError, brief

Group = tuple[str, ...]
"""Texts that the official scorer embeds in one call: a prediction, or a row's references."""

_REMEMBERED_BYTES = 128 * 2**20  # a training loop never stops bringing new texts


class Embedder:
    """An embedding model, which embeds each distinct text once.

    Args:
        model: A function from a list of texts to their vectors, an object with such an `encode` method, or the name or
            folder of a sentence-transformers model. `"official"` is Qwen/Qwen3-Embedding-8B.
        name: What signatures and the cache call the model. To be cached, a function or an object needs one.
        cache: A folder that keeps vectors between runs.
        batch_size: The most texts that the model is given at once.

    >>> Embedder(lambda texts: [[len(text), 1] for text in texts], name="lengths")
    <Embedder lengths>
    """

    def __init__(
        self, model: Any, *, name: str | None = None, cache: str | os.PathLike[str] | None = None, batch_size: int = 32
    ) -> None:
        if isinstance(model, str) and model == "stored":
            raise InputError("Stored scores are in a run's files, so only a whole run can be scored with them.")
        if isinstance(model, str | os.PathLike):
            model = SentenceModel(os.fspath(model))
        if not hasattr(model, "encode") and not callable(model):
            raise InputError(f"The embedder is {brief(model)}. Give a model name, a function or an object with encode.")
        if batch_size < 1:
            raise InputError(f"batch_size is {batch_size}. Give 1 or more.")
        self.cache_key: str | None = name or getattr(model, "cache_key", None)
        if cache is not None and self.cache_key is None:
            raise InputError("A cache is keyed by the model's name, and this embedder has none. Pass name=.")
        self.name: str = name or getattr(model, "signature_name", None) or _describe(model)
        pads_on_the_left = getattr(getattr(model, "tokenizer", None), "padding_side", "") == "left"
        if pads_on_the_left and hasattr(model, "max_seq_length"):
            model = LeftPadded(model)
        self._model, self._cache, self._batch_size = model, cache, batch_size
        self._remembered: dict[str, Vector] = {}
        self._lock = threading.Lock()

    def __repr__(self) -> str:
        return f"<Embedder {self.name}>"

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_remembered": {}, "_lock": None}

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state, _lock=threading.Lock())

    def unit_vectors(self, groups: Iterable[Group]) -> dict[Group, NDArray[np.float64]]:
        """For each group, its texts' embeddings scaled to length 1. A zero vector stays zero."""
        keyed = {group: self._keyed(group) for group in dict.fromkeys(groups)}
        with self._lock:  # fast tokenizers are not safe in threads
            wanted = {key for texts in keyed.values() for key in texts}
            vectors = {key: self._remembered.pop(key) for key in wanted if key in self._remembered}
            vectors.update(self._fetch([texts for texts in keyed.values() if texts.keys() - vectors.keys()], vectors))
            if len({len(vector) for vector in vectors.values()}) > 1:
                raise InputError(f"{self.name} gave vectors of different sizes. Give each model a name of its own.")
            self._remember(vectors)
        found = {}
        for group, texts in keyed.items():
            matrix = np.array([vectors[key] for key in texts], dtype=np.float64)
            lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
            found[group] = matrix / np.where(lengths, lengths, 1.0)
        return found

    def _keyed(self, group: Group) -> dict[str, str]:
        """A group's texts by their keys in the caches."""
        company = repr(sorted(set(group))) if isinstance(self._model, LeftPadded) and len(set(group)) > 1 else ""
        prefix = company and hashlib.sha256(company.encode()).hexdigest() + "\0"
        # Tokenizers and servers refuse lone surrogates.
        return {prefix + text: text.encode(errors="replace").decode() for text in group}

    def _remember(self, vectors: dict[str, Vector]) -> None:
        self._remembered.update(vectors)
        size = sum(vector.nbytes + len(text) for text, vector in vectors.items()) // max(len(vectors), 1)
        excess = len(self._remembered) - _REMEMBERED_BYTES // max(size, 1)
        if excess > 0:
            for text in list(self._remembered)[:excess]:  # the least recently used
                del self._remembered[text]

    def _fetch(self, groups: list[dict[str, str]], known: Mapping[str, Vector]) -> dict[str, Vector]:
        if self._cache is None or not groups:
            return dict(entry for batch in self._embed(groups, known) for entry in batch.items())

        with open_cache(self._cache, str(self.cache_key)) as cache:
            vectors = cache.get(key for texts in groups for key in texts)
            for batch in self._embed(groups, {**known, **vectors}):
                cache.put(batch)  # at once, so that an interrupted run keeps its work
                vectors.update(batch)
            return vectors

    def _embed(self, groups: list[dict[str, str]], known: Mapping[str, Vector]) -> Iterator[dict[str, Vector]]:
        groups = [texts for texts in groups if texts.keys() - known.keys()]
        if isinstance(self._model, LeftPadded):
            batches = list(self._model.batches(groups, self._batch_size))
        else:
            new = {key: text for texts in groups for key, text in texts.items() if key not in known}
            entries = sorted(new.items(), key=lambda entry: len(entry[1]))  # like lengths need less padding
            batches = [dict(entries[at : at + self._batch_size]) for at in range(0, len(entries), self._batch_size)]
        encode = getattr(self._model, "encode", self._model)
        for batch in batches:
            yield dict(zip(batch, self._checked(encode(list(batch.values())), len(batch)), strict=True))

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


def _describe(model: object) -> str:
    # A loaded sentence-transformers model knows where it came from.
    loaded_from = getattr(getattr(model, "model_card_data", None), "base_model", None)
    return (
        loaded_from if isinstance(loaded_from, str) else f"custom({getattr(model, '__name__', type(model).__name__)})"
    )


def as_embedder(embedder: object) -> Embedder:
    return embedder if isinstance(embedder, Embedder) else Embedder(embedder)
