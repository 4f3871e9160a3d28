"""How many texts a model is given at once."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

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
