"""One rule for failed requests in every log: each weighs as a success does, and another try replaces it."""

import io
import json

import pytest
from support import SHARED, cli, needs_data, warnings_of, write_lines

import lbmetrics as lb

RIGHT = "The correct answer is (B)\n[Answer]\nB"
PRO = [{"id": f"q{n}", "secondary_task": "T3.1", "answer": ["B"]} for n in range(3)]
V2 = [{"_id": f"q{n}", "sub_domain": "Maps", "answer": "B"} for n in range(3)]
V1 = [{"_id": f"q{n}", "dataset": "triviaqa", "answers": [RIGHT.partition("\n")[0]]} for n in range(3)]


def own_id(question):
    return question.get("id") or question["_id"]


def gold(question):
    return question.get("answer") or question["answers"]


def flat(question, reply):
    return {**question, "response": reply} if reply else {**question, "error": "timeout"}


def batch(question, reply):
    response = reply and {"status_code": 200, "body": {"choices": [{"text": reply}] * 3}}
    return {
        "id": "batch_req",
        "custom_id": own_id(question),
        "response": response,
        "error": None if reply else {"a": 1},
    }


def inspect(question, reply):
    sample = {"id": own_id(question), "epoch": 1, "target": gold(question), "metadata": question}
    return {**sample, "output": {"completion": reply or ""}, "error": None if reply else {"message": "x"}}


def verifiers_result(question, reply):
    completion = [{"role": "assistant", "content": reply}] if reply else []
    return {"example_id": 0, "completion": completion, "info": question, "error": None if reply else {"error": "x"}}


def verifiers_episode(question, reply):
    task = {"data": question}
    return {"task": task, "ok": bool(reply), "traces": [{"task": task, "root_reply": reply}] if reply else []}


REQUESTS, ROLLOUTS = [flat, batch, inspect], [verifiers_result, verifiers_episode]
for_each_benchmark = pytest.mark.parametrize("questions", [PRO, V2, V1], ids=["pro", "v2", "v1"])


def evaluate(given, log, questions, **options):
    return lb.evaluate(given, dataset=questions if log is batch else None, **options)


@for_each_benchmark
@pytest.mark.parametrize("log", REQUESTS + ROLLOUTS)
def test_a_failure_weighs_as_a_success_or_is_left_out(log, questions):
    records = [log(question, reply) for question, reply in zip(questions, (RIGHT, "no", None), strict=True)]
    report = evaluate(records, log, questions)
    assert report.overall == pytest.approx(1 / 3)
    assert "33.3" in report.render("table")
    assert "in 1 row, and each counts as 0" in warnings_of(report)["failed_requests"]
    assert "blank_replies" not in warnings_of(report)
    assert lb.Report.from_json(report.to_json()).warnings == report.warnings
    omitted = evaluate(records, log, questions, errors="omitted")
    assert omitted.overall == 0.5
    assert "in 1 row, and each is left out" in warnings_of(omitted)["failed_requests"]
    assert lb.audit(records, 50, dataset=questions if log is batch else None).switches == {"errors": "omitted"}


@for_each_benchmark
@pytest.mark.parametrize("log", REQUESTS)
@pytest.mark.parametrize("files", [("run", "run", "run"), ("run", "run_errors", "run_retry")])
def test_a_later_success_replaces_a_failure(tmp_path, log, questions, files):
    tries = [[log(questions[0], RIGHT)], [log(own, None) for own in questions[1:] * 2], [log(questions[1], RIGHT)]]
    for name in set(files):
        records = [record for own, records in zip(files, tries, strict=True) if own == name for record in records]
        write_lines(tmp_path / f"{name}.jsonl", records)
    for options in ({}, {"keep_text": True}):
        report = evaluate(tmp_path, log, questions, **options)
        assert report.overall == pytest.approx(2 / 3)
        assert "replaced 3 failures" in warnings_of(report)["retried_requests"]
        assert [row["reply"] for row in report.rows(text=True) if row["id"] == "q2"] in ([None], [""])
        assert "duplicates" not in warnings_of(report)


@pytest.mark.parametrize("log", ROLLOUTS)
def test_another_rollout_is_no_second_try(log):
    assert lb.evaluate([log(PRO[0], None), log(PRO[0], RIGHT)]).overall == 0.5


def test_another_repeat_is_no_second_try():
    assert lb.evaluate([{**inspect(PRO[0], None), "epoch": 1}, {**inspect(PRO[0], RIGHT), "epoch": 2}]).overall == 0.5


def test_a_model_whose_every_request_failed_is_a_run(tmp_path):
    for questions, folder in ((PRO, "pro"), (V2, "v2")):
        write_lines(tmp_path / folder / "good.jsonl", [flat(question, RIGHT) for question in questions])
        write_lines(tmp_path / folder / "broken.jsonl", [flat(question, None) for question in questions])
        assert lb.table(tmp_path / folder).averages == {"broken": 0, "good": 1}


def test_a_log_that_went_on_from_a_failed_one_replaces_it(tmp_path):
    for second, replies in enumerate([(RIGHT, "no", None), (RIGHT, "no", RIGHT)]):
        write_lines(tmp_path / f"2026-01-02T03-04-0{second}+00-00_pro_id.jsonl", map(inspect, PRO, replies))
    assert lb.evaluate(tmp_path).overall == pytest.approx(2 / 3)


def test_a_judges_trace_is_left_out():
    episode = verifiers_episode(PRO[0], RIGHT)
    episode["traces"].append({"task": {"data": {}}, "agent": {"trainable": False}, "root_reply": "yes"})
    report = lb.evaluate([episode])
    assert report.scores.tolist() == [1]
    assert "1 row" in warnings_of(report)["other_agents"]


def test_a_responses_messages_are_joined():
    messages = [
        {"type": "message", "role": "assistant", "content": [{"text": text}]} for text in ("[Answer]\nB\n", "Done.")
    ]
    record = {"id": "batch_req", "custom_id": "q0", "response": {"body": {"output": messages}}}
    assert [row["reply"] for row in lb.evaluate([record], dataset=PRO).rows(text=True)] == ["[Answer]\nB\nDone."]


def test_a_verl_dump_is_scored_as_its_trainer_did():
    rollouts = [
        {"output": "Date", "gts": {"answers": ["Date"], "all_classes": ["Date", "City"]}, "task": "trec"},
        {"output": "Paris", "gts": ["Paris"], "task": "hotpotqa", "status": "unfinished_reasoning"},
        {"output": "#### 7", "gts": "7", "task": "openai/gsm8k", "status": "other_task"},
    ]
    report = lb.evaluate(rollouts, "reward")
    assert report.scores.tolist() == [1, 0]
    assert "1 row" in warnings_of(report)["other_tasks"]


def test_opencompass_samples_are_repeats():
    report = lb.evaluate([{"origin_prompt": "?", "prediction": ["Paris", "Nice"], "gold": ["Paris"]}], task="hotpotqa")
    assert [(row["bon_idx"], row["score"]) for row in report.rows()] == [(1, 1), (2, 0)]


def test_evalscopes_generations_are_repeats():
    samples = [
        {"score": {"prediction": f"ANSWER: {letter}"}, "sample_metadata": V2[0], "generation_index": index}
        for index, letter in enumerate("AB")
    ]
    report = lb.evaluate([{"target": ["B"], "sample_score": sample} for sample in samples])
    assert report.overall == 0.5
    assert "duplicates" not in warnings_of(report)


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_carriage_return_that_pandas_left_unquoted(end):
    text = end.join(["task,pred,answers", "hotpotqa,a\rb,b", 'hotpotqa,"c\r,d",c', ""])
    assert [row["reply"] for row in lb.evaluate(io.BytesIO(text.encode()), keep_text=True).rows(text=True)] == [
        "a\rb",
        "c\r,d",
    ]


@needs_data
@pytest.mark.parametrize(
    ("case", "flags", "percent", "warning"),
    [
        ("batch-failed-samples", ["--dataset", "v2-questions.jsonl"], 50, "failed_requests"),
        ("batch-retried", ["--dataset", "pro-questions.jsonl"], 100, "retried_requests"),
        ("batch-responses", ["--dataset", "pro-questions.jsonl"], 50, "failed_requests"),
        ("rlm/never-submitted", [], 0, "unsubmitted_answers"),
        ("rlm/crashed", [], 0, "unsubmitted_answers"),
        ("rlm/bash", [], 100, "partial"),
        ("rlm/update", [], 100, "partial"),
        ("verl-unfinished", ["--profile", "reward"], 0, "reasoning"),
        ("verl-classes", [], 100, "partial"),
        ("verl-mixed", [], 100, "other_tasks"),
        ("verifiers-failed", [], 50, "failed_requests"),
        ("verifiers-judge", [], 100, "other_agents"),
        ("trtllm-eval-v2", [], 25, "own_result"),
        ("trtllm-eval-v2/longbench_v2_results.jsonl", [], 25, "own_result"),
        ("opencompass-v2", [], 25, "own_result"),
        ("opencompass-samples", [], 50, "partial"),
        ("evalscope-repeats", [], 50, "evalscope_letters"),
        ("kvpress-carriage-return", [], 80, "partial"),
    ],
)
def test_logs_in_the_layouts_of_public_tools(monkeypatch, case, flags, percent, warning):
    monkeypatch.chdir(SHARED / "faults" / "logs")
    report = json.loads(cli("score", case, *flags, "--format", "json").out)
    codes = {own["code"] for own in report["warnings"]}
    assert round(100 * report["overall"], 2) == percent
    assert warning in codes
    assert "duplicates" not in codes
