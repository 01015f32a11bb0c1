"""The default ensemble for numeric series: small HMMs, each on another random view."""

from typing import Any

import numpy as np

from ...data.batch import Batch
from ...emissions import Gaussian
from ...encoders.vector import FisherVector
from ...models.hmm import HMM
from ...views import ChannelSubset, Differences, RankNormalizer, Standardizer, TimeChannel
from ..members import Member

N_MEMBERS = 40
# The most channels that a member's HMM sees, by covariance type.
_WIDEST = {"diag": 36, "full": 16}


def series_members(
    batch: Batch, n_members: int, allow_nan: bool, rng: np.random.Generator
) -> list[Member]:
    n_channels, length = batch.values.shape[1], float(np.median(np.diff(batch.offsets)))

    def chance(share: float) -> list[bool]:
        """Which members get a trait: exactly this share of them."""
        return (rng.permutation(n_members) + 0.5 < share * n_members).tolist()

    def spread(*options: Any) -> list[Any]:
        return rng.permutation(np.resize(options, n_members)).tolist()

    def dilations(fractions: Any) -> Any:
        """Log-uniform, up to a sixth of the median length."""
        return np.rint(max(length / 6, 1) ** fractions).astype(int).tolist()

    # Marginalising a full covariance costs a factorisation for each pattern of gaps.
    full = chance(0 if allow_nan else 0.25)
    standardised, ranked_before, ranked_after = chance(0.25), chance(0.25), chance(0.3)
    multiscale, drop_values, timed, left_right = chance(0.4), chance(0.2), chance(0.5), chance(0.2)
    orders, sizes = spread(1, 2, 3, 4), spread(4, 8, 8, 16, 16)
    common = dilations((rng.permutation(n_members) + rng.random(n_members)) / n_members)
    members = []
    for m in range(n_members):
        covariance = "full" if full[m] else "diag"
        # With many channels, a full covariance is better spent on how they move together.
        order = 0 if full[m] and n_channels > _WIDEST["full"] // 2 and m % 2 else orders[m]
        count = max(round(rng.uniform(0.5, 1) * n_channels), 1)
        count = min(count, _WIDEST[covariance] // (order + 1))
        views: list[Any] = []
        if m == 0:
            # One member sees the values as they are, which is best when the classes are simple.
            order, count, sizes[m] = 0, min(n_channels, _WIDEST[covariance]), 4
            standardised[m] = ranked_before[m] = ranked_after[m] = timed[m] = left_right[m] = False
        if count < n_channels:
            views.append(ChannelSubset(np.sort(rng.permutation(n_channels)[:count]).tolist()))
        if standardised[m]:
            views.append(Standardizer())
        if ranked_before[m]:
            views.append(RankNormalizer())
        if order:
            mixed = rng.integers(1, 3, order).tolist(), dilations(rng.random(order))
            chosen = mixed if multiscale[m] else (order, common[m])
            views.append(Differences(*chosen, keep_values=not drop_values[m]))
        if ranked_after[m]:
            views.append(RankNormalizer())
        if timed[m]:
            views.append(TimeChannel())
        model = HMM(
            min(sizes[m], 8) if full[m] else sizes[m],
            Gaussian(covariance, variance_floor=1e-5, allow_nan=allow_nan),
            "left-right" if left_right[m] else "ergodic",
            max_iter=4,
            tol=0,
            max_steps=8000,
            random_state=int(rng.integers(2**31)),
        )
        members.append(Member(views, FisherVector(model, length_norm=True, power=0.5, norm="l2")))
    return members
