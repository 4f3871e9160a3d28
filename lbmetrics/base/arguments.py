"""What callers pass: its types, and bringing it to the plain ones that metrics take."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from numbers import Number
from typing import IO, Any, Protocol, TypeAlias, TypeGuard, TypeVar

from lbmetrics.base.files import PathLike
from lbmetrics.errors import InputError, brief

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


_PLAIN_TYPES = frozenset((str, list, tuple, type(None)))
_LANGUAGES = {
    **dict.fromkeys(("english", "en", "eng", "英文", "英语"), "English"),
    **dict.fromkeys(("chinese", "zh", "cn", "zho", "中文", "汉语"), "Chinese"),
}


def is_missing(value: object) -> bool:
    """Whether a value is `None`, or one of the forms that data frames give it."""
    return value is None or (isinstance(value, float) and value != value) or type(value).__name__ == "NAType"


def plain(value: object) -> Any:
    """An Arrow, Polars, pandas or NumPy column or scalar as Python's own list or value."""
    if type(value) in _PLAIN_TYPES:
        return value
    for method in ("to_pylist", "as_py", "to_list", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    return value


def is_list(value: object) -> TypeGuard[Iterable[Any]]:
    if type(value) in _PLAIN_TYPES:
        return type(value) in (list, tuple)
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping | Set)


def reply_text(prediction: object) -> str | None:
    """The text of a reply, which may be a string, a number, null, or chat messages (the last assistant's counts)."""
    if type(prediction) is str:
        return prediction
    prediction = plain(prediction)
    if is_missing(prediction):
        return None
    if isinstance(prediction, str | Number):
        return str(prediction)
    if isinstance(prediction, bytes):
        return prediction.decode(errors="replace")
    messages = prediction if isinstance(prediction, list | tuple) else [prediction]
    if not all(_part(message, "role") or _part(message, "content") is not None for message in messages):
        raise InputError(f"the prediction is {brief(prediction)}. Give one reply: text, null, or chat messages.")
    replies = [message for message in messages if _role(message) in ("assistant", "model", None)]
    return _content_text(_part(replies[-1], "content")) if replies else None


def _role(message: object) -> object:
    role = _part(message, "role")
    return role.strip().lower() if isinstance(role, str) else role


def _part(message: object, name: str) -> Any:
    return message.get(name) if isinstance(message, Mapping) else getattr(message, name, None)


def _content_text(content: object) -> str | None:
    content = plain(content)
    if content is None or isinstance(content, str):
        return content
    if not isinstance(content, list | tuple):
        raise InputError(f"a message's content is {brief(content)}. Give text, or a list of text parts.")
    texts = (part if isinstance(part, str) else _part(part, "text") for part in content)
    return "".join(text for text in texts if isinstance(text, str))


def gold_items(answers: object) -> Sequence[str]:
    """Gold as a list of strings. One string is one item, and a number is its text."""
    answers = plain(answers)
    if is_missing(answers) or not (items := list(answers) if is_list(answers) else [answers]):
        raise InputError(f"the gold is {brief(answers)}. Give at least one reference answer.")
    return [item if type(item) is str else _item_text(item, "gold") for item in items]


def unnested(answers: object) -> object:
    """The list inside a list of one list. Anything else is handed back."""
    answers = plain(answers)
    is_nested = isinstance(answers, list | tuple) and len(answers) == 1 and is_list(plain(answers[0]))
    return answers[0] if isinstance(answers, list | tuple) and is_nested else answers


def _item_text(item: object, what: str) -> str:
    item = plain(item)
    if is_missing(item) or isinstance(item, bool) or not isinstance(item, str | Number):
        raise InputError(f"the {what} holds {brief(item)}. Give a list of strings or numbers.")
    return str(item)


def language_name(language: object) -> str | None:
    if language is None or (type(language) is str and language in ("English", "Chinese")):
        return language
    if is_missing(language := plain(language)):
        return None
    if isinstance(language, str):
        code = language.strip().lower().replace("_", "-").partition("-")[0]
        if code in _LANGUAGES or not language.strip():
            return _LANGUAGES.get(code)
    raise InputError(f"the language is {brief(language)}. Use English, Chinese, en or zh, or leave it out.")


def class_names(all_classes: object) -> Sequence[str] | None:
    if all_classes is None or is_missing(all_classes := plain(all_classes)):
        return None
    if not is_list(all_classes):
        raise InputError(f"all_classes is {brief(all_classes)}. Give a list of class names.")
    return [name if type(name) is str else _item_text(name, "class list") for name in all_classes]


def column(values: object, name: str, size: int | None = None) -> list[Any]:
    """A list, or a NumPy, pandas, Arrow or Polars column, as a list."""
    values = plain(values)
    if not is_list(values):
        raise InputError(f"{name} is {brief(values)}. Give a list or a column with one entry a row.")
    entries = values if type(values) is list else list(values)
    if size is not None and len(entries) != size:
        raise InputError(f"There are {size} predictions but {len(entries)} {name}. Give one entry a row.")
    return entries


def each(convert: Callable[[Any], T], values: Iterable[Any]) -> list[T]:
    """Convert every entry of a column, naming the row of the first that is wrong."""
    converted: list[T] = []
    try:
        for value in values:
            converted.append(convert(value))
    except InputError as error:
        raise error.about(f"Row {len(converted)} (from 0)") from None
    return converted


def reply_column(predictions: object) -> list[str | None]:
    replies = column(predictions, "predictions")
    return replies if set(map(type, replies)) <= {str, type(None)} else each(reply_text, replies)


def is_plain_gold(gold: Sequence[Any]) -> bool:
    """Whether every entry is a list of one or more strings."""
    if set(map(type, gold)) <= {list, tuple} and all(gold):
        with suppress(TypeError):
            deque(map("".join, gold), maxlen=0)  # the quickest check that every item is a string
            return True
    return False


def language_column(language: object, size: int) -> list[str | None]:
    if not is_list(language := plain(language)):
        return [language_name(language)] * size
    languages = column(language, "languages", size)
    if set(map(type, languages)) <= {str, type(None)} and set(languages) <= {"English", "Chinese", None}:
        return languages
    return each(language_name, languages)
