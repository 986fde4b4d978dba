"""Tell a label map that lies among the scans from a CT that has lost its units."""

import numpy as np

_FEW_LABELS, _MOST_LABELS = 12, 200


def is_label_map(voxels: np.ndarray) -> bool:
    """Labels are a few whole numbers from 0 up, in patches. In an 8-bit CT, most voxels differ from the next."""
    if not voxels.min() >= 0:
        return False
    inside = voxels != 0
    values = np.unique(voxels[inside])
    if len(values) > _MOST_LABELS or (values % 1).any():
        return False
    changes = np.count_nonzero((voxels[..., 1:] != voxels[..., :-1]) & inside[..., 1:] & inside[..., :-1])
    return len(values) <= _FEW_LABELS or bool(changes < np.count_nonzero(inside) / 3)
