import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_info

from LiverACMLib.scan.parallel import each, in_slabs, using_threads


@given(st.integers(0, 40), st.integers(1, 7))
def test_slabs_cover_the_range_once(length, threads):
    visits = []
    with using_threads(threads):
        in_slabs(lambda start, stop: visits.extend(range(start, stop)), length)
    assert sorted(visits) == list(range(length))


@given(st.sets(st.integers(0, 19), min_size=1), st.integers(1, 4))
def test_the_error_is_the_one_that_a_single_thread_meets(failing, threads):
    def work(number):
        if number in failing:
            raise IndexError(number)

    with using_threads(threads), pytest.raises(IndexError, match=f"^{min(failing)}$"):
        each(work, range(20))


def test_work_runs_at_once_and_may_nest():
    meeting = threading.Barrier(3, timeout=60)

    def work(number):
        meeting.wait()
        return each(lambda factor: number * factor, [1, 2])

    with using_threads(3):
        assert np.array_equal(each(work, [1, 2, 3]), [[1, 2], [2, 4], [3, 6]])


def test_calls_that_overlap_give_the_host_its_blas_threads_back():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    before, second = blas_threads(), using_threads(1)
    with ThreadPoolExecutor(1) as other_thread:
        with using_threads(1):
            other_thread.submit(second.__enter__).result()
        assert 1 in blas_threads()
        other_thread.submit(second.__exit__, None, None, None).result()
    assert blas_threads() == before


def test_a_cached_kernel_follows_a_change_in_a_file_that_it_calls(tmp_path, pytestconfig):
    def value_and_hits(step):
        (tmp_path / "own/steps.py").write_text(f"STEP = {step}\n")
        code = f"import sys; sys.path.append({str(tmp_path)!r}); from own.outer import twice as f"
        command = [sys.executable, "-B", "-c", f"{code}; print(f(), len(f.stats.cache_hits))"]
        return subprocess.check_output(command, cwd=pytestconfig.rootpath, text=True).split()

    (tmp_path / "own").mkdir()
    start = "from LiverACMLib.scan.parallel import kernel\n"
    (tmp_path / "own/inner.py").write_text(start + "from .steps import (\n STEP)\n@kernel\ndef once(): return STEP")
    (tmp_path / "own/outer.py").write_text(start + "from . import inner\n@kernel\ndef twice(): return 2 * inner.once()")
    assert [value_and_hits(step) for step in (1, 1, 2)] == [["2", "0"], ["2", "1"], ["4", "0"]]
