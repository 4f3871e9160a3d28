"""Ways in which replies word a right answer, a wrong one and a hedge."""

import json

import pytest

import lbmetrics as lb

CLASSES = ["City", "Date", "Country"]
RIGHT = [
    ("lcc", "Looking at `f(x)`, the next line should be:\n```python\ntotal += x\n```", ["total += x"]),
    ("lcc", "Code:\n```python\ntotal += x\n```", ["total += x"]),
    ("lcc", "Since x = 0 initially, we add one.\n\n```python\ntotal += x\n```", ["total += x"]),
    ("lcc", "下一行代码是：total += x", ["total += x"]),
    ("niah_single_1", "魔法数字是1234567。", ["1234567"]),
    ("niah_multivalue", "数字是1234567、2345678和4567890。", ["1234567", "2345678", "4567890"]),
    ("vt", "变量是ABCDE和FGHIJ。", ["ABCDE", "FGHIJ"]),
    ("passage_count", "There are 30 paragraphs. The number of unique paragraphs is 7.", ["7"]),
    ("passage_count", "There are 30 paragraphs in total. After removing duplicates, 7 remain.", ["7"]),
    ("passage_count", "There are 30 paragraphs in total, and 7 of them are unique.", ["7"]),
    ("passage_count", "共30段，去重后剩7段。", ["7"]),
    ("math_find", "The largest is 99, so the second largest is 88.", ["88"]),
    ("longbench_v2", "The correct answer is A according to the text.", ["A"]),
    ("longbench_v2", "The correct answer is option A stating that the bank closed.", ["A"]),
    ("longbench_v2", "Answer: B\n\nIncorrect answers: A, C, D", ["B"]),
    ("longbench_v2", "The answer is B. C is also wrong.", ["B"]),
    ("T3.1", "答案是B。错误答案是A、C、D。", ["B"]),
    ("T3.1", "Answer: B\n\nThe other answers are A, C and D, which are wrong.", ["B"]),
    ("T3.1", "[Answer]\nB\n\nThe text never mentions A or C.", ["B"]),
    ("T3.1", "[Answer]\nB\n\nA或C与原文不符。", ["B"]),
    ("T3.1", "[Answer]\nB\n\nA: not mentioned\nC: wrong date", ["B"]),
    ("T8.2", "[Answer]\n1200\n\nThe total covers 2019 or later.", ["1200"]),
    ("T8.2", "[Answer]\n1200\n\nCalculation: 400 + 800 = 1200", ["1200"]),
    ("T8.2", "[Answer]\n$1200", ["$1,200"]),
    ("T8.2", "[Answer]\n1200 元", ["1200元"]),
    ("T11.1", "[Answer]\nAlice Smith\n\nShe promised to call or write.", ["Alice Smith"]),
    ("T5.1", "Admin\nUser", ["Admin", "User"]),
    ("T5.1", "[Answer]\n| id | reason |\n|--|--|\n| S2 | date |\n| S7 | place |", ["S2", "S7"]),
    ("T5.1", "[Answer]\nS2 - date\nS7（日期）", ["S2", "S7"]),
    ("T5.1", '[Answer]\n[{"id": "S2", "reason": "date"}, {"id": "S7", "reason": "place"}]', ["S2", "S7"]),
    ("T5.1", "[Answer]\nS2\nS7\n\nAll three support the claim", ["S2", "S7"]),
    ("T2.1", "[Answer]\n3. The war starts\n1. The king dies\n2. Peace", ["3", "1", "2"]),
    ("T2.1", "[Answer]\n$3 \\rightarrow 1 \\rightarrow 2$", ["3", "1", "2"]),
    ("hotpotqa", "The bridge crosses the Seine.\nParis", ["Paris"]),
    ("hotpotqa", "### Reasoning\nThe bridge is on the Seine.\n\n### Conclusion\nParis", ["Paris"]),
    ("hotpotqa", "Sure!\n\nParis", ["Paris"]),
    ("qasper", "Unanswerable\n\nThe passage says so.", ["Unanswerable", "It was labelled by the authors."]),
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
    ("gov_report", "Costs rose sharply.\nAnswer:", ["Costs rose sharply.\nAnswer:"]),
]
WRONG = [
    ("hotpotqa", "The bridge crosses the Seine.\nParis", ["Seine"]),
    ("longbench_v2", "The answer is B.\nA common wrong answer is A.", ["A"]),
    ("longbench_v2", "Let me check.\nA. The bank: the text does not say this.\nB. The mill: the text", ["A"]),
    ("niah_single_1", "It is not 1234567.", ["1234567"]),
    ("passage_count", "It is not 7.", ["7"]),
    ("passage_retrieval_en", "It is not from Paragraph 7.", ["Paragraph 7"]),
    ("T8.1", "[Answer]\n1.2e3", ["1"]),
    ("trec", "It is not a City.", ["City"]),
    ("T5.1", "The wrong ones are S2 and S7.", ["S2", "S7"]),
]
HEDGES = [
    ("T11.1", "[Answer]\n张三\n也可能是李四。", ["张三"]),
    ("T11.1", "[Answer]\nAlice Smith\nIt is perhaps Bob Lee.", ["Alice Smith"]),
    *(
        (task, f"The answer is A{rest}", ["A"])
        for task in ("longbench_v2", "T3.1")
        for rest in (". B is also correct.", ", although B is equally plausible.", "|B|C", ". Wait. It should be B.")
    ),
    ("passage_retrieval_en", "Paragraph 7 and also Paragraph 3", ["Paragraph 7"]),
    ("hotpotqa", "Paris. Rome is possible too.", ["Paris"]),
    ("T3.1", "A and C are correct.", ["C"]),
    ("T3.1", "A and C are correct.", ["A"]),
    ("T3.1", "[Answer]\nB (A, C, D)", ["B"]),
    ("T3.1", "[Answer]\nB. The bank, C. The shop", ["B"]),
    ("longbench_v2", "The correct answer is (B).\nA\nC", ["B"]),
    ("niah_single_1", "1234567 (7654321, 1111111)", ["1234567"]),
    ("hotpotqa", "Paris | Rome", ["Paris"]),
    ("hotpotqa", "Paris. Another option is Rome.", ["Paris"]),
    ("trec", "City - Date", ["City"]),
    ("T3.1", "[Answer]\nB\n| Wait, it is C |\n|---|\n| B |", ["B"]),
]
BY_POSITION = [
    ("longbench_v2", "I read it. Therefore, the correct answer is (B) A new bridge was built.", ["B"], 1),
    ("longbench_v2", "The correct answer is (B) The bank. It says so.", ["B"], 0.5),
    ("longbench_v2", "The correct answer is B. Wait, that's wrong", ["B"], 0.5),
    ("longbench_v2", "Maybe the correct answer is B. But paragraph 4 says that the", ["B"], 0),
    ("longbench_v2", "(B) is tempting but the second part says that the", ["B"], 0),
    ("longbench_v2", "So the correct answer is (B) to move north", ["B"], 1),
    ("longbench_v2", "The correct answer is (B)?", ["B"], 0.5),
    ("T3.1", "【最终答案】B", ["B"], 1),
    ("T3.1", "[答案]\nB（不确定）", ["B"], 0.5),
    ("T3.1", "[Answer]\nB (not sure)", ["B"], 0.5),
    ("T8.2", "\\boxed{1{,}250}", ["1250"], 1),
    ("T8.2", "[Answer]\n>1250", ["1250"], 0),
    ("T8.2", "[Answer]\n> 1250", ["1250"], 0),
    ("T8.2", "[Answer]\n1250 millions", ["1250"], 0),
    ("hotpotqa", "Answer: Paris?", ["Paris"], 0.5),
    ("kv_retrieval", "not 6bffa001-6f57-45df", ["6bffa001-6f57-45df"], 0.5),
    ("niah_single_1", "The special magic number for x could be 111 but my guess is 1234567", ["1234567"], 0),
    ("lcc", "return x;\ny = m[answer]\nanswer: int = 5\nprint('The answer is', x)", ["return x;"], 1),
    ("lcc", "```\nx = cache[answer]\n```", ["x = cache[answer]"], 1),
    ("lcc", "foo();\n// the answer is return total;", ["return total;"], 0),
    ("lcc", "The loop adds up prices.\nThe next line is:\n```java\nreturn total;\n```", ["return total;"], 1),
    ("trec", "**Type:** City", ["City"], 1),
    ("T3.1", "Maybe the answer is B,", ["B"], 0),
    ("T3.1", "[Answer]\nB\nor else A, C or D", ["B"], 0.25),
    ("T3.1", "\\boxed{B} or \\boxed{C}", ["B"], 0.5),
    ("T3.1", "\\boxed{B", ["B"], 0),
    ("T3.1", '{"answer": "B", "otherwise": "C"}', ["B"], 0.5),
    ("T3.1", "[Answer]\n| Answer | Otherwise |\n|--|--|\n| B | C |", ["B"], 0.5),
    ("T8.2", "[Answer]\n$1,250 dollars", ["1250"], 1),
    ("T8.2", "So \\boxed{1250} km.", ["1250"], 1),
    ("T8.2", "[答案]\n1250以上", ["1250"], 0),
    ("T8.2", "[Answer]\n1250 million", ["1250"], 0),
    ("T10.1", "[Answer]\nA, C, E", ["ACE"], 1),
    ("T5.1", json.dumps(["北京", "上海"]), ["北京", "上海"], 1),
    ("T5.1", "[Answer]\nA. The bank\nC. The shop is closed.", ["A", "C"], 1),
    ("T5.1", "[Answer]\nS2\nS7\nThese cite it.", ["S2", "S7"], 2 / 3),
    ("T5.1", "[Answer]\nS4\nThe text rules out S1, S2 and S7.", ["S2", "S7"], 0),
    ("T9.2", "[Answer]\nf(int, x)\ng(int, y)", ["f(int, x)", "h(int, y)"], 0.5),
    ("passage_retrieval_zh", "第7段", ["段落7"], 1),
    ("passkey", "The pass key is 91717.", ["91717"], 1),
    (
        "niah_single_1",
        "The special magic number for red-fox mentioned in the provided text is: 1234567.",
        ["1234567"],
        1,
    ),
    ("vt", " ABCDE FGHIJ", ["ABCDE", "FGHIJ"], 1),
    ("code_debug", "It fails, so the answer is:\n\nB. `Pool.get`", ["Pool.get", "B"], 1),
    ("trec", "Type: City", ["City"], 1),
    ("hotpotqa", "It is in Paris.", ["Paris"], 0.25),
    ("hotpotqa", "Mr. Darcy", ["Darcy"], 0.5),
    ("hotpotqa", "Answer: Vitamin C. Unsure.", ["Vitamin C"], 0.5),
    ("hotpotqa", "One might think the answer is Paris, but the text supports Rome.", ["Paris"], 0),
    ("qasper", "They use BERT. It is fine-tuned.\nI think.", ["They use BERT. It is fine-tuned."], 0.5),
]


def score_of(task, reply, gold, profile):
    scorer, more = lb.get_scorer(task, profile), {"all_classes": CLASSES} if task == "trec" else {}
    score = scorer(reply, gold, **more)
    assert scorer.batch([reply] * 40, [gold] * 40, **more).tolist() == [score] * 40
    return score


@pytest.mark.parametrize(("task", "reply", "gold"), RIGHT)
def test_robust_finds_a_right_answer(task, reply, gold):
    assert score_of(task, reply, gold, "robust") == pytest.approx(1)


@pytest.mark.parametrize(("task", "reply", "gold"), WRONG)
def test_a_value_that_is_not_stated_earns_nothing(task, reply, gold):
    assert score_of(task, reply, gold, "robust") == score_of(task, reply, gold, "reward") == 0


@pytest.mark.parametrize(("task", "reply", "gold", "expected"), BY_POSITION)
def test_the_reward_goes_by_position(task, reply, gold, expected):
    assert score_of(task, reply, gold, "reward") == pytest.approx(expected)


@pytest.mark.parametrize(("task", "reply", "gold"), HEDGES)
def test_a_hedge_earns_half_at_most(task, reply, gold):
    assert score_of(task, reply, gold, "reward") <= 0.5


@pytest.mark.parametrize("task", ["T1.1", "T2.1", "T5.1", "T6.1"])
def test_a_missing_item_after_a_repeat_lowers_nothing(task):
    gold = ["S1", "S2", "S3"]
    longer, shorter = (score_of(task, f"[Answer]\nS1\nS2\nS2{end}", gold, "reward") for end in ("\nS3", ""))
    assert longer >= shorter
