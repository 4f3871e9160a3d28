"""lm-evaluation-harness: `process_results` for task files, and ready LongBench Pro tasks.

`python -m lbmetrics.integrations.lm_eval` prints the folder to pass as `--include_path`.
"""

from __future__ import annotations

import functools
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from lbmetrics.errors import import_extra
from lbmetrics.integrations._scoring import Scoring, record
from lbmetrics.profiles import Profile

__all__ = ["TASKS_FOLDER", "make_process_results", "process_results"]

TASKS_FOLDER = str(Path(__file__).with_name("lm_eval_tasks"))
_HUB_DATASET = "caskcsg/LongBench-Pro"
_EMBEDDER_VARIABLE = "LBMETRICS_EMBEDDER"

_ProcessResults = Callable[[Mapping[str, object], Sequence[str]], dict[str, float]]


def _processed(scoring: Scoring, doc: Mapping[str, object], results: Sequence[str]) -> dict[str, float]:
    return {"score": scoring.score(record(doc, results[0]))}


def make_process_results(
    profile: str | Profile = "official", *, embedder: object = None, task: str | None = None
) -> _ProcessResults:
    """A `process_results` with options of your own. `task` is for documents that name none."""
    return functools.partial(_processed, Scoring(profile, embedder, task))


def process_results(doc: Mapping[str, object], results: Sequence[str]) -> dict[str, float]:
    """The official `score` of a generated answer to a Pro, v1 or v2 document.

    A task file cannot pass options, so T4's embedder is named by the variable LBMETRICS_EMBEDDER.
    """
    return _with_embedder(os.environ.get(_EMBEDDER_VARIABLE) or None)(doc, results)


@functools.lru_cache(maxsize=1)
def _with_embedder(name: str | None) -> _ProcessResults:
    return make_process_results(embedder=name)


def _load_pro(data_files: str | None = None, **_: object) -> dict[str, object]:
    """The task's dataset. lm-eval passes `--metadata` as keywords."""
    datasets = import_extra("datasets", "datasets", "The LongBench Pro task")
    if not os.environ.get(_EMBEDDER_VARIABLE):
        message = "T4 is scored by ROUGE-L alone. For the leaderboard's number, set %s=official."
        logging.getLogger("lm_eval").warning(message, _EMBEDDER_VARIABLE)
    if data_files is None:
        splits = datasets.load_dataset(_HUB_DATASET)
    else:
        splits = datasets.load_dataset("parquet" if data_files.endswith(".parquet") else "json", data_files=data_files)
    return {"test": splits["test"] if "test" in splits else next(iter(splits.values()))}


def _prompt(doc: Mapping[str, object]) -> str:
    return f"{doc['context']}\n\n\n\n{doc['question_nonthinking']}"


def _thinking_prompt(doc: Mapping[str, object]) -> str:
    return f"{doc['context']}\n\n\n\n{doc['question_thinking']}"


if __name__ == "__main__":
    print(TASKS_FOLDER)
