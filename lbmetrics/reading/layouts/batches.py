"""The output of the batch interfaces of OpenAI, vLLM and Anthropic."""

from __future__ import annotations

from lbmetrics.base.arguments import reply_text
from lbmetrics.reading.layouts.nested import FAILED, Rows, as_list, as_mapping
from lbmetrics.reading.records import Record, pinned


def openai_replies(body: Record) -> list[object]:
    """From the body of a chat completion, a plain completion, or a response of the Responses interface."""
    if "output" in body:
        # The client's `output_text` joins all of a response's messages too.
        messages = (item for item in map(as_mapping, as_list(body["output"])) if item.get("type") == "message")
        return ["".join(reply_text(message) or "" for message in messages)]
    return [choice.get("message", choice.get("text")) for choice in map(as_mapping, as_list(body.get("choices")))]


def _rows(record: Record, replies: list[object]) -> Rows:
    row = {**record, **pinned(id=record["custom_id"])}
    if not replies:
        yield {**row, **FAILED}
    for repeat, reply in enumerate(replies, 1):
        yield {**row, **pinned(prediction=reply), **(pinned(bon_idx=repeat) if len(replies) > 1 else {})}


def openai_batch(record: Record) -> Rows:
    response = as_mapping(record["response"])
    # A script's own rows may have these fields too, with a message as the reply, or with the question's id and more.
    has_own_id = not str(record.get("id", "batch")).startswith(("batch", "vllm"))
    if "role" in response or "content" in response or (not response and has_own_id and len(record) > 4):
        return iter([record])
    body = as_mapping(response.get("body", response))  # early versions of vLLM have no `body`
    has_failed = record.get("error") or body.get("error") or response.get("status_code") not in (200, "200", None)
    return _rows(record, [] if has_failed else openai_replies(body))


def anthropic_batch(record: Record) -> Rows:
    result = record["result"]
    if result.get("type") not in ("succeeded", "errored", "canceled", "expired"):
        return iter([record])
    return _rows(record, [result.get("message")] if result["type"] == "succeeded" else [])
