"""InfiniteBench: 12 tasks. It defines no average, so the overall score is the plain mean that papers give."""

from __future__ import annotations

from lbmetrics.metrics import short_answers
from lbmetrics.metrics.short_answers import CharacterF1, TokenF1
from lbmetrics.metrics.summaries import RougeLsum
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.suites.conventions import OVER_TASKS, Breakdown, Files, QuestionSet, Reporting, Tools
from lbmetrics.suites.scoresheet import Official, Scoresheet
from lbmetrics.suites.task import Task

_TABLE = {
    "Retrieval": (
        ("passkey", "Retrieve.PassKey", 590, short_answers.FIRST_DIGITS),
        ("number_string", "Retrieve.Number", 590, short_answers.FIRST_DIGITS),
        ("kv_retrieval", "Retrieve.KV", 500, short_answers.AMONG_WORDS),
    ),
    "Novels and dialogue": (
        ("longbook_sum_eng", "En.Sum", 103, RougeLsum()),
        ("longbook_qa_eng", "En.QA", 351, TokenF1()),
        ("longbook_choice_eng", "En.MC", 229, short_answers.BOOK_OPTION),
        ("longdialogue_qa_eng", "En.Dia", 200, short_answers.CHARACTER_NAME),
        ("longbook_qa_chn", "Zh.QA", 189, CharacterF1()),
    ),
    "Code": (
        ("code_debug", "Code.Debug", 394, short_answers.FUNCTION_OPTION),
        ("code_run", "Code.Run", 400, short_answers.LAST_INTEGER),
    ),
    "Math": (
        ("math_calc", "Math.Calc", 50, short_answers.LeadingNumbers()),
        ("math_find", "Math.Find", 350, short_answers.FIRST_NUMBER),
    ),
}
_ANSWER_SENTENCES = {
    "passkey": "The pass ?key is",
    "number_string": "The sequence of digits is",
    "code_run": "The return value is",
}


def _aliases(name: str, short_title: str) -> tuple[str, ...]:
    """As the paper, OpenCompass and lm-eval write it."""
    return short_title, short_title.replace(".", ""), name.replace("_eng", "_en")


_TASKS = tuple(
    Task(
        name,
        metric,
        group,
        title=name,
        short_title=short_title,
        aliases=_aliases(name, short_title),
        languages=("Chinese",) if short_title.startswith("Zh.") else ("English",),
        scores_empty_replies=True,
        answer_sentence=_ANSWER_SENTENCES.get(name, ""),
    )
    for group, tasks in _TABLE.items()
    for name, short_title, _, metric in tasks
)
_BY_TASK = Breakdown("task", "task")
_NOT_COPIED = "lbmetrics does not copy other tools' rules for InfiniteBench"


class InfiniteBenchSheet(Scoresheet):
    def official(self) -> Official:
        """The official scorer prints each task's mean as a fraction, and writes no file."""
        return {average.name: average.score for average in self.breakdown(_BY_TASK) if average.strata}


INFINITEBENCH = Benchmark(
    "infinitebench",
    _TASKS,
    title="InfiniteBench",
    sizes={name: size for tasks in _TABLE.values() for name, _, size, _ in tasks},
    fields={"prediction": "prediction", "answer": "ground_truth"},
    breakdowns=(_BY_TASK,),
    mean=(OVER_TASKS,),
    files=Files(
        paths=(
            "preds_{task}",
            "prediction_{task}",  # MInference
            "samples_{task}_*",  # lm-eval
            "{task}",  # InfLLM and OpenCompass
            "{task}_{number}",
        ),
        prefixes=("infinitebench",),
    ),
    # The ids differ even between its authors' own runs.
    questions=QuestionSet(has_ids=False, id_within=("gold",)),
    tools=Tools(refusals=dict.fromkeys(("lm-eval", "opencompass", "kvpress"), _NOT_COPIED)),
    reporting=Reporting(column_sets={"dataset": ("task",)}),
)
