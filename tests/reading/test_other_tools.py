"""Runs as other tools leave them: their layouts, their folders, and what is said when a field looks wrong."""

import io
import json
import random

import pytest
from support import cli, pro_row, v1_row, warnings_of, write_lines

import lbmetrics as lb
from lbmetrics.reading.layouts import evalscope_letter

QUESTIONS = [{"id": f"q{n}", "secondary_task": "T3.1", "answer": ["B"]} for n in range(4)]
CHOICES = [{"_id": f"q{n}", "sub_domain": "Maps", "answer": "B"} for n in range(4)]
RIGHT = "The correct answer is (B)\n[Answer]\nB"
HALF = [v1_row(), v1_row("Lyon", length=200)]


def said(text):
    return {"role": "assistant", "content": text}


def openai(key, body, status=200):
    return {"id": "batch_req", "custom_id": key, "response": {"status_code": status, "body": body}, "error": None}


def anthropic(key, kind, **result):
    return {"custom_id": key, "result": {"type": kind, **result}}


def review(key, reply, **score):
    metadata = {"_id": key, "sub_domain": "Maps", "length": "long", "difficulty": "hard"}
    return {"target": ["B"], "sample_score": {"score": {"prediction": reply, **score}, "sample_metadata": metadata}}


def generated(key, reply):
    output = {"choices": [{"message": said(reply)}]}
    return {"index": 0, "model": "m", "model_output": output, "metadata": {"_id": key, "sub_domain": "Maps"}}


def rollout(*codes, tool="call_python_repl", stop="answer_ready"):
    calls = [json.dumps({"name": tool, "arguments": json.dumps({"code": code})}) for code in codes]
    completion = [{**said(None), "tool_calls": [call]} for call in calls]
    info = {"dataset_example_id": "q2", "secondary_task": "T3.1"}
    return {"example_id": 0, "completion": completion, "answer": '["B"]', "info": info, "stop_condition": stop}


ANSWERED = [
    openai("q0", {"choices": [{"message": said(RIGHT)}]}),
    openai("q0", {"choices": [{"text": RIGHT}]}),
    openai("q0", {"output": [{"type": "reasoning"}, {"type": "message", **said([{"text": RIGHT}])}]}),
    anthropic("q0", "succeeded", message=said([{"type": "thinking", "thinking": "A"}, {"text": RIGHT}])),
]
FAILED = [
    openai("q1", {"error": {"message": "too long"}}, 400),
    {"id": "batch_req", "custom_id": "q1", "response": None, "error": {"code": "batch_expired"}},
    {**openai("q1", None, 400), "error": "too long"},
    anthropic("q1", "errored", error={"type": "error"}),
    anthropic("q1", "expired"),
]


@pytest.mark.parametrize("dataset", [QUESTIONS, CHOICES])
@pytest.mark.parametrize("failed", FAILED)
@pytest.mark.parametrize("answered", ANSWERED)
def test_a_failed_request_counts_as_0(answered, failed, dataset):
    report = lb.evaluate([answered, failed], dataset=dataset)
    assert report.scores.tolist() == [1, 0]
    assert "in 1 row" in warnings_of(report)["failed_requests"]


@pytest.mark.parametrize("dataset", [QUESTIONS, CHOICES])
def test_a_batch_and_its_error_file_are_one_run(tmp_path, dataset):
    output = write_lines(tmp_path / "batch_7_output.jsonl", ANSWERED[:1])
    write_lines(tmp_path / "batch_7_error.jsonl", FAILED[:1])
    write_lines(tmp_path / "requests.jsonl", [{"custom_id": "q0", "method": "POST", "body": {}}])
    assert lb.evaluate(tmp_path, dataset=dataset).overall == 0.5
    assert "error file" in warnings_of(lb.evaluate(output, dataset=dataset))["unmatched_questions"]
    assert "holds no gold. Join it to the questions with --dataset" in cli("score", output).err


def test_the_choices_of_a_request_are_repeats():
    row = openai("q0", {"choices": [{"text": RIGHT}, {"text": "C"}]})
    assert lb.evaluate([row], dataset=QUESTIONS).scores.tolist() == [1, 0]


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("dataset", [QUESTIONS, CHOICES])
@pytest.mark.parametrize(
    "replies",
    [
        {"q0": RIGHT, "q1": None},
        {"q0": "B", "q1": "C"},
        {"q0": [RIGHT, RIGHT], "q1": ["", "C"]},
        {"q0": [RIGHT], "q1": ["", "C"]},
        {"q0": [said(RIGHT)], "q1": [said("C")]},
    ],
)
def test_replies_by_id(tmp_path, replies, dataset, indent):
    (path := tmp_path / "replies.json").write_text(json.dumps(replies, indent=indent))
    assert lb.evaluate(path, dataset=dataset).overall == 0.5
    assert "--dataset" in cli("score", path).err


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("ANSWER: A\nNo. **Answer:** (C)", "C"),
        ("ANSWER: B, not C", "B"),
        ("ANSWER: $\\boxed{D}$\nANSWER: [LETTER]", "D"),
        ("ANSWER: A or B", None),
        ("it must be B", "B"),
        ("B, I think", None),
    ],
)
def test_evalscopes_rule(reply, letter):
    assert evalscope_letter(reply) == letter


def test_an_evalscope_folder(tmp_path):
    for part, reply in {"short": "ANSWER: B", "medium": "ANSWER: B", "long": "ANSWER: D"}.items():
        write_lines(tmp_path / "reviews" / "m" / f"longbench_v2_{part}.jsonl", [review(part, reply)])
        write_lines(tmp_path / "predictions" / "m" / f"longbench_v2_{part}.jsonl", [generated(part, reply)])
    report = lb.evaluate(tmp_path)
    assert report.official()["Hard"] == 66.7
    assert "3 rows" in warnings_of(report)["evalscope_letters"]
    assert lb.evaluate([review("q", "ANSWER: B", extracted_prediction="")]).overall == 0
    assert lb.evaluate([generated("q0", "ANSWER: B")], dataset=CHOICES).overall == 1


def test_tensorrt_llms_chain_of_thought(tmp_path):
    steps = [(row, {"cot_response": "Hm."}, final) for row, final in zip(CHOICES, [RIGHT] * 3 + ["?"], strict=True)]
    full = [{**row, **cot, "prediction": "Hm.", "final_prediction": final} for row, cot, final in steps]
    short = [{"_id": r["_id"], **cot, "response": "Hm.", "final_response": f, "judge": f != "?"} for r, cot, f in steps]
    write_lines(tmp_path / "longbench_v2_results.jsonl", full)
    write_lines(tmp_path / "predictions.jsonl", short)
    assert lb.evaluate(tmp_path).scores.tolist() == [1, 1, 1, 0]


def test_bare_letters_were_already_extracted():
    rows = [{"prediction": letter, "ground_truth": "B", "sub_domain": "Maps"} for letter in (None, "B", "(b)", "C")]
    assert lb.evaluate(rows).scores.tolist() == [0, 1, 1, 0]
    assert lb.evaluate([*rows, {"prediction": RIGHT, "ground_truth": "B"}]).scores.tolist() == [0, 0, 0, 0, 1]
    assert lb.evaluate([{"response": "B", "answer": "B"}], benchmark="v2").overall == 0


@pytest.mark.parametrize(
    "codes",
    [
        ['answer["content"] = "[Answer]\\nB"\nanswer["ready"] = True'],
        ["answer['content'] = 'A'", "best = 'B'", "answer['content'] = best", "answer['content'] = ("],
        ["answer = {'content': 'B', 'ready': True}"],
        ["answer.update({'content': 'B', 'ready': True})"],
        ["best = 'B'", "answer.update(content=best)"],
    ],
)
def test_an_answer_in_a_tool_call(codes):
    (row,) = lb.evaluate([rollout(*codes)]).rows()
    assert (row["id"], row["score"]) == ("q2", 1)


@pytest.mark.parametrize(
    "code", ["answer['content'] = f()", "if x:\n answer['content'] = 'B'", "answer['content'] += x", "answer.update(x)"]
)
def test_a_computed_answer_is_not_guessed(code):
    report = lb.evaluate([rollout("answer['content'] = 'B'", code)])
    assert report.overall == 0
    assert "final_answer" in warnings_of(report)["computed_answers"]
    assert lb.evaluate([{**rollout(code), "final_answer": "B"}]).overall == 1


@pytest.mark.parametrize(
    ("code", "score"),
    [
        ('export RLM_CONTENT="B"; export RLM_READY=1', 1),
        ("ANSWER_CONTENT='[Answer]\nB'\nANSWER_READY=1", 1),
        ("RLM_CONTENT=A; RLM_CONTENT=B", 1),
        ('RLM_CONTENT=B; RLM_CONTENT="$(cat found)"', 0),
        ("RLM_CONTENT=B$more", 0),
    ],
)
def test_an_answer_in_a_shell(code, score):
    report = lb.evaluate([rollout(code, tool="call_bash_repl")])
    assert report.overall == score
    assert ("computed_answers" in warnings_of(report)) == (score == 0)


@pytest.mark.parametrize(
    ("code", "stop", "score"),
    [
        ("answer['content'] = 'B'", None, 0),
        ("answer['content'] = 'B'; answer['ready'] = True", None, 1),
        ("crash(); answer['content'] = 'B'; answer['ready'] = True", "no_tools_called", 0),
        ("print(1)", "no_tools_called", 0),
    ],
)
def test_only_a_submitted_answer_counts(code, stop, score):
    record = rollout(code, stop=stop)
    record["completion"].append(said(RIGHT))
    report = lb.evaluate([record])
    assert report.overall == score
    assert ("unsubmitted_answers" in warnings_of(report)) == (score == 0)


def test_an_agent_with_other_tools_answers_in_its_last_message():
    record = rollout("print(1)", tool="python", stop="no_tools_called")
    record["completion"].append(said(RIGHT))
    assert lb.evaluate([record]).overall == 1


def test_tensorrt_llm_writes_v1_twice(tmp_path):
    full = [{"sample_id": n, "prediction": r["pred"], "answers": r["answers"]} for n, r in enumerate(HALF)]
    for name in ("musique", "qasper"):
        write_lines(tmp_path / name / f"{name}_results.jsonl", full)
        write_lines(tmp_path / name / "pred" / f"{name}.jsonl", HALF)
        write_lines(tmp_path / name / f"{name}_summary.json", [{"eval_params": {"dataset": name}}])
    report = lb.evaluate(tmp_path)
    assert (len(report), report.official()) == (4, {"musique": 50, "qasper": 50})


def test_shards_numbered_after_the_suffix(tmp_path):
    for number, row in enumerate(HALF):
        write_lines(tmp_path / f"musique.jsonl_{number}", [row])
    assert lb.evaluate(tmp_path).official() == {"musique": 50}


def test_an_opencompass_work_folder(tmp_path):
    for number, gold in enumerate(["Paris", "Lyon"]):
        rows = [{"0": {"origin_prompt": "?", "prediction": "Paris", "gold": [gold]}}]
        write_lines(tmp_path / "predictions" / "m" / f"LongBench_musique_{number}.json", rows)
    write_lines(tmp_path / "results" / "m" / "LongBench_musique.json", [{"score": 50}])
    (tmp_path / "summary").mkdir()
    (tmp_path / "summary" / "summary_1.csv").write_text(
        "dataset,version,metric,mode,m\nLongBench_musique,a,score,gen,50"
    )
    assert lb.evaluate(tmp_path).official() == {"musique": 50}


def test_kvpress_logs_of_longbench_e():
    row = {"predicted_answer": "Paris", "answers": "['Paris']", "task": "hotpotqa", "dataset": "hotpotqa_e"}
    assert lb.evaluate([{**row, "length": 5000}]).official()["hotpotqa"]["4-8k"] == 100


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("results.csv", "dataset,musique\nFullKV,50\n"),
        ("results.csv", "dataset,score\nmusique,50\naverage,50,of one\n"),
        ("all.csv", "task,score,score\nmusique,50,50\n"),
        ("table.tsv", "dataset\tlength\tscore\nmusique\tlong\t50\n"),
        ("eval.json", '{"musique": {"score": 50}, "qasper": {"score": 1}}'),
        ("run.json", '{"dataset": "musique", "output": "out/musique.jsonl", "length": 4096}'),
        ("run.json", '{"model": "m", // a comment\n}'),
        ("config.json", "{broken"),
        ("scores.jsonl", '{"dataset": "musique", "score": 50}\n'),
    ],
)
def test_scores_and_settings_never_stop_a_folder(tmp_path, name, text):
    write_lines(tmp_path / "musique.jsonl", HALF)
    (tmp_path / name).write_text(text)
    assert lb.evaluate(tmp_path).official() == {"musique": 50}


def test_a_misspelt_label_is_named():
    rows = [pro_row("a", difficulty="Easy.", token_length="8kk"), pro_row("b", difficulty="easy", token_length="8K")]
    warning = warnings_of(lb.evaluate(rows))["unknown_label"]
    assert all(part in warning for part in ("'Easy.' (1 row)", "'8kk' (1 row)", "Did you mean Easy?"))
    assert "unknown_label" not in warnings_of(lb.evaluate(rows[1:]))


def test_the_likelier_field_is_named():
    blank = [pro_row(str(n), prediction="", context="text", raw_output=RIGHT) for n in range(10)]
    assert "--field prediction=raw_output" in warnings_of(lb.evaluate(blank))["wrong_field"]
    assert "wrong_field" not in warnings_of(lb.evaluate([*blank[:5], pro_row()]))
    thoughts = [{**row, "response": "Hm.", "second_response": RIGHT} for row in CHOICES]
    assert "--field prediction=second_response" in warnings_of(lb.evaluate(thoughts))["wrong_field"]


def damaged(value, chance):
    """The value, with one part of it dropped or replaced."""
    if not value or not isinstance(value, dict | list) or chance.random() < 0.15:
        return chance.choice([None, "", "{", "B", 7, 1.5, True, [], {}, [None], [[]], {"content": 1}, ["a", {}]])
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    copy = value.copy()
    copy[key] = damaged(value[key], chance)
    if chance.random() < 0.1:
        del copy[key]
    return copy


def test_fuzzed_layouts_give_scores_or_input_errors():
    chance, outcomes = random.Random(0), set()
    seeds = [*ANSWERED, *FAILED, review("q0", "ANSWER: B"), generated("q0", "B"), rollout("answer['content'] = 'B'")]
    seeds += [{"q0": "B", "q1": ["A", "B"]}, {**CHOICES[0], "cot_response": "Hm.", "final_prediction": RIGHT}]
    seeds += [{"prediction": "B", "ground_truth": "B"}]
    for _ in range(2000):
        data = json.dumps(damaged(chance.choice(seeds), chance)).encode()
        try:
            report = lb.evaluate(io.BytesIO(data), dataset=chance.choice([None, QUESTIONS, CHOICES]))
            outcomes.add(type(report.warnings))
        except lb.InputError:
            outcomes.add(lb.InputError)
    assert outcomes == {tuple, lb.InputError}


def test_a_scripts_own_rows_are_not_taken_for_a_batch():
    rows = [
        {"id": f"q{n}", "custom_id": f"request-{n}", "response": reply, "error": None, "model": "m"}
        for n, reply in enumerate([RIGHT, None, said(RIGHT)])
    ]
    assert lb.evaluate(rows, dataset=QUESTIONS).scores.tolist() == [1, 0, 1]


def test_a_saved_report_with_sorted_keys(tmp_path):
    saved = json.loads(lb.evaluate([pro_row()]).to_json())
    for keys in (sorted(saved), reversed(saved)):
        (tmp_path / "report.json").write_text(json.dumps({key: saved[key] for key in keys}))
        assert lb.evaluate(tmp_path / "report.json").overall == 1


def test_a_trailing_comma_is_not_called_a_cut():
    with pytest.raises(lb.InputError, match="this is not valid JSON"):
        lb.evaluate(io.BytesIO(b'{\n "q0": "B",\n}'), dataset=QUESTIONS)


def test_kvpress_has_raw_v2_replies_and_the_official_first_line_on_e():
    row = {"_id": "a", "sub_domain": "x", "answer": "B", "predicted_answer": "B"}
    assert [lb.evaluate([row], profile).overall for profile in ("official", "kvpress", "robust")] == [0, 0, 1]
    row = {"predicted_answer": " \nParis\nPassage:", "answers": "['Paris']", "length": 100}
    scores = [lb.evaluate([{**row, "dataset": name}], "kvpress").overall for name in ("triviaqa", "triviaqa_e")]
    assert scores == [1, 0]
