"""Forward-backward on a profile HMM in log space: the plain reference, and global alignment.

A row holds log M, I and D for nodes 0 to M, and then log W and C (see `profile`). Global
alignment starts in node 0's match state, and ends by the last node's transitions "to match".

The backward sweep hands each cell's posterior on to the terms of its sum, in proportion, so
it needs no second set of recurrences. Rows are kept at checkpoints, and the rest made again.
"""

import math

import numpy as np

from ..._utils.types import Array
from ..jit import allocating, helper
from .scaled import DD, DM, ENTRY, II, IM, MD, MI, MM, ProfileCounts

_M, _I, _D = range(3)
_W, _C = range(2)
_NEGLIGIBLE = 1e-40


def log_space_counts(
    odds: Array, moves: Array, codes: Array, offsets: Array, *, local: bool
) -> ProfileCounts:
    """As `local_counts`, one sequence at a time."""
    n_items = len(offsets) - 1
    counts = ProfileCounts(
        np.empty(n_items), np.zeros((n_items, *odds.shape)), np.zeros((n_items, *moves.shape))
    )
    with np.errstate(divide="ignore"):
        odds, moves = np.log(np.ascontiguousarray(odds)), np.log(moves)
    if local:
        moves[0], moves[-1, :ENTRY] = -np.inf, -np.inf
    for item, sequence in enumerate(np.split(codes, offsets[1:-1])):
        matches, transitions = counts.matches[item], counts.moves[item]
        counts.log_odds[item] = _run(odds, moves, sequence, local, matches, transitions)
    return counts


@helper
def _add(a: float, b: float) -> float:
    top, gap = max(a, b), -abs(a - b)
    return top + math.log(1 + math.exp(gap)) if gap > -40 else top


@helper
def _row(odds: Array, moves: Array, local: bool, length: int, old: Array, new: Array) -> None:
    move, loop = math.log(3 / (length + 3)), math.log(length / (length + 3))
    leaving = -np.inf
    for k in range(len(moves)):
        new[k, _I] = _add(old[k, _M] + moves[k, MI], old[k, _I] + moves[k, II])
        new[k, _M] = new[k, _D] = -np.inf
        if k > 0:
            total = _add(old[k - 1, _M] + moves[k - 1, MM], old[k - 1, _I] + moves[k - 1, IM])
            total = _add(total, old[k - 1, _D] + moves[k - 1, DM])
            new[k, _M] = odds[k - 1] + _add(total, old[-1, _W] + move + moves[k, ENTRY])
            new[k, _D] = _add(new[k - 1, _M] + moves[k - 1, MD], new[k - 1, _D] + moves[k - 1, DD])
            if local:
                leaving = _add(leaving, _add(new[k, _M], new[k, _D]))
    for state in (_W, _C):
        new[-1, state] = _add(old[-1, state] + loop, leaving + math.log(0.5))


@helper
def _hand_on(
    gamma: float, total: float, values: Array, gammas: Array, k: int, state: int, weight: float
) -> float:
    """Give `values[k, state]` its part of the posterior `gamma` of a sum whose log is `total`."""
    part = gamma * math.exp(values[k, state] + weight - total) if gamma > _NEGLIGIBLE else 0.0
    gammas[k, state] += part
    return part


@helper
def _deletions_back(moves: Array, row: Array, gammas: Array, counts: Array) -> None:
    for k in range(len(moves) - 2, -1, -1):
        gamma, total = gammas[k + 1, _D], row[k + 1, _D]
        for state, j in ((_M, MD), (_D, DD)):
            counts[k, j] += _hand_on(gamma, total, row, gammas, k, state, moves[k, j])


@helper
def _row_back(
    odds: Array, moves: Array, length: int, old: Array, new: Array, before: Array, after: Array,
    matches: Array, counts: Array,
) -> None:  # fmt: skip
    """From the posteriors `after` of the row `new` to those `before`, of the row `old`."""
    move, loop = math.log(3 / (length + 3)), math.log(length / (length + 3))
    for special in (_W, _C):
        gamma, total = after[-1, special], new[-1, special]
        _hand_on(gamma, total, old, before, len(moves), special, loop)
        for k in range(1, len(moves)):
            for state in (_M, _D):
                _hand_on(gamma, total, new, after, k, state, math.log(0.5))
    _deletions_back(moves, new, after, counts)
    for k in range(len(moves)):
        for state, j in ((_M, MI), (_I, II)):
            counts[k, j] += _hand_on(after[k, _I], new[k, _I], old, before, k, state, moves[k, j])
        if k > 0:
            gamma, total = after[k, _M], new[k, _M] - odds[k - 1]
            matches[k - 1] += gamma
            for state, j in ((_M, MM), (_I, IM), (_D, DM)):
                weight = moves[k - 1, j]
                counts[k - 1, j] += _hand_on(gamma, total, old, before, k - 1, state, weight)
            weight = move + moves[k, ENTRY]
            counts[k, ENTRY] += _hand_on(gamma, total, old, before, len(moves), _W, weight)


@allocating
def _run(
    odds: Array, moves: Array, codes: Array, local: bool, matches: Array, counts: Array
) -> float:
    length, end = len(codes), len(moves) - 1
    span = int(math.sqrt(length)) + 1
    rows = np.full((span + 1, end + 2, 3), -np.inf)
    saved = np.full(((length - 1) // span + 1, end + 2, 3), -np.inf)
    if local:
        saved[0, -1, _W] = 0
    else:
        saved[0, 0, _M] = 0
        for k in range(end):
            saved[0, k + 1, _D] = moves[0, MD] if k == 0 else saved[0, k, _D] + moves[k, DD]
    last, total = len(saved) - 1, 0.0
    after = np.zeros((end + 2, 3))
    for visit in range(2 * last + 1):
        part = last - abs(last - visit)
        segment = codes[part * span : (part + 1) * span]
        for t, code in enumerate(segment):
            _row(odds[code], moves, local, length, rows[t] if t else saved[part], rows[t + 1])
        final = rows[len(segment)]
        if visit < last:
            for k in range(end + 2):
                for state in range(3):
                    saved[part + 1, k, state] = final[k, state]
            continue
        if visit == last and local:
            total, after[-1, _C] = final[-1, _C] + math.log(3 / (length + 3)), 1.0
        elif visit == last:
            total = _add(final[end, _M] + moves[end, MM], final[end, _I] + moves[end, IM])
            total = _add(total, final[end, _D] + moves[end, DM])
            for state, j in ((_M, MM), (_I, IM), (_D, DM)):
                counts[end, j] += _hand_on(1.0, total, final, after, end, state, moves[end, j])
        if total == -np.inf:
            return total
        for t in range(len(segment) - 1, -1, -1):
            code, before = segment[t], np.zeros((end + 2, 3))
            old, new = rows[t] if t else saved[part], rows[t + 1]
            _row_back(odds[code], moves, length, old, new, before, after, matches[code], counts)
            after = before
    _deletions_back(moves, saved[0], after, counts)
    return total
