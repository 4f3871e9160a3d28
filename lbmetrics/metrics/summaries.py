"""The metrics of summaries: ROUGE-L, rouge-score's `rougeLsum`, and LongBench Pro's blend with a cosine."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, repeat
from typing import TYPE_CHECKING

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
from lbmetrics.metrics.formulas import ROUGE, Rouge, Words, best_reference, clean, spaced
from lbmetrics.metrics.lcs import traced_in_any
from lbmetrics.metrics.outcomes import NO_ANSWER, OK, Explanation, matched_missed_extra
from lbmetrics.metrics.variants import PlainRouge, TextbookRouge, rule_for
from lbmetrics.profiles import Profile
from lbmetrics.text.jieba_model import JIEBA_VERSION
from lbmetrics.text.segmentation import is_chinese

if TYPE_CHECKING:
    from lbmetrics.text.embedder import Embedder

_ROWS_AT_ONCE = 64  # words take ten times the memory of their text
_WORD = re.compile("[a-z0-9]+")

_Pairs = Sequence[tuple[Words, Words]]  # a reply's words and a reference's, for each reference
_Reference = tuple[Rouge, bool, str]  # the kind of ROUGE, whether to put spaces between Chinese words, and the text


def _read_references(references: Sequence[_Reference]) -> Iterator[Words]:
    with_spaces = spaced(text for _, is_spaced, text in references if is_spaced)
    for rouge, is_spaced, text in references:
        (words,) = rouge.read([with_spaces[text] if is_spaced else text]).values()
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
    switches: tuple[str, ...] = ("rouge", "rouge_failure", "segment")
    causes = losses.USUAL | {losses.ROUGE_LIMIT}
    chance_score = 0.1

    @property
    def label(self) -> str:
        return f"{self.name}_zh" if self.chinese else self.name

    def signature(self, profile: Profile, embedder: str | None) -> dict[str, str]:
        tokenizer = {} if self.chinese is False else {"tokenizer": f"jieba-{JIEBA_VERSION}"}
        return {"rouge": rule_for(profile, ROUGE).version, **tokenizer}

    def extracted(self, attempt: Attempt, profile: Profile) -> tuple[str, ...]:
        return (attempt.reply,)

    def seconds_per_character(self) -> float:
        return 1e-7 if self.chinese is False else 1e-6

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        return self._best(next(self._pairs([attempt], profile)), profile, is_scalar=True)[0]

    def score_many(self, attempts: Attempts, profile: Profile) -> Results:
        results: list[Result] = []
        for start in range(0, len(attempts.replies), _ROWS_AT_ONCE):
            group = list(attempts.part(slice(start, start + _ROWS_AT_ONCE)))
            results += [self._best(pairs, profile)[0] for pairs in self._pairs(group, profile)]
        return as_columns(results)

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        pairs = next(self._pairs([attempt], profile))
        (score, status), best = self._best(pairs, profile)
        predicted, reference = pairs[best]
        common = self._rouge(profile).common(predicted, reference) if score else ()
        given, wanted = (dict.fromkeys(chain.from_iterable(side.sentences)) for side in pairs[best])
        return Explanation(
            score,
            status,
            (attempt.reply,),
            *matched_missed_extra(set(common), given, wanted),
            reference=attempt.answers[best],
            details=precision_and_recall(len(common), len(predicted.counted), len(reference.counted)),
        )

    def _rouge(self, profile: Profile) -> Rouge:
        return rule_for(profile, ROUGE)

    def _pairs(self, attempts: Sequence[Attempt], profile: Profile) -> Iterator[_Pairs]:
        """Read each distinct reply once, and each reference only the first time that this process meets it."""
        rouge = self._rouge(profile)
        may_space = rouge.wants_spaced_chinese and profile.segment != "off" and self.chinese is not False
        rows = [(attempt, may_space and (self.chinese or attempt.language == "Chinese")) for attempt in attempts]
        gold = _references.get_many([(rouge, is_spaced, text) for row, is_spaced in rows for text in row.answers])
        with_spaces = spaced(attempt.reply for attempt, is_spaced in rows if is_spaced)
        for (answers, is_spaced), alike in groupby(rows, lambda row: (row[0].answers, row[1])):
            replies = [with_spaces[attempt.reply] if is_spaced else attempt.reply for attempt, _ in alike]
            words = rouge.read(replies)
            pairs_by_reference = []
            for index, answer in enumerate(answers):
                if index and is_spaced and profile.segment == "again":
                    replies = list(map(spaced(replies).__getitem__, replies))
                    words = rouge.read(replies)
                reference = rouge.prepared(gold[rouge, is_spaced, answer], words.values())
                pairs_by_reference.append([(words[reply], reference) for reply in replies])
            yield from zip(*pairs_by_reference, strict=True)

    def _best(self, pairs: _Pairs, profile: Profile, *, is_scalar: bool = False) -> tuple[Result, int]:
        rouge, may_fail = self._rouge(profile), profile.rouge_failure == "zero"
        score = rouge.score_by_library if is_scalar and isinstance(rouge, TextbookRouge) else rouge.score
        results = [score(*pair, self.step_limit if may_fail else math.inf) for pair in pairs]
        return best_reference(results, self.fails_whole and may_fail)


class _Lsum(PlainRouge):
    """rouge-score's `rougeLsum`, with its own tokenizer and no stemmer."""

    def read(self, texts: Iterable[str]) -> dict[str, Words]:
        # Official quirk: only a line break ends a sentence, and only ASCII letters and digits make words.
        lines = {text: list(filter(None, map(_WORD.findall, text.lower().split("\n")))) for text in texts}
        return {text: Words(sentences, list(chain.from_iterable(sentences))) for text, sentences in lines.items()}

    def score(self, predicted: Words, reference: Words, step_limit: float) -> Result:
        return f_measure(len(self.common(predicted, reference)), len(predicted.counted), len(reference.counted)), OK

    def common(self, predicted: Words, reference: Words) -> Collection[str]:
        given = Counter(predicted.counted)
        # rouge-score breaks the ties of a trace the other way than `rouge` does, so the two texts swap their roles.
        taken = traced_in_any(predicted.sentences, reference.sentences, given.keys() & reference.counted)
        return list((Counter(taken) & given).elements())


_LSUM = _Lsum()


@dataclass(frozen=True)
class RougeLsum(RougeL):
    """InfiniteBench's metric of summaries, against the best of several references."""

    step_limit: int = 0  # unused, since rouge-score's trace does not recurse
    chinese: bool | None = False
    name = "rouge_lsum"
    switches: tuple[str, ...] = ("rouge",)
    causes = losses.USUAL

    def is_stated_under(self, profile: Profile) -> bool:
        return profile.rouge == "content"

    def signature(self, profile: Profile, embedder: str | None) -> dict[str, str]:
        return {"rouge_lsum": "rouge-score"}

    def _rouge(self, profile: Profile) -> Rouge:
        return _LSUM


_PRO_ROUGE = RougeL(step_limit=987, chinese=None, fails_whole=True)


@dataclass(frozen=True)
class Summary(Metric):
    """LongBench Pro's: half ROUGE-L, half the cosine of embeddings."""

    embedder: Embedder | None = None

    name = "summary"
    switches = ("marker", "summary_text", "cosine", "summaries", *_PRO_ROUGE.switches)
    kind = AnswerKind.SUMMARY
    causes, chance_score = _PRO_ROUGE.causes, _PRO_ROUGE.chance_score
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
        keeps_empty = profile.rouge_failure == "zero"  # Official quirk: an empty reference is embedded like any other.
        rows = [((row.reply,), tuple(text for text in row.answers if text or keeps_empty)) for row in attempts]
        wanted = {row: None for row in rows if row[0][0] and row[1]}
        unit = self.embedder.unit_vectors(group for row in wanted for group in row)
        # Rounding can put the cosine of equal texts just above 1, which the official scorer counts as a failure.
        cosines = {row: min(float((unit[row[1]] @ unit[row[0]][0]).max()), 1.0) for row in wanted}
        return list(map(cosines.get, rows))


def _blend(attempt: Attempt, rouge: Result, cosine: float | None, profile: Profile) -> Result:
    return rule_for(profile, formulas.summary)(rouge, cosine) if attempt.reply else (0.0, NO_ANSWER)
