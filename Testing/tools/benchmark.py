"""Time each stage, the whole of `segment` and the whole command, in turn with a peer's command.

A peer is a command line with {input} and {output} in it. If it ends by printing a JSON object of seconds, the keys
given with --peer-stages are summed as its time in memory.
"""

import argparse
import contextlib
import itertools
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil

from LiverACMLib import segment
from LiverACMLib.scan.source import read_source

# Run from a small process of its own: a child's peak memory starts from its parent's, and ours holds a scan.
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - started, peak / 1e6)
"""


def run_command(words, scan):
    """Seconds, peak MB, and the last line printed."""
    with tempfile.TemporaryDirectory() as folder:
        output = str(Path(folder, "labels.nii.gz"))
        words = [word.replace("{input}", str(scan)).replace("{output}", output) for word in words]
        printed = subprocess.run(
            [sys.executable, "-c", _MEASURE, *words], check=True, stdout=subprocess.PIPE, text=True
        )
    *_, last, measured = ["", *printed.stdout.splitlines()]
    return *map(float, measured.split()), last


def time_stages(image, model):
    marks = [("check", time.perf_counter())]
    segment(image, model=model, progress=lambda stage: marks.append((stage, time.perf_counter())))
    marks.append(("", time.perf_counter()))
    stages = defaultdict(float)
    for (stage, start), (_, end) in itertools.pairwise(marks):
        stages[f"  {stage} s"] += end - start
    return {"in memory s": marks[-1][1] - marks[0][1], **stages}


def measure(scan, options):
    """The median of each figure over the rounds; ours and the peer's alternate, so both meet the same load."""
    image = read_source(scan).image
    ours = [sys.executable, "-m", "LiverACMLib", "segment", "{input}", "-o", "{output}"]
    ours += ["--model", str(options.model)] if options.model else []
    rounds = []
    for _ in range(options.repeats + 1):
        figures = {"slices": image.GetDepth(), **time_stages(image, options.model)}
        figures["command s"], figures["command MB"], _ = run_command(ours, scan)
        if options.peer:
            figures["peer command s"], figures["peer command MB"], last = run_command(shlex.split(options.peer), scan)
            if options.peer_stages:
                figures["peer in memory s"] = sum(json.loads(last)[key] for key in options.peer_stages)
        rounds.append(figures)
    medians = {name: statistics.median(figures[name] for figures in rounds[1:]) for name in rounds[0]}  # 0 warms up
    for door in "in memory", "command":
        if f"peer {door} s" in medians:
            medians[f"speed-up {door}"] = medians[f"peer {door} s"] / medians[f"{door} s"]
    return medians


def measure_batch(scans, count, model):
    """Run `liveracm batch` on `count` links to the scans, and watch the memory of all its processes."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scans").mkdir()
        for number, scan in zip(range(count), itertools.cycle(scans)):
            Path(folder, "scans", f"{number:04}-{scan.name}").symlink_to(scan.resolve())
        command = [sys.executable, "-m", "LiverACMLib", "batch", f"{folder}/scans", "-o", f"{folder}/out"]
        started, used_mb = time.perf_counter(), []
        batch = psutil.Popen(command + (["--model", str(model)] if model else []), stderr=subprocess.DEVNULL)
        while batch.poll() is None:
            with contextlib.suppress(psutil.Error):
                used_mb.append(sum(each.memory_info().rss for each in [batch, *batch.children()]) / 1e6)
            time.sleep(0.05)
        per_hour = 3600 * count / (time.perf_counter() - started)
    peaks = [f"{part.max():.0f}" for part in np.array_split(np.array(used_mb), 4)]
    print(f"batch of {count}: {per_hour:.0f} scans an hour; peak MB in each quarter of the run: {', '.join(peaks)}")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, nargs="+")
    parser.add_argument("--peer", metavar="COMMAND")
    parser.add_argument("--peer-stages", metavar="KEY", nargs="+")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--batch", type=int, metavar="COUNT", help="also run a batch of so many repeats of the scans")
    options = parser.parse_args(arguments)
    columns = [measure(scan, options) for scan in options.scans]
    print(f"{'':20}", *(f"{f'{scan.parent.name}/{scan.name}'[-26:]:>26}" for scan in options.scans))
    for name in dict.fromkeys(itertools.chain(*columns)):
        print(f"{name:20}", *(f"{column.get(name, 0):26.{3 if name.endswith(' s') else 1}f}" for column in columns))
    if options.batch:
        measure_batch(options.scans, options.batch, options.model)


if __name__ == "__main__":
    main()
