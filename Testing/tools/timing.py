"""Time a command, or the stages of a call."""

import itertools
import subprocess
import sys
import time
from collections import defaultdict

from LiverACMLib import segment

LIVERACM = [sys.executable, "-m", "LiverACMLib"]

# Run from a small process of its own: a child's peak memory starts from its parent's, and ours holds a scan.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.run(sys.argv[1:]).returncode
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(status, time.perf_counter() - started, peak / 1e6)
"""


def run_command(words, status=0, environment=None):
    """Seconds, peak MB, and the last line printed."""
    command = [sys.executable, "-c", _MEASURE, *map(str, words)]
    printed = subprocess.run(command, check=True, capture_output=True, text=True, env=environment)
    *_, last, measured = ["", *printed.stdout.splitlines()]
    ended_with, seconds, peak_mb = map(float, measured.split())
    if ended_with != status:
        raise RuntimeError(printed.stderr)
    return seconds, peak_mb, last


def seconds_for(function):
    started = time.perf_counter()
    function()
    return time.perf_counter() - started


def time_stages(image, **settings):
    """The seconds of one `segment`, and each stage's share of them in per cent."""
    marks = [("check", time.perf_counter())]
    result = segment(image, progress=lambda stage: marks.append((stage, time.perf_counter())), **settings)
    result.headline()  # the layers' volumes and verdicts are worked out when they are first asked for
    marks.append(("", time.perf_counter()))
    seconds, shares = marks[-1][1] - marks[0][1], defaultdict(float)
    for (stage, start), (_, end) in itertools.pairwise(marks):
        shares[stage] += 100 * (end - start) / seconds
    return seconds, shares
