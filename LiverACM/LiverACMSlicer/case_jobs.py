"""The worklist's jobs, which run in the worker."""

import base64
from typing import Any

import numpy as np
import SimpleITK as sitk

from LiverACMLib import InputError, Result, Worklist

from .jobs import Report
from .replies import described

_SLAB = 8  # slices


def update(report: Report, out: str, scans: str | None) -> None:
    report(text="Measuring edited masks")
    Worklist(out, scans).update()


def open_case(
    report: Report, out: str, scans: str | None, case: int, model: str | None, threads: int | None
) -> dict[str, Any]:
    """Slicer's own readers might put the CT on another grid than the mask's, so it goes back as the batch read it.

    Each slab is reported under a keyword of its own, which keeps the lines short and the scan off the disk.
    """
    report(text=f"Opening case {case}")
    work = Worklist(out, scans, model)
    result = work.open(case, threads)
    ct = result.source.image
    voxels, to_lps = sitk.GetArrayViewFromImage(ct), np.eye(4)
    to_lps[:3] = np.column_stack([np.reshape(ct.GetDirection(), (3, 3)) * ct.GetSpacing(), ct.GetOrigin()])
    slabs = {f"slices {first}": first for first in range(0, len(voxels), _SLAB)}
    for keyword, first in slabs.items():
        report(**{keyword: base64.b64encode(voxels[first : first + _SLAB].data).decode()})
    to_ras = (np.diag([-1, -1, 1, 1]) @ to_lps).tolist()
    return {
        "ct": {"shape": voxels.shape, "dtype": voxels.dtype.str, "to_ras": to_ras, "slabs": slabs},
        "found": described(result, None, model),
        "mask": work.opened[case],
    }


def accept(
    report: Report, result: Result, out: str, scans: str | None, case: int, mask: str, by: str
) -> dict[str, Any]:
    """A table that cannot be written is no reason to forget which mask is on disk now, so that fault is returned."""
    report(text=f"Saving case {case}")
    work = Worklist(out, scans)
    work.opened[case] = mask
    fault = ""
    try:
        work.accept(case, result, by)
    except InputError as error:
        fault = str(error)
    return {"mask": work.opened[case], "fault": fault}
