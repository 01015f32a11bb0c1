"""The features of many items in 16 bits, kept where the items are, and products with them."""

import tempfile
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from ..._utils.outputs import memory_limit
from ..._utils.threads import ordered_map
from ..._utils.types import Array
from ...data.chunks import runs
from ...data.collection import Items, numbered

_BLOCK_VALUES = 1 << 24
# A tile stays in the cache between its two products.
_TILE_VALUES = 1 << 18
_TASK_VALUES = 1 << 24


class _Part:
    """Row i is `codes[i] * scales[i]`. What would fill a quarter of the memory goes to disk."""

    def __init__(self, encode: Callable[..., Array], width: int, items: Items, *_: object) -> None:
        shape = len(items), width
        if 2 * len(items) * width < memory_limit() / 4:
            self.codes = np.empty(shape, np.int16)
        else:
            with tempfile.TemporaryFile() as file:
                self.codes = np.asarray(np.memmap(file, np.int16, "w+", shape=shape))
        self.scales = np.empty((len(items), 1), np.float32)
        for rows in runs(len(items), max(_BLOCK_VALUES // width, 64)):
            with numbered(rows):
                block = encode(items.select(rows), out=np.empty((len(rows), width), np.float32))
            reach = np.maximum(block.max(axis=1), -block.min(axis=1))[:, None]
            self.scales[rows] = np.maximum(reach, 1e-30) / 32767
            block /= self.scales[rows]
            self.codes[rows[0] : rows[-1] + 1] = np.rint(block, out=block)

    def __len__(self) -> int:
        return len(self.codes)

    def products(self, weights: Array, vectors: Array | None) -> tuple[Array, Array]:
        width = self.codes.shape[1]
        step = max(_TILE_VALUES // width, 16, weights.shape[1])

        def run(task: Array) -> tuple[Array, Array]:
            total = np.zeros((weights.shape[1], width), np.float32)
            images = np.ones((len(task), weights.shape[1]), np.float32)
            for first in range(0, len(task), step):
                rows = slice(task[first], min(task[first] + step, task[-1] + 1))
                tile, scales = self.codes[rows].astype(np.float32), self.scales[rows]
                image = images[first : first + step]
                if vectors is not None:
                    image[:] = tile @ vectors.T * scales
                total += (image * weights[rows] * scales).T @ tile
            return total, images

        return _together(ordered_map(run, runs(len(self), max(_TASK_VALUES // width, step))))


def _together(parts: Iterable[tuple[Array, Array]]) -> tuple[Array, Array]:
    total, images = np.zeros(1), []
    for subtotal, image in parts:
        total = total + subtotal
        images.append(image)
    return total, np.concatenate(images)


class FeatureStore:
    """A matrix X with a row for each item."""

    def __init__(self, items: Items, encode: Callable[..., Array], width: int) -> None:
        self.width = width
        self.parts = items.keep(partial(_Part, encode, width), np.random.default_rng(0))
        self.cuts = np.cumsum(self.parts.each(len))[:-1]

    def products(self, weights: Array, vectors: Array | None = None) -> tuple[Array, Array]:
        """For each column w of `weights` and row v of `vectors`: Xᵀ (w ⊙ X v) as a row, and X v.

        Without `vectors`, the first is Xᵀ w.
        """
        single = None if vectors is None else vectors.astype(np.float32)
        parts = np.split(weights.astype(np.float32), self.cuts)
        return self.parts.reduce(partial(_Part.products, vectors=single), _together, parts)
