"""A first map of every organ at once, at 6 mm, by a network that sees each beside its neighbours."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..learning.maps import TISSUE, Maps
from ..learning.network import Network, fold_bytes, softmax
from ..scan.volume import FULL, Grid, Volume, as_bytes
from ..structures import Structure

# Each byte of the CT goes in four ways: as it is, and with most of the range spent on soft tissue, contrast and fat.
_BYTES = np.arange(FULL + 1)
_WAYS = np.column_stack(
    [(_BYTES - 110) / 60, *(np.tanh((_BYTES - middle) / width) for middle, width in ((110, 25), (170, 30), (15, 20)))]
).astype(np.float32)
_INPUTS = 8 * _WAYS.shape[1] + 2
_BODY_MM = 105.0
_BODY_WALL = 48  # a blurred chest wall reaches this byte, and a table does not
_MARGIN_MM = 18.0


def overview(
    network: Network, classes: Sequence[Structure], ct: Volume, centre: np.ndarray, axes: np.ndarray
) -> dict[str, Volume]:
    """Each class's probability, by name, from a box of the 3 mm CT. `centre` is that of the body."""
    grid = folded_grid(ct.grid)
    probabilities = as_bytes(FULL * softmax(network.apply(inputs_from(ct, centre, axes)))[1:])
    return {one.name: Volume(own.reshape(grid.shape), grid) for one, own in zip(classes, probabilities, strict=True)}


def body_box(whole: Maps) -> Volume:
    """The 3 mm CT without the air around the patient, or the table."""
    body = whole.get("body")
    corners = whole.get("body", 12.0, 1).bounds_above(_BODY_WALL, _MARGIN_MM) or body.grid.bounds
    return body.crop(body.grid.box_between(*corners))


def centre_of_body(whole: Maps) -> np.ndarray:
    body = whole.get("body", 12.0)
    return body.grid.centre_of((body.voxels > TISSUE) + 1e-9)


def inputs_from(ct: Volume, centre: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """For each 6 mm voxel, its eight of `ct`, and how far it lies behind and to the left of `centre`."""
    grid = folded_grid(ct.grid)
    inputs = np.empty((*grid.shape, _INPUTS), np.float32)
    fold_bytes(ct.voxels, _WAYS, inputs)
    z, y, x = replace(grid, origin=grid.origin - centre).along_axes()
    for channel, (a, b, c) in zip((-2, -1), (axes[1:] / _BODY_MM).tolist(), strict=True):
        inputs[..., channel] = a * z + b * y + c * x
    return inputs


def folded_grid(grid: Grid) -> Grid:
    return Grid(tuple((length + 1) // 2 for length in grid.shape), 2 * grid.spacing, grid.origin + grid.spacing / 2)
