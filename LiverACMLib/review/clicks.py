"""Apply clicks to a result's labels, on the scan's own voxels."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..findings import Click, Finding
from ..painting import on_scan_grid, redrawn
from ..scan.filters import blur
from ..scan.layout import Layout
from ..scan.pieces import Pieces
from ..scan.resample import resample
from ..scan.volume import FULL, HALF, Volume, as_bytes
from ..stages.anatomy import Anatomy
from ..stages.clicks import ClickModel, Dispute, box_at, level_of, wrong_share
from ..structures import Structure
from .extent import extent_of

Points = Iterable[Sequence[float]]

_LEAST_RADIUS_MM = 2.5  # so much around a click changes whatever the classifier says
_GUARD_MM = 8.0  # and up to so much around an earlier click is spared by a later one
_CRUMB_MM = 15.0  # what a change cuts loose goes with it, if it reaches no further than this
_TRACE = 12  # a wrong share below this is the rounding of the 3 mm grid


def clicks_at(inside: Points, outside: Points, layout: Layout) -> list[Click]:
    """From points in LPS mm. Each is moved to the middle of its voxel."""
    clicks = [
        Click(_voxel_at(one, layout), side) for side, own in ((False, outside), (True, inside)) for one in _rows(own)
    ]
    if len({click.voxel for click in clicks}) < len(set(clicks)):
        raise InputError("One point is given as both inside and outside; leave one of them out.")
    return list(dict.fromkeys(clicks))


class Correction:
    """The labels and findings of a result, as one click after another changes them."""

    def __init__(
        self, labels: Volume, findings: Mapping[Structure, Finding], anatomy: Anatomy, model: ClickModel
    ) -> None:
        """`labels` is a crop of the scan's grid that holds them all. It is not changed."""
        self.labels, self.findings, self.changes = labels, dict(findings), 0
        self._anatomy, self._model, self._layout = anatomy, model, anatomy.scan.layout

    def click(self, organ: Structure, click: Click) -> None:
        finding = self.findings.get(organ, Finding(organ))
        earlier = tuple(one for one in finding.clicks if one.voxel != click.voxel)
        self.findings[organ] = finding = replace(finding, clicks=(*earlier, click))
        grid = self._layout.grid
        under = int(self.labels.within(grid.crop(tuple(slice(at, at + 1) for at in click.voxel))).voxels.item())
        if (under == organ.value) == click.inside:
            return
        wrong = self._wrong_region(finding, click)
        room = grid.crop(grid.box_around([self.labels, wrong]))
        self.labels, self.changes = self.labels.within(room), self.changes + 1
        box = self.labels.voxels[room.box_between(*wrong.grid.bounds)]
        # An addition takes from another organ only if the click was on it.
        disputed = (box == 0) | (box == under) if click.inside else box == organ.value
        opposed = [np.multiply(other.voxel, grid.spacing) for other in earlier if other.inside != click.inside]
        changed = _with_crumbs(wrong, disputed, opposed)
        losers = [other for other in self.findings if other != organ and other.value == under]
        lost = [wrong.with_voxels(changed & (box == under)) for _ in losers]
        box[changed] = organ.value if click.inside else 0
        for other, region in zip([organ, *losers], [wrong.with_voxels(changed), *lost], strict=True):
            self._remeasure(other, region, grown=click.inside and other == organ)

    def take_in(self, organ: Structure, region: Volume) -> None:
        """Add the voxels of a mask that are of no organ."""
        grid = self._layout.grid
        self.labels, self.changes = (
            self.labels.within(grid.crop(grid.box_around([self.labels, region]))),
            self.changes + 1,
        )
        box = self.labels.voxels[self.labels.grid.box_between(*region.grid.bounds)]
        box[free := region.voxels & (box == 0)] = organ.value
        self._remeasure(organ, region.with_voxels(free), grown=True)

    def _wrong_region(self, finding: Finding, click: Click) -> Volume:
        """A mask in a crop of the scan's grid, which may reach beyond the disputed label."""
        grid, body = self._layout.grid, self._anatomy.whole.get("body")
        point = np.multiply(click.voxel, grid.spacing)
        ct = box_at(body, point)
        organ = _on(body, finding.probability)
        dispute = Dispute(
            ct,
            organ.within(ct.grid),
            _on(body, finding.doubt).within(ct.grid) if finding.doubt else None,
            point,
            click.inside,
            level_of(body.within(organ.grid), organ),
        )
        wrong = wrong_share(dispute, self._model, self._layout.axes)
        # The new edge is where the other side's share, with what joins it, passes a half. That keeps it smooth.
        other_side = as_bytes(FULL - dispute.disputed.voxels + wrong.voxels.astype(np.float32))
        near = blur(wrong).voxels >= _TRACE
        joined = on_scan_grid(self._anatomy.scan.cleared(wrong.with_voxels(other_side * near)), self._layout, HALF)
        corners = np.array([*(joined.bounds_above(HALF) or ()), point])
        box = grid.box_between(corners.min(axis=0) - _CRUMB_MM, corners.max(axis=0) + _CRUMB_MM)
        region = joined.with_voxels(joined.voxels >= HALF).within(grid.crop(box))
        _set_ball(region, point, _LEAST_RADIUS_MM, True)
        for other in finding.clicks:
            if other.inside != click.inside:
                centre = np.multiply(other.voxel, grid.spacing)
                _set_ball(region, centre, min(_GUARD_MM, float(np.linalg.norm(centre - point)) / 2.1), False)
        return region

    def _remeasure(self, organ: Structure, changed: Volume, grown: bool) -> None:
        finding = self.findings[organ]
        probability = redrawn(finding.probability, self.labels, organ.value, changed, self._layout)
        doubt = finding.doubt and settled(finding.doubt, changed)
        volume_ml = finding.volume_ml + (1 if grown else -1) * self._layout.millilitres(changed.voxels)
        if volume_ml < self._layout.grid.voxel_ml / 2:
            volume_ml, probability = 0.0, None
        extent = extent_of(probability, self._anatomy.scan) if probability else None
        self.findings[organ] = replace(
            finding, probability=probability, doubt=doubt, volume_ml=volume_ml, extent=extent, edited=True
        )


def settled(doubt: Volume, changed: Volume) -> Volume:
    """No doubt is left where a person has changed the labels."""
    grid = doubt.grid.crop(doubt.grid.box_between(*changed.grid.bounds))
    share = resample(changed.with_voxels(changed.voxels.view(np.uint8)), grid, window=(0, 1))
    return doubt.with_voxels(doubt.voxels * (blur(share.within(doubt.grid)).voxels < _TRACE))


def _with_crumbs(region: Volume, disputed: np.ndarray, spared: Sequence[np.ndarray]) -> np.ndarray:
    """The disputed voxels of a region, and the small pieces that it cuts loose, unless they hold a `spared` point."""
    changed = region.voxels & disputed
    loose = Pieces(region.with_voxels(disputed & ~changed))
    if len(sizes := loose.sizes) <= 2:
        return changed
    pieces, is_crumb = loose.numbers, np.zeros(len(sizes), bool)
    for axis in range(3):
        numbers, gone = np.moveaxis(pieces, axis, 0), np.moveaxis(changed, axis, 0)
        is_crumb[numbers[1:][gone[:-1]]] = is_crumb[numbers[:-1][gone[1:]]] = True
    is_crumb &= sizes < min(sizes.max(), np.count_nonzero(changed) / 4)
    faces = [loose.on_face(axis, end) for axis in range(3) for end in (0, 1)]
    for kept in np.array([0]), *faces, *(pieces[region.grid.box_between(one, one)] for one in spared):
        is_crumb[kept] = False
    return changed | is_crumb[pieces] if is_crumb.any() else changed


def _on(like: Volume, volume: Volume | None) -> Volume:
    """A map on the lattice of `like`, in a box of its own."""
    if volume is None:
        return like.grid.nothing()
    return resample(volume, like.grid.crop(like.grid.box_between(*volume.grid.bounds)))


def _set_ball(mask: Volume, centre: np.ndarray, radius_mm: float, value: bool) -> None:
    box = mask.grid.box_between(centre - radius_mm, centre + radius_mm)
    inside = np.linalg.norm(mask.grid.crop(box).all_points() - centre[:, None], axis=0) <= radius_mm + 1e-3
    mask.voxels[box][inside.reshape(mask.voxels[box].shape)] = value


def _rows(points: Points) -> np.ndarray:
    try:
        rows = np.asarray_chkfinite(list(points), float)
    except (TypeError, ValueError) as error:
        raise InputError("A point is three finite numbers, in LPS mm; give a list of them.") from error
    if rows.size and rows.shape[-1:] != (3,):
        raise InputError("A point is three finite numbers, in LPS mm; give a list of them.")
    return rows.reshape(-1, 3)


def _voxel_at(lps_mm: np.ndarray, layout: Layout) -> tuple[int, ...]:
    voxel = np.rint(layout.from_physical(lps_mm) / layout.grid.spacing)
    if ((voxel < 0) | (voxel >= layout.grid.shape)).any():
        raise InputError(
            f"The point {tuple(lps_mm.round(1).tolist())} lies outside the scan; give LPS mm, which are RAS with the "
            "first two signs changed."
        )
    return tuple(voxel.astype(int).tolist())
