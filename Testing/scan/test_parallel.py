import threading

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from LiverACMLib.scan.parallel import each, in_slabs, using_threads


@given(st.integers(0, 40), st.integers(1, 7))
def test_slabs_cover_the_range_once(length, threads):
    visits = []
    with using_threads(threads):
        in_slabs(lambda start, stop: visits.extend(range(start, stop)), length)
    assert sorted(visits) == list(range(length))


def test_work_runs_at_once_and_may_nest():
    meeting = threading.Barrier(3, timeout=60)

    def work(number):
        meeting.wait()
        return each(lambda factor: number * factor, [1, 2])

    with using_threads(3):
        assert np.array_equal(each(work, [1, 2, 3]), [[1, 2], [2, 4], [3, 6]])
