"""The fast forward-backward: scaled probabilities, with a sequence in each vector lane.

Forward:   a_t = (a_{t-1} A / c_{t-1}) ⊙ b_t + ε,  c_t = Σ_j a_t(j),  b_t scaled to a largest of 1.
Backward:  g_t = β_t / c_t,  γ_t = a_t ⊙ g_t,  β_{t-1} = A (b_t ⊙ g_t).
Counts:    Σ_t ξ_t(i, j) = A_ij Σ_t a_{t-1}(i) b_t(j) g_t(j) / c_{t-1}.

The ε added at each step exceeds whatever underflow takes away, so the computed likelihood is an
upper bound, and the fraction of it that is owed to ε is exactly ε Σ_t Σ_j g_t(j). Where that
is below rounding, no lost path can have mattered. ε also keeps denormal numbers out.

The likelihood alone needs no backward sweep. If no start or transition is below m, then c_t ≥ m
and g_t ≤ 1 / m², which bounds the fraction. Otherwise a second forward sweep with r times the ε
adds at least r times as much, so unless it doubles the likelihood, the fraction is below 2/r.

The work arrays are (step, state, lane). One more slot after the states holds 1 / c_t, which also
keeps the steps of a power-of-two model from sharing cache sets. Sequences longer than the work
arrays are done in spans, from checkpoints, at the cost of a second forward sweep.
"""

import math

import numpy as np

from ..._utils.types import Array
from ..jit import borrowing, compiled, inlined
from ..simd import (
    LANES,
    MANY_REGISTERS,
    Four,
    Vector,
    element,
    exp_above,
    fetch,
    fetch_four,
    fma,
    greater_bits,
    load_columns,
    maximum,
    splat,
    store,
    store_columns,
    where_greater,
)
from ..tables import LogTable, aligned, copy, fill, pad

_EPSILON = 1e-100
_LOG_EPSILON = math.log(_EPSILON)
_TOLERATED_FRACTION = 1e-18
_LARGER_EPSILON = 2 * _EPSILON / _TOLERATED_FRACTION
_SAFE_PROBABILITY = 1e-30
# States are taken four at a time; with many registers, so are two terms of each of their sums.
_TILE = 4
_COUNT_STEPS = 64
_REUSE = 8
_WORK_VECTORS = 1 << 17


def _matrix(start: Array, transitions: Array) -> Array:
    """The last row is the start, as if from a state before the first step."""
    n_states = len(start)
    size = -(-n_states // _TILE) * _TILE
    matrix = np.zeros((size + 1, size))
    matrix[:n_states, :n_states], matrix[-1, :n_states] = transitions, start
    return matrix


def _shared_rows(table: LogTable) -> tuple[Array, Array]:
    """Rows that many steps share are exponentiated once, and come with their scales."""
    if _REUSE * len(table.values) >= len(table.rows):
        return table.values, np.empty(0)
    tops = np.maximum(table.values.max(axis=1), -1e300)
    values = pad(np.exp(np.maximum(table.values - tops[:, None], _LOG_EPSILON - 1)), 0.0)
    values[values < _EPSILON] = 0
    return values, tops


def scaled_pass(
    start: Array, transitions: Array, table: LogTable, offsets: Array, owners: Array,
    *results: Array,
) -> None:  # fmt: skip
    """Fill in the fields of a `ChainPosterior`, but not for sequences that need log space."""
    matrix = _matrix(start, transitions)
    size, lengths = matrix.shape[1], offsets[1:] - offsets[:-1]
    order = np.argsort(-lengths, kind="stable")
    longest = int(lengths[order[0]])
    span = min(longest, max(_WORK_VECTORS // (size + 1), _COUNT_STEPS))
    forward, emitted = aligned((2, span + 1, size + 1, LANES))
    _run(
        matrix, matrix[:-1].T.copy(), *_shared_rows(table), table.rows,
        offsets, owners, order, forward, emitted,
        np.empty((-(-longest // span), size + 1, LANES)), aligned((size + 4, size, LANES)),
        *results,
    )  # fmt: skip


def scaled_likelihoods(start: Array, transitions: Array, table: LogTable, offsets: Array) -> Array:
    """Each sequence's log-likelihood, or NaN where it needs log space."""
    matrix, safe = _matrix(start, transitions), min(start.min(), transitions.min())
    epsilons = np.array([_EPSILON] if safe > _SAFE_PROBABILITY else [_EPSILON, _LARGER_EPSILON])
    work = aligned((1 + len(epsilons), _COUNT_STEPS + 1, len(matrix), LANES))
    order = np.argsort(offsets[:-1] - offsets[1:], kind="stable")
    logs = np.empty((1 + len(epsilons), len(order)))
    _run_forward(matrix, *_shared_rows(table), table.rows, offsets, order, epsilons, work, logs)
    # A step that no state can emit has the scale −1e300.
    vouched = (logs[-1] - logs[1] < math.log(2)) & (logs[0] > -1e299)
    return np.where(vouched, logs[0] + logs[1], np.nan)


@compiled
def _bands(matrix: Array) -> Array:
    """For each tile of columns, the range of rows that hold a non-zero."""
    size = matrix.shape[1]
    bands = np.zeros((size, 2), np.int64)
    for j in range(0, size, _TILE):
        low, high = size, 0
        for i in range(size):
            for column in range(j, j + _TILE):
                if matrix[i, column] > 0:
                    low, high = min(low, i), i + 1
        bands[j, 0], bands[j, 1] = low, high
    return bands


@inlined
def _point(values: Array, rows: Array, firsts: Array, t: int, where: Array) -> None:
    """Where each lane's row of the table begins."""
    for lane in range(LANES):
        where[lane] = element(rows, min(firsts[lane] + t, len(rows) - 1)) * values.shape[1]


@borrowing
def _emit(
    values: Array, rows: Array, firsts: Array, lengths: Array, begin: int, steps: int,
    emitted: Array, where: Array, shifts: Array,
) -> None:  # fmt: skip
    """Gather b_t into lanes, and add the logs of its scales to `shifts`. Idle lanes get 1."""
    size = emitted.shape[1] - 1
    ends, total = fetch(lengths, 0), splat(0.0, emitted)
    for t in range(steps):
        _point(values, rows, firsts, begin + t, where)
        at = t * (size + 1) * LANES
        top = splat(-1e300, emitted)
        for j in range(0, size, _TILE):
            v0, v1, v2, v3 = load_columns(values, where, j)
            top = maximum(top, maximum(maximum(v0, v1), maximum(v2, v3)))
            store(emitted, at + j * LANES, (v0, v1, v2, v3))
        store(emitted, at + size * LANES, top)
        total += where_greater(ends, begin + t, top, 0.0)
    for t in range(steps):
        at = t * (size + 1) * LANES
        top = fetch(emitted, at + size * LANES)
        for slot in range(at, at + size * LANES, LANES):
            b = exp_above(fetch(emitted, slot) - top, _LOG_EPSILON)
            store(emitted, slot, where_greater(ends, begin + t, b, 1.0))
    store(shifts, 0, fetch(shifts, 0) + total)


@borrowing
def _gather(
    values: Array, tops: Array, rows: Array, firsts: Array, lengths: Array, begin: int, steps: int,
    emitted: Array, where: Array, shifts: Array,
) -> None:  # fmt: skip
    """As `_emit`. If there are `tops`, the `values` are already exp(log b − `tops`)."""
    if not len(tops):
        _emit(values, rows, firsts, lengths, begin, steps, emitted, where, shifts)
        return
    size, ends = emitted.shape[1] - 1, fetch(lengths, 0)
    for lane in range(LANES):
        total = 0.0
        stop = firsts[lane] + min(begin + steps, int(lengths[lane]))
        for step in range(firsts[lane] + begin, stop):
            total += element(tops, element(rows, step))
        shifts[lane] += total
    for t in range(steps):
        _point(values, rows, firsts, begin + t, where)
        for j in range(0, size, _TILE):
            v0, v1, v2, v3 = load_columns(values, where, j)
            at = (t * (size + 1) + j) * LANES
            store(emitted, at, where_greater(ends, begin + t, v0, 1.0))
            store(emitted, at + LANES, where_greater(ends, begin + t, v1, 1.0))
            store(emitted, at + 2 * LANES, where_greater(ends, begin + t, v2, 1.0))
            store(emitted, at + 3 * LANES, where_greater(ends, begin + t, v3, 1.0))


@inlined
def _add_row(sums: Four, vector: Vector, matrix: Array, at: int) -> Four:
    return (
        fma(vector, element(matrix, at), sums[0]),
        fma(vector, element(matrix, at + 1), sums[1]),
        fma(vector, element(matrix, at + 2), sums[2]),
        fma(vector, element(matrix, at + 3), sums[3]),
    )


@inlined
def _tile(
    vectors: Array, at: int, matrix: Array, column: int, low: int, high: int, start: Vector
) -> Four:
    """start + Σ_i vectors_i matrix_ij over i from `low` to `high`, for four j from `column`."""
    size, zero = matrix.shape[1], splat(0.0, vectors)
    even, odd = (start, start, start, start), (zero, zero, zero, zero)
    pairs = (high - low) // 2 if MANY_REGISTERS else 0
    for i in range(low, low + 2 * pairs, 2):
        even = _add_row(even, fetch(vectors, at + i * LANES), matrix, i * size + column)
        odd = _add_row(odd, fetch(vectors, at + (i + 1) * LANES), matrix, (i + 1) * size + column)
    for i in range(low + 2 * pairs, high):
        even = _add_row(even, fetch(vectors, at + i * LANES), matrix, i * size + column)
    if MANY_REGISTERS:
        even = even[0] + odd[0], even[1] + odd[1], even[2] + odd[2], even[3] + odd[3]
    return even


@borrowing
def _forward(
    matrix: Array, bands: Array, begin: int, steps: int, forward: Array, emitted: Array,
    logs: Array, spare: Array, epsilon: float,
) -> None:  # fmt: skip
    """Fill rows 1 to `steps` of `forward` from row 0, and add Σ log c_t to `logs`."""
    size = matrix.shape[1]
    stride = (size + 1) * LANES
    zero, product = splat(0.0, forward), splat(1.0, forward)
    inverse = fetch(forward, size * LANES)
    for t in range(steps):
        before, total = t * stride, zero
        for j in range(0, size, _TILE):
            low, high = (size, size + 1) if begin + t == 0 else (bands[j, 0], bands[j, 1])
            p0, p1, p2, p3 = _tile(forward, before, matrix, j, low, high, zero)
            b0, b1, b2, b3 = fetch_four(emitted, before + j * LANES)
            p0, p1 = fma(p0 * inverse, b0, epsilon), fma(p1 * inverse, b1, epsilon)
            p2, p3 = fma(p2 * inverse, b2, epsilon), fma(p3 * inverse, b3, epsilon)
            store(forward, before + stride + j * LANES, (p0, p1, p2, p3))
            total += (p0 + p1) + (p2 + p3)
        inverse = 1.0 / total
        store(forward, before + stride + size * LANES, inverse)
        # The c_t are multiplied up, and a logarithm is taken only when the product grows large.
        product *= inverse
        if greater_bits(product, 1e150) or t == steps - 1:
            store(spare, 0, product)
            for lane in range(LANES):
                logs[lane] -= math.log(spare[lane])
            product = splat(1.0, forward)


@borrowing
def _backward(
    transposed: Array, bands: Array, firsts: Array, lengths: Array, begin: int, steps: int,
    forward: Array, emitted: Array, beta: Array, weighted: Array, where: Array,
    states: Array, leak: Array,
) -> None:  # fmt: skip
    """Write γ to `states`, add Σ g to `leak`, and leave b_t g_t / c_{t-1} in `emitted`."""
    size = transposed.shape[1]
    stride = (size + 1) * LANES
    ends, zero, total = fetch(lengths, 0), splat(0.0, forward), fetch(leak, 0)
    for t in range(steps - 1, -1, -1):
        for lane in range(LANES):
            step = firsts[lane] + begin + t if begin + t < lengths[lane] else len(states) - 1
            where[lane] = step * states.shape[1]
        before = t * stride
        inverse = fetch(forward, before + stride + size * LANES)
        counted = where_greater(ends, begin + t, fetch(forward, before + size * LANES), 0.0)
        for j in range(0, size, _TILE):
            g0, g1, g2, g3 = fetch_four(beta, j * LANES)
            g0, g1, g2, g3 = g0 * inverse, g1 * inverse, g2 * inverse, g3 * inverse
            total += (g0 + g1) + (g2 + g3)
            a0, a1, a2, a3 = fetch_four(forward, before + stride + j * LANES)
            store_columns(states, where, j, (g0 * a0, g1 * a1, g2 * a2, g3 * a3))
        if size < states.shape[1]:
            store_columns(states, where, size, (zero, zero, zero, zero))
        for slot in range(0, size * LANES, LANES):
            w = fetch(beta, slot) * inverse * fetch(emitted, before + slot)
            store(weighted, slot, w)
            store(emitted, before + slot, w * counted)
        for i in range(0, size, _TILE):
            sums = _tile(weighted, 0, transposed, i, bands[i, 0], bands[i, 1], zero + _EPSILON)
            store(beta, i * LANES, sums)
    store(leak, 0, total)


@inlined
def _add_scaled(sums: Four, four: Four, factor: Vector) -> Four:
    first, second = fma(factor, four[0], sums[0]), fma(factor, four[1], sums[1])
    return first, second, fma(factor, four[2], sums[2]), fma(factor, four[3], sums[3])


@borrowing
def _count(
    bands: Array, first: int, steps: int, forward: Array, emitted: Array, sums: Array
) -> None:
    """sums[j, i] += Σ_t forward[t, i] · emitted[t, j], a few steps at a time to stay in cache."""
    size = sums.shape[1]
    stride = (size + 1) * LANES
    for begin in range(first, steps, _COUNT_STEPS):
        end = min(begin + _COUNT_STEPS, steps)
        for i in range(0, size, _TILE):
            for j in range(bands[i, 0], bands[i, 1], 2 if MANY_REGISTERS else 1):
                k = min(j + 1, bands[i, 1] - 1)
                sums_j = fetch_four(sums, (j * size + i) * LANES)
                sums_k = fetch_four(sums, (k * size + i) * LANES)
                for t in range(begin * stride, end * stride, stride):
                    before = fetch_four(forward, t + i * LANES)
                    sums_j = _add_scaled(sums_j, before, fetch(emitted, t + j * LANES))
                    if MANY_REGISTERS:
                        sums_k = _add_scaled(sums_k, before, fetch(emitted, t + k * LANES))
                if MANY_REGISTERS:
                    store(sums, (k * size + i) * LANES, sums_k)
                store(sums, (j * size + i) * LANES, sums_j)


@inlined
def _assign(members: Array, offsets: Array, firsts: Array, lengths: Array) -> None:
    """Give each sequence a lane. Idle lanes have length 0."""
    for lane in range(LANES):
        sequence = members[min(lane, len(members) - 1)]
        firsts[lane] = offsets[sequence]
        lengths[lane] = offsets[sequence + 1] - offsets[sequence] if lane < len(members) else 0


@compiled
def _run_forward(
    matrix: Array, values: Array, tops: Array, rows: Array, offsets: Array, order: Array,
    epsilons: Array, work: Array, results: Array,
) -> None:  # fmt: skip
    """Row 0 of `results` gets the logs of b's scales, and one more row Σ log c_t for each ε."""
    into, emitted, span = _bands(matrix), work[0], work.shape[1] - 1
    lengths, spare, logs = np.empty(LANES), np.empty(LANES), np.empty((len(work), LANES))
    firsts, where = np.empty(LANES, np.int64), np.empty(LANES, np.int64)
    for group in range(0, len(order), LANES):
        members = order[group : group + LANES]
        _assign(members, offsets, firsts, lengths)
        fill(logs, 0.0)
        for sweep in range(1, len(work)):
            fill(work[sweep, 0], 1.0)
        for begin in range(0, int(lengths[0]), span):
            steps = min(span, int(lengths[0]) - begin)
            _gather(values, tops, rows, firsts, lengths, begin, steps, emitted, where, logs[0])
            for sweep in range(1, len(work)):
                forward, epsilon = work[sweep], epsilons[sweep - 1]
                _forward(matrix, into, begin, steps, forward, emitted, logs[sweep], spare, epsilon)
                copy(forward[steps], forward[0])
        for lane, sequence in enumerate(members):
            for row in range(len(work)):
                results[row, sequence] = logs[row, lane]


@compiled
def _run(
    matrix: Array, transposed: Array, values: Array, tops: Array, rows: Array, offsets: Array,
    owners: Array, order: Array,
    forward: Array, emitted: Array, checkpoints: Array, work: Array,
    log_likelihood: Array, states: Array, start_counts: Array, transition_counts: Array,
) -> None:  # fmt: skip
    size, span, n_states = matrix.shape[1], len(forward) - 1, start_counts.shape[1]
    into, out_of = _bands(matrix), _bands(transposed)
    sums, beta, weighted = work[:size], work[size], work[size + 1]
    lengths, logs, leak, spare = work[-2, 0], work[-2, 1], work[-2, 2], work[-2, 3]
    firsts, where = np.empty(LANES, np.int64), np.empty(LANES, np.int64)
    for group in range(0, len(order), LANES):
        members = order[group : group + LANES]
        _assign(members, offsets, firsts, lengths)
        fill(logs, 0.0)
        fill(leak, 0.0)
        longest = int(lengths[0])
        last = (longest - 1) // span
        fill(sums, 0.0)
        fill(beta, 1.0)
        fill(checkpoints[0], 1.0)
        # Spans are visited 0, 1, ..., last, ..., 1, 0. Only the way back adds to `logs`.
        for visit in range(2 * last + 1):
            part, going_back = last - abs(last - visit), visit >= last
            begin = part * span
            steps = min(span, longest - begin)
            target = logs if going_back else work[-1, 0]
            copy(checkpoints[part], forward[0])
            _gather(values, tops, rows, firsts, lengths, begin, steps, emitted, where, target)
            _forward(matrix, into, begin, steps, forward, emitted, target, spare, _EPSILON)
            if going_back:
                _backward(
                    transposed, out_of, firsts, lengths, begin, steps, forward, emitted,
                    beta, weighted, where, states, leak,
                )  # fmt: skip
                _count(out_of, int(part == 0), steps, forward, emitted, sums)
            else:
                copy(forward[steps], checkpoints[part + 1])
        for lane, sequence in enumerate(members):
            if leak[lane] * _EPSILON < _TOLERATED_FRACTION:
                log_likelihood[sequence] = logs[lane]
                counts = transition_counts[owners[sequence]]
                for i in range(n_states):
                    start_counts[owners[sequence], i] += states[firsts[lane], i]
                    for j in range(n_states):
                        counts[i, j] += matrix[i, j] * element(sums, (j * size + i) * LANES + lane)
