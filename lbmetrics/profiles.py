"""Profiles: frozen sets of named switches over the one scoring pipeline."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from types import MappingProxyType
from typing import Any, TypedDict

from lbmetrics.errors import InputError, brief, suggest


def _switch(values: dict[str, str]) -> Any:
    """A switch, from its values and what each means. The first value is the default."""
    return field(default=next(iter(values)), metadata={"values": values})


@dataclass(frozen=True)
class Profile:
    """A name, and a value for every switch. Make one with `get_profile`."""

    name: str = "official"

    reasoning: str = _switch(
        {
            "keep": "reasoning scored as part of the answer",
            "drop": "reasoning dropped, and reasoning that never ends taken as no answer",
        }
    )
    marker: str = _switch(
        {
            "exact": "the last [Answer], or failing that the last [答案], exactly so",
            "any": "the stated answer found after any marker or announcement, or in JSON, a box or a table",
        }
    )
    summary_text: str = _switch(
        {"whole": "the whole reply scored as the T4 summary", "answer": "only the answer area scored as the T4 summary"}
    )
    dress: str = _switch(
        {
            "keep": "the answer compared as it is written",
            "strip": "the answer read without its formatting and its explanation, and compared by value",
        }
    )
    repeated_items: str = _switch(
        {
            "last": "a repeated item counted each time, and ranked at its last position",
            "first": "repeated items dropped from gold and prediction, keeping the first",
        }
    )
    pairwise: str = _switch(
        {
            "predicted": "ordered pairs divided by the prediction's pair count",
            "larger": "ordered pairs divided by the larger of the gold's and the prediction's pair counts",
        }
    )
    subem: str = _switch(
        {
            "gold": "SubEM matches divided by the gold's item count",
            "larger": "SubEM matches divided by the larger of the gold's and the prediction's item counts",
            "substring": "SubEM as a substring match",
        }
    )
    rouge: str = _switch(
        {
            "rouge": "ROUGE-L from the rouge package",
            "plain": "ROUGE-L as one LCS over words split at white space",
            "rouge-chinese": "ROUGE-L as one LCS over words split at white space and at rouge-chinese's sentence ends",
            "rouge-score": "the textbook ROUGE-L of rouge-score, on bilingual tokens",
            "content": "ROUGE on content words and their pairs, which junk cannot earn",
        }
    )
    rouge_failure: str = _switch(
        {
            "zero": "ROUGE-L taken as 0 where the rouge package fails",
            "repair": "the true ROUGE-L on long sentences, and empty references skipped",
        }
    )
    segment: str = _switch(
        {
            "once": "a Chinese prediction segmented once",
            "again": "a Chinese prediction segmented again for each further ROUGE-L reference",
            "off": "jieba skipped, so that a Chinese sentence is one word of ROUGE-L",
        }
    )
    strip: str = _switch(
        {
            "none": "v1 predictions left unstripped",
            "text": "v1 predictions stripped, except code",
            "left": "every v1 prediction left-stripped, code too",
        }
    )
    first_line: str = _switch(
        {
            "newlines": "few-shot predictions cut to their first line, after leading line breaks",
            "whitespace": "few-shot predictions cut to their first line, after all leading white space",
            "off": "no first-line cut on few-shot predictions",
        }
    )
    code_line: str = _switch(
        {"first": "a blank line accepted as the line of code", "nonblank": "blank lines of code skipped"}
    )
    code_similarity: str = _switch(
        {
            "difflib": "difflib's ratio for code",
            "levenshtein": "Levenshtein's indel ratio for code, rounded to a percent",
            "rapidfuzz": "rapidfuzz's indel ratio for code, unrounded",
        }
    )
    references: str = _switch(
        {
            "max": "the best reference counted",
            "sum": "count, retrieval and class scores summed over the references",
        }
    )
    title_mark: str = _switch({"keep": "《 counted as a Chinese word", "delete": "《 deleted like other punctuation"})
    choice: str = _switch(
        {
            "first": "the first 'The correct answer is (X)' taken as the v2 letter",
            "last": "the stated v2 letter taken, however it is formatted",
            "anywhere": "v2 counted right when the gold's sentence appears anywhere",
        }
    )
    chat_tokens: str = _switch(
        {
            "keep": "leaked chat tokens, such as <|im_end|>, scored as text",
            "cut": "a reply ended at its first leaked chat token",
        }
    )
    extra_items: str = _switch(
        {
            "free": "items past the gold's count left to the metric",
            "cost": "only the answer that ends the reply counts, surplus items cost points, and stop words earn none",
        }
    )
    cosine: str = _switch(
        {"half": "T4 as half cosine and half ROUGE", "scales": "T4 as ROUGE, scaled by the cosine from a half to all"}
    )
    answer_area: str = _switch(
        {
            "stripped": "the answer area stripped",
            "raw": "the answer area left unstripped, so that a line break after the marker makes a blank first item",
        }
    )
    blank_lines: str = _switch({"keep": "a blank answer line counted as an item", "drop": "blank answer lines dropped"})
    ndcg: str = _switch(
        {
            "graded": "NDCG with gains by rank",
            "binary": "NDCG with binary gains",
            "repeats": "NDCG counting a repeated item each time",
        }
    )
    summaries: str = _switch({"scored": "T4 scored", "zero": "T4 always 0", "omitted": "T4 left out"})
    errors: str = _switch({"zero": "failed requests counted as wrong", "omitted": "failed requests left out"})
    duplicates: str = _switch(
        {
            "last": "only the last row of a question and repeat counted",
            "all": "every row averaged, duplicates too, as the official scripts do",
        }
    )
    first_line_on: str = _switch(
        {
            "few-shot": "the first-line cut on the four few-shot datasets",
            "all": "the first-line cut on every dataset",
            "qa": "LLMLingua-2's first-line cut, on the few-shot and QA datasets and vcsum",
        }
    )
    stop_strings: str = _switch(
        {"none": "no stop strings in the v1 scorer", "duoattention": "the stop strings of a DuoAttention fork"}
    )

    control_characters: str = _switch(
        {
            "break": "control characters turned into line breaks before a string match",
            "delete": "control characters deleted before a string match",
        }
    )
    alternatives: str = _switch(
        {
            "any": "one of a question's right answers enough for a string match",
            "share": "a string match scored by the share of a question's right answers that it finds",
        }
    )
    infinitebench: str = _switch(
        {
            "2024-08": "InfiniteBench's rules of August 2024, which its scorer has had since",
            "2024-06": "InfiniteBench's rules of June 2024, which its authors' own table used",
        }
    )
    reasoning_tags: tuple[str, ...] = ()
    """Your own opening and closing tag of reasoning."""
    answer_marker: str = ""
    """Your own text that comes before the answer."""
    stop: tuple[str, ...] = ()
    """A reply is cut where the first of these begins."""

    def __post_init__(self) -> None:
        if len(self.reasoning_tags) not in (0, 2) or not all(self.reasoning_tags):
            given = brief(self.reasoning_tags)
            raise InputError(f"reasoning_tags cannot be {given}. Give two tags, as in '<reason>,</reason>'.")
        if not all(self.stop):
            raise InputError("A stop string cannot be empty. Give the text at which replies should end.")
        if not isinstance(self.answer_marker, str):
            raise InputError(f"answer_marker cannot be {brief(self.answer_marker)}. Give text, such as 'Result:'.")
        for switch, values in SWITCHES.items():
            value = getattr(self, switch)
            if not isinstance(value, str) or value not in values:
                raise InputError(f"The switch {switch} cannot be {brief(value)}. Use one of: {', '.join(values)}.")

    @property
    def is_reward(self) -> bool:
        """Whether the answer is read by its position, and all that follows it costs."""
        return self.extra_items == "cost"

    @property
    def switches(self) -> dict[str, str]:
        """The switches that differ from the official scorer's."""
        return differences(self, _OFFICIAL) | text_options(self)


class Switches(TypedDict, total=False):
    """The fields of `Profile`, as the keywords of the functions that take a profile."""

    reasoning: str | None
    marker: str | None
    summary_text: str | None
    dress: str | None
    repeated_items: str | None
    pairwise: str | None
    subem: str | None
    rouge: str | None
    rouge_failure: str | None
    segment: str | None
    strip: str | None
    first_line: str | None
    code_line: str | None
    code_similarity: str | None
    references: str | None
    title_mark: str | None
    choice: str | None
    chat_tokens: str | None
    extra_items: str | None
    cosine: str | None
    answer_area: str | None
    blank_lines: str | None
    ndcg: str | None
    summaries: str | None
    errors: str | None
    duplicates: str | None
    first_line_on: str | None
    stop_strings: str | None
    control_characters: str | None
    alternatives: str | None
    infinitebench: str | None
    reasoning_tags: str | Sequence[str] | None
    answer_marker: str | None
    stop: str | Sequence[str] | None


SWITCHES: Mapping[str, Mapping[str, str]] = MappingProxyType(
    {entry.name: entry.metadata["values"] for entry in fields(Profile) if entry.metadata}
)
TEXT_OPTIONS = ("reasoning_tags", "answer_marker", "stop")
OPTION_NAMES = (*SWITCHES, *TEXT_OPTIONS)
JUNE_2024 = "2024-06"
"""The InfiniteBench rules of all that was stored without naming any."""
EDITIONS = ("infinitebench",)
"""The switches that choose among a benchmark's own scorers, so that each of their values is official."""
REWARD_ONLY = (("rouge", "content"), ("extra_items", "cost"), ("cosine", "scales"))


INSTALLED_BEHIND = {
    ("code_similarity", "levenshtein"): "python-Levenshtein installed",
    ("rouge", "rouge-chinese"): "rouge-chinese installed over the rouge package",
}
"""The rules that the official scorer follows by itself when another package is installed."""


def text_options(profile: Profile) -> dict[str, str]:
    """Those that are set, each as text that `get_profile` takes."""
    values = {name: value for name in TEXT_OPTIONS if (value := getattr(profile, name))}
    return {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in values.items()
    }


def differences(profile: Profile, base: Profile) -> dict[str, str]:
    """The switches that turn `base` into `profile`."""
    return {name: getattr(profile, name) for name in SWITCHES if getattr(profile, name) != getattr(base, name)}


def describe(switches: Mapping[str, str]) -> str:
    """The rules that these switches stand for, in words."""
    return "; and ".join(SWITCHES[name][value] for name, value in switches.items())


def flags(switches: Mapping[str, str | Sequence[str]]) -> str:
    """Switches as the command line takes them."""
    stops = [stop.replace("\n", "\\n") for stop in switches.get("stop", ())]
    others = [f"--set {name}={value}" for name, value in switches.items() if name != "stop"]
    return " ".join((*others, *(f"--stop {shlex.quote(stop)}" for stop in stops)))


_OFFICIAL = Profile()
_ROBUST = Profile(
    "robust",
    reasoning="drop",
    marker="any",
    summary_text="answer",
    dress="strip",
    repeated_items="first",
    pairwise="larger",
    subem="larger",
    rouge_failure="repair",
    first_line="whitespace",
    code_line="nonblank",
    title_mark="delete",
    choice="last",
    chat_tokens="cut",
)
_NAMED = (
    _OFFICIAL,
    _ROBUST,
    replace(_ROBUST, name="reward", rouge="content", extra_items="cost", cosine="scales"),
    Profile("lm-eval", first_line="off", strip="text", code_line="nonblank"),
    Profile("opencompass", code_similarity="levenshtein", references="sum", segment="again"),
    Profile("kvpress", strip="left", first_line="whitespace", choice="anywhere"),
    Profile("minilongbench", first_line="off", rouge="rouge-chinese", code_similarity="levenshtein"),
)
PROFILES: Mapping[str, Profile] = MappingProxyType({profile.name: profile for profile in _NAMED})


def check_switch_names(switches: Iterable[str], options: Iterable[str] = ()) -> None:
    """`options` are the other keywords of the function that was called, one of which may have been meant."""
    for name in switches:
        if name not in OPTION_NAMES:
            kind, hint = "option" if options else "switch", suggest(name, [*options, *OPTION_NAMES])
            message = f"Unknown {kind} {brief(name)}.{hint} `lbmetrics profiles` lists the switches."
            raise InputError(message, code="unknown_option")


def _texts(name: str, given: object) -> tuple[str, ...]:
    """From a list, a list written as JSON, one stop string, or two tags with a comma or a space between them."""
    if isinstance(given, str):
        try:
            given = json.loads(given) if given.startswith('["') else [given] if name == "stop" else given
        except ValueError:
            given = [given]
    if isinstance(given, str):
        given = [tag.strip() for tag in given.split("," if "," in given else None)]
    if not isinstance(given, Sequence) or not all(isinstance(text, str) for text in given):
        raise InputError(f"{name} cannot be {brief(given)}. Give text, or a list of texts.")
    return tuple(given)


def get_profile(profile: str | Profile = "official", **switches: str | Sequence[str] | None) -> Profile:
    """A named profile, with any switches set on top of it. A switch given as `None` is left alone.

    Args:
        profile: The name of a profile, such as `"official"` or `"robust"`, or a `Profile`.
        **switches: Values for any of the switches that `lbmetrics profiles` lists. Three more take your own text:
            `reasoning_tags` (a pair, which also turns `reasoning` to `"drop"`), `answer_marker` and `stop`.

    Returns:
        A frozen `Profile`, which every function that scores takes as `profile`.

    >>> get_profile("official", code_similarity="levenshtein").switches
    {'code_similarity': 'levenshtein'}
    """
    if not isinstance(profile, Profile):
        if not isinstance(profile, str) or profile not in PROFILES:
            raise InputError(
                f"Unknown profile {brief(profile)}.{suggest(profile, PROFILES)} The profiles are {', '.join(PROFILES)}."
            )
        profile = PROFILES[profile]
    check_switch_names(switches)
    changes: dict[str, Any] = {name: value for name, value in switches.items() if value is not None}
    changes.update({name: _texts(name, changes[name]) for name in ("reasoning_tags", "stop") if name in changes})
    if changes.get("reasoning_tags"):
        changes.setdefault("reasoning", "drop")
    return replace(profile, **changes) if changes else profile
