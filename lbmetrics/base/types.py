"""The types of the arguments that the public functions take."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import IO, Any, Protocol, TypeAlias, TypeVar

from lbmetrics.base.files import PathLike

T = TypeVar("T")


class Array(Protocol):
    """A column or a table of NumPy, pandas, Polars, Arrow or Hugging Face, none of which has to be installed."""

    def __len__(self) -> int: ...

    def __getitem__(self, key: Any, /) -> Any: ...


class Encoder(Protocol):
    """A model such as a `SentenceTransformer`."""

    @property
    def encode(self) -> Callable[..., object]: ...


Row: TypeAlias = Mapping[str, object]
Reply: TypeAlias = str | float | Row | Sequence[Row] | None
"""Text, a number, nothing, or chat messages."""
Answers: TypeAlias = str | float | Row | Iterable[str | float] | Array
"""The gold of one question: its items, one item, or an object that wraps them."""
Column: TypeAlias = Iterable[T] | Array
Rows: TypeAlias = Iterable[Row] | Mapping[str, Column[object]] | Array
"""Rows in memory: mappings, a dict of columns, or a data frame."""
Predictions: TypeAlias = PathLike | Iterable[PathLike] | IO[str] | IO[bytes] | Rows
EmbeddingModel: TypeAlias = PathLike | Encoder | Callable[[list[str]], object]
"""A model's name or folder, the model itself, or a function from texts to vectors."""
