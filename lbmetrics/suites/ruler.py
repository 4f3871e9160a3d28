"""RULER: 13 tasks at each length, the paper's three averages and effective length, and its summary.csv."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from lbmetrics.base import values
from lbmetrics.metrics.outcomes import BLANK, EMPTY
from lbmetrics.metrics.short_answers import STRING_MATCH_ALL, STRING_MATCH_PART
from lbmetrics.rows.labels import Positions
from lbmetrics.rows.table import Floats, Marks
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.conventions import Breakdown, Files, Label, Mean, Part, QuestionSet, Reporting, Tools
from lbmetrics.suites.scoresheet import Official, Scoresheet, size_of_length
from lbmetrics.suites.task import Task

_ALL, _ANY = STRING_MATCH_ALL, STRING_MATCH_PART
_TABLE = {
    "Retrieval": (
        ("niah_single_1", "S-NIAH-1", _ALL),
        ("niah_single_2", "S-NIAH-2", _ALL),
        ("niah_single_3", "S-NIAH-3", _ALL),
        ("niah_multikey_1", "MK-NIAH-1", _ALL),
        ("niah_multikey_2", "MK-NIAH-2", _ALL),
        ("niah_multikey_3", "MK-NIAH-3", _ALL),
        ("niah_multivalue", "MV-NIAH", _ALL),
        ("niah_multiquery", "MQ-NIAH", _ALL),
    ),
    "Tracing": (("vt", "VT", _ALL),),
    "Aggregation": (("cwe", "CWE", _ALL), ("fwe", "FWE", _ALL)),
    "Question answering": (("qa_1", "QA-1", _ANY), ("qa_2", "QA-2", _ANY)),
}
_ALIASES = {  # in lm-eval and OpenCompass
    "vt": ("ruler_vt",),
    "cwe": ("ruler_cwe",),
    "fwe": ("ruler_fwe",),
    "qa_1": ("ruler_qa_squad",),
    "qa_2": ("ruler_qa_hotpot", "ruler_qa_hotpotqa"),
}
_ANSWER_SENTENCES = {
    "niah": r"The special magic \w+ for [\w-]+(?:(?:,|,? and) [\w-]+)*(?: mentioned in the provided text)? (?:is|are)",
    "vt": r"variables are \w+ the value \w+, they are",
    "cwe": "The top 10 words that appear most often in the list are",
    "fwe": "[Tt]he three most frequently appeared words are",
}
_TASKS = tuple(
    Task(
        name,
        metric,
        category,
        title=name,
        short_title=short_title,
        aliases=_ALIASES.get(name, ()),
        scores_empty_replies=True,
        answer_sentence=_ANSWER_SENTENCES.get(name.partition("_")[0], ""),
    )
    for category, tasks in _TABLE.items()
    for name, short_title, metric in tasks
)


def _length_name(value: object) -> str | None:
    """4096 is 4k. A round number such as 4000 stays as it is, so that two lengths never get one name."""
    text = values.lower_case(value)
    if text is None or not re.fullmatch("[0-9]{4,12}", text):
        return text
    return f"{int(text) // 1024}k" if int(text) % 1024 == 0 and int(text) % 1000 else text


def _unless_a_count(value: object) -> str | None:
    """A row's own `length` is its count of tokens, and not the length that it is reported by."""
    return value.lower() if isinstance(value, str) and re.fullmatch("[0-9]+[kKmM]", value) else None


def _count(value: object) -> int | None:
    text = values.label(value) or ""
    return int(text) if re.fullmatch("[0-9]{1,12}", text) else None


def _weights(parts: Sequence[Part], slope: int) -> list[float]:
    """Each length is the plain mean of its tasks. The lengths weigh the same, or 1, 2, 3... up or down."""
    tasks_at = Counter(part.length for part in parts)
    steps = range(1, len(tasks_at) + 1)[::slope] if slope else [1] * len(tasks_at)
    weight_of = dict(zip(tasks_at, steps, strict=True))
    return [weight_of[part.length] / (sum(steps) * tasks_at[part.length]) for part in parts]


def _percent(scores: Floats) -> float:
    """Official quirk: RULER adds left to right, and divides before it multiplies."""
    return round(float(np.cumsum(scores)[-1]) / len(scores) * 100, 2)


class RulerSheet(Scoresheet):
    def divide(self) -> dict[Part, Positions]:
        """Every task is asked anew, in its full size, at each length."""
        (order, lengths), of_task, parts = self.length_labels, super().divide(), {}
        for length in [*order, None] if None in lengths else order:
            has_length = self.table.questions.labels(lengths).among(length)
            for part, questions in of_task.items():
                parts[Part(part.task, length)] = questions[has_length[questions]]
        return parts

    def misfits(self) -> tuple[Marks, str]:
        tokens = np.array(self.table.tokens.values, np.float64)[self.table.tokens.codes]
        is_misfit = np.zeros(len(tokens), bool)
        for part, questions in self.parts.items():
            rows = self.rows_of(questions) & ~np.isnan(tokens)
            if rows.any() and part.length and np.isfinite(size := size_of_length(part.length)[0]):
                is_misfit[rows] = (tokens[rows] > size) | (tokens[rows].max() <= size / 2)
        shape = "A context's tokens fit its length, and a task's longest fills over half of it."
        return is_misfit, f"outside the shape of RULER. {shape}"

    def official(self) -> Official:
        """For each length, the three rows of its summary.csv."""
        is_null = self.table.status.among(EMPTY, BLANK)
        summaries: dict[str, dict[str, list[object]]] = {}
        for part, questions in self.parts.items():
            if len(questions):
                rows = self.rows_of(questions)
                summary = summaries.setdefault(part.length or "unknown", {"Tasks": [], "Score": [], "Nulls": []})
                summary["Tasks"].append(part.task.name)
                summary["Score"].append(_percent(self.table.score[rows]))
                summary["Nulls"].append(f"{is_null[rows].sum()}/{rows.sum()}")
        return summaries

    def official_text(self, results: Mapping[str, Official]) -> str:
        """With several lengths, each has its own rows, such as "Score 4k", under the one row of tasks."""
        (summaries,) = results.values()
        cells: dict[str, dict[str, object]] = {}
        for length, summary in summaries.items():
            assert isinstance(summary, dict)
            for row in ("Score", "Nulls"):
                name = f"{row} {length}" if len(summaries) > 1 else row
                cells[name] = dict(zip(summary["Tasks"], summary[row], strict=True))
        tasks = list(dict.fromkeys(task for row in cells.values() for task in row))
        writer = csv.writer(text := io.StringIO(), lineterminator="\n")
        writer.writerow(range(len(tasks) + 1))  # Official quirk: the file starts with its columns' numbers.
        writer.writerow(["Tasks", *tasks])
        writer.writerows([name, *map(row.get, tasks)] for name, row in cells.items())
        return text.getvalue()


_WEIGHTED = "the mean of the lengths, weighted 1, 2, 3..."
RULER = Benchmark(
    "ruler",
    _TASKS,
    title="RULER",
    sizes={task.name: 500 for task in _TASKS},
    fields={"prediction": "pred", "answer": "outputs", "id": "index"},
    breakdowns=(
        Breakdown("length", "length"),
        Breakdown("category", "group"),
        Breakdown("task", "task"),
        Breakdown("task", "task", is_within_length=True),
    ),
    mean=(
        Mean("lengths", "Plain mean", "the plain mean of the lengths", partial(_weights, slope=0)),
        Mean("increasing", "wAvg (inc)", f"{_WEIGHTED} from the shortest up", partial(_weights, slope=1)),
        Mean("decreasing", "wAvg (dec)", f"{_WEIGHTED} from the longest down", partial(_weights, slope=-1)),
    ),
    files=Files(
        paths=(
            "synthetic/{length}/pred/{task}",
            "synthetic/{length}/pred/{task}-{number}",
            "{length}/pred/{task}",
            "{length}/pred/{task}-{number}",
            "ruler__{length}__*/*",  # kvpress
            "ruler__{length}__*/*/*",  # on a rerun, kvpress writes to RUN/1, RUN/2 and so on
            "{length}/{task}/*",  # KVCache-Factory
            "ruler.*_{length}.{task}/*",  # NeMo-Skills
            "ruler.*-{length}.{task}/*",
            "ruler.*.{task}/*",
            "{task}_{length}",  # OpenCompass
            "{task}_{length}_{number}",
            "samples_{task}_*",  # lm-eval
            "{task}",
            "{task}-{number}",
        ),
        not_runs=("{length}/data/{task}/*", "{length}/pred/summary*", "{length}/pred/submission"),
        prefixes=("ruler",),
        labels=(
            Label("length", _length_name, ("max_length", "context_length")),
            Label("length", _unless_a_count, ("length",)),
            Label("tokens", _count, ("length",)),
        ),
    ),
    # The index starts again at each length, and nothing promises that it is unique within a file.
    questions=QuestionSet(id_within=("length", "gold"), is_fixed=False),
    tools=Tools(
        changes={"kvpress": {"control_characters": "delete"}, "lm-eval": {"alternatives": "share"}},
        refusals={"opencompass": "lbmetrics does not copy OpenCompass's rules for RULER"},
    ),
    reporting=Reporting(
        rounding=_percent,
        column_sets={"dataset": ("task",)},
        effective_above=0.856,
        where_length_is=(
            "It is read from a path such as 4096/pred/vt.jsonl, or from a field max_length or context_length."
        ),
    ),
)
