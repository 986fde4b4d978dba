"""Train the segments' stage on livers' shapes, and learn how far its boundaries are usually off."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..learning.autocontext import Step
from ..learning.probes import Probes, shells
from ..learning.score import Score
from ..planning.cuts import OPERATIONS
from ..scan.faces import Faces
from ..scan.overlap import dice
from ..scan.parallel import each
from ..scan.volume import HALF, Volume
from ..stages.layers.boundaries import BOUNDARIES, SIDES, distances, divided, fitted
from ..stages.layers.layer_model import Usual
from ..stages.layers.segments import READOUTS, SPACING_MM, SideLabelling
from ..stages.layers.shape import Shape
from .adamw import AdamW
from .augmentation.warps import random_pose, random_warp
from .layer_cases import Division
from .sequence_trainer import Example, StepPlan, train_sequence


@dataclass(frozen=True)
class SegmentRecipe:
    copies: int = 750
    samples: int = 900_000
    updates: int = 5000
    steps: int = 3  # their answers are averaged

    def plans(self, random: np.random.Generator) -> list[StepPlan]:
        def probes() -> tuple[Probes, ...]:
            return (
                Probes("liver", 6.0, 0, shells(random, [9, 18], 12)),
                Probes("liver", 6.0, 1, shells(random, [0, 28, 40], 20)),
                Probes("liver", 12.0, 1, shells(random, [0, 55, 80, 110], 16)),
                Probes("grooves", 6.0, 1, shells(random, [0, 12, 24], 12)),
                Probes("grooves", 12.0, 1, shells(random, [0, 24, 42, 64], 18)),
            )

        return [StepPlan(SPACING_MM, probes(), AdamW((128, 64), self.updates), READOUTS) for _ in range(self.steps)]


def train_segments(
    divisions: Sequence[Division], recipe: SegmentRecipe, random: np.random.Generator, report: Callable[[str], None]
) -> tuple[tuple[Step, ...], Usual, Score]:
    """The last two are from what steps that never saw a patient make of each liver."""
    extra = [number % len(divisions) for number in range(recipe.copies - len(divisions))]
    copies = [
        *divisions,
        *each(lambda pair: _varied(divisions[pair[0]], pair[1]), zip(extra, random.spawn(len(extra)), strict=True)),
    ]
    labellings = each(lambda copy: SideLabelling(copy.shape), copies)

    def example(copy: Division, labelling: SideLabelling) -> Example:
        def teach() -> tuple[np.ndarray, np.ndarray]:
            segments = copy.segments.at(labelling.points)
            return SIDES[:, segments].T.astype(np.float32), 1.0 + (segments == 1)

        return Example(copy.patient, labelling, teach)

    examples = [example(*pair) for pair in zip(copies, labellings, strict=True)]
    steps = train_sequence(
        recipe.plans(random), examples, recipe.samples, random, lambda step: report(f"segments: {step}")
    )
    quadrics = each(lambda labelling: labelling.quadrics, labellings[: 2 * len(divisions)])
    shifts = np.array(each(lambda pair: _shifts(*pair), zip(divisions, labellings, strict=False)))
    dices, errors_mm = zip(*each(lambda pair: _errors(*pair), zip(divisions, quadrics, strict=False)), strict=True)
    builds = np.array([labelling.build for labelling in labellings[: len(quadrics)]])
    usual = Usual(
        np.einsum("nbi,nbj->bij", shifts, shifts) / len(shifts) + np.eye(4),
        builds.mean(axis=0),
        np.linalg.inv(np.cov(builds.T) + 1e-5 * np.eye(builds.shape[1])),
        0,
        float(np.quantile(errors_mm, 0.9)),
    )
    oddest = float(np.quantile(list(map(usual.oddness, builds[: len(divisions)])), 0.95))
    return steps, replace(usual, oddest=oddest), Score.of(dices)


def _errors(division: Division, quadrics: np.ndarray) -> tuple[float, list[float]]:
    """The segments' mean Dice, and for each major operation how far its cut is off, as a mean over its area."""
    liver = division.shape.liver.with_voxels(division.shape.liver.voxels >= HALF)
    found, true = divided(liver, quadrics), liver.with_voxels(division.segments.voxels * liver.voxels)
    off_mm3, faces = 1000 * liver.grid.voxel_ml * (found.counts() - true.counts()), Faces.of(found)
    cuts = [OPERATIONS[name][1] for name in ("right", "left", "extended-right")]
    errors_mm = [float(abs(off_mm3[list(cut)].sum()) / (faces.around(cut).areas.sum() + 1)) for cut in cuts]
    return float(np.mean([dice(found.voxels == n, true.voxels == n) for n in range(1, 9)])), errors_mm


def _shifts(division: Division, labelling: SideLabelling) -> np.ndarray:
    points, quadrics = labelling.points, labelling.quadrics
    sides, positions = SIDES[:, division.segments.at(points)], division.shape.positions(points)
    shifts = np.zeros((len(BOUNDARIES), 4))
    for shift, found, true, side in zip(shifts, quadrics, fitted(division.shape, points, sides), sides, strict=True):
        near = (np.abs(distances(found, points)) < SPACING_MM) & ~np.isnan(side)
        off_mm = (distances(true, points) - distances(found, points))[near].clip(-40, 40)
        shift[...] = np.linalg.solve(
            positions[:, near] @ positions[:, near].T + 3 * np.eye(4), positions[:, near] @ off_mm
        )
    return shifts


def _varied(division: Division, random: np.random.Generator) -> Division:
    """Labels cannot be interpolated, so the voxel that each is read from is warped instead."""
    liver, grid = division.shape.liver, division.shape.liver.grid
    pose = random_pose(random)
    pose = (pose / np.cbrt(np.linalg.det(pose)) + np.eye(3)) / 2 * 1.03
    warp = random_warp(random, grid, np.mean(grid.bounds, axis=0), pose, bend_mm=random.uniform(1, 5))
    indices = (
        warp.apply(Volume(np.ascontiguousarray(one, np.uint8), grid), grid).voxels for one in np.indices(grid.shape)
    )
    segments = Volume(division.segments.voxels[*indices], grid)
    return Division(division.patient, Shape.of(warp.apply(liver, grid), division.shape.axes), segments)
