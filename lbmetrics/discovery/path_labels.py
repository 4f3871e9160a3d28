"""A file's path as the label of its run, and the declared marks by which a run's labels may differ."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lbmetrics.base.words import cut, whole_words, without
from lbmetrics.discovery.found_files import FoundFile
from lbmetrics.reading.path_patterns import TASK, Slot
from lbmetrics.suites.benchmark import Benchmark

_OTHER_TRIES = r"errors?|failed|failures|retry\d*|retried|retries"
# Words that say what a file or folder is, and not whose run it is.
_ROLE = whole_words(
    r"pred(?:iction)?s?|(?:raw[-_])?results?|reviews?|outputs?|samples|generations|inference|eval(?:uation)?|summary"
    rf"|scored|all|merged|combined|{_OTHER_TRIES}|backup|(?:mini)?longbench(?:[-_]?v2)?"
)
_WORD = re.compile(r"(?:[^\W_]|(?<=\d)\.(?=\d))+")


class Label(NamedTuple):
    """Files with one label are one run. `TASK` stands where the path has the file's own task."""

    folders: tuple[str, ...]
    name: str

    @classmethod
    def of(cls, text: str) -> Label:
        *folders, name = text.split("/")
        return cls(tuple(filter(None, folders)), name)

    def __str__(self) -> str:
        return "/".join(("", *self.folders, self.name))

    @property
    def words(self) -> list[str]:
        """What its name says of the run. A plain name, such as `qasper` or `predictions`, says nothing."""
        return _WORD.findall(without(_ROLE, self.name))

    @property
    def is_of_other_tries(self) -> bool:
        """Whether its name says that it holds a run's failed or retried requests."""
        return bool(whole_words(_OTHER_TRIES).search(self.name))

    @property
    def home(self) -> tuple[str, ...]:
        """Its folders, without those such as `pred` that only sort a run's files."""
        return tuple(folder for folder in self.folders if without(_ROLE, folder))


class Mark(NamedTuple):
    """A piece of a path in which the files of one run may differ. Of a `mark` group, only that is the piece."""

    pattern: re.Pattern[str]
    first_numbers: tuple[int, ...] = ()
    """Where its group `number` starts to count. Other numbers are settings, such as the rank of a LoRA."""
    may_start_anywhere: bool = False
    """Whether its word names no setting, so that other numbers are joined too, with a warning."""
    is_weak: bool = False
    """Whether runs are named in this way too, so that joining by it takes a warning."""


TIME = Mark(whole_words(r"\d{4}-\d\d-\d\dT\d[\d.:+-]*(?<=\d)(?!.*/)"))  # lm-eval and Inspect
_MARKS = (
    Mark(whole_words(r"(?P<number>\d+)[-_]of[-_]\d+"), (0, 1), may_start_anywhere=True),
    Mark(whole_words(r"(?:part|shard|chunk|split|repeat|rep)[-_]?(?P<number>\d+)"), (0, 1)),
    Mark(whole_words(r"rank[-_]?(?P<number>\d+)"), (0,)),
    Mark(whole_words(r"(?:gpu|worker)[-_]?(?P<number>\d+)"), (0,), may_start_anywhere=True),
    Mark(re.compile(rf"(?<={TASK}[-_])(?P<number>\d+)$"), (0,)),  # OpenCompass and RULER
    Mark(re.compile(r"__[^/]*/(?P<mark>\d+)/predictions$")),  # kvpress, where an earlier try left its folder
    TIME,
    Mark(re.compile(f"(?<=/)(?:{_OTHER_TRIES})(?=/)")),
    Mark(re.compile(r"(?<=/)(?P<number>\d\d?)(?=/)"), (0, 1), is_weak=True),
)
_OWN_TASK_IN_A_FOLDER = Mark(re.compile(""), is_weak=True)


class Marked(NamedTuple):
    """One mark in one label."""

    mark: Mark
    family: tuple[str, str]
    """The text before and after it, which the parts of one run share."""
    number: int | None
    without_it: Label
    is_in_name: bool
    is_whole_folder: bool


def marks_of(benchmarks: Iterable[Benchmark]) -> list[Mark]:
    """The marks of all tools, and the words for these benchmarks' parts in a file's name."""
    words = "|".join(word for benchmark in benchmarks for word in benchmark.files.parts)
    return [*_MARKS, Mark(whole_words(f"(?:{words})(?!.*/)"))] if words else list(_MARKS)


def marks_in(label: Label, files: Sequence[FoundFile]) -> Iterator[Marked]:
    text = str(label)
    for mark in marks_of(filter(None, [files[0].benchmark])):
        yield from (_marked(mark, found) for found in mark.pattern.finditer(text))
    if len({file.first_row and file.first_row.task for file in files}) == 1:
        for found in files[0].namespace.pattern.finditer(text, 0, len(text) - len(label.name)):
            if files[0].is_its_task(found[0]) and all(len(file.tasks) == 1 for file in files):
                yield _marked(_OWN_TASK_IN_A_FOLDER, found)


def _marked(mark: Mark, found: re.Match[str]) -> Marked:
    text, groups = found.string, found.re.groupindex
    start, end = found.span("mark" if "mark" in groups else 0)
    varying = found.span("number") if "number" in groups else (start, end)
    return Marked(
        mark=mark,
        family=(text[: varying[0]], text[varying[1] :]),
        number=int(found["number"][:20]) if mark.first_numbers else None,
        without_it=Label.of(cut(text, start, end)),
        is_in_name="/" not in text[end:],
        is_whole_folder=text[start - 1] == text[end : end + 1] == "/",
    )


def without_marks(label: Label, marks: Sequence[Mark] = _MARKS) -> Label:
    text = str(label)
    for mark in marks:
        for found in reversed(list(mark.pattern.finditer(text))):
            text = cut(text, *found.span("mark" if "mark" in found.re.groupindex else 0))
    return Label.of(text)


def parts_without_task(file: FoundFile, slot: Slot | None = None) -> tuple[str, ...]:
    parts, slot = list(file.meaning.parts), slot or file.meaning.slot
    # In qasper/ft_qasper/predictions.jsonl, the second qasper is a part of the run's name.
    is_in_run = slot and slot.part != -1 and file.meaning.is_loose and any(map(file.is_its_task, parts[: slot.part]))
    if slot and file.dataset and parts[slot.part] and not is_in_run:
        parts[slot.part] = parts[slot.part][: slot.start] + TASK + parts[slot.part][slot.end :]
    return tuple(parts)


def labels_of(files: Sequence[FoundFile]) -> dict[FoundFile, Label]:
    """A task's name in a folder's is cut out only if that folder holds no other task. Otherwise it names the run."""
    folders = {file: list(reversed(Path(os.path.abspath(file.path)).parents))[1:] for file in files}
    tasks_below: dict[Path, set[str | None]] = {}
    for file in files:
        for folder in folders[file]:
            tasks_below.setdefault(folder, set()).add(file.first_row and file.first_row.task)
    # In ft_qasper_qasper.jsonl, the task is the word that the other files have another task in the place of.
    ways = {file: [parts_without_task(file, slot) for slot in file.meaning.slots or [None]] for file in files}
    uses = Counter(way for own in ways.values() for way in own)
    labels = {}
    for file in files:
        *erased, name = max(ways[file], key=uses.__getitem__)
        kept = []
        for folder, whole, without_task in zip(folders[file], file.meaning.parts, erased, strict=False):
            if len(tasks_below[folder]) > 1:
                kept.append(whole)
            elif without_task != TASK and not (file.dataset and file.is_its_task(whole)):
                kept.append(without_task)
        labels[file] = Label(tuple(filter(None, kept)), name)
    return labels


def common_folder(paths: Sequence[Path]) -> Path:
    """On two of Windows's drives, there is none, and this is the empty path."""
    try:
        return Path(os.path.commonpath([os.path.dirname(os.path.abspath(path)) for path in paths]))
    except ValueError:
        return Path()


def shared_name(names: Sequence[str]) -> str:
    """The first name, without the words that some other lacks."""
    shared = set.intersection(*(set(_WORD.findall(name)) for name in names))
    name = names[0]
    for word in reversed(list(_WORD.finditer(name))):
        name = name if word[0] in shared else cut(name, *word.span())
    return name
