"""A batch's cases in the scene. A case's segmentation says which one it is, so that a saved scene can go on with it."""

import base64
import json
from collections.abc import Callable
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from LiverACMLib import InputError, Worklist
from LiverACMLib.structures import STRUCTURES

from . import views
from .digests import digest
from .layer_nodes import describe_layers, layer_digests, layer_nodes
from .masks import own_mask
from .measuring import measure
from .plan_nodes import PLANE, plans_of
from .process import Job
from .segmentations import CT, SUMMARY, UNCERTAINTY, add_segmentation, summary_of
from .sending import PathLike, absolute, release_scan, start
from .volumes import placed_voxels

CASE = "LiverACM.Case"  # an attribute of the node: JSON


class WouldLoseWork(InputError):
    """Going on would remove something from the scene that is not saved."""

    def __init__(self, loss: str) -> None:
        super().__init__(_("{loss} Pass discard=True to go on.").format(loss=loss))
        self.loss = loss


def open_cases() -> list[Any]:
    """Their segmentations. There is one at most, unless the last was edited while the next was loading."""
    return [node for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode") if node.GetAttribute(CASE)]


def case_of(node: Any) -> dict[str, Any]:
    if not (node and node.GetAttribute(CASE)):
        raise InputError(_("This result is not a case of a batch. Choose the case's own result, or open a case."))
    return json.loads(node.GetAttribute(CASE))


def next_case(out: PathLike, after: int | None = None) -> int | None:
    """The next in the list that is not reviewed. From the end, it goes round to those that were passed over."""
    rows = Worklist(out).cases()
    first = next((place + 1 for place, row in enumerate(rows) if row.case == after), 0)
    return next((row.case for row in rows[first:] + rows[:first] if not row.reviewed), None)


def require_saved(out: str | None) -> None:
    """A batch may renumber or segment again a case that is open, and its edits could then not be accepted."""
    for node in open_cases():
        if (case := case_of(node))["out"] == out and _is_unsaved(node):
            fault = _("Case {case} has changes that are not saved. Accept it, or open it again to discard them.")
            raise InputError(fault.format(case=case["case"]))


def start_update(out: PathLike, scans: PathLike | None) -> Job:
    return start("case_jobs.update", {"out": absolute(out), "scans": absolute(scans)})


def start_open(
    out: PathLike, case: int, scans: PathLike | None, model: PathLike | None, threads: int | None, discard: bool
) -> Job:
    """The case before it leaves the scene only once this one is there."""
    before = {node: _work_on(node) for node in open_cases()}
    for node in before:
        if not discard and _is_unsaved(node):
            loss = _("Case {case} has edits or a sign-off that are not saved, and opening a case would discard them.")
            raise WouldLoseWork(loss.format(case=case_of(node)["case"]))
    place = {"out": absolute(out), "scans": absolute(scans), "model": absolute(model), "case": case}

    def finish(opened: dict[str, Any]) -> Any:
        volume = _add_ct(_("Case {case}").format(case=case), job.progress, **opened["ct"])
        node = add_segmentation(volume, placed_voxels(volume), opened["found"])
        describe_layers(node, placed_voxels(volume), opened["found"]["layers"])
        if reviewed := (summary := summary_of(node))["reviewed"]:
            layers = {name: own for name, own in layer_digests(node).items() if name in summary["confirmed"]}
            summary["sign_off"] = {"digests": measure(node).drawing.digests, "reviewed": reviewed, "layers": layers}
            node.SetAttribute(SUMMARY, json.dumps(summary))
        saved = {"mask": opened["mask"], "saved": _work_on(node), "sign_off": summary.get("sign_off")}
        node.SetAttribute(CASE, json.dumps(place | saved))
        for old in open_cases():
            if old in before and _work_on(old) == before[old]:
                _remove(old)
        views.show_result(node)
        return node

    release_scan()
    job = start("case_jobs.open_case", {**place, "threads": threads}, None, finish)
    return job


def start_accept(start_with_result: Callable[..., Job], node: Any, by: str, discard: bool) -> Job:
    """Save the case and clear the scene of it. The job's value is the number of the next case, or None."""
    case, work = case_of(node), _work_on(node)
    if not discard and work.keys() - {one.key for one in STRUCTURES}:
        loss = _(
            "A batch's mask holds only its organs. Your own segments and other segmentations of this CT would be "
            "discarded, though what was cut out of the liver still counts as liver."
        )
        raise WouldLoseWork(loss)

    def finish(saved: dict[str, Any]) -> int | None:
        if saved["mask"] != case["mask"]:
            node.SetAttribute(CASE, json.dumps({**case, "mask": saved["mask"], "saved": work}))
        if saved["fault"]:
            raise InputError(saved["fault"])
        if _work_on(node) != work:
            raise InputError(_("The case was edited while it was being saved. Accept it again to save that too."))
        _remove(node)
        return next_case(case["out"], case["case"])

    arguments = {name: case[name] for name in ("out", "scans", "case", "mask")}
    return start_with_result(node, "case_jobs.accept", {**arguments, "by": by}, finish)


def _is_unsaved(node: Any) -> bool:
    """Mark reviewed signs only the node in the scene, so that is work to lose too."""
    case = case_of(node)
    return (_work_on(node), summary_of(node).get("sign_off")) != (case["saved"], case["sign_off"])


def _segmentations_beside(node: Any) -> list[Any]:
    """Any other of the case's CT, whether LiverACM or Segment Editor made it."""
    volume, role = node.GetNodeReference(CT), node.GetReferenceImageGeometryReferenceRole()
    nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    return [one for one in nodes if one is not node and volume and one.GetNodeReference(role) is volume]


def _work_on(node: Any) -> dict[str, str]:
    """A digest of each segment that would go with the case, unless it is empty."""
    work = {}
    for one in node, *_segmentations_beside(node):
        for key in one.GetSegmentation().GetSegmentIDs():
            if own := digest(own_mask(one, key)[0]):
                work[key if one in (node, *layer_nodes(node).values()) else f"{one.GetName()}/{key}"] = own
    return work


def _add_ct(
    name: str, reported: dict[str, Any], shape: list[int], dtype: str, to_ras: list[list[float]], slabs: dict[str, int]
) -> Any:
    voxels = np.empty(shape, dtype)
    for keyword, first in slabs.items():
        slab = np.frombuffer(base64.b64decode(reported.pop(keyword)), dtype).reshape(-1, *shape[1:])
        voxels[first : first + len(slab)] = slab
    volume = slicer.util.addVolumeFromArray(voxels, np.array(to_ras), name)
    volume.GetDisplayNode().SetAutoWindowLevel(False)
    volume.GetDisplayNode().SetWindowLevel(400, 50)  # the usual one for an abdomen
    return volume


def _remove(node: Any) -> None:
    volume, planes = node.GetNodeReference(CT), [plan.GetNodeReference(PLANE) for plan in plans_of(node)]
    if volume:
        release_scan(volume)
    for one in filter(None, [*planes, *_segmentations_beside(node), node, node.GetNodeReference(UNCERTAINTY), volume]):
        displays = [one.GetNthDisplayNode(number) for number in range(one.GetNumberOfDisplayNodes())]
        for part in one, one.GetStorageNode(), *displays:
            if part and slicer.mrmlScene.IsNodePresent(part):
                slicer.mrmlScene.RemoveNode(part)
    views.remove_orphans()
