"""What a small chain observes of one sequence: a row for each of its derived channels."""

import math
from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from ..jit import borrowing, compiled, inlined
from ..simd import element, fetch, fma, lanes_of, maximum, splat, store, where_greater

WIDTH = lanes_of(np.float32)
# In standard deviations. Squares of more would overflow.
_FARTHEST = 1e6


class Derivation(NamedTuple):
    """How the rows come from the channels, in this order.

    Ramps are (rows, knots, 2): each knot's place, and the slope up to the next; there may be none.
    A difference is a source row, and how far ahead and behind it looks; it appends a row.
    """

    channels: Array
    input_scales: Array
    standardised: bool
    input_ramps: Array
    differences: Array
    outputs: Array
    output_ramps: Array
    output_scales: Array
    timed: bool


@inlined
def stride_for(longest: int) -> int:
    return (longest + 2 * WIDTH) // WIDTH * WIDTH


@compiled
def work_for(plan: Derivation, longest: int) -> Array:
    """Each row has a margin on both sides, to which its ends are repeated."""
    margin = 0
    for index in range(len(plan.differences)):
        margin = max(
            margin, min(max(plan.differences[index, 1], plan.differences[index, 2]), longest)
        )
    return np.zeros(
        (len(plan.channels) + len(plan.differences), stride_for(longest) + 2 * margin), np.float32
    )


@borrowing
def _ramp(work: Array, at: int, length: int, ramps: Array, row: int) -> None:
    """Σ_j slope_j · (clip(x, knot_j, knot_{j+1}) − knot_j), in place. NaN stays."""
    count = ramps.shape[1]
    for t in range(at, at + length if count else at, WIDTH):
        values = fetch(work, t)
        total = values * 0.0
        for j in range(2 * row * count, 2 * ((row + 1) * count - 1), 2):
            low, high = element(ramps, j), element(ramps, j + 2)
            within = maximum(where_greater(values, high, high, values), low)
            total = fma(within - low, element(ramps, j + 1), total)
        store(work, t, total)


@borrowing
def _own_scale(values: Array, first: int, length: int, channel: int) -> tuple[float, float]:
    origin = count = total = squares = 0.0
    for t in range(first, first + length):
        if not math.isnan(values[t, channel]):
            origin = origin if count else values[t, channel]
            change = values[t, channel] - origin
            count, total, squares = count + 1, total + change, squares + change * change
    variance = squares / count - (total / count) ** 2
    return origin + total / count, 1 / math.sqrt(variance) if variance > 0 else 0.0


@borrowing
def derive(
    plan: Derivation,
    values: Array,
    first: int,
    length: int,
    longest: int,
    work: Array,
    rows: Array,
    at: int,
) -> None:
    """Write one sequence's rows from the column `at` on; up to a vector past its end is spoilt."""
    size, n_channels = work.shape[1], len(plan.channels)
    margin = (size - stride_for(longest)) // 2
    for row in range(n_channels):
        channel, centre, factor = (
            plan.channels[row],
            plan.input_scales[0, row],
            plan.input_scales[1, row],
        )
        if plan.standardised:
            centre, factor = _own_scale(values, first, length, channel)
        for t in range(length):
            value = (element(values, (first + t) * values.shape[1] + channel) - centre) * factor
            work[row, np.uint64(margin + t)] = (
                _FARTHEST if value > _FARTHEST else -_FARTHEST if value < -_FARTHEST else value
            )
        _ramp(work, row * size + margin, length, plan.input_ramps, row)
    for index in range(len(plan.differences)):
        source = plan.differences[index, 0]
        ahead, behind = (
            min(plan.differences[index, 1], length),
            min(plan.differences[index, 2], length),
        )
        for t in range(max(ahead, behind)):
            work[source, margin - 1 - t] = work[source, margin]
            work[source, margin + length + t] = work[source, margin + length - 1]
        target = (n_channels + index - source) * size
        for t in range(source * size + margin, source * size + margin + length, WIDTH):
            store(work, t + target, fetch(work, t + ahead) - fetch(work, t - behind))
    for row in range(len(plan.outputs)):
        origin, target = plan.outputs[row] * size + margin, row * rows.shape[1] + at
        _ramp(work, origin, length, plan.output_ramps, row)
        centre, factor = plan.output_scales[0, row], splat(plan.output_scales[1, row], rows)
        for t in range(0, length, WIDTH):
            store(rows, target + t, (fetch(work, origin + t) - centre) * factor)
    for t in range(length if plan.timed else 0):
        rows[len(plan.outputs), np.uint64(at + t)] = ((t + 0.5) / length - 0.5) * math.sqrt(12)


@compiled
def derive_all(plan: Derivation, values: Array, firsts: Array, lengths: Array) -> Array:
    """The rows of these sequences end to end, with spare columns behind."""
    total = longest = 0
    for length in lengths:
        total, longest = total + length, max(longest, length)
    rows = np.zeros((len(plan.outputs) + plan.timed, stride_for(total)), np.float32)
    work, at = work_for(plan, longest), 0
    for index in range(len(lengths)):
        derive(plan, values, firsts[index], lengths[index], longest, work, rows, at)
        at += lengths[index]
    return rows
