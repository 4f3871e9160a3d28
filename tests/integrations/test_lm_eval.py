import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import EXAMPLE, needs, questions_and_replies, read_lines, scores_by_id, write_lines

import lbmetrics as lb
from lbmetrics.integrations.lm_eval import TASKS_FOLDER
from lbmetrics.testing.strategies import cases

lm_eval, tasks, loggers = needs("lm_eval"), needs("lm_eval.tasks"), needs("lm_eval.loggers")
theirs = needs("lm_eval.tasks.longbench.metrics")
QUESTIONS, REPLIES = questions_and_replies()


class Replay(needs("lm_eval.models.dummy").DummyLM):
    def __init__(self, replies):
        super().__init__()
        self.replies, self.asked = replies, []

    def generate_until(self, requests, disable_tqdm=False):
        self.asked += [request.args[1] for request in requests]
        replies = [self.replies[request.args[0]] for request in requests]
        return [reply if isinstance(reply, str) else next(reply) for reply in replies]


def run(task, replies, folder, **manager):
    """The harness's own score, and the path of its log."""
    tracker = loggers.EvaluationTracker(output_path=str(folder / "out"))
    manager = tasks.TaskManager(include_defaults=False, **manager)
    model = replies if isinstance(replies, Replay) else Replay(replies)
    results = lm_eval.simple_evaluate(model, tasks=[task], task_manager=manager, evaluation_tracker=tracker)
    samples = results.pop("samples")
    tracker.save_results_aggregated(results=results, samples=samples)
    tracker.save_results_samples(task_name=task, samples=samples[task])
    return results["results"][task]["score,none"], folder / "out"


@pytest.mark.parametrize(
    ("task", "field"),
    [
        ("longbench_pro", "nonthinking"),
        ("longbench_pro_reasoning", "nonthinking"),
        ("longbench_pro_thinking", "thinking"),
    ],
)
def test_the_pro_tasks(tmp_path, task, field):
    local = {"data_files": str(write_lines(tmp_path / "questions.jsonl", QUESTIONS))}
    replies = {f"text\n\n\n\n{row[f'question_{field}']}": REPLIES[row["id"]] for row in QUESTIONS}
    score, log = run(task, replies, tmp_path, include_path=TASKS_FOLDER, metadata=local)
    logged = {row["doc"]["id"]: row for row in read_lines(next(log.rglob("samples_*")))}
    assert scores_by_id(log) == scores_by_id(EXAMPLE) == {key: row["score_1"] for key, row in logged.items()}
    assert {key: row["score"] for key, row in logged.items()} == pytest.approx(scores_by_id(EXAMPLE), abs=1e-15)
    assert score == pytest.approx(lb.evaluate(log).overall)
    assert lb.audit(log, "rows").explained


def one_question(folder):
    question = {**QUESTIONS[0], "secondary_task": "T3.1", "answer": ["A"]}
    question.update(question_nonthinking="Q", question_thinking="Q")
    return {"include_path": TASKS_FOLDER, "metadata": {"data_files": str(write_lines(folder / "q.jsonl", [question]))}}


@pytest.mark.parametrize(
    ("task", "tokens"), [("longbench_pro", 1024), ("longbench_pro_reasoning", 8192), ("longbench_pro_thinking", 8192)]
)
def test_the_pro_tasks_sample_three_times(tmp_path, task, tokens):
    model = Replay({"text\n\n\n\nQ": iter("BAA")})
    score, log = run(task, model, tmp_path, **one_question(tmp_path))
    assert model.asked == [{"until": [], "do_sample": True, "temperature": 1.0, "max_gen_toks": tokens}] * 3
    assert lb.evaluate(log).scores.tolist() == [0, 1, 1]
    assert score == pytest.approx(2 / 3) == lb.evaluate(log).overall
    assert lb.audit(log, "rows").explained


def test_a_missing_embedder_is_found_before_any_generation(tmp_path, monkeypatch):
    (tmp_path / "no-model").mkdir()
    monkeypatch.setenv("LBMETRICS_EMBEDDER", str(tmp_path / "no-model"))
    with pytest.raises(lb.InputError, match="did not load"):
        run("longbench_pro", model := Replay({}), tmp_path, **one_question(tmp_path))
    assert not model.asked


@pytest.mark.parametrize(
    ("doc", "reply", "expected"),
    [
        ({"dataset": "triviaqa", "answers": ["Paris, France"], "all_classes": None}, "Paris\nno", 2 / 3),
        ({"_id": "1", "sub_domain": "Legal", "answer": "B"}, "The correct answer is (B)", 1),
    ],
)
def test_a_task_file_of_ones_own(tmp_path, doc, reply, expected):
    data = str(write_lines(tmp_path / "docs.jsonl", [{**doc, "q": "Q"}]))
    (tmp_path / "mine.yaml").write_text(
        f"task: mine\ndataset_path: json\ndataset_kwargs: {{data_files: {json.dumps(data)}}}\ntest_split: train\n"
        "doc_to_text: q\ndoc_to_target: q\nmetric_list: [{metric: score, aggregation: mean, higher_is_better: true}]\n"
        "process_results: !function lbmetrics.integrations.lm_eval.process_results\n"
    )
    score, log = run("mine", {"Q": reply}, tmp_path, include_path=str(tmp_path))
    assert score == lb.evaluate(log).overall == expected


@pytest.mark.parametrize("task", lb.list_scorers("v1"))
@given(data=st.data())
def test_the_profile_equals_lm_evals_own_metrics(task, data):
    config = Path(theirs.__file__).with_name(f"{task}.yaml").read_text()
    function = getattr(theirs, config.split("!function metrics.")[1].split()[0])
    case = data.draw(cases(task))
    expected = function({"answers": case.answers, "all_classes": case.all_classes}, [case.prediction])["score"]
    assert lb.score(**case.arguments, profile="lm-eval") == expected
