import json

import pytest
from support import cli, pro_row, v1_row, warnings_of, write_lines

import lbmetrics as lb

CHAT = [{"role": "user", "content": "[Answer]\nz"}, {"role": "assistant", "content": [{"text": "[Answer]\na"}]}]
INFO = {"secondary_task": "T8.1", "language": "en"}
NODES = [{"message": message} for message in CHAT]


@pytest.mark.parametrize(
    "record",
    [
        {"doc_id": 0, "doc": {**INFO, "answer": ["a", "b"]}, "target": "no", "filtered_resps": ["a"], "metrics": [9.1]},
        {"id": 1, "epoch": 1, "target": ["a", "b"], "output": {"completion": "a"}, "metadata": INFO},
        {"example_id": 0, "completion": CHAT, "answer": '["a", "b"]', "info": json.dumps(INFO), "task": "my-env"},
        {"example_id": 0, "completion": [], "final_answer": "a", "answer": '["a", "b"]', "info": INFO},
        {"traces": [{"task": {"data": {**INFO, "answer": ["a", "b"]}}, "nodes": NODES, "rewards": {}}]},
        {"input": "prompt", "output": "a", "gts": ["a", "b"], "score": 0.1, "task": "T8.1"},
        {**INFO, "answer": ["a", "b"], "prediction": CHAT, "metrics": {"latency": 3}},
    ],
)
def test_harness_layouts(record):
    assert lb.evaluate([record]).scores.tolist() == [0.5]


def test_log_likelihoods_are_refused():
    with pytest.raises(lb.InputError, match="log-likelihoods"):
        lb.evaluate([{"doc": {"_id": "1", "answer": "A"}, "filtered_resps": [["-1.5", "False"], ["-2", "False"]]}])


def test_opencompass_files(tmp_path):
    row = {"origin_prompt": "?", "prediction": "a b", "gold": {"answers": ["a"], "all_classes": ["a", "b"]}}
    (tmp_path / "LongBench_trec_0.json").write_text(json.dumps({"0": row, "1": row}, indent=4))
    assert lb.evaluate(tmp_path).official() == {"trec": 50}


def test_field_mapping_and_ambiguity(tmp_path):
    path = write_lines(tmp_path / "x.jsonl", [{"out": {"choices": [{"text": "A"}]}, "truth": "A", "answer": "B"}])
    mapping = ["--field", "prediction=out.choices.0.text", "--field", "answer=truth", "--task", "T3.1"]
    assert cli("score", path, *mapping, "--format", "json").json["overall"] == 1
    assert "line 1: field 'nope' is missing" in cli("score", path, *mapping, "--field", "id=nope").err
    with pytest.raises(lb.InputError, match="each could be the prediction"):
        lb.evaluate([{"task": "T3.1", "answer": "A", "output": "A", "completion": "B"}])


def test_joining_by_id(tmp_path):
    questions = [{"id": n, "secondary_task": "T3.1", "answer": ["A"], "context": "x" * 5000} for n in range(3)]
    dataset = write_lines(tmp_path / "dataset.jsonl", questions)
    replies = [
        {"id": "0", "prediction": "A"},
        {"id": 1, "prediction": "B", "answer": "B"},
        {"id": "9", "prediction": ""},
    ]
    report = lb.evaluate(replies, dataset=dataset)
    assert report.scores.tolist() == [1, 0]
    assert warnings_of(report)["unmatched_predictions"].endswith(": 9.")
    assert warnings_of(report)["unmatched_questions"].endswith(": 2.")
    assert lb.evaluate([{"id": 2, "answer": "A"}], dataset=questions, fields={"prediction": "answer"}).overall == 1
    with pytest.raises(lb.InputError, match="--dataset"):
        lb.evaluate(replies)
    with pytest.raises(lb.InputError, match="not in the dataset"):
        lb.evaluate(replies[2:], dataset=dataset)


def test_copies_are_named_and_a_second_try_is_another_run(tmp_path):
    strays = ["narrativeqa copy.jsonl", "narrativeqa.jsonl.bak", "narrativeqa_v2.jsonl", "narrativeqa (1).jsonl"]
    for name in ("narrativeqa.jsonl", *strays):
        write_lines(tmp_path / name, [v1_row()])
    (tmp_path / "result.json").write_text('{"narrativeqa": 1.0}')
    (tmp_path / "qasper.jsonl").touch()
    report = lb.evaluate(tmp_path)
    assert (report.official(), len(report)) == ({"narrativeqa": 100}, 1)
    assert all(name in warnings_of(report)["files_left_out"] for name in [*strays, "qasper.jsonl"])
    write_lines(tmp_path / "narrativeqa_v2.jsonl", [v1_row("wrong")])
    assert sorted(lb.table(tmp_path).averages.values()) == [0, 1]


def test_an_official_pro_folder(tmp_path):
    prefix = "thinking_context-120000_bon-3"
    write_lines(tmp_path / "model" / f"{prefix}_inference_1-of-1.jsonl", [pro_row()])
    write_lines(tmp_path / "model" / f"{prefix}_evaluation.jsonl", [pro_row(metric=1)])
    write_lines(tmp_path / "model" / f"{prefix}_summary.json", [{"date": "today"}])
    write_lines(tmp_path / "model" / "args.json", [{"temperature": 1}])
    assert len(lb.evaluate(tmp_path)) == 1
    write_lines(tmp_path / "model" / f"non{prefix}_inference_1-of-1.jsonl", [pro_row()])
    with pytest.raises(lb.InputError, match="several runs"):
        lb.evaluate(tmp_path)


def test_a_broken_file_in_a_folder_is_not_passed_over(tmp_path):
    write_lines(tmp_path / "qasper.jsonl", [v1_row()])
    for text in ('{"pred": "x"}\n', "\0\0\0\0\0\0", 'is"], "length": 3}\n'):
        (tmp_path / "musique.jsonl").write_text(text)
        with pytest.raises(lb.InputError, match=r"musique\.jsonl"):
            lb.evaluate(tmp_path)
