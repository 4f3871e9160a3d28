"""What surrounds an answer in a reply: reasoning before it, and chat tokens or a next question after it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

# Finding the few texts of a batch that need a closer look.


def rows_holding(texts: Sequence[str], signs: Iterable[str]) -> set[int]:
    """The texts that hold any of the signs. Most signs are in none of them, which one search shows."""
    present = filter("".join(texts).__contains__, signs)
    return {row for sign in present for row, text in enumerate(texts) if sign in text}


# The reasoning that models write before their answer.

_TAGS = (
    ("<think>", "</think>"),  # Qwen, DeepSeek, GLM
    ("<thinking>", "</thinking>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),  # Magistral
    ("<|channel|>analysis", "<|channel|>final<|message|>"),  # gpt-oss
    ("<|channel>thought", "<channel|>"),  # Gemma 4
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
)
OPENING = _TAGS[0][0]
PROMPT_END = 96
"""How many of a prompt's last characters are enough to hold an opening tag."""


def may_hold_tags(reply: str) -> bool:
    """A search for one character is many times quicker than one for each tag."""
    return "<" in reply or ("K" in reply and "THINK]" in reply)


def rows_with_tags(replies: Sequence[str]) -> list[int]:
    """`may_hold_tags`, without a call for each row."""
    return [row for row, reply in enumerate(replies) if "<" in reply or ("K" in reply and "THINK]" in reply)]


def _pairs(user_tags: Sequence[str]) -> Sequence[Sequence[str]]:
    return (*_TAGS, user_tags) if user_tags else _TAGS


def holds_reasoning(reply: str, tags: Sequence[str] = ()) -> bool:
    """`tags` are the user's own opening and closing tag, if any."""
    return (bool(tags) or may_hold_tags(reply)) and any(tag in reply for pair in _pairs(tags) for tag in pair)


def drop_reasoning(reply: str, tags: Sequence[str] = ()) -> str | None:
    """What follows the reasoning, or `None` when the reasoning never ends."""
    if not tags and not may_hold_tags(reply):
        return reply
    for _, closing in _pairs(tags):
        reply = reply.rpartition(closing)[2]
    return None if any(opening in reply for opening, _ in _pairs(tags)) else reply


def opened_by(prompt: str, tags: Sequence[str] = ()) -> bool:
    """Whether a prompt ends with an opening tag, as many chat templates make it."""
    end = prompt[-PROMPT_END:].rstrip().removesuffix("<|message|>")
    return any(end.endswith(opening) for opening, _ in _pairs(tags))


def was_opened_before(reply: str, tags: Sequence[str] = ()) -> bool:
    """Whether a reply closes reasoning that it did not open, which shows that its prompt did."""
    return any(closing in reply and opening not in reply for opening, closing in _pairs(tags))


def as_continued(reply: str | None, prompt: str | None, tags: Sequence[str] = ()) -> str | None:
    """The reply with an opening tag, if its prompt opened reasoning that it never closes."""
    if prompt and opened_by(prompt, tags) and not holds_reasoning(reply or "", tags):
        return opened(reply or "")
    return reply


def opened(reply: str) -> str:
    """A reply that is known to end inside its reasoning, with the opening tag that its prompt or a parser kept."""
    return reply if drop_reasoning(reply) is None else f"{OPENING}{reply}"


# Where a reply should have ended: at a chat token, a stop string, or the start of a question that it made up.

CHAT_TOKEN = re.compile(
    r"<[|｜](?!(?:begin|end)_of_box)[\w▁:. -]{1,40}[|｜]>"
    r"|<\|turn>|<turn\|>|\[\|\w{1,20}\|\]|\[/?INST\]|\[e~\[|</?s>|<</?SYS>>"
    r"|<(?:seed:)?(?:eos|bos|pad|eot|EOT|eoa|eop|eod|end_of_\w{1,20}|start_of_turn|SPECIAL_\d{1,3}|extra_id_1)>"
    r"|(?<=[^ \t_-])assistant(?=\n|\Z)"  # what is left of the next turn's header when special tokens are skipped
)
_SIGNS_OF_A_TOKEN = ("<", "~", "|", "INST]", "assistant")
_HEADER = re.compile(r"\s*(?:assistant|model|final)?\s*")
_NEXT_QUESTION = re.compile(
    r"\n[ \t]*(?:#+ ?)?(?:Question|Q|Passage(?: \d{1,3})?|Dialogue|Human|User|问题|新闻内容) ?[:：]"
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
