"""A small 3-D U-Net (Çiçek et al., 2016) as plain arrays. Images are float32 (z, y, x, channels)."""

import functools
from dataclasses import dataclass

import numpy as np

from ..scan.lanes import LANES
from ..scan.parallel import in_slabs, kernel
from .convolution import add_convolved
from .modelfile import Tree
from .products import NO_FLOOR, add_affine, affine

_LAYERS = "down", "before", "after", "up"


@dataclass(frozen=True, eq=False)
class Layer:
    """Weights are (inputs, outputs) for one voxel, or (3, 3, 3, inputs, outputs) for a convolution."""

    weights: np.ndarray
    biases: np.ndarray


Trace = dict["Network", tuple[np.ndarray, ...]]  # each level's image after each step, for training


@dataclass(frozen=True, eq=False)
class Network:
    """One level, which takes its input through `down` and gives its answer through `up`.

    In between, two convolutions each add to the image, and so does the `inner` level. That level takes the
    image with eight voxels folded into one, so it works at twice the spacing.
    """

    down: Layer
    before: Layer
    inner: "Network | None"
    after: Layer
    up: Layer
    is_rectified: bool = True  # whether what `down` gives is cut off at 0

    def __post_init__(self) -> None:
        """The kernels check no index, so a model file's arrays must fit each other."""
        (inputs, own), outputs = self.down.weights.shape, len(self.up.biases)
        shapes = (inputs, own), (3, 3, 3, own, own), (3, 3, 3, own, own), (own, outputs)
        layers = self.down, self.before, self.after, self.up
        fits = [(one.weights.shape, one.biases.shape) for one in layers] == [(shape, shape[-1:]) for shape in shapes]
        ends = {len(self.inner.down.weights), len(self.inner.up.biases)} if self.inner else set()
        if not fits or own % LANES or ends - {8 * own}:
            raise ValueError("a network's layers do not fit each other")

    @property
    def floor(self) -> float:
        return 0 if self.is_rectified else NO_FLOOR

    @property
    def layers(self) -> list[Layer]:
        return [self.down, self.before, *(self.inner.layers if self.inner else ()), self.after, self.up]

    def apply(self, folded: np.ndarray, trace: Trace | None = None) -> np.ndarray:
        last = self._between(affine(folded, self.down.weights, self.down.biases, self.floor), folded.shape[:3], trace)
        return affine(last, self.up.weights, self.up.biases, NO_FLOOR).reshape(*folded.shape[:3], -1)

    def _between(self, first: np.ndarray, shape: tuple[int, ...], trace: Trace | None) -> np.ndarray:
        """From what `down` gave to what `up` takes. Unless they are traced, later images overwrite earlier ones."""
        first = first.reshape(*shape, -1)
        add_convolved(first, self.before.weights, self.before.biases, second := np.empty_like(first))
        third, last = (second, first) if trace is None else (second.copy(), np.empty_like(first))
        if inner := self.inner:
            cubes, halved = cubes_of(shape), tuple((length + 1) // 2 for length in shape)
            small = affine(second, inner.down.weights, inner.down.biases, inner.floor, cubes)
            add_affine(inner._between(small, halved, trace), inner.up.weights, inner.up.biases, third, cubes)
        add_convolved(third, self.after.weights, self.after.biases, last)
        if trace is not None:
            trace[self] = first, second, third, last
        return last


def fold(image: np.ndarray) -> np.ndarray:
    """Each cube of eight voxels becomes one voxel with all their channels."""
    if any(odd := [length % 2 for length in image.shape[:3]]):
        image = np.pad(image, [(0, extra) for extra in (*odd, 0)])
    depth, height, width = (length // 2 for length in image.shape[:3])
    return image.reshape(depth, 2, height, 2, width, -1).transpose(0, 2, 4, 1, 3, 5).reshape(depth, height, width, -1)


def fold_bytes(voxels: np.ndarray, ways: np.ndarray, inputs: np.ndarray) -> None:
    """Fill the first channels of `inputs` as `fold` would, with each byte's row of `ways`."""
    in_slabs(_fold_bytes, len(inputs), np.ascontiguousarray(evened(voxels)), ways, inputs)


def evened(voxels: np.ndarray) -> np.ndarray:
    """With the last slice repeated along each axis of odd length."""
    return np.pad(voxels, [(0, length % 2) for length in voxels.shape], mode="edge")


def unfold(folded: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    depth, height, width, _ = folded.shape
    image = folded.reshape(depth, height, width, 2, 2, -1).transpose(0, 3, 1, 4, 2, 5)
    return image.reshape(2 * depth, 2 * height, 2 * width, -1)[: shape[0], : shape[1], : shape[2]]


def softmax(scores: np.ndarray) -> np.ndarray:
    """From a network's answer, the probabilities as (classes, voxels)."""
    odds = np.ascontiguousarray(scores.reshape(-1, scores.shape[3]).T)
    odds -= odds.max(axis=0)
    np.exp(odds.clip(-20, None, out=odds), out=odds)  # the clip keeps slow denormal numbers away
    odds /= odds.sum(axis=0)
    return odds


def fine_maps(scores: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """From a network that answers for each of eight folded voxels: bytes (classes, *shape), without the background."""
    maps = np.zeros((scores.shape[3] // 8 - 1, *shape), np.uint8)
    in_slabs(_unfold_probabilities, shape[0], np.ascontiguousarray(scores), maps)
    return maps


def network_to_tree(network: Network) -> Tree:
    """Half precision halves the file, and changes no outline that matters."""
    layers = {name: getattr(network, name) for name in _LAYERS}
    tree = {name: [layer.weights.astype(np.float16), layer.biases] for name, layer in layers.items()}
    return {**tree, "is_rectified": network.is_rectified, "inner": network.inner and network_to_tree(network.inner)}


def network_from_tree(tree: Tree) -> Network:
    down, before, after, up = (Layer(tree[name][0].astype(np.float32), tree[name][1]) for name in _LAYERS)
    return Network(down, before, tree["inner"] and network_from_tree(tree["inner"]), after, up, tree["is_rectified"])


@functools.lru_cache(maxsize=16)
def cubes_of(shape: tuple[int, ...]) -> np.ndarray:
    """The eight voxels that fold into each one; -1 for those beyond the image."""
    return fold(np.arange(1, np.prod(shape) + 1, dtype=np.int32).reshape(*shape, 1)).reshape(-1, 8) - np.int32(1)


@kernel
def _unfold_probabilities(start: int, stop: int, scores: np.ndarray, maps: np.ndarray) -> None:
    odds = np.empty(len(maps), np.float32)
    for z in range(start, stop):
        for y in range(maps.shape[2]):
            row, corner = scores[z // 2, y // 2], 4 * (z % 2) + 2 * (y % 2)
            for x in range(maps.shape[3]):
                background, total = (corner + x % 2) * (len(odds) + 1), np.float32(1)
                for k in range(len(odds)):
                    lead = row[x // 2, background + 1 + k] - row[x // 2, background]
                    odds[k] = np.exp(min(lead, np.float32(60))) if lead > -7 else 0  # which rounds to no byte
                    total += odds[k]
                for k in range(len(odds) if total > 1 else 0):
                    maps[k, z, y, x] = np.int32(odds[k] / total * 255 + 0.5)


@kernel
def _fold_bytes(start: int, stop: int, voxels: np.ndarray, ways: np.ndarray, inputs: np.ndarray) -> None:
    count = ways.shape[1]
    for z in range(2 * start, 2 * stop):
        for y in range(voxels.shape[1]):
            line, row, first = voxels[z, y], inputs[z // 2, y // 2], (4 * (z % 2) + 2 * (y % 2)) * count
            for x in range(len(row)):
                for way in range(count):
                    row[x, first + way] = ways[line[2 * x], way]
                    row[x, first + count + way] = ways[line[2 * x + 1], way]
