"""Over-segment by 5-D mean-shift on position, intensity and the atlas prior, with a uniform kernel.

The prior keeps a region from running on into a heart or a stomach that is as bright as the liver. Searches start from
every second voxel along each axis, and each voxel joins the nearest of the modes that they reach.
"""

from dataclasses import dataclass

import numpy as np

from ...scan.parallel import in_slabs, kernel
from ...scan.volume import Volume

# The kernel's half-widths: voxels, then bytes of the CT (about 20 HU) and of the prior.
RADIUS = 2
INTENSITY_BANDWIDTH = 14
PRIOR_BANDWIDTH = 40
MAX_SHIFTS = 5
SEED_STEP = 2

_VOXELS_PER_SAMPLE = 20  # the paper's 5 %, rounded up so that every region has one


@dataclass(frozen=True, eq=False)
class Regions:
    """Regions as flat voxel indices, and the sample of each that is classified in its place."""

    voxels: np.ndarray
    region_of_voxel: np.ndarray
    samples: np.ndarray
    region_of_sample: np.ndarray

    def means(self, sampled: np.ndarray) -> np.ndarray:
        """From a value for each sample, the mean of each region."""
        return np.bincount(self.region_of_sample, sampled) / np.bincount(self.region_of_sample)

    def paint(self, values: np.ndarray, like: Volume) -> Volume:
        """A volume with each region's byte in its voxels, and zero outside all regions."""
        out = np.zeros(like.voxels.size, np.uint8)
        out[self.voxels] = values[self.region_of_voxel]
        return like.with_voxels(out)


def over_segment(ct: Volume, prior: Volume, inside: np.ndarray) -> Regions:
    """Split the voxels of the mask `inside` into regions."""
    modes = find_modes(ct.voxels, prior.voxels, inside)
    voxels = np.flatnonzero(inside).astype(np.int32)
    nearest, distances = np.empty(len(voxels), np.int32), np.empty(len(voxels), np.float32)
    in_slabs(_join_nearest, len(voxels), voxels, ct.voxels, prior.voxels, modes, nearest, distances)
    region_of_voxel = np.cumsum(np.bincount(nearest) > 0, dtype=np.int32)[nearest] - 1
    # A region is sampled at its most typical voxels, which needs no random numbers.
    order = np.argsort(region_of_voxel + distances / (1 + np.float64(distances.max(initial=0))))
    sizes = np.bincount(region_of_voxel)
    rank = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    chosen = order[rank % _VOXELS_PER_SAMPLE == 0]
    return Regions(voxels, region_of_voxel, voxels[chosen], region_of_voxel[chosen])


def find_modes(ct: np.ndarray, prior: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """For each cell of SEED_STEP³ voxels, the (z, y, x, intensity, prior) where a search from it ends.

    A cell with no voxel inside gets a mode too far away for any voxel to join.
    """
    modes = np.full((*(-(-length // SEED_STEP) for length in ct.shape), 5), -1e4, np.float32)
    in_slabs(_shift, len(modes), ct, prior, inside, modes)
    return modes


@kernel
def _shift(start: int, stop: int, ct: np.ndarray, prior: np.ndarray, inside: np.ndarray, modes: np.ndarray) -> None:
    depth, height, width = ct.shape
    for k in range(start, stop):
        for j in range(modes.shape[1]):
            for i in range(modes.shape[2]):
                z, y, x, seeded = 0, 0, 0, False
                for corner in range(SEED_STEP**3):
                    z = min(k * SEED_STEP + corner // SEED_STEP**2, depth - 1)
                    y = min(j * SEED_STEP + corner // SEED_STEP % SEED_STEP, height - 1)
                    x = min(i * SEED_STEP + corner % SEED_STEP, width - 1)
                    seeded = inside[z, y, x]
                    if seeded:
                        break
                if seeded:
                    _climb(ct, prior, z, y, x, modes[k, j, i])


@kernel
def _climb(ct: np.ndarray, prior: np.ndarray, z: int, y: int, x: int, mode: np.ndarray) -> None:
    """Move the window to the mean of what it holds, rounded to whole voxels and bytes, until it stays."""
    depth, height, width = ct.shape
    level, belief = int(np.int64(ct[z, y, x])), int(np.int64(prior[z, y, x]))  # signed, for the differences
    for _ in range(MAX_SHIFTS):
        count = sum_z = sum_y = sum_x = sum_level = sum_belief = 0
        for k in range(max(z - RADIUS, 0), min(z + RADIUS + 1, depth)):
            for j in range(max(y - RADIUS, 0), min(y + RADIUS + 1, height)):
                before = count
                for offset in range(-RADIUS, RADIUS + 1):
                    i = min(max(x + offset, 0), width - 1)
                    at = np.uint32(k), np.uint32(j), np.uint32(i)
                    by_level, by_belief = ct[at] - level, prior[at] - belief
                    held = int(
                        (i == x + offset) & (abs(by_level) <= INTENSITY_BANDWIDTH) & (abs(by_belief) <= PRIOR_BANDWIDTH)
                    )
                    count += held
                    sum_x += held * i
                    sum_level += held * by_level
                    sum_belief += held * by_belief
                sum_z += (count - before) * k
                sum_y += (count - before) * j
        if count == 0:
            return
        mode[0], mode[1], mode[2] = sum_z / count, sum_y / count, sum_x / count
        mode[3], mode[4] = level + sum_level / count, belief + sum_belief / count
        moved = int(mode[0] + 0.5), int(mode[1] + 0.5), int(mode[2] + 0.5), int(mode[3] + 0.5), int(mode[4] + 0.5)
        if moved[:3] == (z, y, x) and abs(moved[3] - level) <= 1:
            return
        z, y, x, level, belief = moved


@kernel
def _join_nearest(
    start: int, stop: int, voxels: np.ndarray, ct: np.ndarray, prior: np.ndarray, modes: np.ndarray,
    nearest: np.ndarray, distances: np.ndarray,
) -> None:  # fmt: skip
    """Among the modes of a voxel's own cell and the 26 around it, the nearest in units of bandwidth."""
    _, height, width = ct.shape
    cells_z, cells_y, cells_x, _ = modes.shape
    for n in range(start, stop):
        z, y, x = voxels[n] // (height * width), voxels[n] // width % height, voxels[n] % width
        level, belief = np.float32(ct[z, y, x]), np.float32(prior[z, y, x])
        best, best_cell = np.float32(np.inf), 0
        for k in range(max(z // SEED_STEP - 1, 0), min(z // SEED_STEP + 2, cells_z)):
            for j in range(max(y // SEED_STEP - 1, 0), min(y // SEED_STEP + 2, cells_y)):
                for offset in range(-1, 2):
                    i = min(max(x // SEED_STEP + offset, 0), cells_x - 1)
                    mode = modes[np.uint32(k), np.uint32(j), np.uint32(i)]
                    dz, dy, dx = mode[0] - np.float32(z), mode[1] - np.float32(y), mode[2] - np.float32(x)
                    by_level = (mode[3] - level) * np.float32(RADIUS / INTENSITY_BANDWIDTH)
                    by_belief = (mode[4] - belief) * np.float32(RADIUS / PRIOR_BANDWIDTH)
                    distance = dz * dz + dy * dy + dx * dx + by_level * by_level + by_belief * by_belief
                    best_cell = (k * cells_y + j) * cells_x + i if distance < best else best_cell
                    best = min(best, distance)
        nearest[n], distances[n] = best_cell, best
