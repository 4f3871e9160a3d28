"""Oracles that cannot share an environment with `rouge` and a plain fuzzywuzzy."""

from hypothesis import given, settings
from hypothesis import strategies as st
from support import needs, spaced

import lbmetrics as lb

Rouge = needs("rouge_chinese").Rouge
needs("Levenshtein")
fuzz = needs("fuzzywuzzy.fuzz")
TEXT = st.lists(st.sampled_from([*"ab 。！？?”’，.\n\t…", "......", "……", "天气", "很好"]), max_size=25).map("".join)


def rouge_l(prediction, reference):
    try:
        return Rouge(["rouge-l"]).get_scores([prediction], [reference], avg=True)["rouge-l"]["f"]
    except ValueError:
        return 0.0


@settings(max_examples=1000)
@given(TEXT, TEXT)
def test_rouge_chinese(prediction, reference):
    assert lb.score("gov_report", prediction, [reference], rouge="rouge-chinese") == rouge_l(prediction, reference)
    assert lb.score("vcsum", prediction, [reference], rouge="rouge-chinese") == rouge_l(
        spaced(prediction), spaced(reference)
    )


@settings(max_examples=1000)
@given(*[st.text("ab c(中", max_size=120)] * 2)
def test_code_similarity_with_levenshtein(line, gold):
    assert fuzz.SequenceMatcher.__module__.endswith("StringMatcher")
    assert lb.score("lcc", line, [gold], code_similarity="levenshtein") == fuzz.ratio(line, gold) / 100
