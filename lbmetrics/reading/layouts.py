"""The logs of harnesses that nest their fields. Each is one declaration: how to know it, and how to flatten it.

Flat layouts, such as the official ones, need only their field names, which are in `fields.py`.
"""

from __future__ import annotations

import functools
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from lbmetrics.base.arguments import plain, reply_text
from lbmetrics.base.notices import Notice
from lbmetrics.errors import InputError, brief
from lbmetrics.reading.evalscope_letter import evalscope_letter
from lbmetrics.reading.records import Pinned, Record, pinned
from lbmetrics.reading.tool_answers import tool_answer
from lbmetrics.reading.training_rows import gold_of, task_of

NOTE = Pinned("note")
"""Under this key a row may carry a warning. It is given once, with the number of such rows in place of {rows}."""
_FAILED = Notice("failed_requests", "The request failed in {rows}, and each counts as 0. Send those again.")
_COMPUTED = Notice(
    "computed_answers",
    "In {rows} the agent's code computed the answer, so the log does not hold it, and each counts as 0. "
    "Run verifiers with --state-columns final_answer to save it.",
)
_EVALSCOPE = Notice(
    "evalscope_letters",
    "In {rows} the letter was taken by evalscope's rule (ANSWER: X), since its prompt is not the official one.",
)


@dataclass(frozen=True)
class Layout:
    name: str
    fields: tuple[str, ...]
    """A record of this layout has all of these."""
    rows: Callable[[Record], Iterator[Record]]
    nested: str | None = None
    """One of those fields, which must hold an object."""
    null: str | None = None
    """One of those fields, which must be null."""
    file_is_run: bool | None = None
    """Whether each file is a whole run. By default the benchmark says."""
    without_gold: str | None = None
    """For a layout that holds no gold: what to do about that."""

    def fits(self, record: Record) -> bool:
        is_nested = self.nested is None or isinstance(record[self.nested], Mapping)
        return is_nested and (self.null is None or record[self.null] is None)


def _mapping(value: object) -> Record:
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise InputError(f"{brief(value)} is not valid JSON. Mend or remove the row.") from None
    return value if isinstance(value, Mapping) else {}


def _list(value: object) -> list[object]:
    value = plain(value)
    return value if isinstance(value, list) else []


def _own_id(fields: Record, fallback: object) -> object:
    return next((fields[name] for name in ("id", "_id") if fields.get(name) is not None), fallback)


def _lm_eval(record: Record) -> Iterator[Record]:
    doc, reply = _mapping(record["doc"]), plain(record.get("filtered_resps", record.get("resps")))
    while isinstance(reply, list) and len(reply) == 1:
        reply = reply[0]
    if isinstance(reply, list) and not all(isinstance(entry, str) for entry in reply):
        raise InputError("field resps: these are log-likelihoods, with no text to score. Run a generate_until task.")
    # `target` is a Python repr, so the gold comes from `doc`.
    row = {**doc, **pinned(prediction=reply, id=_own_id(doc, record.get("doc_id")), score=record.get("score"))}
    sampled = _list(next(iter(_list(record.get("resps"))), None))
    if isinstance(reply, list) and reply:
        repeats, scores = reply, [record.get(f"score_{repeat + 1}") for repeat in range(len(reply))]
    elif len(sampled) > 1 and sampled[0] == reply and record.get("filter", "none") == "none":
        # The default filter keeps and scores only the first of the repeats.
        repeats, scores = sampled, [record.get("score"), *[None] * (len(sampled) - 1)]
    else:
        yield row
        return
    for repeat, (text, score) in enumerate(zip(repeats, scores, strict=True), 1):
        yield {**row, **pinned(prediction=text, bon_idx=repeat, score=score)}


def _inspect(sample: Record) -> Iterator[Record]:
    output, choices = sample["output"], _list(sample["output"].get("choices"))
    reply = output["completion"] if "completion" in output else _mapping(choices[0]).get("message") if choices else None
    scores = [_mapping(score).get("value") for score in _mapping(sample.get("scores")).values()]
    yield {
        **_mapping(sample.get("metadata")),
        **pinned(prediction=reply, answer=sample["target"], id=sample.get("id"), bon_idx=sample["epoch"]),
        **pinned(score=scores[0] if scores else None),
    }


def _verifiers_result(record: Record) -> Iterator[Record]:
    info = _mapping(record.get("info"))
    reply, note = record.get("final_answer"), {}
    if reply is None:
        submitted = tool_answer(record["completion"])
        reply = submitted.text if submitted else record["completion"]
        note = {NOTE: _COMPUTED} if submitted and reply is None else {}
    score = record.get("task_metric_reward", _mapping(record.get("metrics")).get("task_metric_reward"))
    own_id = _own_id(info, info.get("dataset_example_id", record.get("id", record["example_id"])))
    yield {**record, **info, **pinned(prediction=reply, id=own_id, score=score), **note}


def _verifiers_episode(record: Record) -> Iterator[Record]:
    if not (traces := _list(record["traces"])):
        raise InputError("field traces: the episode has no trace, so it has no reply and no gold. Remove the row.")
    for trace in traces:
        yield from _verifiers_trace(_mapping(trace))


def _verifiers_trace(trace: Record) -> Iterator[Record]:
    data = _mapping(_mapping(trace.get("task")).get("data"))
    fields = {**_mapping(data.get("info")), **{name: value for name, value in data.items() if value is not None}}
    reply = trace.get("root_reply")
    if reply is None:
        # A node that was not sampled came with the prompt, as a few-shot answer does.
        nodes = [node for node in map(_mapping, _list(trace.get("nodes"))) if node.get("sampled", True)]
        reply = reply_text([node["message"] for node in nodes if node.get("message")])
    score = _mapping(_mapping(trace.get("rewards")).get("task_metric_reward")).get("score")
    yield {**fields, **pinned(prediction=reply, id=_own_id(fields, data.get("idx")), score=score)}


def _verl(record: Record) -> Iterator[Record]:
    # Rollouts of one question share nothing but their prompt and gold.
    question = repr((record["input"], record["gts"])).encode() if record.get("input") else None
    own_id = _own_id(record, question and hashlib.sha256(question).hexdigest()[:32])
    gold = gold_of(record["gts"], task_of(record, None))
    yield {**record, **pinned(prediction=record["output"], answer=gold, id=own_id)}


def _opencompass_classes(record: Record) -> Iterator[Record]:
    yield {**record, **pinned(answer=record["gold"].get("answers"), all_classes=record["gold"].get("all_classes"))}


def _second_step(field: str) -> Callable[[Record], Iterator[Record]]:
    """A chain of thought takes two calls, and the usual field then holds the first."""

    def rows(record: Record) -> Iterator[Record]:
        yield {**record, **pinned(prediction=record[field])} if record[field] or record["cot_response"] else record

    return rows


def _evalscope_row(metadata: Record, reply: object, extracted: object = None) -> Record:
    if "sub_domain" not in metadata:
        return {**metadata, **pinned(prediction=reply)}
    # The letter that it stored is its own rule's, in the version and with the filters that the run had.
    letter = extracted if isinstance(extracted, str) else evalscope_letter(reply_text(reply) or "")
    return {**metadata, "pred": letter, NOTE: _EVALSCOPE}


def _evalscope_review(record: Record) -> Iterator[Record]:
    sample = record["sample_score"]
    score, metadata = _mapping(sample.get("score")), _mapping(sample.get("sample_metadata"))
    row = _evalscope_row(metadata, score.get("prediction", record.get("messages")), score.get("extracted_prediction"))
    value = next(iter(_mapping(score.get("value")).values()), None)
    yield {**row, **pinned(answer=record["target"], score=value)}


def _evalscope_prediction(record: Record) -> Iterator[Record]:
    replies = _openai_replies(record["model_output"])
    yield _evalscope_row(_mapping(record["metadata"]), replies[0]) if replies else record


def _openai_replies(body: Record) -> list[object]:
    """From the body of a chat completion, a plain completion, or a response of the Responses interface."""
    if "output" in body:
        return [[item for item in map(_mapping, _list(body["output"])) if item.get("type") == "message"]]
    return [choice.get("message", choice.get("text")) for choice in map(_mapping, _list(body.get("choices")))]


def _batch_rows(record: Record, replies: list[object]) -> Iterator[Record]:
    """A request with no replies has failed."""
    row = {**record, **pinned(id=record["custom_id"])}
    if not replies:
        yield {**row, **pinned(prediction=None, error=True), NOTE: _FAILED}
    for repeat, reply in enumerate(replies, 1):
        yield {**row, **pinned(prediction=reply), **(pinned(bon_idx=repeat) if len(replies) > 1 else {})}


def _openai_batch(record: Record) -> Iterator[Record]:
    response = _mapping(record["response"])
    # A script's own rows may have these fields too, with a message as the reply, or with the question's id and more.
    has_own_id = not str(record.get("id", "batch")).startswith(("batch", "vllm"))
    if "role" in response or "content" in response or (not response and has_own_id and len(record) > 4):
        return iter([record])
    body = _mapping(response.get("body", response))  # early versions of vLLM have no `body`
    has_failed = record.get("error") or body.get("error") or response.get("status_code") not in (200, "200", None)
    return _batch_rows(record, [] if has_failed else _openai_replies(body))


def _anthropic_batch(record: Record) -> Iterator[Record]:
    result = record["result"]
    if result.get("type") not in ("succeeded", "errored", "canceled", "expired"):
        return iter([record])
    return _batch_rows(record, [result.get("message")] if result["type"] == "succeeded" else [])


_JOIN = "Join it to the questions with --dataset FILE."
# The failed requests of a batch may be in a file of their own.
_batch = functools.partial(Layout, file_is_run=False, without_gold=_JOIN)

LAYOUTS = (
    Layout("lm-eval", ("doc", "filtered_resps"), _lm_eval),
    Layout("lm-eval", ("doc", "resps"), _lm_eval),
    Layout("Inspect", ("epoch", "target", "output"), _inspect, nested="output"),
    Layout("verifiers 0.4", ("traces",), _verifiers_episode),
    Layout("verifiers 0.4", ("nodes", "task"), _verifiers_trace),
    Layout("verifiers 0.3", ("example_id", "completion"), _verifiers_result),
    Layout("verl", ("gts", "output"), _verl, file_is_run=True),
    Layout("OpenCompass", ("gold",), _opencompass_classes, nested="gold"),
    Layout("TensorRT-LLM", ("cot_response", "final_prediction"), _second_step("final_prediction")),
    Layout("TensorRT-LLM", ("cot_response", "final_response"), _second_step("final_response")),
    Layout("evalscope", ("sample_score", "target"), _evalscope_review, nested="sample_score"),
    Layout(
        "evalscope",
        ("index", "model", "model_output", "metadata"),
        _evalscope_prediction,
        nested="model_output",
        without_gold="Give its reviews folder, or join it to the questions with --dataset FILE.",
    ),
    _batch("OpenAI or vLLM batch", ("custom_id", "response"), _openai_batch, nested="response"),
    _batch("OpenAI or vLLM batch", ("custom_id", "response", "error"), _openai_batch, null="response"),
    _batch("Anthropic batch", ("custom_id", "result"), _anthropic_batch, nested="result"),
)


@functools.lru_cache(maxsize=256)
def candidates(fields: tuple[object, ...]) -> list[Layout]:
    """The layouts that records with these fields could have. For a flat layout there are none."""
    return [layout for layout in LAYOUTS if set(layout.fields).issubset(fields)]


def layout_of(record: Record) -> Layout | None:
    return next((layout for layout in candidates(tuple(record)) if layout.fits(record)), None)


def flatten(record: Record) -> list[Record]:
    """The rows in one record of any layout."""
    return list(layout.rows(record)) if (layout := layout_of(record)) else [record]
