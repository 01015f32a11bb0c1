"""The most probable path of a Markov chain, with a state in each vector lane.

Forward:  δ_t(j) = max_i (δ_{t-1}(i) + log A_ij) + log b_t(j).
Back:     s_{t-1} = argmax_i (δ_{t-1}(i) + log A_{i s_t}), so no pointers are kept.
"""

import numpy as np

from ..._utils.types import Array
from ..jit import compiled, inlined
from ..simd import LANES, Vector, element, fetch, maximum, splat, store
from ..tables import LogTable, aligned, pad
from .posterior import require_chain

# Sequences advance in groups, so that a step need not wait for the one before it.
_GROUP = 4


def viterbi(
    log_start: Array, log_transitions: Array, table: LogTable, offsets: Array
) -> tuple[Array, Array]:
    """The state at each step, and the log-probability of each sequence with its path."""
    require_chain(log_start, log_transitions, table)
    path, logs = np.empty(len(table.rows), np.int64), np.empty(len(offsets) - 1)
    best = aligned((np.diff(np.r_[offsets[::_GROUP], offsets[-1]]).max(), table.values.shape[1]))
    out_of, into = pad(log_transitions, -np.inf), log_transitions.T.copy()
    _run(pad(log_start, -np.inf), out_of, into, *table, offsets, best, path, logs)
    return path, logs


@compiled
def _run(
    log_start: Array, out_of: Array, into: Array, values: Array, rows: Array, offsets: Array,
    best: Array, path: Array, logs: Array,
) -> None:  # fmt: skip
    n_states, size = out_of.shape
    for group in range(0, len(logs), _GROUP):
        members = range(group, min(group + _GROUP, len(logs)))
        origin, longest = offsets[group], 0
        for sequence in members:
            first = offsets[sequence]
            longest = max(longest, offsets[sequence + 1] - first)
            for j in range(0, size, LANES):
                start = fetch(log_start, j) + fetch(values, rows[first] * size + j)
                store(best, (first - origin) * size + j, start)
        for t in range(1, longest):
            for sequence in members:
                step = element(offsets, sequence) + t
                if step < element(offsets, sequence + 1):
                    before, row = (step - origin - 1) * size, element(rows, step) * size
                    for j in range(0, size, LANES):
                        top = _best_into(best, before, out_of, j)
                        store(best, before + size + j, top + fetch(values, row + j))
        for sequence in members:
            last, state = offsets[sequence + 1] - 1, 0
            for i in range(n_states):
                if best[last - origin, i] > best[last - origin, state]:
                    state = i
            logs[sequence], path[last] = best[last - origin, state], state
        for t in range(1, longest):
            for sequence in members:
                step = element(offsets, sequence + 1) - 1 - t
                if step >= element(offsets, sequence):
                    top, state, at = -np.inf, 0, element(path, step + 1) * n_states
                    for i in range(n_states):
                        term = element(best, (step - origin) * size + i) + element(into, at + i)
                        state = i if term >= top else state
                        top = max(top, term)
                    path[step] = state


@inlined
def _best_into(best: Array, before: int, out_of: Array, j: int) -> Vector:
    """max_i (δ(i) + log A_ij) for a vector of j, as two running maxima."""
    n_states, size = out_of.shape
    even = odd = splat(-np.inf, best)
    for i in range(0, n_states, 2):
        k = min(i + 1, n_states - 1)
        even = maximum(element(best, before + i) + fetch(out_of, i * size + j), even)
        odd = maximum(element(best, before + k) + fetch(out_of, k * size + j), odd)
    return maximum(even, odd)
