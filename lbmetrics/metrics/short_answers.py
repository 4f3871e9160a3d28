"""The metrics of a few words, a letter, a number or a line of code. Their rules are in `other_formulas`."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, count
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from lbmetrics.errors import brief
from lbmetrics.metrics import losses
from lbmetrics.metrics import other_formulas as formulas
from lbmetrics.metrics.base import (
    STATED_SWITCHES,
    AnswerKind,
    Attempt,
    Attempts,
    Metric,
    Result,
    Results,
    Samples,
    StatedAs,
    f_measures,
    precision_and_recall,
)
from lbmetrics.metrics.other_formulas import LETTERS, STATEMENT, Pick, chinese_words, gold_letters, multiset_f1
from lbmetrics.metrics.outcomes import NO_ANSWER, OK, Explanation, matched_missed_extra, right_or_wrong, right_up_to
from lbmetrics.metrics.variants import rule_for
from lbmetrics.profiles import Profile
from lbmetrics.text.jieba_model import JIEBA_VERSION
from lbmetrics.text.segmentation import segment_many

_FEWEST_ROWS_FOR_ARRAYS = 16

# Token F1 and exact match.


class WordMetric(Metric):
    """It compares the words of a short text, normalised as LongBench v1 does."""

    kind = AnswerKind.TEXT
    switches = ("title_mark", *STATED_SWITCHES)
    causes = losses.USUAL | {losses.FAR_LONGER}
    chance_score = 1 / 3

    @abstractmethod
    def words(self, texts: Iterable[str], language: str | None, profile: Profile) -> dict[str, list[str]]:
        """The words of each distinct text."""


@dataclass(frozen=True)
class TokenF1(WordMetric):
    """The F1 of two multisets of words."""

    chinese: bool | None = False
    """Whether to segment with jieba; `None` leaves it to each row's language."""
    name = "token_f1"
    stated_as = "words"

    @property
    def label(self) -> str:
        return f"{self.name}_zh" if self.chinese else self.name

    def signature(self, profile: Profile, embedder: str | None) -> dict[str, str]:
        return {} if self.chinese is False else {"tokenizer": f"jieba-{JIEBA_VERSION}"}

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        words = self.words([attempt.reply, *attempt.answers], attempt.language, profile)
        return max(multiset_f1(words[attempt.reply], words[answer]) for answer in attempt.answers), OK

    def score_many(self, attempts: Attempts, profile: Profile) -> Results:
        mixes_languages = self.chinese is None and len(set(attempts.languages)) > 1
        if len(attempts.replies) < _FEWEST_ROWS_FOR_ARRAYS or mixes_languages:
            return super().score_many(attempts, profile)
        references = list(chain.from_iterable(attempts.answers))
        words = self.words(chain(attempts.replies, references), attempts.languages[0], profile)
        per_row = np.fromiter(map(len, attempts.answers), np.intp, len(attempts.answers))
        rows = np.repeat(np.arange(len(per_row)), per_row)
        scores = _f1_arrays([words[text] for text in attempts.replies], [words[text] for text in references], rows)
        return np.maximum.reduceat(scores, np.cumsum(per_row) - per_row), np.array([OK] * len(per_row), dtype=object)

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        words = self.words([attempt.reply, *attempt.answers], attempt.language, profile)
        reference = max(attempt.answers, key=lambda answer: multiset_f1(words[attempt.reply], words[answer]))
        given, wanted = Counter(words[attempt.reply]), Counter(words[reference])
        common = wanted & given
        return Explanation(
            *self.score(attempt, profile),
            extracted=(attempt.reply,),
            matched=tuple(common.elements()),
            missed=tuple((wanted - given).elements()),
            extra=tuple((given - wanted).elements()),
            reference=reference,
            details=precision_and_recall(common.total(), given.total(), wanted.total()),
        )

    def words(self, texts: Iterable[str], language: str | None, profile: Profile) -> dict[str, list[str]]:
        if not (language == "Chinese" if self.chinese is None else self.chinese):
            return {text: formulas.english_words(text) for text in set(texts)}
        split = rule_for(profile, chinese_words)
        # White space is always a token of its own, so splitting at it drops it and keeps the other tokens whole.
        return {text: split(" ".join(tokens)) for text, tokens in segment_many(texts).items()}


@dataclass(frozen=True)
class CharacterF1(TokenF1):
    """The same F1, with each character as a word."""

    name = "character_f1"

    def words(self, texts: Iterable[str], language: str | None, profile: Profile) -> dict[str, list[str]]:
        split = rule_for(profile, chinese_words)
        return {text: list("".join(split(text))) for text in set(texts)}


def _f1_arrays(
    replies: Sequence[Sequence[str]], references: Sequence[Sequence[str]], rows: NDArray[np.intp]
) -> NDArray[np.float64]:
    """The F1 of each reference with the reply of its row."""
    texts = [*replies, *references]
    sizes = np.fromiter(map(len, texts), np.intp, len(texts))
    base = int(sizes.sum()) + 1
    first: dict[str, int] = {}
    ids = np.fromiter(map(first.setdefault, chain.from_iterable(texts), count()), np.intp, base - 1)
    keys, counts = np.unique(np.repeat(np.arange(len(texts)), sizes) * base + ids, return_counts=True)
    split = np.searchsorted(keys, len(replies) * base)
    reference, word = np.divmod(keys[split:] - len(replies) * base, base)
    wanted = rows[reference] * base + word
    found = np.searchsorted(keys, wanted)
    shared = np.where(keys[found] == wanted, np.minimum(counts[found], counts[split:]), 0)
    common = np.bincount(reference, shared, len(references))
    return f_measures(common, sizes[rows], sizes[len(replies) :])


@dataclass(frozen=True)
class ExactMatch(WordMetric):
    """1 if the reply equals a reference."""

    name = "exact_match"
    stated_as = "exact"

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        given = _normalised(attempt.reply, attempt.language, profile)
        return float(any(given == _normalised(answer, attempt.language, profile) for answer in attempt.answers)), OK

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        given, *wanted = (_normalised(text, attempt.language, profile) for text in (attempt.reply, *attempt.answers))
        return right_or_wrong(float(given in wanted), OK, (given,), wanted)

    def words(self, texts: Iterable[str], language: str | None, profile: Profile) -> dict[str, list[str]]:
        return {text: _normalised(text, language, profile).split() for text in texts}


def _normalised(text: str, language: str | None, profile: Profile) -> str:
    is_chinese = language == "Chinese"
    normalised = (
        "".join(rule_for(profile, chinese_words)(text)) if is_chinese else " ".join(formulas.english_words(text))
    )
    return normalised or text.strip().lower()  # or else "A" would equal "the", and "}" a blank reply


# LongBench v1's counts, paragraphs, classes and code.

_SAMPLE_NUMBERS = Samples(("7", "3", " ", "７"), (("7",), ("3",), ("7", "3"), ("7", "7")))
_SAMPLE_CLASSES = ("a", "b", "ab", "abc", "City", "Other city")


@dataclass(frozen=True, kw_only=True)
class Count(Metric):
    """The share of the numbers in a reply that are the gold."""

    name = "count"
    kind = AnswerKind.NUMBER
    stated_as: StatedAs = "number"
    switches = ("references", *STATED_SWITCHES)
    causes = losses.USUAL | {losses.COUNTED_TWICE}
    samples = _SAMPLE_NUMBERS

    def _mentions(self, attempt: Attempt) -> list[str]:
        return formulas.numbers_in(attempt.reply)

    def _share(self, mentions: list[str], answer: str) -> float:
        return formulas.number_share(mentions, formulas.paragraph_number(answer, self.prefix))

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        mentions = self._mentions(attempt)
        if not mentions:
            return 0.0, NO_ANSWER
        return rule_for(profile, formulas.best_share)([self._share(mentions, answer) for answer in attempt.answers]), OK

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        mentions = self._mentions(attempt)
        reference = max(attempt.answers, key=lambda answer: self._share(mentions, answer))
        wanted = formulas.paragraph_number(reference, self.prefix)
        return Explanation(
            *self.score(attempt, profile),
            tuple(mentions),
            *matched_missed_extra({wanted}.intersection(mentions), mentions, [wanted]),
            reference=reference,
        )


@dataclass(frozen=True)
class Retrieval(Count):
    """The same share, of the number of the gold's paragraph."""

    prefix: str = ""
    name = "retrieval"

    def __post_init__(self) -> None:
        golds = tuple(tuple(self.prefix + number for number in gold) for gold in _SAMPLE_NUMBERS.golds)
        object.__setattr__(self, "samples", Samples((*_SAMPLE_NUMBERS.pieces, self.prefix), golds))

    def gold_problem(self, answers: Sequence[str], classes: Sequence[str] | None) -> str | None:
        for answer in answers:
            if formulas.paragraph_number(answer, self.prefix) == answer:
                return f"the gold {brief(answer)} names no paragraph. Write it as '{self.prefix}7'."
        return None


@dataclass(frozen=True)
class Classification(Count):
    """The same share, of the classes that a reply names."""

    name = "class"
    kind = AnswerKind.TEXT
    stated_as: StatedAs = "class"
    samples = Samples(
        (*_SAMPLE_CLASSES, " ", "\n"), (*((name,) for name in _SAMPLE_CLASSES), ("ab", "City")), _SAMPLE_CLASSES
    )

    def gold_problem(self, answers: Sequence[str], classes: Sequence[str] | None) -> str | None:
        return None if classes else "all_classes is missing. Give the list of class names from the dataset's row."

    def _mentions(self, attempt: Attempt) -> list[str]:
        return [name for name in attempt.classes or () if name in attempt.reply]

    def _share(self, mentions: list[str], answer: str) -> float:
        return formulas.class_share(mentions, answer)


@dataclass(frozen=True)
class CodeSimilarity(Metric):
    """LongBench v1's similarity of a predicted line of code with the true one."""

    name = "code_similarity"
    kind = AnswerKind.CODE
    stated_as = "code"
    causes = losses.USUAL
    chance_score = 0.5
    switches = ("code_line", "code_similarity", *STATED_SWITCHES)

    def is_stated_under(self, profile: Profile) -> bool:
        return profile.dress == "strip" and profile.code_line == "nonblank"

    def signature(self, profile: Profile, embedder: str | None) -> dict[str, str]:
        return {"code_similarity": profile.code_similarity}

    def seconds_per_character(self) -> float:
        return 1e-7

    def extracted(self, attempt: Attempt, profile: Profile) -> tuple[str, ...]:
        return (rule_for(profile, formulas.line_of_code)(attempt.reply),)

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        (line,), similarity = self.extracted(attempt, profile), rule_for(profile, formulas.code_similarity)
        score, reference = max(((similarity(line, answer), answer) for answer in attempt.answers), key=itemgetter(0))
        return Explanation(score, OK if line.strip() else NO_ANSWER, extracted=(line,), reference=reference)


# RULER, LongBench v2 and InfiniteBench.


@dataclass(frozen=True)
class Substrings(Metric):
    """It searches the reply for each gold item, so no other text in the reply costs anything."""

    name: str
    kind: AnswerKind
    find: Callable[[str, Sequence[str]], list[bool]]
    """Whether each gold item is in a reply."""
    formula: Callable[[Sequence[bool]], float]
    stated_as: StatedAs
    switches: tuple[str, ...] = STATED_SWITCHES
    causes = losses.LACKING_ANSWER
    samples = Samples(
        ("AB", "cd", "123", "12\t3", "a\0b", "x\ny", "x", "y", " ", "\n", "İ"),
        (("ab",), ("123",), ("x y", "CD"), ("xy", "x\ny"), ("ab", "cd", "12", "ab"), ("i̇",)),
    )

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        matches = rule_for(profile, self.find)(attempt.reply, attempt.answers)
        return float(rule_for(profile, self.formula)(matches)), OK

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        score, status = self.score(attempt, profile)
        found = set(compress(attempt.answers, rule_for(profile, self.find)(attempt.reply, attempt.answers)))
        matched, missed, _ = matched_missed_extra(found, (), attempt.answers)
        return Explanation(score, status, (attempt.reply,), matched, missed if score < 1 else ())


def _contained(reply: str, gold: Sequence[str]) -> list[bool]:
    text = reply.lower()
    return [bool(item.strip()) and item.strip().lower() in text for item in gold]


CONTAINS = Substrings("contains", AnswerKind.TEXT, _contained, any, stated_as="phrase")
"""1 if any gold item is in the reply, ignoring case. Retrieval papers call it accuracy."""
STRING_MATCH_ALL = Substrings(
    "string_match_all",
    AnswerKind.ITEMS,
    formulas.string_matches,
    formulas.string_match_all,
    stated_as="tokens",
    switches=("control_characters", *STATED_SWITCHES),
)
STRING_MATCH_PART = Substrings(
    "string_match_part",
    AnswerKind.TEXT,
    formulas.string_matches,
    formulas.string_match_part,
    stated_as="phrase",
    switches=("control_characters", "alternatives", *STATED_SWITCHES),
)


@dataclass(frozen=True)
class PickedAnswer(Metric):
    """A reply is right or wrong by the one answer that a rule picks out of it."""

    name: str
    kind: AnswerKind
    pick: Callable[[str, Sequence[str]], Pick | None]
    samples: Samples
    stated_as: StatedAs
    check_gold: Callable[[Sequence[str]], str | None] | None = None
    switches: tuple[str, ...] = STATED_SWITCHES
    causes = losses.USUAL

    @property
    def checks_gold(self) -> bool:
        return self.check_gold is not None

    def gold_problem(self, answers: Sequence[str], classes: Sequence[str] | None) -> str | None:
        return self.check_gold(answers) if self.check_gold else None

    def signature(self, profile: Profile, embedder: str | None) -> dict[str, str]:
        has_editions = "infinitebench" in self.switches and not self.is_stated_under(profile)
        return {"infinitebench": profile.infinitebench} if has_editions else {}

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        pick = rule_for(profile, self.pick)(attempt.reply, attempt.answers)
        return (float(pick[1]), OK) if pick else (0.0, NO_ANSWER)

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        pick = rule_for(profile, self.pick)(attempt.reply, attempt.answers)
        return right_or_wrong(*self.score(attempt, profile), pick[:1] if pick else (), attempt.answers)


class _Choice(PickedAnswer):
    """LongBench v2's, whose gold may be in lower case and whose reading has a switch of its own."""

    def is_stated_under(self, profile: Profile) -> bool:
        return profile.choice == "last"

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        return super().explain(attempt._replace(answers=gold_letters(attempt.answers)), profile)


def _letters_problem(answers: Sequence[str]) -> str | None:
    if all(letter in LETTERS for letter in gold_letters(answers)):
        return None
    return f"the gold {brief(answers)} is not a choice. Give one of the letters A to D."


def _option_problem(answers: Sequence[str]) -> str | None:
    if answers[-1] in LETTERS:
        return None
    return f"the gold {brief(answers)} has no letter. Give the option's text and its letter, as in ['Rome', 'B']."


def _number_problem(answers: Sequence[str]) -> str | None:
    """Only the first item counts."""
    if formulas.as_decimal(answers[0]) is not None:
        return None
    return f"the gold {brief(answers[0])} is not a number. Give the dataset's own answer."


_CHOICE_PIECES = (f"{STATEMENT} ", "(A)", "(B)", "C", "D", "**", "Based on", ". ", "\n", "</think>")
_NUMBER_PIECES = ("7", "0", "3", "７", ".", "-", "_", " ", ", ", "\n", "`", "key is ")
_WORD_PIECES = ("ace", "ACE", "a-1", "s", " ", ".", "'", "*", "\n", "{")
_OPTION_PIECES = ("A", "B", "AB", "mill", " ", ".", ":", "*", "\n", "answer is", "answer:", "is:", "option ", "Option ")
_EDITION_SWITCHES = ("infinitebench", *STATED_SWITCHES)

CHOICE = _Choice(
    "choice",
    AnswerKind.LETTER,
    formulas.choice,
    Samples(_CHOICE_PIECES, tuple((letter,) for letter in LETTERS)),
    stated_as="letter",
    check_gold=_letters_problem,
    switches=("choice", "extra_items"),
)
FIRST_DIGITS = PickedAnswer(
    "first_digits",
    AnswerKind.NUMBER,
    formulas.first_digits,
    Samples(_NUMBER_PIECES, (("7",), ("07",), ("73", "7"))),
    stated_as="number",
)
FIRST_NUMBER = replace(
    FIRST_DIGITS,
    name="first_number",
    pick=formulas.first_number,
    samples=Samples(_NUMBER_PIECES, (("7",), ("7.3",), ("70",))),
    check_gold=_number_problem,
)
LAST_INTEGER = replace(
    FIRST_NUMBER,
    name="last_integer",
    pick=formulas.last_integer,
    samples=Samples(_NUMBER_PIECES, (("7",), ("-3",), ("70",))),
)
AMONG_WORDS = PickedAnswer(
    "among_words",
    AnswerKind.TEXT,
    formulas.among_words,
    Samples(_WORD_PIECES, (("ACE", "ACE S"), ("a-1",), ("S A",))),
    stated_as="phrase",
)
CHARACTER_NAME = replace(AMONG_WORDS, pick=formulas.character_name, switches=_EDITION_SWITCHES)
BOOK_OPTION = PickedAnswer(
    "book_option",
    AnswerKind.LETTER,
    formulas.book_option,
    Samples(_OPTION_PIECES, (("mill", "A"), ("A mill", "B"))),
    stated_as="option",
    check_gold=_option_problem,
    switches=_EDITION_SWITCHES,
)
FUNCTION_OPTION = replace(BOOK_OPTION, name="function_option", pick=formulas.function_option)


@dataclass(frozen=True)
class LeadingNumbers(Metric):
    """The share of the gold's numbers that the reply gives before its first mistake."""

    name = "leading_numbers"
    kind = AnswerKind.ITEMS
    stated_as = "sequence"
    causes = losses.USUAL
    samples = Samples(_NUMBER_PIECES, (("7", "3", "0"), ("7", "-3"), ("3",)))
    switches = STATED_SWITCHES
    takes_nested_gold = True

    def gold_problem(self, answers: Sequence[str], classes: Sequence[str] | None) -> str | None:
        return next(filter(None, (_number_problem([item]) for item in dict.fromkeys(answers))), None)

    def score(self, attempt: Attempt, profile: Profile) -> Result:
        right = formulas.leading_numbers(attempt.reply, attempt.answers)
        return right / len(attempt.answers), OK if formulas.ASCII_DIGITS.search(attempt.reply) else NO_ANSWER

    def explain(self, attempt: Attempt, profile: Profile) -> Explanation:
        right = formulas.leading_numbers(attempt.reply, attempt.answers)
        return right_up_to(right, formulas.ASCII_DIGITS.findall(attempt.reply), attempt.answers)
