"""Time the command line beside that of release 0.3.0, as whole processes, and check that their scores are equal.

Usage: python benchmarks/against_release.py DATA [SWEEP ...], in a git clone. A SWEEP is a folder of your own v1 runs.
"""

import itertools
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT, RELEASE = Path(__file__).parents[1], "92641cb"
TURNS, COPIES = 7, 6
LONG_REPLY_WORDS, SHARE_OF_SHORT_REPLIES_CHANGED = 40, 0.4
# A go-between, since on Linux a child's peak memory starts from its parent's.
MEASURED = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"""


def write_sweep(real_runs, target):
    """Copies of each real run. As between a sweep's methods, every long reply differs, and so do many short ones."""
    chance = random.Random(0)
    for run, copy in itertools.product(real_runs, range(COPIES)):
        (folder := target / f"{run.name}_{128 << copy}").mkdir(parents=True)
        for path in run.glob("*.jsonl"):
            rows = list(map(json.loads, path.read_bytes().splitlines()))
            for row in rows:
                is_long = len(row["pred"].split()) > LONG_REPLY_WORDS or len(row["pred"].encode()) > 300
                if is_long or chance.random() < SHARE_OF_SHORT_REPLIES_CHANGED:
                    row["pred"] = f"w{copy} {row['pred']}"
            (folder / path.name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def finished(package, *arguments):
    environment = {**os.environ, "PYTHONPATH": str(package), "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-c", MEASURED, sys.executable, "-m", "lbmetrics", *arguments]
    return subprocess.run(command, env=environment, cwd=package, capture_output=True, check=True)


def scores(package, arguments):
    result = json.loads(finished(package, *arguments, "--format", "json").stdout)
    if "runs" in result:
        return sorted(list(run["scores"].values()) for run in result["runs"].values())
    return result["rows"]["score"]


def measured(package, arguments):
    """The seconds, and the peak megabytes of the largest process."""
    started = time.perf_counter()
    done = finished(package, *arguments)
    return time.perf_counter() - started, int(done.stderr.split()[-1]) / 1024


def race(name, release, *arguments):
    """The two take turns, so that both meet the same noise. Comparing the scores first also warms the caches."""
    if scores(ROOT, arguments) != scores(release, arguments):
        sys.exit(f"{name}: the scores differ")
    turns = [[measured(package, arguments) for package in (ROOT, release)] for _ in range(TURNS)]
    ours, theirs = ([statistics.median(turn[side][n] for turn in turns) for n in (0, 1)] for side in (0, 1))
    ratio = statistics.median(theirs[0] / ours[0] for ours, theirs in turns)
    print(
        f"{name:34} {ours[0]:6.2f} s {theirs[0]:6.2f} s {ratio:5.2f}x {ours[1]:5.0f} MB {theirs[1]:5.0f} MB", flush=True
    )


if __name__ == "__main__":
    data, *sweeps = (Path(path).resolve() for path in sys.argv[1:])
    real_runs = sorted((data / "v1").glob("*-*"))
    with tempfile.TemporaryDirectory() as scratch:
        release, archive, sweep = (Path(scratch, name) for name in ("release", "release.tar", "sweep"))
        subprocess.run(["git", "archive", "-o", archive, RELEASE, "lbmetrics"], cwd=ROOT, check=True)
        shutil.unpack_archive(archive, release)
        write_sweep(real_runs, sweep)
        print(f"{'Medians':34} {'now':>8} {'0.3.0':>8} {'speed':>6} {'now':>8} {'0.3.0':>8}")
        race("The README's example", release, "score", ROOT / "docs" / "example.jsonl")
        race("One v1 run", release, "score", data / "v1" / "qwen3-8b")
        race("One Pro run", release, "score", data / "pro" / "model-a")
        race(f"The {len(real_runs)} real v1 runs", release, "table", *real_runs)
        race(f"A sweep of {COPIES * len(real_runs)} runs made from them", release, "table", sweep)
        for own in sweeps:
            race(own.name, release, "table", own)
