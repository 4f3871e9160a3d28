"""rouge-score's `rougeLsum`, with its own tokenizer and no stemmer, against the best of several references."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from lbmetrics.metrics.base import AnswerKind, Case, Metric, Result, f_measure, precision_and_recall
from lbmetrics.metrics.explanation import Explanation
from lbmetrics.metrics.lcs import traced_in_any
from lbmetrics.metrics.rouge import RougeL
from lbmetrics.metrics.statuses import OK
from lbmetrics.profiles import Profile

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

    def score(self, case: Case, profile: Profile) -> Result:
        return f_measure(*_best_overlap(case).counts), OK

    def extracted(self, case: Case, profile: Profile) -> tuple[str, ...]:
        return (case.reply,)

    def explain(self, case: Case, profile: Profile) -> Explanation:
        best = _best_overlap(case)
        return Explanation(
            f_measure(*best.counts),
            OK,
            extracted=(case.reply,),
            matched=tuple(word for word in best.wanted if word in best.hits),
            missed=tuple(word for word in best.wanted if word not in best.hits),
            extra=tuple(word for word in best.given if word not in best.hits),
            reference=best.reference,
            details=precision_and_recall(*best.counts),
        )


def _sentences(text: str) -> list[list[str]]:
    """Official quirk: only a line break ends a sentence, and only ASCII letters and digits make words."""
    return list(filter(None, map(_WORD.findall, text.lower().split("\n"))))


def _best_overlap(case: Case) -> _Overlap:
    reply = _sentences(case.reply)
    given = Counter(chain.from_iterable(reply))
    overlaps = []
    for reference in case.answers:
        sentences = _sentences(reference)
        wanted = Counter(chain.from_iterable(sentences))
        # rouge-score breaks the ties of a trace the other way than `rouge` does, so the two texts swap their roles.
        taken = Counter(traced_in_any(reply, sentences, given.keys() & wanted.keys()))
        overlaps.append(_Overlap(reference, taken & given, given, wanted))
    return max(overlaps, key=lambda overlap: f_measure(*overlap.counts))
