"""Gaussian emissions."""

from dataclasses import KW_ONLY
from typing import Any, ClassVar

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
from ..data.numeric import pack_frames
from ..information import Information
from ..recursions.tables import aligned, widened
from .base import BatchEmission
from .covariance import STRUCTURES, Covariance, CovarianceType, DiagonalCovariance, Moments
from .missing import WithMissing
from .scales import channel_scales


def _moments(statistics: Theta) -> Moments:
    return statistics["count"], statistics["first"], statistics["second"]


@declared("Gaussian")
class Gaussian(BatchEmission):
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

    count_statistic: ClassVar[str | None] = "count"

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
        dtype = np.float64 if self.allow_nan else dtype
        return pack_frames(items, self.n_channels_, dtype, allow_nan=self.allow_nan)

    def learn_priors(self, values: Array) -> None:
        self.center_, self.variances_ = channel_scales(values)

    def initial(self, n_states: int) -> Theta:
        scales = self.structure.to_scales(self.structure.isotropic(self.variances_, n_states))
        return {"means": np.tile(self.center_, (n_states, 1)), "scales": scales}

    def cluster_space(self, values: Array) -> Array:
        standard = ((values - self.center_) / np.sqrt(self.variances_)).astype(values.dtype)
        return np.nan_to_num(standard) if self.allow_nan else standard

    def recentred(self, theta: Theta, values: Array) -> tuple[Theta, Array]:
        # Rounding a large mean to float32 would lose the digits that matter, so move the origin.
        some = theta["means"][:: max(len(theta["means"]) // 8, 1)]
        centre = np.sort(some, axis=0)[len(some) // 2].astype(values.dtype)
        moved = np.subtract(values, centre, out=aligned(values.shape, values.dtype))
        return theta | {"means": theta["means"] - centre}, moved

    def _has_gaps(self, values: Array) -> bool:
        return self.allow_nan and bool(np.isnan(values).any())

    def log_probability(self, theta: Theta, values: Array) -> Array:
        density = WithMissing(self.structure) if self._has_gaps(values) else self.structure
        table = density.log_density(values, theta["means"], theta["scales"])
        return table[:, : len(theta["means"])]

    def batch_statistics(
        self, theta: Theta, values: Array, posteriors: Array, bounds: Array
    ) -> Theta:
        given = values, bounds, widened(posteriors, 0.0, values.dtype), theta["means"]
        if self._has_gaps(values):
            moments = WithMissing(self.structure).moments(*given, theta["scales"])
        else:
            moments = self.structure.moments(*given)
        return dict(zip(("count", "first", "second"), moments, strict=True))

    def batch_gradient(self, theta: Theta, statistics: Theta) -> Theta:
        means, scales = self.structure.gradient(theta["scales"], _moments(statistics))
        return {"means": means, "scales": scales}

    def maximize(self, theta: Theta, statistics: Theta) -> Theta:
        shift = statistics["first"] / (statistics["count"][:, None] + 1e-12)
        scales = self.structure.estimate(
            _moments(statistics), shift, self.variances_, self.prior, self.variance_floor
        )
        return {"means": theta["means"] + shift, "scales": scales}

    def draw(self, theta: Theta, states: Array, rng: np.random.Generator) -> Array:
        noise = rng.standard_normal((len(states), self.n_channels_))
        return theta["means"][states] + self.structure.color(theta["scales"], states, noise)

    def views(self, theta: Theta) -> Theta:
        covariances = self.structure.to_covariances(theta["scales"])
        return {"means_": theta["means"], "covariances_": covariances}

    def units(self, theta: Theta) -> Theta:
        means, scales = self.structure.units(theta["scales"])
        return {"means": np.broadcast_to(means, theta["means"].shape), "scales": scales}

    def shared_blocks(self) -> tuple[str, ...]:
        return ("scales",) if self.structure.shared else ()

    def channels(self, theta: Theta) -> dict[str, tuple[Array, Array]]:
        each = np.arange(self.n_channels_)
        return {"means": (each, each), "scales": self.structure.channels(self.n_channels_)}

    def axis_labels(self) -> dict[str, dict[int, list[str]]]:
        if isinstance(self.structure, DiagonalCovariance):
            return {}
        entries = zip(*np.tril_indices(self.n_channels_), strict=True)
        return {"scales": {-1: [f"{row},{column}" for row, column in entries]}}

    def information(self, theta: Theta) -> dict[str, Array | Information] | None:
        means, scales = self.structure.information(theta["scales"], theta["means"].shape)
        return {"means": means, "scales": scales}
