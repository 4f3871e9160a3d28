"""The first rule of finding runs: a run is a path without its task, length, shard, time and retry marks."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lbmetrics.base.patterns import cut, whole_words, without
from lbmetrics.discovery.found_files import FoundFile
from lbmetrics.reading.path_patterns import TASK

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
_KVPRESS_RETRY = re.compile(r"(__[^/]*)/\d+(?=/predictions$)")  # it numbers a folder inside one that is there already


def paths_without_tasks(files: Sequence[FoundFile]) -> dict[FoundFile, RunPath]:
    """A folder that holds several tasks is a run's, even if it is named after one of them."""
    folders = {file: list(reversed(Path(os.path.abspath(file.path)).parents))[1:] for file in files}
    tasks_below: dict[Path, set[str]] = {}
    for file in files:
        for folder in folders[file] if file.first_row else ():
            tasks_below.setdefault(folder, set()).add(file.task or "")
    labels = {}
    for file in files:
        *parts, name = file.meaning.parts
        # In qasper/ft_qasper/predictions.jsonl, the second qasper is a part of the run's name.
        names = [part.replace(TASK, file.meaning.task_text) for part in parts]
        has_own_folder = any(map(file.is_its_task, names))
        kept = []
        for folder, part, whole in zip(folders[file], parts, names, strict=True):
            may_be_cut = len(tasks_below.get(folder, ())) < 2 and (not has_own_folder or file.is_its_task(whole))
            erased = whole if not may_be_cut else part if TASK in part else file.with_task_marked(part)
            kept.append("" if erased == TASK else erased)
        labels[file] = RunPath(tuple(filter(None, kept)), name)
    return labels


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
