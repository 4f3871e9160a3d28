"""Ways in which replies word a right answer, a wrong one and a hedge."""

import pytest

import lbmetrics as lb

CLASSES = ["City", "Date", "Country"]
RIGHT = [
    ("lcc", "Certainly!\n```\ntotal += x\n```", ["total += x"]),
    ("lcc", "**Next line:**\n```\ntotal += x\n```", ["total += x"]),
    ("lcc", "Based on the code (see above), the next line is:\n```\ntotal += x\n```", ["total += x"]),
    ("lcc", "hmm, a sum\n[Answer]\ntotal += x", ["total += x"]),
    ("niah_single_1", "The number is 1234567. 7654321 belongs to bar.", ["1234567"]),
    ("fwe", "abc, def, ghi are the most frequent words.", ["abc", "def", "ghi"]),
    ("passage_retrieval_en", "Paragraph 3 is about cats. The abstract is from Paragraph 7.", ["Paragraph 7"]),
    ("passage_retrieval_zh", "段落3讲的是猫。摘要来自段落7。", ["段落7"]),
    ("passage_count", "Out of 10 paragraphs, 7 are unique.", ["7"]),
    ("passage_count", "After removing 3 of them, 7 paragraphs remain.", ["7"]),
    ("passage_count", "Total: 10\nUnique: 7", ["7"]),
    ("passage_count", "There are seven unique paragraphs.", ["7"]),
    ("passage_count", "I see 9 paragraphs. That leaves 7.", ["7"]),
    ("passage_count", "7\n3 duplicates removed.", ["7"]),
    ("code_run", "func_2 returns 5, so the result is -3.", ["-3"]),
    ("T5.1", "[Answer]\nA. The bank\nC. The shop is closed.", ["A", "C"]),
    ("T5.1", "The options are A and C.", ["A", "C"]),
    ("T5.1", "选A和C", ["A", "C"]),
    ("T5.1", "[Answer]\nSentences: S2, S7", ["S2", "S7"]),
    ("T5.1", "The sentences are S2 and S7.", ["S2", "S7"]),
    ("T2.1", "[Answer]\nOrder: 3, 1, 2", ["3", "1", "2"]),
    ("T8.1", "[Answer]\nTotal: 1200", ["1200"]),
    ("T8.1", "[Answer]\nx = 1,200", ["1200"]),
    ("hotpotqa", "Paris.\nThe text names the city.", ["Paris"]),
    ("hotpotqa", "Paris, as mentioned in the text.", ["Paris"]),
    ("hotpotqa", "Paris\nConfidence: high", ["Paris"]),
    ("hotpotqa", "Both are French, so yes.", ["yes"]),
    ("multifieldqa_zh", "北京。\n文中提到首都位于北方。", ["北京"]),
    ("longbench_v2", "The correct answer is (B).\n\nA. The text denies this.", ["B"]),
    ("longbench_v2", "The correct answer is (B). A or C would need a date.", ["B"]),
    ("longbench_v2", "正确选项是B", ["B"]),
    ("longbench_v2", "Answer - B", ["B"]),
    ("T3.1", "The answer's B", ["B"]),
    ("longbench_v2", "B选项", ["B"]),
    ("longbench_v2", "Option B best matches the text.", ["B"]),
    ("T4.1", "[答案]\n会议总结：\n大家讨论了铁路预算。", ["会议总结：\n大家讨论了铁路预算。"]),
    ("gov_report", "[Answer]\nKey findings:\nCosts rose sharply.", ["Key findings:\nCosts rose sharply."]),
    ("gov_report", "Costs rose sharply.\nAnswer:", ["Costs rose sharply.\nAnswer"]),
]
WRONG = [
    ("passage_count", "It is not 7.", ["7"]),
    ("passage_retrieval_en", "It is not from Paragraph 7.", ["Paragraph 7"]),
    ("T8.1", "[Answer]\n1.2e3", ["1"]),
    ("trec", "It is not a City.", ["City"]),
    ("T5.1", "The wrong ones are S2 and S7.", ["S2", "S7"]),
]
HEDGES = [
    ("T3.1", "A and C are correct.", ["C"]),
    ("T3.1", "A and C are correct.", ["A"]),
    ("T3.1", "[Answer]\nB (A, C, D)", ["B"]),
    ("T3.1", "[Answer]\nB. The bank, C. The shop", ["B"]),
    ("longbench_v2", "The correct answer is (B).\nA\nC", ["B"]),
    ("niah_single_1", "1234567 (7654321, 1111111)", ["1234567"]),
    ("hotpotqa", "Paris | Rome", ["Paris"]),
    ("hotpotqa", "Paris. Another option is Rome.", ["Paris"]),
    ("trec", "City - Date", ["City"]),
]


def reward(task, reply, gold):
    scorer, more = lb.get_scorer(task, "reward"), {"all_classes": CLASSES} if task == "trec" else {}
    return scorer(reply, gold, **more)


@pytest.mark.parametrize(("task", "reply", "gold"), RIGHT)
def test_a_right_answer_earns_all(task, reply, gold):
    assert reward(task, reply, gold) == pytest.approx(1)


@pytest.mark.parametrize(("task", "reply", "gold"), WRONG)
def test_a_value_that_is_not_stated_earns_nothing(task, reply, gold):
    assert reward(task, reply, gold) == 0


@pytest.mark.parametrize(("task", "reply", "gold"), HEDGES)
def test_a_hedge_earns_half_at_most(task, reply, gold):
    assert reward(task, reply, gold) <= 0.5
