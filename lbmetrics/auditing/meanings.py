"""The numbers in a result file, and the run and rows that each describes."""

from __future__ import annotations

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbmetrics.reading.path_patterns import data_suffix, stem
from lbmetrics.runs.run import Run
from lbmetrics.suites import catalogue

# The numbers in someone's file of results, each with the words that lead to it. Nothing here knows their meaning.

_NUMERAL = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d{1,2})?")
_REMARK_AFTER_A_NUMBER = re.compile(r"(?<=[\d%*])\s*(?:(?:±|\+/?-)\s*[\d.,]+%?|\([-+−↑↓±\d.,% ]+\)|[†‡↑↓]+)\s*$")
_NO_NUMBER = ("", "-", "--", "nan", "null", "none", "n/a", "missing")
_DESCRIPTIVE_COLUMNS = ("version", "metric", "mode")  # OpenCompass's
_SCORE_TITLE = re.compile(r"(?i)score|value|result|f1|acc(?:uracy)?")
_DATASET_TITLE = re.compile(r"(?i)dataset|task")
RUN_TITLE = re.compile(r"(?i)model|method|press|setting|(?:\w+[_ ])?(?:budget|ratio|capacity|size)")
_MARKUP = re.compile(r"<sup>.*?</sup>|</?\w[^<>]*>|\\(?:[A-Za-z]+|(?=%))|[{}$`]")  # of HTML, LaTeX and Markdown
_DEEPEST, _LONGEST_NUMERAL = 8, 40


class Number(NamedTuple):
    path: tuple[str, ...]
    value: float | None
    """`None` where the file has a blank, NaN or -1, as for a dataset that was not run."""
    unread: str = ""
    """The text of a cell that holds a number, but could not be read as one."""


def _numbers(path: tuple[str, ...], value: object) -> Iterator[Number]:
    """None for text that holds no number, such as a remark."""
    text = _MARKUP.sub("", unicodedata.normalize("NFKC", str(value)[:200]).replace("\\pm", "±"))
    text = _REMARK_AFTER_A_NUMBER.sub("", text).strip(" \t*_").removesuffix("%").strip()
    if isinstance(value, bool):
        return
    if _NUMERAL.fullmatch(text) and len(text) <= _LONGEST_NUMERAL:
        number = float(text.replace(",", "."))
        is_score = 0 <= number < 1e15
        yield Number(path, number if is_score else None, "" if is_score or number == -1 else str(value))
    elif text.lower() in _NO_NUMBER:
        yield Number(path, None)
    elif re.search(r"\d", text) and value not in path and not _is_title_of_names(path[-1] if path else ""):
        yield Number(path, None, unread=str(value))


def _is_title_of_names(title: str) -> bool:
    return title.lower() in _DESCRIPTIVE_COLUMNS or bool(_DATASET_TITLE.fullmatch(title))


def _is_a_number(cell: str) -> bool:
    return any(not number.unread for number in _numbers((), cell))


def json_numbers(value: object, path: tuple[str, ...] = ()) -> Iterator[Number]:
    if len(path) > _DEEPEST:
        return
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from json_numbers(inner, (*path, str(key)))
    elif isinstance(value, list):  # of records such as {"dataset": "qasper", "score": 40.1}
        for record in (record for record in value if isinstance(record, Mapping)):
            texts = {str(key): cell for key, cell in record.items() if isinstance(cell, str)}
            names = [text for key, text in texts.items() if not _is_a_number(text) and not _SCORE_TITLE.fullmatch(key)]
            yield from json_numbers(record, (*path, *(names or [""])))
    else:
        yield from _numbers(path, value)


def table_rows(text: str, task_names: re.Pattern[str]) -> list[list[str]]:
    """The rows of a CSV, TSV or Markdown table, from its header on."""
    lines = text.splitlines()
    delimiter = max("\t;|,", key=lambda mark: sum(mark in line for line in lines))
    try:
        rows = [
            [cell.strip() for cell in row] for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
        ]
    except csv.Error:
        return []
    rows = [row[1:] if delimiter == "|" and not row[0] else row for row in rows if "".join(row).strip("-: ")]
    if rows and rows[0] == list(map(str, range(len(rows[0])))):  # pandas numbers the columns that have no names
        del rows[0]
    # Titles, and headings such as the datasets' categories, may stand above the header.
    wide = [number for number, row in enumerate(rows) if sum(map(bool, row)) > 1]
    across = (number for number in wide[:2] if sum(bool(task_names.search(cell)) for cell in rows[number]) > 1)
    header = next(across, wide[0] if wide else 0)
    # Spreadsheets save empty columns too.
    used = sorted({column for row in rows[header:] for column, cell in enumerate(row) if cell})
    return [[row[column] if column < len(row) else "" for column in used] for row in rows[header:]]


def table_numbers(rows: list[list[str]], task_names: re.Pattern[str]) -> Iterator[Number]:
    """Datasets may run across or down. A row's first cell is its name, even if that is a number, as a budget is."""
    if not rows:
        return
    header, *body = rows
    if task_names.search(header[0]) and all(map(_NUMERAL.fullmatch, filter(None, header[1:]))):
        header, body = [""] * len(header), rows
    naming = [column for column, title in enumerate(header) if RUN_TITLE.fullmatch(title)]
    if len(naming) > 1:  # as in method,budget,qasper: together they are the run's name
        rest = [column for column in range(len(header)) if column not in naming]
        body = [["_".join(row[column] for column in naming), *(row[column] for column in rest)] for row in body]
        header = ["model", *(header[column] for column in rest)]
    has_names = not task_names.search(header[0]) and not _SCORE_TITLE.fullmatch(header[0])
    for row in body:
        cells = [
            (title, cell) for title, cell in zip(header, row, strict=False) if title.lower() not in _DESCRIPTIVE_COLUMNS
        ]
        is_named = bool(cells) and has_names and (len(body) > 1 or not _NUMERAL.fullmatch(cells[0][1]))
        cells = [(title, cell or ("unnamed" if _DATASET_TITLE.fullmatch(title) else "")) for title, cell in cells]
        values = cells[1:] if is_named else cells
        words = [
            cell for title, cell in values if not _is_a_number(cell) and re.search("(?i)data|task|model|method", title)
        ]
        for title, cell in values:
            yield from _numbers((*([cells[0][1]] if is_named else ()), *words, title), cell)


# What each of someone's numbers is about: which run, and which of its rows.

_AVERAGE_WORDS = frozenset(("avg", "average", "averages", "mean", "overall", "all", "平均"))
_COUNT_WORDS = frozenset(
    (*("n", "num", "count", "counts", "samples", "rows", "size", "total", "correct", "errors", "failed", "tasks"),
     *("length", "time", "tokens", "std", "stderr", "shot", "seed", "version", "versions", "configs"),
     *("failures", "skipped", "latency", "seconds", "memory", "throughput", "difference"))
)  # fmt: skip
_PLAIN_WORDS = frozenset(
    (*("score", "scores", "result", "results", "metric", "metrics", "value", "acc", "accuracy", "f1", "qa", "rouge"),
     *("l", "task", "dataset", "datasets", "eval", "evaluation", "standard", "longbench", "none", "summary"),
     *("by", "per"))
)  # fmt: skip
_ABBREVIATIONS = {
    **{"nqa": "narrativeqa", "narrative": "narrativeqa", "qspr": "qasper", "mfqa": "multifieldqa_en"},
    **{"hotpot": "hotpotqa", "hqa": "hotpotqa", "hpqa": "hotpotqa", "2wiki": "2wikimqa", "2wqa": "2wikimqa"},
    **{"msq": "musique", "govrep": "gov_report", "mnews": "multi_news", "tqa": "triviaqa", "trivia": "triviaqa"},
}
_LANGUAGE_WORDS = {"en": "english", "zh": "chinese"}
_LETTERS_OF_A_CATEGORY = 6  # "Single-Doc QA" and "Single-document QA" are one


@dataclass(frozen=True)
class Meaning:
    name: str
    value: float | None
    rows: NDArray[np.bool_]
    owner: str
    """The words that are left over, which may name a run. There are none for the run's own file."""
    task: str | None
    is_whole: bool
    """Whether nothing narrows it to a part of the run."""
    names_the_run: bool
    """Whether it stands under the run's name, or under that of a file which only this run has."""
    unread: str = ""


def _letters(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.lower())


def _part_name(text: str) -> str:
    return _LANGUAGE_WORDS.get(_letters(text), _letters(text)) + ("+" if text.endswith("+") else "")


class Interpreter:
    """Most files hold only datasets' names, so what is needed for any other words is worked out on demand."""

    def __init__(self, run: Run) -> None:
        self._run, benchmark = run, run.benchmark
        self._name, self._namespace = _letters(run.name), catalogue.namespace_of(benchmark)
        metric_words = {word for task in benchmark.tasks for word in task.metric.name.split("_")}
        self._plain_words = _PLAIN_WORDS | _AVERAGE_WORDS | (metric_words - _COUNT_WORDS)
        self._paths = {origin: Path(origin.file) for origin in run.table.origin.values if origin.file}
        self._short = {_letters(task.short_title or task.name): task.name for task in benchmark.tasks}
        self._short |= {short: name for short, name in _ABBREVIATIONS.items() if name in benchmark.task_names}

    @cached_property
    def _own_names(self) -> set[str]:
        """The run's name, and the names of its files and their folders without those of datasets."""
        parts = {part for path in self._paths.values() for part in (*path.absolute().parent.parts[-2:], stem(path))}
        in_paths = map(self._namespace.without_tasks, parts)
        return set(map(_letters, (self._run.name, *self._run.name.split("/"), *in_paths))) - {""}

    @cached_property
    def _parts(self) -> dict[str, NDArray[np.bool_]]:
        """The rows of each length, language, category and so on, by its name."""
        run = self._run
        order, lengths = run.sheet.length_labels
        parts = {_part_name(length): lengths.among(length) for length in order}
        for average in run.averages[1:]:
            if column := run.benchmark.column_of(average.breakdown):
                size = _LETTERS_OF_A_CATEGORY if column == "group" and run.benchmark.mean.weights else None
                parts.setdefault(_letters(average.name)[:size], average.row_weights(run.table.questions) > 0)
        return parts

    def meanings(self, numbers: Iterable[Number]) -> Iterator[Meaning]:
        """Counts, whatever stands beside a `score`, and numbers that are keyed by another run's file are left out."""
        numbers = list(numbers)
        with_a_score = {path[:-1] for path, *_ in numbers if path and path[-1].lower() == "score"}
        for path, value, unread in numbers:
            rows, task, others, is_whole = np.ones(len(self._run.table), bool), None, list[str](), True
            names_our_file, left = False, list[str]()
            for depth, key in enumerate(path, 1):
                if (file_rows := self._file_rows(key)).any():
                    rows, is_whole = rows & file_rows, False
                    names_our_file = "/" in key or self._says_more_than_a_dataset(key)
                    task = (
                        next(iter(tasks), None)
                        if len(tasks := self._run.table.task.take(np.flatnonzero(file_rows)).values) == 1
                        else None
                    )
                    continue
                if data_suffix(Path(key)) and self._says_more_than_a_dataset(key):
                    break
                named, rest = self._task_in(stem(Path(key)) if data_suffix(Path(key)) else key)
                task, words = named or task, [word for word in re.split(r"[^\w+.-]+|_+", rest.lower()) if word]
                left = [word for word in words if word not in self._plain_words]
                if "score" in words or not _AVERAGE_WORDS.isdisjoint(words):
                    left = [word for word in left if word not in ("total", "tasks")]  # as in total_score
                is_beside_a_score = depth == len(path) and path[:-1] in with_a_score
                if (part := self._part(rest, left)) is not None:
                    rows, is_whole, left = rows & part, False, []
                elif (is_beside_a_score and left) or self._names_a_count(key, left):
                    break
                elif left:
                    others.append(rest)
            else:
                rows = rows & self._run.table.task.among(task) if task else rows
                name, owner = "/".join(filter(None, path)) or "score", "/".join(others)
                is_named = names_our_file or self.is_own(owner)
                if not (unread and left):  # under unknown words, such text is a date or a remark, and no score
                    yield Meaning(name, value, rows, owner, task, is_whole and not task, is_named, unread)

    def near_own_name(self, numbers: Iterable[Number]) -> Iterator[Number]:
        """A quick first cut of a file with the numbers of a whole sweep, which each of its runs looks into."""

        @cache
        def is_near(key: str) -> bool:
            letters = _letters(key)
            return any(name in letters for name in self._own_names)

        return (number for number in numbers if any(map(is_near, number.path)))

    def is_own(self, owner: str) -> bool:
        return any(_letters(part) in self._own_names for part in (owner, *owner.split("/")) if part)

    def is_a_neighbour(self, owner: str) -> bool:
        """Whether it names another run, whose files lie beside this one's."""
        parts = () if self.is_only_own(owner) else (owner, *owner.split("/"))
        return any(_letters(part) in self._neighbours for part in parts)

    @cached_property
    def _neighbours(self) -> set[str]:
        names: set[str] = set()
        for folder, file_name in {path.absolute().parent: path.name for path in self._paths.values()}.items():
            with suppress(OSError):
                stems = (stem(file) for file in folder.iterdir() if data_suffix(file))
                names.update(self._namespace.without_tasks(name) for name in stems)
                names.update(other.name for other in folder.parent.iterdir() if os.path.isfile(other / file_name))
        return set(map(_letters, names)) - self._own_names

    def is_like_own(self, owner: str) -> bool:
        """Whether it holds the run's name among other words, as `SnapKV_128` holds `SnapKV`."""
        words = re.findall(r"[^\W_]+", owner.lower())
        spans = ("".join(words[start:end]) for start, end in combinations(range(min(len(words), 12) + 1), 2))
        return self._name in spans

    def is_another_budget(self, owner: str) -> bool:
        """Whether it is the run's name with another number in it."""
        theirs = _letters(owner)
        return theirs != self._name and re.sub(r"\d+", "0", theirs) == re.sub(r"\d+", "0", self._name)

    def is_only_own(self, owner: str) -> bool:
        return all(_letters(part) in self._own_names for part in owner.split("/") if part)

    def _says_more_than_a_dataset(self, file_name: str) -> bool:
        return bool(self._namespace.without_tasks(stem(Path(file_name))))

    def _names_a_count(self, key: str, words: list[str]) -> bool:
        return not _COUNT_WORDS.isdisjoint(words) and _letters(key) not in self._own_names

    def _file_rows(self, key: str) -> NDArray[np.bool_]:
        origins = [
            origin
            for origin, path in self._paths.items()
            if key == path.name or (key.endswith(path.name) and str(path.absolute()).endswith(key))
        ]
        return self._run.table.origin.among(*origins)

    def _task_in(self, key: str) -> tuple[str | None, str]:
        if short := self._short.get(_letters(key)):
            return short, ""
        if (word := self._namespace.longest_in(key)) and (listed := self._namespace.find(word[1])):
            return listed.task.name, self._namespace.without_tasks(key)
        return None, key

    def _part(self, key: str, words: list[str]) -> NDArray[np.bool_] | None:
        for text in (key, "".join(words)):
            name = _part_name(text)
            for spelling in (name, name[:_LETTERS_OF_A_CATEGORY], name[:4] if name.startswith("code") else ""):
                if spelling and spelling in self._parts:
                    return self._parts[spelling]
        return None
