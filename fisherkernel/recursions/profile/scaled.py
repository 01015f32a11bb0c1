"""Forward-backward on a profile HMM, with a sequence in each vector lane.

Local alignment is HMMER's multi-hit mode. With e the match odds of residue i, and W the two
states (N and J) from which a hit may begin:

    M_i(k) = e_k (M_{i-1}(k-1) t_MM + I_{i-1}(k-1) t_IM + D_{i-1}(k-1) t_DM + W_{i-1} move entry_k)
    I_i(k) = M_{i-1}(k) t_MI + I_{i-1}(k) t_II
    D_i(k) = M_i(k-1) t_MD + D_i(k-1) t_DD
    E_i    = Σ_k M_i(k) + D_i(k)
    W_i    = W_{i-1} loop + E_i / 2,   C_i = C_{i-1} loop + E_i / 2,   total = C_L move

where move = 3 / (L + 3) = 1 − loop. Every cell feeds W and is fed by it, so no path that matters
can fall far behind, and one scale for a row is safe however strong the hit.

A sequence longer than the work arrays is done in spans, from checkpoints.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from ..jit import allocating, helper, inlined
from ..simd import (
    LANES,
    Vector,
    add_columns,
    element,
    fetch,
    fetch_four,
    fma,
    greater_bits,
    load_columns,
    splat,
    store,
    where_greater,
)
from ..tables import aligned, copy, fill, pad

# The columns of `moves`: the transitions out of a node, and the entry into its match state.
MM, MI, MD, IM, II, DM, DD, ENTRY = range(8)
_LARGE = 1e100
_WORK_VECTORS = 1 << 18


class ProfileCounts(NamedTuple):
    """For each sequence: log-odds, match counts (codes, M), and counts of `moves` (M + 1, 8)."""

    log_odds: Array
    matches: Array
    moves: Array


def local_counts(
    odds: Array, moves: Array, codes: Array, offsets: Array, *, matches: bool, transitions: bool
) -> ProfileCounts:
    """`odds` is (codes, M), and `moves` is (M + 1, 8) with node 0 first.

    Counts that are not asked for are left empty, which saves their time.
    """
    n_items, (n_codes, n_columns) = len(offsets) - 1, odds.shape
    table = pad(odds, 0.0)
    size = table.shape[1]
    inner = np.zeros((size, 8))
    inner[:n_columns] = moves[1:]
    inner[n_columns - 1, :ENTRY] = 0
    lengths = np.diff(offsets)
    order = np.argsort(-lengths, kind="stable")
    longest = int(lengths[order[0]])
    span = min(
        longest, max(_WORK_VECTORS // (size * (16 if transitions else 1)), math.isqrt(longest))
    )
    backward = matches or transitions
    log_odds = np.empty(n_items)
    # Idle lanes add to one spare item.
    match_counts = np.zeros((n_items + 1 if backward else 0, n_codes, size))
    move_counts = np.zeros((n_items if transitions else 0, n_columns + 1, 8))
    _run(
        table, inner, codes, offsets, order, span,
        aligned((1 + span if backward else 1, size, LANES)),
        aligned((1 + span if transitions else 1, size, 2, LANES)),
        aligned((span + 1, 3, LANES)), aligned((-(-longest // span), 3 * size + 3, LANES)),
        aligned((4, size, LANES)), aligned((size if transitions else 0, 8, LANES)),
        log_odds, match_counts, move_counts,
    )  # fmt: skip
    return ProfileCounts(log_odds, match_counts[:n_items, :, :n_columns], move_counts)


@helper
def _emit(table: Array, codes: Array, firsts: Array, step: int, where: Array, odds: Array) -> None:
    for lane in range(LANES):
        where[lane] = codes[min(firsts[lane] + step, len(codes) - 1)] * table.shape[1]
    for k in range(0, table.shape[1], 4):
        store(odds, k * LANES, load_columns(table, where, k))


@helper
def _rescale(row: Array, factors: Array) -> None:
    for at in range(0, row.size, LANES):
        store(row, at, fetch(row, at) * fetch(factors, 0))


@helper
def _forward(
    table: Array, moves: Array, codes: Array, firsts: Array, lengths: Array, begin: int, steps: int,
    match: Array, gaps: Array, special: Array, odds: Array, where: Array, totals: Array,
) -> None:  # fmt: skip
    """Rows 1 to `steps` from row 0; an array with one row is updated in place.

    `special` holds W, C and the factor by which the row was rescaled. `totals` gets each lane's
    last C, and counts its rescalings.
    """
    size, ends, zero = len(moves), fetch(lengths, 0), splat(0.0, odds)
    move = 3.0 / (ends + 3.0)
    for t in range(steps):
        _emit(table, codes, firsts, begin + t, where, odds)
        old, new = min(t, len(match) - 1), min(t + 1, len(match) - 1)
        old_gaps, new_gaps = min(t, len(gaps) - 1), min(t + 1, len(gaps) - 1)
        waiting, closed = fetch(special, 3 * t * LANES), fetch(special, (3 * t + 1) * LANES)
        start = waiting * move
        diagonal = deleted = leaving = zero
        for k in range(size):
            at, gap = (old * size + k) * LANES, (old_gaps * size + k) * 2 * LANES
            m, i, d = fetch(match, at), fetch(gaps, gap), fetch(gaps, gap + LANES)
            matched = fma(start, element(moves, 8 * k + ENTRY), diagonal) * fetch(odds, k * LANES)
            diagonal = fma(i, element(moves, 8 * k + IM), d * element(moves, 8 * k + DM))
            diagonal = fma(m, element(moves, 8 * k + MM), diagonal)
            inserted = fma(m, element(moves, 8 * k + MI), i * element(moves, 8 * k + II))
            gap = (new_gaps * size + k) * 2 * LANES
            store(match, (new * size + k) * LANES, matched)
            store(gaps, gap, inserted)
            store(gaps, gap + LANES, deleted)
            leaving += matched + deleted
            deleted = fma(deleted, element(moves, 8 * k + DD), matched * element(moves, 8 * k + MD))
        # An idle lane keeps its C, so that the last row holds every lane's result.
        half = where_greater(ends, begin + t, 0.5 * leaving, 0.0)
        loop = where_greater(ends, begin + t, 1.0 - move, 1.0)
        waiting, closed = fma(waiting, loop, half), fma(closed, loop, half)
        large = waiting + leaving
        factor = where_greater(large, _LARGE, 1 / _LARGE, 1.0)
        store(special, (3 * t + 5) * LANES, factor)
        if greater_bits(large, _LARGE):
            _rescale(match[new], special[t + 1, 2])
            _rescale(gaps[new_gaps], special[t + 1, 2])
            factor = where_greater(ends, begin + t, factor, 1.0)
            store(totals, LANES, fetch(totals, LANES) + where_greater(1.0, factor, 1.0, 0.0))
        store(special, (3 * t + 3) * LANES, waiting * factor)
        store(special, (3 * t + 4) * LANES, closed * factor)
    store(totals, 0, fetch(special, (3 * steps + 1) * LANES))


@inlined
def _add_product(sums: Array, at: int, first: Vector, second: Vector) -> None:
    store(sums, at, fma(first, second, fetch(sums, at)))


@helper
def _backward(
    table: Array, moves: Array, codes: Array, firsts: Array, lengths: Array, items: Array,
    begin: int, steps: int, match: Array, gaps: Array, special: Array, rows: Array, where: Array,
    carried: Array, match_counts: Array, sums: Array,
) -> None:  # fmt: skip
    """Add the counts of a span. Backward values are scaled so that forward × backward is γ.

    `rows` holds the odds, then e · β_M and β_I of the next row, then γ. `carried` holds the final
    C, and β_W and β_C of the row to come.
    """
    size, ends, zero = len(moves), fetch(lengths, 0), splat(0.0, rows)
    odds, into_match, into_insert, posteriors = rows[0], rows[1], rows[2], rows[3]
    move = 3.0 / (ends + 3.0)
    waiting, closed = fetch(carried, 2 * LANES), fetch(carried, 3 * LANES)
    for t in range(steps - 1, -1, -1):
        _emit(table, codes, firsts, begin + t, where, odds)
        last = where_greater(ends, begin + t, 1.0 / fetch(carried, 0), 0.0)
        closed += where_greater(ends, begin + t + 1, 0.0, last)
        # The stored row was multiplied by this, so the row before it must be too.
        factor = fetch(special, (3 * t + 5) * LANES)
        leaving, start = 0.5 * (waiting + closed), fetch(special, 3 * t * LANES) * move * factor
        diagonal = deleted = entering = zero
        for k in range(size - 1, -1, -1):
            inserted = fetch(into_insert, k * LANES)
            m = fetch(match, ((t + 1) * size + k) * LANES)
            matched = fma(diagonal, element(moves, 8 * k + MM), leaving)
            matched = fma(inserted, element(moves, 8 * k + MI), matched)
            matched = fma(deleted, element(moves, 8 * k + MD), matched)
            emitted = matched * fetch(odds, k * LANES)
            store(posteriors, k * LANES, m * matched)
            entering = fma(emitted, element(moves, 8 * k + ENTRY), entering)
            if len(sums):
                gap, at = ((t + 1) * size + k) * 2 * LANES, 8 * k * LANES
                i, d = fetch(gaps, gap), fetch(gaps, gap + LANES)
                _add_product(sums, at + MM * LANES, m, diagonal)
                _add_product(sums, at + MI * LANES, m, inserted)
                _add_product(sums, at + MD * LANES, m, deleted)
                _add_product(sums, at + II * LANES, i, inserted)
                _add_product(sums, at + DM * LANES, d, diagonal)
                _add_product(sums, at + DD * LANES, d, deleted)
                _add_product(sums, at + ENTRY * LANES, start, emitted)
            staying = inserted * element(moves, 8 * k + II)
            store(into_insert, k * LANES, fma(diagonal, element(moves, 8 * k + IM), staying))
            ahead = fma(diagonal, element(moves, 8 * k + DM), leaving)
            deleted = fma(deleted, element(moves, 8 * k + DD), ahead)
            diagonal = fetch(into_match, k * LANES)
            store(into_match, k * LANES, emitted)
        waiting = fma(waiting, 1.0 - move, entering * move) * factor
        closed = closed * (1.0 - move) * factor
        if greater_bits(1.0, factor):
            _rescale(rows[1:3], special[t + 1, 2])
        for lane in range(LANES):
            where[lane] += items[lane] * table.size
        for k in range(0, size, 4):
            add_columns(match_counts, where, k, fetch_four(posteriors, k * LANES))
    store(carried, 2 * LANES, waiting)
    store(carried, 3 * LANES, closed)


@allocating
def _run(
    table: Array, moves: Array, codes: Array, offsets: Array, order: Array, span: int,
    match: Array, gaps: Array, special: Array, checkpoints: Array, rows: Array, sums: Array,
    log_odds: Array, match_counts: Array, move_counts: Array,
) -> None:  # fmt: skip
    size = len(moves)
    firsts, items = np.empty(LANES, np.int64), np.empty(LANES, np.int64)
    where = np.empty(LANES, np.int64)
    lengths, totals, unused = np.empty(LANES), np.empty((4, LANES)), np.empty((2, LANES))
    for group in range(0, len(order), LANES):
        members = order[group : group + LANES]
        for lane in range(LANES):
            item = members[min(lane, len(members) - 1)]
            firsts[lane], lengths[lane] = offsets[item], offsets[item + 1] - offsets[item]
            items[lane] = item if lane < len(members) else len(order)
        longest = int(lengths[0])
        last = (longest - 1) // span
        fill(totals, 0.0)
        fill(rows, 0.0)
        fill(sums, 0.0)
        fill(checkpoints[0], 0.0)
        fill(checkpoints[0, 3 * size], 1.0)
        # Spans are visited 0, 1, ..., last, ..., 1, 0, or only on the way out.
        for visit in range(2 * last + 1 if len(match_counts) else last + 1):
            part = last - abs(last - visit)
            begin, saved = part * span, checkpoints[part]
            steps = min(span, longest - begin)
            copy(saved[:size], match[0])
            copy(saved[size : 3 * size], gaps[0])
            copy(saved[3 * size :], special[0])
            _forward(
                table, moves, codes, firsts, lengths, begin, steps, match, gaps, special,
                rows[0], where, totals if visit <= last else unused,
            )  # fmt: skip
            if visit < last:
                saved = checkpoints[part + 1]
                copy(match[-1], saved[:size])
                copy(gaps[-1], saved[size : 3 * size])
                copy(special[steps], saved[3 * size :])
            elif len(match_counts):
                _backward(
                    table, moves, codes, firsts, lengths, items, begin, steps, match, gaps,
                    special, rows, where, totals, match_counts, sums,
                )  # fmt: skip
        for lane, item in enumerate(members):
            move = 3 / (lengths[lane] + 3)
            log_odds[item] = math.log(totals[0, lane] * move) + totals[1, lane] * math.log(_LARGE)
            if not len(move_counts):
                continue
            for k in range(move_counts.shape[1] - 1):
                for j in range(8):
                    total = element(sums, (8 * k + j) * LANES + lane)
                    move_counts[item, k + 1, j] = moves[k, j] * total
                # Every insertion that begins also ends.
                move_counts[item, k + 1, IM] = move_counts[item, k + 1, MI]
