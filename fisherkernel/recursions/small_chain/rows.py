"""What a small chain observes of one sequence: a row for each of its derived channels."""

import math
from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from ..jit import compiled, helper
from ..simd import element, fetch, fma, lanes_of, maximum, put, store, where_greater

WIDTH = lanes_of(np.float32)
# In standard deviations. Squares of more would overflow.
_FARTHEST = 1e6


class Derivation(NamedTuple):
    """How the rows come from the channels, in this order.

    A quantile transform has no knots, or (rows, knots, 2): each place and the slope to the next.
    `differences` and `outputs` are from `plan_differences`, and look no further than `reach`.
    """

    channels: Array
    input_scales: Array
    standardised: bool
    input_knots: Array
    differences: Array
    outputs: Array
    output_knots: Array
    output_scales: Array
    timed: bool
    reach: int


class Sequences(NamedTuple):
    firsts: Array
    lengths: Array
    longest: int
    n_steps: int

    @classmethod
    def of(cls, firsts: Array, lengths: Array) -> "Sequences":
        return cls(firsts, lengths, int(lengths.max()), int(lengths.sum()))


class Rows(NamedTuple):
    """Sequences end to end, (D, T), with spare columns behind; and whether there is any NaN."""

    values: Array
    has_gaps: bool


@helper
def _transform(work: Array, at: int, length: int, knots: Array, row: int) -> None:
    """Σ_j slope_j · (clip(x, knot_j, knot_{j+1}) − knot_j), in place. NaN stays."""
    count = knots.shape[1]
    if count == 0:
        return
    for t in range(at, at + length, WIDTH):
        values = fetch(work, t)
        total = values * 0.0
        for j in range(2 * row * count, 2 * ((row + 1) * count - 1), 2):
            low, high = element(knots, j), element(knots, j + 2)
            within = maximum(where_greater(values, high, high, values), low)
            total = fma(within - low, element(knots, j + 1), total)
        store(work, t, total)


@helper
def _sequence_scale(values: Array, first: int, length: int) -> tuple[float, float]:
    """The mean and one over the deviation of the channel that begins at the entry `first`."""
    origin = count = total = squares = 0.0
    for t in range(length):
        value = element(values, first + t * values.shape[1])
        if not math.isnan(value):
            origin = origin if count else value
            change = value - origin
            count, total, squares = count + 1, total + change, squares + change * change
    variance = squares / count - (total / count) ** 2
    return origin + total / count, 1 / math.sqrt(variance) if variance > 0 else 0.0


def derive(plan: Derivation, values: Array, sequences: Sequences) -> Rows:
    firsts, lengths, longest, n_steps = sequences
    # Each row of the work has a margin on both sides, to which its ends are repeated.
    margin = min(plan.reach, longest)
    n_rows = len(plan.channels) + len(plan.differences)
    work = np.zeros((n_rows, longest + 2 * margin + WIDTH), np.float32)
    rows = np.zeros((len(plan.outputs) + plan.timed, n_steps + WIDTH), np.float32)
    return Rows(rows, _derive(values, firsts, lengths, margin, work, rows, *plan[:-1]))


@compiled
def _derive(
    values: Array, firsts: Array, lengths: Array, margin: int, work: Array, rows: Array,
    channels: Array, input_scales: Array, standardised: bool, input_knots: Array,
    differences: Array, outputs: Array, output_knots: Array, output_scales: Array, timed: bool,
) -> bool:  # fmt: skip
    """Each sequence spoils up to a vector past its end, which the next one overwrites."""
    size, n_channels, at, has_gaps = work.shape[1], len(channels), 0, False
    for sequence in range(len(firsts)):
        first, length = element(firsts, sequence), element(lengths, sequence)
        for row in range(n_channels):
            origin = first * values.shape[1] + element(channels, row)
            centre, factor = element(input_scales, row), element(input_scales, n_channels + row)
            if standardised:
                centre, factor = _sequence_scale(values, origin, length)
            for t in range(length):
                value = (element(values, origin + t * values.shape[1]) - centre) * factor
                if not abs(value) <= _FARTHEST:
                    has_gaps |= math.isnan(value)
                    value = value if math.isnan(value) else math.copysign(_FARTHEST, value)
                put(work, row * size + margin + t, value)
            _transform(work, row * size + margin, length, input_knots, row)
        for index in range(len(differences)):
            source = element(differences, 3 * index) * size + margin
            ahead = min(element(differences, 3 * index + 1), length)
            behind = min(element(differences, 3 * index + 2), length)
            for t in range(max(ahead, behind)):
                put(work, source - 1 - t, element(work, source))
                put(work, source + length + t, element(work, source + length - 1))
            target = (n_channels + index) * size + margin
            for t in range(0, length, WIDTH):
                change = fetch(work, source + t + ahead) - fetch(work, source + t - behind)
                store(work, target + t, change)
        for row in range(len(outputs)):
            source, target = element(outputs, row) * size + margin, row * rows.shape[1] + at
            _transform(work, source, length, output_knots, row)
            shift, gain = element(output_scales, row), element(output_scales, len(outputs) + row)
            for t in range(0, length, WIDTH):
                store(rows, target + t, (fetch(work, source + t) - shift) * gain)
        if timed:
            target, slope = len(outputs) * rows.shape[1] + at, math.sqrt(12) / length
            for t in range(length):
                put(rows, target + t, (t + 0.5 - 0.5 * length) * slope)
        at += length
    return has_gaps
