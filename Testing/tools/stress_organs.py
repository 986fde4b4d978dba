"""Give the organ models of a finished cross-validation scans with an organ removed, cut or flipped.

The scans are those in which people drew the spleen and both kidneys. Prints how often each check holds. Training
removes organs in a like way, though by other code.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from LiverACMLib import segment
from LiverACMLib.model import bundled
from LiverACMLib.scan.parallel import each, using_threads
from LiverACMLib.scan.reading import read_image
from LiverACMLib.structures import SPLEEN, named
from LiverACMLib.training.cases import all_cases
from Testing.phantoms import voxels_of, with_voxels
from Testing.tools.crossvalidate import FOLDS, fold_model, parser_for_folders
from Testing.tools.crossvalidate_organs import drawn_by_people, organ_folds

KIDNEYS = named("right kidney").kin
IN_THE_PELVIS = "bladder", "aorta", "vena cava"


def without(ct, labels, label):
    """The organ's bed is filled with the tissue from 7 cm further forward, which is mostly fat and bowel."""
    hu, box = voxels_of(ct), ndimage.find_objects(labels, label)[-1]
    box = tuple(slice(max(part.start - by, 0), part.stop + by) for part, by in zip(box, (1, 4, 4), strict=True))
    bed = ndimage.maximum_filter(labels[box] == label, (3, 7, 7)) & np.isin(labels[box], (0, label))
    donor, organs = (np.roll(array[box[0]], round(70 / ct.GetSpacing()[1]), 1)[:, *box[1:]] for array in (hu, labels))
    hu[box][bed] = np.where(organs > 0, -95, donor)[bed]
    return with_voxels(ct, hu)


def checks(case, model):
    def run(image):
        return segment(image, organs="all", model=model, threads=1)

    ct, labels = read_image(case.ct), voxels_of(read_image(case.labels))
    for organ in SPLEEN, *KIDNEYS:
        result = run(without(ct, labels, organ.value))
        yield f"a removed {organ.code[1].lower()} is left empty", not result.volumes_ml[organ.name]
        yield "a removed organ is `review`", result.organ_status[organ.name] == "review"
        yield "and so is the whole result", result.status == "review"

    heights = {label: box[0] for label, box in enumerate(ndimage.find_objects(labels), 1) if box}
    middle = (heights[KIDNEYS[1].value].start + heights[KIDNEYS[1].value].stop) // 2
    yield "a kidney cut in half is called partial", "left kidney" in run(ct[:, :, middle:]).partial
    if (lowest := min(heights[label].start for label in (1, 2, 3, 4, 5, 10)) - 3) >= 10:
        below = run(ct[:, :, :lowest]).volumes_ml
        strays = [name for name, volume_ml in below.items() if volume_ml and name not in IN_THE_PELVIS]
        yield "a scan of the pelvis has no organ of the upper abdomen", not strays

    for axes, name in ((2,), "mirrored"), ((1, 2), "turned half round"):
        reasons = run(with_voxels(ct, np.flip(sitk.GetArrayViewFromImage(ct), axes))).reasons
        yield f"a scan that is {name} is told of its sides", any("Left and right" in reason for reason in reasons)


def main(arguments=None):
    parser = parser_for_folders(__doc__)
    options = parser.parse_args(arguments)
    cases = all_cases(options.scans)
    folds, outcomes = organ_folds(cases), defaultdict(list)
    # With the bundled model's scores, so that the same organs are experimental as in a user's result.
    models = [fold_model(options.out, fold) for fold in range(FOLDS)]
    models = [replace(one, organs=replace(one.organs, scores=bundled("organs").organs.scores)) for one in models]
    drawn = [case for case in cases if {SPLEEN, *KIDNEYS} <= set(drawn_by_people(case))]
    with using_threads():
        for own in each(lambda case: list(checks(case, models[folds[case.patient]])), drawn):
            for name, holds in own:
                outcomes[name].append(holds)
    for name, held in outcomes.items():
        print(f"{name:56}{sum(held):3} of {len(held)}")


if __name__ == "__main__":
    main()
