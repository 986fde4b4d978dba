"""Group slices into scans, never mixing two phases."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from .frames import Frame, Series

LEAST_SLICES = 8
SAME_PLACE_MM = 0.05
_PAUSE_SECONDS = 45  # slabs taken further apart than this are in different phases
_MOST_OVERLAP_MM = 30  # of two passes that are one scan

Frames = Sequence[Frame]
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Stack:
    """The slices of one scan. `phase` numbers it from 1 where its series holds several, and is 0 otherwise."""

    frames: tuple[Frame, ...]
    phase: int

    @property
    def series(self) -> Series:
        return self.frames[0].series

    @property
    def suffix(self) -> str:
        return f"/{self.phase}" if self.phase else ""

    @property
    def name(self) -> str:
        """As `--series` takes it."""
        return self.series.uid + self.suffix

    @property
    def length_mm(self) -> float:
        return float(np.ptp(heights(self.frames)))

    @property
    def step_mm(self) -> float:
        return self.length_mm / (len(self.frames) - 1)

    @property
    def reach_mm(self) -> tuple[float, float]:
        """From feet to head, whichever way the slices are cut."""
        first = self.frames[0]
        sides = first.axes[1::-1, 2] * first.spacing * self.series.shape
        levels = [frame.position[2] for frame in self.frames]
        return min(levels) + sides.clip(max=0).sum(), max(levels) + sides.clip(min=0).sum()


def heights(frames: Frames) -> np.ndarray:
    return np.array([frame.position for frame in frames]) @ frames[0].axes[2]


def find_stacks(frames: Frames, copies_apart: bool = False) -> list[Stack]:
    """Every scan of at least LEAST_SLICES. With `copies_apart`, a series that lies in two folders counts twice."""
    stacks = []
    for series in grouped(frames, lambda frame: frame.series.uid):
        folders = grouped(series, lambda frame: frame.file.folder)
        for copy in folders if copies_apart and len(_joined(folders)) > 1 else [series]:
            unique = {(f.uid, f.index, f.position, f.instance, f.acquisition): f for f in copy}.values()
            parts = [
                part
                for alike in _alike(sorted(unique, key=lambda frame: (frame.instance, frame.index)))
                for acquisition in _by_acquisition(alike)
                for part in _by_sweep(acquisition)
                if _is_scan(part)
            ]
            stacks += [Stack(tuple(part), number if len(parts) > 1 else 0) for number, part in enumerate(parts, 1)]
    return stacks


def grouped(items: Sequence[_Item], key: Callable[[_Item], Hashable]) -> list[list[_Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _alike(frames: Frames) -> list[list[Frame]]:
    """Slices of one size, direction and content, give or take the rounding in their headers."""
    groups: list[list[Frame]] = []
    for frame in frames:
        for group in groups:
            first = group[0]
            pairs = zip(first.orientation + first.spacing, frame.orientation + frame.spacing, strict=True)
            same = first.series.shape == frame.series.shape and first.series.content == frame.series.content
            if same and all(abs(a - b) < 2e-3 for a, b in pairs):
                group.append(frame)
                break
        else:
            groups.append([frame])
    return groups


def _is_scan(frames: Frames) -> bool:
    return bool(np.count_nonzero(np.diff(np.sort(heights(frames))) > SAME_PLACE_MM) + 1 >= LEAST_SLICES)


def _paused(first: Frames, second: Frames) -> bool:
    before, after = first[-1].seconds, second[0].seconds
    if before is None or after is None:
        return False
    return abs(after - before) > _PAUSE_SECONDS and _is_scan(first) and _is_scan(second)


def _joined(slabs: Sequence[Frames], pauses_part: bool = False) -> list[list[Frame]]:
    """Join slabs in turn. One that goes over the same ground again starts a scan.

    Neighbours may share a slice or two. Two long passes may share a few more, which are taken from the first.
    """
    normal = slabs[0][0].axes[2]
    scans: list[list[Frame]] = [[]]
    low, high = np.inf, -np.inf
    for slab in slabs:
        levels = np.array([frame.position for frame in slab]) @ normal
        shared = (levels > low - SAME_PLACE_MM) & (levels < high + SAME_PLACE_MM)
        paused = bool(scans[-1]) and _paused(scans[-1], slab)
        overlaps = shared.sum() > min(2, len(slab) // 2)
        if overlaps and not paused and _continues(levels, low, high):
            slab = list(itertools.compress(slab, ~shared))
        elif overlaps or (pauses_part and paused):
            scans.append([])
            low, high = np.inf, -np.inf
        scans[-1] += slab
        low, high = min(low, levels.min()), max(high, levels.max())
    return scans


def _continues(levels: np.ndarray, low: float, high: float) -> bool:
    overlap = min(high, levels.max()) - max(low, levels.min())
    return bool(overlap <= min(_MOST_OVERLAP_MM, min(high - low, np.ptp(levels)) / 3))


def _by_acquisition(frames: Frames) -> list[list[Frame]]:
    """Some scanners number each phase, and others each turn of the gantry."""
    slabs = grouped(sorted(frames, key=lambda frame: frame.acquisition), lambda frame: frame.acquisition)
    return _joined(slabs, pauses_part=True)


def _by_sweep(frames: Frames) -> list[list[Frame]]:
    """Phases that share an acquisition number show as the table going over the same ground again."""
    steps = np.diff(heights(frames))
    steps = np.sign(steps) * (np.abs(steps) > SAME_PLACE_MM)
    starts, heading = [0], 0.0
    for index, step in enumerate(steps):
        if heading * step < 0:
            turned_on_the_spot = steps[index - 1] == 0
            starts.append(index if turned_on_the_spot else index + 1)
            heading = step if turned_on_the_spot else 0.0
        else:
            heading = heading or step
    sweeps = [frames[start:stop] for start, stop in itertools.pairwise([*starts, len(frames)])]
    whole = [sweep for sweep in sweeps if _is_scan(sweep)]
    # Instance numbers that are merely shuffled make many short sweeps, and say nothing.
    return _joined(whole) if len(whole) > 1 and sum(map(len, whole)) > 0.9 * len(frames) else [list(frames)]
