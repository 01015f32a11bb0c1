"""Moments from the few posteriors that matter, for large float32 mixtures.

A row is skipped for a component if its posterior is below a small fraction of that component's
mean posterior. What a component loses is then below that fraction of its count, however rarely it
is used, which a fixed cut-off cannot promise and a power normalisation would expose.
"""

import numpy as np

from ..._utils.types import Array
from ..jit import allocating, helper
from ..simd import add_to, element, fetch, fma, greater_bits, lowest_bit, splat, width
from ..tables import pad

_SKIPPED_FRACTION = 5e-6
_ROWS = 256


def sparse_moments(
    values: Array, bounds: Array, posteriors: Array, means: Array
) -> tuple[Array, Array, Array]:
    """As `central_moments`."""
    n_states, n_channels = means.shape
    n_items, size = len(bounds) - 1, posteriors.shape[1]
    means = pad(means, 0.0, values.dtype)
    if means.shape[1] > n_channels:
        values = pad(values, 0.0, values.dtype)
    counts, sums = np.zeros((n_items, size)), np.zeros((2, n_items, *means.shape))
    # The odd length keeps the components' lists in different cache sets.
    rows = np.empty((size, _ROWS + 17), np.int32)
    _run(values, bounds, posteriors, means, rows, np.empty(rows.shape, values.dtype), counts, *sums)
    return counts[:, :n_states], sums[0, ..., :n_channels], sums[1, ..., :n_channels]


@helper
def _select(
    posteriors: Array, begin: int, end: int, cutoffs: Array, rows: Array, gammas: Array, ends: Array
) -> None:
    """List, for each component, the rows above its cut-off and their posteriors."""
    size, lanes = posteriors.shape[1], width(posteriors)
    for t in range(begin, end):
        # Sixty-four components to a word, so that there are few loops to mispredict.
        for word in range(0, size, 64):
            bits = 0
            for k in range(word, min(word + 64, size), lanes):
                above = greater_bits(fetch(posteriors, t * size + k), fetch(cutoffs, k))
                bits |= above << (k - word)
            while bits:
                # Unsigned indices spare numba its test for negative ones.
                state = np.uint64(word + lowest_bit(bits))
                bits &= bits - 1
                at = ends[state]
                rows[state, at], gammas[state, at] = t, posteriors[np.uint64(t), state]
                ends[state] = at + np.uint64(1)


@allocating
def _run(
    x: Array, bounds: Array, posteriors: Array, means: Array, rows: Array, gammas: Array,
    counts: Array, first: Array, second: Array,
) -> None:  # fmt: skip
    size, lanes, n_channels = posteriors.shape[1], width(x), x.shape[1]
    cutoffs, ends, zero = np.empty(size, x.dtype), np.empty(size, np.uint64), splat(0.0, x)
    for item in range(len(counts)):
        start, stop = bounds[item], bounds[item + 1]
        for begin in range(start, stop, 8):
            for k in range(0, size, lanes):
                count = zero
                for t in range(begin, min(begin + 8, stop)):
                    count += fetch(posteriors, t * size + k)
                add_to(counts, item * size + k, count)
        for k in range(size):
            cutoffs[k] = _SKIPPED_FRACTION * counts[item, k] / (stop - start)
        for begin in range(start, stop, _ROWS):
            ends[:] = 0
            _select(posteriors, begin, min(begin + _ROWS, stop), cutoffs, rows, gammas, ends)
            for k in range(len(means)):
                head = k * rows.shape[1]
                # Two vectors of channels share each row's look-up; an odd one is done twice.
                for d in range(0, n_channels, 2 * lanes):
                    e = min(d + lanes, n_channels - lanes)
                    mean_d = fetch(means, k * n_channels + d)
                    mean_e = fetch(means, k * n_channels + e)
                    first_d = second_d = first_e = second_e = zero
                    for at in range(head, head + np.int64(ends[k])):
                        row, gamma = element(rows, at) * n_channels, element(gammas, at)
                        r = fetch(x, row + d) - mean_d
                        first_d, second_d = first_d + r * gamma, fma(r * gamma, r, second_d)
                        r = fetch(x, row + e) - mean_e
                        first_e, second_e = first_e + r * gamma, fma(r * gamma, r, second_e)
                    out = (item * len(means) + k) * n_channels
                    add_to(first, out + d, first_d)
                    add_to(second, out + d, second_d)
                    if e > d:
                        add_to(first, out + e, first_e)
                        add_to(second, out + e, second_e)
