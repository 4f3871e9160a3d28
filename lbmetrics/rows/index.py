"""The official questions, and the rows that repeat one."""

from __future__ import annotations

import functools
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbmetrics.rows.table import Marks, Table, rank_within

# The digests of a benchmark's official questions, against which a run's rows are checked.
# `tools/make_indexes.py` writes the files. A question's digest is two CRC-32s: one of its id or its length, and one of
# its gold.

FOLDER = Path(__file__).parent / "indexes"
Digests = NDArray[np.uint64]
_GOLD_BITS = np.uint64(32)
_GOLD_MASK = np.uint64(2**32 - 1)


class Match(NamedTuple):
    """How each row of a table compares with an index."""

    digest: Digests
    official: NDArray[np.intp]
    """How many official questions of the row's task have its digest. A few pairs of questions share one."""
    is_identified: Marks
    """Whether its digest says which question it is, so that any rows beyond that number are duplicates."""
    is_by_shared_gold: Marks
    """Whether it was matched by nothing but a gold that several questions have."""
    is_other: Marks
    """Whether it is none of the official questions."""


@dataclass(frozen=True)
class Index:
    name: str
    label: Literal["id", "length"]
    """The column that tells questions with the same gold apart."""

    @property
    def digests_by_task(self) -> dict[str, Digests]:
        return _load(self.name)

    def digests(self, table: Table) -> Digests:
        return _digests(getattr(table, self.label), table.gold)

    def match(self, table: Table) -> Match:
        if self not in table.matches:
            table.matches[self] = self._match(table)
        match: Match = table.matches[self]
        return match

    def _match(self, table: Table) -> Match:
        match = Match(self.digests(table), np.zeros(len(table), np.intp), *np.zeros((3, len(table)), bool))
        may_go_by_gold = self.label != "id" and table.id.missing > 0  # the rows' own ids say more than their gold
        for task, rows in table.task.members().items():
            official, digests = self.digests_by_task.get(task, np.zeros(0, np.uint64)), match.digest[rows]
            if has_labels := self._has_official_labels(table, digests, official):
                if self.label == "id":  # a row with only a verdict or an error has no gold
                    is_bare = table.gold[rows] == 0
                    match.official[rows[is_bare]] = _counts(digests[is_bare] >> _GOLD_BITS, official >> _GOLD_BITS)
            else:
                official, digests = official & _GOLD_MASK, digests & _GOLD_MASK
            match.digest[rows] = digests
            match.official[rows] += _counts(digests, official)
            match.is_by_shared_gold[rows] = (match.official[rows] > 1) & (not has_labels)
            is_known = match.official[rows] > 0
            # Many questions have the gold "yes", so gold alone identifies rows only where they cover their whole task.
            covers_task = is_known.all() and (_counts(official, digests) >= _counts(official, official)).all()
            match.is_identified[rows] = is_known & (has_labels or (covers_task and may_go_by_gold))
        turns = rank_within(table.task.codes, match.digest, table.questions.repeats)
        match.is_other[:] = (turns >= match.official) & ~match.is_identified
        return match

    def task_of(self, label: object, gold: np.uint32) -> str | None:
        """The task of an official question. An id needs no gold."""
        digest = _digests([label], np.array([gold]))
        shift = _GOLD_BITS if self.label == "id" else np.uint64(0)
        return _tasks_by_digest(self.name, shift).get(int(digest[0] >> shift))

    def _has_official_labels(self, table: Table, digests: Digests, official: Digests) -> bool:
        """Some tools leave the length out, or count tokens in place of words."""
        if self.label == "id":
            return table.id.missing < len(table)
        return bool(2 * np.isin(digests >> _GOLD_BITS, official >> _GOLD_BITS).sum() > len(digests))


def _digests(labels: Iterable[object], gold: NDArray[np.uint32]) -> Digests:
    of_label = functools.cache(lambda label: zlib.crc32(str(label).encode(errors="replace")))
    return np.asarray(np.fromiter(map(of_label, labels), np.uint64, len(gold)) << _GOLD_BITS | gold, np.uint64)


def _counts(wanted: Digests, among: Digests) -> NDArray[np.intp]:
    among = np.sort(among)
    return np.searchsorted(among, wanted, "right") - np.searchsorted(among, wanted, "left")


@functools.cache
def _load(name: str) -> dict[str, Digests]:
    texts = json.loads((FOLDER / f"{name}.json").read_bytes())
    return {task: np.frombuffer(bytes.fromhex(text), ">u8").astype(np.uint64) for task, text in texts.items()}


@functools.cache
def _tasks_by_digest(name: str, shift: np.uint64) -> dict[int, str]:
    return {digest: task for task, digests in _load(name).items() for digest in (digests >> shift).tolist()}


# Rows that another row of the same question replaces: duplicates after a restart, and failed requests.


def duplicate_rows(table: Table, match: Match | None, *, unnumbered_are_repeats: bool = False) -> Marks:
    """All but the last row of each question and repeat. A failed request comes before any answered one."""
    if table.questions.copies is None and not (match and match.is_identified.any()):
        return np.zeros(len(table), bool)
    questions, allowed_rows = _questions(table, match)
    repeats = table.questions.repeats if unnumbered_are_repeats else table.repeat.codes
    last_first = (-np.arange(len(table)), table.basis.among("error"))
    return rank_within(table.task.codes, questions, repeats, order=last_first) >= allowed_rows


def retried_failures(table: Table, match: Match | None) -> Marks:
    """The failed requests that were sent again. If every try failed, the last one stays."""
    has_failed = table.basis.among("error")
    # A request for several samples has no repeat number when it fails.
    questions, allowed_rows = _questions(table, match)
    answered_first = rank_within(table.task.codes, questions, order=(-np.arange(len(table)), has_failed))
    return np.asarray(
        has_failed & np.where(table.repeat.among(None), answered_first >= allowed_rows, duplicate_rows(table, match))
    )


def _questions(table: Table, match: Match | None) -> tuple[NDArray[np.uint64], NDArray[np.intp] | int]:
    """Each row's question, and how many rows of one repeat it may have."""
    numbers = table.questions.of_row.astype(np.uint64)
    if match is None:
        return numbers, 1
    # The numbers count down from the top, since the digests of gold alone are small.
    return np.where(match.is_identified, match.digest, ~numbers), np.where(match.is_identified, match.official, 1)
