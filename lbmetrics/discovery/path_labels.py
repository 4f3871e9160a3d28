"""A file's path as a label of its run, the ways to make that label coarser, and the names that runs end up with."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from lbmetrics.reading.file_names import stem
from lbmetrics.suites.namespace import Namespace

Label = tuple[str, ...]
"""The folders from the common root down, and then the file's stem."""

_SEPARATORS = "-_. "
_LONGEST_NAME = 24


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z0-9])(?:{pattern})(?![a-z0-9])", re.IGNORECASE)


_SHARD_MARK = _words(r"\d+[-_]of[-_]\d+|(?:part|shard|rank|chunk|split|gpu|worker|repeat|rep)[-_]?\d+")
# Words for a part of a benchmark, which harnesses put in the names of its files.
_PART_OF_BENCHMARK = _words("short|medium|long|easy|hard")
_TIME = _words(r"\d{4}-\d\d-\d\dT[\d.:-]+")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
# Words that say what a file is, and not whose run it is.
_ROLE = _words(
    r"pred(?:iction)?s?|results?|reviews?|outputs?|samples|generations|inference|eval(?:uation)?|summary|scored"
    r"|(?:mini)?longbench(?:[-_]?v2)?"
)
_PRO_MODE = re.compile(r"((?:non)?thinking)_context-\d+")


def label_of(path: Path, root: Path) -> Label:
    return (*Path(os.path.abspath(path)).parent.relative_to(root).parts, stem(path))


def common_folder(paths: Sequence[Path]) -> Path:
    return Path(os.path.commonpath([os.path.dirname(os.path.abspath(path)) for path in paths]))


def _cut(text: str, start: int, end: int) -> str:
    before = text[:start].rstrip(_SEPARATORS)
    return before + text[end:] if before else text[end:].lstrip(_SEPARATORS)


def _without(pattern: re.Pattern[str], text: str) -> str:
    for found in reversed(list(pattern.finditer(text))):
        text = _cut(text, *found.span())
    return text


def _erased(pattern: re.Pattern[str], label: Label) -> Label:
    *folders, name = (_without(pattern, part) for part in label)
    return (*filter(None, folders), name)


def without_datasets(label: Label, namespace: Namespace) -> Label:
    return _erased(namespace.pattern, label)


def without_shard_marks(label: Label) -> Label:
    *folders, name = _erased(_SHARD_MARK, label)
    return (*(folder for folder in folders if not re.fullmatch(r"\d\d?", folder)), name)


def without_last_shard_mark(label: Label) -> Label:
    """In chunk512_rank0, the first mark is a setting of the method."""
    found = list(_SHARD_MARK.finditer(label[-1]))
    return (*label[:-1], _cut(label[-1], *found[-1].span())) if len(found) > 1 else label


def without_benchmark_parts(label: Label) -> Label:
    return (*label[:-1], _without(_PART_OF_BENCHMARK, label[-1]))


def without_times(label: Label) -> Label:
    return (*label[:-1], _without(_TIME, label[-1]))


def without_number(label: Label, from_end: int) -> Label:
    found = list(_NUMBER.finditer(label[-1]))
    return (*label[:-1], _cut(label[-1], *found[-from_end].span())) if len(found) >= from_end else label


def without_numbers(label: Label) -> Label:
    return (*label[:-1], _without(_NUMBER, label[-1]))


def without_file_name(label: Label) -> Label:
    """The official Pro script names a run's files after its mode, and two modes are never one run."""
    return (*label[:-1], found[0] if (found := _PRO_MODE.match(label[-1])) else "")


def without_roles(label: Label, namespace: Namespace) -> Label:
    return _erased(_ROLE, without_times(without_shard_marks(without_datasets(label, namespace))))


def by_mode(labels: Sequence[Label]) -> list[Label]:
    """The official Pro script's long file names become their modes, where that tells a folder's runs apart."""
    short = [(*own[:-1], found[1]) if own[:-1] and (found := _PRO_MODE.match(own[-1])) else own for own in labels]
    uses = Counter(short)
    return [new if uses[new] == 1 else old for new, old in zip(short, labels, strict=True)]


def run_names(labels: Sequence[Label], fallbacks: Sequence[str]) -> list[str]:
    """What tells each label from the others. A label with nothing of its own takes its fallback."""
    shared = set(labels[0]).intersection(*labels)
    short = ["/".join(part for part in label if part and part not in shared) for label in labels]
    names = [name or fallback for name, fallback in zip(short, fallbacks, strict=True)]
    uses = Counter(names)
    return [
        name if uses[name] == 1 else "/".join(filter(None, label)) or name
        for name, label in zip(names, labels, strict=True)
    ]


def from_arguments(
    names: Sequence[str], places: Sequence[Path], paths: Sequence[Path], namespace: Namespace
) -> list[str]:
    """Names without the folders that only lead to the given paths. `places` are the folders that hold the runs."""
    given = {Path(os.path.abspath(path if path.is_dir() else path.parent)) for path in paths}
    homes = [next((own for own in (place, *place.parents) if own in given), None) for place in places]
    sweeps = {home for home, place in zip(homes, places, strict=True) if home != place}
    is_long, shortened = max(map(len, names)) > _LONGEST_NAME, []
    for name, home in zip(names, homes, strict=True):
        parts = name.split("/")
        start = parts.index(home.name) if home and home.name in parts else None
        if start is not None and sweeps == {home} and homes.count(home) > 1:
            parts = parts[start + 1 :] or parts  # the one sweep needs no name of its own
        elif start is not None and is_long and without_roles((parts[start],), namespace)[0][:1].isalpha():
            parts = parts[start:]
        shortened.append("/".join(parts))
    return shortened if len(given) > 1 and len(set(shortened)) == len(names) else list(names)


def distinct(names: Sequence[str]) -> Iterator[str]:
    seen: set[str] = set()
    for number, name in enumerate(names, 1):
        yield f"{name} ({number})" if name in seen else name
        seen.add(name)


def without_common_part(names: Sequence[str]) -> list[str]:
    """Long names, without the words that all of them start or end with."""
    if len(names) < 2 or max(map(len, names)) <= _LONGEST_NAME:
        return list(names)
    # Every second entry is a separator. A hyphen between digits is none, so that a date stays whole.
    words = [re.split(r"(/|_+|(?<!\d)-+|-+(?!\d))", name) for name in names]
    while min(map(len, words)) > 1 and len({own[0] for own in words}) == 1:
        words = [own[2:] for own in words]
    while min(map(len, words)) > 1 and len({own[-1] for own in words}) == 1:
        words = [own[:-2] for own in words]
    shortened = list(map("".join, words))
    return shortened if all(shortened) and len(set(shortened)) == len(set(names)) else list(names)
