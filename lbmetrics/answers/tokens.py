"""A stated answer as codes or single words, which is what RULER asks for. Its replies set them in sentences."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from lbmetrics.answers.prose import could_be_sentence, hedge_in, is_sentence, lines_of, sentences_of, without_list_mark
from lbmetrics.answers.statements import Statement
from lbmetrics.answers.values import has_digit, value_of, without_markup
from lbmetrics.base.patterns import lazy_pattern

_SPACED_WORD = r"[^\W\u4e00-\u9fff]+"  # Chinese sets no space around a code
_TOKEN = lazy_pattern(rf"\d{{1,3}}(?:,\d{{3}})+(?!\d)|{_SPACED_WORD}(?:[-.'/]{_SPACED_WORD})*|[\u4e00-\u9fff]+")
_NUMBERING = lazy_pattern(r"(?:^| )\d{1,2}[.)] (?=\w)")
_REMARK = lazy_pattern(
    r"\((?!or\b)(?=[^()]{0,200}(?:[a-z] \w|\w [a-z]))[^()]{1,400}\)|(?<=[a-z])(?::| -) \d{1,3}(?: \w+)?$"
)
_BETWEEN_TOKENS = ("and", "or", "和", "或", "VAR")  # RULER writes VAR before each variable
_REASON = lazy_pattern(r" because |(?:,(?: and)?| is| are) not |n't |不是")
_INTRODUCTION = lazy_pattern(r"(?:\b(?:is|are|were|was)\b|:)[\s:\"'(\[]*")
_LIST_AS_SUBJECT = lazy_pattern(r"([^,]{1,40}(?:,[^,]{1,40}?){1,40}) (?:are|were) the\b[^:]*")
_SHORTEST_CODE = 8
_MOST_LINES = 500


def are_tokens(answers: Sequence[str]) -> bool:
    return all(_TOKEN.fullmatch(answer.strip()) for answer in answers)


def are_codes(answers: Sequence[str]) -> bool:
    """As a UUID is. No sentence holds one by chance."""
    return all(len(answer) >= _SHORTEST_CODE and has_digit(answer) for answer in answers) and are_tokens(answers)


def tokens_stated(statement: Statement, answers: Sequence[str]) -> list[str]:
    """The values of the distinct tokens that have the gold's form."""
    lines = lines_of(without_markup(statement.text))[:_MOST_LINES]
    lines = [_NUMBERING.sub(" ", without_list_mark(line)) for line in lines]
    pieces = (piece for line in lines for piece in sentences_of(_REMARK.sub(" ", line).strip()))
    sentences = [_REASON.split(piece, maxsplit=1)[0] for piece in pieces if not piece.endswith(":")]
    for has_the_form in _forms(answers):
        found = [(sentence, own) for sentence in sentences if (own := _tokens(sentence, has_the_form))]
        bare = [own for sentence, own in found if not _is_prose(sentence, has_the_form)]
        hedges = [own for sentence, own in found if hedge_in(sentence)]
        # Without a bare list, the answer is in one sentence or, for several items, in as many as it takes.
        chosen = [*(bare or [own for _, own in found[: len(answers)]]), *hedges]
        if chosen:
            return list(dict.fromkeys(value_of(token) for own in chosen for token in own))
    return []


def _is_prose(sentence: str, has_the_form: Callable[[str], bool]) -> bool:
    others = [token for token in _TOKEN.findall(sentence) if not has_the_form(token) and token not in _BETWEEN_TOKENS]
    return could_be_sentence(sentence) if len(others) > 1 else is_sentence(sentence)


def _forms(answers: Sequence[str]) -> list[Callable[[str], bool]]:
    """Tests of whether a token is of the gold's kind, the narrowest first."""
    shortest = min(map(len, answers))
    if all(map(has_digit, answers)):
        return [lambda token: has_digit(token) and 2 * len(token) >= shortest]
    if all(answer.isupper() and len(answer) > 1 for answer in answers):
        return [lambda token: token.isupper() and len(token) > 1, bool]
    return [bool]


def _tokens(sentence: str, has_the_form: Callable[[str], bool]) -> list[str]:
    """In "the value for KEY is VALUE", only what follows the verb is stated."""
    if (subject := _LIST_AS_SUBJECT.fullmatch(sentence)) and not is_sentence(subject[1]):
        sentence = subject[1]
    tokens = [
        found for found in _TOKEN.finditer(sentence) if has_the_form(found[0]) and found[0] not in _BETWEEN_TOKENS
    ]
    starts = {found.start() for found in tokens}
    start = next((found.end() for found in _INTRODUCTION.finditer(sentence) if found.end() in starts), 0)
    return [found[0] for found in tokens if found.start() >= start]
