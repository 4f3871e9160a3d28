"""The logs of harnesses and batch interfaces. The table at the end says how to know each, and how to flatten it."""

from __future__ import annotations

import functools
import hashlib
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from lbmetrics.base.arguments import plain, reply_text
from lbmetrics.base.notices import Notice
from lbmetrics.errors import InputError
from lbmetrics.metrics.other_formulas import LETTERS
from lbmetrics.metrics.outcomes import UNFINISHED_REASONING
from lbmetrics.reading import agent_logs
from lbmetrics.reading.records import FAILED, NOTE, Record, Rows, as_list, as_mapping, id_in, pinned
from lbmetrics.text.reasoning import OPENING, PROMPT_END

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
OTHER_TASK = "other_task"
"""The status that our reward gives a rollout of another benchmark."""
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
    Layout("lm-eval", ("doc", "filtered_resps"), lm_eval),
    Layout("lm-eval", ("doc", "resps"), lm_eval),
    Layout("Inspect", ("epoch", "target", "output"), inspect, nested="output"),
    _rollouts("verifiers 0.4", ("traces",), agent_logs.episode),
    _rollouts("verifiers 0.4", ("nodes", "task"), agent_logs.trace),
    _rollouts("verifiers 0.3", ("example_id", "completion"), agent_logs.result),
    _rollouts("verl", ("gts", "output"), verl, file_is_run=True),
    Layout("NeMo-Skills", ("generation", "expected_answer"), nemo_skills),
    Layout("OpenCompass", ("gold",), opencompass, nested="gold"),
    Layout("OpenCompass", ("gold", "origin_prompt"), opencompass),
    Layout("TensorRT-LLM", ("cot_response", "final_prediction"), second_step("final_prediction")),
    Layout("TensorRT-LLM", ("cot_response", "final_response"), second_step("final_response")),
    Layout("evalscope", ("sample_score", "target"), evalscope_review, nested="sample_score"),
    Layout(
        "evalscope",
        ("index", "model", "model_output", "metadata"),
        evalscope_prediction,
        nested="model_output",
        without_gold="Give its reviews folder, or join it to the questions with --dataset FILE.",
    ),
    _batch("OpenAI or vLLM batch", ("custom_id", "response"), openai_batch, nested="response"),
    _batch("OpenAI or vLLM batch", ("custom_id", "response", "error"), openai_batch, null="response"),
    _batch("Anthropic batch", ("custom_id", "result"), anthropic_batch, nested="result"),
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
