"""Multiple-choice rows, which often hold less than a reply and its gold: a letter, a verdict, or only an error."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from lbmetrics.base import arguments, values
from lbmetrics.base.values import folded
from lbmetrics.errors import InputError, brief
from lbmetrics.reading import columns
from lbmetrics.reading.fields import missing_field, plan
from lbmetrics.reading.records import Batch
from lbmetrics.suites.benchmark import Benchmark

STORED_LETTER = re.compile(r"\s*\(?([A-Za-z])\)?\.?\s*")


class Evidence(NamedTuple):
    basis: str
    reply: str | None
    answers: Sequence[str]
    verdict: float | None


def read_evidence(row: Batch, benchmark: Benchmark) -> Evidence:
    """Rescore from the response if there is one; else from `pred` and `answer`; else take `judge`."""
    keys = plan(tuple(row.columns))
    gold_key = columns.chosen_key(row, keys["answer"], "answer", benchmark)
    gold = None if gold_key is None else row.columns[gold_key][0]
    answers = (
        ()
        if columns.is_absent(gold) or arguments.is_missing(gold)
        else columns.gold(row, gold_key, benchmark.tasks[:1])[0][0]
    )
    (verdict,), (has_failed,) = columns.converted(row, keys["judge"], _verdict), columns.failed_calls(row)
    letter_keys = [key for key in keys["prediction"] if folded(key) == "pred"]
    reply_keys = [key for key in keys["prediction"] if key not in letter_keys]
    reply = (
        columns.replies(row, columns.chosen_key(row, reply_keys, "prediction", benchmark))[0] if reply_keys else None
    )
    (pred,) = columns.converted(row, letter_keys, arguments.reply_text)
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
