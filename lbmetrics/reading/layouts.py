"""Harness logs that nest their fields, each recognised from a record and brought to flat rows.

Flat layouts (the official ones, kvpress-style CSV) need only their field names, in `fields.py`.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from lbmetrics.arguments import plain, reply_text
from lbmetrics.errors import InputError, brief

Record = Mapping[str, Any]


def pinned(**values: Any) -> dict[str, Any]:
    """Fields whose meaning is certain. The prefix puts them ahead of any other field of a like name."""
    return {f"={name}": value for name, value in values.items()}


def flatten(record: Record) -> list[Record]:
    """The rows in one record of any known layout."""
    if "doc" in record and ("filtered_resps" in record or "resps" in record):
        return [_lm_eval(record)]
    if "epoch" in record and "target" in record and isinstance(record.get("output"), Mapping):
        return [_inspect(record)]
    if "traces" in record:
        if not (traces := _list(record["traces"])):
            raise InputError("field traces: the episode has no trace, so it has no reply and no gold. Remove the row.")
        return [_verifiers_trace(_mapping(trace)) for trace in traces]
    if "nodes" in record and "task" in record:
        return [_verifiers_trace(record)]
    if "example_id" in record and "completion" in record:
        return [_verifiers_result(record)]
    if "gts" in record and "output" in record:
        return [_verl(record)]
    if isinstance(gold := record.get("gold"), Mapping):  # OpenCompass, for trec and lsht
        return [{**record, **pinned(answer=gold.get("answers"), all_classes=gold.get("all_classes"))}]
    return [record]


def _mapping(value: Any) -> Record:
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise InputError(f"{brief(value)} is not valid JSON. Mend or remove the row.") from None
    return value if isinstance(value, Mapping) else {}


def _list(value: Any) -> list[Any]:
    value = plain(value)
    return value if isinstance(value, list) else []


def _own_id(fields: Record, fallback: Any) -> Any:
    return next((fields[name] for name in ("id", "_id") if fields.get(name) is not None), fallback)


def _lm_eval(record: Record) -> Record:
    doc, reply = _mapping(record["doc"]), plain(record.get("filtered_resps", record.get("resps")))
    while isinstance(reply, list) and len(reply) == 1:
        reply = reply[0]
    if isinstance(reply, list) and not all(isinstance(entry, str) for entry in reply):
        raise InputError("field resps: these are log-likelihoods, with no text to score. Run a generate_until task.")
    # `target` is a Python repr, so the gold comes from `doc`.
    return {**doc, **pinned(prediction=reply, id=_own_id(doc, record.get("doc_id")), score=record.get("score"))}


def _inspect(sample: Record) -> Record:
    output, choices = sample["output"], _list(sample["output"].get("choices"))
    reply = output["completion"] if "completion" in output else _mapping(choices[0]).get("message") if choices else None
    scores = [_mapping(score).get("value") for score in _mapping(sample.get("scores")).values()]
    return {
        **_mapping(sample.get("metadata")),
        **pinned(prediction=reply, answer=sample["target"], id=sample.get("id"), bon_idx=sample["epoch"]),
        **pinned(score=scores[0] if scores else None),
    }


def _verifiers_result(record: Record) -> Record:
    info = _mapping(record.get("info"))
    reply = record["completion"] if record.get("final_answer") is None else record["final_answer"]
    score = record.get("task_metric_reward", _mapping(record.get("metrics")).get("task_metric_reward"))
    own_id = _own_id(info, record.get("id", record["example_id"]))
    return {**record, **info, **pinned(prediction=reply, id=own_id, score=score)}


def _verifiers_trace(trace: Record) -> Record:
    data = _mapping(_mapping(trace.get("task")).get("data"))
    fields = {**_mapping(data.get("info")), **{name: value for name, value in data.items() if value is not None}}
    reply = trace.get("root_reply")
    if reply is None:
        # A node that was not sampled came with the prompt, as a few-shot answer does.
        nodes = [node for node in map(_mapping, _list(trace.get("nodes"))) if node.get("sampled", True)]
        reply = reply_text([node["message"] for node in nodes if node.get("message")])
    score = _mapping(_mapping(trace.get("rewards")).get("task_metric_reward")).get("score")
    return {**fields, **pinned(prediction=reply, id=_own_id(fields, data.get("idx")), score=score)}


def _verl(record: Record) -> Record:
    # Rollouts of one question share nothing but their prompt and gold.
    question = repr((record["input"], record["gts"])).encode() if record.get("input") else None
    own_id = _own_id(record, question and hashlib.sha256(question).hexdigest()[:32])
    return {**record, **pinned(prediction=record["output"], answer=record["gts"], id=own_id)}
