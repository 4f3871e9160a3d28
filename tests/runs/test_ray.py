"""`score_columns` on a real local Ray."""

import select
import socket

import pytest
from support import EXAMPLE, needs, read_lines

import lbmetrics as lb

ROWS = read_lines(EXAMPLE)
ROWS[4]["prediction"] = None


@pytest.fixture
def ray(monkeypatch, tmp_path):
    """A cluster that talks to loopback alone."""
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on Linux too, this keeps Ray on loopback
    # Even with usage statistics off, Ray asks cloud metadata services where it runs, unless this file exists.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    # Should another release make such requests, they end at this socket and fail the test.
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
        ray = needs("ray")
        ray.init("local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1", object_store_memory=2**28)
        yield ray
        ray.shutdown()
        assert not select.select([proxy], [], [], 0)[0], "Ray tried to reach another host"


def test_map_batches(ray):
    scored = ray.data.from_items(ROWS).map_batches(lambda batch: {**batch, **lb.score_columns(batch)}).take_all()
    assert {row["id"]: row["score"] for row in scored} == {row["id"]: row["score"] for row in lb.evaluate(ROWS).rows()}
    bare = ray.data.from_items(ROWS).map_batches(lb.score_columns, fn_kwargs={"profile": "robust"}).take_all()
    assert sorted(row["score"] for row in bare) == sorted(lb.evaluate(ROWS, "robust").scores)
