"""Any source of embeddings behind one interface, with batching and caches."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.fingerprints import fingerprint
from lbmetrics.base.locks import ProcessLock
from lbmetrics.embedding.batches import Limits, by_length
from lbmetrics.embedding.cache import Cache, Vector, open_cache
from lbmetrics.embedding.sentence_model import OFFICIAL_DTYPE, LeftPadded, SentenceModel, dtype_of, with_dtype
from lbmetrics.errors import InputError, brief

Group = tuple[str, ...]
"""Texts that the official scorer embeds in one call: a prediction, or a row's references."""

_REMEMBERED_BYTES = 128 * 2**20  # a training loop never stops bringing new texts


class Embedder:
    """An embedding model, which embeds each distinct text once.

    Args:
        model: A function from a list of texts to their vectors, an object with such an `encode` method, or the name or
            folder of a sentence-transformers model. `"official"` is Qwen/Qwen3-Embedding-8B. It runs in float32,
            unless the name ends in `@bfloat16` or `@float16`.
        name: What signatures and the cache call the model. To be cached, a function or an object needs one.
        cache: A folder that keeps vectors between runs.
        batch_size: The most texts that the model is given at once.
        batch_tokens: The most tokens that it is given at once, padding included. A longer text goes by itself.

    >>> Embedder(lambda texts: [[len(text), 1] for text in texts], name="lengths")
    <Embedder lengths>
    """

    def __init__(
        self,
        model: Any,
        *,
        name: str | None = None,
        cache: str | os.PathLike[str] | None = None,
        batch_size: int = 32,
        batch_tokens: int = 16384,
    ) -> None:
        if isinstance(model, str) and model == "stored":
            raise InputError("Stored scores are in a run's files, so only a whole run can be scored with them.")
        if isinstance(model, str | os.PathLike):
            model = SentenceModel(os.fspath(model))
        if not hasattr(model, "encode") and not callable(model):
            raise InputError(f"The embedder is {brief(model)}. Give a model name, a function or an object with encode.")
        for option, limit in (("batch_size", batch_size), ("batch_tokens", batch_tokens)):
            if limit < 1:
                raise InputError(f"{option} is {limit}. Give 1 or more.")
        key, dtype = name or getattr(model, "cache_key", None), dtype_of(model)
        if cache is not None and key is None:
            raise InputError("A cache is keyed by the model's name, and this embedder has none. Pass name=.")
        self.cache_key: str | None = key and with_dtype(key, dtype)
        self.name: str = with_dtype(name or getattr(model, "signature_name", None) or _describe(model), dtype)
        pads_on_the_left = getattr(getattr(model, "tokenizer", None), "padding_side", "") == "left"
        if pads_on_the_left and hasattr(model, "max_seq_length"):
            model = LeftPadded(model)
        self._model, self._cache, self._limits = model, cache, Limits(batch_size, batch_tokens)
        self._remembered: dict[str, Vector] = {}
        self._lock = ProcessLock()

    def __repr__(self) -> str:
        return f"<Embedder {self.name}>"

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_remembered": {}}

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
            vectors = self._sound(cache, groups)
            for batch in self._embed(groups, {**known, **vectors}):
                cache.put(batch)  # at once, so that an interrupted run keeps its work
                vectors.update(batch)
            return vectors

    def _sound(self, cache: Cache, groups: list[dict[str, str]]) -> dict[str, Vector]:
        """The cached vectors that need not be made again."""
        vectors = cache.get(key for texts in groups for key in texts)
        if isinstance(self._model, SentenceModel) and self._model.dtype == OFFICIAL_DTYPE:
            # lbmetrics 0.1.0 could store bfloat16 under this key. Such numbers have nothing in their last 16 bits.
            vectors = {key: vector for key, vector in vectors.items() if (vector.view("<u4") & 0xFFFF).any()}
        size = cache.usual_size()  # any other was cut short
        return {key: vector for key, vector in vectors.items() if len(vector) == size}

    def _embed(self, groups: list[dict[str, str]], known: Mapping[str, Vector]) -> Iterator[dict[str, Vector]]:
        groups = [texts for texts in groups if texts.keys() - known.keys()]
        if isinstance(self._model, LeftPadded):
            batches = list(self._model.batches(groups, self._limits))
        else:
            new = {key: text for texts in groups for key, text in texts.items() if key not in known}
            batches = list(by_length(new, self._limits))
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
    if isinstance(loaded_from, str):
        return loaded_from
    name = getattr(model, "__name__", type(model).__name__)
    return (
        f"custom({name})"
        if hasattr(model, "encode")
        else f"custom({name}:{fingerprint(model, with_collections=False)})"
    )


def as_embedder(embedder: object) -> Embedder:
    return embedder if isinstance(embedder, Embedder) else Embedder(embedder)
