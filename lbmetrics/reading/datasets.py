"""A benchmark's own questions, which hold gold but no replies, and joining predictions to them by id."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import chain

from lbmetrics.base.files import ENCODING, not_unicode
from lbmetrics.base.notices import Notice, counted, some
from lbmetrics.base.values import is_null, label
from lbmetrics.errors import InputError, brief
from lbmetrics.reading import fields, layouts
from lbmetrics.reading.fields import id_keys, missing_field, plan
from lbmetrics.reading.findings import Findings
from lbmetrics.reading.inputs import Input, file_input, files_under, given_paths
from lbmetrics.reading.path_patterns import data_suffix
from lbmetrics.reading.records import Record, not_predictions
from lbmetrics.rows.table import Origin
from lbmetrics.suites import catalogue

_BESIDE_DATA = ("dataset_info.json", "dataset_infos.json", "state.json", "result.json", "metadata.json", "config.json")
_LONGEST_KEPT = 1000  # contexts and questions are not needed, and would fill the memory


def _id_of(record: Record) -> str:
    names = id_keys(record)
    if not names or (found := label(record[names[0]])) is None:
        raise missing_field("id", record) if plan(tuple(record))["prediction"] else missing_field("prediction", record)
    return found


def _add_question(questions: dict[str, Record], record: Record, task: str | None) -> None:
    keys = plan(tuple(record))
    if not id_keys(record):
        raise missing_field("id", record)
    gold_keys = (plan(tuple(record), benchmark)["answer"] for benchmark in catalogue.benchmarks().values())
    needed = {*chain.from_iterable(gold_keys), *keys["all_classes"]}
    unwanted = {*keys["prediction"], *keys["bon_idx"], *keys["score"], *keys["judge"]}
    question = {
        name: value
        for name, value in record.items()
        if name in needed or not (name in unwanted or (isinstance(value, str) and len(value) > _LONGEST_KEPT))
    }
    if task and not keys["task"]:
        question["dataset"] = task
    known = questions.setdefault(question_id := _id_of(record), question)
    if any(repr(known.get(name)) != repr(question[name]) for name in keys["answer"]):
        raise InputError(f"field id: {brief(question_id)} stands twice, with different gold. Make the ids unique.")


class Dataset:
    """The questions that the caller gave, each with only the fields that a join needs."""

    def __init__(self, given: object, mapping: Mapping[str, str]) -> None:
        mapping = {field: path for field, path in mapping.items() if field not in ("prediction", fields.ROWS)}
        sources = dataset_inputs(given)
        self.files = tuple(source.path for source in sources if source.path)
        self.questions: dict[str, Record] = {}
        for source in sources:
            task = source.named_task and source.named_task.task.name
            try:
                for origin, number, record in raw_records(source, mapping=mapping):
                    with origin.naming(number):
                        _add_question(self.questions, fields.mapped(record, record, mapping, required=()), task)
            except InputError as error:
                raise (not_unicode().at(source.name, error.line) if error.code == ENCODING else error) from None

    def replies_by_id(self, record: Record) -> list[Record] | None:
        """The rows of an object that maps ids to replies, or to lists of repeats. `None` for any other record."""
        if id_keys(record) or not any(str(key).strip() in self.questions for key in record):
            return None
        if all(isinstance(value, int | float) for value in record.values()):  # these are scores
            return None
        rows: list[Record] = []
        for key, reply in record.items():
            if isinstance(reply, list) and reply and all(isinstance(sample, str | None) for sample in reply):
                rows += [{"id": key, "prediction": sample, "bon_idx": n} for n, sample in enumerate(reply, 1)]
            else:
                rows.append({"id": key, "prediction": reply})
        return rows

    def complete(self, record: Record, findings: Findings) -> Record | None:
        """The prediction with its question's fields, or `None` if the dataset lacks its id."""
        question_id = _id_of(record)
        findings.joined_ids[question_id] += 1
        if question_id not in self.questions:
            return None
        question = self.questions[question_id]
        # The gold is the dataset's, whatever the prediction's row calls an answer.
        own_gold = plan(tuple(record))["answer"] if plan(tuple(question))["answer"] else ()
        answered = {name: value for name, value in record.items() if name not in own_gold}
        # So is all else that it says of the question: beside a prediction, `length` may be the reply's.
        return {**question, **answered, **{name: value for name, value in question.items() if not is_null(value)}}

    def notices(self, findings: Findings) -> Iterator[Notice]:
        """Call it once all of a run is read."""
        if unknown_ids := [key for key in findings.joined_ids if key not in self.questions]:
            ids = f"{counted(len(unknown_ids), 'prediction id')} not in the dataset"
            summary = f"{ids}, and not scored, such as {unknown_ids[0]}. Check that it is the right dataset."
            yield Notice("unmatched_predictions", f"{ids}, and not scored: {some(unknown_ids)}.", summary=summary)
        if unanswered := [key for key in self.questions if key not in findings.joined_ids]:
            ids, cure = f"{counted(len(unanswered), 'dataset id')} with no prediction, and not counted", ""
            if any(layouts.NAMED[name].is_batch for name in findings.layouts):
                cure = " If their requests failed, give the batch's error file too, so that they count as 0."
            message, summary = (f"{ids}: {some(unanswered, most)}.{cure}" for most in (5, 1))
            yield Notice("unmatched_questions", message, summary=summary)


def dataset_inputs(given: object) -> list[Input]:
    """A folder stands for its own data files or, if it has none, for all those below it."""
    paths, held = given_paths(given)
    found = [held] if held else []
    for path in paths:
        if not path.is_dir():
            found.append(file_input(path))
            continue
        files, unreadable_folders = files_under(path)
        below = [file for file in files if data_suffix(file) and file.name not in _BESIDE_DATA]
        top_files = [file for file in below if file.parent == path]
        if unreadable_folders and not top_files:
            raise InputError("cannot be read. Check the path.", code="unreadable").at(str(unreadable_folders[0]))
        once_each = {os.path.realpath(file): file for file in top_files or below}
        found += map(file_input, once_each.values())
    return found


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
    with source.open(encoding, partial(fields.header_score, mapping=mapping or {})) as contents:
        origin = Origin(source.name or "The dataset", contents.unit)
        for number, entry in contents.single_entries():
            with origin.naming(number):
                record = as_record(entry)
            yield origin, number, record
