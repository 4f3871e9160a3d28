import csv
import io
import os
import subprocess
import sys
import time

import pytest
from support import EXAMPLE, cli, read_lines, write_lines

import lbmetrics as lb
from lbmetrics.base import files
from lbmetrics.cli import main

COMMAND = [sys.executable, "-m", "lbmetrics"]
posix_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices and limits")


def test_the_example_covers_every_task_in_both_languages(tmp_path):
    outcome = cli("score", EXAMPLE, "--rows", tmp_path / "rows.jsonl")
    rows = read_lines(tmp_path / "rows.jsonl")
    assert (outcome.code, len({(row["task"], row["language"]) for row in rows})) == (0, 50)
    assert [row["id"] for row in rows] == [row["id"] for row in read_lines(EXAMPLE)]
    assert f"{100 * lb.evaluate(EXAMPLE).overall:.2f}" in outcome.out
    assert "warning" in outcome.err
    assert "warning" not in outcome.out


def test_csv_holds_fractions():
    first = next(csv.DictReader(io.StringIO(cli("score", EXAMPLE, "--format", "csv").out)))
    assert float(first["score"]) == lb.evaluate(EXAMPLE).overall


def test_catalogues():
    assert [task["name"] for task in cli("tasks", "--format", "json").json["tasks"]] == list(lb.list_scorers())
    assert "rouge_failure=repair" in cli("profiles").out


@pytest.mark.parametrize(
    "arguments",
    [["nowhere"], [EXAMPLE, "--set", "profile=x"], [EXAMPLE, "--jobs", "0"], [EXAMPLE, "--rows", "nowhere/rows.jsonl"]],
)
def test_bad_input_exits_with_2(arguments):
    outcome = cli("score", *arguments)
    assert (outcome.code, outcome.out, outcome.err[:7]) == (2, "", "error: ")


@pytest.mark.parametrize("flag", ["--rows", "--html"])
def test_an_input_is_never_overwritten(tmp_path, flag):
    path = write_lines(tmp_path / "run.jsonl", read_lines(EXAMPLE))
    assert "is an input" in cli("score", tmp_path, flag, path).err
    assert read_lines(path) == read_lines(EXAMPLE)


def test_an_interrupt_leaves_the_old_file(tmp_path):
    def parts():
        yield "new"
        raise KeyboardInterrupt

    path = tmp_path / "out"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        files.write_text(path, parts())
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_standard_input():
    done = subprocess.run([*COMMAND, "score", "-", "--format", "json"], input=EXAMPLE.read_bytes(), capture_output=True)
    assert lb.Report.from_json(done.stdout) == lb.evaluate(EXAMPLE)


@posix_only
def test_a_closed_pipe_and_a_full_disk(tmp_path):
    import resource

    def run(*more, **options):
        done = subprocess.run([*COMMAND, "score", EXAMPLE, *more], stderr=subprocess.PIPE, text=True, **options)
        assert "Traceback" not in done.stderr
        return done.returncode

    reader, writer = os.pipe()
    os.close(reader)
    assert run(stdout=writer) == 141
    os.close(writer)
    with open("/dev/full", "w") as full:
        assert run(stdout=full) == 2
    small = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))}
    assert run("--rows", tmp_path / "rows.jsonl", env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}, **small) == 2
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("is_terminal", "seconds"), [(True, 1.2), (True, 0), (False, 1.2)])
def test_a_progress_bar_is_drawn_for_long_work_on_a_terminal(monkeypatch, is_terminal, seconds):
    class Stream(io.StringIO):
        def isatty(self):
            return is_terminal

    class SlowInput(io.BytesIO):
        """Its rows take that long to arrive, by a clock that otherwise stands still."""

        def readinto(self, buffer):
            now[0] = seconds
            return super().readinto(buffer)

    now = [0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(SlowInput(EXAMPLE.read_bytes()))))
    monkeypatch.setattr(sys, "stderr", stream := Stream())
    assert main(["score", "-", "--jobs", "1"]) == 0
    assert ("Scored 50 rows" in stream.getvalue()) == (is_terminal and seconds > 1)


def test_score_loads_nothing_that_only_other_commands_need():
    program = "import sys, lbmetrics.cli; lbmetrics.cli.main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", program, "score", EXAMPLE, "--quiet"], capture_output=True, text=True)
    assert done.stdout
    ours = ("mini", "analysis", "results.tables", "results.page", "results.cards", "formats.plot", "formats.markup")
    assert not {"rich", "jinja2", "matplotlib", *(f"lbmetrics.{name}" for name in ours)} & set(done.stderr.split())
