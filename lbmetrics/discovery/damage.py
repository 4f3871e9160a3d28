"""Of the files in which no row can be read: which are damaged predictions, and which are something else."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from lbmetrics.base.decoding import start_of
from lbmetrics.discovery.found_files import REPORT, FoundFile
from lbmetrics.discovery.groups import Group
from lbmetrics.discovery.path_labels import Label, marks_of, parts_without_task, without_marks
from lbmetrics.errors import InputError
from lbmetrics.reading import layouts
from lbmetrics.reading.fields import plan
from lbmetrics.reading.file_names import data_suffix
from lbmetrics.reading.path_patterns import TASK
from lbmetrics.reading.records import NOT_PREDICTIONS
from lbmetrics.suites import catalogue

_NAMES = r"(?:pred|prediction|predicted_answer|response|answers?|gold|ground_truth|gts|judge|secondary_task|custom_id)"
_FIELD_OF_PREDICTIONS = re.compile(rf'"{_NAMES}"\s*:|\A(?:[^\n]*[,;\t])?"?{_NAMES}"?[,;\t\r\n]')
_NUMBER_OR_LIST = re.compile(r"\s*(?:[-+.\deE]+|\[[^{\n]*\]|\{\})\s*(?:\n|\Z)")
_FIRST_FIELD = re.compile(r'\W*"\w+"')
_PACKED_BYTES, _UNPACKED_BYTES = 2**12, 2**14
_OF_OTHER_ROWS = (NOT_PREDICTIONS, "missing_field", "unknown_task")


class _Place(NamedTuple):
    """A path without any task or mark, which is as much as a file without rows can share with a run's files."""

    label: Label
    suffix: str


class Damaged(NamedTuple):
    file: FoundFile
    run: Group | None
    """The run that it would be a part of."""


def damaged_among(rowless: Sequence[FoundFile], runs: Sequence[Group]) -> Iterator[Damaged]:
    """The less a file's contents show, the more its path must."""
    if not (faulty := [file for file in rowless if file.fault]):
        return
    runs_by_place: dict[_Place, dict[Group, None]] = {}
    for group in runs:
        for file in group.files:
            runs_by_place.setdefault(_place_of(file), {})[group] = None
    usual_names = {(place.label.name, place.suffix) for place in runs_by_place}
    usual_starts = {_start_of(file) for group in runs for file in group.files} - {None}
    usual_suffixes = {place.suffix for place in runs_by_place}

    for file in faulty:
        place, text = _place_of(file), _text_of(file)
        run = max(runs_by_place.get(place, ()), key=lambda own: _likeness(own, file.path), default=None)
        run = run or _run_of_numbered_file(file, runs)
        is_named_so = (place.label.name, place.suffix) in usual_names or _is_named_as_task(file)
        if _is_unreadable(file):
            has_their_fields = _start_of(file) in usual_starts or _FIELD_OF_PREDICTIONS.search(text)
            is_prose = text.strip() and not re.search(r'["{}]', text)
            is_damaged = (
                run
                or (has_their_fields and (place.suffix in usual_suffixes or place.suffix != ".json"))
                or (is_named_so and not is_prose)
                or (file.source.is_named and place.suffix != ".json")
            )
        elif file.fault and file.fault.code not in _OF_OTHER_ROWS:
            # A harness also has tasks of its own with these names, such as lm-eval's triviaqa.
            is_damaged = (is_named_so and not layouts.candidates(file.fields)) or file.source.is_named
        else:
            fills_a_gap = run and _is_named_as_task(file) and all(own.dataset != file.dataset for own in run.files)
            is_damaged = (fills_a_gap and not _is_of_measurements(file)) or (
                file.source.is_named and _has_a_reply(file)
            )
        if is_damaged or file.kind == REPORT:
            yield Damaged(file, run)


def _run_of_numbered_file(file: FoundFile, runs: Sequence[Group]) -> Group | None:
    """The one run of its folder, if that has a file whose name differs only in its numbers."""
    beside = [run for run in runs if any(own.path.parent == file.path.parent for own in run.files)]
    names = {re.sub(r"\d+", "0", own.path.name) for run in beside for own in run.files}
    return beside[0] if len(beside) == 1 and re.sub(r"\d+", "0", file.path.name) in names else None


def _text_of(file: FoundFile) -> str:
    """Its start, as far as that can be decompressed."""
    if not file.path.name.endswith(".gz"):
        return file.head
    with suppress(OSError, zlib.error), file.path.open("rb") as packed:
        return start_of(zlib.decompressobj(wbits=31).decompress(packed.read(_PACKED_BYTES), _UNPACKED_BYTES))
    return ""


def _is_of_measurements(file: FoundFile) -> bool:
    """Whether its rows hold mostly numbers, as those of a timing log do."""
    row = _text_of(file).partition("\n")[0]
    return not _has_a_reply(file) and len(re.findall(r'": ?-?\d', row)) >= len(re.findall(r'": ?["\[]', row))


def _place_of(file: FoundFile) -> _Place:
    label = without_marks(Label.of("/".join(parts_without_task(file))), marks_of(catalogue.benchmarks().values()))
    parts = (file.namespace.without_tasks(part.replace(TASK, "")).strip("-_.") for part in (*label.folders, label.name))
    return _Place(Label.of("/".join(parts)), data_suffix(file.path))


def _is_unreadable(file: FoundFile) -> bool:
    """A table with a header of its own, or a list of numbers, has no fields that we know, but is sound."""
    if file.fields or not file.fault or file.fault.code != NOT_PREDICTIONS:
        return not file.fields
    is_lines = data_suffix(file.path) in (".jsonl", ".ndjson")
    return not file.head.strip() or (is_lines and not _NUMBER_OR_LIST.match(file.head))


def _is_named_as_task(file: FoundFile) -> bool:
    """As qasper.jsonl, qasper_rank0.jsonl and preds_passkey.jsonl are."""
    label = Label((), parts_without_task(file)[-1])
    return TASK in label.name and file.meaning.is_declared and not without_marks(label).words


def may_be_predictions(file: FoundFile) -> bool:
    """For a file with no row: it has a field for replies, or is JSON Lines that show no fields at all."""
    return _has_a_reply(file) or (not file.fields and data_suffix(file.path) == ".jsonl")


def _has_a_reply(file: FoundFile) -> bool:
    return bool(plan(file.fields)["prediction"] or layouts.candidates(file.fields))


def _start_of(file: FoundFile) -> tuple[str, str] | None:
    found = _FIRST_FIELD.match(_text_of(file))
    return (found[0], data_suffix(file.path)) if found else None


def _likeness(run: Group, path: Path) -> int:
    return max(len(set(file.path.parts) & set(path.parts)) for file in run.files)


def why_no_rows(file: FoundFile) -> str:
    """Where a flag may be all that it lacks, the reason says which."""
    if not file.fault:
        return "no rows to score in it" if file.head.strip() else "it is empty"
    names_a_flag = re.search(r"--field '?(?:rows|task)=(?!FIELD)|--task (?!NAME)", str(file.fault))
    is_invalid = file.fault.code not in _OF_OTHER_ROWS
    return without_place(file.fault) if names_a_flag or is_invalid else "no predictions of a known task in it"


def without_place(fault: InputError) -> str:
    return str(fault).removeprefix(fault.path or "").partition(": ")[2].rstrip(".")


def likeliest_fault(rowless: Sequence[FoundFile]) -> InputError | None:
    """Where there is no run at all, the fault of the file that was most likely meant. Settings come last."""

    def promise(file: FoundFile) -> tuple[bool, bool, bool]:
        has_their_fields = _has_a_reply(file) or bool(_FIELD_OF_PREDICTIONS.search(file.head))
        return has_their_fields, data_suffix(file.path) != ".json", file.fault is not None

    return max(rowless, key=promise).fault if rowless else None
