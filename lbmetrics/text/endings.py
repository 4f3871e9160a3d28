"""Where a reply should have ended: at a chat token, a stop string, or the start of a question that it made up."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from lbmetrics.text.searching import rows_holding

CHAT_TOKEN = re.compile(
    r"<[|｜](?!(?:begin|end)_of_box)[\w▁:. -]{1,40}[|｜]>"
    r"|<\|turn>|<turn\|>|\[\|\w{1,20}\|\]|\[/?INST\]|\[e~\[|</?s>|<</?SYS>>"
    r"|<(?:seed:)?(?:eos|bos|pad|eot|EOT|eoa|eop|eod|end_of_\w{1,20}|start_of_turn|SPECIAL_\d{1,3}|extra_id_1)>"
    r"|(?<=[^ \t_-])assistant(?=\n|\Z)"  # what is left of the next turn's header when special tokens are skipped
)
_SIGNS_OF_A_TOKEN = ("<", "~", "|", "INST]", "assistant")
_HEADER = re.compile(r"\s*(?:assistant|model|final)?\s*")
_NEXT_QUESTION = re.compile(
    r"\n[ \t]*(?:#+ ?)?(?:Question|Q|Passage|Dialogue|Human|User|问题|新闻内容) ?[:：]"
    r"|(?<=[.。 ])(?:Question:|问题：)|\n\nAnswer:"
)


def may_hold_chat_token(reply: str) -> bool:
    return any(map(reply.__contains__, _SIGNS_OF_A_TOKEN))


def rows_with_chat_tokens(replies: Sequence[str]) -> set[int]:
    """The rows for which `may_hold_chat_token` holds."""
    return rows_holding(replies, _SIGNS_OF_A_TOKEN)


def without_chat_tokens(reply: str, answers: Sequence[str] = ()) -> str:
    """The first stretch of text between chat tokens. A token that the gold holds, as code may, is ordinary text."""
    start = 0
    for token in CHAT_TOKEN.finditer(reply):
        if not any(token[0] in answer for answer in answers):
            if not _HEADER.fullmatch(reply, start, token.start()):
                return reply[start : token.start()]
            start = token.end()
    return reply[start:].lstrip("\n") if start else reply


def next_question(reply: str) -> re.Match[str] | None:
    """Where the reply, having said something, starts another question."""
    return _NEXT_QUESTION.search(reply, len(reply) - len(reply.lstrip()) + 1)


def rows_that_may_run_on(replies: Sequence[str]) -> set[int]:
    return rows_holding(replies, (":", "："))


def cut_at(reply: str, stops: Iterable[str]) -> str:
    return reply[: min((place for stop in stops if (place := reply.find(stop)) >= 0), default=len(reply))]
