"""Reading files of results. Each format has one reader, which gives the run, figure and value of every number."""

from __future__ import annotations

import csv
import functools
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lbmetrics.reading.path_patterns import data_suffix, stem
from lbmetrics.runs.run import Run
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark

Keys = tuple[str, ...]
Fields = Sequence[tuple[str, object]]

# The titles of columns and fields that the manual lists.
RUN_TITLES = ("model", "method", "run", "press", "budget", "ratio")
_DATASET_TITLES = ("dataset", "task")
_COUNT_TITLES = ("n", "num", "count", "samples", "errors")
_SCORE_WORDS = ("score", "value", "result", "accuracy", "acc", "f1", "rouge", "rouge_l", "rouge-l")
_AVERAGE_WORDS = ("avg", "average", "mean", "overall")

# What particular tools write.
_SCORE_FIELDS = (
    *("string_match", "standard_overall_score"),  # kvpress and its forks
    # The functions of LongBench's metrics.py, which lm-eval and TensorRT-LLM use as keys.
    *("qa_f1_score", "qa_f1_zh_score", "rouge_zh_score", "classification_score", "code_sim_score"),
    *("count_score", "retrieval_score", "retrieval_zh_score"),
)
_SCORE_SECTIONS = (
    "results",  # lm-eval, and many scripts
    "task_scores",  # forks of kvpress
    *("evaluation_results", "eval_results", "processed_results"),  # TensorRT-LLM
    *("task_summary", "individual_dataset_result"),  # TensorRT-LLM, for a whole run of v1
)
_AVERAGE_FIELDS = ("longbench", "naive_average", "weighted_average")  # the groups of OpenCompass and lm-eval
_OPENCOMPASS_TITLES = ["dataset", "version", "metric", "mode"]
# The titles of the columns in LongBench's paper and OpenCompass, where ours differ.
_PAPER_LABELS = {
    "en": "english",
    "zh": "chinese",
    "singledocqa": "singledocumentqa",
    "multidocqa": "multidocumentqa",
    "fewshotlearning": "fewshot",
    "synthetictasks": "synthetic",
    "codecompletion": "code",
}


def _any_word_of(*words: str) -> re.Pattern[str]:
    choices = "|".join(sorted(words, key=len, reverse=True))
    return re.compile(rf"(?<![a-z0-9])(?:{choices})s?(?![a-z0-9])", re.IGNORECASE)


_SCORE_WORD = _any_word_of(*_SCORE_WORDS, *_SCORE_FIELDS)
_SCORE_OR_AVERAGE_WORD = _any_word_of(*_SCORE_WORDS, *_SCORE_FIELDS, *_AVERAGE_WORDS, *_AVERAGE_FIELDS)
UNNAMED_LINE = "a line with no run's name"


class Number(NamedTuple):
    name: str
    """Its keys or titles, as the file writes them."""
    run: Keys
    """The parts of its run's name. There are none if the file names no run."""
    task: str | None
    labels: Keys
    """What narrows the figure further, such as a length or a category, in `simplified` form."""
    value: float | None
    """`None` for a blank, NaN or -1, as for a dataset that was not run, and for a cell that could not be read."""
    unread: str
    """The text of a cell that has digits, but is not a plain number."""
    is_extra: bool
    """Whether it is a count, or stands beside a field such as `score`. It then need not be a score."""

    @property
    def is_overall(self) -> bool:
        return not self.task and not self.labels

    @property
    def is_filled(self) -> bool:
        return self.value is not None or bool(self.unread and self.task)


Lines = Mapping[Keys, Sequence[Number]]
"""A file's numbers, by their run."""


def by_run(numbers: Iterable[Number]) -> Lines:
    lines: dict[Keys, list[Number]] = {}
    for number in numbers:
        lines.setdefault(number.run, []).append(number)
    return lines


def simplified(name: str) -> str:
    """A name without case or punctuation. The plus of a length such as `8k+` is kept."""
    return re.sub(r"[^\w+]|_", "", name.lower())


def _label(key: str) -> str:
    """A key without words such as `score` and `avg`: "easy" for `accuracy_easy`."""
    return simplified(_SCORE_OR_AVERAGE_WORD.sub("", key))


def _is_score_field(key: str) -> bool:
    return key in _SCORE_SECTIONS or (bool(_SCORE_WORD.search(key)) and not _label(key))


class NumberReader:
    """Reads the numbers of one benchmark. A key that is one of `lengths` is never taken for a run's name."""

    def __init__(self, benchmark: Benchmark, lengths: Sequence[str]) -> None:
        self._namespace = catalogue.namespace_of(benchmark)
        self._lengths = set(map(simplified, lengths))
        self._tasks_by_title = {simplified(task.short_title or task.name): task.name for task in benchmark.tasks}

    def in_json(self, value: object, run: Keys = (), figure: Keys = ()) -> Iterator[Number]:
        """A bare number, an object keyed by run, dataset, file or label, or a list of records that form a table."""
        if isinstance(value, Mapping) and "results" in value and "versions" in value:
            yield from self.in_json(value["results"], run, figure)  # the rest of lm-eval's file is its settings
        elif isinstance(value, Mapping):
            fields = [(str(key).removesuffix(",none"), inner) for key, inner in value.items()]  # lm-eval's filter
            datasets = [cell for key, cell in fields if key in _DATASET_TITLES and isinstance(cell, str)]
            yield from self._in_fields(fields, run, (*figure, *filter(self._names_task, datasets)))
        elif isinstance(value, list):
            for record in value:
                if isinstance(record, Mapping) and record:
                    yield from self.in_table([list(map(str, record)), list(map(str, record.values()))], run, figure)
        else:
            yield from self._in_cell(value, run, figure)

    def in_table(self, rows: Sequence[Sequence[str]], run: Keys = (), figure: Keys = ()) -> Iterator[Number]:
        header, *body = rows
        if len(header) == 2 and self._names_task(header[0]) and cell_value(header[1]) is not None:
            header, body = ["dataset", "score"], list(rows)  # a table without a header
        with_datasets = (column for column in range(len(header)) if any(self._names_task(row[column]) for row in body))
        dataset_column = None if any(map(self._names_task, header)) else next(with_datasets, None)
        for row in body:
            cells = list(zip(header, row, strict=True))
            if header[:4] == _OPENCOMPASS_TITLES:  # a line for each dataset and metric, and a column for each run
                for title, cell in cells[4:]:
                    yield from self._in_cell(cell, (title,), (row[0], row[2].strip("-")))
            elif header[0] == "Tasks" and body[0][0].startswith("Score"):  # RULER's, where `Nulls` holds counts
                for task, cell in [] if row[0].startswith("Nulls") else cells[1:]:
                    yield from self._in_cell(cell, (), (row[0], task))
            elif dataset_column is not None and not any(map(_is_score_field, header)):  # a column for each run
                for title, cell in cells[dataset_column + 1 :]:
                    if title.lower() not in _COUNT_TITLES:
                        yield from self._in_cell(cell, (title,), (row[dataset_column] or "unnamed",))
            else:  # a line for each run, as in v2's result.txt, or for each run and dataset
                run_columns = self._run_columns(header, dataset_column)
                name = tuple(filter(None, (row[column] for column in run_columns)))
                name = name or ((UNNAMED_LINE,) if run_columns and len(body) > 1 else ())
                dataset = () if dataset_column is None else (row[dataset_column] or "unnamed",)
                naming = (*run_columns, dataset_column)
                fields = [(title or "unnamed", cell) for n, (title, cell) in enumerate(cells) if n not in naming]
                yield from self._in_fields(fields, (*run, *name), (*figure, *dataset))

    def table_rows(self, text: str) -> list[list[str]]:
        """The rows of a CSV, TSV or Markdown table, from its header on."""
        lines = text.splitlines()
        delimiter = max("\t;|,", key=lambda mark: sum(mark in line for line in lines))
        try:
            rows = [list(map(str.strip, row)) for row in csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)]
        except csv.Error:
            return []
        rows = [row for row in rows if "".join(row).strip("-: ")]
        if rows and rows[0] == list(map(str, range(len(rows[0])))):  # pandas numbers the columns that have no names
            del rows[0]
        if len(rows) > 1 and [row[0] for row in rows] == ["", *map(str, range(len(rows) - 1))]:  # and the rows
            rows = [row[1:] for row in rows]
        # Titles, and headings such as the datasets' categories, may stand above the header.
        wide = [number for number, row in enumerate(rows) if sum(map(bool, row)) > 1]
        with_datasets = (number for number in wide[:2] if sum(map(self._names_task, rows[number])) > 1)
        rows = rows[next(with_datasets, wide[0] if wide else 0) :]
        # Spreadsheets save empty columns too, and Markdown's outer bars make two.
        used = sorted({column for row in rows for column, cell in enumerate(row) if cell})
        return [[row[column] if column < len(row) else "" for column in used] for row in rows]

    def split_task(self, key: str) -> tuple[str | None, str]:
        """The task that a key or a file's name holds, and the rest of it."""
        key = key.removesuffix(Path(key).name) + stem(Path(key)) if data_suffix(Path(key)) else key
        if task := self._tasks_by_title.get(simplified(key)):
            return task, ""
        if (word := self._namespace.longest_in(key)) and (listed := self._namespace.find(word[1])):
            return listed.task.name, self._namespace.without_tasks(key)
        return None, key

    def _run_columns(self, header: Sequence[str], dataset_column: int | None) -> list[int]:
        titled = [column for column, title in enumerate(header) if title.lower() in RUN_TITLES]
        first_is_figure = dataset_column == 0 or self._names_task(header[0]) or (header[0] and not _label(header[0]))
        return titled or ([] if first_is_figure else [0])

    def _in_fields(self, fields: Fields, run: Keys, figure: Keys) -> Iterator[Number]:
        """In a record such as {"score": 75, "failures": 0}, the fields beside the score are extras."""
        keys = [key for key, _ in fields]
        is_record = any(map(_is_score_field, keys)) and not any(map(self._names_task, keys))
        for key, value in fields:
            is_extra = (is_record and not _is_score_field(key)) or key.lower() in _COUNT_TITLES
            if not isinstance(value, Mapping | list):
                yield from self._in_cell(value, run, (*figure, key), is_extra)
            elif key in _SCORE_SECTIONS:
                yield from self.in_json(value, run, figure)
            elif is_extra and not (isinstance(value, Mapping) and any(map(self._names_task, map(str, value)))):
                yield Number(key, run, None, (key,), None, "", is_extra=True)
            elif figure or self._names_task(key) or not _label(key):
                yield from self.in_json(value, run, (*figure, key))
            else:
                yield from self.in_json(value, (*run, key), figure)

    def _in_cell(self, cell: object, run: Keys, figure: Keys, is_extra: bool = False) -> Iterator[Number]:
        """Nothing for a cell of text, such as a remark."""
        text = _plain_text(cell)
        is_blank = text.lower() in _BLANKS or bool(re.fullmatch(r"-1(\.0*)?", text))
        if not is_blank and not re.search(r"\d", text):
            return
        task, run_name, labels = None, list[str](), list[str]()
        for key in run:
            if simplified(key) in self._lengths:
                labels.append(simplified(key))
            else:
                run_name.append(key)
        for key in figure:
            named, rest = self.split_task(key)
            task = named or task
            label = _label(rest)
            if label and not run and (named or data_suffix(Path(key))) and label not in self._lengths:
                run_name.append(rest.strip("/"))  # as in hotpotqa-full.jsonl
            elif label:
                labels.append(_PAPER_LABELS.get(label, label))
        value = cell_value(cell)
        unread = str(cell) if value is None and not is_blank else ""
        name = "/".join(filter(None, (*run, *figure))) or "score"
        yield Number(name, tuple(run_name), task, tuple(labels), value, unread, is_extra)

    def _names_task(self, key: str) -> bool:
        return self.split_task(key)[0] is not None


_cached_reader = functools.lru_cache(maxsize=1)(NumberReader)


def reader_for(run: Run) -> NumberReader:
    return _cached_reader(run.benchmark, tuple(run.sheet.length_labels[0]))


@functools.lru_cache(maxsize=1)  # each run of a sweep looks into the same table
def table_lines(reader: NumberReader, text: str) -> Lines:
    return by_run(reader.in_table(reader.table_rows(text)))


_NUMERAL = re.compile(r"\+?(?:\d{1,15}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d{1,2})?")
_MARKUP = re.compile(r"<sup>.*?</sup>|</?\w[^<>]*>|\\(?:[A-Za-z]+|(?=%))|[{}$`]")  # of HTML, LaTeX and Markdown
_REMARK_AFTER_A_NUMBER = re.compile(r"(?<=[\d%*])\s*(?:(?:±|\+/?-)\s*[\d.,]+%?|\([-+−↑↓±\d.,% ]+\)|[†‡↑↓]+)\s*$")
_BLANKS = ("", "-", "--", "nan", "null", "none", "n/a", "missing")


def cell_value(cell: object) -> float | None:
    """The score in a cell, which may have markup and a margin, as in `**76.67** ± 1.2`."""
    text = _plain_text(cell)
    return float(text.replace(",", ".")) if _NUMERAL.fullmatch(text) else None


def _plain_text(cell: object) -> str:
    text = _MARKUP.sub("", unicodedata.normalize("NFKC", str(cell)[:200]).replace("\\pm", "±"))
    return _REMARK_AFTER_A_NUMBER.sub("", text).strip(" \t*_").removesuffix("%").strip()
