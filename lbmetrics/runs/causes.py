"""Why each row lost points. A cause that a switch can cure is found by scoring the row again with that cure."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.notices import Notice
from lbmetrics.metrics import losses, statuses
from lbmetrics.profiles import PROFILES, Profile, get_profile
from lbmetrics.runs.rescoring import Rescorer
from lbmetrics.runs.scored import ScoredRun
from lbmetrics.scoring.chunk import Chunk
from lbmetrics.statistics.labels import Labels, Positions
from lbmetrics.statistics.table import UNFINISHED_REASONING
from lbmetrics.suites.benchmark import Benchmark
from lbmetrics.text.answer_lines import clean
from lbmetrics.text.endings import next_question
from lbmetrics.text.reasoning import drop_reasoning


class CauseText(NamedTuple):
    description: str
    cure: str


CAUSES: Mapping[str, CauseText] = {
    "blank": CauseText(
        "The reply is blank, or the call failed.", "Look for errors in the generation step, and run these rows again."
    ),
    "reasoning_cut_off": CauseText(
        "The reasoning was cut off before any answer.", "Allow more new tokens, or turn thinking off."
    ),
    "reasoning_scored": CauseText(
        "Reasoning was scored as if it were the answer.", "Save the reply without its reasoning."
    ),
    "leaked_tokens": CauseText(
        "Chat tokens leaked into the reply.",
        "Use the model's own chat template, stop at its end-of-turn token, and decode without special tokens.",
    ),
    "marker_missing": CauseText(
        "The answer marker is missing or misspelt.",
        "Use the benchmark's own prompt, which says how to mark the answer.",
    ),
    "formatting": CauseText(
        "Formatting, such as bullets or blank lines, hid the answer.", "Ask for the bare answer, one item to a line."
    ),
    "rouge_limit": CauseText(
        "The official ROUGE-L gave up on a very long sentence.",
        "Ask for a shorter summary, since only '.' ends a sentence.",
    ),
    "ran_on": CauseText(
        "The reply ran on into a next question.", "Give the generator a stop string, or use the chat template."
    ),
    "stuck_repeating": CauseText(
        "The reply is stuck repeating itself.", "Check the chat template, the context limit and the sampling settings."
    ),
    "no_answer": CauseText(
        "The reply gives no answer of the kind that was asked for.", "Check the prompt, or allow more new tokens."
    ),
    "far_longer": CauseText(
        "The reply holds the gold, but is far longer.", "Use the chat template, and ask for the answer alone."
    ),
    "wrong_order": CauseText("The right items are in the wrong order.", "This is the model's own mistake."),
    "partly_right": CauseText(
        "The answer is partly right.", "This is the model's own doing, or it uses other words than the gold."
    ),
    "wrong": CauseText("The answer is wrong.", "This is the model's own mistake."),
    "counted_twice": CauseText("The score is over 1, since references were summed.", "Use the official profile."),
}
NO_TEXT = Notice("no_text", "A saved report holds no replies, so few causes can be told. Give the predictions.")
MODELS_OWN = ("wrong_order", "partly_right", "wrong")

# In the pipeline's order. Each cure is tried on top of those before it, with the values that `robust` has.
_CURING_SWITCHES = {
    "reasoning_scored": ("reasoning",),
    "leaked_tokens": ("chat_tokens",),
    "marker_missing": ("marker", "choice"),
    "formatting": ("summary_text", "dress", "first_line", "code_line"),
    "rouge_limit": ("rouge_failure",),
}
_CAUSE_OF_STATUS = {
    statuses.EMPTY: "blank",
    statuses.BLANK: "blank",
    statuses.UNFINISHED_REASONING: "reasoning_cut_off",
    statuses.ROUGE_TOO_LONG: "rouge_limit",
}
# A cure names the row's cause if it wins back this share of the loss, or of the cured score.
_SHARE_OF_LOSS, _SHARE_OF_SCORE = 0.5, 0.2
_ERROR_MESSAGE = re.compile(r"\s*\[?(?:\w*(?:Error|ERROR|Exception)(?: code)?[:\]]|Traceback \(most recent)")
_MISSPELT_MARKER = re.compile(r"^\W{0,3}\[(?:[A-Za-z ]{4,14}|[\u4e00-\u9fff]{2,4})\]", re.MULTILINE)
_MOST_STOPS = 12
_LOOP_WINDOW, _SHORTEST_LOOP, _LOOP_COMPRESSION = 1000, 60, 0.25
_TIMES_LONGER = 2


class Trial(NamedTuple):
    """What a cure does to the rows that lost points."""

    options: Mapping[str, str | Sequence[str]]
    regained: NDArray[np.float64]
    """For each row of the run."""


def causes_of(run: ScoredRun) -> Labels[str | None]:
    """Each row's cause, or `None` for a row that scored 1."""
    return examine(Rescorer(run))[0]


def examine(rescorer: Rescorer) -> tuple[Labels[str | None], dict[str, Trial]]:
    """The rows' causes, and each cure that was tried. Without text, only statuses and scores are there to go by."""
    run = rescorer.run
    table, text = run.table, run.text
    found: list[str | None] = [None] * len(table)
    losing = np.flatnonzero(table.score != 1)
    for row in losing.tolist():
        is_cut_off = table.reasoning[row] == UNFINISHED_REASONING
        found[row] = "reasoning_cut_off" if is_cut_off else _CAUSE_OF_STATUS.get(table.status[row])
    is_open = np.array([found[row] in (None, "rouge_limit") for row in losing.tolist()], bool)
    trials = dict(_trials(rescorer, text, losing[is_open])) if text and is_open.any() else {}
    gains = np.array([np.zeros(len(table)), *(trial.regained for trial in trials.values())])
    enough = np.minimum(_SHARE_OF_LOSS * (1 - table.score), _SHARE_OF_SCORE * (table.score + gains.sum(0)))
    cures = [None, *trials]
    best = np.where(gains.max(0) >= enough, gains.argmax(0), 0).tolist()
    for row in losing.tolist():
        possible = run.benchmark.tasks_by_name[table.task[row]].metric.causes
        found[row] = found[row] or (cures[best[row]] if cures[best[row]] in possible else _by_looking(run, text, row))
    return Labels.of(found), trials


def _trials(rescorer: Rescorer, text: Chunk, rows: Positions) -> Iterator[tuple[str, Trial]]:
    run = rescorer.run
    profile, best = run.settings.profile, run.table.score[rows]
    for cause, options in _cures(run.benchmark, profile, text, rows):
        profile, regained = get_profile(profile, **options), np.zeros(len(run.table))
        regained[rows] = np.maximum(rescorer.scores(rows, profile) - best, 0)
        best = best + regained[rows]
        yield cause, Trial(options, regained)


def _cures(
    benchmark: Benchmark, profile: Profile, text: Chunk, rows: Positions
) -> Iterator[tuple[str, Mapping[str, str | Sequence[str]]]]:
    in_use = {switch for name in set(text.task) for switch in benchmark.tasks_by_name[name].switches}
    for cause, switches in _CURING_SWITCHES.items():
        cure = {name: getattr(PROFILES["robust"], name) for name in switches if name in in_use}
        if changes := {name: value for name, value in cure.items() if value != getattr(profile, name)}:
            yield cause, changes
    starts = Labels.of(start[0] for row in rows.tolist() if (start := next_question(text.reply[row] or ""))).counts()
    if stops := sorted(starts, key=lambda stop: -starts[stop])[:_MOST_STOPS]:
        yield "ran_on", {"stop": (*profile.stop, *stops)}


def _by_looking(run: ScoredRun, text: Chunk | None, row: int) -> str:
    score, status = run.table.score[row], run.table.status[row]
    if score > 1:
        return "counted_twice"
    reply = (text.reply[row] or "") if text and text.basis[row] == "reply" else ""
    if not score and _ERROR_MESSAGE.match(reply) and not run.benchmark.tasks_by_name[run.table.task[row]].is_code:
        return "blank"
    if _is_stuck(reply):
        return "stuck_repeating"
    if status == statuses.NO_ANSWER or (reply and not (drop_reasoning(reply) or "").strip()):
        return "no_answer"
    if text and reply and (cause := _by_comparing(run, text, row)):
        return cause
    return "partly_right" if score else "wrong"


def _is_stuck(reply: str) -> bool:
    end = reply.rstrip()[-_LOOP_WINDOW:].encode(errors="replace")
    squeezed = b" ".join(end.split())  # indentation repeats too
    return len(squeezed) >= _SHORTEST_LOOP and len(zlib.compress(squeezed)) - 10 < _LOOP_COMPRESSION * len(squeezed)


def _by_comparing(run: ScoredRun, text: Chunk, row: int) -> str | None:
    metric = run.benchmark.tasks_by_name[text.task[row]].metric
    if losses.FAR_LONGER not in metric.causes:
        return None
    gold, seen = list(map(clean, text.answers[row])), clean(run.grader.seen(text, row))
    if not metric.reads_answer_lines:
        return "far_longer" if any(_holds([answer], seen) for answer in gold) else None
    is_prose = len(seen) > _TIMES_LONGER * len(" ".join(gold)) + 20
    if run.table.status[row] == statuses.NO_MARKER and (is_prose or _MISSPELT_MARKER.search(text.reply[row] or "")):
        return "marker_missing"
    explanation = run.grader.explain(text, row)
    if losses.WRONG_ORDER in metric.causes and explanation.misordered and not explanation.missed:
        return "wrong_order"
    return "far_longer" if _holds(gold, " ".join(explanation.extracted)) else None


def _holds(gold: Sequence[str], answer: str) -> bool:
    """Whether an answer is far longer than the gold, and has each item of it as whole words."""
    if len(answer) <= _TIMES_LONGER * len(" ".join(gold)) or not all(item and item in answer for item in gold):
        return False
    return all(re.search(rf"(?<![a-z0-9]){re.escape(item)}(?![a-z0-9])", answer) for item in gold)
