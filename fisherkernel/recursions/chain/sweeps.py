"""The fast forward-backward on a span of one sequence, with a state in each lane of a tile.

With b_t the emission densities, scaled to a largest of 1, the two sweeps run in one loop, so that
neither waits for its own last step:

    a_t = k_t (a_{t-1} A) ⊙ b_t + ε,    w_t = l_t β_t ⊙ b_t + ε,    β_t = A w_{t+1},
    γ_t = a_t ⊙ β_t / Z_t,    ξ_t(i, j) = a_t(i) A_ij w_{t+1}(j) / Z_t,    Z_t = a_t · β_t.

k_t and l_t are powers of two, just under 1 / Σ a_{t-1} and 1 / Σ w_{t+1}. The ε added at each step
exceeds whatever underflow takes away, so the computed likelihood is an upper bound, and the
fraction of it that is owed to ε is at most ε Σ_t (Σ a_t + Σ β_t) / Z_t. Where that is below
rounding, no lost path can have mattered. ε also keeps denormal numbers out.

A sequence longer than the work array is done in spans, from checkpoints: forward through the spans
0, 1, ..., and then both ways through last, ..., 1, 0.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..._utils.types import Array
from ..jit import Loop, helper, inlined
from ..simd import (
    LANES,
    Vector,
    add_to,
    element,
    exp_above,
    fetch,
    fma,
    lane_max,
    lane_sum,
    maximum,
    no_unrolling,
    put,
    rescaling,
    splat,
    store,
    tile,
    width,
)
from ..tables import aligned

# The planes of the work array, each (step, state). Those for β and w run against time. Row 0 of a
# and of w is carried over from the neighbouring span.
_B, _A, _BETA, _W, _CHECKPOINTS = range(5)
# Rows of a matrix are taken this many at a time, and steps so many, to stay in the cache.
ROWS, BLOCK = 4, 64
NO_DIAGONALS = np.empty((0, 0), np.int64)


class Moves(NamedTuple):
    """`matrices` is (2, tile, states + 1, lane): A above the start, and Aᵀ above ones.

    Where A has few diagonals, the first rows hold those, and `origins` has the state at which each
    begins in each tile. That may read past a row's ends, so the work array must be all finite.
    """

    matrices: Array
    origins: Array


def work_for(longest: int, most_steps: int, size: int, dtype: DTypeLike) -> Array:
    """Room for spans of `most_steps`, or of more where the checkpoints would outnumber those."""
    span = min(longest, max(most_steps, math.isqrt(longest) + 1))
    return aligned((5, span + ROWS, size), dtype)


@inlined
def span_in(work: Array) -> int:
    return work.shape[1] - ROWS


def _by_size(function: Loop) -> Loop:
    """A helper without the argument `size`. Its loops over tiles vanish where there is one tile."""
    body = inlined(function)

    def dispatch(work: Array, *arguments: object) -> object:
        no_unrolling()
        if work.shape[2] == LANES:
            return body(LANES, work, *arguments)
        return body(work.shape[2], work, *arguments)

    dispatch.__qualname__ = f"{function.__name__}_by_size"
    return helper(dispatch)


@_by_size
def exponentiate(size: int, work: Array, steps: int, cutoff: float) -> float:
    """Turn log b into b, and give the sum of the logs of its scales."""
    total = 0.0
    for at in range(0, steps * size, size):
        tops = tile(work, at)
        for j in range(LANES, size, LANES):
            tops = maximum(tile(work, at + j), tops)
        top = lane_max(tops)
        total += top
        for j in range(0, size, LANES):
            store(work, at + j, tile(work, at + j) - top)
    for at in range(0, steps * size, width(work)):
        store(work, at, exp_above(fetch(work, at), cutoff))
    return total


@inlined
def _moved(size: int, work: Array, moves: Moves, index: int, at: int, is_edge: bool) -> Vector:
    """The product of the row at `at` with one tile of the matrices, or that tile's last row."""
    matrices, origin = moves.matrices, index * (size + 1) * LANES
    edge = tile(matrices, origin + size * LANES)
    if is_edge:
        return edge
    s0 = s1 = s2 = s3 = splat(0.0, edge)
    if size > LANES and moves.origins.size:
        for n in range(moves.origins.shape[1]):
            sources = tile(work, at + element(moves.origins, index * moves.origins.shape[1] + n))
            s0 = fma(tile(matrices, origin + n * LANES), sources, s0)
        return s0
    for i in range(0, size, ROWS):
        row = origin + i * LANES
        s0 = fma(tile(matrices, row), element(work, at + i), s0)
        s1 = fma(tile(matrices, row + LANES), element(work, at + i + 1), s1)
        s2 = fma(tile(matrices, row + 2 * LANES), element(work, at + i + 2), s2)
        s3 = fma(tile(matrices, row + 3 * LANES), element(work, at + i + 3), s3)
    return (s0 + s1) + (s2 + s3)


@_by_size
def sweep(
    size: int, work: Array, moves: Moves, part: int, steps: int, is_last: bool, both_ways: bool,
    epsilon: float,
) -> float:  # fmt: skip
    """Fill a, and β and w if `both_ways`, for one span. Give its part of log Σ a_T − Σ log k_t."""
    # Unlike 0, −0 leaves every term of a sum as it is, so that the compiler drops it.
    plane, zero = work.shape[1] * size, splat(-0.0, tile(work, 0))
    saved, ahead, behind = _CHECKPOINTS * plane + part * size, zero, zero
    for j in range(0, size, LANES):
        store(work, _A * plane + j, tile(work, saved + j) if part else zero)
        store(work, _W * plane + j, zero if is_last else tile(work, _W * plane + j))
        ahead, behind = ahead + tile(work, _A * plane + j), behind + tile(work, _W * plane + j)
    # Beyond an edge, a row of zeros counts no move, and a sum of ¾ gives the factor 1.
    ahead = ahead if part else splat(0.75 / LANES, zero)
    behind = splat(0.75 / LANES, zero) if is_last else behind
    exponents = 0
    for t in range(steps):
        factor, exponent = rescaling(ahead)
        at, ahead, exponents = _A * plane + t * size, zero, exponents + exponent
        for j in range(size // LANES):
            predicted = _moved(size, work, moves, j, at, t + part == 0)
            a = fma(predicted, tile(work, t * size + j * LANES) * factor, epsilon)
            store(work, at + size + j * LANES, a)
            ahead += a
        if both_ways:
            factor, at, behind = rescaling(behind)[0], _W * plane + t * size, zero
            for j in range(size // LANES):
                beta = _moved(size, work, moves, size // LANES + j, at, is_last and t == 0)
                w = fma(beta, tile(work, (steps - 1 - t) * size + j * LANES) * factor, epsilon)
                store(work, _BETA * plane + t * size + j * LANES, beta)
                store(work, at + size + j * LANES, w)
                behind += w
    for j in range(0, size, LANES):
        store(work, saved + size + j, tile(work, _A * plane + steps * size + j))
    return exponents * math.log(2) + (math.log(lane_sum(ahead)) if is_last else 0.0)


@helper
def _add_diagonals(work: Array, moves: Moves, j: int, begin: int, end: int, counts: Array) -> None:
    size, plane = work.shape[2], work.shape[1] * work.shape[2]
    for n in range(moves.origins.shape[1]):
        i, total = element(moves.origins, j * moves.origins.shape[1] + n), splat(0.0, tile(work, 0))
        for at in range(begin * size, end * size, size):
            w = tile(work, _W * plane + at + j * LANES)
            total = fma(w, tile(work, _BETA * plane + at + i), total)
        # The lanes are parted in a spare row of the plane b.
        store(work, plane - LANES, total * tile(moves.matrices, (j * (size + 1) + n) * LANES))
        for lane in range(max(-i, 0), min(size - i, LANES)):
            at = (i + lane) * size + j * LANES + lane
            put(counts, at, element(counts, at) + element(work, plane - LANES + lane))


@_by_size
def add_counts(
    size: int, work: Array, moves: Moves, part: int, steps: int, states: Array, first: int,
    counts: Array,
) -> float:  # fmt: skip
    """After a sweep both ways: write γ from the row `first` of `states` on, and add Σ ξ and then
    γ_0 to the first rows of `counts`. Give Σ_t (Σ a_t + Σ β_t) / Z_t."""
    plane = work.shape[1] * size
    leak = zero = splat(0.0, tile(work, 0))
    for begin in range(0, steps, BLOCK):
        end = min(begin + BLOCK, steps)
        for t in range(begin, end):
            forward, backward = _A * plane + (steps - t) * size, _BETA * plane + t * size
            total = zero
            for j in range(0, size, LANES):
                total = fma(tile(work, forward + j), tile(work, backward + j), total)
            inverse = splat(1.0, zero) / lane_sum(total)
            for j in range(0, size, LANES):
                a, beta = tile(work, forward + j) * inverse, tile(work, backward + j)
                leak += fma(beta, inverse, a)
                store(states, (first + steps - 1 - t) * size + j, a * beta)
                # a_t / Z_t takes the place of β_t.
                store(work, backward + j, a)
        for j in range(size // LANES):
            if size > LANES and moves.origins.size:
                _add_diagonals(work, moves, j, begin, end, counts)
                continue
            for i in range(0, size, ROWS):
                s0 = s1 = s2 = s3 = zero
                for t in range(begin, end):
                    w = tile(work, _W * plane + t * size + j * LANES)
                    at = _BETA * plane + t * size + i
                    s0, s1 = fma(w, element(work, at), s0), fma(w, element(work, at + 1), s1)
                    s2, s3 = fma(w, element(work, at + 2), s2), fma(w, element(work, at + 3), s3)
                row, at = (j * (size + 1) + i) * LANES, i * size + j * LANES
                add_to(counts, at, s0 * tile(moves.matrices, row))
                add_to(counts, at + size, s1 * tile(moves.matrices, row + LANES))
                add_to(counts, at + 2 * size, s2 * tile(moves.matrices, row + 2 * LANES))
                add_to(counts, at + 3 * size, s3 * tile(moves.matrices, row + 3 * LANES))
    for j in range(0, size, LANES):
        store(work, _W * plane + j, tile(work, _W * plane + steps * size + j))
        if part == 0:
            add_to(counts, size * size + j, tile(states, first * size + j))
    return lane_sum(leak)
