"""Add model-labelled carcinomas to a training folder. The scans that people labelled hold hardly a large one.

They are the largest lesions of the 0.5.0 layer model, smoothed and filled. OUT/.pictures shows them.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from scipy import ndimage

from LiverACMLib import segment
from LiverACMLib.export.files import write_image
from LiverACMLib.export.picture import GREEN, ORANGE, three_planes
from LiverACMLib.painting import on_scan_grid
from LiverACMLib.scan.filters import blur
from LiverACMLib.scan.resample import resample
from LiverACMLib.scan.volume import FULL, HALF
from Testing.conftest import STORED

TUMOURS = {"hcc005_portal": 1, "hcc007_arterial": 1, "hcc007_portal": 2}  # how many looked right in the pictures
CLOSING = 3  # voxels of 3 mm


def label(case):
    result = segment(case / "ct.nii.gz", layers="lesions", model=STORED / "model-4-bundled-layers.npz")
    lesions = result.inside.layers["lesions"].labels
    largest = lesions.with_voxels(np.isin(lesions.voxels, 1 + np.arange(TUMOURS[case.name])).view(np.uint8))
    coarse = resample(largest, largest.grid.with_spacing(3.0), (0, 1)).padded(2 * CLOSING)
    solid = ndimage.binary_opening(ndimage.binary_closing(coarse.voxels >= HALF, iterations=CLOSING), iterations=2)
    smooth = on_scan_grid(blur(coarse.with_voxels(ndimage.binary_fill_holes(solid) * np.uint8(FULL))), result.layout)
    tumour = result.layout.to_image(smooth.with_voxels((smooth.voxels >= HALF).view(np.uint8))) & result.labels
    write_image(result.labels, case / "labels.nii.gz")
    write_image(tumour, case / "lesions.nii.gz")
    description = json.loads((case / "case.json").read_bytes()) | {"annotated": [1], "model_labelled": [1]}
    (case / "case.json").write_text(json.dumps(description, indent=1) + "\n", encoding="utf-8")
    outlines, middle = [(result.labels, GREEN), (tumour, ORANGE)], smooth.grid.centre_of(smooth.voxels)
    return three_planes(result.source.image, outlines, case.name, middle)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="as label_by_rule wrote it; these cases' labels are replaced")
    out = parser.parse_args(arguments).out
    for name in TUMOURS:
        label(out / name).save(out / ".pictures" / f"tumour-{name}.png")


if __name__ == "__main__":
    main()
