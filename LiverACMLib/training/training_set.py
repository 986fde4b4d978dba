"""Add a reviewed scan to a training folder. Slicer calls this in its own process, so it must not need numba."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import SimpleITK as sitk

from ..errors import InputError
from ..export.files import staged, write_image


def add_case(
    folder: Path, ct: sitk.Image, labels: sitk.Image, corrected: Mapping[int, bool], replace: bool = False
) -> Path:
    """Save the two as a case, and return its folder. Raises FileExistsError if this CT is there, unless `replace`.

    `corrected` has each label that was drawn or erased, and whether a person changed it from the model's.
    The case is named by a digest of its voxels. The images must be bare ones, with no header fields to carry a name.
    """
    if not corrected:
        raise InputError("The liver's segment is empty, so there is nothing to learn from; draw the liver first.")
    case = folder / f"case-{hashlib.sha256(sitk.GetArrayViewFromImage(ct).data).hexdigest()[:12]}"
    ct_file, labels_file, description_file = (case / name for name in ("ct.nii.gz", "labels.nii.gz", "case.json"))
    if labels_file.exists() and not replace:
        raise FileExistsError(f"{case} already holds this CT.")
    description = json.loads(description_file.read_bytes()) if description_file.exists() else {"patient": case.name}
    description |= {
        "annotated": list(corrected),
        "labelled_by": "model, corrected by people" if any(corrected.values()) else "model",
        "model_labelled": [label for label, changed in corrected.items() if not changed],
    }
    with staged([ct_file, labels_file, description_file], overwrite=True) as drafts:
        write_image(ct, drafts[ct_file])
        write_image(labels, drafts[labels_file])
        drafts[description_file].write_text(json.dumps(description, indent=1) + "\n", encoding="utf-8")
    return case
