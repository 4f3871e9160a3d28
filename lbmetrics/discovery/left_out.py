"""Which files hold runs. Whatever else could be taken for one is left out, with its reason."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from lbmetrics.discovery import path_labels
from lbmetrics.discovery.found_files import (
    OWN_OUTPUT,
    PREDICTIONS,
    REPORT,
    SUMMARY,
    FoundFile,
    hold_same_questions,
    hold_same_replies,
)
from lbmetrics.errors import InputError
from lbmetrics.reading.fields import ALIASES
from lbmetrics.reading.file_names import DATA_SUFFIXES, data_suffix, stem
from lbmetrics.reading.path_patterns import is_declared_no_run
from lbmetrics.reading.records import NOT_PREDICTIONS
from lbmetrics.suites import catalogue

LeftOut = dict[FoundFile, str]
"""Files with their reasons. An empty reason leaves a file out in silence."""

# What scorers and harnesses put beside their predictions.
_SCORES_OR_SETTINGS = re.compile(
    r"(?:result|metrics|summary|metadata|config|args|model_info)\.(?:json|txt)|.*_summary\.json|results_\d.*\.json"
)
_NOT_DATA = (".html", ".md", ".txt", ".log", ".tex", ".pdf", ".png", ".svg", ".yaml", ".yml", ".toml", ".py", ".sh")
_COPY = re.compile(
    r"(?:^|[\s._-]+)(?:copy(?: of | \d+)?|backup|bak)(?![a-z0-9])|[\s-]*副本|\s*\(\d+\)|~$", re.IGNORECASE
)
_OLD = re.compile(r"[\s._-]+(?:old|orig)(?![a-z0-9])", re.IGNORECASE)
_LARGEST_SETTINGS = 2**16
_EVALUATION = re.compile(r"_evaluation(?![a-z])")


def path_of(file: FoundFile) -> Path:
    return file.source.path or Path(file.source.name)


def by_name(files: Sequence[FoundFile], *, keeps_summaries: bool) -> LeftOut:
    paths, seen, left_out = {path_of(file) for file in files}, set[Path](), {}
    folders = {path.parent for path in paths if data_suffix(path) and not _COPY.search(path.name)}
    for file in files:
        path, is_named = path_of(file), file.source.is_named
        is_copy = any(
            pattern.search(path.name) and path.parent / pattern.sub("", path.name) in paths for pattern in (_COPY, _OLD)
        )
        if (real := path.resolve() if file.source.size else path) in seen:
            left_out[file] = "given twice"
        elif is_copy or (_COPY.search(path.name) and not is_named and path.parent in folders):
            left_out[file] = "a copy or backup"
        elif not is_named and not data_suffix(path):
            left_out[file] = "" if path.suffix.lower() in _NOT_DATA else "not named as a data file"
        elif (
            file.kind == OWN_OUTPUT
            or (not is_named and is_declared_no_run(path))
            or (file.kind == SUMMARY and not keeps_summaries)
            or (file.kind == PREDICTIONS and _SCORES_OR_SETTINGS.fullmatch(path.name) and not has_rows(file))
        ):
            left_out[file] = ""
        else:
            seen.add(real)
    return left_out


def has_rows(file: FoundFile) -> bool:
    try:
        return file.first_row is not None
    except InputError:
        return False


def by_contents(files: Sequence[FoundFile]) -> LeftOut:
    """Raises for a file that is broken, or that must be predictions and is not."""
    left_out, errors = {}, {}
    for file in (file for file in files if file.kind != SUMMARY):
        try:
            if file.first_row is None:
                left_out[file] = "no rows to score in it"
        except InputError as error:
            if not _may_be_something_else(file, error):
                raise
            left_out[file] = "no predictions of a known task in it"
            errors[file] = error
    found = {file.namespace for file in files if file not in left_out}
    for file, fault in errors.items():
        # A name such as vt.jsonl shows that a broken file holds predictions only among others of its benchmark.
        named = file.source.named_task
        is_among_its_own = named and catalogue.namespace_of(named.benchmark) in found - {catalogue.longbench()}
        if not found or (is_among_its_own and _is_lines(file)):
            raise fault
    return left_out


def of_other_benchmarks(files: Sequence[FoundFile], keeps_every_benchmark: bool) -> LeftOut:
    """A folder stands for its files of the benchmark that was asked for or, failing that, for LongBench's."""
    wanted = [file for file in files if file.benchmark and file.benchmark.name == file.options.benchmark]
    if not wanted and not keeps_every_benchmark:
        wanted = [file for file in files if file.namespace is catalogue.longbench()]
    others = set(files).difference(wanted) if wanted else set()
    return {
        file: f"of {file.benchmark.title}, which --benchmark {file.benchmark.name} scores"
        for file in files
        if file in others and file.benchmark and not file.source.is_named
    }


def _is_lines(file: FoundFile) -> bool:
    return data_suffix(path_of(file)) in (".jsonl", ".ndjson")


def _may_be_something_else(file: FoundFile, error: InputError) -> bool:
    path = path_of(file)
    is_lines = _is_lines(file)
    is_named_as_dataset = not path_labels.without_shard_marks(
        path_labels.without_datasets((stem(path),), catalogue.longbench())
    )[-1]
    if file.kind == REPORT or (is_lines and is_named_as_dataset):
        return False
    named = file.source.named_task
    if named and not file.source.is_named and not catalogue.is_longbench(named.benchmark) and is_lines:
        return True
    is_settings = not is_lines and re.search("config|args|setting|param|meta|summary|metric|score", path.name.lower())
    return bool(is_settings) or (not file.source.is_named and (error.code == NOT_PREDICTIONS or _names_no_gold(file)))


def _names_no_gold(file: FoundFile) -> bool:
    """A small table or JSON file that nowhere names a gold field holds scores or settings, however broken it is."""
    path, options = path_of(file), file.options
    if options.questions is not None or options.mapping or file.source.named_task:
        return False
    if path.suffix.lower() not in (".json", ".csv", ".tsv") or not 0 < file.source.size <= _LARGEST_SETTINGS:
        return False
    try:
        text = path.read_bytes().replace(b"\0", b"").decode(errors="replace").lower()
    except OSError:
        return False
    return bool(text) and not any(name in text for name in (*ALIASES["answer"], "judge", "pred", "response"))


def other_forms(files: Sequence[FoundFile], root: Path, *, prefers_evaluation: bool) -> LeftOut:
    """Tools write the same rows twice: in two containers, or before and after scoring. The fuller form is kept."""
    alike: dict[object, list[FoundFile]] = {}
    for file in files:
        alike.setdefault(
            path_labels.without_roles(path_labels.label_of(file.meaning.run_path, root), file.namespace), []
        ).append(file)
    left_out = dict(_reports_of_runs(files))
    for group in alike.values():
        if rows := [file for file in group if file.kind == PREDICTIONS]:
            left_out.update((file, "") for file in group if file.kind == SUMMARY)
            left_out.update(_lesser_forms(rows, prefers_evaluation))
    return left_out


def _reports_of_runs(files: Sequence[FoundFile]) -> Iterator[tuple[FoundFile, str]]:
    for report in (file for file in files if file.kind == REPORT and not file.source.is_named):
        beside = [f for f in files if f.kind == PREDICTIONS and path_of(f).parent == path_of(report).parent]
        if beside and hold_same_replies(report, beside):
            yield report, ""


def _lesser_forms(files: Sequence[FoundFile], prefers_evaluation: bool) -> Iterator[tuple[FoundFile, str]]:
    def is_evaluation(file: FoundFile) -> bool:
        return bool(_EVALUATION.search(path_of(file).name))

    def form(file: FoundFile) -> object:
        return file.first_row and file.first_row.fields, data_suffix(path_of(file)), is_evaluation(file)

    def rank(file: FoundFile) -> tuple[bool, bool, int, int]:
        container = (*DATA_SUFFIXES, "").index(data_suffix(path_of(file)))
        fields = len(file.first_row.fields) if file.first_row else 0
        return is_evaluation(file) != prefers_evaluation, "reply" not in file.sample[0].basis, container, -fields

    by_dataset: dict[tuple[str | None, str | None], list[FoundFile]] = {}
    for file in files:
        has_one_task = (
            file.first_row and len(file.first_row.benchmark.tasks) == 1
        )  # so a name that omits it means the same
        by_dataset.setdefault((None if has_one_task else file.dataset, file.meaning.length), []).append(file)
    for own in (own for own in by_dataset.values() if len(set(map(form, own))) > 1):
        best = min(own, key=rank)
        kept = [file for file in own if form(file) == form(best)]
        for file in (file for file in own if form(file) != form(best) and hold_same_questions([kept, [file]])):
            is_twin = path_of(file).with_name(stem(path_of(file))) == path_of(best).with_name(stem(path_of(best)))
            if is_evaluation(file) != is_evaluation(best):
                copy = "the official scorer's copy of the rows, from which --embedder stored takes T4"
                yield file, copy if is_evaluation(file) else "the same rows without their scores"
            elif not (file.source.is_named and best.source.is_named) and (is_twin or hold_same_replies(file, kept)):
                yield file, f"another form of {path_of(best).name}"
