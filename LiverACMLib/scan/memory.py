"""Meet a lack of memory with an error that says so.

Under a limit such as `ulimit -v`, the libraries do not fail cleanly: OpenBLAS asks for its buffers again for ever,
Python waits for a thread that died while it started, and LLVM aborts. So the room is tried before they need it.
"""

import ctypes
import mmap
import os
import platform
import re
import sys
import traceback
from contextlib import ExitStack

# Address space in MB, as measured on Linux. Much of it is reserved and never used.
_READERS_MB, _COMPILER_MB, _WORK_MB = 400, 280, 200
_THREAD_MB = 110  # a stack, a heap of its own and a BLAS buffer
_PIECE_MB = 32  # a single large request could be refused for exceeding the RAM, which is not the question here
_SIGNS = re.compile(
    "MemoryError|bad_alloc|allocate memory|failed to map segment|start new thread|Unable to (create a|join) thread"
)

TOO_LITTLE = "There is too little memory; allow more (see `ulimit -v`), or use fewer --threads or --jobs."


def available_cores() -> int:
    """The cores that this process may use, which on a cluster is fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def require_room_to_start() -> None:
    """Call this before NumPy is imported."""
    # Each BLAS would reserve buffers for every core as it loads, though all work gives it one thread.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _require(_READERS_MB + _COMPILER_MB + _WORK_MB)


def require_room_to_work(voxels: int, threads: int | None) -> None:
    """Call this once the scan is read. The labels take a byte for each voxel."""
    compiler_mb = 0 if "numba" in sys.modules else _COMPILER_MB
    _require(compiler_mb + _WORK_MB + _THREAD_MB * (threads or available_cores()) + (voxels >> 20))


def hand_back() -> None:
    """Return to the system the freed memory that glibc keeps for later."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def is_lack_of_memory(error: BaseException) -> bool:
    """Whether that is behind the error, in any of the ways that libraries have of saying it."""
    return bool(_SIGNS.search("".join(traceback.format_exception(error, limit=0))))


def _require(megabytes: int) -> None:
    if sys.platform != "linux":  # only there does reserving cost nothing, and count against a limit
        return
    with ExitStack() as stack:
        try:
            for _ in range(0, megabytes, _PIECE_MB):
                stack.enter_context(mmap.mmap(-1, _PIECE_MB << 20, access=mmap.ACCESS_COPY))
        except OSError as error:
            raise MemoryError(TOO_LITTLE) from error
