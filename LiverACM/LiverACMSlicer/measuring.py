"""Measure the organs as they are now, edits included."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer

from LiverACMLib.captions import BESIDE_LIVER, WITHIN_LIVER, organs_in
from LiverACMLib.scan.volume import tight
from LiverACMLib.structures import Structure

from .drawing import Drawing, drawing_of
from .layer_nodes import layer_digests
from .masks import patch_of, resampled
from .segmentations import automatic_digests, summary_of
from .volumes import index_matrix, is_linear, transform_between, world_matrix


@dataclass(frozen=True, eq=False)
class Measurement:
    drawing: Drawing
    edited: list[Structure]
    reviewed: dict[str, str] | None  # the sign-off, while the labels are those that were reviewed
    automatic_digests: dict[str, str]

    @property
    def volumes_ml(self) -> dict[Structure, float]:
        return self.drawing.volumes_ml

    @property
    def main(self) -> Structure:
        """The liver or, if that was not asked for, the first organ."""
        return next(iter(self.volumes_ml))

    @property
    def volume_ml(self) -> float:
        return self.volumes_ml[self.main]

    @property
    def erased(self) -> list[Structure]:
        return [organ for organ in self.edited if not self.volumes_ml[organ]]

    @property
    def remarks(self) -> list[str]:
        """On the user's own segments."""
        return [WITHIN_LIVER] * bool(self.drawing.cut_out) + [BESIDE_LIVER] * self.drawing.beside_liver

    @property
    def centre_ras(self) -> tuple[float, ...] | None:
        """Of the main organ's box, in the world."""
        labels = self.drawing.labels
        bounds = labels.with_voxels(labels.voxels == self.main.value).bounds_above(1)
        return bounds and tuple((self.drawing.to_world @ [*np.mean(bounds, axis=0)[::-1], 1])[:3].tolist())

    def mean_hu(self, volume: Any) -> float | None:
        """Of the main organ; None if it is empty, or there is no CT."""
        if not (self.volume_ml and volume and volume.GetImageData()):
            return None
        mask, to_world = (
            tight(self.drawing.labels.with_voxels(self.drawing.labels.voxels == self.main.value)),
            self.drawing.to_world,
        )
        whole = patch_of(volume.GetImageData())
        if (
            whole
            and is_linear(volume)
            and np.allclose(world_matrix(volume) @ index_matrix(volume), to_world, atol=1e-4)
        ):
            inside = whole.within(mask.grid).voxels[mask.voxels]
        else:
            ct = slicer.vtkOrientedImageData()
            ct.ShallowCopy(volume.GetImageData())
            ct.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(index_matrix(volume)))
            inside = resampled(ct, mask.grid, to_world, transform_between(volume, None))[mask.voxels]
        return float(np.nanmean(inside))


def measure(node: Any, to_world: np.ndarray | None = None) -> Measurement:
    summary = summary_of(node)
    drawing = drawing_of(node, organs_in(summary), to_world)

    def is_edited(organ: Structure) -> bool:
        if "digests" not in summary:  # a scene saved by 0.1 or 0.2 has only the volumes to go by
            return bool(abs(drawing.volumes_ml[organ] - summary["volumes_ml"][organ.name]) > 0.06)
        return bool(drawing.digests[organ.key] != summary["digests"][organ.name])

    main = organs_in(summary)[0]
    edited = [organ for organ in drawing.volumes_ml if is_edited(organ) or (organ is main and drawing.cut_out)]
    sign_off = summary.get("sign_off") or {}
    holds = sign_off.get("digests") == drawing.digests
    if holds and sign_off.get("layers"):
        now = layer_digests(node)
        holds = all(now.get(name, own) == own for name, own in sign_off["layers"].items())
    present = {organ.name: drawing.digests[organ.key] for organ in drawing.volumes_ml}
    digests = summary.get("digests") or automatic_digests(present, [organ.name for organ in edited])
    return Measurement(drawing, edited, sign_off["reviewed"] if holds else None, digests)
