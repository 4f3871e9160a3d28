"""Longest common subsequences of word lists, bit-parallel: one big integer holds a whole column of the usual table.

Bit i stands for reference word i. In a column, a zero bit marks a row at which the table's value grows. One addition
moves to the next column (Crochemore et al., 2001), and the difference between the two columns is the set of rows whose
value grew with that predicted word.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

_REVERSED_BYTE = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


class SentenceBits:
    """Reference sentences laid end to end, with a spare bit after each to catch its carry."""

    def __init__(self, sentences: Iterable[Sequence[str]], wanted: Iterable[str]) -> None:
        masks = dict.fromkeys(wanted, 0)
        spare, offset = 0, 0
        for sentence in sentences:
            for position, word in enumerate(sentence, offset):
                if word in masks:
                    masks[word] |= 1 << position
            offset += len(sentence) + 1
            spare |= 1 << (offset - 1)
        self.masks = masks
        """The bits of each wanted word."""
        self.all_words = ((1 << offset) - 1) ^ spare
        self.last_words = spare >> 1
        self.size = offset // 8 + 1
        """In bytes."""
        self.mirrored_masks: dict[str, int] = {}
        """Filled as they are needed."""

    def mirror(self, bits: int) -> int:
        return int.from_bytes(bits.to_bytes(self.size, "little").translate(_REVERSED_BYTE), "big")


def lcs_length(reference: Sequence[str], predicted: Sequence[str]) -> int:
    from rapidfuzz.distance import LCSseq

    return LCSseq.similarity(reference, predicted)


def trace(reference: Sequence[str], predicted: Sequence[str]) -> tuple[list[str], int]:
    """The subsequence that the `rouge` package picks, and the number of steps that its trace takes.

    From the end: take equal words; otherwise drop the reference's word only if that is strictly better. The trace
    ends when either side is used up.
    """
    bits = SentenceBits([reference], set(reference).intersection(predicted))
    masks, full = bits.masks, bits.all_words
    column, takes = full, []
    for word in predicted:
        mask = masks.get(word, 0)
        matches = column & mask
        following = (column + matches) | (column - matches)
        takes.append((following - column) | mask)  # the rows from which the trace takes this word
        column = following & full
    row, position, taken = len(reference), len(predicted), []
    while row and position:
        position -= 1
        if takes[position] >> (row - 1) & 1:
            taken.append(predicted[position])
            row = (masks[predicted[position]] & ((1 << row) - 1)).bit_length() - 1
    return taken[::-1], (len(reference) - row) + (len(predicted) - position) - len(taken)


def traced_words(references: SentenceBits, predicted: Iterable[Sequence[str]], common: set[str]) -> set[str]:
    """The words of `trace` over every pair of a reference sentence and a predicted one.

    `common` is the words that both sides hold. All reference sentences are traced at once, with one cursor bit each.
    Cursors move toward a sentence's start, against the direction of a carry, so they work on mirrored integers.
    """
    masks, mirrored, full, size = references.masks, references.mirrored_masks, references.all_words, references.size
    first_cursors, every_bit = references.mirror(references.last_words), (1 << 8 * size) - 1
    from_bytes = int.from_bytes
    untaken = set(common)
    for sentence in predicted:
        if untaken.isdisjoint(sentence):
            continue
        column = full
        steps: list[tuple[str, int]] = []
        for word in filter(masks.__contains__, sentence):  # the trace passes any other word without moving
            mask = masks[word]
            matches = column & mask
            following = (column + matches) | (column - matches)
            if steps or word in untaken:  # the trace can stop at the first word that is still wanted
                steps.append((word, (following - column) | mask))
            column = following & full
        cursors = first_cursors
        for word, takes in reversed(steps):
            taking = cursors & from_bytes(takes.to_bytes(size, "little").translate(_REVERSED_BYTE), "big")
            if taking:
                untaken.discard(word)
                mask = mirrored.get(word) or mirrored.setdefault(word, references.mirror(masks[word]))
                cursors ^= taking ^ (((mask ^ every_bit) + taking) & mask) << 1  # on to just past the next match
    return common - untaken


def traced_in_any(
    references: Sequence[Sequence[str]], predicted: Iterable[Sequence[str]], common: set[str]
) -> list[str]:
    """Each predicted word that `trace` takes against any of the reference sentences, once for each place that it has.

    It works as `traced_words` does, but a word that was taken before counts again, so nothing can be skipped.
    """
    bits = SentenceBits(references, common)
    masks, full, mirror = bits.masks, bits.all_words, bits.mirror
    first_cursors, every_bit = mirror(bits.last_words), (1 << 8 * bits.size) - 1
    mirrored = {word: mirror(mask) for word, mask in masks.items()}
    taken = []
    for sentence in predicted:
        column = full
        steps = []
        for word in filter(masks.__contains__, sentence):
            matches = column & masks[word]
            following = (column + matches) | (column - matches)
            steps.append((word, (following - column) | masks[word]))
            column = following & full
        cursors = first_cursors
        for word, takes in reversed(steps):
            if taking := cursors & mirror(takes):
                taken.append(word)
                cursors ^= taking ^ (((mirrored[word] ^ every_bit) + taking) & mirrored[word]) << 1
    return taken


def matching_characters(line: str, gold: str) -> int:
    """The total size of difflib's matching blocks, found by substring search, which is several times faster.

    Take the longest common substring, earliest in the line and then in the gold; repeat on each side of it.
    """
    matching, pending = 0, [(line, gold)]
    while pending:
        line, gold = pending.pop()
        best = size = 0
        for end in range(1, len(line) + 1):  # is a substring that ends here longer than the longest so far?
            if line[end - size - 1 : end] in gold:
                size += 1
                best = end - size
        if size:
            matching += size
            before, _, after = gold.partition(line[best : best + size])
            if best and before:
                pending.append((line[:best], before))
            if after:
                pending.append((line[best + size :], after))
    return matching
