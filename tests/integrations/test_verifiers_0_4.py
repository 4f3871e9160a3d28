import asyncio

import pytest
from support import EXAMPLE, needs, questions_and_replies, run_recipe, scores_by_id

pytestmark = pytest.mark.skipif(not needs("verifiers").__version__.startswith("0.4"), reason="needs verifiers 0.4")
QUESTIONS, REPLIES = questions_and_replies()


def traces(ask_judge):
    from verifiers.v1.graph import MessageNode
    from verifiers.v1.trace import AgentInfo, TraceTask

    recipe = run_recipe("verifiers 0.4", ask_judge=ask_judge, __name__=__name__)
    vf = recipe["vf"]
    for row in QUESTIONS:
        data = recipe["Question"](**row)
        node = MessageNode(message=vf.AssistantMessage(content=REPLIES[row["id"]]), sampled=True)
        task = TraceTask(type="LongBenchPro", data=data)
        yield (
            recipe["LongBenchPro"](data),
            vf.Trace[type(data)](
                task=task.model_dump(serialize_as_any=True), agent=AgentInfo(config=vf.AgentConfig()), nodes=[node]
            ),
        )


def test_scored_traces_and_their_log(tmp_path):
    from verifiers.v1.episode import Episode
    from verifiers.v1.utils.trace_store import write_episode

    scores = {}
    for task, trace in traces(lambda prompt: "**Yes**"):
        asyncio.run(task.score(trace))
        assert trace.reward == trace.rewards["judge_reward"].score == 1
        scores[task.data.id] = trace.rewards["task_metric_reward"].score
        write_episode(tmp_path, Episode[type(task.data)](task=trace.task, traces=[trace]))
    assert scores == scores_by_id(tmp_path, profile="reward") == scores_by_id(EXAMPLE, profile="reward")


def test_a_failed_judge_leaves_no_reward():
    task, trace = next(traces(lambda prompt: 1 / 0))
    with pytest.raises(Exception, match="The judge failed"):
        asyncio.run(task.score(trace))
    assert trace.rewards["judge_reward"] is None
