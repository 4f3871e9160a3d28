"""sentence-transformers models, run as LongBench Pro runs its embedder: padded on the left, and with no prompt."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from lbmetrics.base.locks import ProcessLock
from lbmetrics.embedding.batches import Limits
from lbmetrics.errors import InputError, import_extra

OFFICIAL_MODEL = "Qwen/Qwen3-Embedding-8B"
OFFICIAL_DTYPE = "float32"
_DTYPES = (OFFICIAL_DTYPE, "bfloat16", "float16")
_LOADING = ProcessLock()  # or threads that start together would each load a copy


def dtype_of(model: object) -> str:
    """The type of a torch model's weights. Anything else is taken to compute as the official scorer does."""
    dtype = str(getattr(model, "dtype", "")).removeprefix("torch.")
    return dtype if dtype in _DTYPES else OFFICIAL_DTYPE


def with_dtype(name: str, dtype: str) -> str:
    suffix = "" if dtype == OFFICIAL_DTYPE else f"@{dtype}"
    return name.removesuffix(suffix) + suffix


class LeftPadded:
    """A sentence-transformers model that pads on the left, as the benchmark sets its embedder up.

    Official quirk: a prediction is embedded alone, and a row's references together. With absolute positions (BERT's)
    the padding changes the vector, so only groups of one width share a batch, where each is padded as if alone.
    """

    def __init__(self, model: Any) -> None:
        self._model = model

    def loaded(self) -> Any:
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

    def encode(self, texts: list[str]) -> Any:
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

    def loaded(self) -> Any:
        if self._model is None:
            with _LOADING:
                self._model = _load(self._source, self.cache_key, self.dtype)
        return self._model


@functools.lru_cache(maxsize=1)  # or `score(..., embedder=name)` in a loop would load the model for every row
def _load(source: str, version: str, dtype: str) -> Any:
    library = import_extra("sentence_transformers", "sentence-transformers", "An embedder given by name")
    try:
        # Left to itself, transformers 5 takes the checkpoint's dtype, where version 4 took float32.
        is_old = int(import_extra("transformers", "transformers", "An embedder").__version__.partition(".")[0]) < 5
        model = library.SentenceTransformer(source, model_kwargs={"torch_dtype" if is_old else "dtype": dtype})
    except (OSError, ValueError) as error:
        raise InputError(f"The embedding model {source} did not load: {error} Check its name or folder.") from error
    model.tokenizer.padding_side = "left"
    return model
