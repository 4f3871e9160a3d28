"""LongBench v1: its 21 datasets, the mean of its six categories, its warnings and its result.json."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base import values
from lbmetrics.base.list_text import parse_classes
from lbmetrics.base.notices import Notice, some
from lbmetrics.metrics.base import Metric
from lbmetrics.metrics.code import CodeSimilarity
from lbmetrics.metrics.mentions import Classification, Count, Retrieval
from lbmetrics.metrics.rouge import RougeL
from lbmetrics.metrics.token_f1 import TokenF1
from lbmetrics.statistics.averages import OVERALL, Average, Stratum
from lbmetrics.statistics.labels import Labels
from lbmetrics.statistics.table import Floats, Table
from lbmetrics.suites.benchmark import Benchmark, ColumnTitles
from lbmetrics.suites.settings import Settings
from lbmetrics.suites.task import Task

_EN, _ZH, _BOTH = ("English",), ("Chinese",), ("English", "Chinese")
_F1, _ROUGE_EN, _ROUGE_ZH = TokenF1(), RougeL(step_limit=991, chinese=False), RougeL(step_limit=990, chinese=True)
_TABLE = {
    "Single-document QA": (
        ("narrativeqa", _EN, _F1),
        ("qasper", _EN, _F1),
        ("multifieldqa_en", _EN, _F1),
        ("multifieldqa_zh", _ZH, TokenF1(chinese=True)),
    ),
    "Multi-document QA": (
        ("hotpotqa", _EN, _F1),
        ("2wikimqa", _EN, _F1),
        ("musique", _EN, _F1),
        ("dureader", _ZH, _ROUGE_ZH),
    ),
    "Summarization": (
        ("gov_report", _EN, _ROUGE_EN),
        ("qmsum", _EN, _ROUGE_EN),
        ("multi_news", _EN, _ROUGE_EN),
        ("vcsum", _ZH, _ROUGE_ZH),
    ),
    "Few-shot": (
        ("trec", _EN, Classification()),
        ("triviaqa", _EN, _F1),
        ("samsum", _EN, _ROUGE_EN),
        ("lsht", _ZH, Classification()),
    ),
    "Synthetic": (
        ("passage_count", _EN, Count()),
        ("passage_retrieval_en", _EN, Retrieval("Paragraph ")),
        ("passage_retrieval_zh", _ZH, Retrieval("段落")),
    ),
    "Code": (("lcc", _BOTH, CodeSimilarity()), ("repobench-p", _BOTH, CodeSimilarity())),
}


def _forgiving(metric: Metric) -> tuple[str, ...]:
    """A short answer may be marked or boxed. Summaries and code are taken as they are."""
    return () if metric.name in ("rouge_l", "code_similarity") else ("marker", "dress")


TASKS = tuple(
    Task(
        name,
        metric,
        category,
        title=name,
        languages=languages,
        scores_empty_replies=True,  # Official quirk: v1 sends an empty prediction through its metric, and Pro does not.
        text_switches=(
            "strip",
            "stop_strings",
            "first_line" if category == "Few-shot" else "first_line_on",
            *_forgiving(metric),
        ),
        first_line_only=category == "Few-shot",
    )
    for category, datasets in _TABLE.items()
    for name, languages, metric in datasets
)
CATEGORY_OF = {task.name: task.group for task in TASKS}
_SHORT_NAMES = {
    **{"narrativeqa": "NrtvQA", "qasper": "Qasper", "multifieldqa_en": "MF-en", "multifieldqa_zh": "MF-zh"},
    **{"hotpotqa": "HotpotQA", "2wikimqa": "2WikiMQA", "musique": "Musique", "dureader": "DuReader"},
    **{"gov_report": "GovReport", "qmsum": "QMSum", "multi_news": "MultiNews", "vcsum": "VCSUM"},
    **{"trec": "TREC", "triviaqa": "TriviaQA", "samsum": "SAMSum", "lsht": "LSHT"},
    **{"passage_count": "PCount", "passage_retrieval_en": "PRe", "passage_retrieval_zh": "PRe-zh"},
    **{"lcc": "LCC", "repobench-p": "RB-P"},
}


class LongBenchV1(Benchmark):
    name, title, tasks = "v1", "LongBench v1", TASKS
    sizes: ClassVar[Mapping[str, int]] = {
        **dict.fromkeys(CATEGORY_OF, 200),
        **{"multifieldqa_en": 150, "lcc": 500, "repobench-p": 500},
    }
    official_fields: ClassVar[Mapping[str, str]] = {"prediction": "pred", "answer": "answers"}
    # Its `language` may be a programming language, and the dataset decides anyway.
    labels: ClassVar[Mapping[str, Callable[[object], object]]] = {
        "length": values.whole_number,
        "classes": parse_classes,
    }
    has_ids = plots_lengths = False
    means: ClassVar[Mapping[str, str]] = {
        "categories": "the mean of the category means, as in LongBench's paper",
        "datasets": "the plain mean of the datasets, as in most KV-cache papers",
    }
    breakdown_aliases: ClassVar[Mapping[str, tuple[str, ...]]] = {"default": ("dataset",), "task": ("dataset",)}
    task_sets: ClassVar[Mapping[str, tuple[str, ...]]] = {
        language.lower(): tuple(task.name for task in TASKS if language in task.languages) for language in _BOTH
    }

    def aliases(self) -> Mapping[str, Task]:
        return {**super().aliases(), "repobench": TASKS[-1], "repobench_p": TASKS[-1]}

    def task_names(self) -> tuple[str, ...]:
        return tuple(self.sizes)

    def averages(self, table: Table, settings: Settings) -> Iterator[Average]:
        datasets = self.datasets(table, settings)
        yield combined(OVERALL, OVERALL, datasets)
        yield from (combined("language", language, own) for language, own in _by_language(datasets).items())
        yield from categories("category", datasets)
        yield from datasets.values()

    def mean(self, table: Table, settings: Settings, kind: str) -> Average:
        return combined(OVERALL, OVERALL, self.datasets(table, settings), is_plain=kind == "datasets")

    def other_means(self, table: Table, settings: Settings) -> Iterator[Average]:
        datasets = self.datasets(table, settings)
        languages = _by_language(datasets)
        for name, own in {"All": datasets, **(languages if len(languages) > 1 else {})}.items():
            yield combined("plain_mean_of_datasets", name, own, is_plain=True)

    def column_titles(self, breakdown: str, name: str) -> ColumnTitles:
        if name not in CATEGORY_OF:
            return super().column_titles(breakdown, name)
        return ColumnTitles(CATEGORY_OF[name], name, _SHORT_NAMES[name])

    def datasets(
        self,
        table: Table,
        settings: Settings,
        breakdown: str = "dataset",
        within: NDArray[np.bool_] | None = None,
        percent: Callable[[Floats], float] | None = None,
    ) -> dict[str, Average]:
        """An average for every dataset of the benchmark, in the paper's order, with no strata where it has no rows."""
        means, rows_of = table.questions.means(table.score), table.task.members()
        found = {}
        for name in (name for name in CATEGORY_OF if name in self._expected(settings) or name in rows_of):
            rows = rows_of.get(name, np.arange(0))
            is_partial = len(rows) < self.sizes.get(name, 0)
            rows = rows if within is None else rows[within[rows]]
            members = np.flatnonzero(np.bincount(table.questions.of_row[rows]))
            strata = [Stratum(name, 1.0, members, means[members])] if len(rows) else []
            official = (percent or _percent)(table.score[rows]) if len(rows) else None
            found[name] = Average(breakdown, name, strata, len(rows), is_partial, official)
        return found

    def _expected(self, settings: Settings) -> dict[str, int]:
        return {name: size for name, size in self.sizes.items() if name in (settings.scope or self.sizes)}

    def length_labels(self, table: Table, settings: Settings) -> tuple[Sequence[str], Labels[str | int | None]]:
        edges = settings.length_edges
        names = [*(_span(low, high) for low, high in pairwise((0, *edges))), f"{_short(edges[-1])}+"]
        return names, table.length.map(lambda words: names[bisect_right(edges, words)] if type(words) is int else None)

    def item_weights(self, sizes: Mapping[str, int]) -> dict[str, float]:
        return {name: weight / sizes[name] for name, weight in _dataset_weights(sizes).items()}

    def notices(self, table: Table, settings: Settings) -> Iterator[Notice]:
        expected, sizes = self._expected(settings), table.task.counts()
        if missing := [name for name in expected if name not in sizes]:
            text = f"{len(missing)} of {self.title}'s {len(expected)} datasets are missing: {some(missing, 21)}."
            yield Notice("partial", f"The averages are partial. {text}")
        if short := [f"{name} ({sizes[name]} of {n})" for name, n in expected.items() if sizes.get(name, n) < n]:
            yield Notice("partial", f"The averages are partial. Rows are missing from {some(short, 21)}.")
        excess = [
            f"{name} ({n}, not {expected.get(name, 0)})" for name, n in sizes.items() if n > expected.get(name, 0)
        ]
        if excess:
            text = f"There are more rows than {self.title} has in {some(sorted(excess), 21)}. All were averaged"
            yield Notice("excess_rows", f"{text}; a run that was restarted may have appended to its old files.")
        for other in type(self).__subclasses__():  # their files look just like these
            telling = [name for name, size in sizes.items() if size == other.sizes.get(name) != self.sizes[name]]
            if len(telling) * 2 >= len(sizes):
                text = f"The row counts are {other.title}'s. If so, pass --benchmark {other.name}."
                yield Notice("benchmark_hint", text)

    def signature_parts(self, table: Table, settings: Settings) -> dict[str, str]:
        return {"code_similarity": settings.profile.code_similarity, **super().signature_parts(table, settings)}

    def official(self, table: Table, settings: Settings) -> dict[str, object]:
        return {name: average.percent for name, average in self.datasets(table, settings).items() if average.strata}


V1 = LongBenchV1()


def combined(breakdown: str, name: str, datasets: Mapping[str, Average], *, is_plain: bool = False) -> Average:
    """The paper's average of some datasets, which is the mean of their categories' means, or else their plain mean."""
    present = [dataset for dataset, average in datasets.items() if average.strata]
    weights = {dataset: 1 / len(present) for dataset in present} if is_plain else _dataset_weights(present)
    strata = [replace(datasets[dataset].strata[0], weight=weight) for dataset, weight in weights.items()]
    partial = any(average.partial or not average.strata for average in datasets.values())
    return Average(breakdown, name, strata, sum(average.rows for average in datasets.values()), partial)


def categories(breakdown: str, datasets: Mapping[str, Average]) -> Iterator[Average]:
    for category in _TABLE:
        if own := {name: average for name, average in datasets.items() if CATEGORY_OF[name] == category}:
            yield combined(breakdown, category, own)


def _by_language(datasets: Mapping[str, Average]) -> dict[str, dict[str, Average]]:
    """Code counts for both languages, but makes no figure for one that a selection has left out."""
    tasks = [task for task in TASKS if task.name in datasets]
    languages = [language for language in _BOTH if any(task.languages == (language,) for task in tasks)]
    return {language: {t.name: datasets[t.name] for t in tasks if language in t.languages} for language in languages}


def _dataset_weights(datasets: Collection[str]) -> dict[str, float]:
    sizes = Counter(CATEGORY_OF[name] for name in datasets)
    return {name: 1 / (len(sizes) * sizes[CATEGORY_OF[name]]) for name in datasets}


def _percent(scores: Floats) -> float:
    """Official quirk: v1 adds left to right, as `cumsum` does and `sum` does not, and rounds with Python."""
    return round(100 * float(np.cumsum(scores)[-1]) / len(scores), 2)


def _short(edge: int) -> str:
    return f"{edge // 1000}k" if edge % 1000 == 0 else str(edge)


def _span(low: int, high: int) -> str:
    return f"{low // 1000 if low % 1000 == high % 1000 == 0 else low}-{_short(high)}"
