import pytest
from support import EXAMPLE, needs, questions_and_replies, run_recipe, scores_by_id

import lbmetrics as lb

inspect_ai, model = needs("inspect_ai"), needs("inspect_ai.model")
QUESTIONS, REPLIES = questions_and_replies()


def replay(messages, *_):
    output = model.ModelOutput.from_content("mockllm/model", REPLIES[messages[-1].text.split()[-1]])
    output.usage = model.ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)  # or it fetches a tokenizer
    return output


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_a_run_and_its_log(tmp_path, log_format):
    task, mock = (
        run_recipe("Inspect AI", rows=QUESTIONS)["task"],
        model.get_model("mockllm/model", custom_outputs=replay),
    )
    (log,) = inspect_ai.eval(task, mock, epochs=2, log_dir=str(tmp_path), log_format=log_format, display="none")
    scores = {sample.id: sample.scores["longbench"] for sample in log.samples}
    assert {name: score.value for name, score in scores.items()} == scores_by_id(tmp_path) == scores_by_id(EXAMPLE)
    assert scores["T1.2-en"].answer == "p12\np3"
    assert "misordered" in scores["T1.1-en"].explanation
    report, metrics = lb.evaluate(tmp_path), {name: m.value for name, m in log.results.scores[0].metrics.items()}
    assert (len(report), list(report.breakdown("repeat"))) == (100, ["1", "2"])
    assert metrics["mean"] == pytest.approx(report.overall)
    assert {name: metrics[name] for name in lb.list_scorers("pro")} == pytest.approx(
        {name: figure.score for name, figure in report.breakdown("secondary_task").items()}
    )
