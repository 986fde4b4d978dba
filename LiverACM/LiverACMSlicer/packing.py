"""Images as JSON, for the pipe between Slicer and the worker."""

import base64
from typing import Any

import numpy as np


def pack(voxels: np.ndarray) -> dict[str, Any]:
    """Bytes that come in long runs, such as labels. Counting the runs is several times as fast as zlib."""
    flat = np.ascontiguousarray(voxels, np.uint8).ravel()
    ends = np.append(np.flatnonzero(flat[1:] != flat[:-1]), flat.size - 1)
    runs = np.array([flat[ends], np.diff(ends, prepend=-1)], np.uint32)
    return {"shape": voxels.shape, "runs": base64.b64encode(runs.data).decode()}


def unpack(packed: dict[str, Any]) -> np.ndarray:
    values, lengths = np.frombuffer(base64.b64decode(packed["runs"]), np.uint32).reshape(2, -1)
    return np.repeat(values.astype(np.uint8), lengths).reshape(packed["shape"])


def as_image(voxels: np.ndarray, to_ras: np.ndarray) -> Any:
    """A SimpleITK image from Slicer's (k, j, i) array and the matrix that takes (i, j, k, 1) to RAS."""
    import SimpleITK as sitk

    return placed(sitk.GetImageFromArray(voxels, isVector=False), to_ras)


def placed(image: Any, to_ras: np.ndarray) -> Any:
    to_lps = np.diag([-1, -1, 1, 1]) @ to_ras
    spacing = np.linalg.norm(to_lps[:3, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((to_lps[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(to_lps[:3, 3].tolist())
    return image
