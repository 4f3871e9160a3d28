"""ROUGE-L against the best of several references, by sentences or for whole summaries."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import NamedTuple

from lbmetrics.base.threads import Memo
from lbmetrics.metrics import losses
from lbmetrics.metrics.base import (
    AnswerKind,
    Attempt,
    Attempts,
    Metric,
    Result,
    Results,
    as_columns,
    f_measure,
    precision_and_recall,
)
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.lcs import traced_in_any
from lbmetrics.metrics.rouge_variants import VARIANTS, Words
from lbmetrics.metrics.statuses import OK, ROUGE_NO_SENTENCE
from lbmetrics.profiles import Profile
from lbmetrics.text.jieba_model import JIEBA_VERSION
from lbmetrics.text.segmentation import segment, segment_many

# ROUGE-L against the best of several references.

_ROWS_AT_ONCE = 64  # words take ten times the memory of their text

_Pairs = list[tuple[Words, Words]]  # the prediction and the reference, for each reference


_Reference = tuple[str, bool, str]  # the variant, whether to put spaces between Chinese words, and the text


def _read_references(references: Sequence[_Reference]) -> Iterator[Words]:
    tokens = segment_many(text for _, spaced, text in references if spaced)
    for variant, spaced, text in references:
        (words,) = VARIANTS[variant].read([" ".join(tokens[text]) if spaced else text]).values()
        yield words


# Repeats, a sweep's runs and a trainer's rollouts all share their references. This holds those of a whole benchmark.
_references = Memo(_read_references, size_of=lambda reference: len(reference[2]), capacity=2_000_000)


@dataclass(frozen=True)
class RougeL(Metric):
    step_limit: int
    """The first number of trace steps at which the official scorer runs out of stack. It depends on the caller."""
    chinese: bool | None
    """Whether to segment with jieba; `None` leaves it to each row's language."""
    fails_whole: bool = False
    """Official quirk of Pro: one failing reference makes the score 0. In v1 it only scores 0 itself."""

    name = "rouge_l"
    kind = AnswerKind.SUMMARY
    switches = ("rouge", "rouge_failure", "segment")
    causes = Metric.causes | {losses.ROUGE_LIMIT}

    @property
    def label(self) -> str:
        return f"{self.name}_zh" if self.chinese else self.name

    def signature(self, profile: Profile, embedder: str | None) -> dict[str, str]:
        tokenizer = {} if self.chinese is False else {"tokenizer": f"jieba-{JIEBA_VERSION}"}
        return {"rouge": VARIANTS[profile.rouge].version, **tokenizer}

    def extracted(self, attempt: Attempt, profile: Profile) -> tuple[str, ...]:
        return (attempt.reply,)

    def seconds_per_character(self) -> float:
        return 1e-7 if self.chinese is False else 1e-6

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        return self._best(next(self._pairs([attempt], profile)), profile, alone=True)[0]

    def score_many(self, attempts: Attempts, profile: Profile) -> Results:
        results: list[Result] = []
        for start in range(0, len(attempts.replies), _ROWS_AT_ONCE):
            group = list(attempts.part(slice(start, start + _ROWS_AT_ONCE)))
            results += [self._best(pairs, profile, alone=False)[0] for pairs in self._pairs(group, profile)]
        return as_columns(results)

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        pairs = next(self._pairs([attempt], profile))
        (score, status), best = self._best(pairs, profile, alone=False)
        predicted, reference = pairs[best]
        common = VARIANTS[profile.rouge].common(predicted, reference) if score else ()
        counted = set(common)
        given, wanted = (dict.fromkeys(chain.from_iterable(side.sentences)) for side in pairs[best])
        return Explanation(
            score,
            status,
            extracted=(attempt.reply,),
            matched=tuple(word for word in wanted if word in counted),
            missed=tuple(word for word in wanted if word not in counted),
            extra=tuple(word for word in given if word not in counted),
            reference=attempt.answers[best],
            details=precision_and_recall(len(common), len(predicted.counted), len(reference.counted)),
        )

    def _pairs(self, attempts: Sequence[Attempt], profile: Profile) -> Iterator[_Pairs]:
        """Read each distinct reply once, and each reference only the first time that this process meets it."""
        variant = VARIANTS[profile.rouge]
        to_space = [
            variant.wants_spaced_chinese
            and profile.segment != "off"
            and (attempt.language == "Chinese" if self.chinese is None else self.chinese)
            for attempt in attempts
        ]
        rows = list(zip(attempts, to_space, strict=True))
        gold = _references.get_many(
            [(profile.rouge, spaced, text) for attempt, spaced in rows for text in attempt.answers]
        )
        tokens = segment_many(attempt.reply for attempt, spaced in rows if spaced)
        for (answers, spaced), alike in groupby(rows, lambda row: (row[0].answers, row[1])):
            replies = [" ".join(tokens[attempt.reply]) if spaced else attempt.reply for attempt, _ in alike]
            words = variant.read(replies)
            pairs_by_reference = []
            for index, answer in enumerate(answers):
                if index and spaced and profile.segment == "again":
                    replies = [" ".join(segment(reply)) for reply in replies]
                    words = variant.read(replies)
                reference = variant.ready_for(gold[profile.rouge, spaced, answer], words.values())
                pairs_by_reference.append([(words[reply], reference) for reply in replies])
            yield from map(list, zip(*pairs_by_reference, strict=True))

    def _best(self, pairs: _Pairs, profile: Profile, *, alone: bool) -> tuple[Result, int]:
        """The row's result, and the index of the reference that decided it."""
        variant, repair = VARIANTS[profile.rouge], profile.rouge_failure == "repair"
        score = variant.score_alone if alone else variant.score
        results = [score(*pair, math.inf if repair else self.step_limit) for pair in pairs]
        best = max(range(len(results)), key=lambda index: (results[index][0], results[index][1] == OK))
        failures = [index for index, (_, status) in enumerate(results) if status != OK]
        if repair or not failures:
            return results[best], best
        if self.fails_whole:
            return results[failures[0]], failures[0]
        # A reference that was too long might have been the best one, so the status tells of it.
        statuses = (results[index][1] for index in failures if results[index][1] != ROUGE_NO_SENTENCE)
        return (results[best][0], next(statuses, results[best][1])), best


# rouge-score's `rougeLsum`, with its own tokenizer and no stemmer, against the best of several references.

_WORD = re.compile("[a-z0-9]+")


class _Overlap(NamedTuple):
    reference: str
    hits: Counter[str]
    given: Counter[str]
    wanted: Counter[str]

    @property
    def counts(self) -> tuple[int, int, int]:
        return self.hits.total(), self.given.total(), self.wanted.total()


@dataclass(frozen=True)
class RougeLsum(Metric):
    name = "rouge_lsum"
    kind = AnswerKind.SUMMARY
    switches = ("rouge",)

    def under(self, profile: Profile, *, first_line_only: bool = False) -> Metric:
        """Common words earn much of its score, so the reward has the same ROUGE here as for other summaries."""
        return RougeL(step_limit=0, chinese=False) if profile.rouge == "content" else self

    def signature(self, profile: Profile, embedder: str | None) -> dict[str, str]:
        return {"rouge_lsum": "rouge-score"}

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        return f_measure(*_best_overlap(attempt).counts), OK

    def extracted(self, attempt: Attempt, profile: Profile) -> tuple[str, ...]:
        return (attempt.reply,)

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        best = _best_overlap(attempt)
        return Explanation(
            f_measure(*best.counts),
            OK,
            extracted=(attempt.reply,),
            matched=tuple(word for word in best.wanted if word in best.hits),
            missed=tuple(word for word in best.wanted if word not in best.hits),
            extra=tuple(word for word in best.given if word not in best.hits),
            reference=best.reference,
            details=precision_and_recall(*best.counts),
        )


def _sentences(text: str) -> list[list[str]]:
    """Official quirk: only a line break ends a sentence, and only ASCII letters and digits make words."""
    return list(filter(None, map(_WORD.findall, text.lower().split("\n"))))


def _best_overlap(attempt: Attempt) -> _Overlap:
    reply = _sentences(attempt.reply)
    given = Counter(chain.from_iterable(reply))
    overlaps = []
    for reference in attempt.answers:
        sentences = _sentences(reference)
        wanted = Counter(chain.from_iterable(sentences))
        # rouge-score breaks the ties of a trace the other way than `rouge` does, so the two texts swap their roles.
        taken = Counter(traced_in_any(reply, sentences, given.keys() & wanted.keys()))
        overlaps.append(_Overlap(reference, taken & given, given, wanted))
    return max(overlaps, key=lambda overlap: f_measure(*overlap.counts))
