"""Images as JSON, for the pipe between Slicer and the worker."""

import base64
import zlib
from typing import Any

import numpy as np


def pack(voxels: np.ndarray) -> dict[str, Any]:
    """Bytes that compress well, such as a mask."""
    data = zlib.compress(np.ascontiguousarray(voxels, np.uint8).data, 1)
    return {"shape": voxels.shape, "data": base64.b64encode(data).decode()}


def unpack(packed: dict[str, Any]) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(packed["data"])), np.uint8).reshape(packed["shape"])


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
