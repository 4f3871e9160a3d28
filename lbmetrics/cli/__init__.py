"""The command line: its process, exit codes and Ctrl-C. The commands themselves are in `commands.py`."""

from __future__ import annotations

import _thread
import argparse
import atexit
import gc
import io
import os
import shlex
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from typing import NoReturn, cast

from lbmetrics.base.threads import Interrupts
from lbmetrics.base.version import __version__
from lbmetrics.errors import InputError, ServiceError

_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def _parser(first_word: str) -> argparse.ArgumentParser:
    from lbmetrics.cli.commands import COMMANDS

    parser = argparse.ArgumentParser(
        prog="lbmetrics", description="Score predictions on LongBench and other long-context benchmarks."
    )
    parser.add_argument("--version", action="version", version=f"lbmetrics {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in [first_word] if first_word in COMMANDS else COMMANDS:  # adding every command's flags slows the start
        add_flags, summary = COMMANDS[name]
        add_flags(commands.add_parser(name, help=summary))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit code: 0, 1 for a failed check, 2 after an error message, or 130 on Ctrl-C.

    Without `argv` it takes over the process, which should then end. A program that goes on passes `argv`.
    """
    try:
        if argv is not None:
            return _exit_code(argv)
        gc.set_threshold(100_000)  # the process is short, so sweeping its modules for cycles is wasted time
        atexit.register(gc.freeze)
        return _until_ctrl_c(lambda: _exit_code(sys.argv[1:]))
    except KeyboardInterrupt:
        return _INTERRUPTED


def _exit_code(words: Sequence[str]) -> int:
    from lbmetrics.cli.output import say  # the library loads only now, when the process has been set up for that

    try:
        if sys.stdout is None:
            raise InputError("Standard output is closed. Send it to a file, or to /dev/null.")
        return _run(_parser(words[0] if words else "").parse_args(words))
    except BrokenPipeError:
        _abandon_stdout()
        return _PIPE_CLOSED
    except (InputError, ServiceError) as error:
        say(f"error: {error}")
    except OSError as error:
        say(f"error: {error.filename or 'standard output'}: {error.strerror}. Check the path and the free space.")
        _abandon_stdout()
    except MemoryError:
        say("error: out of memory. Score the run in shards, with --format json, and then score those reports.")
    return 2


def _run(arguments: argparse.Namespace) -> int:
    from lbmetrics.cli.options import scoring_flags
    from lbmetrics.cli.output import say

    try:
        return int(arguments.run(arguments) or 0)
    except InputError as error:
        if error.code != "several_runs":
            raise
        # Each line of the message ends with a command, which needs the options that this one was given.
        flags = shlex.join(scoring_flags(arguments))
        first, *others = (f"{line} {flags}".rstrip() for line in str(error).split("\n"))
        for line in (f"error: {first}", *others):
            say(line)
        return 2


def _abandon_stdout() -> None:
    """Python would try to flush it once more at exit, and print a traceback."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


# Python raises `KeyboardInterrupt` in whatever code is running. A finalizer drops it, and a library that is loading may
# print it and raise another error in its place. So we note that Ctrl-C was pressed, whatever its exception does.

_SECONDS_BETWEEN_REPEATS = 0.1


def _until_ctrl_c(command: Callable[[], int]) -> int:
    """The command's exit code. After a Ctrl-C the process should end: stderr stays silent, and Ctrl-C ignored."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not is_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return command()  # Ctrl-C is not ours to handle, as in a shell's background job
    was_pressed = False
    has_ended = threading.Event()

    def stop(number: int, frame: object) -> NoReturn:
        nonlocal was_pressed
        if not was_pressed:
            was_pressed = True
            sys.stderr = io.StringIO()  # any error from now on is only an effect of stopping
            threading.Thread(target=_repeat_ctrl_c, args=(has_ended,), daemon=True).start()
        raise KeyboardInterrupt

    try:
        signal.signal(signal.SIGINT, stop)
        with Interrupts():  # which keeps the repeats out of the clean-up
            code = command()
    except BaseException:
        if not was_pressed:
            raise
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN if was_pressed else signal.default_int_handler)
        has_ended.set()
    return _INTERRUPTED if was_pressed else code


def _repeat_ctrl_c(has_ended: threading.Event) -> None:
    """In case the exception was dropped, and the command went on."""
    while not has_ended.wait(_SECONDS_BETWEEN_REPEATS):
        if sys.platform == "win32":
            _thread.interrupt_main()
        else:  # only a real signal wakes a call that is blocked
            signal.pthread_kill(cast(int, threading.main_thread().ident), signal.SIGINT)
