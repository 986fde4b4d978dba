"""Images in the forms that cross the pipe between Slicer and the worker."""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from LiverACMLib.scan.volume import Grid, Volume


def patch(voxels: np.ndarray, corner: Any = (0, 0, 0)) -> Volume:
    """A part of an image, placed by the (k, j, i) index of its first voxel."""
    return Volume(voxels, Grid(voxels.shape, np.ones(3), np.array(corner, float)))


def pack(volume: Volume) -> dict[str, Any]:
    """As JSON, for bytes that come in long runs, such as labels. Counting the runs first makes zlib much faster."""
    flat, grid = np.ascontiguousarray(volume.voxels, np.uint8).ravel(), volume.grid
    ends = np.append(np.flatnonzero(flat[1:] != flat[:-1]), flat.size - 1)
    runs = np.array([flat[ends], np.diff(ends, prepend=-1)], "<u4")
    text = base64.b64encode(zlib.compress(runs.data, 1)).decode()
    return {"shape": list(grid.shape), "spacing": grid.spacing.tolist(), "origin": grid.origin.tolist(), "runs": text}


def stamp_of(*packed: Any) -> str:
    return hashlib.sha256(json.dumps(packed).encode()).hexdigest()[:16]


def unpack(packed: dict[str, Any]) -> Volume:
    values, lengths = np.frombuffer(zlib.decompress(base64.b64decode(packed["runs"])), "<u4").reshape(2, -1)
    grid = Grid(tuple(packed["shape"]), np.array(packed["spacing"]), np.array(packed["origin"]))
    return Volume(np.repeat(values.astype(np.uint8), lengths).reshape(grid.shape), grid)


@dataclass(frozen=True)
class Arriving:
    """One of a request's named arrays, as the worker gets it. Its slabs can be read once."""

    shape: list[int]
    dtype: str
    slabs: Iterable[bytes]

    def image(self, to_ras: Any) -> Any:
        """A SimpleITK image that is filled as the slabs come, so that a scan is never held twice."""
        import SimpleITK as sitk

        kind = sitk.GetImageFromArray(np.zeros((1, 1, 1), self.dtype)).GetPixelID()
        image, first = sitk.Image(self.shape[::-1], kind), 0
        for slab in self.slabs:
            voxels = np.frombuffer(slab, self.dtype).reshape(-1, *self.shape[1:])
            image[:, :, first : first + len(voxels)] = sitk.GetImageFromArray(voxels, isVector=False)
            first += len(voxels)
        return placed_in_ras(image, to_ras)


def as_image(part: Volume, to_ras: Any) -> Any:
    """A SimpleITK image of a patch. `to_ras` takes the (i, j, k, 1) of the whole image to RAS."""
    import SimpleITK as sitk

    shift = np.eye(4)
    shift[:3, 3] = part.grid.origin[::-1]
    return placed_in_ras(sitk.GetImageFromArray(part.voxels, isVector=False), to_ras @ shift)


def placed_in_ras(image: Any, to_ras: Any) -> Any:
    from LiverACMLib.scan.layout import placed  # here, so that Slicer's start-up does not wait for SimpleITK

    return placed(image, np.diag([-1, -1, 1, 1]) @ to_ras)
