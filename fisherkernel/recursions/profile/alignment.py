"""The sum over all local alignments of two sequences, with a subject in each vector lane.

With o the odds of a pair of residues, and a gap of n residues weighing open · extend^(n − 1):

    M(i, j) = o(i, j) (1 + M(i−1, j−1) + X(i−1, j−1) + Y(i−1, j−1))
    X(i, j) = open M(i−1, j) + extend X(i−1, j)
    Y(i, j) = open (M(i, j−1) + X(i, j−1)) + extend Y(i, j−1),        Z = 1 + Σ M(i, j)

Every value is a sum of positive terms above a fixed floor, so float32 fails only by overflowing.
That takes a close homologue, and such pairs are done again in float64 with rescaled rows.
"""

import numpy as np

from ..._utils.types import Array
from ...data.batch import Batch
from ..jit import compiled
from ..simd import fetch, fma, greater_bits, lanes_of, splat, store, where_greater, width
from ..tables import aligned, require_fit

# The odds past a sequence's end. With 0, gaps would decay into slow denormal numbers.
_PADDING = 1e-20
_LARGE, _SHRINK = 1e280, 1e-100


def log_partitions(
    odds: Array, gaps: tuple[float, float], queries: Batch, subjects: Batch
) -> Array:
    """log Z, (queries, subjects). `odds` is (codes, codes), and `gaps` is (open, extend)."""
    require_fit(max(queries.values.max(), subjects.values.max()) < len(odds))
    logs = np.empty((queries.n_items, subjects.n_items))
    everyone, order = np.arange(len(logs)), np.argsort(np.diff(subjects.bounds), kind="stable")
    for group in _in_lanes(order, np.float32):
        logs[:, group] = _against(odds, gaps, queries, everyone, subjects, group, np.float32)
        overflowed = ~np.isfinite(logs[:, group])
        for again in _in_lanes(group[overflowed.any(axis=0)], np.float64):
            rows = np.flatnonzero(overflowed.any(axis=1))
            exact = _against(odds, gaps, queries, rows, subjects, again, np.float64)
            # The other pairs keep their values, which so do not depend on the batch.
            cells = np.ix_(rows, again)
            logs[cells] = np.where(np.isfinite(logs[cells]), logs[cells], exact)
    return logs


def _in_lanes(indices: Array, dtype: type) -> list[Array]:
    lanes = lanes_of(dtype)
    return [indices[first : first + lanes] for first in range(0, len(indices), lanes)]


def _against(
    odds: Array, gaps: tuple[float, float], queries: Batch, rows: Array, subjects: Batch,
    group: Array, dtype: type,
) -> Array:  # fmt: skip
    starts, stops, lanes = subjects.bounds[group], subjects.bounds[group + 1], lanes_of(dtype)
    codes = np.full(((stops - starts).max(), lanes), len(odds))
    for lane, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        codes[: stop - start, lane] = subjects.values[start:stop]
    table = aligned((len(odds) + 1, *codes.shape), dtype)
    np.pad(odds, (0, 1), constant_values=_PADDING).astype(dtype).take(codes, 1, table, "clip")
    totals, shrunk = aligned((2, len(rows), lanes), dtype)
    large = _LARGE if dtype is np.float64 else np.inf
    row = aligned((len(codes), 2, lanes), dtype)
    ends = queries.bounds[rows], queries.bounds[rows + 1]
    _sum_alignments(table, *gaps, large, queries.values, *ends, row, totals, shrunk)
    logs = np.log(totals, dtype=np.float64) - shrunk * np.log(_SHRINK)
    return logs[:, : len(group)]


@compiled
def _sum_alignments(
    table: Array, opening: float, extension: float, large: float, codes: Array, starts: Array,
    stops: Array, row: Array, totals: Array, shrunk: Array,
) -> None:  # fmt: skip
    """`row` holds 1 + M + X + Y of the last residue, and X of the next."""
    lanes, size = width(table), table.shape[1]
    opens, extends, zero = splat(opening, table), splat(extension, table), splat(0.0, table)
    for query in range(len(starts)):
        one = total = splat(1.0, table)
        count = zero
        for j in range(size):
            store(row, 2 * j * lanes, one)
            store(row, (2 * j + 1) * lanes, zero)
        # Two rows a sweep, since one alone would wait for its own Y.
        for i in range(starts[query], stops[query], 2):
            upper = codes[i] * size * lanes
            lower = (codes[i + 1] if i + 1 < stops[query] else len(table) - 1) * size * lanes
            diagonal = next_diagonal = one
            y = next_y = ending = zero
            for j in range(size):
                at = 2 * j * lanes
                m, x = fetch(table, upper + j * lanes) * diagonal, fetch(row, at + lanes)
                next_m = fetch(table, lower + j * lanes) * next_diagonal
                next_x = fma(x, extends, m * opens)
                both, next_both = m + x, next_m + next_x
                diagonal, next_diagonal = fetch(row, at), both + (y + one)
                store(row, at, next_both + (next_y + one))
                store(row, at + lanes, fma(next_x, extends, next_m * opens))
                y, next_y = fma(y, extends, both * opens), fma(next_y, extends, next_both * opens)
                ending += m + next_m
            total += ending
            if greater_bits(total, large):
                factor = where_greater(total, large, _SHRINK, 1.0)
                count += where_greater(total, large, 1.0, 0.0)
                one, total = one * factor, total * factor
                for at in range(0, row.size, lanes):
                    store(row, at, fetch(row, at) * factor)
        store(totals, query * lanes, total)
        store(shrunk, query * lanes, count)
