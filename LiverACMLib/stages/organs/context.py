"""What is believed so far of where every organ lies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...learning.maps import Maps
from ...learning.probes import NO_READOUTS, offsets_from
from ...scan.interpolate import interpolate
from ...scan.volume import HALF, Volume
from ...structures import Structure

READOUTS_PER_CLASS = 3
_LEAST_VOXELS = 20  # about 4 mL; a smaller find is no landmark
_SURE = 200  # the byte of probability above which a voxel tells an organ's brightness


@dataclass(frozen=True, eq=False)
class Claim:
    """In a box around one organ: the belief in it, and in any other."""

    organ: Structure
    own: Volume
    others: Volume


@dataclass(frozen=True, eq=False)
class Context:
    whole: Maps
    centre: np.ndarray  # of the body
    axes: np.ndarray
    maps: Mapping[str, Volume]  # by class, on one 6 mm grid

    def claim_of(self, organ: Structure, room_mm: float) -> Claim:
        own = self.maps[organ.name]
        box = own.grid.box_between(*own.bounds_above(core_of(own.voxels), room_mm) or own.grid.bounds)
        own, others = own.crop(box), [one.voxels[box] for name, one in self.maps.items() if name != organ.name]
        return Claim(organ, own, own.with_voxels(np.maximum.reduce([0 * own.voxels, *others])))

    def beside(self, names: Sequence[str], bytes_per_mm: float) -> np.ndarray:
        """Three readouts for each of these classes. Those of one that has not been found read HALF everywhere."""
        rows = [NO_READOUTS]
        for organ in map(self.maps.__getitem__, names):
            voxels = np.flatnonzero(organ.voxels >= HALF)
            centre = organ.grid.points(voxels).sum(axis=1) / max(len(voxels), 1)
            rows.append(offsets_from(centre, self.axes, bytes_per_mm if len(voxels) > _LEAST_VOXELS else 0))
        return np.vstack(rows)

    def brightness(self, name: str) -> float:
        """The median byte of an organ, which tells the contrast phase; 0 if it has not been found."""
        organ = self.maps[name]
        points = organ.grid.points(np.flatnonzero(organ.voxels > _SURE)[::5])
        return float(np.median(interpolate(self.whole.get("body"), points)[0])) if points.size else 0.0


def core_of(beliefs: np.ndarray) -> int:
    """The byte from which on a belief is of the organ's body, even where all are faint."""
    return min(HALF, int(beliefs.max(initial=0)) // 2)
