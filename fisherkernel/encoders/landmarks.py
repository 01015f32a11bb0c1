"""A nonlinear kernel on ranks, as features for a linear model, by Nyström's method.

k(x, y) = exp(−Σ_d w_d |e(x_d) − e(y_d)|² / bandwidth), where e spreads a rank over a few ramps, so
that the distance is nearly Σ_d w_d |x_d − y_d|. With the landmarks' kernel K = L Lᵀ, the features
L⁻¹ k(landmarks, x) have k as their inner product, exactly so if one of the two is a landmark.
"""

from dataclasses import KW_ONLY
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import exprel

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Count, Finite, NonNegatives, Positive
from .._utils.types import Array, Labels, Out
from ..data.chunks import ChunkSize
from ..data.collection import Items
from ..data.numeric import pack_frames
from .base import Encoder

MOST_LANDMARKS = 3000
# The mean exponent between two items is √(n / this), within these bounds: more items show finer
# detail.
_ITEMS_FOR_ONE, _EXPONENTS = 1500, (0.7, 1.5)
_CHUNK = ChunkSize(512, 512)


@declared("LandmarkKernel")
class LandmarkKernel(Encoder):
    """For items of one step, whose channels are ranks. The landmarks are training items."""

    mixes_channels = True

    weights: NonNegatives
    _: KW_ONLY
    n_landmarks: Count = 1000
    n_ramps: Count = 4
    # Added to K's diagonal, since landmarks may be equal.
    jitter: Positive = 1e-3

    landmarks_: Finite = learned("landmarks", "used")
    bandwidth_: Positive = learned()

    def column_layout(self) -> tuple[Array, Array]:
        count = len(self.landmarks_)
        return np.full(count, "summaries", object), np.zeros(count, int)

    def channel_contributions(self, item: Items, weights: Array) -> Array:
        """From a typical item to this one, each column's distances move in a straight line.

        For Σ_j β_j exp(−D_j), column d then gets −Σ_j β_j ΔD_jd · (the mean of exp(−D_j) on the
        way), and these add up to the whole change.
        """
        points, factor = self._factorised
        beta = solve_triangular(factor, weights, lower=True, trans="T")
        typical = (points - points.mean(axis=0)) ** 2 + points.var(axis=0)
        changes = (points - self._embedded(self._used(item))) ** 2 - typical
        changes = changes.reshape(len(points), self.n_ramps, -1).sum(axis=1)
        mean_kernel = np.exp(-typical.sum(axis=1)) * exprel(-changes.sum(axis=1))
        contributions = np.zeros(len(self.weights))
        contributions[self.weights > 0] = -(beta * mean_kernel) @ changes
        return contributions

    def _names(self) -> list[str]:
        return [f"landmark{index}" for index in range(len(self.landmarks_))]

    def _check_state(self) -> None:
        count, width = self.landmarks_.shape
        fits = 0 < count <= MOST_LANDMARKS and width == np.count_nonzero(self.weights)
        require_match(fits and self.n_ramps <= 16, "landmarks_ do not fit it")

    def _learn(self, items: Items, y: Labels) -> None:
        self.__dict__.pop("_factorised", None)
        chosen = np.sort(np.random.default_rng(0).permutation(len(items))[: self.n_landmarks])
        self.landmarks_ = self._used(items.select(chosen)).astype(np.float32)
        self.bandwidth_ = 1.0
        mean_distance = 2 * float(self._embedded(self.landmarks_).var(axis=0).sum())
        exponent = float(np.clip(np.sqrt(len(items) / _ITEMS_FOR_ONE), *_EXPONENTS))
        self.bandwidth_ = mean_distance / exponent or 1.0

    def _used(self, items: Items) -> Array:
        return pack_frames(items, len(self.weights)).values[:, self.weights > 0]

    def _embedded(self, ranks: Array) -> Array:
        starts = np.arange(self.n_ramps, dtype=np.float64)[:, None]
        ramps = np.clip(self.n_ramps * ranks[:, None].astype(np.float64) - starts, 0, 1)
        ramps *= np.sqrt(self.weights[self.weights > 0] / self.bandwidth_)
        return ramps.reshape(len(ranks), -1)

    @cached_property
    def _factorised(self) -> tuple[Array, Array]:
        """The embedded landmarks, and L. A saved file has neither, since L may take 72 MB."""
        points = self._embedded(self.landmarks_)
        kernel = _kernel(points, points)
        kernel[np.diag_indices(len(kernel))] += self.jitter
        return points, cholesky(kernel.T, lower=True, overwrite_a=True)

    def _vectors(self, items: Items, out: Out) -> Array:
        points, factor = self._factorised

        def rows(chunk: Items) -> Array:
            kernel = _kernel(self._embedded(self._used(chunk)), points)
            return solve_triangular(factor, kernel.T, lower=True, check_finite=False).T

        output = items.output(len(points), out=out, dtype=np.float64)
        return items.rows(rows, _CHUNK, "summaries", output)


def _kernel(points: Array, others: Array) -> Array:
    exponents = points @ others.T
    exponents *= 2
    exponents -= np.einsum("ij,ij->i", points, points)[:, None]
    exponents -= np.einsum("ij,ij->i", others, others)
    return np.exp(exponents, out=exponents)
