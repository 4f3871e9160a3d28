"""The official OpenAI client against a server on loopback, with a real model behind its embeddings route."""

import asyncio
import contextlib
import json
import pickle
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from local_server import chat_reply, serving
from support import EXAMPLE, ROOT, SMALL_MODEL, cli, needs, run_recipe

import lbmetrics as lb
from lbmetrics.integrations import verl
from lbmetrics.integrations._clients import submit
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
    assert [len(request["input"]) for request in requests] == [16] * 3  # two faults, then every text of T4 at once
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


@contextlib.contextmanager
def keeping_alive(respond):
    """A server that keeps connections open, as real ones do. `respond` gives a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            status, reply = respond(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            body = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()


def refusal(message):
    return 400, {"error": {"message": message}}


def picky(request):
    texts = request["input"]
    if not all(texts):
        return refusal("input cannot be an empty string")
    if max(map(len, texts)) > 200:
        return refusal("This model's maximum context length is 50 tokens")
    if "forbidden" in texts:
        return refusal("the input was filtered")
    return 200, {"data": [{"index": i, "embedding": [len(text), 1]} for i, text in enumerate(texts)]}


def test_an_asynchronous_client_can_be_called_synchronously_again_and_again():
    async def inside_a_loop():
        return [judge("?", "A", "A"), await judge.acall("?", "A", "A")]

    with keeping_alive(lambda request: (200, chat_reply("Yes"))) as url:
        client = openai.AsyncOpenAI(base_url=url, api_key=KEY, max_retries=0, timeout=5)
        judge = Judge(client, "m")
        assert [judge("?", "A", "A") for _ in range(4)] + asyncio.run(inside_a_loop()) == [1] * 6
        submit(client.close()).result()


@pytest.mark.parametrize("echo", [KEY, "s***cret", "Bearer abc"])
def test_a_refusal_gives_its_reason_but_not_the_key(echo):
    with keeping_alive(lambda request: refusal(f"{echo} sent too many tokens")) as url:
        with pytest.raises(lb.ServiceError, match=r"HTTP 400: \*\*\* sent too many tokens"):
            Judge(openai.OpenAI(base_url=url, api_key=KEY), "m")("?", "A", "A")
        with pytest.raises(lb.ServiceError, match=r"HTTP 400: \*\*\* sent too many tokens"):
            ServerEmbedder(url, "m", api_key=KEY).encode(["a"])


def test_one_long_or_empty_text_does_not_end_the_run(caplog):
    with keeping_alive(picky) as url:
        short, empty, (cut_to, _) = ServerEmbedder(url, "m").encode(["cat", "", "a" * 5000])
        with pytest.raises(lb.ServiceError, match="the input was filtered"):
            ServerEmbedder(url, "m").encode(["cat", "forbidden"])
    assert (short, empty) == ([3, 1], [0, 0])
    assert 196 <= cut_to <= 200
    assert "cut to fit" in caplog.text


def test_verl_takes_a_servers_address(embed, monkeypatch):
    monkeypatch.setenv("LBMETRICS_API_KEY", "mine")
    with serving(embed) as (url, requests):
        for reply in ("one cat", "the cat"):
            assert verl.compute_score("T4.1", reply, ["a cat"], embedder="official", embedder_url=url)["score"] > 0
    assert sorted(text for request in requests for text in request["input"]) == ["a cat", "one cat", "the cat"]
    assert (requests[0]["model"], requests[0]["authorization"]) == ("Qwen/Qwen3-Embedding-8B", "Bearer mine")
