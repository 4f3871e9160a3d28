"""Why each row lost points.

The row is scored again with each cure, which shows the answer that the reply states. That answer is judged, and not the
official score or status: formatting is blamed only if the answer behind it is at least partly right, and a wrong answer
in a form that the official rule misses is wrong.
"""

from __future__ import annotations

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lbmetrics.base.notices import Notice
from lbmetrics.errors import InputError
from lbmetrics.metrics import losses, outcomes
from lbmetrics.metrics.base import AnswerKind, Attempts, Metric, Result
from lbmetrics.metrics.formulas import clean
from lbmetrics.metrics.outcomes import Explanation
from lbmetrics.metrics.variants import STOP_WORDS
from lbmetrics.profiles import Profile, get_profile
from lbmetrics.rows.labels import Labels, Positions
from lbmetrics.rows.table import CUT_OFF_REASONING, Chunk, Floats, Table
from lbmetrics.runs.run import Run
from lbmetrics.scoring.grader import Grader
from lbmetrics.suites.scoresheet import Scoresheet
from lbmetrics.text.reasoning import drop_reasoning, next_question
from lbmetrics.text.segmentation import tokenize_many

Step = Mapping[str, str | Sequence[str]]
"""New values for some switches."""
_Seen = tuple[int, str | Result]
"""A row, with the text that its metric sees or the result that it has without one."""


def left_out(sheet: Scoresheet, profile: Profile) -> NDArray[np.bool_]:
    """The rows that a scorer with these switches does not count at all."""
    summaries = sheet.is_summary & (profile.summaries == "omitted")
    return summaries | sheet.table.basis.among("error") if profile.errors == "omitted" else summaries


class Rescorer:
    """Scores a row again only when a switch changes what its metric sees or does."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._tasks = {name: run.grader.pipeline(name).task for name in run.table.task.values}
        self._known: dict[tuple[object, ...], dict[_Seen, float]] = {}
        """The scores so far, for each task under each form of its metric."""
        self._remembered: set[int] = set()  # the rows whose scores in the run are among those known

    @property
    def text(self) -> Chunk:
        if self.run.text is None:
            raise InputError("A saved report has no text to score again. Give the predictions.", code="saved_report")
        return self.run.text

    def switches(self, rows: Positions) -> frozenset[str]:
        """The switches that can change these rows' scores."""
        table = self.run.table
        of_tasks = frozenset(switch for name in table.task.take(rows).values for switch in self._tasks[name].switches)
        return of_tasks | {"errors"} if "error" in table.basis.take(rows) else of_tasks

    def cost(self, rows: Positions) -> float:
        """For trying cheap rows first. Only the order matters."""
        counts = self.run.table.task.take(rows).counts()
        return sum(count * (self._tasks[name].metric.seconds_per_character() + 1e-9) for name, count in counts.items())

    def scores(self, rows: Positions, profile: Profile) -> Floats:
        table, as_scored = self.run.table, self.run.settings.profile
        scores = table.score[rows]
        if profile == as_scored:
            return scores
        replied = np.flatnonzero(table.basis.among("reply")[rows])
        for task, positions in table.task.take(rows[replied]).members().items():
            switches = (*self._tasks[task].switches, "stop")
            if any(getattr(profile, name) != getattr(as_scored, name) for name in switches):
                scores[replied[positions]] = self._rescored(task, rows[replied[positions]].tolist(), profile)
        return np.where(left_out(self.run.sheet, profile)[rows], np.nan, scores)

    def step_by_step(self, rows: Positions, steps: Iterable[Step]) -> Iterator[Floats]:
        """The rows' scores after each step, which is taken on top of those before it."""
        profile = self.run.settings.profile
        for step in steps:
            profile = get_profile(profile, **step)
            yield self.scores(rows, profile)

    def _rescored(self, task: str, rows: Sequence[int], profile: Profile) -> list[float]:
        if first_asked := [row for row in rows if row not in self._remembered]:
            _, known, keys = self._look_up(task, first_asked, self.run.settings.profile)
            known.update(zip(keys, self.run.table.score[first_asked].tolist(), strict=True))
            self._remembered.update(first_asked)
        metric, known, keys = self._look_up(task, rows, profile)
        known.update((key, key[1][0]) for key in keys if isinstance(key[1], tuple))
        if new := [key for key in keys if key not in known]:
            text, language = self.text, self._tasks[task].language
            cases = ((seen, text.answers[row], language or text.language[row], text.classes[row]) for row, seen in new)
            scores = metric.score_all(Attempts(*zip(*cases, strict=True)), profile)[0]
            known.update(zip(new, scores.tolist(), strict=True))
        return [known[key] for key in keys]

    def _look_up(
        self, task: str, rows: Sequence[int], profile: Profile
    ) -> tuple[Metric, dict[_Seen, float], list[_Seen]]:
        """The task's metric under the profile, the scores that it has given, and what it sees of these rows."""
        grader, answers = replace(self.run.grader, profile=profile), self.text.answers
        pipeline, replies = grader.pipeline(task), zip(rows, grader.replies(self.text, rows), strict=True)
        rules = (task, pipeline.metric, *(getattr(profile, name) for name in pipeline.task.metric.switches))
        seen = [(row, pipeline.prepare(reply, answers[row])) for row, reply in replies]
        return pipeline.metric, self._known.setdefault(rules, {}), seen


NO_TEXT = Notice(
    "no_text",
    "The replies are not there, so most causes are unknown. Give the predictions, and not a saved report; for a "
    "stream in Python, pass keep_text=True.",
)

# In the pipeline's order. Each is tried on top of those before it, with stop strings between the two lists.
_CURES_OF_GENERATION: Sequence[tuple[str, Step]] = (
    (losses.REASONING_SCORED, {"reasoning": "drop"}),
    (losses.LEAKED_TOKENS, {"chat_tokens": "cut"}),
)
_CURES_OF_FORM: Sequence[tuple[str, Step]] = (
    (losses.MARKER_MISSING, {"marker": "any"}),
    (losses.FORMATTING, {"choice": "last"}),
    (
        losses.FORMATTING,
        {"summary_text": "answer", "dress": "strip", "first_line": "whitespace", "code_line": "nonblank"},
    ),
    (losses.ROUGE_LIMIT, {"rouge_failure": "repair"}),
    (losses.REPEATED_ITEM, {"repeated_items": "first"}),
)
_CAUSE_OF_STATUS = {
    outcomes.EMPTY: losses.BLANK,
    outcomes.BLANK: losses.BLANK,
    outcomes.UNFINISHED_REASONING: losses.REASONING_CUT_OFF,
    outcomes.ROUGE_TOO_LONG: losses.ROUGE_LIMIT,
    outcomes.OUT_OF_RANGE: losses.COUNTED_TWICE,
}
# A cure names the row's cause if it wins back this share of the loss, or of the cured score.
_SHARE_OF_LOSS, _SHARE_OF_SCORE = 0.5, 0.2
_ERROR_MESSAGE = re.compile(r"\s*\[?(?:\w*(?:Error|ERROR|Exception)(?: code)?[:\]]|Traceback \(most recent)")
_MISSPELT_MARKER = re.compile(r"^\W{0,3}\[(?:[A-Za-z ]{4,14}|[\u4e00-\u9fff]{2,4})\]", re.MULTILINE)
_MOST_STOPS = 12
_LOOP_WINDOW, _SHORTEST_LOOP, _LOOP_COMPRESSION = 1000, 60, 0.25
_LONGEST_SHORT_UNIT, _TIMES_IN_A_SHORT_LOOP = 20, 8
_TIMES_LONGER, _CHARACTERS_LONGER = 2, 10  # one more word does not make a short answer far longer
_MOST_ITEMS = 50  # each of these items of the gold is looked for in each of the reply's


class Trial(NamedTuple):
    """What a cure does to the rows that lost points."""

    cause: str
    step: Step
    regained: Floats
    """For each row of the run."""


class _Cured(NamedTuple):
    """A row under all the cures together."""

    grader: Grader
    score: float
    main_cause: str | None
    """That of the cure that wins back most, if it wins back enough."""


def causes_of(run: Run) -> Labels[str | None]:
    """Each row's cause, or `None` for a row that lost nothing."""
    return examine(Rescorer(run))[0]


def examine(rescorer: Rescorer) -> tuple[Labels[str | None], list[Trial]]:
    """The rows' causes, and the cures that were tried.

    A row's cause is the first that the row shows, among those that its metric declares.
    """
    run, table = rescorer.run, rescorer.run.table
    losing = np.flatnonzero(abs(table.score - 1) > losses.FULL_SCORE_TOLERANCE).tolist()
    curable = [row for row in losing if _by_status(table, row) in (None, losses.ROUGE_LIMIT)]
    trials = _trials(rescorer, np.array(curable)) if curable and run.text else []
    every_cure = {name: value for trial in trials for name, value in trial.step.items()}
    forgiving = replace(run.grader, profile=get_profile(run.settings.profile, **every_cure))

    gains = np.array([np.zeros(len(table)), *(trial.regained for trial in trials)])
    cured_scores = table.score + gains.sum(0)
    enough = np.minimum(_SHARE_OF_LOSS * (1 - table.score), _SHARE_OF_SCORE * cured_scores)
    best_cures = np.where(gains.max(0) >= enough, gains.argmax(0), 0).tolist()
    cured_causes = [None, *(trial.cause for trial in trials)]

    found: list[str | None] = [None] * len(table)
    for row in losing:
        possible = run.benchmark.tasks_by_name[table.task[row]].metric.causes
        shown = _causes_shown(run, row, _Cured(forgiving, float(cured_scores[row]), cured_causes[best_cures[row]]))
        found[row] = next((cause for cause in shown if cause in possible), losses.UNKNOWN)
    return Labels.of(found), trials


def step_that_cures(cause: str, rows: Positions, trials: Sequence[Trial]) -> Step:
    """The switches that win points back in these rows, which have this cause."""
    # A forgiving search for the marker also sees through formatting around it.
    causes = (losses.MARKER_MISSING, cause) if cause == losses.FORMATTING else (cause,)
    helping = (trial.step for trial in trials if trial.cause in causes and trial.regained[rows].any())
    return {name: value for step in helping for name, value in step.items()}


def _by_status(table: Table, row: int) -> str | None:
    if table.score[row] > 1:
        return losses.COUNTED_TWICE
    if table.reasoning[row] == CUT_OFF_REASONING:
        return losses.REASONING_CUT_OFF
    return _CAUSE_OF_STATUS.get(table.status[row])


def _trials(rescorer: Rescorer, rows: Positions) -> list[Trial]:
    table, cures = rescorer.run.table, list(_cures(rescorer, rows))
    trials, best = [], table.score[rows]
    outcomes = rescorer.step_by_step(rows, (step for _, step in cures))
    for (cause, step), scores in zip(cures, outcomes, strict=True):
        regained = np.zeros(len(table))
        regained[rows] = np.maximum(scores - best, 0)
        best = best + regained[rows]
        trials.append(Trial(cause, step, regained))
    return trials


def _cures(rescorer: Rescorer, rows: Positions) -> Iterator[tuple[str, Step]]:
    profile, in_use = rescorer.run.settings.profile, rescorer.switches(rows) | {"stop"}
    replies = (rescorer.text.reply[row] or "" for row in rows.tolist())
    starts = Counter(start[0] for reply in replies if (start := next_question(reply)))
    stops = [stop for stop, _ in starts.most_common(_MOST_STOPS)]
    ending: tuple[str, Step] = (losses.RAN_ON, {"stop": (*profile.stop, *stops)})
    for cause, cure in (*_CURES_OF_GENERATION, ending, *_CURES_OF_FORM):
        if step := {name: value for name, value in cure.items() if name in in_use and value != getattr(profile, name)}:
            yield cause, step


def _causes_shown(run: Run, row: int, cured: _Cured) -> Iterator[str | None]:
    """The surest first. They are found one at a time, since the later ones are slow to find."""
    table, text = run.table, run.text
    status, basis, task = table.status[row], table.basis[row], run.benchmark.tasks_by_name[table.task[row]]
    yield _by_status(table, row)
    if basis == "pred" and status == outcomes.OK:  # the stored letter is all there is to see
        yield losses.WRONG
    if text is None or basis in ("pred", "judge"):
        return
    reply, gold, answer = text.reply[row] or "", text.answers[row], _stated_answer(cured, text, row)
    holds_gold = losses.FAR_LONGER in task.metric.causes and _holds_gold(answer, gold, task.metric)
    is_partly_right = holds_gold or _is_more_than_chance(answer, gold, task.metric)
    if is_partly_right and cured.main_cause == losses.MARKER_MISSING:
        yield losses.MARKER_MISSING if status == outcomes.NO_MARKER else None
        yield losses.FORMATTING  # the marker is there, and something around it is in the way
    yield cured.main_cause if is_partly_right else None

    if not table.score[row] and not task.is_code and _ERROR_MESSAGE.match(reply):
        yield losses.BLANK
    seen = " ".join(run.grader.extracted(text, row)) if task.is_code else run.grader.seen(text, row)
    if _is_stuck(seen) and not _gold_repeats(gold):
        yield losses.STUCK_REPEATING
    has_answer = any(map(str.strip, answer.extracted))
    if not (drop_reasoning(reply) or "").strip() or (status == outcomes.NO_ANSWER and not has_answer):
        yield losses.NO_ANSWER
    is_prose = _is_far_longer(" ".join(answer.extracted), " ".join(gold))
    if status == outcomes.NO_MARKER and not answer.matched and (is_prose or _MISSPELT_MARKER.search(reply)):
        yield losses.MARKER_MISSING
    yield losses.WRONG_ORDER if answer.misordered and not answer.missed else None
    yield losses.FAR_LONGER if holds_gold else None
    yield losses.PARTLY_RIGHT if is_partly_right else losses.WRONG


def _stated_answer(cured: _Cured, text: Chunk, row: int) -> Explanation:
    """Comparing a summary or a line of code is slow, so those come without their matches."""
    if cured.grader.benchmark.tasks_by_name[text.task[row]].metric.kind in (AnswerKind.SUMMARY, AnswerKind.CODE):
        return Explanation(cured.score, outcomes.OK, tuple(cured.grader.extracted(text, row)))
    return cured.grader.explain(text, row)


def _is_more_than_chance(answer: Explanation, gold: Sequence[str], metric: Metric) -> bool:
    """One whole item of a list is never chance, and nor are most of the gold's words."""
    enough_matches = 0 if metric.reads_answer_lines else len(answer.missed)
    if answer.score <= metric.chance_score and len(answer.matched) <= enough_matches:
        return False
    return metric.kind is not AnswerKind.SUMMARY or _shares_content(answer.extracted, gold)


def _shares_content(texts: Sequence[str], gold: Sequence[str]) -> bool:
    """Against a short reference, ROUGE-L pays even a refusal for its commas and common words."""
    given, wanted = (set(chain.from_iterable(tokenize_many(side).values())) for side in (texts, gold))
    return bool((given & wanted) - STOP_WORDS)


def _is_stuck(reply: str) -> bool:
    end = " ".join(reply.rstrip()[-_LOOP_WINDOW:].split())  # indentation repeats too
    for size in range(1, _LONGEST_SHORT_UNIT + 1):
        unit = end[-size:]
        # A row of dashes is a rule, and a row of zeros a number.
        if end.endswith(unit * _TIMES_IN_A_SHORT_LOOP) and any(map(str.isalnum, unit)) and not unit.isdigit():
            return True
    data = end.encode(errors="replace")
    return len(data) >= _SHORTEST_LOOP and len(zlib.compress(data)) - 10 < _LOOP_COMPRESSION * len(data)


def _gold_repeats(gold: Sequence[str]) -> bool:
    """As a line of code or a list of numbers may. Its last characters may close a bracket."""
    whole = " ".join(gold)
    return _is_stuck(whole) or _is_stuck(whole.rstrip(")]}; "))


def _holds_gold(answer: Explanation, gold: Sequence[str], metric: Metric) -> bool:
    """Whether the gold stands inside a far longer text. Each item of a list is a text of its own."""
    if metric.reads_answer_lines:
        return any(_holds(item, line) for item in answer.missed[:_MOST_ITEMS] for line in answer.extra[:_MOST_ITEMS])
    stated = clean(" ".join(answer.extracted))
    return any(_holds(clean(reference), stated) for reference in gold)


def _holds(gold: str, text: str) -> bool:
    """Whether a far longer text has the gold as whole words. Any text has "a", and 3.14 does not have 3."""
    if not _is_far_longer(text, gold) or not gold or gold not in text or gold in STOP_WORDS:
        return False
    return bool(re.search(rf"(?<![a-z0-9])(?<!\d[.,]){re.escape(gold)}(?![a-z0-9]|[.,]\d)", text))


def _is_far_longer(text: str, gold: str) -> bool:
    return len(text) > _TIMES_LONGER * len(gold) + _CHARACTERS_LONGER
