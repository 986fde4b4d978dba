"""A training case with all the organs that it annotates."""

from dataclasses import dataclass

import numpy as np

from ..labels import NAMES
from ..learning.cases import SPACING_MM, CaseFolder, organ_share
from ..scan.volume import Volume


@dataclass(frozen=True, eq=False)
class TrunkCase:
    """A label that is `known` but not among `organs` is absent from the scan. One that is not known may be anywhere."""

    patient: str
    ct: Volume
    air: Volume
    organs: dict[int, Volume]
    known: frozenset[int]
    model_labelled: frozenset[int]
    axes: np.ndarray


def load_trunk(folder: CaseFolder) -> TrunkCase:
    scan = folder.read_scan()
    annotated = [label for label in NAMES if folder.annotates(label)]
    ct, labels = scan.sample(scan.grid.with_spacing(SPACING_MM)), folder.read_labels(scan, annotated)
    shares = {label: organ_share(labels, label, ct) for label in annotated}
    organs = {label: share for label, share in shares.items() if share}
    # Unless case.json says so, an organ without a voxel is more likely undrawn than missing.
    known = frozenset(organs if folder.annotated is None else shares)
    air = scan.sample_air(scan.grid.with_spacing(3.0))
    return TrunkCase(folder.patient, ct, air, organs, known, known.intersection(folder.model_labelled), scan.axes)
