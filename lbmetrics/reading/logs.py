"""The rows in the logs of harnesses and of batch interfaces."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping

from lbmetrics.base.arguments import plain, reply_text
from lbmetrics.base.notices import Notice
from lbmetrics.errors import InputError, brief
from lbmetrics.metrics.other_formulas import LETTERS
from lbmetrics.metrics.statuses import UNFINISHED_REASONING
from lbmetrics.reading.records import Pinned, Record, pinned
from lbmetrics.reading.training_rows import OTHER_TASK
from lbmetrics.text.reasoning import OPENING, PROMPT_END

# What the layouts share: tolerant access to nested fields, and ways to report a warning or a failed request.

Rows = Iterator[Record | Notice]
"""A record's rows. A warning stands in the place of one that is left out."""
NOTE = Pinned("note")
"""Under this key a row may carry a warning. Each is given once, with the number of its rows in place of {rows}."""
FAILED = pinned(prediction=None, error=True)
"""The fields of a request that got no reply."""


def as_mapping(value: object) -> Record:
    if isinstance(value, str) and value.startswith("{"):
        try:
            value = json.loads(value)
        except (ValueError, RecursionError):
            raise InputError(f"{brief(value)} is not valid JSON. Mend or remove the row.") from None
    return value if isinstance(value, Mapping) else {}


def as_list(value: object) -> list[object]:
    value = plain(value)
    return value if isinstance(value, list) else []


def id_in(fields: Record, fallback: object) -> object:
    return next((fields[name] for name in ("id", "_id") if fields.get(name) is not None), fallback)


# The letter that evalscope 1.14 reads in a reply. Its prompt asks for `ANSWER: X`, which the official rule misses.

_MARKER = re.compile(r"(?i:ANSWER)\s*:\s*\**\s*(?:(?:\$+|\\\(|\\(?:boxed|fbox|text|textbf|mathbf|mathrm)\s*\{)\s*)*")
_BRACKETED = re.compile(r"[(\[（【]\s*([A-Za-z\d](?:\s*[,，/、]\s*[A-Za-z\d])*)\s*[)\]）】]")
_PLAIN = re.compile(r"([A-Za-z\d][A-Za-z\d ,，/、]*)")
_WORD = r"[A-D]+(?![A-Za-z\d])"
_LEADING_LETTERS = re.compile(rf"{_WORD}(?:[\s,，/、]+(?:(?i:and|or)[\s,，/、]+)?{_WORD})*")


def evalscope_letter(reply: str) -> str | None:
    """What follows the last marker that has letters after it, if that is one letter; else the reply's last capital."""
    for marker in reversed(list(_MARKER.finditer(reply))):
        label = _BRACKETED.match(reply, marker.end()) or _PLAIN.match(reply, marker.end())
        if letters := label and _LEADING_LETTERS.match(label[1]):
            return letters[0] if letters[0] in LETTERS else None
    last = next(filter(str.isupper, reversed(reply)), None)
    return last if last in LETTERS else None


# The output of the batch interfaces of OpenAI, vLLM and Anthropic.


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


# The logs of lm-eval, Inspect, verl, NeMo-Skills, OpenCompass, TensorRT-LLM and evalscope.

_EVALSCOPE = Notice(
    "evalscope_letters",
    "In {rows} the letter was taken by evalscope's rule (ANSWER: X), since its prompt is not the official one.",
)
_OTHER_TASKS = Notice("other_tasks", "The rollouts that a fallback rewarded, as of other tasks, were left out: {rows}.")


def lm_eval(record: Record) -> Rows:
    doc, reply = as_mapping(record["doc"]), plain(record.get("filtered_resps", record.get("resps")))
    while isinstance(reply, list) and len(reply) == 1:
        reply = reply[0]
    if isinstance(reply, list) and not all(isinstance(entry, str) for entry in reply):
        raise InputError("field resps: these are log-likelihoods, with no text to score. Run a generate_until task.")
    # `target` is a Python repr, so the gold comes from `doc`.
    row = {**doc, **pinned(prediction=reply, id=id_in(doc, record.get("doc_id")), score=record.get("score"))}
    gold, options = as_list(doc.get("answer")), as_list(doc.get("options"))[:4]
    if len(gold) == 1 and gold[0] in options:  # InfiniteBench's gold is the option's text and its letter
        row |= pinned(answer=[gold[0], "ABCD"[options.index(gold[0])]])
    sampled = as_list(next(iter(as_list(record.get("resps"))), None))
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


def inspect(sample: Record) -> Rows:
    output = sample["output"]
    first_choice = as_mapping(next(iter(as_list(output.get("choices"))), None))
    reply = output.get("completion", first_choice.get("message"))
    scores = [as_mapping(score).get("value") for score in as_mapping(sample.get("scores")).values()]
    row = {
        **as_mapping(sample.get("metadata")),
        **pinned(prediction=reply, answer=sample["target"], id=sample.get("id"), bon_idx=sample["epoch"]),
        **pinned(score=scores[0] if scores else None),
    }
    # Under `score_on_error`, a sample with an error has a score, and Inspect counts it like any other.
    yield {**row, **FAILED} if sample.get("error") and not scores else row


def verl(record: Record) -> Rows:
    """That a prompt opened the reasoning is shown by `input`, or by the `status` that our own reward writes."""
    if record.get("status") == OTHER_TASK:
        yield _OTHER_TASKS
        return
    prompt = OPENING if record.get("status") == UNFINISHED_REASONING else record.get("input")
    prompt_end = prompt[-PROMPT_END:] if isinstance(prompt, str) else None
    # Rollouts of one question share nothing but their prompt and gold.
    question = repr((record["input"], record["gts"])).encode() if record.get("input") else None
    question_id = id_in(record, question and hashlib.sha256(question).hexdigest()[:32])
    yield {**record, **pinned(prediction=record["output"], prompt_end=prompt_end, id=question_id, answer=record["gts"])}


def nemo_skills(record: Record) -> Rows:
    """Its `predicted_answer` is what its own rule took from the reply."""
    question, verdict = id_in(record, record.get("index")), record.get("is_correct", record.get("symbolic_correct"))
    yield {
        **record,
        **pinned(prediction=record["generation"], answer=record["expected_answer"], id=question, score=verdict),
    }


def opencompass(record: Record) -> Rows:
    """With `num_return_sequences`, the prediction is a list."""
    samples = as_list(record.get("prediction")) if "origin_prompt" in record else []
    if len(samples) < 2 or not all(isinstance(sample, str) for sample in samples):
        yield record
        return
    for repeat, sample in enumerate(samples, 1):
        yield {**record, **pinned(prediction=sample, bon_idx=repeat)}


def second_step(field: str) -> Callable[[Record], Rows]:
    """In TensorRT-LLM a chain of thought takes two calls, and the usual field then holds the first."""

    def rows(record: Record) -> Rows:
        yield {**record, **pinned(prediction=record[field])} if record[field] or record["cot_response"] else record

    return rows


def _evalscope_row(metadata: Record, reply: object, extracted: object = None) -> Record:
    if "sub_domain" not in metadata:
        return {**metadata, **pinned(prediction=reply)}
    # The letter that it stored is its own rule's, in the version and with the filters that the run had.
    letter = extracted if isinstance(extracted, str) else evalscope_letter(reply_text(reply) or "")
    return {**metadata, "pred": letter, NOTE: _EVALSCOPE}


def evalscope_review(record: Record) -> Rows:
    sample = record["sample_score"]
    score, metadata = as_mapping(sample.get("score")), as_mapping(sample.get("sample_metadata"))
    row = _evalscope_row(metadata, score.get("prediction", record.get("messages")), score.get("extracted_prediction"))
    value = next(iter(as_mapping(score.get("value")).values()), None)
    index = sample.get("generation_index")
    repeat = pinned(bon_idx=index + 1) if isinstance(index, int) else {}
    yield {**row, **pinned(answer=record["target"], score=value), **repeat}


def evalscope_prediction(record: Record) -> Rows:
    output, metadata = record["model_output"], as_mapping(record["metadata"])
    if output.get("error"):
        yield {**metadata, **FAILED}
    else:
        replies = openai_replies(output)
        yield _evalscope_row(metadata, replies[0]) if replies else record
