"""Score the paper's organ recipe on one split, with and without auto-context and the CRF.

The split is fold 0 of the cross-validation. The liver here is the supervoxels' own. The models are kept in OUT.
"""

from dataclasses import replace

import numpy as np

from LiverACMLib.learning.autocontext import run
from LiverACMLib.learning.maps import whole_scan_maps
from LiverACMLib.painting import on_scan_grid
from LiverACMLib.scan.oriented import OrientedScan
from LiverACMLib.scan.overlap import dice, jaccard_from
from LiverACMLib.scan.parallel import each, using_threads
from LiverACMLib.scan.reading import read_image
from LiverACMLib.scan.volume import HALF
from LiverACMLib.stages.organs.fusion import fuse
from LiverACMLib.stages.organs.hierarchy import Hierarchy
from LiverACMLib.stages.organs.refine import won_by
from LiverACMLib.structures import all_organs
from LiverACMLib.training.cases import all_cases
from LiverACMLib.training.recipes import ORGAN_RECIPES
from Testing.tools.crossvalidate import parser_for_folders
from Testing.tools.crossvalidate_organs import drawn_by_people, organ_folds, scored_organs, trained_organs


def jaccards(case, model):
    """By whether the CRF is used, and by organ."""
    scan, reference = case.read_scan(), OrientedScan(read_image(case.labels))
    hierarchy, figures = Hierarchy(scan, whole_scan_maps(scan), model.settings, model.classes), {}
    run(model.levels, hierarchy)
    for crf in True, False:
        winners = fuse(hierarchy.levels, crf * model.settings.smoothness)
        for organ in set(scored_organs(case)) & set(model.classes):
            part = on_scan_grid(hierarchy.supervoxels.paint(won_by(organ, hierarchy, winners)), scan.layout, HALF)
            figures[crf, organ] = jaccard_from(
                dice(part.within(scan.grid).voxels >= HALF, reference.volume.voxels == organ.value)
            )
    return figures


def main(arguments=None):
    parser = parser_for_folders(__doc__)
    options = parser.parse_args(arguments)
    cases = all_cases(options.scans)
    folds = organ_folds(cases)
    # Scans that add only a liver or a bladder are left out: at 1.5 mm each takes some 150 MB.
    seen = [case for case in cases if folds.get(case.patient) != 0 and drawn_by_people(case)]
    unseen = [case for case in cases if folds.get(case.patient) == 0 and drawn_by_people(case)]
    print(f"{'median Jaccard %':28}", *(f"{organ.name:>12}" for organ in all_organs()))
    print(f"{'scans':28}", *(f"{sum(organ in scored_organs(case) for case in unseen):12}" for organ in all_organs()))
    for auto_context in True, False:
        name = f"{'with' if auto_context else 'without'} auto-context"
        recipe = replace(ORGAN_RECIPES["paper"], auto_context=auto_context)
        model = trained_organs(seen, recipe, options.out / f"paper organs {name}.npz")
        with using_threads():
            rows = each(lambda case, model=model: jaccards(case, model), unseen)
        for crf in True, False:
            columns = ([row[crf, organ] for row in rows if (crf, organ) in row] for organ in all_organs())
            medians = (f"{np.median(column):12.1f}" if column else f"{'':12}" for column in columns)
            print(f"{name + (', CRF' if crf else ''):28}", *medians, flush=True)


if __name__ == "__main__":
    main()
