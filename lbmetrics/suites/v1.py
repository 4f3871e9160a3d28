"""LongBench v1, and LongBench-E and MiniLongBench, which take their tasks from it."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from lbmetrics.base import values
from lbmetrics.base.values import parse_classes
from lbmetrics.metrics.short_answers import Classification, CodeSimilarity, Count, Retrieval, TokenF1
from lbmetrics.metrics.summaries import RougeL
from lbmetrics.rows.averages import Average
from lbmetrics.rows.index import Index
from lbmetrics.rows.labels import Labels
from lbmetrics.rows.table import Floats
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.conventions import (
    ANY_NAME_WITH_THE_TASK,
    Breakdown,
    Files,
    Label,
    Mean,
    Part,
    QuestionSet,
    Reporting,
    Tools,
    equal_weights,
)
from lbmetrics.suites.scoresheet import Official, Scoresheet
from lbmetrics.suites.task import Task

# LongBench v1: its 21 datasets, the mean of its six categories, and its result.json.

_EN, _ZH, _BOTH = ("English",), ("Chinese",), ("English", "Chinese")
_F1, _ROUGE_EN, _ROUGE_ZH = TokenF1(), RougeL(step_limit=991, chinese=False), RougeL(step_limit=990, chinese=True)
_TABLE = {
    "Single-document QA": (
        ("narrativeqa", "NrtvQA", _EN, _F1),
        ("qasper", "Qasper", _EN, _F1),
        ("multifieldqa_en", "MF-en", _EN, _F1),
        ("multifieldqa_zh", "MF-zh", _ZH, TokenF1(chinese=True)),
    ),
    "Multi-document QA": (
        ("hotpotqa", "HotpotQA", _EN, _F1),
        ("2wikimqa", "2WikiMQA", _EN, _F1),
        ("musique", "Musique", _EN, _F1),
        ("dureader", "DuReader", _ZH, _ROUGE_ZH),
    ),
    "Summarization": (
        ("gov_report", "GovReport", _EN, _ROUGE_EN),
        ("qmsum", "QMSum", _EN, _ROUGE_EN),
        ("multi_news", "MultiNews", _EN, _ROUGE_EN),
        ("vcsum", "VCSUM", _ZH, _ROUGE_ZH),
    ),
    "Few-shot": (
        ("trec", "TREC", _EN, Classification()),
        ("triviaqa", "TriviaQA", _EN, _F1),
        ("samsum", "SAMSum", _EN, _ROUGE_EN),
        ("lsht", "LSHT", _ZH, Classification()),
    ),
    "Synthetic": (
        ("passage_count", "PCount", _EN, Count()),
        ("passage_retrieval_en", "PRe", _EN, Retrieval("Paragraph ")),
        ("passage_retrieval_zh", "PRe-zh", _ZH, Retrieval("段落")),
    ),
    "Code": (("lcc", "LCC", _BOTH, CodeSimilarity()), ("repobench-p", "RB-P", _BOTH, CodeSimilarity())),
}
_ALIASES = {"repobench-p": ("repobench", "repobench_p")}
_DUOATTENTION_LATER_STOPS = {
    "multifieldqa_zh": ("问题：",),
    "dureader": ("问题：",),
    "lsht": ("新闻内容：",),
    "passage_retrieval_zh": ("请问", "提示"),
}


# Only at the start, since a model that goes on to a question of its own writes this label again.
_ANSWER_SENTENCES = {"trec": r"\A[\s*]*Type\**:\**", "lsht": r"\A[\s*]*类别\**[:：]\**"}


def _first_line_on(name: str, category: str) -> tuple[str, ...]:
    if category == "Few-shot":
        return "few-shot", "qa", "all"
    return ("qa", "all") if category.endswith("QA") or name == "vcsum" else ("all",)


TASKS = tuple(
    Task(
        name,
        metric,
        category,
        title=name,
        short_title=short_title,
        aliases=_ALIASES.get(name, ()),
        languages=languages,
        scores_empty_replies=True,  # Official quirk: v1 sends an empty prediction through its metric, and Pro does not.
        answer_sentence=_ANSWER_SENTENCES.get(name, ""),
        first_line_on=_first_line_on(name, category),
        later_stops=_DUOATTENTION_LATER_STOPS.get(name, ()),
    )
    for category, datasets in _TABLE.items()
    for name, short_title, languages, metric in datasets
)


def _category_weights(parts: Sequence[Part]) -> list[float]:
    sizes = Counter(part.task.group for part in parts)
    return [1 / (len(sizes) * sizes[part.task.group]) for part in parts]


_OVER_CATEGORIES = Mean(
    "categories", "Mean of categories", "the mean of the category means, as in LongBench's paper", _category_weights
)
_OVER_DATASETS = Mean(
    "datasets", "Mean of datasets", "the plain mean of the datasets, as in most KV-cache papers", equal_weights
)
LANGUAGE = Breakdown("language", "languages")
CATEGORY = Breakdown("category", "group")
DATASET = Breakdown("dataset", "task")


def _percent(scores: Floats) -> float:
    """Official quirk: v1 adds left to right, as `cumsum` does and `sum` does not, and rounds with Python."""
    return round(100 * float(np.cumsum(scores)[-1]) / len(scores), 2)


class V1Sheet(Scoresheet):
    @cached_property
    def length_labels(self) -> tuple[Sequence[str], Labels[str | int | None]]:
        edges = self.settings.length_edges
        names = [*(_span(low, high) for low, high in pairwise((0, *edges))), f"{_short(edges[-1])}+"]
        return names, self.table.length.map(lambda n: names[bisect_right(edges, n)] if type(n) is int else None)

    def task_buckets(self, column: str) -> dict[str, set[str]]:
        if column != "languages":
            return super().task_buckets(column)
        # Code counts for both languages, but makes no figure for one that a selection has left out.
        tasks = [part.task for part in self.parts]
        languages = (language for language in _BOTH if any(task.language == language for task in tasks))
        return {language: {task.name for task in tasks if language in task.languages} for language in languages}

    def other_means(self) -> Iterator[Average]:
        plain, breakdown = replace(self, mean=_OVER_DATASETS), "plain_mean_of_datasets"
        yield plain.average(breakdown, "All")
        languages = list(plain.breakdown(replace(LANGUAGE, name=breakdown)))
        yield from languages if len(languages) > 1 else ()

    def official(self) -> Official:
        return {average.name: average.percent for average in self.breakdown(DATASET) if average.strata}


def _short(edge: int) -> str:
    return f"{edge // 1000}k" if edge % 1000 == 0 else str(edge)


def _span(low: int, high: int) -> str:
    return f"{low // 1000 if low % 1000 == high % 1000 == 0 else low}-{_short(high)}"


V1 = Benchmark(
    "v1",
    TASKS,
    title="LongBench v1",
    sizes={**{task.name: 200 for task in TASKS}, "multifieldqa_en": 150, "lcc": 500, "repobench-p": 500},
    fields={"prediction": "pred", "answer": "answers"},
    breakdowns=(LANGUAGE, CATEGORY, DATASET),
    mean=(_OVER_CATEGORIES, _OVER_DATASETS),
    files=Files(
        paths=ANY_NAME_WITH_THE_TASK,
        prefixes=("longbench",),
        foreign_fields={"gold_ans": "LV-Eval"},
        # Its `language` may be a programming language, and the dataset decides anyway.
        labels=(Label("length", values.whole_number), Label("classes", parse_classes)),
    ),
    questions=QuestionSet(
        Index("v1", "length"),
        has_ids=False,
        id_within=("length", "gold"),
        has_word_counts=True,
        are_lengths_alike=False,
    ),
    reporting=Reporting(
        rounding=_percent,
        task_noun="dataset",
        task_sets={
            language.lower(): tuple(task.name for task in TASKS if language in task.languages) for language in _BOTH
        },
    ),
)


# LongBench-E: 13 of v1's datasets, sampled evenly over lengths and reported in buckets of length.

_DATASETS = [name for name in V1.reporting.task_sets["english"] if name not in ("narrativeqa", "musique", "qmsum")]


def _numpy_percent(scores: Floats) -> float:
    """Official quirk: LongBench-E adds and rounds with NumPy, and so differs from v1."""
    return float(round(100 * np.mean(scores), 2))


class V1ESheet(V1Sheet):
    def official(self) -> Official:
        """An empty bucket is null, where the official scorer writes NaN."""
        lengths = self.length_labels[0]
        return {
            name: {length: self.average("dataset", name, tasks=[name], length=length).percent for length in lengths}
            for name in super().official()
        }


_AT_EACH_LENGTH = (replace(CATEGORY, is_within_length=True), replace(DATASET, is_within_length=True))
V1E = V1.changed(
    name="v1e",
    title="LongBench-E",
    sizes={**dict.fromkeys(_DATASETS, 300), "qasper": 224, "multifieldqa_en": 150, "multi_news": 294},
    breakdowns=(Breakdown("length", "length"), CATEGORY, DATASET, *_AT_EACH_LENGTH),
    files=replace(V1.files, marks=("pred_e/*", "pred_e/*/*", "pred_e/*/*/*"), suffix="_e"),
    questions=replace(V1.questions, index=Index("v1e", "length"), are_lengths_alike=True),
    tools=Tools(changes={"kvpress": {"strip": "none", "first_line": "newlines"}}),
    reporting=replace(V1.reporting, rounding_at_length=_numpy_percent),
)


# MiniLongBench: 237 of v1's items, with a scorer of its own.

_SIZES_IN_V1_ORDER = (6, 9, 7, 15, 13, 13, 7, 6, 12, 6, 11, 6, 8, 12, 15, 8, 4, 15, 15, 26, 23)

MINILONGBENCH = V1.changed(
    name="mini",
    title="MiniLongBench",
    sizes=dict(zip(V1.task_names, _SIZES_IN_V1_ORDER, strict=True)),
    files=replace(V1.files, marks=("minilongbench*",), prefixes=("minilongbench",)),
    questions=replace(V1.questions, index=Index("mini", "length")),
    tools=Tools(default_profile="minilongbench"),
)
