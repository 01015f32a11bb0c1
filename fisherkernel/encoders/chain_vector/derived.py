"""The channels that a small chain observes: which, how they are derived, and their scales."""

from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from ..._utils.declared import Declared, declared, require_match, shaped
from ..._utils.rules import Counts, Finite, Natural
from ..._utils.types import Array
from ...recursions.small_chain.quantiles import medians_and_factors, ramps_to
from ...recursions.small_chain.rows import Derivation, derive_all

_KNOTS, _QUANTILE_POINTS = 24, 2048
# A derived row that varies by less than this, in its channel's deviations, holds only rounding.
_CONSTANT = 1e-6


@declared("Derived")
class Derived(Declared):
    """The settings, in the order in which they apply.

    `differences` are pairs of an order and a dilation, as in `views.Differences`. Ranking is as in
    `views.RankNormalizer`, and `timed` as `views.TimeChannel`.
    """

    channels: list[Natural]
    standardised: bool = False
    ranked_before: bool = False
    differences: list[Counts] | None = None
    keep_values: bool = True
    ranked_after: bool = False
    timed: bool = False

    def sources(self) -> list[int]:
        """The channel from which each row comes, but for the time."""
        return self.channels * (len(self.differences or []) + bool(self.keep_values))

    def program(self) -> tuple[Array, Array]:
        """Each difference to take, and the rows that are kept."""
        count, steps = len(self.channels), list[Any]()
        levels: dict[int, list[int]] = {}
        kept = [0] * bool(self.keep_values)
        for order, dilation in self.differences or []:
            known = levels.setdefault(dilation, [0])
            while len(known) <= order:
                # An odd dilation cannot be split evenly, so the longer side alternates.
                ahead = (dilation + (len(known) - 1) % 2) // 2
                source = known[-1]
                known.append(count + len(steps))
                steps += [(source + row, ahead, dilation - ahead) for row in range(count)]
            kept.append(known[order])
        return np.array(steps, np.int64).reshape(-1, 3), np.add.outer(
            kept, np.arange(count)
        ).ravel()


@declared("Scales")
class Scales(Declared):
    """What is learned of the rows before and after the differences, as `Derivation` holds it."""

    inputs: Finite = shaped(2, "channels")
    input_ramps: Finite = shaped("channels", "input knots", 2)
    output_ramps: Finite = shaped("rows", "output knots", 2)
    outputs: Finite = shaped(2, "rows")

    def compiled(self, derived: Derived) -> Derivation:
        sizes = len(derived.channels), len(derived.sources())
        require_match(
            sizes == (len(self.input_ramps), len(self.output_ramps)), "scales are missing"
        )
        single = partial(np.ascontiguousarray, dtype=np.float32)
        differences, outputs = derived.program()
        return Derivation(
            np.array(derived.channels, np.int64), np.ascontiguousarray(self.inputs, np.float64),
            bool(derived.standardised), single(self.input_ramps), differences, outputs,
            single(self.output_ramps), single(self.outputs), bool(derived.timed),
        )  # fmt: skip


def learn_scales(
    derived: Derived, values: Array, firsts: Array, lengths: Array, rng: np.random.Generator
) -> tuple[Scales, Array]:
    """The scales from these sequences, and their rows end to end."""
    count, size, ends = len(derived.channels), len(derived.sources()), lengths.cumsum()
    some = np.sort(rng.integers(ends[-1], size=min(_QUANTILE_POINTS, 4 * ends[-1])))
    places = some + (firsts + lengths - ends)[ends.searchsorted(some, "right")]
    inputs = medians_and_factors(np.sort(values[places[:, None], derived.channels].T.copy()), 0.0)
    before, after = (np.zeros((rows, 0, 2), np.float32) for rows in (count, size))
    plan = Scales(inputs, before, after, np.array([[0.0] * size, [1.0] * size])).compiled(derived)

    def sample(plan: Derivation) -> Array:
        rows = derive_all(plan, values, firsts, lengths)[: len(plan.outputs)]
        return np.sort(rows.take(some, axis=1))

    if derived.ranked_before:
        unchanged = plan._replace(
            outputs=np.arange(count),
            output_scales=np.ascontiguousarray(plan.output_scales[:, :count]),
        )
        plan = plan._replace(input_ramps=ramps_to(sample(unchanged), *_gaussian_grid(len(some))))
    if derived.ranked_after:
        plan = plan._replace(output_ramps=ramps_to(sample(plan), *_gaussian_grid(len(some))))
    outputs = medians_and_factors(sample(plan).astype(np.float64), _CONSTANT).astype(np.float32)
    rows = derive_all(plan._replace(output_scales=outputs), values, firsts, lengths)
    return Scales(inputs, plan.input_ramps, plan.output_ramps, outputs), rows


@cache
def _gaussian_grid(count: int) -> tuple[Array, Array]:
    """Knots are even on the Gaussian's axis, so that the tails are followed too."""
    scores = np.linspace(1, -1, _KNOTS) * ndtri(0.5 / count)
    return ndtr(scores), scores
