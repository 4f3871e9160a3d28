"""The command line: a thin layer over the library. Each command is one module with `add_to` and `run`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence

from lbmetrics.base.version import __version__
from lbmetrics.cli import audit, catalogue, compare, explain, mini, score
from lbmetrics.cli.output import say
from lbmetrics.errors import InputError, ServiceError

_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE


def _parser() -> argparse.ArgumentParser:

    parser = argparse.ArgumentParser(prog="lbmetrics", description="Score predictions on the LongBench family.")
    parser.add_argument("--version", action="version", version=f"lbmetrics {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in (score, compare, audit, explain, mini, catalogue):
        command.add_to(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and give its exit code: 0, 2 for bad input, or 1 for a gap that `audit` cannot explain."""

    try:
        arguments = _parser().parse_args(argv)
        return int(arguments.run(arguments) or 0)
    except KeyboardInterrupt:
        return _INTERRUPTED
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


def _abandon_stdout() -> None:
    """Python would try to flush it once more at exit, and print a traceback."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
