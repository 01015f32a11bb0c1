"""The channels that a small chain observes: which, how they are derived, and their scales."""

from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from ..._utils.declared import Declared, declared, require_match, shaped
from ..._utils.rules import Counts, Finite, Natural
from ..._utils.types import Array
from ...recursions.small_chain.rows import Derivation, derive_all

_KNOTS, _QUANTILE_POINTS = 24, 2048
# In standard deviations: values nearer than this are equal, and those further are spikes.
_TIE, _SPIKE = 1e-5, 10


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
    count, size = len(derived.channels), len(derived.sources())
    some = rng.integers(lengths.sum(), size=min(_QUANTILE_POINTS, 4 * lengths.sum()))
    ends = lengths.cumsum()
    places = some + (firsts + lengths - ends)[ends.searchsorted(some, "right")]
    inputs = _location_and_scale(values[places[:, None], derived.channels].T)
    no_ramps, unscaled = np.zeros((size, 0, 2), np.float32), np.repeat([[0.0], [1.0]], size, axis=1)
    scales = Scales(inputs, np.zeros((count, 0, 2), np.float32), no_ramps, unscaled)
    if derived.ranked_before:
        first_stage = Derived(derived.channels, derived.standardised)
        plain = Scales(inputs, scales.input_ramps, scales.input_ramps, unscaled[:, :count])
        scales.input_ramps = _ramps(
            derive_all(plain.compiled(first_stage), values, firsts, lengths)[:, some]
        )
    rows = derive_all(scales.compiled(derived), values, firsts, lengths)
    if derived.ranked_after:
        scales.output_ramps = _ramps(rows[:size, some])
        rows = derive_all(scales.compiled(derived), values, firsts, lengths)
    scales.outputs = _location_and_scale(rows[:size].take(some, axis=1), least=1e-6).astype(
        np.float32
    )
    rows[:size] = (rows[:size] - scales.outputs[0, :, None]) * scales.outputs[1, :, None]
    return scales, rows


def _sorted(rows: Array) -> tuple[Array, Array]:
    """Each row in order, with NaN last, and how many of its values are known."""
    rows = np.sort(rows, axis=1)
    return rows, np.maximum(rows.shape[1] - np.isnan(rows).sum(axis=1, keepdims=True), 1)


def _quantiles(rows: Array, counts: Array, shares: Array) -> Array:
    chosen = rows[np.arange(len(rows))[:, None], (shares * (counts - 1) + 0.5).astype(int)]
    return np.where(np.isnan(chosen), 0, chosen)


def _location_and_scale(rows: Array, least: float = 0.0) -> Array:
    """Each row's median, and one over its deviation, which a few huge spikes do not raise."""
    rows, counts = _sorted(rows)
    low, median, high = _quantiles(rows, counts, np.array([0.01, 0.5, 0.99])).T.astype(np.float64)
    offsets = rows - median[:, None]
    offsets[np.isnan(offsets)] = 0
    squares = np.einsum("dt,dt->d", offsets, offsets) / counts[:, 0]
    deviations = np.sqrt(np.maximum(squares - (offsets.sum(axis=1) / counts[:, 0]) ** 2, 0))
    deviations = np.where(high > low, np.minimum(deviations, _SPIKE * (high - low)), deviations)
    # A row that was constant in training has no scale of its own.
    usable = deviations > least
    return np.array(
        [median, 1 / np.where(usable, deviations, deviations[usable].mean() if usable.any() else 1)]
    )


@cache
def _gaussian_grid(count: int) -> tuple[Array, Array]:
    """Knots are even on the Gaussian's axis, so that the tails are followed too."""
    scores = np.linspace(1, -1, _KNOTS) * ndtri(0.5 / count)
    return scores, ndtr(scores)


def _ramps(rows: Array) -> Array:
    """Each row's piecewise linear map to a Gaussian. Equal quantiles share their mean score."""
    scores, shares = _gaussian_grid(rows.shape[1])
    knots = _quantiles(*_sorted(rows), shares)
    equal = np.abs(knots[:, :, None] - knots[:, None]) <= _TIE
    rises, runs = np.diff(equal @ scores / equal.sum(axis=2)), np.diff(knots)
    ramps = np.zeros((*knots.shape, 2), np.float32)
    ramps[..., 0], ramps[:, :-1, 1] = knots, rises / np.maximum(runs, _TIE)
    return ramps
