"""Forward-backward with a state in each vector lane, so that one short sequence fills them.

With b_t the emission densities, scaled to a largest of 1, the two sweeps run in one loop:
    p_t ∝ (p_{t-1} ⊙ b_{t-1}) A,    u_t ∝ b_t ⊙ (A u_{t+1}),
    γ_t = p_t ⊙ u_t / Z_t,    ξ_t(i, j) ∝ p_{t-1}(i) b_{t-1}(i) A_ij u_t(j),    Z_t = p_t · u_t.
No entry of A is below `LEAST_TRANSITION`, so a density that is dropped as too small cannot have
mattered, and there is no need for log space.

State k has the residuals z = W_k x + c_k, with W_k diagonal or lower triangular. Where z is NaN,
it is marginalised.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from ..jit import borrowing, compiled, inlined
from ..simd import (
    BYTES,
    Vector,
    add_to,
    element,
    exp_above,
    fetch,
    fetch_four,
    fma,
    lane_max,
    lane_sum,
    maximum,
    splat,
    store,
    where_greater,
)
from .rows import WIDTH, Derivation, derive, stride_for, work_for

LEAST_TRANSITION = 1e-7
_LOG_SMALLEST = -30.0
_BLOCK = 32


class Chain(NamedTuple):
    """The last axis of each array is lanes; idle ones have a transition of 0 and a huge c.

    `moves` holds A, Aᵀ and the start. `whitening` has, for each row d, log W_dd, c_d and that row
    of W: its diagonal entry, or up to there if `full`.
    """

    n_states: int
    full: bool
    moves: Array
    whitening: Array


class Space(NamedTuple):
    """Room for a block of residuals; for b, p (which becomes γ), p ⊙ b and u; for p's scales."""

    residuals: Array
    densities: Array
    posteriors: Array
    joints: Array
    futures: Array
    scales: Array


@inlined
def n_sums(chain: Chain, size: int) -> int:
    """Vectors of sums: γ, γ_0, ξ for each state, and for each row γ z and γ (z zᵀ − 1)."""
    return 2 + chain.n_states + size + (size * (size + 1) // 2 if chain.full else size)


@compiled
def _vectors(count: int) -> Array:
    spare = np.empty((count + 1) * WIDTH, np.float32)
    return spare[(BYTES - np.int64(spare.ctypes.data % BYTES)) // 4 :]


@borrowing
def _residuals(chain: Chain, rows: Array, first: int, count: int, residuals: Array) -> None:
    """z for a block of steps, as (row, step, lane), four steps at a time."""
    weights, stride, at = chain.whitening, rows.shape[1], 0
    for d in range(len(rows)):
        low = 0 if chain.full else d
        for t in range(0, count, 4):
            z0 = z1 = z2 = z3 = fetch(weights, at + WIDTH)
            for j in range(low, d + 1):
                w, x = fetch(weights, at + (2 + j - low) * WIDTH), j * stride + first + t
                z0, z1 = fma(w, element(rows, x), z0), fma(w, element(rows, x + 1), z1)
                z2, z3 = fma(w, element(rows, x + 2), z2), fma(w, element(rows, x + 3), z3)
            store(residuals, (d * _BLOCK + t) * WIDTH, (z0, z1, z2, z3))
        at += (3 + d - low) * WIDTH


@borrowing
def _densities(
    chain: Chain, rows: Array, first: int, length: int, scratch: Array, out: Array
) -> None:
    idle = where_greater(fetch(chain.moves, 2 * WIDTH * WIDTH), 0.0, 0.0, -3e38)
    for begin in range(0, length, _BLOCK):
        count = min(_BLOCK, length - begin)
        _residuals(chain, rows, first + begin, count, scratch)
        for t in range(count):
            logs, at = idle, 0
            for d in range(len(rows)):
                z = fetch(scratch, (d * _BLOCK + t) * WIDTH)
                term = fma(z * -0.5, z, fetch(chain.whitening, at))
                logs += where_greater(term, -np.inf, term, 0.0)
                at += (3 + d if chain.full else 3) * WIDTH
            store(out, (begin + t) * WIDTH, logs - lane_max(logs))
        for t in range(begin * WIDTH, (begin + count) * WIDTH, WIDTH):
            store(out, t, exp_above(fetch(out, t), _LOG_SMALLEST))


@inlined
def _moved(vector: Array, at: int, moves: Array, matrix: int, n_states: int) -> Vector:
    s0 = s1 = s2 = s3 = splat(0.0, moves)
    for i in range(0, n_states, 4):
        a0, a1, a2, a3 = fetch_four(moves, matrix + i * WIDTH)
        s0, s1 = fma(a0, element(vector, at + i), s0), fma(a1, element(vector, at + i + 1), s1)
        s2, s3 = fma(a2, element(vector, at + i + 2), s2), fma(a3, element(vector, at + i + 3), s3)
    return (s0 + s1) + (s2 + s3)


@borrowing
def _sweep(chain: Chain, length: int, space: Space) -> None:
    """Fill p, p ⊙ b and u. Each step is scaled by a sum from the one before, so as not to wait."""
    _, densities, priors, joints, futures, scales = space
    moves, last = chain.moves, (length - 1) * WIDTH
    prior, future = fetch(moves, 2 * WIDTH * WIDTH), fetch(densities, last)
    ahead = behind = np.float32(1)
    for step in range(length):
        t = step * WIDTH
        joint = prior * fetch(densities, t)
        store(priors, t, prior)
        store(joints, t, joint)
        store(futures, last - t, future)
        scales[step] = ahead
        prior = _moved(joints, t, moves, 0, chain.n_states) * ahead
        scaled = fetch(densities, max(last - t - WIDTH, 0)) * behind
        ahead = np.float32(1) / (lane_sum(joint) * ahead)
        behind = np.float32(1) / (lane_sum(future) * behind)
        future = _moved(futures, last - t, moves, WIDTH * WIDTH, chain.n_states) * scaled


@inlined
def _dot(first: Array, at: int, second: Array, other: int, count: int) -> Vector:
    """Lane by lane, over an even number of vectors."""
    even = odd = splat(0.0, first)
    for t in range(0, count * WIDTH, 2 * WIDTH):
        even = fma(fetch(first, at + t), fetch(second, other + t), even)
        odd = fma(fetch(first, at + t + WIDTH), fetch(second, other + t + WIDTH), odd)
    return even + odd


@borrowing
def _add_moves(n_states: int, begin: int, count: int, space: Space, sums: Array) -> None:
    """Turn a block of p into γ, and add Σ γ and the ξ that lack their factor A_ij."""
    _, _, priors, joints, futures, scales = space
    total = splat(0.0, priors)
    for t in range(begin * WIDTH, (begin + count) * WIDTH, WIDTH):
        product = fetch(priors, t) * fetch(futures, t)
        inverse = np.float32(1) / lane_sum(product)
        store(priors, t, product * inverse)
        total += product * inverse
        store(futures, t, fetch(futures, t) * (inverse * element(scales, max(t // WIDTH - 1, 0))))
    add_to(sums, 0, total)
    for i in range(0, n_states, 4):
        s0 = s1 = s2 = s3 = splat(0.0, priors)
        for t in range(max(begin, 1) * WIDTH, (begin + count) * WIDTH, WIDTH):
            u, at = fetch(futures, t), t - WIDTH + i
            s0, s1 = fma(u, element(joints, at), s0), fma(u, element(joints, at + 1), s1)
            s2, s3 = fma(u, element(joints, at + 2), s2), fma(u, element(joints, at + 3), s3)
        for row, part in enumerate((s0, s1, s2, s3)):
            if i + row < n_states:
                add_to(sums, (2 + i + row) * WIDTH, part)


@borrowing
def _add_moments(
    chain: Chain, size: int, begin: int, count: int, posteriors: Array, scratch: Array, sums: Array
) -> None:
    at, weighted = (2 + chain.n_states) * WIDTH, size * _BLOCK * WIDTH
    zero = splat(0.0, scratch)
    for d in range(size):
        first = second = zero
        row = d * _BLOCK * WIDTH
        for t in range(0, count * WIDTH, WIDTH):
            z, gamma = fetch(scratch, row + t), fetch(posteriors, begin * WIDTH + t)
            excess = fma(z, z, -1.0)
            second = fma(gamma, where_greater(excess, -2.0, excess, 0.0), second)
            z = where_greater(excess, -2.0, z, 0.0)
            store(scratch, row + t, z)
            store(scratch, weighted + t, gamma * z)
            first += gamma * z
        store(scratch, row + count * WIDTH if count % 2 else weighted + _BLOCK * WIDTH, zero)
        store(scratch, weighted + count * WIDTH, zero)
        add_to(sums, at, first)
        if chain.full:
            for j in range(d):
                at += WIDTH
                add_to(sums, at, _dot(scratch, weighted, scratch, j * _BLOCK * WIDTH, count))
        add_to(sums, at + WIDTH, second)
        at += 2 * WIDTH


@compiled
def space_for(size: int, longest: int) -> Space:
    return Space(
        _vectors((size + 1) * _BLOCK + 1), _vectors(longest), _vectors(longest), _vectors(longest),
        _vectors(longest), np.empty(longest, np.float32),
    )  # fmt: skip


@borrowing
def add_sums(chain: Chain, rows: Array, first: int, length: int, space: Space, sums: Array) -> None:
    """Add one sequence's expected statistics to `sums`, and leave its γ in `space`."""
    scratch, densities, priors = space[:3]
    _densities(chain, rows, first, length, scratch, densities)
    _sweep(chain, length, space)
    for begin in range(0, length, _BLOCK):
        count = min(_BLOCK, length - begin)
        _add_moves(chain.n_states, begin, count, space, sums)
        _residuals(chain, rows, first + begin, count, scratch)
        _add_moments(chain, len(rows), begin, count, priors, scratch, sums)
    add_to(sums, WIDTH, fetch(priors, 0))


@compiled
def total_sums(chain: Chain, rows: Array, firsts: Array, lengths: Array) -> Array:
    """The E-step on stretches of the rows."""
    sums, longest = np.zeros((n_sums(chain, len(rows)), WIDTH)), 1
    for length in lengths:
        longest = max(longest, length)
    space = space_for(len(rows), longest)
    for index in range(len(firsts)):
        add_sums(chain, rows, firsts[index], lengths[index], space, sums)
    return sums


@compiled
def _to_scores(chain: Chain, sums: Array) -> None:
    """The score of a row of logits is n_v − p_v Σ_u n_u. The moments are scores already."""
    for row in range(1, 2 + chain.n_states):
        probabilities = chain.moves[row - 2 if row > 1 else 2 * WIDTH]
        total = 0.0
        for k in range(chain.n_states):
            sums[row, k] *= probabilities[k] if row > 1 else 1.0
            total += sums[row, k]
        for k in range(chain.n_states):
            sums[row, k] -= total * probabilities[k]


@compiled
def item_scores(
    plan: Derivation, chain: Chain, slots: Array, values: Array, offsets: Array, bounds: Array,
    length_norm: bool,
) -> Array:  # fmt: skip
    """Each item's score, at these `slots` of the flattened sums."""
    longest = 1
    for index in range(len(offsets) - 1):
        longest = max(longest, offsets[index + 1] - offsets[index])
    rows = np.zeros((len(plan.outputs) + plan.timed, stride_for(longest)), np.float32)
    work, space = work_for(plan, longest), space_for(len(rows), longest)
    sums = np.empty((n_sums(chain, len(rows)), WIDTH))
    result = np.empty((len(bounds) - 1, len(slots)), np.float32)
    sequence = 0
    for item in range(len(result)):
        sums.fill(0.0)
        while offsets[sequence] < bounds[item + 1]:
            length = offsets[sequence + 1] - offsets[sequence]
            derive(plan, values, offsets[sequence], length, longest, work, rows, 0)
            add_sums(chain, rows, 0, length, space, sums)
            sequence += 1
        _to_scores(chain, sums)
        inverse = 1 / (bounds[item + 1] - bounds[item]) if length_norm else 1.0
        for column in range(len(slots)):
            result[item, column] = element(sums, slots[column]) * inverse
    return result


@compiled
def squared_length(before: float, longest: float) -> float:
    """1, or 1 + log(before / longest) for a vector whose squared length was past `longest`."""
    return 1 + math.log(max(before / longest, 1.0))


@compiled
def improve(vectors: Array, factors: Array, longest: float) -> Array:
    """Whiten, take signed roots and scale to `squared_length`, in place."""
    for index in range(len(vectors)):
        row, totals = vectors[index], splat(0.0, vectors)
        for column in range(len(row)):
            row[column] *= factors[column]
        whole = len(row) // WIDTH * WIDTH
        for column in range(0, whole, WIDTH):
            totals += maximum(fetch(row, column), 0.0 - fetch(row, column))
        total = lane_sum(totals)
        for column in range(whole, len(row)):
            total += abs(row[column])
        inverse = np.float32(squared_length(total, longest) / total if total else 0)
        for column in range(len(row)):
            row[column] = math.copysign(math.sqrt(abs(row[column]) * inverse), row[column])
    return vectors
