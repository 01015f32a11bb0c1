"""Rare components: the few descriptors that one class's sets have, and the others lack.

The other sets' descriptors are N(μ, Σ). A component N(c, Σ) has the log-likelihood ratio w·x plus a
constant, for w = Σ⁻¹(c − μ). A set is scored by its few largest w·x, and not by the sum over all,
which the many ordinary descriptors would swamp.
"""

from itertools import compress

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.stats import rankdata

from .._utils.declared import declared, learned
from .._utils.rules import Count, Counts, Finite, Positives
from .._utils.threads import ordered_map
from .._utils.types import Array, Labels, Out
from ..data.chunks import ChunkSize
from ..data.collection import Items, Listed
from ..data.numeric import count_channels, pack_frames
from ..recursions.summaries import channel_levels
from .base import Encoder

# Each channel's variance over all the sets, times this, is added to Σ's diagonal.
_SHRINKAGE = 0.1
_SAMPLED_ROWS, _BACKGROUND_ROWS = 1 << 14, 1 << 13
# A marked set's candidates are its descriptors that are farthest from so many of the background's,
# along so many random directions of the whitened space.
_COMPARED_ROWS, _COMPARED_DIRECTIONS = 512, 64
_CANDIDATES_OF_A_SET, _CANDIDATES = 5, 1024
# In training, one in so many of a set's descriptors belongs to a component, up to a limit.
_ROWS_FOR_ONE, _MOST_OF_A_SET = 50, 3
_N_REFINEMENTS = 4


@declared("RareComponents")
class RareComponents(Encoder):
    """For each column of marks in `y` and each of `n_best`: the mean of so many largest w·x.

    That is averaged over the column's components and standardised, and asinh bounds it. An empty
    set has 0. Training holds its sets in memory, and none of them may be empty.
    """

    n_components: Count = 5
    n_best: Counts = (1, 3, 16)

    directions_: Finite = learned("columns", "n_components", "channels")
    # The mean score of the unmarked sets, and the deviation of all.
    offsets_: Finite = learned("columns", "sizes")
    scales_: Positives = learned("columns", "sizes")

    @property
    def uses_labels(self) -> bool:
        return True

    def column_layout(self) -> tuple[Array, Array]:
        n_columns, n_sizes = self.offsets_.shape
        blocks = np.full(self.offsets_.size, "rare descriptors", object)
        return blocks, np.arange(n_columns).repeat(n_sizes)

    def step_contributions(self, item: Items, weights: Array) -> Array:
        """Each feature goes to the descriptors that it averages, by how far each stands out."""
        (rows,) = self._sets(item)
        standard = (self._scores(rows) - self.offsets_) / self.scales_
        slopes = np.divide(
            np.arcsinh(standard), standard, out=np.ones_like(standard), where=standard != 0
        )
        gains = weights.reshape(slopes.shape) * slopes / self.scales_
        projections = self.directions_ @ rows.T
        ranks = np.argsort(np.argsort(-projections))
        contributions = np.zeros(len(rows))
        for size, count in enumerate(np.minimum(self.n_best, len(rows))):
            excess = (projections - self.offsets_[:, size, None, None]) * (ranks < count)
            contributions += gains[:, size] @ excess.mean(axis=1) / count
        return contributions

    def _names(self) -> list[str]:
        columns = range(len(self.offsets_))
        return [f"rare[{column},best{count}]" for column in columns for count in self.n_best]

    def _learn(self, items: Items, y: Labels) -> None:
        n_channels, marks = count_channels(items), np.asarray(y, bool)
        dtype = items.result_dtype
        sets = list(items.apply(lambda item: pack_frames(Listed([item]), n_channels, dtype).values))
        self.directions_ = _Search(sets, self.n_components).directions(marks)
        scores = np.array(list(ordered_map(self._scores, sets)))
        self.offsets_ = np.einsum("ic,ics->cs", ~marks / np.sum(~marks, axis=0), scores)
        deviations = scores.std(axis=0)
        # w·x has a deviation of about 1, so less than this is rounding.
        self.scales_ = np.where(deviations > 1e-4, deviations, 1)

    def _vectors(self, items: Items, out: Out) -> Array:
        size = ChunkSize().narrowed(self.directions_.shape[2])
        output = items.output(self.offsets_.size, out=out)
        return items.rows(self._rows, size, "rare descriptors", output)

    def _rows(self, chunk: Items) -> Array:
        scores = [self._scores(rows) if len(rows) else self.offsets_ for rows in self._sets(chunk)]
        return np.arcsinh((np.array(scores) - self.offsets_) / self.scales_).reshape(len(chunk), -1)

    def _sets(self, chunk: Items) -> list[Array]:
        batch = pack_frames(chunk, self.directions_.shape[2], chunk.result_dtype)
        return np.split(batch.values, batch.bounds[1:-1])

    def _scores(self, rows: Array) -> Array:
        """(columns, sizes)"""
        directions = self.directions_.reshape(-1, rows.shape[1]).astype(rows.dtype)
        best = np.sort(_largest(directions @ rows.T, max(self.n_best)))
        means = np.stack([best[:, -count:].mean(axis=1) for count in self.n_best], axis=1)
        return means.reshape(len(self.directions_), self.n_components, -1).mean(axis=1, dtype=float)


def _n_witnesses(rows: Array) -> int:
    return min(max(len(rows) // _ROWS_FOR_ONE, 1), _MOST_OF_A_SET)


def _largest(projections: Array, count: int) -> Array:
    """Of each row, in no order."""
    count = min(count, projections.shape[1])
    return np.partition(projections, -count)[:, -count:]


def _gaussian(rows: Array) -> tuple[Array, Array]:
    """μ, and U in Σ = UᵀU, for rows in standard units."""
    mean = rows.mean(axis=0, dtype=float)
    covariance = (rows.T @ rows) / len(rows) - np.outer(mean, mean)
    covariance[np.diag_indices(len(mean))] += _SHRINKAGE
    return mean, cholesky(covariance, overwrite_a=True)


class _Search:
    """What the columns of marks share: a sample of the descriptors in standard units."""

    def __init__(self, sets: list[Array], n_components: int) -> None:
        self.sets, self.n_components = sets, n_components
        rng, quota = np.random.default_rng(0), _SAMPLED_ROWS // len(sets) + 1
        samples = [rows[rng.permutation(len(rows))[:quota]] for rows in sets]
        sample = np.concatenate(samples)
        self.centre, deviations = channel_levels(sample, np.array([0, len(sample)]))[0]
        # A channel that is constant has no say.
        self.scales = 1 / np.where(deviations > 0, deviations, np.inf)
        self.sample = self._standard(sample)
        self.n_candidates = int(np.clip(_CANDIDATES // len(sets), 1, _CANDIDATES_OF_A_SET))
        shape = len(self.scales), min(len(self.scales), _COMPARED_DIRECTIONS)
        self.projection = np.linalg.qr(rng.normal(size=shape))[0]
        self.shuffled = rng.permutation(len(sample))
        self.owners = np.arange(len(sets)).repeat(list(map(len, samples)))[self.shuffled]

    def directions(self, marks: Array) -> Array:
        """(columns, components, channels)"""
        return np.array(list(ordered_map(self._directions_for, list(marks.T), "rare descriptors")))

    def _standard(self, rows: Array) -> Array:
        standard = rows - self.centre.astype(rows.dtype)
        standard *= self.scales.astype(rows.dtype)
        return standard.astype(np.float32, copy=False)

    def _candidates(self, marked: Array, compared: Array, factor: Array) -> Array:
        whitening = solve_triangular(factor, self.projection, check_finite=False)
        others = compared @ whitening.astype(np.float32)
        squares = np.sum(others**2, axis=1)
        whitening = (self.scales[:, None] * whitening).astype(self.sets[0].dtype)
        candidates = []
        for rows in compress(self.sets, marked):
            points = (rows @ whitening - self.centre @ whitening).astype(np.float32)
            distances = np.sum(points**2, axis=1) + np.min(squares - 2 * points @ others.T, axis=1)
            candidates.append(rows[np.argsort(-distances)[: self.n_candidates]])
        return self._standard(np.concatenate(candidates))

    def _directions_for(self, marked: Array) -> Array:
        background = self.sample[self.shuffled[~marked[self.owners]][:_BACKGROUND_ROWS]]
        mean, factor = _gaussian(background)
        candidates = self._candidates(marked, background[:_COMPARED_ROWS], factor)
        directions = self._discriminants(candidates, mean, factor)
        scores = [_largest(directions @ s.T, _n_witnesses(s)).mean(axis=1) for s in self.sets]
        # The marked sets' mean rank orders the candidates as their AUC does.
        order = np.argsort(-rankdata(scores, axis=0)[marked].mean(axis=0), kind="stable")
        directions = directions[np.resize(order, self.n_components)]
        for _ in range(_N_REFINEMENTS):
            centres = [self._best_mean(rows, directions) for rows in compress(self.sets, marked)]
            directions = self._discriminants(np.mean(centres, axis=0), mean, factor)
        return directions.astype(float)

    def _discriminants(self, centres: Array, mean: Array, factor: Array) -> Array:
        """Each w, for descriptors in their own units, and scaled so that wᵀΣw = 1."""
        solved = cho_solve((factor, False), (centres - mean).T, check_finite=False).T
        lengths = np.sqrt(np.einsum("ij,ij->i", solved, centres - mean))
        directions = solved / np.where(lengths > 0, lengths, 1)[:, None] * self.scales
        return directions.astype(self.sets[0].dtype)

    def _best_mean(self, rows: Array, directions: Array) -> Array:
        """For each direction, the mean of the set's best descriptors, in standard units."""
        count = _n_witnesses(rows)
        best = np.argpartition(directions @ rows.T, -count)[:, -count:]
        return self._standard(rows[best]).mean(axis=1)
