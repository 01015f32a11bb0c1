"""Gaussian emissions."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from .._utils.declared import declared, learned
from .._utils.rules import (
    Finite,
    Positive,
    Positives,
)
from .._utils.types import Array, Theta
from ..data.batch import Batch
from ..data.collection import Items
from ..data.frames import pack_frames
from ..recursions.tables import LogTable
from .base import NumericEmission
from .covariance import STRUCTURES, Covariance, CovarianceType, DiagonalCovariance, Moments
from .missing import WithMissing

# In standard deviations.
_SPIKE = 10


def channel_scales(values: Array) -> tuple[Array, Array]:
    """Each channel's mean and variance. A constant channel borrows the others' variance."""
    # Taken about one of the values, so that a constant channel's mean is exact.
    known = ~np.isnan(values)
    origin = np.nan_to_num(values[known.argmax(axis=0), np.arange(values.shape[1])].astype(float))
    offsets, counts = np.where(known, values - origin, 0), np.maximum(known.sum(axis=0), 1)
    means = offsets.sum(axis=0) / counts
    offsets -= known * means
    variances = np.einsum("td,td->d", offsets, offsets) / counts
    # A few huge spikes must not raise the floor above the spread of everything else.
    for d in np.flatnonzero(np.abs(offsets).max(axis=0) ** 2 > _SPIKE**2 * variances):
        own = offsets[known[:, d], d]
        bulk = np.clip(own, *np.quantile(own, [0.01, 0.99])).var()
        variances[d] = np.clip(_SPIKE**2 * bulk or np.inf, 1e-6 * variances[d], variances[d])
    borrowed = variances[variances > 0].mean() if variances.any() else 1.0
    return origin + means, np.where(variances > 0, variances, borrowed)


def _moments(statistics: Theta) -> Moments:
    return statistics["count"], statistics["first"], statistics["second"]


@declared("Gaussian")
class Gaussian(NumericEmission):
    """A Gaussian in each state, with blocks "means" and "scales".

    Parameters
    ----------
    covariance_type : {"diag", "spherical", "full", "tied"}
        "tied" is one full covariance for all states.
    prior : float
        The number of pseudo-observations that pull each variance toward its channel's.
    variance_floor : float
        The share of each channel's variance that is added to every state's.
    allow_nan : bool
        Treat NaN as a missing value, and marginalise it.
    """

    covariance_type: CovarianceType = "diag"
    _: KW_ONLY
    prior: Positive = 0.01
    variance_floor: Positive = 1e-6
    allow_nan: bool = False

    # A converted model was trained elsewhere, and has no priors.
    center_: Finite = learned("D", optional=True)
    variances_: Positives = learned("D", optional=True)

    @property
    def structure(self) -> Covariance:
        return STRUCTURES[self.covariance_type]

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        size = n_states, self.n_channels_
        return {"means": size, "scales": self.structure.shape(*size)}

    def pack(self, items: Items, dtype: Any = np.float64) -> Batch:
        return pack_frames(items, self.n_channels_, dtype, allow_nan=self.allow_nan)

    def learn_priors(self, values: Array) -> None:
        self.center_, self.variances_ = channel_scales(values)

    def _common_start(self, n_states: int) -> Theta:
        scales = self.structure.to_scales(self.structure.isotropic(self.variances_, n_states))
        return {"means": np.tile(self.center_, (n_states, 1)), "scales": scales}

    def _cluster_space(self, values: Array) -> Array:
        standard = ((values - self.center_) / np.sqrt(self.variances_)).astype(values.dtype)
        return np.nan_to_num(standard) if self.allow_nan else standard

    def _has_gaps(self, batch: Batch) -> bool:
        return self.allow_nan and bool(np.isnan(batch.values).any())

    def log_probability(self, theta: Theta, batch: Batch) -> LogTable:
        density = WithMissing(self.structure) if self._has_gaps(batch) else self.structure
        return LogTable.by_step(density.log_density(batch.values, theta["means"], theta["scales"]))

    def statistics(self, theta: Theta, batch: Batch, posteriors: Array) -> Theta:
        given = batch.values, batch.bounds, posteriors, theta["means"]
        if self._has_gaps(batch):
            moments = WithMissing(self.structure).moments(*given, theta["scales"])
        else:
            moments = self.structure.moments(*given)
        return dict(zip(("count", "first", "second"), moments, strict=True))

    def gradient(self, theta: Theta, statistics: Theta) -> Theta:
        means, scales = self.structure.gradient(theta["scales"], _moments(statistics))
        return {"means": means, "scales": scales}

    def maximize(self, theta: Theta, totals: Theta) -> Theta:
        shift = totals["first"] / (totals["count"][:, None] + 1e-12)
        scales = self.structure.estimate(
            _moments(totals), shift, self.variances_, self.prior, self.variance_floor
        )
        return {"means": theta["means"] + shift, "scales": scales}

    def draw(self, theta: Theta, states: Array, rng: np.random.Generator) -> Array:
        noise = rng.standard_normal((len(states), self.n_channels_))
        return theta["means"][states] + self.structure.color(theta["scales"], states, noise)

    def sample(
        self, theta: Theta, states: Array, offsets: Array, rng: np.random.Generator
    ) -> list[Any]:
        return np.split(self.draw(theta, states, rng), offsets[1:-1])

    def views(self, theta: Theta) -> Theta:
        covariances = self.structure.to_covariances(theta["scales"])
        return {"means_": theta["means"], "covariances_": covariances}

    def units(self, theta: Theta) -> Theta:
        means, scales = self.structure.units(theta["scales"])
        return {"means": np.broadcast_to(means, theta["means"].shape), "scales": scales}

    def shared_blocks(self) -> tuple[str, ...]:
        return ("scales",) if self.structure.shared else ()

    def axis_labels(self) -> dict[str, dict[int, list[str]]]:
        if isinstance(self.structure, DiagonalCovariance):
            return {}
        entries = zip(*np.tril_indices(self.n_channels_), strict=True)
        return {"scales": {-1: [f"{row},{column}" for row, column in entries]}}

    def unit_information(self, theta: Theta) -> Theta | None:
        if not isinstance(self.structure, DiagonalCovariance):
            return None
        # 1 / σ² for a mean, and 2 for a log σ in each channel that shares it
        sharing = theta["means"].size / theta["scales"].size
        scales = np.full(theta["scales"].shape, 2 * sharing)
        return {"means": self.units(theta)["means"] ** -2, "scales": scales}
