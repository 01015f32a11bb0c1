"""Map a function over tasks on threads, in order, with BLAS held to one thread."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

from joblib import effective_n_jobs
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

Task = TypeVar("Task")
Result = TypeVar("Result")

# A new thread starts from these defaults, so work inside a task is serial and silent.
_threads: ContextVar[int] = ContextVar("threads", default=1)
_verbose: ContextVar[bool] = ContextVar("verbose", default=False)


@contextmanager
def workers(n_jobs: int | None, verbose: bool | int = False) -> Iterator[None]:
    """Set threads and progress bars for a block. None and False keep the enclosing setting."""
    threads = _threads.set(_threads.get() if n_jobs is None else effective_n_jobs(n_jobs))
    bars = _verbose.set(bool(verbose) or _verbose.get())
    try:
        yield
    finally:
        _threads.reset(threads)
        _verbose.reset(bars)


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (the controller sees only libraries that are loaded)

    return ThreadpoolController().select(user_api="blas")


class _SingleThreadedBlas:
    """BLAS's thread count is global, so overlapping maps share one limit and the last lifts it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._holders = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._limit = _blas().limit(limits=1)
            self._holders += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._limit.restore_original_limits()


single_threaded_blas = _SingleThreadedBlas()


def progress(results: Iterable[Result], total: int, label: str | None) -> Iterable[Result]:
    """Show a bar on standard error while `results` is consumed, if bars are on."""
    if label is None or total < 2 or not _verbose.get():
        return results
    return tqdm(results, total=total, desc=label, leave=False)


def ordered_map(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    label: str | None = None,
    *,
    eager: bool = False,
) -> Iterator[Result]:
    """Yield `function(task)` in order. Unless `eager`, only a few results wait for the consumer."""
    threads = min(_threads.get(), len(tasks))
    ahead = len(tasks) if eager else 2 * threads
    results = _on_threads(function, tasks, threads, ahead) if threads > 1 else map(function, tasks)
    with single_threaded_blas:
        yield from progress(results, len(tasks), label)


def _on_threads(
    function: Callable[[Task], Result], tasks: Sequence[Task], threads: int, ahead: int
) -> Iterator[Result]:
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(pool.submit(function, task))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
