"""Reading a benchmark's own questions, which hold gold but no replies."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from lbmetrics.base.decoding import ENCODING, not_unicode
from lbmetrics.errors import InputError, brief
from lbmetrics.reading import fields
from lbmetrics.reading.file_names import data_suffix
from lbmetrics.reading.inputs import Input, file_input, files_under, folder_contents, given_paths
from lbmetrics.reading.join import add_question
from lbmetrics.reading.records import Batch, Record, not_predictions
from lbmetrics.rows.table import Origin

_BESIDE_DATA = ("dataset_info.json", "dataset_infos.json", "state.json", "result.json", "metadata.json", "config.json")


def dataset_inputs(given: object) -> list[Input]:
    """A folder stands for its own data files or, if it has none, for all those below it."""
    paths, held = given_paths(given)
    found = [held] if held else []
    for path in paths:
        if not path.is_dir():
            found.append(file_input(path))
            continue
        own = [file for file in folder_contents(path)[0] if data_suffix(file) and file.name not in _BESIDE_DATA]
        below = own or [file for file in files_under(path) if data_suffix(file) and file.name not in _BESIDE_DATA]
        once_each = {os.path.realpath(file): file for file in below}
        found += [file_input(file, is_named=False) for file in once_each.values()]
    return found


def dataset_files(dataset: object) -> tuple[Path, ...]:
    """The files of a dataset that was given by its paths."""
    listed = dataset if isinstance(dataset, list | tuple) else [dataset]
    are_paths = all(isinstance(entry, str | Path) for entry in listed)
    return tuple(source.path for source in dataset_inputs(dataset) if source.path) if are_paths else ()


def as_record(entry: object) -> Record:
    if isinstance(entry, InputError):
        raise entry
    if not isinstance(entry, Mapping):
        raise not_predictions(f"a row must be an object with named fields, and this is {brief(entry)}. Remove it.")
    return entry


def raw_records(
    source: Input, encoding: str | None = None, mapping: Mapping[str, str] | None = None
) -> Iterator[tuple[Origin, int, Record]]:
    """Each record as it stands, with its place."""
    with source.open(encoding, partial(fields.header_score, mapping=mapping or {})) as (contents, _):
        origin = Origin(source.name or "The dataset", contents.unit)
        for number, entry in contents.entries:
            if isinstance(entry, Batch):
                yield from ((origin, own, record) for own, record in zip(entry.numbers, entry.records(), strict=True))
                continue
            with origin.naming(number):
                record = as_record(entry)
            yield origin, number, record


def load_questions(dataset: object, mapping: Mapping[str, str]) -> dict[str, Record]:
    """The fields of each question that a join needs, by its id."""
    mapping = {field: path for field, path in mapping.items() if field != "prediction"}
    questions: dict[str, Record] = {}
    for source in dataset_inputs(dataset):
        task = source.named_task and source.named_task.task.name
        try:
            for origin, number, record in raw_records(source, mapping=mapping):
                with origin.naming(number):
                    add_question(questions, fields.mapped(record, record, mapping, required=()), task)
        except InputError as error:
            raise (not_unicode().at(source.name, error.line) if error.code == ENCODING else error) from None
    return questions
