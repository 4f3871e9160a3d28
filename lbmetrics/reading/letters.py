"""LongBench v2's rows, which often hold less than a reply and its gold: a letter, a verdict, or only an error."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from lbmetrics.base import arguments, values
from lbmetrics.base.values import folded, is_null
from lbmetrics.errors import InputError, brief
from lbmetrics.reading.columns import STORED_LETTER, chosen_key, converted, failed_calls, gold, is_absent, replies
from lbmetrics.reading.fields import missing_field, plan
from lbmetrics.reading.records import Batch, Pinned
from lbmetrics.rows.chunk import Chunk
from lbmetrics.suites import catalogue
from lbmetrics.suites.benchmark import Benchmark


class Evidence(NamedTuple):
    basis: str
    reply: str | None
    answers: Sequence[str]
    verdict: float | None


def read_evidence(row: Batch, benchmark: Benchmark) -> Evidence:
    """Rescore from the response if there is one; else from `pred` and `answer`; else take `judge`."""
    keys = plan(tuple(row.columns))
    gold_key = chosen_key(row, keys["answer"], "answer", benchmark)
    given = None if gold_key is None else row.columns[gold_key][0]
    answers = () if is_absent(given) or arguments.is_missing(given) else gold(row, gold_key, benchmark.tasks[:1])[0][0]
    (verdict,), (has_failed,) = converted(row, keys["judge"], _verdict), failed_calls(row)
    letter_keys = [key for key in keys["prediction"] if folded(key) == "pred"]
    reply_keys = [key for key in keys["prediction"] if key not in letter_keys]
    reply = replies(row, chosen_key(row, reply_keys, "prediction", benchmark))[0] if reply_keys else None
    (pred,) = converted(row, letter_keys, arguments.reply_text)
    if answers and not reply and letter_keys and not (reply_keys and values.is_null(pred)):
        if letter := STORED_LETTER.fullmatch(pred or ""):
            return Evidence("pred", letter[1].upper(), answers, verdict)
        return (
            Evidence("pred", None, answers, verdict)
            if values.is_null(pred)
            else Evidence("reply", pred, answers, verdict)
        )
    # In a table every row has every field, so a blank reply beside an error or a true verdict stands for none.
    if answers and reply_keys and (reply or not (verdict or has_failed)):
        return Evidence("reply", reply, answers, verdict)
    timed_out = not keys["prediction"] and any(row.columns[key][0] == "" for key in keys["error"])  # it has no message
    if verdict is None and not (timed_out or has_failed):
        raise missing_field("answer" if keys["prediction"] and not answers else "prediction", row.columns)
    return Evidence("error" if verdict is None else "judge", reply, answers, verdict)


def _verdict(value: object) -> float | None:
    verdict = values.stored_score(value)
    if verdict not in (0.0, 1.0) and not values.is_null(value):
        raise InputError(f"{brief(value)} is not a verdict. Write true or false.")
    return verdict


def are_bare_letters(chunk: Chunk, batch: Batch, mapping: Mapping[str, str]) -> bool:
    """Whether the replies may be letters that were already extracted. They are if that holds for a whole file."""
    benchmark = catalogue.get_benchmark(chunk.benchmark[0])
    if "pred" not in benchmark.files.fallbacks:
        return False
    # The official fields and a harness's log hold what the model wrote, and there a bare letter is no answer.
    raw_fields = {"pred", benchmark.fields.get("prediction"), folded("predicted_answer")}
    names = [mapping["prediction"]] if "prediction" in mapping else plan(tuple(batch.columns))["prediction"]
    is_raw = any(isinstance(name, Pinned) or folded(name) in raw_fields for name in names)
    return not is_raw and all(is_null(reply) or STORED_LETTER.fullmatch(reply or "") for reply in chunk.reply)


def as_letters(chunk: Chunk) -> Chunk:
    """The rows, to be scored by their letters as they stand."""
    basis, replies = list(chunk.basis), list(chunk.reply)
    for row in (row for row, before in enumerate(chunk.basis) if before == "reply"):
        letter = STORED_LETTER.fullmatch(replies[row] or "")
        basis[row], replies[row] = "pred", letter[1].upper() if letter else None
    return replace(chunk, basis=basis, reply=replies)
