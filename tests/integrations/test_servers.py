"""The official OpenAI client against a server on loopback, with a real model behind its embeddings route."""

import asyncio
import pickle
import traceback

import pytest
from local_server import chat_reply, serving
from support import EXAMPLE, ROOT, SMALL_MODEL, cli, needs, run_recipe

import lbmetrics as lb
from lbmetrics.integrations.embedding_server import ServerEmbedder
from lbmetrics.integrations.judge import Judge

openai, sentence_transformers = needs("openai"), needs("sentence_transformers")
KEY = "sk-" + "secret"


@pytest.fixture(scope="module")
def model():
    return sentence_transformers.SentenceTransformer(SMALL_MODEL)


@pytest.fixture
def embed(model):
    def respond(request):
        data = [{"index": i, "embedding": vector} for i, vector in enumerate(model.encode(request["input"]).tolist())]
        return {"data": data[::-1]}  # out of order

    return respond


def test_scores_equal_the_local_models_after_retries(model, embed, monkeypatch):
    monkeypatch.chdir(ROOT)
    with serving(embed, [429, 500]) as (url, requests):
        report = run_recipe("An embedding server", url=url, key=KEY)["report"]
    assert report.scores == pytest.approx(lb.evaluate(EXAMPLE, embedder=model).scores, abs=1e-5)
    assert [len(request["input"]) for request in requests] == [8] * 4
    assert KEY not in report.to_json()


def test_the_command_line_sends_only_its_own_key(embed, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with serving(embed) as (url, requests):
        assert "embedder:small|" in cli("score", EXAMPLE, "--embedder", "small", "--embedder-url", url).out
        monkeypatch.setenv("LBMETRICS_API_KEY", "mine")
        cli("score", EXAMPLE, "--embedder", "small", "--embedder-url", url)
    assert {request["authorization"] for request in requests} == {"Bearer no-key", "Bearer mine"}


@pytest.mark.parametrize(
    ("faults", "calls"),
    [
        ([500] * 9, 2),
        ([401], 1),
        (["slow"] * 9, 2),
        ([lambda reply: {"data": reply["data"][:1]}], 1),
        ([lambda reply: {"data": reply["data"][:1] * 2}], 1),
        ([lambda reply: "busy"], 1),
    ],
)
def test_failures_are_bounded_errors_without_the_key(embed, faults, calls):
    with serving(embed, faults) as (url, requests):
        timeout = 0.2 if "slow" in faults else 30
        embedder = pickle.loads(pickle.dumps(ServerEmbedder(url, "small", api_key=KEY, retries=1, timeout=timeout)))
        with pytest.raises(lb.ServiceError) as caught:
            lb.score("T4.1", "a", ["b"], embedder=embedder)
    assert len(requests) == calls
    assert KEY not in "".join(traceback.format_exception(caught.value)) + repr(embedder)


def test_the_judge():
    with serving(lambda request: chat_reply("**Yes**"), [429, 500]) as (url, requests):
        assert run_recipe("The judge", url=url, key=KEY)["verdict"] == 1
        assert asyncio.run(Judge(openai.AsyncOpenAI(base_url=url, api_key=KEY), "m").acall("?", "A", "A")) == 1
    assert "Which city?" in requests[0]["messages"][0]["content"]


@pytest.mark.parametrize("faults", [[500] * 3, [lambda reply: {"choices": []}], [lambda reply: chat_reply(None)]])
def test_a_failed_judge_is_an_error(faults):
    with serving(lambda request: chat_reply("No"), faults) as (url, _), pytest.raises(lb.ServiceError) as caught:
        Judge(openai.OpenAI(base_url=url, api_key=KEY), "m")("?", "A", "A")
    assert KEY not in "".join(traceback.format_exception(caught.value))
