"""Vectors in a few bytes: their principal components, the first in 8 bits and the rest in 4."""

import numpy as np
from scipy.linalg import eigh

from .._utils.declared import Declared, declared, require_match, shaped
from .._utils.rules import Finite, Natural, Positives
from .._utils.types import Array
from ..recursions.codes import byte_products

# One byte in this many holds one component; each of the others holds two.
_FINE_EVERY = 8
# The ranges that are tried for a component, as fractions of its largest value.
_RANGES = np.geomspace(0.25, 1, 7)


@declared("Compressor")
class Compressor(Declared):
    """Component j is (level − middle) · steps_j. The first `n_fine` have 256 levels, others 16."""

    n_fine: Natural
    axes: Finite = shaped("components", "P")
    steps: Positives = shaped("components")

    @classmethod
    def learn(cls, vectors: Array, n_bytes: int) -> "Compressor":
        """The axes are not centred, since it is inner products that must be kept."""
        n_fine = -(-n_bytes // _FINE_EVERY)
        dual = len(vectors) <= vectors.shape[1]
        gram = (vectors @ vectors.T if dual else vectors.T @ vectors).astype(np.float64)
        first = max(len(gram) - (2 * n_bytes - n_fine), 0)
        values, eigenvectors = eigh(gram, subset_by_index=(first, len(gram) - 1))
        count = max(int((values > 1e-6 * values[-1]).sum()), 1)
        values, eigenvectors = values[::-1][:count], eigenvectors.T[::-1][:count].astype(np.float32)
        axes = eigenvectors @ vectors / np.sqrt(values[:, None] + 1e-30) if dual else eigenvectors
        # Bytes that no component needs make more of them fine.
        n_fine = min(2 * n_bytes - count, count)
        axes = np.pad(axes.astype(np.float32), [(0, (count - n_fine) % 2), (0, 0)])
        compressor = cls(n_fine, axes, np.ones(len(axes)))
        compressor._fit_steps(vectors @ axes.T)
        return compressor

    @property
    def n_bytes(self) -> int:
        return (len(self.axes) + self.n_fine) // 2

    @property
    def _middles(self) -> Array:
        return np.where(np.arange(len(self.axes)) < self.n_fine, 127.5, 7.5)

    def _levels(self, points: Array, steps: Array) -> Array:
        return np.clip(np.rint(points / steps + self._middles), 0, 2 * self._middles)

    def _fit_steps(self, points: Array) -> None:
        """For each component, the step that leaves the least squared error."""
        tried = np.outer(_RANGES, (np.abs(points).max(axis=0) + 1e-9) / self._middles)
        rounded = ((self._levels(points, steps) - self._middles) * steps for steps in tried)
        errors = [((values - points) ** 2).sum(axis=0) for values in rounded]
        self.steps = tried[np.argmin(errors, axis=0), np.arange(len(self.axes))]

    def _parts(self, values: Array) -> list[Array]:
        """Along the last axis: the fine components, the high halves of bytes, and the low ones."""
        return np.split(values, [self.n_fine, self.n_bytes], axis=-1)

    def _check_state(self) -> None:
        rest = len(self.axes) - self.n_fine
        require_match(rest >= 0 and rest % 2 == 0, "its components do not fill whole bytes")

    def codes(self, points: Array) -> Array:
        """`points` are vectors on the axes."""
        fine, high, low = self._parts(self._levels(points, self.steps).astype(np.uint8))
        return np.hstack([fine, high << 4 | low])

    def points(self, codes: Array) -> Array:
        fine, pairs = np.split(codes, [self.n_fine], axis=1)
        levels = np.hstack([fine, pairs >> 4, pairs & 15], dtype=np.float32)
        levels -= self._middles
        levels *= self.steps
        return levels

    def products(self, codes: Array, point: Array) -> Array:
        """`points(codes) @ point`. With a byte b = 16 h + l, u h + v l = v b + (u − 16 v) h."""
        weights = point * self.steps
        fine, high, low = self._parts(weights)
        products = byte_products(codes, np.r_[fine, low], np.r_[0 * fine, high - 16 * low])
        products -= weights @ self._middles
        return products
