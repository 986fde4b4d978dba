"""Make the atlases. Each is a mean over several patients, never one patient's image."""

from collections.abc import Sequence

import numpy as np

from ..scan.parallel import each
from ..scan.resample import at_spacing
from ..scan.volume import Volume, as_bytes
from ..stages.liver.align import ATLAS_GRID, Alignment, Atlas, align, align_intensities
from ..structures import LIVER
from .cases import Case


def shape_atlases(cases: Sequence[Case], most: int) -> list[Atlas]:
    """Align all livers to their mean, order the patients along the main way that they differ, and split them evenly.

    There are fewer than `most` atlases if that is what it takes to give each at least two patients.
    """

    def aligned_to(mean: Volume) -> np.ndarray:
        return np.array(each(lambda case: _liver(case, align(case.organs[LIVER], mean, case.axes)), cases))

    shapes = aligned_to(_mean(aligned_to(_mean(each(lambda case: _liver(case, _centred(case)), cases)))))
    owners = np.array([case.patient for case in cases])
    patients = np.array([shapes[owners == patient].mean(axis=0) for patient in dict.fromkeys(owners)])
    flat = patients.reshape(len(patients), -1)
    main_mode = np.linalg.svd(flat - flat.mean(axis=0), full_matrices=False)[0][:, 0]
    groups = np.array_split(np.argsort(main_mode), max(1, min(most, len(patients) // 2)))
    return [Atlas(_mean(patients[group])) for group in groups]


def image_atlases(cases: Sequence[Case], most: int, random: np.random.Generator) -> list[Atlas]:
    """The paper's: a training scan defines each space, which keeps the mean CT and liver of all scans aligned to it."""
    cts = each(lambda case: at_spacing(case.ct, 6.0), cases)

    def atlas_of(index: int) -> Atlas:
        target = _centred(cases[index]).into_atlas(cts[index])
        maps = each(lambda n: align_intensities(cts[n], target, cases[n].axes), range(len(cases)))
        livers = [_liver(case, alignment) for case, alignment in zip(cases, maps, strict=True)]
        return Atlas(
            _mean(livers), _mean([alignment.into_atlas(ct).voxels for ct, alignment in zip(cts, maps, strict=True)])
        )

    return [atlas_of(index) for index in random.permutation(len(cases))[:most]]


def _centred(case: Case) -> Alignment:
    liver = at_spacing(case.organs[LIVER], 6.0)
    centre = liver.grid.centre_of(liver.voxels)
    return Alignment(np.column_stack([case.axes, -case.axes @ centre]), fit=0)


def _liver(case: Case, alignment: Alignment) -> np.ndarray:
    """With a rim of zeros, so that a liver that its scan cuts off is not drawn out beyond the cut."""
    liver = at_spacing(case.organs[LIVER], 6.0)
    grid = liver.grid.crop(tuple(slice(-1, length + 1) for length in liver.grid.shape))
    return alignment.into_atlas(Volume(np.pad(liver.voxels, 1), grid)).voxels


def _mean(images: Sequence[np.ndarray] | np.ndarray) -> Volume:
    return Volume(as_bytes(np.mean(images, axis=0)), ATLAS_GRID)
