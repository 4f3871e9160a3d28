"""The processes that `jobs` asks for."""

from __future__ import annotations

import os
import signal
import threading
from typing import TYPE_CHECKING

from lbmetrics.errors import ServiceError

if TYPE_CHECKING:
    from concurrent.futures import Executor

_MOST_AUTOMATIC_JOBS = 16
_SECONDS_THAT_REPAY_A_POOL = 0.5  # each process loads jieba's dictionary, and may have to start Python


class Workers:
    """A pool that starts when it is first needed. With `jobs=None` it has a process for each available core."""

    def __init__(self, jobs: int | None) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self.count, self._is_automatic = jobs or min(cores, _MOST_AUTOMATIC_JOBS), jobs is None
        self._pool: Executor | None = None

    def would_repay(self, seconds: float) -> bool:
        return self.count > 1 and seconds > (_SECONDS_THAT_REPAY_A_POOL if self._is_automatic else 0)

    @property
    def pool(self) -> Executor:
        if self._pool is None:
            from concurrent.futures import ProcessPoolExecutor

            self._pool = ProcessPoolExecutor(self.count, initializer=_start_worker)
        return self._pool

    def __enter__(self) -> Workers:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self._pool:
            from concurrent.futures import BrokenExecutor

            self._pool.shutdown(cancel_futures=True)
            if isinstance(error, BrokenExecutor):
                raise ServiceError(
                    "A worker process was killed, as happens when memory runs out. Try again with --jobs 1."
                ) from None


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which stops the pool
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A parent that is killed cannot stop its pool."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)
