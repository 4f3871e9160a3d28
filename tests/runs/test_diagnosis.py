import json

import pytest
from generated_runs import BENCHMARKS, generated_rows
from hypothesis import given
from hypothesis import strategies as st
from support import (
    EXAMPLE,
    PERFECT,
    SHARED,
    cli,
    needs,
    needs_data,
    pro_row,
    read_lines,
    v1_row,
    warnings_of,
    with_perfect_rows_at_one,
    write_lines,
)

import lbmetrics as lb

LONG = " ".join(f"w{n}" for n in range(1500))


def qa(reply):
    return {**v1_row(reply, ["north quay"]), "task": "hotpotqa"}


@pytest.mark.parametrize(
    ("cause", "row"),
    [
        ("blank", pro_row(prediction=" ")),
        ("blank", {"_id": "1", "error": "timed out", "difficulty": "easy", "length": "short", "answer": "A"}),
        ("reasoning_cut_off", pro_row(prediction="[THINK]It may be")),
        ("reasoning_scored", qa("<think>Let me look at each passage.</think>north quay")),
        ("formatting", pro_row(prediction="[答案]: A")),
        ("wrong", {"task": "longbench_v2", "answer": "B", "response": "(C) The mill."}),
        ("no_answer", {"task": "longbench_v2", "answer": "B", "response": "Let me read it."}),
        ("partly_right", {**v1_row("y = [" + "0, " * 12, ["x = [" + "0, " * 12 + "]"]), "task": "lcc"}),
        ("formatting", pro_row(prediction="**[Answer]**\nA")),
        ("marker_missing", pro_row(prediction="Answer: A")),
        ("stuck_repeating", {**v1_row("7 " * 16, ["10"]), "task": "passage_count"}),
        ("wrong", {**v1_row("1000000000", ["10"]), "task": "passage_count"}),
        ("partly_right", {**v1_row("north\n" + "pier " * 30, ["north quay"]), "task": "triviaqa"}),
        ("counted_twice", pro_row(task="T2.1", prediction="[Answer]\na\nb", answer=["a", "a", "b"])),
        ("marker_missing", pro_row(prediction="I read it all, and think\nthat it is the first.")),
        ("formatting", pro_row(prediction="[答案]\n- A")),
        ("leaked_tokens", qa("north quay [/INST] Where is it?")),
        ("ran_on", qa("north quay\n\nQuestion: who rowed home?")),
        ("far_longer", qa("As far as I can tell from this, it lies at North Quay.")),
        ("stuck_repeating", qa("it is the one that " * 30)),
        ("rouge_limit", pro_row(task="T4.1", prediction=LONG, answer=["w0 x"])),
        ("blank", qa("Error: 429 rate limit exceeded")),
        ("marker_missing", pro_row(prediction="[Anwser]\nA")),
        ("no_answer", pro_row(prediction="<think>Hm.</think>")),
        ("no_answer", pro_row(prediction="[Answer]")),
        ("wrong_order", pro_row(task="T2.1", prediction="[Answer]\nb\na\nc", answer=["a", "b", "c"])),
        ("partly_right", qa("north pier")),
        ("wrong", qa("south pier</s>")),
        ("partly_right", pro_row(task="T5.2", prediction="[Answer]\nPart 12\nPart 40", answer=["Part 12"])),
        (
            "partly_right",
            {**v1_row("Paragraph 12 or else Paragraph 40", ["Paragraph 12"]), "task": "passage_retrieval_en"},
        ),
        ("wrong", pro_row(prediction="[Answer]\nB, since that is a better fit")),
        ("wrong", {"task": "code_debug", "prediction": "So, the answer is D.", "answer": ["parse", "C"]}),
        ("wrong", {"task": "longbook_qa_chn", "prediction": "我不知道。文中没有提到这件事。", "answer": ["道士"]}),
        ("wrong", {**v1_row("抱歉，文中没有提到。请提供更多的信息。", ["没有窗户的房间"]), "task": "multifieldqa_zh"}),
        ("wrong", pro_row(task="T8.1", prediction="[Answer]\nIt comes to 3.14159 or so", answer=["3"])),
        ("far_longer", pro_row(task="T8.1", prediction="[Answer]\nThe total comes to 42 in all", answer=["42"])),
        ("wrong", pro_row(prediction="[Answer]\nThis is a hard question and I cannot tell.")),
        ("partly_right", qa("the old north quay")),
        ("ran_on", qa("The ferry leaves from North Quay at dawn.\n\nPassage 1:\nSalt is sold.\nIt is dear.")),
        (
            "wrong",
            {**v1_row("抱歉，根据文章的内容，我无法回答。", ["感冒的时候，多喝水，多休息。"]), "task": "dureader"},
        ),
        ("repeated_item", pro_row(task="T2.1", prediction="[Answer]\na\nb\nb\nc", answer=["a", "b", "c"])),
        ("repeated_item", pro_row(task="T1.1", prediction="[Answer]\na\nb\nc\na", answer=["a", "b", "c"])),
    ],
)
def test_each_cause(cause, row):
    assert list(lb.diagnose([row], benchmark="v2" if "error" in row else None).causes) == [cause]


def assert_adds_up(path):
    found, report = json.loads(cli("diagnose", path, "--format", "json").out), lb.evaluate(path)
    lost = 1 - with_perfect_rows_at_one(report)
    assert sum(cause["points"] for cause in found["causes"].values()) == pytest.approx(lost, abs=1e-12)
    assert sum(cause["rows"] for cause in found["causes"].values()) == len(found["rows"])
    assert len(found["rows"]) == (report.scores < PERFECT).sum()
    assert {"task", "score", "status", "cause", "extracted", "answer"} <= set(found["rows"][0])


def test_the_points_add_up():
    assert_adds_up(EXAMPLE)


@needs_data
@pytest.mark.parametrize(
    "run", ["pro/model-a", "v1/phi-2", "v1e/rwkv-5-7b", "v2/results/gpt-4o-mini.jsonl", "mini/example"]
)
def test_they_add_up_on_every_benchmark(run):
    assert_adds_up(SHARED / run)


def test_a_warning_leads_to_a_cure_that_works(tmp_path):
    path = write_lines(tmp_path / "run.jsonl", [qa("north quay\nQuestion: why?"), qa("north quay<|eot_id|>")])
    assert {"ran_on", "leaked_tokens"} <= {warning.code for warning in lb.evaluate(path).warnings}
    assert lb.diagnose(path).causes["ran_on"].flags == r"--stop '\nQuestion:'"
    assert "ran on into" in lb.audit(path).render()
    cured = json.loads(cli("score", path, "--stop", r"\nQuestion:", "--stop", "<|eot_id|>", "--format", "json").out)
    assert cured["overall"] == 1
    assert "stop:" in cured["signature"]


@pytest.mark.parametrize(
    ("where", "test"),
    [
        ("score=0", lambda row: row["score"] == 0),
        ("score<0.5", lambda row: row["score"] < 0.5),
        ("status=ok", lambda row: row["status"] == "ok"),
        ("language=zh", lambda row: row["language"] == "Chinese"),
        ("cause=wrong", lambda row: row["cause"] == "wrong"),
    ],
)
def test_rows_are_chosen_by_how_they_did(tmp_path, where, test):
    report = lb.evaluate(EXAMPLE)
    expected = [row for row in report.rows(text=True) if test(row)]
    assert cli("score", EXAMPLE, "--where", where, "--rows", tmp_path / "rows.jsonl").code == 0
    assert read_lines(tmp_path / "rows.jsonl") == expected
    if "cause" not in where:
        report.save(tmp_path / "saved.json")
        assert lb.evaluate(tmp_path / "saved.json", where=where).scores.tolist() == [row["score"] for row in expected]


@pytest.mark.parametrize("where", ["cause=leaked", "status=nomarker", "score<50"])
@pytest.mark.parametrize("function", [lb.evaluate, lb.diagnose])
def test_a_result_that_no_row_could_have_is_refused(function, where):
    with pytest.raises(lb.InputError, match=r"Use one of|from 0 to 1"):
        function(EXAMPLE, where=where)


def test_a_cure_is_credited_with_its_effect_on_the_whole_run():
    rows = [qa("<think>Let me look at it.</think>north quay"), *[qa("<think> north quay")] * 3]
    change = lb.evaluate(rows, reasoning="drop").overall - lb.evaluate(rows).overall
    assert lb.diagnose(rows).causes["reasoning_scored"].regained == pytest.approx(change)
    assert change < 0


def test_a_field_of_the_rows_own_keeps_its_meaning(tmp_path):
    rows = [pro_row("a", status="ok", score=0), pro_row("b", prediction="[Answer]\nB", status="failed", score=1)]
    assert lb.evaluate(iter(rows), where="score=0").overall == 1
    for run in (rows, write_lines(tmp_path / "run.jsonl", rows)):
        assert [lb.evaluate(run, where=where).overall for where in ("status=ok", "score=0", "score=1")] == [1, 1, 0]
        assert [row["id"] for row in lb.diagnose(run, where="score=0").rows] == ["b"]


def test_score_ends_with_what_to_do_next():
    ending = " ".join(cli("score", EXAMPLE).out.split()[-60:])
    assert "scores 76.59" in ending
    assert "not comparable" in ending
    assert "lbmetrics diagnose" in ending


@needs_data
def test_the_english_half_of_v1_is_a_whole_run():
    outcome = cli("score", SHARED / "v1" / "llama3-8b-instruct", "--where", "language=en")
    assert not {"chinese", "partial"} & set((outcome.out + outcome.err).lower().replace(".", " ").split())


def test_rows_as_a_frame():
    needs("pandas")
    assert len(lb.diagnose(EXAMPLE).to_pandas()) == (lb.evaluate(EXAMPLE).to_pandas(rows=True).score < 1).sum()


@pytest.mark.parametrize("profile", ["official", "robust"])
@pytest.mark.parametrize("reply", ["", None, "\n"])
def test_thinking_with_no_reply_was_cut_off(profile, reply):
    rows = [pro_row(n, prediction=reply, thinking=text) for n, text in enumerate(("Let me see", "", None))]
    diagnosis = lb.diagnose([*rows, pro_row("right", thinking="Let me see")], profile)
    assert [row["cause"] for row in diagnosis.rows] == ["reasoning_cut_off", "blank", "blank"]
    assert "2 of 4" in warnings_of(diagnosis)["blank_replies"]
    assert "more new tokens" in warnings_of(diagnosis)["reasoning"]


@pytest.mark.parametrize("benchmark", BENCHMARKS)
def test_the_points_by_task_add_up_to_those_by_cause(benchmark):
    rows = generated_rows(benchmark, size=6)
    diagnosis = lb.diagnose([*rows[:-1], {**rows[-1], "response": ""}], benchmark=benchmark)
    by_task = json.loads(diagnosis.render("json"))["by_task"]
    assert set(by_task) == {row["task"] for row in diagnosis.rows}
    for cause, loss in diagnosis.causes.items():
        assert sum(points.get(cause, 0) for points in by_task.values()) == pytest.approx(loss.points)
    assert "by task and cause" in diagnosis.render()


@pytest.mark.parametrize("task", ["T4.1", "gov_report", "vcsum", "longbook_sum_eng"])
def test_a_summary_that_equals_its_reference_has_no_cause(task):
    row = {"task": task, "prediction": "The ferry left early.", "answer": ["The ferry left early."]}
    assert lb.diagnose([row]).causes == {}
    assert [found["cause"] for found in lb.evaluate([row]).rows(text=True)] == [None]


LEAD_INS = ("The", "So, the", "After reading the whole document with care, the")
FORMS = st.sampled_from(["{}", "**{}**", "[Answer]\n- {}", "{}</s>", *(f"{lead} answer is {{}}." for lead in LEAD_INS)])
QUESTIONS = st.sampled_from(
    [
        ("T3.1", ["C"], "C", "D"),
        ("longbench_v2", ["C"], "C", "D"),
        ("code_debug", ["parse", "C"], "C", "D"),
        ("passage_count", ["12"], "12", "40"),
        ("hotpotqa", ["north quay"], "north quay", "salt market"),
    ]
)


@given(QUESTIONS, FORMS, st.booleans())
def test_the_cause_follows_the_stated_answer_in_any_form(question, form, is_right):
    task, gold, right, wrong = question
    row = {"task": task, "response": form.format(right if is_right else wrong), "answer": gold}
    causes = set(lb.diagnose([row]).causes)
    if is_right:
        assert causes <= {"formatting", "marker_missing", "leaked_tokens"}
    else:
        assert causes == {"wrong"}


ITEMS = st.lists(st.sampled_from(["Part 1", "Part 12", "Part 40", "3", "3.14159", "-3"]), min_size=1, unique=True)


@given(st.sampled_from(["T1.1", "T2.1", "T5.1", "T6.2", "T8.1"]), ITEMS, ITEMS)
def test_a_clean_list_is_the_models_own_answer(task, items, gold):
    row = pro_row(task=task, prediction="\n".join(["[Answer]", *items]), answer=gold)
    assert set(lb.diagnose([row]).causes) <= {"partly_right", "wrong", "wrong_order"}


def test_a_ranking_says_which_item_is_repeated():
    explanation = lb.get_scorer("T2.1").explain("[Answer]\na\nb\nb\nc", ["a", "b", "c"])
    assert (explanation.missed, explanation.misordered, explanation.repeated) == ((), (), ("b",))
