"""One Ctrl-C ends a command quietly and cleanly, wherever it falls. `runs/test_workers.py` presses it among workers."""

import os
import select
import signal
import subprocess
import sys
from contextlib import suppress
from textwrap import indent

import pytest
from support import EXAMPLE, ROOT

from lbmetrics.base.threads import Interrupts

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="these use POSIX signals and terminals")
# A shell starts its background jobs with Ctrl-C ignored, and the tests may be one.
START = """
import signal, sys, time
from lbmetrics import InputError, cli
signal.signal(signal.SIGINT, signal.default_int_handler)
def ctrl_c(*_):
    signal.raise_signal(signal.SIGINT)
"""


def run(program, *arguments):
    command = [sys.executable, "-c", START + program, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=60, check=False)


FATES = {
    "raised": "ctrl_c()",
    "dropped by a finalizer": "type('Lock', (), {'__del__': ctrl_c})()",
    "wrapped by Python": "type('Owner', (), {'field': type('Field', (), {'__set_name__': ctrl_c})()})",
    "swallowed": "try: ctrl_c()\nexcept BaseException: pass",
    "taken for a missing package": "try: ctrl_c()\nexcept BaseException: pass\nraise InputError('Run: pip install')",
    "printed and replaced, as by an extension that loads NumPy": (
        "try: ctrl_c()\nexcept BaseException: sys.excepthook(*sys.exc_info())\nraise ImportError"
    ),
}


@pytest.mark.parametrize("fate", FATES)
def test_the_command_ends_whatever_becomes_of_the_exception(fate):
    program = f"""
def endless(arguments):
    try:
{indent(FATES[fate], 8 * " ")}
        time.sleep(999)
    finally:
        print("cleaned up")
cli._run = endless
sys.exit(cli.main())"""
    done = run(program, "tasks")
    assert (done.returncode, done.stdout, done.stderr) == (130, "cleaned up\n", "")


def test_a_long_clean_up_is_finished():
    program = """
def slow_to_stop(arguments):
    try:
        ctrl_c()
    finally:
        try:
            raise OSError
        except OSError:
            ctrl_c()
            time.sleep(0.35)
        print("cleaned up")
cli._run = slow_to_stop
sys.exit(cli.main())"""
    done = run(program, "tasks")
    assert (done.returncode, done.stdout, done.stderr) == (130, "cleaned up\n", "")


def test_nothing_interrupts_pythons_exit_or_a_program_that_goes_on():
    program = """
cli._run = ctrl_c
code = cli.main()
ctrl_c()
signal.signal(signal.SIGINT, signal.default_int_handler)
time.sleep(0.35)
print(code)"""
    assert run(program, "tasks").stdout == "130\n"


# The name of a function, which of its calls, and the lines of the files that may be left.
PLACES = {
    "in the finalizer of an import's lock": ("cb", 100, ([], [50])),
    "while a file is half written": ("_row_lines", 25, ([],)),
}


@pytest.mark.parametrize("place", PLACES)
def test_ctrl_c_within_a_real_command(tmp_path, place):
    program = """
name, calls_left = sys.argv.pop(1), int(sys.argv.pop(1))
def at_each_call(frame, event, _):
    global calls_left
    calls_left -= event == "call" and frame.f_code.co_name == name
    if not calls_left:
        sys.setprofile(None)
        ctrl_c()
sys.setprofile(at_each_call)
sys.exit(cli.main())"""
    name, call, may_be_left = PLACES[place]
    done = run(program, name, call, "score", EXAMPLE, "--quiet", "--rows", tmp_path / "rows.jsonl")
    assert (done.returncode, done.stderr) == (130, "")
    assert [len(path.read_bytes().splitlines()) for path in tmp_path.iterdir()] in may_be_left


def test_a_program_that_calls_the_command_keeps_its_ctrl_c():
    program = """
from concurrent.futures import ThreadPoolExecutor
assert cli.main() == ThreadPoolExecutor().submit(cli.main).result() == 0
cli._run = ctrl_c
assert cli.main(["profiles"]) == 130
try:
    ctrl_c()
except KeyboardInterrupt:
    print("still ours", file=sys.stderr)"""
    done = run(program, "profiles")
    assert (done.returncode, done.stderr) == (0, "still ours\n")


def test_the_terminal_gets_its_cursor_back():
    program = """
from lbmetrics.cli import output
def with_a_bar(arguments):
    with output.progress_bar() as update:
        time.sleep(1.1)  # long enough to get a bar
        update(1, 0.5)
        ctrl_c()
cli._run = with_a_bar
sys.exit(cli.main())"""
    screen, terminal = os.openpty()
    command = [sys.executable, "-c", START + program, "tasks"]
    environment = {**os.environ, "TERM": "xterm"}
    done = subprocess.run(command, cwd=ROOT, stderr=terminal, env=environment, timeout=60, check=False)
    shown = b""
    while select.select([screen], [], [], 0.2)[0]:
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert done.returncode == 130
    assert b"\x1b[?25h" in shown.partition(b"Scored 1 rows")[2]


@pytest.fixture
def interrupts():
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with Interrupts() as entered:
        yield entered
    assert signal.signal(signal.SIGINT, handler) is signal.default_int_handler


def test_none_is_raised_while_it_is_held_back_or_during_the_clean_up(interrupts):
    steps = []
    try:
        with interrupts.held_back():
            signal.raise_signal(signal.SIGINT)
            steps.append("held")
    except KeyboardInterrupt:
        signal.raise_signal(signal.SIGINT)
        steps.append("cleaned up")
    assert steps == ["held", "cleaned up"]


def test_a_program_can_be_interrupted_again_after_a_lost_ctrl_c(interrupts):
    with suppress(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
