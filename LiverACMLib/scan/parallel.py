"""Run kernels on all cores, with results that do not depend on how many there are.

Kernels release the GIL and run on an ordinary thread pool. Numba's own `prange` is not used: depending on the
platform, its threading layer aborts the process after a fork or when two threads segment at once.
"""

import collections
import functools
import operator
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from threadpoolctl import ThreadpoolController

from .memory import available_cores
from .sources_digest import sources_digest

Item = TypeVar("Item")
Value = TypeVar("Value")

# Work that is already parallel sees the default, and so runs its inner loops in place.
_pool: ContextVar[tuple[ThreadPoolExecutor | None, int]] = ContextVar("pool", default=(None, 1))
_LEAST_SHARED = 200_000  # a simple filter of fewer voxels is over before another thread has woken
_native_pools = functools.cache(ThreadpoolController)


class _QuickCache(FunctionCache):
    """Numba's own first imports all that it could need to compile, which takes as long as finding a liver does."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile on first use, and keep the result beside the source or, if that is read-only, in the user's cache."""
    # Numba notices a change only in the kernel's own file, yet compiles in the kernels and constants of others.
    # It names its cache after the function, so a new name is a fresh cache.
    function.__qualname__ += f"_{sources_digest(function.__module__)}"
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    with suppress(RuntimeError):  # neither can be written, as in a container without a home
        compiled._cache = _QuickCache(function)
    return compiled


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A part of a kernel, which is compiled into each kernel that calls it. It cannot make arrays."""
    # Without numba's runtime, no references to its arrays are counted, which threads would have to take turns at.
    return numba.njit(function, error_model="numpy", forceinline=True, no_cpython_wrapper=True, _nrt=False)


def is_compiled(sentinel: Any) -> bool:
    """False on the first call after an install, judging by whether a kernel that does nothing is in numba's cache."""
    if sentinel.signatures:
        return True
    sentinel()
    return bool(sentinel.stats.cache_hits)


def _limit_blas() -> Any:
    return _native_pools().limit(limits=1, user_api="blas")


class _OneBlasThread:
    """The limit is the whole process's, so of calls that overlap, the first sets it and the last lifts it.

    Only the thread that set it may lift it, so a thread of its own does both.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                keeper, held = self._limit.enter_context(ThreadPoolExecutor(1)), ExitStack()
                keeper.submit(lambda: held.enter_context(_limit_blas())).result()
                self._limit.callback(keeper.submit, held.close)
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.close()


_one_blas_thread = _OneBlasThread()


@contextmanager
def using_threads(count: int | None = None) -> Iterator[None]:
    """Let `each` and `in_slabs` use `count` threads (all cores by default), with one BLAS thread in each."""
    count = count or available_cores()
    pool = ThreadPoolExecutor(count - 1) if count > 1 else None
    token = _pool.set((pool, count))
    try:
        with _one_blas_thread, _limit_blas():  # the second is for a BLAS that has a limit for each thread
            yield
    finally:
        _pool.reset(token)
        if pool:
            pool.shutdown(cancel_futures=True)


def each(function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    """Apply `function` to the items in parallel and return the values in order.

    The caller works too, and each thread takes the next item as it comes free: waking one costs more than many a task.
    """
    (pool, threads), waiting = _pool.get(), collections.deque(enumerate(items))
    if not pool or len(waiting) < 2:
        return [function(item) for _, item in waiting]
    values: list[Any] = [None] * len(waiting)
    errors: dict[int, BaseException] = {}

    def work() -> None:
        with suppress(IndexError):  # nothing is left
            while not errors:
                index, item = waiting.popleft()
                try:
                    values[index] = function(item)
                except BaseException as error:
                    errors[index] = error

    helpers, token = [pool.submit(work) for _ in range(min(threads, len(values)) - 1)], _pool.set((None, 1))
    try:
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    finally:
        waiting.clear()
        _pool.reset(token)
    if errors:
        raise errors[min(errors)]  # the one that a single thread would have met
    return values


def together(*tasks: Callable[[], Any]) -> list[Any]:
    """The values of different tasks that would each keep only one core busy."""
    return each(operator.call, tasks)


def in_slabs(loop: Callable[..., object], length: int, *arguments: object, voxels: int = _LEAST_SHARED) -> None:
    """Call `loop(start, stop, *arguments)` on the parts of `range(length)`, in parallel unless `voxels` are few."""
    count = max(1, min(length, _pool.get()[1])) if voxels >= _LEAST_SHARED else 1
    each(lambda slab: loop(length * slab // count, length * (slab + 1) // count, *arguments), range(count))
