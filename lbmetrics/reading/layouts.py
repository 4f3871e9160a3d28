"""The logs of harnesses that nest their fields. Each is one declaration: how to know it, and how to flatten it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from lbmetrics.base.notices import Notice
from lbmetrics.reading import agent_logs, logs
from lbmetrics.reading.logs import Rows
from lbmetrics.reading.records import Record


@dataclass(frozen=True)
class Layout:
    name: str
    fields: tuple[str, ...]
    """A record of this layout has all of these."""
    rows: Callable[[Record], Rows]
    nested: str | None = None
    """One of those fields, which must hold an object."""
    null: str | None = None
    """One of those fields, which must be null."""
    file_is_run: bool | None = None
    """Whether each file is a whole run. By default the benchmark says."""
    is_batch: bool = False
    """Whether it is of a batch interface, which spreads a run over files whose names say nothing of the run."""
    has_rollouts: bool = False
    """Whether the rows of one question are samples that all count, and not tries of which the last does."""
    without_gold: str | None = None
    """For a layout that holds no gold: what to do about that."""

    def fits(self, record: Record) -> bool:
        is_nested = self.nested is None or isinstance(record[self.nested], Mapping)
        return is_nested and (self.null is None or record[self.null] is None)


_rollouts = functools.partial(Layout, has_rollouts=True)
_batch = functools.partial(
    Layout,
    file_is_run=False,
    is_batch=True,
    without_gold="Join it to the questions with --dataset FILE.",
)

LAYOUTS = (
    Layout("lm-eval", ("doc", "filtered_resps"), logs.lm_eval),
    Layout("lm-eval", ("doc", "resps"), logs.lm_eval),
    Layout("Inspect", ("epoch", "target", "output"), logs.inspect, nested="output"),
    _rollouts("verifiers 0.4", ("traces",), agent_logs.episode),
    _rollouts("verifiers 0.4", ("nodes", "task"), agent_logs.trace),
    _rollouts("verifiers 0.3", ("example_id", "completion"), agent_logs.result),
    _rollouts("verl", ("gts", "output"), logs.verl, file_is_run=True),
    Layout("NeMo-Skills", ("generation", "expected_answer"), logs.nemo_skills),
    Layout("OpenCompass", ("gold",), logs.opencompass, nested="gold"),
    Layout("OpenCompass", ("gold", "origin_prompt"), logs.opencompass),
    Layout("TensorRT-LLM", ("cot_response", "final_prediction"), logs.second_step("final_prediction")),
    Layout("TensorRT-LLM", ("cot_response", "final_response"), logs.second_step("final_response")),
    Layout("evalscope", ("sample_score", "target"), logs.evalscope_review, nested="sample_score"),
    Layout(
        "evalscope",
        ("index", "model", "model_output", "metadata"),
        logs.evalscope_prediction,
        nested="model_output",
        without_gold="Give its reviews folder, or join it to the questions with --dataset FILE.",
    ),
    _batch("OpenAI or vLLM batch", ("custom_id", "response"), logs.openai_batch, nested="response"),
    _batch("OpenAI or vLLM batch", ("custom_id", "response", "error"), logs.openai_batch, null="response"),
    _batch("Anthropic batch", ("custom_id", "result"), logs.anthropic_batch, nested="result"),
)
NAMED = {layout.name: layout for layout in LAYOUTS}
"""Layouts of one name agree on how their files make a run."""


@functools.lru_cache(maxsize=256)
def candidates(fields: tuple[object, ...]) -> list[Layout]:
    """The layouts that records with these fields could have. For a flat layout there are none."""
    return [layout for layout in LAYOUTS if set(layout.fields).issubset(fields)]


def layout_of(record: Record) -> Layout | None:
    return next((layout for layout in candidates(tuple(record)) if layout.fits(record)), None)


def flatten(record: Record) -> list[Record]:
    """The rows in one record of any layout."""
    layout = layout_of(record)
    return [row for row in layout.rows(record) if not isinstance(row, Notice)] if layout else [record]
