"""Time each stage, the whole of `segment` and the whole command, in turn with a peer's command.

A peer is a command line with {input} and {output} in it. If it ends by printing a JSON object of seconds, the keys
given with --peer-stages are summed as its time in memory.
"""

import argparse
import contextlib
import itertools
import json
import re
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import SimpleITK as sitk

from LiverACMLib.scan.source import read_source
from Testing.tools.doors import other_doors, slicer_door, start_up, worklist_doors
from Testing.tools.timing import LIVERACM, run_command, time_stages


def run_peer(command, scan, folder):
    words = [word.replace("{input}", str(scan)) for word in shlex.split(command)]
    return run_command([word.replace("{output}", str(folder / "peer.nii.gz")) for word in words])


def measure(scan, folder, options):
    """Our median over the rounds, and each peer's best; they alternate, so that all meet the same load."""
    image = read_source(scan).image
    ours = [*LIVERACM, "segment", scan, "-o", folder / "labels.nii.gz", "--overwrite"]
    ours += ["--model", options.model] if options.model else []
    everything = {"organs": "all", "layers": "all"} if options.every_door else {}
    time_stages(image, model=options.model, **everything)  # to warm up
    rounds = []
    for _ in range(options.repeats):
        seconds, shares = time_stages(image, model=options.model)
        figures = {"slices": image.GetDepth(), "scan MB": sitk.GetArrayViewFromImage(image).nbytes / 1e6}
        figures |= {"in memory s": seconds} | {f"  {stage} %": share for stage, share in shares.items()}
        figures["  on one thread s"] = time_stages(image, model=options.model, threads=1)[0]
        figures["command s"], figures["command MB"], _ = run_command(ours)
        if options.peer:
            figures["peer command s"], figures["peer command MB"], last = run_peer(options.peer, scan, folder)
            if options.peer_stages:
                figures["peer in memory s"] = sum(json.loads(last)[key] for key in options.peer_stages)
        if options.second_peer:
            figures["second peer command s"], _, _ = run_peer(options.second_peer, scan, folder)
        rounds.append(figures | (other_doors(scan, image, folder, figures) if options.every_door else {}))
    medians = {name: statistics.median(figures[name] for figures in rounds) for name in rounds[0]}
    medians |= {name: min(figures[name] for figures in rounds) for name in medians if "peer" in name}
    medians |= slicer_door(scan) if options.every_door else {}
    for name in list(medians):
        door = re.search("(in memory|command) s$", name)
        if door and not re.search("peer|floor", name) and f"peer {door[0]}" in medians:
            medians[f"speed-up {name.removesuffix(' s')}"] = medians[f"peer {door[0]}"] / medians[name]
    return medians


def with_ten_times_the_slices(scan, path):
    sitk.WriteImage(sitk.Expand(read_source(scan).image, [1, 1, 10]), path)
    return path


def measure_batch(scans, count, model, options):
    """Run `liveracm batch` on `count` links to the scans, and watch the memory of all its processes."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "scans").mkdir()
        for number, scan in zip(range(count), itertools.cycle(scans)):
            Path(folder, "scans", f"{number:04}-{scan.name}").symlink_to(scan.resolve())
        command = [*LIVERACM, "batch", f"{folder}/scans", "-o", f"{folder}/out", *options]
        started, used_mb = time.perf_counter(), []
        batch = psutil.Popen(command + (["--model", str(model)] if model else []), stderr=subprocess.DEVNULL)
        while batch.poll() is None:
            with contextlib.suppress(psutil.Error):
                used_mb.append(sum(each.memory_info().rss for each in [batch, *batch.children()]) / 1e6)
            time.sleep(0.05)
        per_hour = 3600 * count / (time.perf_counter() - started)
        for name, seconds in worklist_doors(Path(folder, "out")).items():
            print(f"{name:36}", f"{seconds:20.3f}")
    peaks = [f"{part.max():.0f}" for part in np.array_split(np.array(used_mb), 4)]
    print(f"batch of {count}: {per_hour:.0f} scans an hour; peak MB in each quarter of the run: {', '.join(peaks)}")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scans", type=Path, nargs="+")
    parser.add_argument("--peer", metavar="COMMAND")
    parser.add_argument("--peer-stages", metavar="KEY", nargs="+")
    parser.add_argument("--second-peer", metavar="COMMAND", help="timed as a whole command only")
    parser.add_argument(
        "--every-door", action="store_true", help="also DICOM, Slicer, outputs, organs, layers, start-up"
    )
    parser.add_argument("--tenfold", type=Path, metavar="SCAN", help="add this scan with ten times its slices")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--batch", type=int, metavar="COUNT", help="also run a batch of so many repeats of the scans")
    parser.add_argument("--batch-layers", action="store_true", help="with all layers")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        tenfold = (
            [with_ten_times_the_slices(options.tenfold, Path(scratch, "tenfold.nii.gz"))] if options.tenfold else []
        )
        scans = [*options.scans, *tenfold]
        columns = [measure(scan, Path(tempfile.mkdtemp(dir=scratch)), options) for scan in scans]
    print(f"{'':36}", *(f"{f'{scan.parent.name}/{scan.name}'[-20:]:>20}" for scan in scans))
    for name in dict.fromkeys(itertools.chain(*columns)):
        print(f"{name:36}", *(f"{column.get(name, 0):20.{3 if name.endswith(' s') else 2}f}" for column in columns))
    for name, seconds in start_up(options.scans[0]).items() if options.every_door else ():
        print(f"{name:36}", f"{seconds:20.3f}")
    if options.batch:
        measure_batch(options.scans, options.batch, options.model, ["--layers", "all"] * options.batch_layers)


if __name__ == "__main__":
    main()
