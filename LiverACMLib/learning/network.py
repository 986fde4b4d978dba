"""A small 3-D U-Net (Çiçek et al., 2016) as plain arrays. Images are float32 (z, y, x, channels)."""

from dataclasses import dataclass

import numpy as np

from ..scan.parallel import in_slabs, kernel
from .convolution import convolve, tile_for, transformed
from .modelfile import Tree


@dataclass(frozen=True, eq=False)
class Layer:
    """Weights are (inputs, outputs) for one voxel, or (3, 3, 3, inputs, outputs) for a convolution."""

    weights: np.ndarray
    biases: np.ndarray


Trace = dict[Layer, tuple[np.ndarray, np.ndarray]]  # what each layer took and gave, for training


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

    @property
    def layers(self) -> list[Layer]:
        return [self.down, self.before, *(self.inner.layers if self.inner else ()), self.after, self.up]

    def apply(self, folded: np.ndarray, trace: Trace | None = None) -> np.ndarray:
        def through(layer: Layer, image: np.ndarray, floor: float = 0) -> np.ndarray:
            out = _linear(layer, image)
            in_slabs(_add_and_rectify, out[..., 0].size, out.reshape(-1, out.shape[3]), layer.biases, np.float32(floor))
            if trace is not None:
                trace[layer] = image, out
            return out

        image = through(self.down, folded)
        image = image + through(self.before, image)
        if self.inner:
            image = image + unfold(self.inner.apply(fold(image), trace), image.shape)
        return through(self.up, image + through(self.after, image), -np.inf)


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
    in_slabs(_unfold_probabilities, shape[0], scores, maps)
    return maps


def network_to_tree(network: Network) -> Tree:
    """Half precision halves the file, and changes no outline that matters."""
    layers = {name: part for name, part in vars(network).items() if isinstance(part, Layer)}
    tree = {name: [layer.weights.astype(np.float16), layer.biases] for name, layer in layers.items()}
    return {**tree, "inner": network.inner and network_to_tree(network.inner)}


def network_from_tree(tree: Tree) -> Network:
    layers = {name: Layer(part[0].astype(np.float32), part[1]) for name, part in tree.items() if name != "inner"}
    return Network(**layers, inner=tree["inner"] and network_from_tree(tree["inner"]))


def _linear(layer: Layer, image: np.ndarray) -> np.ndarray:
    if layer.weights.ndim > 2:
        return convolve(image, transformed(layer.weights, tile_for(image.shape)))
    # A product for each slice keeps the sums the same for any number of threads.
    slices, out = image.reshape(len(image), -1, image.shape[3]), np.empty((*image.shape[:3], len(layer.biases)), "f4")
    products = out.reshape(len(image), -1, out.shape[3])
    in_slabs(lambda start, stop: np.matmul(slices[start:stop], layer.weights, out=products[start:stop]), len(image))
    return out


@kernel
def _add_and_rectify(start: int, stop: int, values: np.ndarray, biases: np.ndarray, floor: np.float32) -> None:
    values = values[start:stop]
    for i in range(len(values)):
        for k in range(len(biases)):
            values[i, k] = max(values[i, k] + biases[k], floor)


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
