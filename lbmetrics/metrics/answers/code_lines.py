"""A stated answer as one line of code."""

from __future__ import annotations

from collections.abc import Sequence

from lbmetrics.base.patterns import lazy_pattern
from lbmetrics.metrics.answers import position
from lbmetrics.metrics.answers.statements import has_marker_line, starts_with_heading, stated_prose
from lbmetrics.metrics.answers.values import lines_of
from lbmetrics.metrics.base import f_measure

_FENCE = lazy_pattern(r"\s*(?:```|~~~)[\w+#.-]*\s*")
_PROSE = lazy_pattern(
    r"\s?[A-Z][a-z]*[,!']?[a-z]?(?: (?:`[^`]*`|\([a-z]+ [a-z ]+\),?|[^\s=;{}(]+)){2,}(?<=[.:!`])\s*"
    r"|\s?(?:[A-Z][a-z]+(?: [a-z]+)?!|\*\*[A-Z][^*=;]*\*\*:?)\s*|\s?[\u4e00-\u9fff][^=;{}]*"
)
_IN_BACKTICKS = lazy_pattern(r"(?:[^`=;]*(?::|\bis) )?\s*(`{1,3})([^`]+)\1\.?\s*")
_INTRODUCED = lazy_pattern(
    r"\s?(?:(?:The|Here|Next)\b[A-Za-z' ]{0,40}(?:line|code)[a-z ]{0,20}: |[\u4e00-\u9fff]{2,20}[:：] ?)(\S.*)"
)
_BEFORE_A_FENCE = lazy_pattern(r"\s*[A-Z][a-z]+(?:,? [^\n]{1,2000})?[.:]\s*\n(?=```|~~~)")
_WRAPPED = lazy_pattern(r'\{(?:"|$)|\$?\\boxed|\|')
_COMMENTS = ("#", "//")
_LONGEST_PROSE = 2000

_BLOCK_AT_THE_END = lazy_pattern(r"[:：]\**\s*```[\w+#.-]*\r?\n((?:[^`]|`(?!``))*)```\Z")
_ALL_IN_BACKTICKS = lazy_pattern(r"`{1,3}([^`]+)`{1,3}\.?")
_STRING = lazy_pattern(r"\"[^\"]*\"|(?<![a-z])'[^']*'")
_PLAIN_WORDS = lazy_pattern(r"(?<!\S)[A-Za-z][a-z']*(?:,? [a-z']+\b)+")
_WORDS_OF_PROSE = 4
_KEYWORDS = """
self this if else for in is return def new public private protected static final void int string var import from class
get set null none true false
"""
_CODE_WORDS = frozenset(_KEYWORDS.split())
_NAME_IN_CODE = lazy_pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\da-zA-Z_]+")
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
    opening, block = position.answer_in(first, (), marker), _BLOCK_AT_THE_END.search(reply)
    leads_in = opening.is_marked or opening.announced or first == "{" or (block and first.endswith((":", "：")))
    is_code = first in map(str.strip, answers) or not (leads_in or _has_prose(first))
    if is_code and not position.has_marker_line(reply):
        return reply
    answer = position.answer_in(reply, answers, marker)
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
