"""lm-evaluation-harness: `process_results` for task files, and ready LongBench Pro tasks.

`python -m lbmetrics.integrations.lm_eval` prints the folder to pass as `--include_path`.
"""

from __future__ import annotations

import functools
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean

from lbmetrics.base.arguments import EmbeddingModel
from lbmetrics.errors import InputError, import_extra
from lbmetrics.integrations._scoring import Scoring, record
from lbmetrics.integrations.embedding_server import ServerEmbedder
from lbmetrics.profiles import Profile
from lbmetrics.text.embedder import Embedder

__all__ = ["TASKS_FOLDER", "make_process_results", "process_results"]

TASKS_FOLDER = str(Path(__file__).with_name("lm_eval_tasks"))
_HUB_DATASET = "caskcsg/LongBench-Pro"
_EMBEDDER_VARIABLE = "LBMETRICS_EMBEDDER"

_Results = Sequence[str | Sequence[str]]
_ProcessResults = Callable[[Mapping[str, object], _Results], dict[str, float]]


def _scores(scoring: Scoring, doc: Mapping[str, object], results: _Results) -> list[float]:
    """A filter that keeps several repeats hands them over as a list."""
    replies = [reply for result in results for reply in (result if isinstance(result, list | tuple) else [result])]
    if not replies:
        raise InputError("results holds no reply. Run a generate_until task, with a filter that keeps one or more.")
    return scoring.batch(record(doc, reply) for reply in replies).scores


def _processed(scoring: Scoring, doc: Mapping[str, object], results: _Results) -> dict[str, float]:
    return {"score": fmean(_scores(scoring, doc, results))}


def _with_embedder_checked(scoring: Scoring, embedder: object) -> Scoring:
    """lm-eval scores nothing until it has generated everything, which is too late to find the embedder missing."""
    if isinstance(embedder, str | os.PathLike | ServerEmbedder):
        scoring.score(record({"secondary_task": "T4.1"}, "text", ["text"]))
    return scoring


def make_process_results(
    profile: str | Profile = "official", *, embedder: Embedder | EmbeddingModel | None = None, task: str | None = None
) -> _ProcessResults:
    """A `process_results` with options of your own. `task` is for documents that name none.

    An embedder given by name, folder or server is tried at once.
    """
    return functools.partial(_processed, _with_embedder_checked(Scoring(profile, embedder, task), embedder))


def process_results(doc: Mapping[str, object], results: _Results) -> dict[str, float]:
    """The official `score` of a generated answer to a Pro, v1 or v2 document, or the mean over several answers.

    A task file cannot pass options, so T4's embedder is named by the variable LBMETRICS_EMBEDDER.
    """
    return _processed(_official(os.environ.get(_EMBEDDER_VARIABLE)), doc, results)


def _process_repeats(doc: Mapping[str, object], results: _Results) -> dict[str, float]:
    """Each repeat's own score goes into the log too, so that `lbmetrics audit` can check it."""
    scores = _scores(_official(os.environ.get(_EMBEDDER_VARIABLE)), doc, results)
    return {"score": fmean(scores), **{f"score_{repeat}": score for repeat, score in enumerate(scores, 1)}}


@functools.lru_cache(maxsize=1)
def _official(embedder: str | None) -> Scoring:
    return Scoring("official", embedder or None)


def _load_pro(data_files: str | None = None, **_: object) -> dict[str, object]:
    """The task's dataset. lm-eval passes `--metadata` as keywords."""
    datasets = import_extra("datasets", "datasets", "The LongBench Pro task")
    if embedder := os.environ.get(_EMBEDDER_VARIABLE):
        _with_embedder_checked(_official(embedder), embedder)
    else:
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
