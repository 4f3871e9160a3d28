"""Calling servers and asynchronous code from a synchronous caller."""

from __future__ import annotations

import asyncio
import functools
import os
import re
import threading
from collections.abc import Awaitable, Mapping
from concurrent.futures import Future
from typing import TypeVar

from lbmetrics.base.threads import ProcessLock

# Running asynchronous code for a synchronous caller.

T = TypeVar("T")
_STARTING = ProcessLock()


@functools.cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One for each process, since a forked child does not get the thread."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="lbmetrics-loop", daemon=True).start()
    return loop


def submit(work: Awaitable[T]) -> Future[T]:
    """The loop stays open: `asyncio.run` would close it under the connections that a client keeps for its next call."""

    async def awaited() -> T:
        return await work

    with _STARTING:
        loop = _loop(os.getpid())
    return asyncio.run_coroutine_threadsafe(awaited(), loop)


# Describing a failed call without giving away the key.

_ABOUT_THE_REQUEST = (400, 404, 413, 422)
_LIKE_A_KEY = re.compile(r"\bBearer\s+\S+|\bsk-\S+")


def reason(error: Exception) -> str:
    """The server's own words, which may quote the key."""
    body = getattr(error, "body", None)
    return str((body.get("message") if isinstance(body, Mapping) else None) or body or error)


def failure(error: Exception, client: object = None) -> str:
    """Servers echo keys, whole or in part, so their words are given only where the request itself was at fault."""
    status = getattr(error, "status_code", None)
    if status and status not in _ABOUT_THE_REQUEST:
        return f"HTTP {status}"
    text = f"HTTP {status}: {reason(error)}" if status else f"{type(error).__name__}: {error}"
    key = getattr(client, "api_key", None)
    # Any six characters of the key, or the last four, which masked keys keep.
    parts = {key[-4:], *(key[at : at + 6] for at in range(len(key) - 5))} if isinstance(key, str) and key else set()
    words = _LIKE_A_KEY.sub("***", text[:2000]).split()
    return " ".join("***" if any(part in word for part in parts) else word for word in words)[:300]
