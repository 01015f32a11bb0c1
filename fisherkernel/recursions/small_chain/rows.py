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

    A quantile transform has no knots, or (rows, knots, 2): each place and the slope to the next.
    A difference is a source row, and how far ahead and behind it looks; it appends a row.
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


def plan_differences(n_channels: int, pairs: list[Array], keep_values: bool) -> tuple[Array, Array]:
    """A derivation's `differences` and `outputs`, for pairs of an order and a dilation."""
    differences: list[tuple[int, int, int]] = []
    # The first row of each order of differences, by dilation.
    levels: dict[int, list[int]] = {}
    kept = [0] if keep_values else []
    for order, dilation in pairs:
        firsts = levels.setdefault(dilation, [0])
        while len(firsts) <= order:
            # An odd dilation cannot be split evenly, so the longer side alternates.
            ahead = (dilation + (len(firsts) - 1) % 2) // 2
            sources = range(firsts[-1], firsts[-1] + n_channels)
            firsts.append(n_channels + len(differences))
            differences += [(source, ahead, dilation - ahead) for source in sources]
        kept.append(firsts[order])
    outputs = np.add.outer(kept, np.arange(n_channels)).ravel()
    return np.array(differences, np.int64).reshape(-1, 3), outputs


@inlined
def stride_for(longest: int) -> int:
    return (longest + 2 * WIDTH) // WIDTH * WIDTH


@compiled
def work_for(plan: Derivation, longest: int) -> Array:
    """Each row has a margin on both sides, to which its ends are repeated."""
    margin = 0
    for index in range(len(plan.differences)):
        reach = max(plan.differences[index, 1], plan.differences[index, 2])
        margin = max(margin, min(reach, longest))
    n_rows = len(plan.channels) + len(plan.differences)
    return np.zeros((n_rows, stride_for(longest) + 2 * margin), np.float32)


@borrowing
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


@borrowing
def _sequence_scale(values: Array, first: int, length: int, channel: int) -> tuple[float, float]:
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
        channel = plan.channels[row]
        centre, factor = plan.input_scales[0, row], plan.input_scales[1, row]
        if plan.standardised:
            centre, factor = _sequence_scale(values, first, length, channel)
        for t in range(length):
            value = (element(values, (first + t) * values.shape[1] + channel) - centre) * factor
            work[row, np.uint64(margin + t)] = (
                _FARTHEST if value > _FARTHEST else -_FARTHEST if value < -_FARTHEST else value
            )
        _transform(work, row * size + margin, length, plan.input_knots, row)
    for index in range(len(plan.differences)):
        source = plan.differences[index, 0]
        ahead = min(plan.differences[index, 1], length)
        behind = min(plan.differences[index, 2], length)
        for t in range(max(ahead, behind)):
            work[source, margin - 1 - t] = work[source, margin]
            work[source, margin + length + t] = work[source, margin + length - 1]
        target = (n_channels + index - source) * size
        for t in range(source * size + margin, source * size + margin + length, WIDTH):
            store(work, t + target, fetch(work, t + ahead) - fetch(work, t - behind))
    for row in range(len(plan.outputs)):
        origin, target = plan.outputs[row] * size + margin, row * rows.shape[1] + at
        _transform(work, origin, length, plan.output_knots, row)
        centre, factor = plan.output_scales[0, row], splat(plan.output_scales[1, row], rows)
        for t in range(0, length, WIDTH):
            store(rows, target + t, (fetch(work, origin + t) - centre) * factor)
    if plan.timed:
        for t in range(length):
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
