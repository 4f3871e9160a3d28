"""What the rows say of two sets of files: whether they hold the same questions, and whether the same replies too."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

from lbmetrics.discovery.found_files import FoundFile
from lbmetrics.rows.table import Table

Files = Sequence[FoundFile]
_FEWEST_TELLING_GOLDS, _FEWEST_TELLING_ROWS = 3, 20
# Samples of two large files in different orders meet in few rows, and true shards in none.
_SHARE_OF_SAMPLES = 1 / 200


class Standard(NamedTuple):
    """What it takes for parts to count as holding the same questions."""

    share: float
    """Of the smaller part. Real datasets have a few questions that look alike."""
    trusts_lengths: bool
    """Whether different counts of words clear two parts whose gold is the same but says little."""


FOR_SHARDS = Standard(share=1 / 2, trusts_lengths=True)
WITHOUT_DECLARATION = Standard(share=1 / 10, trusts_lengths=False)


class _Question(NamedTuple):
    place: Hashable
    """Its task, its repeat, and the length that its file's path gives. Other lengths hold other questions."""
    id: Hashable
    gold: int
    words: object


class _Test(NamedTuple):
    keys: Callable[[list[_Question]], Iterable[Hashable]]
    needed: Callable[[int], float]
    """How many keys two parts must share, given the smaller one's number of rows."""


def share_a_task(parts: Sequence[Files]) -> bool:
    tasks = [{(task, file.meaning.length) for file in part for task in file.tasks} for part in parts]
    return len(set().union(*tasks)) < sum(map(len, tasks))


def first_clash(parts: Sequence[Files], standard: Standard, *, counts_failures: bool = False) -> tuple[int, int] | None:
    """The positions of two parts that hold the same questions. A failed request holds none, unless that is asked."""
    for batch in _batches(parts):
        questions = {part: _questions(files, counts_failures) for part, files in batch.items()}
        for test in _tests([file for files in batch.values() for file in files], standard):
            holders: dict[Hashable, list[int]] = {}
            for part, own in questions.items():
                keys = set(test.keys(own))
                for other, shared in Counter(other for key in keys for other in holders.get(key, ())).items():
                    if shared >= test.needed(min(len(own), len(questions[other]))):
                        return other, part
                for key in keys:
                    holders.setdefault(key, []).append(part)
    return None


def hold_same_questions(*parts: Files) -> bool:
    return first_clash(parts, FOR_SHARDS) is not None


def _batches(parts: Sequence[Files]) -> list[dict[int, list[FoundFile]]]:
    """The files that could hold one another's questions, by their parts. The quickest to read come first."""
    is_by_dataset = all(file.dataset for part in parts for file in part)
    batches: dict[Hashable, dict[int, list[FoundFile]]] = {}
    for position, part in enumerate(parts):
        for file in part:
            batch = batches.setdefault((is_by_dataset and file.dataset, file.meaning.length), {})
            batch.setdefault(position, []).append(file)
    shared = (batch for batch in batches.values() if len(batch) > 1)
    return sorted(shared, key=lambda batch: sum(file.source.size for files in batch.values() for file in files))


def _questions(files: Files, counts_failures: bool) -> list[_Question]:
    questions: list[_Question] = []
    for table in (file.sample.rows for file in files):
        places = zip(table.task, table.repeat.map(lambda repeat: 1 if repeat is None else repeat), strict=True)
        ids = zip(table.id, *map(table.column, table.id_within), strict=True)
        rows = map(_Question, places, ids, table.gold.tolist(), table.length)
        questions += rows if counts_failures else compress(rows, (~table.basis.among("error")).tolist())
    return questions


def _tests(files: Files, standard: Standard) -> Iterator[_Test]:
    tables = [file.sample.rows for file in files]
    share = standard.share if all(file.sample.is_whole for file in files) else _SHARE_OF_SAMPLES
    if not any(table.id.missing for table in tables):
        # An id may be a position that starts again in each shard, so the gold must agree too where there is one.
        has_gold = not any(basis in table.basis for table in tables for basis in ("judge", "error"))
        yield _Test(lambda own: ((q.place, q.id, has_gold and q.gold) for q in own), lambda rows: share * rows)
        return
    has_lengths = all(type(length) is int for table in tables for length in table.length.values)
    if has_lengths:
        yield _Test(lambda own: ((q.place, q.gold, q.words) for q in own), lambda rows: standard.share * rows)
    # Lengths differ between runs that cut the context or count tokens, so the gold is compared by itself too.
    if has_lengths and standard.trusts_lengths:
        yield _Test(_lone_golds_in_order, lambda rows: max(rows / 2, _FEWEST_TELLING_GOLDS))
        yield _Test(_golds_in_order_if_varied, lambda rows: max(rows, _FEWEST_TELLING_ROWS))
        return
    yield _Test(lambda own: (key for _, key in _lone_golds_in_order(own)), lambda rows: rows / 2)
    yield _Test(lambda own: enumerate((q.place, q.gold) for q in own), lambda rows: rows)
    yield _Test(lambda own: [frozenset(Counter((q.place, q.gold) for q in own).items())] if own else [], lambda _: 1)


def _golds_in_order_if_varied(questions: list[_Question]) -> Iterable[Hashable]:
    keys = [(question.place, question.gold) for question in questions]
    return enumerate(keys) if len(set(keys)) >= _FEWEST_TELLING_GOLDS else ()


def _lone_golds_in_order(questions: list[_Question]) -> list[tuple[int, Hashable]]:
    """Shards of trec share their classes, so a gold that stands twice in a part is no evidence."""
    keys = [(question.place, question.gold) for question in questions]
    counts = Counter(keys)
    return [(position, key) for position, key in enumerate(keys) if counts[key] == 1]


def repeats_questions(files: Files) -> bool:
    """Whether most of its questions stand several times, as in a file that gathers the rows of several runs."""
    questions = _questions(files, counts_failures=False)
    return 2 * len(set(questions)) <= len(questions)


def is_within(files: Files, others: Files) -> bool:
    """Whether the others hold every reply of these files, and every question that failed in them."""
    has_replies = False
    for file in sorted(files, key=lambda own: own.source.size):
        theirs = [other for other in others if not other.dataset or other.dataset in file.rows.task]
        tables = [own.rows for own in (file, *theirs)]
        # Where the official files have no ids, a number may be one tool's position and mean nothing to another.
        has_ids = file.benchmark and file.benchmark.files.has_ids
        by_id = all(not own.id.missing and (has_ids or not str(own.id[0]).isdigit()) for own in tables)
        ours, *rest = (_replies(table, by_id=by_id) for table in tables)
        answered = Counter(reply for replies in rest for reply in replies)
        asked = {question for question, _ in answered}
        for (question, reply), count in Counter(ours).items():
            if question not in asked or (reply is not None and answered[question, reply] < count):
                return False
            has_replies |= reply is not None
    return has_replies


def _replies(table: Table, *, by_id: bool) -> list[tuple[Hashable, int | None]]:
    """Each row's question and reply. A failed request has `None`."""
    questions = zip(table.task, table.id if by_id else table.gold.tolist(), strict=True)
    outcomes = zip(table.reply.tolist(), table.basis, strict=True)
    return list(zip(questions, (None if basis == "error" else reply for reply, basis in outcomes), strict=True))
