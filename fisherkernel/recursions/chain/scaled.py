"""The scaled sweeps in float64 on a table of log-probabilities, and when to trust them.

The likelihood alone needs no backward sweep. If no start or transition is below m, then the
fraction owed to ε is at most ε / m² for each state and step. Otherwise a second forward sweep with
r times the ε adds at least r/2 times as much, so unless it doubles the likelihood, the fraction is
below 4/r.
"""

import math

import numpy as np

from ..._utils.memo import remembered
from ..._utils.types import Array
from ..jit import compiled
from ..simd import LANES, add_to, element, fetch, splat, store
from ..tables import LogTable, aligned, pad, padded
from .sweeps import NO_DIAGONALS, Moves, add_counts, exponentiate, span_in, sweep, work_for

_EPSILON = 1e-100
_LOG_EPSILON = math.log(_EPSILON)
_TOLERATED_FRACTION = 1e-18
_LARGER_EPSILON = 4 * _EPSILON / _TOLERATED_FRACTION
_LOG_SAFE_PROBABILITY = math.log(1e-30)
_REUSE = 8
# A diagonal costs as much as this many rows. Left-right models have two, and motifs three.
_STATES_FOR_A_DIAGONAL = 4
_SPAN_CELLS = 1 << 17
_NO_TOPS = np.empty(0)


@remembered
def _moves(log_transitions: Array, log_start: Array) -> Moves:
    n_states, size = len(log_start), padded(len(log_start))
    both = np.zeros((2, size + 1, size))
    both[0, :n_states, :n_states] = np.exp(log_transitions)
    both[0, size, :n_states] = np.exp(log_start)
    both[1, :size], both[1, size, :n_states] = both[0, :size].T, 1
    sources, targets = both[0, :size].nonzero()
    shifts = np.unique(targets - sources)
    origins = NO_DIAGONALS
    if size > LANES and _STATES_FOR_A_DIAGONAL * len(shifts) <= size:
        states = np.arange(size) - np.multiply.outer([1, -1], shifts)[..., None]
        inside = states.clip(0, size - 1)
        both[:, : len(shifts)] = np.take_along_axis(both, inside, axis=1) * (states == inside)
        origins = states[..., ::LANES].mT.clip(-LANES, size).reshape(-1, len(shifts)).copy()
    matrices = aligned((2, size // LANES, size + 1, LANES))
    matrices[:] = both.reshape(2, size + 1, -1, LANES).swapaxes(1, 2)
    return Moves(matrices, origins)


def _shared_rows(table: LogTable) -> tuple[Array, Array]:
    """Rows that many steps share are exponentiated once, and come with their scales."""
    if _REUSE * len(table.values) >= len(table.rows):
        return table.values, _NO_TOPS
    tops = np.maximum(table.values.max(axis=1), -1e300)
    values = pad(np.exp(np.maximum(table.values - tops[:, None], _LOG_EPSILON - 1)), 0.0)
    values[values < _EPSILON] = 0
    return values, tops


def scaled_pass(
    log_start: Array, log_transitions: Array, table: LogTable, offsets: Array, bounds: Array,
    states: Array, counts: Array, epsilon: float = _EPSILON,
) -> Array:  # fmt: skip
    """For each sequence, the logs of b's scales and of the rest of its likelihood.

    If there are `states`, they get γ, and each item's `counts` get Σ ξ above γ_0. A sequence that
    needs log space then adds no counts, and has NaN for the second log.
    """
    size, longest = table.values.shape[1], int((offsets[1:] - offsets[:-1]).max())
    work = work_for(longest, _SPAN_CELLS // size, size, np.float64)
    moves, logs = _moves(log_transitions, log_start), np.zeros((2, len(offsets) - 1))
    if moves.origins.size:
        work[:] = 0
    _run(
        *moves, *_shared_rows(table), table.rows, offsets, bounds,
        epsilon, work, np.zeros((size + 1, size)), states, counts, logs,
    )  # fmt: skip
    return logs


def scaled_likelihoods(
    log_start: Array, log_transitions: Array, table: LogTable, offsets: Array
) -> Array:
    """Each sequence's log-likelihood, or NaN where it needs log space."""
    no_states, no_counts = np.empty((0, 0)), np.empty((0, 0, 0))
    arguments = log_start, log_transitions, table, offsets, offsets, no_states, no_counts
    scales, logs = scaled_pass(*arguments)
    # A step that no state can emit has a scale of −1e300 or less.
    vouched = scales > -1e299
    if min(log_start.min(), log_transitions.min()) <= _LOG_SAFE_PROBABILITY:
        vouched &= scaled_pass(*arguments, _LARGER_EPSILON)[1] - logs < math.log(2)
    return np.where(vouched, scales + logs, np.nan)


@compiled
def _run(
    matrices: Array, origins: Array, values: Array, tops: Array, rows: Array, offsets: Array,
    bounds: Array, epsilon: float, work: Array, sums: Array, states: Array, counts: Array,
    logs: Array,
) -> None:  # fmt: skip
    moves, size, span, item = Moves(matrices, origins), work.shape[2], span_in(work), 0
    for sequence in range(len(offsets) - 1):
        first, stop = offsets[sequence], offsets[sequence + 1]
        last, leak = (stop - first - 1) // span, 0.0
        for visit in range(2 * last + 1 if len(states) else last + 1):
            part = visit if visit < last else 2 * last - visit
            begin, both_ways = first + part * span, visit >= last and len(states) > 0
            steps, scales = min(span, stop - begin), 0.0
            for t in range(steps):
                row = element(rows, begin + t)
                scales += element(tops, row) if len(tops) else 0.0
                for j in range(0, size, LANES):
                    store(work, t * size + j, fetch(values, row * size + j))
            if not len(tops):
                scales = exponentiate(work, steps, _LOG_EPSILON)
            rest = sweep(work, moves, part, steps, part == last, both_ways, epsilon)
            if visit <= last:
                logs[0, sequence] += scales
                logs[1, sequence] += rest
            if both_ways:
                leak += add_counts(work, moves, part, steps, states, begin, sums)
        if len(states):
            while bounds[item + 1] <= first:
                item += 1
            vouched = leak * epsilon < _TOLERATED_FRACTION
            logs[1, sequence] += 0.0 if vouched else np.nan
            for at in range(0, sums.size, LANES):
                if vouched:
                    add_to(counts, item * sums.size + at, fetch(sums, at))
                store(sums, at, splat(0.0, sums))
