"""Score the organ paper's recipe as published, as we train it, and with each of our departures undone.

It trains on the scans that `label_by_model` wrote for fold 0, and scores that fold's patients; our own recipe is
then scored on all folds. The liver here is the supervoxels' own.
To save time it learns only the six large organs. The models are kept in OUT.
"""

import functools
from dataclasses import dataclass, replace

import numpy as np

from LiverACMLib.learning.maps import whole_scan_maps
from LiverACMLib.learning.probes import Probes, neighbours
from LiverACMLib.model import Model
from LiverACMLib.painting import on_scan_grid
from LiverACMLib.scan.oriented import OrientedScan
from LiverACMLib.scan.overlap import dice, jaccard_from
from LiverACMLib.scan.parallel import each, using_threads
from LiverACMLib.scan.reading import read_image
from LiverACMLib.scan.volume import HALF
from LiverACMLib.stages.organs.organ_model import Settings
from LiverACMLib.stages.organs.pipeline import outline_organs
from LiverACMLib.structures import organs_named
from LiverACMLib.training.cases import all_cases, load_cases
from LiverACMLib.training.organ_paper import PaperOrganRecipe
from LiverACMLib.training.organ_trainer import train_organs
from Testing.tools.crossvalidate import FOLDS, parser_for_folders, trained
from Testing.tools.crossvalidate_organs import drawn_by_people, labelled_for, organ_folds, scored_organs

ORGANS = organs_named("liver,spleen,kidneys,lungs")
OURS, PAPERS_WINDOW = PaperOrganRecipe(), (0.0, 150.0)
UNDONE = {"position": False, "wide_context": False, "far_probes": False}
UNDONE |= {"settings": Settings(window_hu=PAPERS_WINDOW, least_hope=0)}


@dataclass(frozen=True)
class WithSignedGradients(PaperOrganRecipe):
    def probes(self, random, size_mm, found):
        """The paper's equation 1 read as a vector: the gradient along each axis, at 27 places in the supervoxel."""
        places, steps = neighbours(size_mm / 2, 3)[:, None], 3 * np.eye(3, dtype=np.float32)
        gradients = Probes("body", 3.0, 1, (places + steps).reshape(-1, 3), less=(places - steps).reshape(-1, 3))
        return gradients, *super().probes(random, size_mm, found)


RECIPES = {
    "ours": OURS,
    "as published": PaperOrganRecipe(**UNDONE),
    "as published with signed gradients": WithSignedGradients(**UNDONE),
    "without position or probes": replace(OURS, position=False, wide_context=False, far_probes=False),
    "without probes": replace(OURS, wide_context=False, far_probes=False),
    "with the paper's window": replace(OURS, settings=replace(OURS.settings, window_hu=PAPERS_WINDOW)),
}


def jaccards(case, model):
    scan, reference = case.read_scan(), OrientedScan(read_image(case.labels)).volume
    organs = [organ for organ in scored_organs(case) if organ in ORGANS]
    found = outline_organs(scan, whole_scan_maps(scan), model, organs, lambda stage: None)

    def jaccard(organ):
        part = on_scan_grid(found[organ].probability, scan.layout, HALF).within(scan.grid)
        return jaccard_from(dice(part.voxels >= HALF, reference.voxels == organ.value))

    return {organ: jaccard(organ) if organ in found else 0.0 for organ in organs}


def main(arguments=None):
    options = parser_for_folders(__doc__).parse_args(arguments)
    cases = all_cases(options.scans)
    folds = organ_folds(cases)
    drawn = [case for case in cases if set(drawn_by_people(case)) & set(ORGANS)]
    seen = functools.lru_cache(1)(
        lambda fold: list(load_cases(labelled_for(options.out, fold), ORGANS, print).values())
    )

    def model_of(name, fold):
        path = options.out / f"paper organs {name}{fold or ''}.npz"
        return trained(path, lambda report: Model(organs=train_organs(seen(fold), RECIPES[name], 0, report))).organs

    def print_row(name, *models):
        """With a model for each fold, from fold 0 on."""
        unseen = [case for case in drawn if folds.get(case.patient) in range(len(models))]
        with using_threads():
            rows = each(lambda case: jaccards(case, models[folds[case.patient]]), unseen)
        own = ([row[organ] for row in rows if organ in row] for organ in ORGANS)
        print(f"{name:36}", *(f"{np.median(values):8.1f} ({len(values):2})" for values in own), flush=True)

    print(f"{'median Jaccard % (scans)':36}", *(f"{organ.name:>13}" for organ in ORGANS))
    for name in RECIPES:
        print_row(name, model := model_of(name, 0))
        if name == "ours":
            print_row("without the CRF", replace(model, settings=replace(model.settings, smoothness=0)))
            print_row("with its strays", replace(model, settings=replace(model.settings, one_piece=False)))
    print_row("ours, on all folds", *(model_of("ours", fold) for fold in range(FOLDS)))


if __name__ == "__main__":
    main()
