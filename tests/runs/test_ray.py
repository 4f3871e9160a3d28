"""`score_columns` on a real local Ray.

When Ray starts, it can ask cloud metadata addresses where it runs. So the test never starts it in pytest's process: it
runs this file as a script, in a network namespace that has loopback alone.
"""

import os
import select
import socket
import subprocess
import sys
from pathlib import Path

import loopback
import pytest
from support import EXAMPLE, ROOT, needs, read_json, read_lines, scores_by_id, write_lines

import lbmetrics as lb

ROWS = read_lines(EXAMPLE)
ROWS[4]["prediction"] = None


def score_on_ray():
    interfaces = loopback.interfaces()
    if interfaces != ["lo"]:
        sys.exit(f"Ray must not start beside these interfaces: {interfaces}")
    # The namespace stops any request. This socket also notices one, so that a release that makes them fails the test.
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        os.environ.update(http_proxy=address, https_proxy=address, no_proxy="127.0.0.1,localhost")
        import ray

        ray.init("local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1", object_store_memory=2**28)
        try:
            rows = ray.data.from_items(ROWS)
            scored = rows.map_batches(lambda batch: {**batch, **lb.score_columns(batch)}).take_all()
            bare = rows.map_batches(lb.score_columns, fn_kwargs={"profile": "robust"}).take_all()
        finally:
            ray.shutdown()
        return {
            "interfaces": interfaces,
            "made_requests": bool(select.select([proxy], [], [], 0)[0]),
            "scored": {row["id"]: float(row["score"]) for row in scored},
            "bare": sorted(float(row["score"]) for row in bare),
        }


def test_map_batches(tmp_path):
    needs("ray")  # importing it starts nothing
    if reason := loopback.obstacle():
        pytest.skip(reason)
    # Even with usage statistics off, Ray asks the metadata addresses, unless this file is in the home folder.
    (tmp_path / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    settings = {
        "HOME": str(tmp_path),
        "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")]),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this keeps Ray on loopback
    }
    command = loopback.isolated(sys.executable, __file__, tmp_path / "result.json")
    subprocess.run(command, env={**os.environ, **settings}, check=True, timeout=400)
    assert read_json(tmp_path / "result.json") == {
        "interfaces": ["lo"],
        "made_requests": False,
        "scored": scores_by_id(ROWS),
        "bare": sorted(lb.evaluate(ROWS, "robust").scores),
    }


if __name__ == "__main__":
    write_lines(Path(sys.argv[1]), [score_on_ray()])
