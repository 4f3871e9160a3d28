"""The embedder of T4: a model, a function or a server, with its batches and its cache."""

from __future__ import annotations

import functools
import hashlib
import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.arguments import EmbeddingModel
from lbmetrics.base.fingerprints import fingerprint
from lbmetrics.base.threads import ProcessLock
from lbmetrics.errors import InputError, brief, import_extra

# How many texts a model is given at once.

_BYTES_A_TOKEN = 3  # a Chinese character, or a little less than an English token


class Limits(NamedTuple):
    texts: int
    tokens: int

    def allow(self, count: int, width: int) -> bool:
        """Every text is padded to the width of the longest, so that is what each costs."""
        return count <= self.texts and count * width <= self.tokens


def by_length(texts: Mapping[str, str], limits: Limits) -> Iterator[dict[str, str]]:
    """Batches of like lengths, which need less padding. There is no tokenizer to ask, so tokens are estimated."""
    sizes = {key: len(text.encode()) for key, text in texts.items()}
    batch: dict[str, str] = {}
    for key in sorted(sizes, key=sizes.__getitem__):
        if batch and not limits.allow(len(batch) + 1, sizes[key] // _BYTES_A_TOKEN):
            yield batch
            batch = {}
        batch[key] = texts[key]
    if batch:
        yield batch


# Embeddings kept on disk: one SQLite file in a folder that the caller names, keyed by model and text.

Vector = NDArray[np.float32]
FORMAT_VERSION = 1
_STORED_AS = "<f4"


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()


@dataclass(frozen=True)
class Cache:
    database: sqlite3.Connection
    model: str

    def get(self, texts: Iterable[str]) -> dict[str, Vector]:
        """A damaged vector is left out, so that its text is embedded again. One of an unusual size was cut short."""
        intact = "model = ? AND typeof(vector) = 'blob' AND length(vector) > 0 AND length(vector) % 4 = 0"
        # The first hundred tell the usual size, so a large cache costs no more.
        first = self.database.execute(f"SELECT length(vector) FROM embeddings WHERE {intact} LIMIT 100", (self.model,))
        sizes = Counter(size for (size,) in first)
        size = max(sizes, key=lambda size: (sizes[size], size), default=0)
        query = f"SELECT vector FROM embeddings WHERE {intact} AND length(vector) = ? AND text_sha256 = ?"
        rows = {text: self.database.execute(query, (self.model, size, _digest(text))).fetchone() for text in texts}
        vectors = {text: np.frombuffer(row[0], dtype=_STORED_AS) for text, row in rows.items() if row}
        return {text: vector for text, vector in vectors.items() if np.isfinite(vector).all()}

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


# sentence-transformers models, run as LongBench Pro runs its embedder: padded on the left, and with no prompt.

OFFICIAL_MODEL = "Qwen/Qwen3-Embedding-8B"
OFFICIAL_DTYPE = "float32"
_DTYPES = (OFFICIAL_DTYPE, "bfloat16", "float16")
_LOADING = ProcessLock()  # or threads that start together would each load a copy


def dtype_of(model: object) -> str:
    """The type of a torch model's weights. Anything else is taken to compute as the official scorer does."""
    # Before version 5, a sentence-transformers model has no `dtype` of its own.
    parameters = getattr(model, "parameters", None)
    weights = next(iter(parameters()), None) if callable(parameters) else None
    dtype = str(getattr(model, "dtype", None) or getattr(weights, "dtype", "")).removeprefix("torch.")
    return dtype if dtype in _DTYPES else OFFICIAL_DTYPE


def with_dtype(name: str, dtype: str) -> str:
    suffix = "" if dtype == OFFICIAL_DTYPE else f"@{dtype}"
    return name.removesuffix(suffix) + suffix


class _Transformer(Protocol):
    """What is used of a `SentenceTransformer`."""

    tokenizer: Callable[..., Mapping[str, list[list[int]]]]
    max_seq_length: int
    encode: Callable[..., object]


class LeftPadded:
    """A sentence-transformers model that pads on the left, as the benchmark sets its embedder up.

    Official quirk: a prediction is embedded alone, and a row's references together. With absolute positions (BERT's)
    the padding changes the vector, so only groups of one width share a batch, where each is padded as if alone.
    """

    def __init__(self, model: _Transformer | None) -> None:
        self._model = model

    def loaded(self) -> _Transformer:
        assert self._model is not None
        return self._model

    def batches(self, groups: Iterable[dict[str, str]], limits: Limits) -> Iterator[dict[str, str]]:
        by_width: dict[int, dict[str, str]] = {}
        for texts in groups:
            model = self.loaded()
            tokens = model.tokenizer(list(texts.values()), truncation=True, max_length=model.max_seq_length)
            width = max(map(len, tokens["input_ids"]))
            if width in by_width and not limits.allow(len(by_width[width]) + len(texts), width):
                yield by_width.pop(width)
            by_width.setdefault(width, {}).update(texts)
        yield from by_width.values()

    def encode(self, texts: list[str]) -> object:
        return self.loaded().encode(texts, batch_size=len(texts), show_progress_bar=False)


class SentenceModel(LeftPadded):
    """One by name or folder, loaded when first needed. The name may end in a dtype, as `official@bfloat16` does."""

    def __init__(self, name: str) -> None:
        super().__init__(None)
        stem, _, dtype = name.rpartition("@")
        name, self.dtype = (stem, dtype) if stem and dtype in _DTYPES else (name, OFFICIAL_DTYPE)
        self._source = self.signature_name = self.cache_key = OFFICIAL_MODEL if name == "official" else name
        folder = Path(self._source)
        if name and folder.is_dir():
            # Checkpoints get overwritten in place, so the cache key follows the files.
            files = sorted((str(path), path.stat().st_mtime_ns) for path in folder.resolve().rglob("*"))
            self.signature_name = folder.resolve().name
            self.cache_key = f"{self.signature_name}@{hashlib.sha256(repr(files).encode()).hexdigest()[:16]}"

    def __getstate__(self) -> dict[str, object]:
        return {**self.__dict__, "_model": None}

    def loaded(self) -> _Transformer:
        if self._model is None:
            with _LOADING:
                self._model = _load(self._source, self.cache_key, self.dtype)
        return self._model


@functools.lru_cache(maxsize=1)  # or `score(..., embedder=name)` in a loop would load the model for every row
def _load(source: str, version: str, dtype: str) -> _Transformer:
    library = import_extra("sentence_transformers", "sentence-transformers", "An embedder given by name")
    try:
        # Left to itself, transformers 5 takes the checkpoint's dtype, where version 4 took float32.
        is_old = int(import_extra("transformers", "transformers", "An embedder").__version__.partition(".")[0]) < 5
        model = library.SentenceTransformer(source, model_kwargs={"torch_dtype" if is_old else "dtype": dtype})
    except (OSError, ValueError) as error:
        raise InputError(f"The embedding model {source} did not load: {error} Check its name or folder.") from error
    model.tokenizer.padding_side = "left"
    return cast("_Transformer", model)


# Any source of embeddings behind one interface, with batching and caches.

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
        model: EmbeddingModel,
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
            model = LeftPadded(cast("_Transformer", model))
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
        batch_mates = repr(sorted(set(group))) if isinstance(self._model, LeftPadded) and len(set(group)) > 1 else ""
        prefix = batch_mates and hashlib.sha256(batch_mates.encode()).hexdigest() + "\0"
        # Tokenizers and servers refuse lone surrogates.
        return {prefix + text: text.encode(errors="replace").decode() for text in group}

    def _remember(self, vectors: dict[str, Vector]) -> None:
        self._remembered.update(vectors)
        size = sum(vector.nbytes + len(text) for text, vector in vectors.items()) // max(len(vectors), 1)
        excess = len(self._remembered) - _REMEMBERED_BYTES // max(size, 1)
        for text in list(islice(self._remembered, max(excess, 0))):  # the least recently used
            del self._remembered[text]

    def _fetch(self, groups: list[dict[str, str]], known: Mapping[str, Vector]) -> dict[str, Vector]:
        if self._cache is None or not groups:
            return dict(entry for batch in self._embed(groups, known) for entry in batch.items())
        with open_cache(self._cache, str(self.cache_key)) as cache:
            vectors = cache.get(key for texts in groups for key in texts)
            if isinstance(self._model, SentenceModel) and self._model.dtype == OFFICIAL_DTYPE:
                # lbmetrics 0.1.0 could store bfloat16 under this key. Such numbers have nothing in their last 16 bits.
                vectors = {key: vector for key, vector in vectors.items() if (vector.view("<u4") & 0xFFFF).any()}
            for batch in self._embed(groups, {**known, **vectors}):
                cache.put(batch)  # at once, so that an interrupted run keeps its work
                vectors.update(batch)
            return vectors

    def _embed(self, groups: list[dict[str, str]], known: Mapping[str, Vector]) -> Iterator[dict[str, Vector]]:
        groups = [texts for texts in groups if texts.keys() - known.keys()]
        if isinstance(self._model, LeftPadded):
            batches = list(self._model.batches(groups, self._limits))
        else:
            new = {key: text for texts in groups for key, text in texts.items() if key not in known}
            batches = list(by_length(new, self._limits))
        encode = cast("Callable[[list[str]], object]", getattr(self._model, "encode", self._model))
        for batch in batches:
            yield dict(zip(batch, self._checked(encode(list(batch.values())), len(batch)), strict=True))

    def _checked(self, output: object, size: int) -> Vector:
        cure = "An embedder must give one finite vector for each text."
        if hasattr(output, "detach") and hasattr(output, "tolist"):  # a torch tensor, which may be on a GPU
            output = output.tolist()
        try:
            matrix = np.array(output, dtype=np.float32)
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
    digest = "" if hasattr(model, "encode") else f":{fingerprint(model, with_collections=False)}"
    return f"custom({name}{digest})"


def as_embedder(embedder: object) -> Embedder:
    return embedder if isinstance(embedder, Embedder) else Embedder(cast("EmbeddingModel", embedder))
