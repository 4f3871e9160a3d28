"""Which files make one run, by the three rules of docs/reading.md."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from lbmetrics.base.files import seen_from
from lbmetrics.base.patterns import cut, whole_words, without
from lbmetrics.discovery.found_files import FoundFile, LeftOut
from lbmetrics.errors import InputError
from lbmetrics.reading.path_patterns import DATA_SUFFIXES, TASK, data_suffix
from lbmetrics.rows.index import duplicate_rows
from lbmetrics.rows.labels import Labels
from lbmetrics.rows.table import Marks, Table, concatenate, rank_within
from lbmetrics.suites import catalogue

# Rule 1: a run is a path without its task, length, shard, time and retry marks.

_RETRY = whole_words(r"(?:errors?|failed|failures|retry\d*|retried|retries)(?=/?[^/]*$)")


class RunPath(NamedTuple):
    """A path in which `TASK` stands for the file's own task."""

    folders: tuple[str, ...]
    name: str

    @classmethod
    def of(cls, text: str) -> RunPath:
        *folders, name = text.split("/")
        return cls(tuple(filter(None, folders)), name)

    def __str__(self) -> str:
        return "/".join(("", *self.folders, self.name))


class _Mark(NamedTuple):
    """A piece of a path in which the files of one run may differ."""

    pattern: re.Pattern[str]
    first_numbers: tuple[int, ...] = ()
    """With these, the files' numbers must count up from one of them. Others are settings, such as a LoRA's rank."""


_MARKS = (
    _Mark(whole_words(r"\d+[-_]of[-_]\d+|(?:part|shard|gpu|worker)[-_]?\d+")),
    _Mark(whole_words(r"(?:chunk|split|repeat|rep)[-_]?(\d{1,9})"), (0, 1)),
    _Mark(whole_words(r"rank[-_]?(\d{1,9})"), (0,)),
    _Mark(re.compile(rf"(?<={TASK}[-_])(\d{{1,9}})$"), (0,)),  # OpenCompass and RULER
    _Mark(whole_words(r"\d{4}-\d\d-\d\dT\d[\d.:+-]*(?<=\d)(?!.*/)")),  # the times of lm-eval and Inspect
)
_KVPRESS_RETRY = re.compile(r"(__[^/]*)/\d+(?=/predictions$)")  # on a rerun, it writes to RUN/1, RUN/2 and so on


def paths_without_tasks(files: Sequence[FoundFile]) -> dict[FoundFile, RunPath]:
    tasks_below: dict[Path, set[str | None]] = {}
    for file in (file for file in files if file.first_row):
        for folder in file.absolute_path.parents:
            tasks_below.setdefault(folder, set()).add(file.task)
    mixed_folders = {folder for folder, tasks in tasks_below.items() if len(tasks) > 1}
    return {file: RunPath(tuple(_run_folders(file, mixed_folders)), file.meaning.parts[-1]) for file in files}


def _run_folders(file: FoundFile, mixed_folders: set[Path]) -> Iterator[str]:
    """The names of a file's folders, with `TASK` for its task's name, and without those that say no more than that."""
    parts = file.meaning.parts[:-1]
    names = [part.replace(TASK, file.meaning.task_text) for part in parts]
    has_task_folder = any(map(file.is_its_task, names))
    for folder, part, name in zip(reversed(file.absolute_path.parents[:-1]), parts, names, strict=True):
        # A folder of several tasks is named after its run. So is ft_qasper, in qasper/ft_qasper/predictions.jsonl.
        if folder in mixed_folders or (has_task_folder and not file.is_its_task(name)):
            yield from filter(None, [name])
        elif (marked := part if TASK in part else file.with_task_marked(part)) not in ("", TASK):
            yield marked


def run_labels(paths: Mapping[FoundFile, RunPath]) -> dict[FoundFile, RunPath]:
    """Files with one label are one run."""
    texts = {file: _KVPRESS_RETRY.sub(r"\1", _without_declared_parts(file, label)) for file, label in paths.items()}
    for mark in _MARKS:
        texts = _without_mark(texts, mark)
    labels = {file: RunPath.of(text) for file, text in texts.items()}
    runs = {label for file, label in labels.items() if file.first_row and not _RETRY.search(texts[file])}
    for file, label in labels.items():
        if declared := file.source.declared:
            labels[file] = RunPath((str(file.root),), declared.run)
        elif _RETRY.search(texts[file]):
            labels[file] = _run_of_retries(label, runs)
    return labels


def _without_declared_parts(file: FoundFile, label: RunPath) -> str:
    layout = file.first_row and file.first_row.layout
    if layout and layout.is_batch:
        return str(label._replace(name=""))
    words = "|".join(file.benchmark.files.parts if file.benchmark else ())
    return str(label._replace(name=without(whole_words(words), label.name)) if words else label)


def _without_mark(texts: Mapping[FoundFile, str], mark: _Mark) -> dict[FoundFile, str]:
    found = {file: list(mark.pattern.finditer(text)) for file, text in texts.items()}
    numbers: dict[tuple[str, str], set[int]] = {}
    for match in (match for matches in found.values() for match in matches if mark.first_numbers):
        numbers.setdefault(_text_around(match), set()).add(int(match[1]))
    shortened = dict(texts)
    for file, matches in found.items():
        for match in reversed(matches):
            seen = numbers.get(_text_around(match))
            if not seen or (min(seen) in mark.first_numbers and max(seen) - min(seen) == len(seen) - 1):
                shortened[file] = cut(shortened[file], *match.span())
    return shortened


def _text_around(match: re.Match[str]) -> tuple[str, str]:
    return match.string[: match.start()], match.string[match.end() :]


def _run_of_retries(label: RunPath, runs: set[RunPath]) -> RunPath:
    """The run that a file of failed or retried requests is named after. Without one, it is a run by itself."""
    plain = RunPath.of(without(_RETRY, str(label)))
    if plain in runs:
        return plain
    start = re.compile(rf"{re.escape(plain.name)}[-_.]" if plain.name else "")
    longer = [run for run in runs if run.folders == plain.folders and start.match(run.name)]
    return longer[0] if len(longer) == 1 else label


def common_folder(paths: Sequence[Path]) -> Path:
    """On two of Windows's drives, there is none, and this is the empty path."""
    try:
        return Path(os.path.commonpath([os.path.dirname(os.path.abspath(path)) for path in paths]))
    except ValueError:
        return Path()


# Rules 2 and 3: a copy is left out, and files that overlap in any other way are not joined.

Files = Sequence[FoundFile]
_Item = TypeVar("_Item")
_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True, eq=False)
class Group:
    """The files of one run."""

    label: RunPath
    files: tuple[FoundFile, ...]

    @property
    def first(self) -> FoundFile:
        return self.files[0]

    @property
    def benchmark_name(self) -> str:
        return self.first.benchmark.name if self.first.benchmark else ""

    @property
    def file_is_run(self) -> bool:
        return not self.first.first_row or self.first.first_row.file_is_run

    @property
    def is_named(self) -> bool:
        """Whether the caller named each of its files."""
        return all(file.is_named for file in self.files)

    @property
    def mode(self) -> str:
        """Such as `thinking`, where its file has the long name that the benchmark's own script gives."""
        pattern = self.first.benchmark and self.first.benchmark.files.mode
        return found[1] if pattern and (found := re.match(pattern, self.label.name)) else ""


def grouped(
    files: Files, labels: Mapping[FoundFile, RunPath], paths: Mapping[FoundFile, RunPath], left_out: LeftOut
) -> list[Group]:
    """For files of one kind and benchmark. `paths` are their `labels` with the marks. Copies go into `left_out`."""
    groups = []
    for label, alike in by_key(files, labels.__getitem__).items():
        if not overlap(alike):
            groups.append(_without_copied_files(label, alike, left_out))
            continue
        # The files overlap, so their marks name different runs, as the times of two runs of lm-eval do.
        for path, same in by_key(alike, paths.__getitem__).items():
            apart = [[file] for file in same] if overlap(same) else [same]
            groups += [_without_copied_files(path, part, left_out) for part in apart]
    for find in (_scored_copies, _links, _copied_runs):
        reasons = dict(find(groups)) if len(groups) > 1 else {}
        left_out.update((file, reason) for group, reason in reasons.items() for file in group.files)
        groups = [group for group in groups if group not in reasons]
    return groups


def by_key(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    found: dict[_Key, list[_Item]] = {}
    for item in items:
        found.setdefault(key(item), []).append(item)
    return found


def _sharing_a_task(files: Files) -> list[list[FoundFile]]:
    """The sets of files that could hold one another's questions, the quickest to read first."""
    is_by_task = all(file.task_in_path for file in files)
    is_by_length = all(file.benchmark and "length" in file.benchmark.questions.id_within for file in files)
    sets = by_key(files, lambda file: (is_by_task and file.task_in_path, is_by_length and file.length)).values()
    return sorted(
        (alike for alike in sets if len(alike) > 1), key=lambda alike: sum(file.source.size for file in alike)
    )


def overlap(files: Files) -> bool:
    """Whether two of the files give different replies to one question. A failed request gives none."""
    benchmark = files[0].benchmark
    assert benchmark is not None
    # Whether a run is v1's or LongBench-E's is not known yet.
    indexes = [other.questions.index for other in catalogue.BUILT_IN.values() if other.family == benchmark.family]

    def duplicates(table: Table) -> Marks:
        found = [duplicate_rows(table, index.match(table) if index else None) for index in indexes or [None]]
        return np.asarray(np.logical_or.reduce(found))

    for alike in _sharing_a_task(files):
        samples = (file.sample for file in alike)
        tables = [rows.take(np.flatnonzero(~duplicates(rows) & ~rows.basis.among("error"))) for rows in samples]
        if len(tables := list(filter(len, tables))) < 2:
            continue
        rows = concatenate(tables)
        columns = (rows.task.codes, Labels.of(rows.id).codes, rows.repeat.codes, rows.gold, rows.reply)
        if duplicates(rows.take(np.flatnonzero(rank_within(*columns) == 0))).any():
            return True
        # Without ids or an index, two files hold the same questions if their golds match and are not all one value.
        replies_by_gold: dict[Hashable, Hashable] = {}
        for table in (table for table in tables if table.id.missing and len(set(table.gold.data)) > 1):
            gold = frozenset(Counter(zip(table.task, table.repeat, table.gold.tolist(), strict=True)).items())
            replies = np.sort(table.reply).tobytes()
            if replies_by_gold.setdefault(gold, replies) != replies:
                return True
    return False


def is_copy_of(files: Files, others: Files) -> bool:
    """Whether the others hold every row of these files, and no other reply to its question."""
    has_replies = False
    for file in sorted(files, key=lambda found_file: found_file.source.size):
        theirs = [
            other
            for other in others
            if (other.task_in_path == file.task_in_path or not other.task_in_path or not file.task_in_path)
            and (other.length == file.length or not other.length or not file.length)
        ]
        if not theirs or any(_start_differently(file, other) for other in theirs):
            return False
        tables = [found_file.rows for found_file in (file, *theirs)]
        by_id = not any(table.id.missing for table in tables)
        by_length = not by_id and not any(None in table.length for table in tables)
        ours, *rest = (_replies_by_question(table, by_id, by_length) for table in tables)
        for question, replies in ours.items():
            held = [reply for other in rest for reply in other.get(question, ())]
            answers = Counter(reply for reply in held if reply is not None)
            lacking = Counter(reply for reply in replies if reply is not None) - answers
            # The other file may hold a reply where this one has a failure, but no further replies.
            if not held or lacking or answers.total() > len(replies):
                return False
            has_replies |= replies != [None] * len(replies)
    return has_replies


def _start_differently(file: FoundFile, other: FoundFile) -> bool:
    """Whether both start with one question but not with one reply. That spares reading the whole of most files."""
    ours, theirs = file.first_row, other.first_row
    return bool(ours and theirs and ours.question and ours.question == theirs.question and ours.reply != theirs.reply)


def _replies_by_question(table: Table, by_id: bool, by_length: bool) -> dict[Hashable, list[int | None]]:
    """A failed request has `None`."""
    repeats = table.repeat.map(lambda repeat: 1 if repeat is None else repeat)
    names = zip(table.id, repeats, strict=True) if by_id else table.gold.tolist()
    questions = zip(table.task, names, table.length if by_length else [None] * len(table), strict=True)
    found: dict[Hashable, list[int | None]] = {}
    for question, reply, basis in zip(questions, table.reply.tolist(), table.basis, strict=True):
        found.setdefault(question, []).append(None if basis == "error" else reply)
    return found


def _keep_priority(file: FoundFile) -> tuple[int, ...]:
    """Of two files with the same rows, keep the real file, then the one with replies, then the simpler name."""
    has_replies = bool(file.first_row and file.first_row.has_reply)
    container = (*DATA_SUFFIXES, "").index(data_suffix(file.path))
    is_plain = file.meaning.parts[-1] == TASK
    return -file.links, has_replies, is_plain, -container, len(file.fields), -len(str(file.path))


def _copies(groups: Sequence[Group], pairs: Iterable[tuple[Group, Group]]) -> dict[Group, str]:
    """Each group that is a copy of one that it is paired with, and the reason. Two that were both named both stay."""
    siblings: dict[Group, list[Group]] = {group: [] for group in groups}
    for group, other in pairs:
        if not (group.is_named and other.is_named):
            siblings[group].append(other)
            siblings[other].append(group)
    copies: dict[Group, str] = {}
    for group in sorted(groups, key=lambda group: _keep_priority(group.first)):
        originals = (other for other in siblings[group] if other not in copies and is_copy_of(group.files, other.files))
        if original := next(originals, None):
            same_task = (file for file in original.files if file.task_in_path == group.first.task_in_path)
            shown = next(same_task, original.first)
            copies[group] = f"a copy of rows of {seen_from(group.first.path.parent, shown.path)}"
    return copies


def _without_copied_files(label: RunPath, files: Files, left_out: LeftOut) -> Group:
    """Leaves out the copies within one run, such as its shards beside the file that merges them."""
    for alike in _sharing_a_task(files):
        each = [Group(label, (file,)) for file in alike]
        left_out.update((copy.first, reason) for copy, reason in _copies(each, combinations(each, 2)).items())
    return Group(label, tuple(file for file in files if file not in left_out))


def _copied_runs(groups: Sequence[Group]) -> dict[Group, str]:
    """Siblings lie in one folder, or one below the other's. A run that the caller's pattern declares is no copy."""
    undeclared = (group for group in groups if not group.first.source.declared)
    by_folder = by_key(undeclared, lambda group: group.label.folders)
    pairs: list[tuple[Group, Group]] = []
    for folders, neighbours in by_folder.items():
        above = [group for depth in range(len(folders)) for group in by_folder.get(folders[:depth], ())]
        pairs += (pair for pair in combinations(neighbours, 2) if not _are_methods(*pair))
        pairs += product(neighbours, above)
    return _copies(groups, pairs)


def _are_methods(group: Group, other: Group) -> bool:
    """Two methods of a sweep, as in qasper-full and qasper-snapkv, are two runs even if they gave the same replies."""
    has_names = all(run.first.task_in_path and run.label.name != TASK for run in (group, other))
    return bool(group.mode and other.mode) or (has_names and group.first.fields == other.first.fields)


def _scored_copies(groups: Sequence[Group]) -> Iterator[tuple[Group, str]]:
    """A benchmark's own scorer may write the rows again. That copy is kept only if its scores are wanted."""
    benchmark = groups[0].first.benchmark
    if not benchmark or not benchmark.files.scored_copy:
        return
    original_word, copy_word = map(whole_words, benchmark.files.scored_copy)
    originals = {RunPath(group.label.folders, without(original_word, group.label.name)): group for group in groups}
    for copy in (group for group in groups if copy_word.search(group.label.name)):
        if not (original := originals.get(RunPath(copy.label.folders, without(copy_word, copy.label.name)))):
            continue
        is_demanded = copy.first.options.takes_stored_scores
        if not (is_demanded or all(file.has_official_t4 for file in copy.files)):
            yield copy, "the official scorer's copy of the rows, which has no T4 scores for these options"
        elif is_copy_of(original.files, copy.files):
            yield original, ""
        elif is_demanded:
            raise InputError(
                f"its stored scores are of other replies than those in {original.first.path.name}. "
                "Run the official scorer again, or leave --embedder stored out.",
                code="stale_scores",
            ).at(str(copy.first.path))
        else:  # the harness reran rows, and left the old scores
            yield copy, "its scores are of other replies, so run the official scorer again"


def _links(groups: Sequence[Group]) -> Iterator[tuple[Group, str]]:
    """A run that only links to another is that run again. A run that has files of its own keeps its links too."""
    owners: dict[frozenset[str], Group] = {}
    for group in sorted(groups, key=lambda group: sum(file.links for file in group.files)):
        owner = owners.setdefault(frozenset(os.path.realpath(file.path) for file in group.files), group)
        if owner is not group:
            yield group, f"a link to {owner.first.path.parent if len(group.files) > 1 else owner.first.path}"
