"""Nothing is lost, and nothing is left running, when things go wrong around the program."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import EXAMPLE, ROOT, cli, read_lines, write_lines

import lbmetrics as lb

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these use Linux's shell, signals and /proc")


def shell(command, folder):
    environment = {**os.environ, "PYTHON": sys.executable, "RUN": str(EXAMPLE), "PYTHONPATH": str(ROOT)}
    command = f'"$PYTHON" -m lbmetrics {command}'
    return subprocess.run(["bash", "-c", command], cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("redirection", ["/dev/stdout >> log", "/dev/fd/3 3>> log", "/dev/stderr 2>> log"])
def test_a_log_is_appended_to(tmp_path, redirection):
    (tmp_path / "log").write_text("earlier\n")
    assert shell(f'score "$RUN" --rows {redirection}', tmp_path).returncode == 0
    lines = (tmp_path / "log").read_text(encoding="utf-8").splitlines()
    assert lines[0] == "earlier"
    assert len([json.loads(line) for line in lines[1:51]]) == 50


def test_standard_input_is_never_overwritten(tmp_path):
    path = Path(shutil.copy(EXAMPLE, tmp_path / "c.jsonl"))
    assert shell("score - --rows c.jsonl < c.jsonl", tmp_path).returncode == 2
    assert path.read_bytes() == EXAMPLE.read_bytes()


def test_an_output_keeps_its_mode_and_may_be_written_twice(tmp_path):
    shutil.copy(EXAMPLE, tmp_path)
    first = cli("score", tmp_path, "--rows", rows := tmp_path / "rows.jsonl")
    rows.chmod(0o600)
    written = rows.read_bytes()
    assert cli("score", tmp_path, "--rows", rows) == first
    assert (rows.read_bytes(), rows.stat().st_mode & 0o777) == (written, 0o600)


@pytest.mark.parametrize("command", ["score - <&-", 'score "$RUN" >&-'])
def test_a_closed_stream_gets_one_line(tmp_path, command):
    outcome = shell(command, tmp_path)
    assert (outcome.returncode, outcome.stderr.count("\n")) == (2, 1)
    assert "is closed" in outcome.stderr


def test_warnings_stay_out_of_the_results_when_stderr_is_closed(tmp_path):
    assert json.loads(shell('score "$RUN" --format json 2>&-', tmp_path).stdout)["overall"] > 0


def test_a_huge_stored_score_is_refused():
    record = json.loads(lb.evaluate(EXAMPLE).to_json())
    record["rows"]["score"][0] = 1e308
    with pytest.raises(lb.InputError, match="damaged"):
        lb.Report.from_json(json.dumps(record))


def test_a_child_forked_while_jieba_loads_can_score():
    code = """if True:
        import os, signal, threading, lbmetrics as lb
        from lbmetrics.text import jieba_model
        holding, done = threading.Event(), threading.Event()
        def load():
            with jieba_model._LOADING:
                holding.set()
                done.wait()
        threading.Thread(target=load).start()
        holding.wait()
        if not os.fork():
            signal.alarm(100)
            os._exit(int(lb.score("multifieldqa_zh", "北京", "北京") != 1))
        done.set()
        raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0


def test_a_link_that_loops_is_read_once(tmp_path):
    (tmp_path / "run").mkdir()
    write_lines(tmp_path / "run" / "a.jsonl", read_lines(EXAMPLE))
    (tmp_path / "run" / "again").symlink_to(tmp_path)
    (tmp_path / "itself").symlink_to(tmp_path / "itself")
    assert list(lb.table(tmp_path).averages.values()) == [lb.evaluate(EXAMPLE).overall]


def test_a_tree_of_too_many_files_is_refused(tmp_path):
    for number in range(5001):
        (tmp_path / f"{number}.jsonl").touch()
    assert "5,000" in cli("table", tmp_path).err
