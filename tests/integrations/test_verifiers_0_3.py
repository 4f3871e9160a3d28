import asyncio

import pytest
from local_server import chat_reply, serving
from support import EXAMPLE, needs, questions_and_replies, read_lines, run_recipe, scores_by_id

vf = needs("verifiers")
pytestmark = pytest.mark.skipif(not vf.__version__.startswith("0.3"), reason="needs verifiers 0.3")
QUESTIONS, REPLIES = questions_and_replies()


def ask_judge(prompt):
    return "Hmm" if "T1.1-en" in prompt else "**Yes**" if "-zh" in prompt else "No"


def test_a_run_and_its_log(tmp_path, monkeypatch):
    monkeypatch.setenv("REPLAY_KEY", "none")
    env = run_recipe("verifiers 0.3", rows=QUESTIONS, ask_judge=ask_judge)["env"]
    with serving(lambda request: chat_reply(REPLIES[request["messages"][-1]["content"].split()[-1]])) as (url, _):
        client = vf.ClientConfig(api_base_url=url, api_key_var="REPLAY_KEY")
        asyncio.run(
            env.generate(
                env.get_dataset(), client, "replay", max_concurrent=4, results_path=tmp_path, save_results=True
            )
        )
    logged = {row["info"]["id"]: row for row in read_lines(tmp_path / "results.jsonl")}
    ours = {name: row["metrics"]["task_metric_reward"] for name, row in logged.items()}
    assert ours == scores_by_id(tmp_path, profile="reward") == scores_by_id(EXAMPLE, profile="reward")
    assert [logged[name]["reward"] for name in ("T2.1-zh", "T2.1-en")] == [1, 0]
    assert [name for name, row in logged.items() if row.get("error")] == ["T1.1-en"]
