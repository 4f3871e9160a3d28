"""The logs of verifiers: the results of 0.3 and before, and the episodes of 0.4."""

from __future__ import annotations

from lbmetrics.base.arguments import reply_text
from lbmetrics.base.notices import Notice
from lbmetrics.errors import InputError
from lbmetrics.reading.layouts.nested import FAILED, NOTE, Rows, as_list, as_mapping, own_id
from lbmetrics.reading.layouts.tool_answers import INTERPRETERS, Draft, called_tools, drafted_answer, submitted_answer
from lbmetrics.reading.records import Record, pinned

_COMPUTED = Notice(
    "computed_answers",
    "In {rows} the agent's code computed the answer, so the log does not hold it, and each counts as 0. "
    "Run verifiers with --state-columns final_answer to save it.",
)
_NOT_SUBMITTED = Notice(
    "unsubmitted_answers",
    "In {rows} the log does not show that the agent submitted an answer, and each counts as 0. "
    "Run verifiers with --state-columns final_answer to save the answer that the environment took.",
)
_OTHER_AGENT = Notice(
    "other_agents", "The traces of agents that are not trainable, such as a judge, were left out: {rows}."
)


def result(record: Record) -> Rows:
    info = as_mapping(record.get("info"))
    score = record.get("task_metric_reward", as_mapping(record.get("metrics")).get("task_metric_reward"))
    question = own_id(info, info.get("dataset_example_id", record.get("id", record["example_id"])))
    yield {**record, **info, **pinned(id=question, score=score), **_reply(record)}


def _reply(record: Record) -> Record:
    messages = record["completion"]
    if (saved := record.get("final_answer")) is not None:
        return pinned(prediction=saved)
    if (submitted := submitted_answer(messages)) is not None:
        return pinned(prediction=submitted)
    draft = drafted_answer(messages)
    if not _answers_in_code(record, draft):
        return pinned(prediction=messages)
    # Code may crash before its last line, so the reason for stopping outranks what the code says.
    was_submitted = record["stop_condition"] == "answer_ready" if record.get("stop_condition") else draft.is_ready
    if was_submitted and draft.text is not None:
        return pinned(prediction=draft.text)
    if record.get("error"):
        return FAILED
    return {**pinned(prediction=None), NOTE: _COMPUTED if was_submitted else _NOT_SUBMITTED}


def _answers_in_code(record: Record, draft: Draft) -> bool:
    """verifiers' RLM environment takes the answer from a variable of its interpreter, and never from a message."""
    offered = (as_mapping(tool).get("name") for tool in as_list(record.get("tool_defs")))
    has_interpreter = any(name in INTERPRETERS for name in (*offered, *called_tools(record["completion"])))
    return has_interpreter or draft.is_ready or "repl_call_count" in as_mapping(record.get("metrics"))


def episode(record: Record) -> Rows:
    traces = list(map(as_mapping, as_list(record["traces"])))
    if not traces and not record.get("task"):
        raise InputError("field traces: the episode has no trace and no task, so it has no gold. Remove the row.")
    if not traces:
        yield from trace({"task": record["task"], "ok": False})
    # verifiers' own mean is over the trainable traces, or over all if none is.
    is_trainable = [as_mapping(own.get("agent")).get("trainable", True) for own in traces]
    for own, counts in zip(traces, is_trainable, strict=True):
        yield from trace(own) if counts or not any(is_trainable) else [_OTHER_AGENT]


def trace(record: Record) -> Rows:
    data = as_mapping(as_mapping(record.get("task")).get("data"))
    fields = {**as_mapping(data.get("info")), **{name: value for name, value in data.items() if value is not None}}
    reply = record.get("root_reply")
    if reply is None:
        # A node that was not sampled came with the prompt, as a few-shot answer does.
        nodes = [node for node in map(as_mapping, as_list(record.get("nodes"))) if node.get("sampled", True)]
        reply = reply_text([node["message"] for node in nodes if node.get("message")])
    score = as_mapping(as_mapping(record.get("rewards")).get("task_metric_reward")).get("score")
    has_failed = record.get("ok") is False and (not reply or (record.get("errors") and score is None))
    row = {**fields, **pinned(prediction=reply, id=own_id(fields, data.get("idx")), score=score)}
    yield {**row, **FAILED} if has_failed else row
