"""A full disk, for the length of a block."""

from contextlib import contextmanager

import pytest


@contextmanager
def disk_full_at(size):
    """No file of this process can grow beyond `size` bytes, as under `ulimit -f`."""
    resource = pytest.importorskip("resource", reason="needs POSIX limits")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
