"""Run kernels on all cores, with results that do not depend on how many there are.

Kernels release the GIL and run on an ordinary thread pool. Numba's own `prange` is not used: depending on the
platform, its threading layer aborts the process after a fork or when two threads segment at once.
"""

import functools
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

import numba
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Value = TypeVar("Value")

# A pool's own threads see the default, so work that is already parallel runs its inner loops in place.
_pool: ContextVar[tuple[ThreadPoolExecutor | None, int]] = ContextVar("pool", default=(None, 1))
_native_pools = functools.cache(ThreadpoolController)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the result beside the source or, if that is read-only, in the user's cache."""
    compiler = functools.partial(numba.njit, function, nogil=True, error_model="numpy")
    try:
        return compiler(cache=True)
    except RuntimeError:  # neither can be written, as in a container without a home
        return compiler()


def is_compiled(sentinel: Any) -> bool:
    """False on the first call after an install, judging by whether a kernel that does nothing is in numba's cache."""
    if sentinel.signatures:
        return True
    sentinel()
    return bool(sentinel.stats.cache_hits)


def available_cores() -> int:
    """The cores that this process may use, which on a cluster is fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def using_threads(count: int | None = None) -> Iterator[None]:
    """Let `each` and `in_slabs` use `count` threads (all cores by default), with one BLAS thread in each."""
    count = count or available_cores()
    pool = ThreadPoolExecutor(count) if count > 1 else None
    token = _pool.set((pool, count))
    try:
        with _native_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        _pool.reset(token)
        if pool:
            pool.shutdown(cancel_futures=True)


def each(function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    """Apply `function` to the items in parallel and return the values in order."""
    pool, _ = _pool.get()
    return list(pool.map(function, items) if pool else map(function, items))


def in_slabs(loop: Callable[..., None], length: int, *arguments: object) -> None:
    """Call `loop(start, stop, *arguments)` in parallel on ranges that together cover `range(length)`."""
    _, threads = _pool.get()
    count = max(1, min(length, threads))
    each(lambda slab: loop(length * slab // count, length * (slab + 1) // count, *arguments), range(count))
