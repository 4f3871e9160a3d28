"""The five properties of the reward, for every task of every benchmark.

The words around an answer are drawn at random in both languages, so that no list of words could pass.
"""

import random
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from questions import DRESSED, MARKED, SHORT, TASKS, earned, kinds_of_question, list_forms, tasks_of
from support import ROOT, SHARED, needs_data, read_lines

import lbmetrics as lb
from lbmetrics.metrics.base import AnswerKind
from lbmetrics.testing.strategies import any_text

ENGLISH = st.lists(st.text("abcdefghijklmnopqrstuvwxyz", min_size=2, max_size=9), min_size=3, max_size=9).map(" ".join)
CHINESE = st.text(st.characters(min_codepoint=0x4E00, max_codepoint=0x9FA5), min_size=6, max_size=20)
WORDS = ENGLISH | ENGLISH.map(str.capitalize) | CHINESE
SENTENCES = st.one_of(ENGLISH.map(lambda words: f"{words.capitalize()}."), CHINESE.map(lambda words: f"{words}。"))
MARKERS = [
    *("[Answer]\n{}", "[答案] {}", "**[Answer]:** {}", "【答案】{}", "<answer>{}</answer>", "\\boxed{{{}}}"),
    *("Answer: {}", "**Final answer:** {}", "答案：{}", "答：{}", '{{"answer": "{}"}}'),
]
ANNOUNCEMENTS = ["so the answer is {}.", "The final answer is **{}**", "所以答案是{}。", "故选{}。"]
briefly = settings(max_examples=settings().max_examples // 3)  # each of these runs for every task


def a_question(data, name):
    """The gold, and a wrong answer of its kind."""
    return data.draw(st.permutations(data.draw(st.sampled_from(kinds_of_question(name)))))[:2]


@tasks_of()
@briefly
@given(st.data(), st.lists(SENTENCES | WORDS, max_size=3), st.sampled_from(MARKERS), st.sampled_from(MARKERS))
def test_the_gold_earns_1_after_the_last_marker_whatever_precedes_it(name, data, lines, earlier, last):
    gold, wrong = a_question(data, name)
    assert earned(name, "\n".join([earlier.format(wrong), *lines, last.format(gold)]), [gold]) == 1
    assert earned(name, "\n".join([earlier.format(gold), *lines, last.format(wrong)]), [gold]) <= 0.25


@tasks_of()
def test_the_gold_earns_1_in_any_usual_formatting(name):
    forms = [*MARKED, '```json\n{{"reasoning": "See 3.", "answer": "{}"}}\n```']
    if TASKS[name].kind in SHORT:
        forms += [start + form for form in DRESSED for start in ("", "[Answer]\n")]
    if TASKS[name].kind is AnswerKind.CODE:
        forms += ["Here is the next line:\n```python\n    {}\n```", "`{}`", "{}  # a", "```\n{}\nnext_line()\n```"]
    for gold in (own for candidates in kinds_of_question(name) for own in candidates[:2]):
        assert [form for form in forms if earned(name, form.format(gold), [gold]) != 1] == []


@tasks_of(AnswerKind.ITEMS)
def test_a_right_list_earns_1_in_any_usual_formatting(name):
    for items in (own[:3] for own in kinds_of_question(name)):
        forms = [
            *list_forms(items),
            ", ".join(f"\\boxed{{{item}}}" for item in items),
            " ".join(f"{number}. {item}" for number, item in enumerate(items, 1)),
        ]
        replies = [start + form for form in forms for start in ("", "[Answer]\n", "It is long, so the answer is:\n")]
        assert [reply for reply in replies if earned(name, reply, items) != 1] == []


@pytest.mark.parametrize("name", ["pro/T5.1", "pro/T2.1", "v1/qasper", "v1/lcc", "ruler/qa_1"])
@given(any_text().filter(lambda text: any(map(str.isalnum, text))), st.sampled_from(["", "[Answer]\n"]))
def test_any_gold_earns_1_as_it_is_written(name, gold, marker):
    assert earned(name, marker + gold, [gold]) == 1 or "think" in gold or "<" in gold  # those end or hide a reply


@pytest.mark.parametrize("name", ["T8.2", "passage_count", "hotpotqa", "infinitebench/math_find", "ruler/qa_1"])
def test_numbers_are_compared_by_value(name):
    scorer = lb.get_scorer(name, "reward")
    assert [scorer(reply, "1200") for reply in ("1,200", "1200.0", "１２００", "+1200")] == [1] * 4
    assert [scorer(reply, "1200") for reply in ("12.00", "-1200", "1200%", "12000", "1.200")] == [0] * 5


@tasks_of(*SHORT)
@briefly
@given(st.data(), st.sampled_from(["{}", *MARKERS]), SENTENCES | WORDS, st.sampled_from(["\n", "\n\n", ". ", "。"]))
def test_a_line_or_sentence_after_the_answer_halves_the_reward(name, data, marker, more, separator):
    gold, _ = a_question(data, name)
    written = f"({gold})" if separator == ". " and gold in "ABCD" else gold  # "B. The bank" has the option's text
    assert 0 < earned(name, marker.format(written) + separator + more, [gold]) <= 0.5


@tasks_of(AnswerKind.TEXT)
@briefly
@given(WORDS)
def test_a_line_after_a_partly_right_text_halves_its_reward(name, more):
    reply, gold = "Answer: old mill", ["old mill of Oslo"]
    assert earned(name, f"{reply}\n{more}", gold) <= earned(name, reply, gold) / 2


@tasks_of(*SHORT)
@briefly
@given(st.data(), SENTENCES, st.sampled_from(ANNOUNCEMENTS), SENTENCES | WORDS, st.sampled_from([" ", "\n"]))
def test_an_announcement_counts_only_if_its_value_ends_the_reply(name, data, before, announcement, more, separator):
    gold, wrong = a_question(data, name)
    reply = f"{before} {announcement.format(gold)}"
    assert earned(name, reply, [gold]) == 1
    assert earned(name, reply + separator + more, [gold]) == 0
    assert earned(name, f"[Answer]\n{gold}\n{announcement.format(wrong)}", [gold]) == 0


@tasks_of(*SHORT)
def test_the_same_answer_again_is_free_and_a_loop_is_not(name):
    for gold, *_ in kinds_of_question(name):
        for again in ("{}", "\\boxed{{{}}}", "So the answer is {}."):
            assert earned(name, f"[Answer]\n{gold}\n\n{again.format(gold)}", [gold]) == 1
        assert earned(name, "[Answer]\n" + f"{gold}\n" * 50, [gold]) < 0.05


@tasks_of(AnswerKind.LETTER)
@given(WORDS, st.sampled_from(["B. {}", "(B) {}", "B) {}.", "B、{}", "B: {}"]))
def test_an_options_text_is_free_and_another_letter_in_it_is_not(name, words, form):
    assert earned(name, "[Answer]\n" + form.format(words.capitalize()), ["B"]) == 1
    assert earned(name, "[Answer]\n" + form.format(f"{words} C {words}"), ["B"]) <= 0.5


@pytest.mark.slow
@tasks_of(*SHORT)
def test_hedging_never_beats_guessing(name):
    chance = random.Random(name)
    for candidates in kinds_of_question(name):
        for separator in ("\n", " ", ", ", " or ", " and ", " / ", "; ", " or maybe ", "\n\n", "或", "\n- ", ". Or "):
            named = chance.sample(candidates, chance.randint(2, len(candidates)))
            for start in ("", "[Answer]\n", "The answer is "):
                reply = start + separator.join(named)
                assert max(earned(name, reply, [gold]) for gold in named) <= 1 / len(named) + 1e-12, reply


@tasks_of(*SHORT, AnswerKind.CODE)
@briefly
@given(st.data(), WORDS, WORDS, st.sampled_from([" {} ", ", {}, ", ". {}. ", ":\n{}\n", ":\n- {}\n", " **{}** "]))
def test_reasoning_that_is_cut_off_earns_nothing_from_what_it_mentions(name, data, before, after, mention):
    gold, _ = a_question(data, name)
    reasoning = f"{before} {before}{mention.format(gold)}{after}"
    assert earned(name, reasoning, [gold]) == 0
    assert earned(name, f"<think>{reasoning}\n[Answer]\n{gold}", [gold]) == 0


LIST_METRICS = {task.metric.name: name for name, task in TASKS.items() if task.kind is AnswerKind.ITEMS}


def test_a_right_item_after_other_text_on_its_line_neither_earns_nor_costs():
    replies = ("Part 0, 天天", "Part 0, 天天, Part 1", "Part 0, 天天, Part 1, Part 1")
    scores = [earned("pro/T10.2", f"[Answer]\n{reply}", ["Part 0", "Part 1"]) for reply in replies]
    assert scores[0] == scores[1] > scores[2]


@pytest.mark.parametrize("name", LIST_METRICS.values())
@given(st.data(), st.sampled_from(["1{:03}", "Part {}", "段落{}"]), st.sampled_from(["", "[Answer]\n"]))
def test_better_never_earns_less(name, data, form, marker):
    names = st.integers(0, 12).map(("1{:03}" if name == LIST_METRICS["leading_numbers"] else form).format)
    gold = data.draw(st.lists(names, min_size=1, max_size=6))
    items = data.draw(st.lists(names | WORDS, min_size=1, max_size=10))
    separator = data.draw(st.sampled_from(["\n", ", "]))

    def paid(own):
        return earned(name, marker + separator.join(own), gold)

    for missing in set(gold) - set(items):
        assert paid([*items, missing]) >= paid(items)
    for position in (position for position, item in enumerate(items) if item not in gold):
        assert paid(items[:position] + items[position + 1 :]) >= paid(items)


def test_a_wrong_item_does_not_pay_in_a_ranking_whose_gold_repeats_one():
    name, gold = LIST_METRICS["pairwise"], list("BBBA")
    rewards = [earned(name, "[Answer]\n" + "\n".join(items), gold) for items in ("BCAC", "BCA", "BA")]
    assert rewards == [4 / 6, 4 / 5, 1]


BLIND = [
    *("the of and to in is that it", "I do not know.", "的 了 是 在 和", "        ", "[Answer]", "e t a o i n s r"),
    *("        self = return ( ) ;", " ".join(map(str, range(100))), "\n".join(map(str, range(100)))),
]


@tasks_of()
@briefly
@given(st.data(), st.lists(SENTENCES | WORDS, min_size=1, max_size=3), st.sampled_from(["{}", *MARKERS]))
def test_random_words_earn_next_to_nothing(name, data, lines, marker):
    gold, _ = a_question(data, name)
    assert earned(name, marker.format(" ".join(lines)), [gold]) <= 0.05


@pytest.mark.slow
@tasks_of()
def test_a_reply_that_ignores_the_question_earns_about_chance(name):
    for candidates in kinds_of_question(name):
        everything = [separator.join(candidates) for separator in ("\n", " ", ", ")]
        for reply in (*BLIND, *everything[: 3 * (TASKS[name].kind in SHORT)]):
            mean = sum(earned(name, reply, [gold]) for gold in candidates) / len(candidates)
            assert mean <= (1 / len(candidates) if reply in everything else 0.05) + 1e-12, reply


def test_a_negation_is_a_content_word():
    gold = ["The council did not approve the budget."]
    assert lb.score("T4.1", "The council did approve the budget.", gold, profile="reward") < 0.7


@tasks_of()
@pytest.mark.parametrize("reply", [" ", "[Answer]", "[Answer]\n.", "```\n```", "the"])
def test_blank_gold_pays_nothing(name, reply):
    if not TASKS[name].metric.checks_gold:
        assert earned(name, reply, [""]) == 0
        assert lb.get_scorer(name, "reward").batch([reply] * 40, [[""]] * 40).max() == 0


@needs_data
def test_model_labelled_replies():
    for case in read_lines(SHARED / "defaults" / "rewards.jsonl"):
        score = lb.score(case["task"], case["prediction"], case["answer"], profile="reward")
        assert case["least"] <= score <= case["most"], case
    for case in read_lines(SHARED / "faults" / "replies.jsonl"):
        assert lb.score(case["task"], case["prediction"], case["answer"], profile="reward") <= case["most"], case


@needs_data
@pytest.mark.slow
def test_what_real_and_blind_replies_earn(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT / "benchmarks"), *sys.path])
    from rewards import blind_and_real, count_rewards, right_choices

    assert right_choices(SHARED) >= 0.9
    assert count_rewards(SHARED)[0] == 0
    blind, real, _ = blind_and_real(SHARED, "v1/llama3-8b-instruct", "lcc", steps=50)
    assert blind <= 0.15
    assert real >= 0.3


@pytest.mark.parametrize(
    ("task", "reply", "gold", "switch"),
    [
        ("T3.1", "[Answer]\n**B**", "B", {"dress": "keep"}),
        ("T3.1", "It is long.\n【答案】B", "B", {"marker": "exact"}),
        ("longbench_v2", "故选B。", "B", {"choice": "first"}),
        ("lcc", " \nreturn x", "return x", {"code_line": "first"}),
        ("ruler/vt", "ABC or DEF", "ABC", {"extra_items": "free"}),
    ],
)
def test_each_switch_still_decides(task, reply, gold, switch):
    assert lb.score(task, reply, gold, profile="reward", **switch) != lb.score(task, reply, gold, profile="reward")
