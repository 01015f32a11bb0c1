"""Loops that find and compare the stretches which token sequences share.

A token's surprise is −log P(token | the tokens before it), kept in whole `UNITS` of a nat.
"""

import numpy as np

from .._utils.types import Array
from .jit import compiled, helper, inlined
from .simd import element, no_unrolling

UNITS = 40
_MOST_SURPRISE = 6.0
_TABLE_BITS, _LONGEST_CONTEXT = 17, 3
N_CELLS = 1 << _TABLE_BITS
_BASE = np.uint64(0x9E3779B97F4A7C15)
_INVERSE_BASE = np.uint64(pow(int(_BASE), -1, 2**64))
# An alignment is given up when it has fallen this far below its best score.
_DROP = 30 * UNITS
_GAP_OPENING, _GAP_EXTENSION = 5 * UNITS, 3 * UNITS // 4
_IMPOSSIBLE = -(1 << 30)

# Tokens, their surprises, and whether a mismatch with each is forgiven.
Trace = tuple[Array, Array, Array]
Pair = tuple[int, int]


@inlined
def _cell(key: np.uint64) -> np.uint64:
    return (key * _BASE) >> np.uint64(64 - _TABLE_BITS)


@inlined
def _chained(key: np.uint64, symbol: np.uint64) -> np.uint64:
    return ((key ^ (key >> np.uint64(29))) + np.uint64(1)) * _BASE + symbol


@compiled
def count_contexts(symbols: Array, blank: Array, counts: Array) -> None:
    """Add hashed counts of each short context (row 0), and of each with its symbol (row 1).

    The empty context has cell 0.
    """
    no_unrolling()
    for t in range(len(symbols)):
        context = np.uint64(0)
        for lag in range(min(_LONGEST_CONTEXT, t) + 1):
            if blank[t - lag]:
                break
            if lag:
                context = _chained(context, symbols[t - lag])
            counts[0, _cell(context)] += 1
            counts[1, _cell(_chained(context, symbols[t]))] += 1


@compiled
def find_surprises(
    symbols: Array, blank: Array, counts: Array, common: float, surprises: Array
) -> None:
    """Each symbol's surprise after its longest common context. A blank one is skipped."""
    for t in range(len(symbols)):
        if blank[t]:
            continue
        context = np.uint64(0)
        for lag in range(1, min(_LONGEST_CONTEXT, t) + 1):
            longer = _chained(context, symbols[t - lag])
            if blank[t - lag] or counts[0, _cell(longer)] < common:
                break
            context = longer
        followed = counts[1, _cell(_chained(context, symbols[t]))]
        odds = (counts[0, _cell(context)] + 1) / (followed + 1)
        surprises[t] = int(UNITS * min(max(np.log(odds), 0.0), _MOST_SURPRISE) + 0.5)


@compiled
def find_seeds(
    tokens: Array, surprises: Array, offsets: Array, needed: int, hashes: Array, lengths: Array
) -> None:
    """At each change of token, the hash and length of the shortest stretch that ends there and
    holds the `needed` surprise."""
    for sequence in range(len(offsets) - 1):
        start, total = offsets[sequence], 0
        # rolling = Σ token[u] · BASE^(t − u) over the stretch, and power = BASE^(t − start).
        rolling, power = np.uint64(0), _INVERSE_BASE
        for t in range(offsets[sequence], offsets[sequence + 1]):
            rolling, power = rolling * _BASE + tokens[t], power * _BASE
            total += surprises[t]
            while total - surprises[start] >= needed:
                rolling, power = rolling - tokens[start] * power, power * _INVERSE_BASE
                total -= surprises[start]
                start += 1
            if total >= needed and t > start and tokens[t] != tokens[t - 1]:
                hashes[t], lengths[t] = rolling, t + 1 - start


@helper
def _extend(
    trace: Trace, origins: Pair, room: Pair, direction: int, mismatch: int, cells: Array
) -> int:
    """The best score from two rows to the end of either sequence: Gotoh's recursion in a band.

    After i tokens of the first sequence, cell k has taken j = i + k − band − 1 of the second.
    """
    no_unrolling()
    tokens, surprises, lenient = trace
    scores, in_deletion, band = cells[0], cells[1], cells.shape[1] // 2 - 1
    for k in range(len(scores)):
        scores[k], in_deletion[k] = 0 if k == band + 1 else _IMPOSSIBLE, _IMPOSSIBLE
    peak, at_end = 0, _IMPOSSIBLE if min(room) else 0
    for i in range(1, room[0] + 1):
        row = origins[0] + direction * (i - 1)
        best, in_insertion = _IMPOSSIBLE, _IMPOSSIBLE
        for k in range(1, 2 * band + 2):
            j = i + k - band - 1
            if j < 1 or j > room[1]:
                scores[k] = _IMPOSSIBLE
                continue
            other = origins[1] + direction * (j - 1)
            score = scores[k]
            if tokens[row] == tokens[other]:
                score += min(surprises[row], surprises[other])
            elif not (lenient[row] or lenient[other]):
                score -= max(mismatch, surprises[row])
            in_deletion[k] = max(scores[k + 1] - _GAP_OPENING, in_deletion[k + 1] - _GAP_EXTENSION)
            in_insertion = max(scores[k - 1] - _GAP_OPENING, in_insertion - _GAP_EXTENSION)
            scores[k] = max(score, in_deletion[k], in_insertion)
            best = max(best, scores[k])
            if i == room[0] or j == room[1]:
                at_end = max(at_end, scores[k])
        peak = max(peak, best)
        if best < peak - _DROP:
            break
    return at_end


@compiled
def align_overlaps(
    trace: Trace, offsets: Array, pairs: Array, anchors: Array, mismatch: int, cells: Array,
    scores: Array, perfect: Array,
) -> None:  # fmt: skip
    """For each pair, aligned at its anchors: add the whole overlap's score, and a perfect one's.

    `cells` is room of the shape (2, 2 · band + 3).
    """
    no_unrolling()
    _, surprises, lenient = trace
    for n in range(len(pairs)):
        before = anchors[n, 0], anchors[n, 1]
        rows = offsets[pairs[n, 0]] + before[0], offsets[pairs[n, 1]] + before[1]
        after = offsets[pairs[n, 0] + 1] - rows[0], offsets[pairs[n, 1] + 1] - rows[1]
        backward = (rows[0] - 1, rows[1] - 1), before, -1
        for origins, room, direction in (backward, (rows, after, 1)):
            if scores[n] > _IMPOSSIBLE // 2:
                scores[n] += _extend(trace, origins, room, direction, mismatch, cells)
        if scores[n] > 0:
            for step in range(-min(before), min(after)):
                if not (lenient[rows[0] + step] or lenient[rows[1] + step]):
                    perfect[n] += surprises[rows[0] + step]


@compiled
def compare_seeds(
    seeds: tuple[Array, Array, Array],
    offsets: Array,
    pairs: Array,
    geometry: Array,
    drift: float,
    tallies: Array,
) -> None:
    """Tally for each pair: the first one's seeds in the overlap, how many of them the second has
    in the same place, the distance between the outermost of those, and their total length.

    A sequence's seeds are sorted by hash. A row of `geometry` holds the shift, the overlap's start
    and stop in the first sequence, and the larger of the two strides.
    """
    hashes, starts, stops = seeds
    for n in range(len(pairs)):
        shift, start, stop, stride = geometry[n]
        other, end = offsets[pairs[n, 1]], offsets[pairs[n, 1] + 1]
        lowest, highest = stop, start
        for seed in range(offsets[pairs[n, 0]], offsets[pairs[n, 0] + 1]):
            if hashes[seed] & np.uint64(stride - 1) or starts[seed] < start or stops[seed] > stop:
                continue
            tallies[n, 0] += 1
            while other < end and hashes[other] < hashes[seed]:
                other += 1
            if other == end or hashes[other] != hashes[seed]:
                continue
            if abs(starts[seed] - starts[other] - shift) <= drift * (stop - start):
                lowest, highest = min(lowest, starts[seed]), max(highest, stops[seed])
                tallies[n, 1] += 1
                tallies[n, 2] = highest - lowest
                tallies[n, 3] += stops[seed] - starts[seed]


@compiled
def tails_match_heads(
    tokens: Array, blank_head: int, offsets: Array, pairs: Array, sizes: Array, matches: Array
) -> None:
    """Whether the first of each pair ends in the tokens that the second begins with, by size."""
    for n in range(len(pairs)):
        tail_start, tail_stop = offsets[pairs[n, 0]], offsets[pairs[n, 0] + 1]
        head, head_stop = offsets[pairs[n, 1]], offsets[pairs[n, 1] + 1]
        for column, size in enumerate(sizes):
            if blank_head < size < tail_stop - tail_start and size <= head_stop - head:
                step = blank_head
                while step < size and tokens[tail_stop - size + step] == tokens[head + step]:
                    step += 1
                matches[n, column] = step == size


@compiled
def tail_correlations(
    levels: Array, offsets: Array, pairs: Array, sizes: Array, correlations: Array
) -> None:
    """Of each pair's first tail with its second head, by size, where there is one."""
    for n in range(len(pairs)):
        tail_start, tail_stop = offsets[pairs[n, 0]], offsets[pairs[n, 0] + 1]
        head, head_stop = offsets[pairs[n, 1]], offsets[pairs[n, 1] + 1]
        for column, size in enumerate(sizes):
            if size >= tail_stop - tail_start or size > head_stop - head:
                continue
            sum_x = sum_y = sum_xx = sum_yy = sum_xy = np.int64(0)
            for step in range(size):
                x = np.int64(element(levels, tail_stop - size + step))
                y = np.int64(element(levels, head + step))
                sum_x, sum_y = sum_x + x, sum_y + y
                sum_xx, sum_yy, sum_xy = sum_xx + x * x, sum_yy + y * y, sum_xy + x * y
            variances = float(size * sum_xx - sum_x**2) * float(size * sum_yy - sum_y**2)
            if variances > 0:
                correlations[n, column] = (size * sum_xy - sum_x * sum_y) / np.sqrt(variances)
