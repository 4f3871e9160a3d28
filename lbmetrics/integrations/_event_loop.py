"""Running asynchronous code for a synchronous caller."""

from __future__ import annotations

import asyncio
import functools
import os
import threading
from collections.abc import Awaitable
from concurrent.futures import Future
from typing import TypeVar

from lbmetrics.base.locks import ProcessLock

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
