"""A stated answer as free text, which can be partly right: a few words, or a line of code."""

from __future__ import annotations

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import filterfalse
from typing import NamedTuple

from lbmetrics.metrics.answers.items import are_codes, tokens_stated
from lbmetrics.metrics.answers.position import amount, answer_in, has_any_marker_line, lines_in, sentences_in
from lbmetrics.metrics.answers.statements import has_marker_line, starts_with_heading, stated_prose, statements
from lbmetrics.metrics.answers.values import (
    GREETING_OR_HEADING,
    HEDGE,
    LIST_MARK,
    REMARK,
    folded,
    is_sentence,
    lines_of,
    number_value,
    offers_another,
    sentences_of,
    value_of,
    without_list_mark,
    without_markup,
)
from lbmetrics.metrics.base import Attempt, Metric, StatedAs, f_measure
from lbmetrics.metrics.outcomes import NO_ANSWER, OK, Explanation
from lbmetrics.metrics.short_answers import WordMetric
from lbmetrics.metrics.variants import STOP_WORDS
from lbmetrics.profiles import Profile
from lbmetrics.text.segmentation import tokenize_many

# A short text for `robust`, such as a name, a date, a phrase, or yes or no.

_YES_OR_NO = ("yes", "no")
_VERDICT = re.compile(
    r"(?:\W|so\b|thus\b|therefore\b|or\b|and\b|maybe\b|perhaps\b|possibly\b|but\b){0,12}"
    r"(yes\b|no(?=[^\w -]|\Z| [-–—(]| (?:yes|no|or|and|it|he|she|they|the|both|neither|because)\b))",
    re.IGNORECASE,
)
_CLOSING_VERDICT = re.compile(r"[,;] (?:so|thus|therefore|hence),? (yes|no)\W?\Z", re.IGNORECASE)
_REASON = re.compile(
    r",? (?:because|since|as (?:it|the|stated|mentioned|described|noted|shown)|which|according to|based on)\b|, not\b"
    r"| [-–—|] (?=[a-z\u4e00-\u9fff]|\S+ [a-z]+ )| \((?=[a-z][^()]*\)\W?$)|,?因为"
)
_WORD = re.compile(r"(?<![\\\w])\w+")
_SMALL_WORD = re.compile(r" [a-z]|[\u4e00-\u9fff]{2}")
_LABEL = re.compile(r"(?:type|category|class|类别) ?: ?", re.IGNORECASE)
_MAY_HOLD_MORE = re.compile(
    r"[\n*`\\$<\[{(|:]|[.!?] |nswer|NSWER| [-–—] |, not|because|since|which|as |ording|based|^\W"
)
_CANDIDATE_BREAK = re.compile(r"[\n,;/、]|\b(?:or|and)\b|或者?|[.?] ")


def text_stated(reply: str, answers: Sequence[str], marker: str) -> str:
    """Without markup, and without the sentences around it. A reply that is all sentences is its own answer."""
    reply = reply.strip()
    is_yes_or_no = [len(answer) < 6 and answer.strip(" .").lower() in _YES_OR_NO for answer in answers]
    if reply.isascii() and not _MAY_HOLD_MORE.search(reply) and not any(is_yes_or_no) and not are_codes(answers):
        return reply
    if reply in answers:
        return folded(reply)
    statement = next(statements(reply, marker))
    if are_codes(answers) and (codes := tokens_stated(statement, answers[:1])):
        return "\n".join(codes)
    lines = lines_of(without_markup(statement.text))
    lines = [_without_mark(line, answers) for line in list(filterfalse(GREETING_OR_HEADING.fullmatch, lines)) or lines]
    sentences = [sentence for line in lines for sentence in sentences_of(line)]
    if any(is_yes_or_no) and ((verdicts := _verdicts(sentences)) or all(is_yes_or_no)):
        return "\n".join(verdicts)
    if len(sentences) == 1 and not _REASON.search(sentences[0]):
        return sentences[0]
    if quoted := _quoted_reference(sentences, answers):
        return quoted
    phrases = [answer for answer in answers if not is_sentence(folded(answer).strip())]
    if len(phrases) < len(answers) and value_of("".join(sentences[:1])) not in map(value_of, phrases):
        kept = "\n".join(line for line in lines if not line.endswith(":") and not REMARK.match(line))
        return kept or "\n".join(lines)
    if _ends_with_answer(lines):
        sentences = lines[-1:]
    return "\n".join(_without_explanation(sentences, answers))


def _ends_with_answer(lines: Sequence[str]) -> bool:
    """Whether lines of explanation are followed by one that is bare."""
    if len(lines) < 2 or len(sentences_of(last := lines[-1])) > 1:
        return False
    is_bare = not (is_sentence(last) or _may_explain(last) or offers_another(last) or _is_cut_off(last))
    return is_bare and all(_may_explain(sentences_of(line)[0]) and line.endswith((".", "。")) for line in lines[:-1])


def _is_cut_off(text: str) -> bool:
    """The last words of a reply that was cut off are no answer."""
    return STOP_WORDS.issuperset(text.lower().split()[:2])


def _candidates_in(text: str) -> list[str]:
    """The parts of an answer that could each be an answer by itself."""
    return [part for part in _CANDIDATE_BREAK.split(text) if any(map(str.isalnum, part))]


def holds_phrase(text: str, phrase: str) -> bool:
    """As whole words. Both are in lower case."""
    return phrase in text and bool(re.search(rf"(?<![a-z0-9]){re.escape(phrase)}(?![a-z0-9])", text))


def classes_named(text: str, classes: Sequence[str]) -> list[str]:
    names, value = sorted(map(folded, classes), key=len, reverse=True), value_of(text)
    if exact := [name for name in names if name == text] or [name for name in names if value_of(name) == value]:
        return exact[:1]
    found = []
    for name in filter(None, names):  # the longest first, so that "Other city" does not name "city" too
        text = text.replace(f"not {name}", "\n").replace(f"not a {name}", "\n")
        if name in text or any(value_of(candidate) == value_of(name) for candidate in _candidates_in(text[:400])):
            found.append(name)
            text = text.replace(name, "\n")
    return found


def _without_mark(line: str, answers: Sequence[str]) -> str:
    """In "12. It says so", the number is the answer."""
    mark = LIST_MARK.match(line) or _LABEL.match(line)
    is_answer = mark and mark[0].strip(" .").isdigit() and is_sentence(line[mark.end() :])
    return line[mark.end() :] if mark and not is_answer and not any(map(LIST_MARK.match, answers)) else line


def _verdicts(sentences: Sequence[str]) -> list[str]:
    verdicts = []
    for sentence in sentences:
        end = 0
        while found := _VERDICT.match(sentence, end):
            verdicts.append(found[1].lower())
            end = found.end()
        if verdicts and (hedge := HEDGE.search(sentence[end:])):
            verdicts += re.findall(r"\b(?:yes|no)(?=[^\w ]|\Z)", sentence[end + hedge.end() :].lower())
    if not verdicts and sentences and (closing := _CLOSING_VERDICT.search(sentences[-1])):
        return [closing[1].lower()]
    return list(dict.fromkeys(verdicts))


def _quoted_reference(sentences: Sequence[str], answers: Sequence[str]) -> str:
    """A reference that reads as prose is told from an explanation only by being quoted whole."""
    words = set(_WORD.findall(" ".join(sentences).lower()))
    for answer in (answer for answer in answers if words.issuperset(_WORD.findall(folded(answer).lower()))):
        pieces = [piece for line in lines_of(without_markup(answer)) for piece in sentences_of(line)]
        if len(pieces) > 1 or any(map(is_sentence, pieces)):
            size, wanted = len(pieces), value_of(" ".join(pieces))
            for part, rest in ((sentences[:size], sentences[size:]), (sentences[-size:], sentences[:-size])):
                is_explained = len(rest) <= 1 and all(is_sentence(piece) and not HEDGE.search(piece) for piece in rest)
                if is_explained and value_of(" ".join(part)) == wanted:
                    return folded(answer)
    return ""


def _without_explanation(sentences: Sequence[str], answers: Sequence[str]) -> list[str]:
    heads = [_without_reason(sentence, answers) for sentence in sentences]
    is_bare = [not is_sentence(head) and not _is_cut_off(head) for head in heads]
    if heads and not is_sentence(heads[0]):
        is_bare[0] = True
    if not any(is_bare):
        return list(sentences)
    # The answer is the first bare stretch, with whatever is offered in its place right after it.
    start = is_bare.index(True)
    end = start + 1
    while end < len(heads) and ((is_bare[end] and not _may_explain(heads[end])) or offers_another(sentences[end])):
        end += 1
    return heads[start:end]


def _may_explain(text: str) -> bool:
    """Beside an answer, several small words and a full stop are enough to make a sentence."""
    return text.endswith((".", "。")) and len(_SMALL_WORD.findall(text)) > 2 and len(_candidates_in(text)) < 3


def _without_reason(sentence: str, answers: Sequence[str]) -> str:
    reason = _REASON.search(sentence)
    if not reason or not reason.start() or any(reason[0].strip(", ") in folded(answer) for answer in answers):
        return sentence
    head = sentence[: reason.start()]
    return sentence if is_sentence(head) or offers_another(sentence[reason.end() :]) else head


# The reward for a short text, which earns partial credit and pays for every sentence after it.

_WordsByText = Mapping[str, Sequence[str]]


def text_rewards(attempts: Sequence[Attempt], profile: Profile, official: Metric) -> list[Explanation]:
    """Each answer's credit against its best reference, divided by one more than the number of further sentences."""
    rows = [(attempt, _readings(attempt, profile)) for attempt in attempts]
    texts: dict[str | None, set[str]] = defaultdict(set)  # Chinese is segmented many times faster in bulk
    for attempt, readings in rows:
        for text in {reading.text for reading in readings}:
            texts[attempt.language].update((text, *_candidates_in(text)))
        texts[attempt.language].update(reading.reference for reading in readings)
    words_of = official.words if isinstance(official, WordMetric) else _words_without_articles
    words = {language: words_of(texts[language], language, profile) for language in texts}
    return [_best(readings, words[attempt.language], attempt, official.stated_as) for attempt, readings in rows]


def _words_without_articles(texts: Iterable[str], language: str | None, profile: Profile) -> dict[str, list[str]]:
    """A UUID is one word."""
    joined = {text: text.replace("-", "") for text in texts}
    words = tokenize_many(joined.values())
    return {text: [word for word in words[joined[text]] if word not in ("a", "an", "the")] for text in joined}


class _Reading(NamedTuple):
    """A reply's answer, read for one reference. It has as many sentences as the reference, at most."""

    reference: str
    text: str
    further: Sequence[str]
    """The sentences after it."""
    least_precision: float
    """The share of its words that must be the reference's, for it to count as an answer and not as reasoning."""
    is_announced: bool


def _sentences(text: str) -> list[str]:
    lines = [without_markup(line).strip() for line in lines_in(text)]
    if not re.match(r"(?!1\D)\d", text):  # in "7. It says so", the number is the answer and no list mark
        lines = list(map(without_list_mark, lines))
    return [sentence for line in lines for sentence in sentences_in(line)] or text.split()[:1]


@functools.lru_cache(maxsize=4096)
def _reference(text: str) -> tuple[str, int]:
    """Read as a reply is, with its number of sentences."""
    sentences = _sentences(text)
    return " ".join(sentences), len(sentences)


def _readings(attempt: Attempt, profile: Profile) -> list[_Reading]:
    answer = answer_in(attempt.reply, attempt.answers, profile.marker)
    references = [reference for reference in dict.fromkeys(map(_reference, attempt.answers)) if reference[0]]
    announced = _sentences(answer.announced)
    is_announced = 0 < len(announced) <= max((size for _, size in references), default=0)
    sentences = announced if is_announced else _sentences(answer.text)
    readings = []
    for reference, size in references if sentences else ():
        text, further = " ".join(sentences[:size]), sentences[size:]
        if further and value_of(" ".join(further[:size])) == value_of(text):  # the same answer may be stated once more
            further = further[size:]
        if text.endswith("?") and not reference.endswith("?"):  # a question leaves the answer open
            further = [*further, "?"]
        if answer.is_marked and not is_announced:
            least_precision = 0.0
        elif further:
            least_precision = 1.0
        else:  # a reply that is one finished sentence cannot be reasoning that was cut off
            least_precision = 0.0 if not is_announced and re.search(r"(?<!\.)[.。!]\W{0,2}$", text) else 0.5
        readings.append(_Reading(reference, text, further, least_precision, is_announced))
    return readings


def _best(
    readings: Sequence[_Reading], words: _WordsByText, attempt: Attempt, stated_as: StatedAs | None
) -> Explanation:
    if not readings:
        return Explanation(0.0, NO_ANSWER, missed=tuple(attempt.answers))
    scores = [_credit(reading, words, stated_as) / (1 + len(reading.further)) for reading in readings]
    best = readings[scores.index(max(scores))]
    given, wanted = words[best.text], words[best.reference]
    return Explanation(
        max(scores),
        OK,
        extracted=(best.text, *best.further),
        matched=tuple(filter(set(given).__contains__, wanted)),
        missed=tuple((Counter(wanted) - Counter(given)).elements()),
        extra=(*(Counter(given) - Counter(wanted)).elements(), *best.further),
        reference=best.reference,
    )


def _credit(reading: _Reading, words: _WordsByText, stated_as: StatedAs | None) -> float:
    """F1, but no more than the precision, and nothing for common words alone."""
    value = value_of(reading.reference)
    if value_of(reading.text) == value:
        return 1.0
    if number_value(value) and (number := amount(reading.text)):  # words have no sign and no decimal point
        return float(number == value)
    given, wanted = words[reading.text], words[reading.reference]
    shared = set(wanted).intersection(given)
    if not shared or (STOP_WORDS.issuperset(shared) and not STOP_WORDS.issuperset(wanted)):
        return 0.0
    if stated_as == "exact" and given != wanted:
        return 0.0
    if stated_as == "phrase" and not holds_phrase(reading.text.lower(), value):
        return 0.0
    common = (Counter(given) & Counter(wanted)).total()
    precision = common / len(given)
    if precision < reading.least_precision or (reading.is_announced and given[-1] not in shared):
        return 0.0
    goes_on = len(given) > len(wanted) and given[: len(wanted)] == wanted
    most = 0.5 if goes_on else 1.0
    return min(f_measure(common, len(given), len(wanted)), precision, most, _share_of_candidates(reading, words))


def _share_of_candidates(reading: _Reading, words: _WordsByText) -> float:
    """The most that an answer may earn which lists other things beside the reference."""
    wanted, parts = set(words[reading.reference]), max(len(_candidates_in(reading.reference)), 1)
    others = sum(wanted.isdisjoint(words[candidate]) for candidate in _candidates_in(reading.text) if words[candidate])
    return parts / (parts + others)


# A line of code, for `robust` and then for the reward.

_FENCE = re.compile(r"\s*(?:```|~~~)[\w+#.-]*\s*")
_PROSE = re.compile(
    r"\s?[A-Z][a-z]*[,!']?[a-z]?(?: (?:`[^`]*`|\([a-z]+ [a-z ]+\),?|[^\s=;{}(]+)){2,}(?<=[.:!`])\s*"
    r"|\s?(?:[A-Z][a-z]+(?: [a-z]+)?!|\*\*[A-Z][^*=;]*\*\*:?)\s*|\s?[\u4e00-\u9fff][^=;{}]*"
)
_IN_BACKTICKS = re.compile(r"(?:[^`=;]*(?::|\bis) )?\s*(`{1,3})([^`]+)\1\.?\s*")
_INTRODUCED = re.compile(
    r"\s?(?:(?:The|Here|Next)\b[A-Za-z' ]{0,40}(?:line|code)[a-z ]{0,20}: |[\u4e00-\u9fff]{2,20}[:：] ?)(\S.*)"
)
_BEFORE_A_FENCE = re.compile(r"\s*[A-Z][a-z]+(?:,? [^\n]{1,2000})?[.:]\s*\n(?=```|~~~)")
_WRAPPED = re.compile(r'\{(?:"|$)|\$?\\boxed|\|')
_COMMENTS = ("#", "//")
_LONGEST_PROSE = 2000

_BLOCK_AT_THE_END = re.compile(r"[:：]\**\s*```[\w+#.-]*\r?\n((?:[^`]|`(?!``))*)```\Z")
_ALL_IN_BACKTICKS = re.compile(r"`{1,3}([^`]+)`{1,3}\.?")
_STRING = re.compile(r"\"[^\"]*\"|(?<![a-z])'[^']*'")
_PLAIN_WORDS = re.compile(r"(?<!\S)[A-Za-z][a-z']*(?:,? [a-z']+\b)+")
_WORDS_OF_PROSE = 4
_KEYWORDS = """
self this if else for in is return def new public private protected static final void int string var import from class
get set null none true false
"""
_CODE_WORDS = frozenset(_KEYWORDS.split())
_NAME_IN_CODE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\da-zA-Z_]+")
_ENOUGH_NAMES = 0.5  # the F1 of their names from which two lines of code earn their whole similarity


def line_stated(reply: str, answers: Sequence[str], marker: str) -> str:
    """The first line that is code: not blank, a fence, a sentence or, unless the gold is one, a comment."""
    exact = {answer.strip() for answer in answers}
    if (lead_in := _BEFORE_A_FENCE.match(reply)) and lead_in[0].strip() not in exact:
        reply = reply[lead_in.end() :]
    lines = reply.split("\n")
    first = next(filter(str.strip, lines), "")
    if first.strip() in exact:
        return first
    if reply.strip() in exact:
        return reply
    comments = _comment_marks(answers)
    is_fenced = False
    # A reply that starts with code has answered, whatever it goes on to announce without a marker.
    start = next((line for line in lines if line.strip() and not _FENCE.fullmatch(line)), "")
    has_answered = _is_code(start, (), is_fenced=False) and not _WRAPPED.match(start) and not starts_with_heading(start)
    has_answered = has_answered and not has_marker_line(reply)
    for line in lines if has_answered else stated_prose(reply, marker).split("\n"):
        if line.strip() in exact and line.strip():
            return line
        if _FENCE.fullmatch(line):
            is_fenced = not is_fenced
        elif inline := not is_fenced and (_IN_BACKTICKS.fullmatch(line) or _INTRODUCED.fullmatch(line)):
            return _without_comment(inline[inline.lastindex or 0], comments)
        elif _is_code(line, comments, is_fenced=is_fenced):
            return _without_comment(line, comments)
    return ""


def _comment_marks(answers: Sequence[str]) -> tuple[str, ...]:
    return tuple(mark for mark in _COMMENTS if not any(mark in answer for answer in answers))


def _is_code(line: str, comments: tuple[str, ...], *, is_fenced: bool) -> bool:
    is_prose = not is_fenced and _PROSE.fullmatch(line[:_LONGEST_PROSE])
    return bool(line.strip()) and not line.lstrip().startswith(comments) and not is_prose


def _without_comment(line: str, comments: Sequence[str]) -> str:
    for mark in comments:
        line = line.partition(f" {mark} ")[0]
    return line.rstrip()


def line_at_position(reply: str, answers: Sequence[str], marker: str) -> str:
    """For the reward: the answer's first line that is not blank, a fence or a comment, unless that line is prose."""
    exact, comments = {gold.strip() for gold in answers}, _comment_marks(answers)
    text = _code_of(reply.strip(), answers, marker)
    if text in exact:
        return text
    for line in map(str.strip, text.split("\n")):
        if line and line in exact:
            return line
        if line and not _FENCE.fullmatch(line) and not line.startswith(comments):
            inline = _ALL_IN_BACKTICKS.fullmatch(line)
            line = _without_comment(inline[1] if inline else line, comments)
            return "" if _has_prose(line) and not any(map(_has_prose, answers)) else line
    return ""


def _code_of(reply: str, answers: Sequence[str], marker: str) -> str:
    """A reply that starts with code has answered, whatever its later lines hold, unless a marker starts one of them."""
    first = next((line.strip() for line in reply.split("\n") if line.strip() and not _FENCE.fullmatch(line)), "")
    opening, block = answer_in(first, (), marker), _BLOCK_AT_THE_END.search(reply)
    leads_in = opening.is_marked or opening.announced or first == "{" or (block and first.endswith((":", "：")))
    is_code = first in map(str.strip, answers) or not (leads_in or _has_prose(first))
    if is_code and not has_any_marker_line(reply):
        return reply
    answer = answer_in(reply, answers, marker)
    if len(lines_of(answer.announced)) == 1:
        return answer.announced.removesuffix(".")
    return block[1] if block and not answer.is_marked else answer.text


def _has_prose(line: str) -> bool:
    """Outside its strings, code has no Chinese, and no run of plain words other than keywords."""
    code = _STRING.sub("", line)
    runs = (run.replace(",", "").split() for run in _PLAIN_WORDS.findall(code))
    return not code.isascii() or any(sum(word not in _CODE_WORDS for word in run) >= _WORDS_OF_PROSE for run in runs)


def credit_for_names(line: str, gold: str) -> float:
    """The share of its similarity that a line earns as a reward.

    Any two lines share indentation, letters and brackets. Only the names in them show that the code was read.
    """
    given, wanted = ({name.lower() for name in _NAME_IN_CODE.findall(code)} for code in (line, gold))
    if content := wanted - _CODE_WORDS:
        given, wanted = given - _CODE_WORDS, content
    return min(f_measure(len(given & wanted), len(given), len(wanted)) / _ENOUGH_NAMES, 1)
