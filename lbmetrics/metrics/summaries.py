"""The metrics of summaries: ROUGE-L, rouge-score's `rougeLsum`, and LongBench Pro's blend with a cosine."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, repeat
from typing import TYPE_CHECKING, NamedTuple

from lbmetrics.base.threads import Memo
from lbmetrics.metrics import formulas, losses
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
from lbmetrics.metrics.formulas import (
    ROUGE,
    Pairs,
    Rouge,
    Words,
    best_reference,
    clean,
    for_next_reference,
    is_segmented,
)
from lbmetrics.metrics.lcs import traced_in_any
from lbmetrics.metrics.outcomes import NO_ANSWER, OK, Explanation
from lbmetrics.metrics.variants import under
from lbmetrics.profiles import Profile
from lbmetrics.text.jieba_model import JIEBA_VERSION
from lbmetrics.text.segmentation import is_chinese, segment_many

if TYPE_CHECKING:
    from lbmetrics.text.embedder import Embedder

_ROWS_AT_ONCE = 64  # words take ten times the memory of their text
_WORD = re.compile("[a-z0-9]+")

_Reference = tuple[Rouge, bool, str]  # the kind of ROUGE, whether to put spaces between Chinese words, and the text


def _read_references(references: Sequence[_Reference]) -> Iterator[Words]:
    tokens = segment_many(text for _, spaced, text in references if spaced)
    for rouge, spaced, text in references:
        (words,) = rouge.read([" ".join(tokens[text]) if spaced else text]).values()
        yield words


# Repeats, a sweep's runs and a trainer's rollouts all share their references. This holds those of a whole benchmark.
_references = Memo(_read_references, size_of=lambda reference: len(reference[2]), capacity=2_000_000)


@dataclass(frozen=True)
class RougeL(Metric):
    """ROUGE-L against the best of several references."""

    step_limit: int
    """The first number of trace steps at which the official scorer runs out of stack. It depends on the caller."""
    chinese: bool | None
    """Whether to segment with jieba; `None` leaves it to each row's language."""
    fails_whole: bool = False
    """Official quirk of Pro: one failing reference makes the score 0. In v1 it only scores 0 itself."""

    name = "rouge_l"
    kind = AnswerKind.SUMMARY
    switches = ("rouge", "rouge_failure", "segment")
    causes = losses.USUAL | {losses.ROUGE_LIMIT}

    @property
    def label(self) -> str:
        return f"{self.name}_zh" if self.chinese else self.name

    def signature(self, profile: Profile, embedder: str | None) -> dict[str, str]:
        tokenizer = {} if self.chinese is False else {"tokenizer": f"jieba-{JIEBA_VERSION}"}
        return {"rouge": under(profile, ROUGE).version, **tokenizer}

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
        common = under(profile, ROUGE).common(predicted, reference) if score else ()
        given, wanted = (dict.fromkeys(chain.from_iterable(side.sentences)) for side in pairs[best])
        return Explanation(
            score,
            status,
            (attempt.reply,),
            *_matched_missed_extra(set(common), given, wanted),
            reference=attempt.answers[best],
            details=precision_and_recall(len(common), len(predicted.counted), len(reference.counted)),
        )

    def _pairs(self, attempts: Sequence[Attempt], profile: Profile) -> Iterator[Pairs]:
        """Read each distinct reply once, and each reference only the first time that this process meets it."""
        rouge, segments = under(profile, ROUGE), under(profile, is_segmented)
        rows = [(attempt, rouge.wants_spaced_chinese and segments(self._language(attempt))) for attempt in attempts]
        gold = _references.get_many([(rouge, spaced, text) for attempt, spaced in rows for text in attempt.answers])
        tokens = segment_many(attempt.reply for attempt, spaced in rows if spaced)
        for (answers, spaced), alike in groupby(rows, lambda row: (row[0].answers, row[1])):
            replies = [" ".join(tokens[attempt.reply]) if spaced else attempt.reply for attempt, _ in alike]
            words = rouge.read(replies)
            pairs_by_reference = []
            for index, answer in enumerate(answers):
                if index and spaced and (changed := under(profile, for_next_reference)(replies)) != replies:
                    replies, words = changed, rouge.read(changed)
                reference = rouge.prepared(gold[rouge, spaced, answer], words.values())
                pairs_by_reference.append([(words[reply], reference) for reply in replies])
            yield from zip(*pairs_by_reference, strict=True)

    def _language(self, attempt: Attempt) -> str | None:
        return attempt.language if self.chinese is None else "Chinese" if self.chinese else "English"

    def _best(self, pairs: Pairs, profile: Profile, *, alone: bool) -> tuple[Result, int]:
        rouge = under(profile, ROUGE)
        score = rouge.score_alone if alone else rouge.score
        return under(profile, best_reference)(score, pairs, self.step_limit, self.fails_whole)


def _matched_missed_extra(
    common: Container[str], given: Iterable[str], wanted: Collection[str]
) -> tuple[tuple[str, ...], tuple[str, ...], tuple[str, ...]]:
    return (
        tuple(word for word in wanted if word in common),
        tuple(word for word in wanted if word not in common),
        tuple(word for word in given if word not in common),
    )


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
    """rouge-score's `rougeLsum`, with its own tokenizer and no stemmer, against the best of several references."""

    name = "rouge_lsum"
    kind = AnswerKind.SUMMARY
    switches = ("rouge",)
    causes = losses.USUAL

    def is_stated_under(self, profile: Profile) -> bool:
        return profile.rouge == "content"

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
            (attempt.reply,),
            *_matched_missed_extra(best.hits, best.given, best.wanted),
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


_PRO_ROUGE = RougeL(step_limit=987, chinese=None, fails_whole=True)


@dataclass(frozen=True)
class Summary(Metric):
    """LongBench Pro's: half ROUGE-L, half the cosine of embeddings."""

    embedder: Embedder | None = None

    name = "summary"
    switches = ("marker", "summary_text", "cosine", "summaries", *_PRO_ROUGE.switches)
    kind = AnswerKind.SUMMARY
    causes = _PRO_ROUGE.causes
    takes_embedder = reads_statements = asks_for_marker = True

    def is_stated_under(self, profile: Profile) -> bool:
        return profile.summary_text == "answer"

    def signature(self, profile: Profile, embedder: str | None) -> dict[str, str]:
        return {**_PRO_ROUGE.signature(profile, embedder), "embedder": embedder or "none(T4=rouge-only)"}

    def with_embedder(self, embedder: Embedder) -> Metric:
        return Summary(embedder)

    def extracted(self, attempt: Attempt, profile: Profile) -> tuple[str, ...]:
        # Official quirk: the marker and whatever precedes it are part of the summary.
        return (clean(attempt.reply),)

    def seconds_per_character(self) -> float:
        return _PRO_ROUGE.seconds_per_character() / 2  # half of the questions are English

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        attempt = self._cleaned(attempt, profile)
        return _blend(attempt, _PRO_ROUGE.score(attempt, profile), self._cosines([attempt], profile)[0], profile)

    def score_many(self, attempts: Attempts, profile: Profile) -> Results:
        cleaned = [self._cleaned(attempt, profile) for attempt in attempts]
        scores, statuses = _PRO_ROUGE.score_many(Attempts(*zip(*cleaned, strict=True)), profile)
        rouge = zip(scores.tolist(), statuses.tolist(), strict=True)
        return as_columns(list(map(_blend, cleaned, rouge, self._cosines(cleaned, profile), repeat(profile))))

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        attempt = self._cleaned(attempt, profile)
        rouge, cosine = _PRO_ROUGE.explain(attempt, profile), self._cosines([attempt], profile)[0]
        score, status = _blend(attempt, (rouge.score, rouge.status), cosine, profile)
        details = {**rouge.details, "rouge_l": rouge.score, **({} if cosine is None else {"cosine": cosine})}
        return replace(rouge, score=score, status=status, details=details)

    def _cleaned(self, attempt: Attempt, profile: Profile) -> Attempt:
        (text,) = self.extracted(attempt, profile)
        language = attempt.language or ("Chinese" if is_chinese(attempt.answers) else "English")
        return Attempt(text, [clean(answer) for answer in attempt.answers], language)

    def _cosines(self, attempts: Sequence[Attempt], profile: Profile) -> list[float | None]:
        """Each reply's best cosine with a reference; `None` with no embedder or nothing to embed."""
        if self.embedder is None:
            return [None] * len(attempts)
        references = under(profile, formulas.references_to_embed)
        rows = [((attempt.reply,), references(attempt.answers)) for attempt in attempts]
        wanted = {row: None for row in rows if row[0][0] and row[1]}
        unit = self.embedder.unit_vectors(group for row in wanted for group in row)
        # Rounding can put the cosine of equal texts just above 1, which the official scorer counts as a failure.
        cosines = {row: min(float((unit[row[1]] @ unit[row[0]][0]).max()), 1.0) for row in wanted}
        return list(map(cosines.get, rows))


def _blend(attempt: Attempt, rouge: Result, cosine: float | None, profile: Profile) -> Result:
    return under(profile, formulas.summary)(rouge, cosine) if attempt.reply else (0.0, NO_ANSWER)
