"""The E-step of a small Gaussian chain in single precision, around the sweeps of every chain.

No entry of A is below `LEAST_TRANSITION`, so a density that is dropped as too small cannot have
mattered, and there is no need for an ε or for log space.

State k has the residuals z = W_k x + c_k, with W_k diagonal or lower triangular, and after them a
1. Where z is NaN, it is marginalised. The sums have a column for each state, and rows for Σ ξ, for
γ_0, and for Σ γ z_a z_b with each of the chain's `pairs`.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from ..chain.sweeps import BLOCK, Moves, add_counts, exponentiate, span_in, sweep, work_for
from ..jit import compiled, helper
from ..simd import LANES, add_to, element, fetch, fma, put, splat, store, tile
from ..tables import aligned, fill
from .rows import Rows

LEAST_TRANSITION = 1e-7
_LOG_SMALLEST = -30.0
_SPAN = 4096


class Chain(NamedTuple):
    """`matrices` and `origins` are the `Moves`. Idle lanes have no moves, and a hugely low density.

    Each tile of `whitening` has Σ log W_dd and then, for each row d, log W_dd, c_d and that row of
    W: its diagonal entry, or up to there if `full`.
    """

    matrices: Array
    origins: Array
    whitening: Array
    pairs: Array
    full: bool


class Space(NamedTuple):
    """Room for the sweeps, for a span's residuals and γ, and for one item's sums."""

    work: Array
    residuals: Array
    states: Array
    sums: Array


@cache
def moment_pairs(n_rows: int, full: bool) -> Array:
    """Σ γ, and then for each row Σ γ z and its Σ γ z zᵀ. The last few only fill a group of four."""
    pairs = [(n_rows, n_rows)]
    for row in range(n_rows):
        pairs += [(row, other) for other in [n_rows, *(range(row + 1) if full else [row])]]
    return np.array(pairs + [(0, n_rows)] * (-len(pairs) % 4))


def space_for(chain: Chain, n_rows: int, longest: int) -> Space:
    n_tiles = len(chain.whitening)
    size = n_tiles * LANES
    work = work_for(longest, _SPAN, size, np.float32)
    residuals = aligned((n_tiles, work.shape[1], n_rows + 1, LANES), np.float32)
    states = np.empty((work.shape[1], size), np.float32)
    return Space(work, residuals, states, np.empty((size + 1 + len(chain.pairs), size)))


def total_sums(chain: Chain, rows: Rows, starts: Array, lengths: Array, space: Space) -> Array:
    """The sums over these stretches of the rows. Long enough `space.states` get each step's γ."""
    ends, nothing = np.array([0, len(starts)]), np.empty((1, 0), np.float32)
    item_scores(*chain, *rows, starts, lengths, ends, *space, ends[:0], False, nothing)
    return space.sums


@helper
def _log_densities(
    whitening: Array, full: bool, rows: Array, first: int, steps: int, residuals: Array, work: Array
) -> None:
    """Write z, and log b = Σ_d log W_dd − z_d² / 2, four steps at a time."""
    (n_rows, stride), size = rows.shape, work.shape[2]
    gap = (n_rows + 1) * LANES
    for k in range(len(whitening)):
        origin = k * whitening.shape[1] * LANES
        constant = tile(whitening, origin)
        for t in range(0, steps, 4):
            at, out = origin + LANES, (k * residuals.shape[1] + t) * gap
            q0 = q1 = q2 = q3 = splat(0.0, constant)
            for d in range(n_rows):
                z0 = z1 = z2 = z3 = tile(whitening, at + LANES)
                at += 2 * LANES
                for j in range(0 if full else d, d + 1):
                    w, x = tile(whitening, at), j * stride + first + t
                    z0, z1 = fma(w, element(rows, x), z0), fma(w, element(rows, x + 1), z1)
                    z2, z3 = fma(w, element(rows, x + 2), z2), fma(w, element(rows, x + 3), z3)
                    at += LANES
                q0, q1, q2, q3 = fma(z0, z0, q0), fma(z1, z1, q1), fma(z2, z2, q2), fma(z3, z3, q3)
                store(residuals, out, z0)
                store(residuals, out + gap, z1)
                store(residuals, out + 2 * gap, z2)
                store(residuals, out + 3 * gap, z3)
                out += LANES
            at = t * size + k * LANES
            store(work, at, fma(q0, -0.5, constant))
            store(work, at + size, fma(q1, -0.5, constant))
            store(work, at + 2 * size, fma(q2, -0.5, constant))
            store(work, at + 3 * size, fma(q3, -0.5, constant))


@helper
def _leave_out_gaps(
    whitening: Array, full: bool, steps: int, residuals: Array, work: Array
) -> None:
    """Write log b again, without the residuals that are NaN."""
    n_tiles, span, n_entries, _ = residuals.shape
    for k in range(n_tiles):
        for t in range(steps):
            at = k * whitening.shape[1] * LANES
            logs = tile(whitening, at)
            for d in range(n_entries - 1):
                entry = ((k * span + t) * n_entries + d) * LANES
                if math.isnan(element(residuals, entry)):
                    logs -= tile(whitening, at + LANES)
                else:
                    logs -= 0.5 * tile(residuals, entry) * tile(residuals, entry)
                at += (3 + d if full else 3) * LANES
            store(work, (t * n_tiles + k) * LANES, logs)


@helper
def _add_moments(
    pairs: Array,
    has_gaps: bool,
    steps: int,
    residuals: Array,
    states: Array,
    first: int,
    sums: Array,
) -> None:
    n_tiles, span, n_entries, _ = residuals.shape
    size, gap = n_tiles * LANES, n_entries * LANES
    for k in range(n_tiles):
        origin, out = k * span * gap, (size + 1) * size + k * LANES
        gammas, zero = first * size + k * LANES, splat(0.0, tile(states, 0))
        for t in range(steps):
            store(residuals, origin + (t + 1) * gap - LANES, zero + 1.0)
        for p in range(len(pairs)):
            d = element(pairs, 2 * p)
            if has_gaps and d == element(pairs, 2 * p + 1):
                # A missing residual has E z = 0 and E z² = 1.
                for t in range(steps):
                    if math.isnan(element(residuals, origin + t * gap + d * LANES)):
                        store(residuals, origin + t * gap + d * LANES, zero)
                        add_to(sums, out + p * size, tile(states, gammas + t * size))
        for begin in range(0, steps, BLOCK):
            for p in range(0, len(pairs), 4):
                a0, b0 = element(pairs, 2 * p) * LANES, element(pairs, 2 * p + 1) * LANES
                a1, b1 = element(pairs, 2 * p + 2) * LANES, element(pairs, 2 * p + 3) * LANES
                a2, b2 = element(pairs, 2 * p + 4) * LANES, element(pairs, 2 * p + 5) * LANES
                a3, b3 = element(pairs, 2 * p + 6) * LANES, element(pairs, 2 * p + 7) * LANES
                s0 = s1 = s2 = s3 = zero
                for t in range(begin, min(begin + BLOCK, steps)):
                    gamma, z = tile(states, gammas + t * size), origin + t * gap
                    s0 = fma(gamma * tile(residuals, z + a0), tile(residuals, z + b0), s0)
                    s1 = fma(gamma * tile(residuals, z + a1), tile(residuals, z + b1), s1)
                    s2 = fma(gamma * tile(residuals, z + a2), tile(residuals, z + b2), s2)
                    s3 = fma(gamma * tile(residuals, z + a3), tile(residuals, z + b3), s3)
                add_to(sums, out + p * size, s0)
                add_to(sums, out + (p + 1) * size, s1)
                add_to(sums, out + (p + 2) * size, s2)
                add_to(sums, out + (p + 3) * size, s3)


@helper
def _to_scores(matrices: Array, pairs: Array, sums: Array) -> None:
    """The score of a row of logits is n_v − p_v Σ_u n_u, and that of a scale Σ γ (z zᵀ − 1)."""
    size = sums.shape[1]
    for row in range(size + 1):
        total = 0.0
        for k in range(size):
            total += element(sums, row * size + k)
        for k in range(size):
            probability = element(matrices, (k // LANES * (size + 1) + row) * LANES + k % LANES)
            put(sums, row * size + k, element(sums, row * size + k) - total * probability)
    counts = (size + 1) * size
    for p in range(1, len(pairs)):
        if element(pairs, 2 * p) == element(pairs, 2 * p + 1):
            for k in range(0, size, LANES):
                add_to(sums, counts + p * size + k, 0.0 - fetch(sums, counts + k))


@compiled
def item_scores(
    matrices: Array, origins: Array, whitening: Array, pairs: Array, full: bool,
    rows: Array, has_gaps: bool, starts: Array, lengths: Array, ends: Array,
    work: Array, residuals: Array, states: Array, sums: Array,
    slots: Array, length_norm: bool, scores: Array,
) -> None:  # fmt: skip
    """Each item's score at these `slots` of the flattened sums; with none, the sums are left.

    Item i has the stretches of the rows from `ends[i]` up to `ends[i + 1]`.
    """
    moves, span = Moves(matrices, origins), span_in(work)
    for item in range(len(scores)):
        fill(sums, 0.0)
        n_steps = 0
        for stretch in range(element(ends, item), element(ends, item + 1)):
            length = element(lengths, stretch)
            last, n_steps = (length - 1) // span, n_steps + length
            for visit in range(2 * last + 1):
                part = min(visit, 2 * last - visit)
                first = element(starts, stretch) + part * span
                steps = min(span, length - part * span)
                _log_densities(whitening, full, rows, first, steps, residuals, work)
                if has_gaps:
                    _leave_out_gaps(whitening, full, steps, residuals, work)
                exponentiate(work, steps, _LOG_SMALLEST)
                sweep(work, moves, part, steps, part == last, visit >= last, 0.0)
                if visit >= last:
                    first = first if len(states) >= rows.shape[1] else 0
                    add_counts(work, moves, part, steps, states, first, sums)
                    _add_moments(pairs, has_gaps, steps, residuals, states, first, sums)
        if len(slots):
            _to_scores(matrices, pairs, sums)
        factor = 1 / n_steps if length_norm else 1.0
        for column in range(len(slots)):
            put(scores, item * len(slots) + column, element(sums, element(slots, column)) * factor)
