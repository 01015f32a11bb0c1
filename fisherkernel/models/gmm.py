"""Gaussian mixture models of sets of descriptors."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from .._utils.declared import declared
from .._utils.rules import (
    Count,
    Natural,
    NonNegative,
    Positive,
)
from .._utils.threads import ordered_map
from .._utils.types import Array, Seed, Theta
from ..data.batch import Batch, running_total
from ..data.chunks import ChunkSize
from ..data.collection import Items
from ..data.sampling import sample_rows
from ..emissions import Gaussian
from ..emissions.covariance import CovarianceType
from ..information import Diagonal, Information, Spectral
from ..recursions.counts import log_softmax, logit_gradient
from ..recursions.mixture import mixture_posteriors
from ..recursions.tables import aligned, padded
from .corpus import Corpus, Shard, add_up
from .latent import LatentModel

# The entries in one tile's table of posteriors.
_TILE_CELLS = 1 << 20
_START_ROWS = 1 << 15
_WEIGHT_PSEUDOCOUNT = 0.1


@declared("GMM")
class GMM(LatentModel):
    """A Gaussian mixture whose items are sets of independent descriptors.

    The blocks are "weights" (logits against the last component), "means" and "scales". An empty
    set, or None, has a score of zeros. float32 items are computed in float32.

    Parameters
    ----------
    n_components : int
    covariance_type : {"diag", "spherical", "full", "tied"}
    max_iter, tol, n_init, random_state, time_axis, n_jobs, verbose
        As in `HMM`.
    max_descriptors : int
        Train on a random sample of at most this many descriptors.
    variance_floor : float
        The share of each channel's variance that is added to every component's.

    Examples
    --------
    >>> sets = np.random.default_rng(0).normal(size=(10, 50, 3))
    >>> GMM(4, random_state=0).fit(sets).fisher_score(sets).shape
    (10, 27)
    """

    n_components: Count = 64
    covariance_type: CovarianceType = "diag"
    max_iter: Natural = 100
    tol: NonNegative = 1e-3
    n_init: Count = 1
    random_state: Seed = None
    _: KW_ONLY
    max_descriptors: Count = 256_000
    variance_floor: Positive = 1e-6

    def component_moments(self, chunk: Items) -> tuple[Array, Array]:
        """Sum each item's posteriors γ, and its residuals γ (x − μ).

        Parameters
        ----------
        chunk : Items

        Returns
        -------
        counts : ndarray of shape (n, K)
        residuals : ndarray of shape (n, K, D)
        """
        statistics = self.expected_statistics(chunk)
        return statistics["count"], statistics["first"]

    def _fit(self, items: Items, y: Any) -> Theta:
        return self._run_em(items, self.random_state, self.max_iter, self.tol, self.n_init)

    def _check_state(self) -> None:
        size = len(self.theta_["means"])
        self._check_blocks(size, weights=(size - 1,))

    def _learn_input(self, items: Items) -> None:
        self._check_collection(items)
        self.emission_ = Gaussian(self.covariance_type, variance_floor=self.variance_floor)
        self.emission_.learn_input(items)

    def _check_collection(self, items: Items) -> None:
        items.refuse_matrix("an item of a GMM is a whole set of descriptors")

    def _prepare(self, items: Items) -> Batch:
        return self.emission_.pack(items, items.result_dtype)

    def _chunk_size(self) -> ChunkSize:
        return ChunkSize(self._tile_rows())

    def _tile_rows(self) -> int:
        return max(_TILE_CELLS // max(padded(self.n_components), self.emission_.n_channels_), 256)

    def _shard(self, items: Items, rng: np.random.Generator, share: float) -> Shard:
        rows = sample_rows(items, self._prepare, math.ceil(share * self.max_descriptors), rng)
        tiles = np.split(rows, range(self._tile_rows(), len(rows), self._tile_rows()))
        return Shard(list(np.arange(len(tiles))[:, None]), list(map(Batch.of, tiles)))

    def _start(self, corpus: Corpus, attempt: int, rng: np.random.Generator) -> Theta:
        if not corpus.n_rows:
            raise ValueError("There are no descriptors to train on.")
        values, _ = corpus.random_rows(max(_START_ROWS, 64 * self.n_components), rng)
        emission = self.emission_.start(values, None, self.n_components, rng)
        return {"weights": np.zeros(self.n_components - 1), **emission}

    def _expect(self, theta: Theta, batch: Batch) -> Theta:
        log_weights, step = log_softmax(_logits(theta)), self._tile_rows()
        # Rounding a large mean to float32 would lose the digits that matter, so move the origin.
        some = theta["means"][:: max(len(log_weights) // 8, 1)]
        centre = np.sort(some, axis=0)[len(some) // 2].astype(batch.values.dtype)
        theta = theta | {"means": theta["means"] - centre}

        def expect_tile(first: int) -> Theta:
            values = batch.values[first : first + step]
            values = np.subtract(values, centre, out=aligned(values.shape, values.dtype))
            bounds = np.clip(batch.bounds - first, 0, len(values))
            tile = Batch(values, bounds, bounds)
            table = self.emission_.log_probability(theta, tile).values
            by_row = mixture_posteriors(table, log_weights)
            owners = np.repeat(np.arange(tile.n_items), np.diff(bounds))
            statistics = self.emission_.statistics(theta, tile, table)
            return {"log_likelihood": np.bincount(owners, by_row, tile.n_items), **statistics}

        return add_up(ordered_map(expect_tile, range(0, max(len(batch.values), 1), step)))

    def _step_statistics(self, batch: Batch) -> Callable[[slice], Theta]:
        values = batch.values.astype(np.float64)
        return lambda rows: self._expect(self.theta_, Batch.of(values[rows]).stepwise())

    def _gradient(self, theta: Theta, statistics: Theta) -> Theta:
        weights = logit_gradient(statistics["count"], _logits(theta))[:, :-1]
        return {"weights": weights, **self.emission_.gradient(theta, statistics)}

    def _maximize(self, theta: Theta, totals: Theta) -> Theta:
        logs = np.log(totals["count"] + _WEIGHT_PSEUDOCOUNT)
        return {"weights": logs[:-1] - logs[-1], **self.emission_.maximize(theta, totals)}

    def _sample_batch(self, lengths: Array, rng: np.random.Generator) -> list[Any]:
        components = rng.choice(len(self.weights_), lengths.sum(), p=self.weights_)
        return self.emission_.sample(self.theta_, components, running_total(lengths), rng)

    def _views(self) -> Theta:
        return {"weights_": np.exp(log_softmax(_logits(self.theta_))), **super()._views()}

    def _analytic_information(self) -> dict[str, Information] | None:
        """The information if each descriptor's component were known."""
        given_component = self.emission_.unit_information(self.theta_)
        if given_component is None:
            return None
        weights = self.weights_
        # The logits have the information diag(w) − w wᵀ, less its last row and column.
        free = weights[:-1][weights[:-1] > 0]
        eigenvalues, vectors = np.linalg.eigh(np.diag(free) - np.outer(free, free))
        kept = eigenvalues > 1e-15
        blocks = {name: Diagonal((b.T * weights).T.ravel()) for name, b in given_component.items()}
        return {"weights": Spectral(vectors[:, kept], eigenvalues[kept]), **blocks}


def _logits(theta: Theta) -> Array:
    return np.append(theta["weights"], 0.0)
