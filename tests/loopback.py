"""Runs a command in a new network namespace that has loopback alone, so that it can reach no other host.

python tests/loopback.py python -m pytest tests/formats/test_browser.py
"""

import os
import socket
import struct
import subprocess
import sys

UNSHARE = ["unshare", "--map-root-user", "--net"]
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def interfaces():
    return [name for _, name in socket.if_nameindex()]


def is_isolated():
    return interfaces() == ["lo"]


def isolated(*command):
    """The command line that runs `command` in a namespace of its own."""
    return [*UNSHARE, sys.executable, __file__, "--inside", *map(str, command)]


def obstacle():
    """Why no such namespace can be made here, or None if one can."""
    try:
        trial = subprocess.run(isolated("true"), capture_output=True, text=True)
    except OSError as error:
        cause = error
    else:
        if trial.returncode == 0:
            return None
        cause = trial.stderr.strip()
    return f"no network namespace with loopback alone can be made here: {cause}"


def _run_inside(command):
    import fcntl  # absent on Windows, where the tests still import this file

    if not is_isolated():
        sys.exit(f"the namespace has these interfaces: {', '.join(interfaces())}")
    with socket.socket() as handle:  # loopback starts down
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    print("network interfaces:", *interfaces(), file=sys.stderr, flush=True)
    os.execvpe(command[0], command, {**os.environ, "HF_HUB_OFFLINE": "1"})  # models come from the cache


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            sys.exit(__doc__)
        case ["--inside", *command]:
            _run_inside(command)
        case command:
            if reason := obstacle():
                sys.exit(reason)
            os.execvp(UNSHARE[0], isolated(*command))
