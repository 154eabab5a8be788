"""What the solvers ask of the computer: compiled code, threads and memory."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar, cast

import joblib
import numba
import psutil
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS before the thread pools are scanned)
from threadpoolctl import ThreadpoolController

Function = TypeVar("Function", bound=Callable[..., Any])

# Work is counted in multiply-adds of vectorised code.
_SHORTEST_TASK = 10**7
_LONGEST_TASK = 10**9  # Ctrl-C waits for a compiled call
_ALWAYS_FITS = 2**26


def compiled(function: Function) -> Function:
    """Compile `function` at its first call, free of the GIL, and keep the machine code on disk."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no directory is writable
        return cast(Function, numba.njit(**options)(function))


def thread_count() -> int:
    """Return as many threads as BLAS may use, so OMP_NUM_THREADS, joblib and threadpoolctl all bind us."""
    return int(min([_cores(), *(library.num_threads for library in _blas().lib_controllers)]))


def single_threaded_blas() -> AbstractContextManager[object]:
    """Hold BLAS, and with it `thread_count`, to one thread."""
    return cast(AbstractContextManager[object], _blas().limit(limits=1))


def in_parallel(task: Callable[[int, int], object], count: int, work: float) -> None:
    """Call `task(start, stop)` on ranges that cover 0…count, which hold `work` multiply-adds in all."""
    if work < 2 * _SHORTEST_TASK or count < 2:
        task(0, count)
        return
    threads = thread_count()
    parts = min(count, int(max(min(4 * threads, work / _SHORTEST_TASK), work / _LONGEST_TASK)))
    ranges = iter([(count * part // parts, count * (part + 1) // parts) for part in range(parts)])

    def drain() -> None:
        for first, last in ranges:
            task(first, last)

    # The caller works too, and takes over the share of any thread that a busy machine keeps waiting.
    helpers = [_pool(threads - 1, os.getpid()).submit(drain) for _ in range(min(threads, parts) - 1)]
    try:
        drain()
    finally:
        list(ranges)  # after Ctrl-C, leave the others nothing to start
        for helper in helpers:
            if not helper.cancel():
                helper.result()


def available_memory() -> int:
    """Return the bytes that can be allocated without swapping."""
    return int(psutil.virtual_memory().available)


def require_memory(size: float, what: str) -> None:
    """Refuse at once, with the size, if `what` needs more bytes than are available."""
    if size > _ALWAYS_FITS and size > (available := available_memory()):
        raise TooLarge(f"{what} needs {size / 1e9:,.1f} GB of memory; {available / 1e9:,.1f} GB is available")


class TooLarge(MemoryError, ValueError):
    """The problem does not fit in memory."""


_cores = cache(joblib.cpu_count)


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    # One for each process, because threads do not survive a fork.
    return ThreadPoolExecutor(threads, thread_name_prefix="svmr")
