"""Start the jobs of a review on a segmentation, and put what they return into the scene."""

from typing import Any

import slicer
from slicer.i18n import tr as _

from LiverACMLib import InputError
from LiverACMLib.structures import organs_named, part_named

from . import changes, desktop
from .layer_nodes import layer_digests
from .plan_nodes import PLAN, settings_of
from .planning import result_of
from .process import Job
from .segmentations import summary_of
from .sending import PathLike, Sent, absolute
from .volumes import Points, is_linear
from .watching import watcher


def start_clicks(node: Any, organ: str | None, threads: int | None, **points: Points) -> Job:
    changes.require_unwarped(node)
    sent = Sent.of(node)
    chosen = organs_named(organ) if organ and not part_named(organ) else [sent.now.main]
    if not chosen or len(chosen) > 1 or chosen[0] not in sent.now.volumes_ml:
        raise InputError(_("A correction is of one organ of the result; {organ} is not one.").format(organ=organ))
    name = organ if organ and part_named(organ) else chosen[0].name

    def finish(found: dict[str, Any]) -> dict[str, float]:
        changes_ml = changes.apply(node, sent, found)
        watcher().refresh(node)
        return changes_ml

    in_lps = {side: sent.ct.in_lps(own) for side, own in points.items()}
    return sent.start("jobs.correct", {"organ": name, "threads": threads, **in_lps}, finish)


def start_describing(node: Any, reviewer: str | None) -> Job:
    """Have the labels checked again as they are now and, given a reviewer's name or an empty text, signed off."""
    sent, layers = Sent.of(node), {} if reviewer is None else layer_digests(node)

    def finish(found: dict[str, Any]) -> dict[str, Any]:
        sign_off = {"reviewed": found["summary"]["reviewed"], "digests": sent.now.drawing.digests, "layers": layers}
        changes.follow(node, sent, found, **{} if reviewer is None else {"sign_off": sign_off})
        watcher().refresh(node)
        return summary_of(node)

    return sent.start("jobs.describe", {"reviewer": reviewer}, finish)


def start_export(node: Any, path: PathLike, **options: Any) -> Job:
    """The options are those of `Result.save`."""
    plan = settings_of(node) if isinstance(node, slicer.vtkMRMLSegmentationNode) and node.GetAttribute(PLAN) else None
    sent, dicom = Sent.of(result_of(node) if plan else node), None
    if str(path).lower().endswith(".dcm"):
        if not (slices := [absolute(file) or "" for file in desktop.dicom_files(sent.volume)]):
            raise InputError(_("A DICOM result must refer to a series; load the CT with the DICOM module."))
        dicom = {"files": slices, "to_patient": sent.ct.to_local.tolist(), "is_warped": not is_linear(sent.volume)}
    storage = sent.volume.GetStorageNode()
    files = {"path": absolute(path), "dicom": dicom, "ct_file": absolute(storage and storage.GetFileName())}
    return sent.start("jobs.export", files | options | {"plan": plan})
