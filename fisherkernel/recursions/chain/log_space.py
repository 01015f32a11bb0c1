"""Forward-backward in log space: the plain reference, and exact for any sequence.

Forward:   log p_t(j) = logsumexp_i (log α_{t-1}(i) + log A_ij),  α_t ∝ p_t b_t.
Backward:  ξ_t(i, j) = γ_t(j) α_{t-1}(i) A_ij / p_t(j),  γ_{t-1}(i) = Σ_j ξ_t(i, j).

Only non-zero transitions are visited, so a left-right model costs O(K) a step.
"""

import math

import numpy as np

from ..._utils.types import Array
from ...data.batch import running_total
from ..jit import allocating, compiled
from ..tables import LogTable

# A term this far below the largest in a sum does not change it in float64.
_BELOW_ROUNDING = -40.0
_NEGLIGIBLE_POSTERIOR = 1e-60


def log_space_pass(
    log_start: Array,
    log_transitions: Array,
    table: LogTable,
    offsets: Array,
    bounds: Array,
    sequences: Array,
    *results: Array,
) -> None:
    """For the chosen sequences, fill in the log-likelihood, γ, and Σ ξ above γ_0."""
    _run(log_start, *_edges(log_transitions), *table, offsets, bounds, sequences, *results)


def log_space_likelihoods(
    log_start: Array, log_transitions: Array, table: LogTable, starts: Array, stops: Array
) -> Array:
    """The log-likelihood of the steps from each start up to its stop."""
    graph = _edges(log_transitions)
    log_alpha = np.empty(((stops - starts).max(), len(log_start)))
    logs = np.empty(len(starts))
    for index, (start, stop) in enumerate(zip(starts, stops, strict=True)):
        logs[index] = _forward(log_start, *graph, table.values, table.rows[start:stop], log_alpha)
        if logs[index] > -np.inf:
            logs[index] += math.log(np.exp(log_alpha[stop - start - 1]).sum())
    return logs


def _edges(log_transitions: Array) -> tuple[Array, Array, Array]:
    """Where each state's incoming edges begin, their sources, and their log-probabilities."""
    allowed = np.isfinite(log_transitions.T)
    sources = np.nonzero(allowed)[1].copy()
    return running_total(allowed.sum(axis=1)), sources, log_transitions.T[allowed]


@compiled
def _forward(
    log_start: Array, edges: Array, sources: Array, weights: Array,
    values: Array, rows: Array, log_alpha: Array,
) -> float:  # fmt: skip
    """Fill `log_alpha`, each row shifted so that its largest entry is 0."""
    n_states = len(log_start)
    total = 0.0
    for t in range(len(rows)):
        largest = -np.inf
        for j in range(n_states):
            top = log_start[j]
            if t > 0:
                top, best = -np.inf, -1
                for edge in range(edges[j], edges[j + 1]):
                    term = log_alpha[t - 1, sources[edge]] + weights[edge]
                    if term > top:
                        top, best = term, edge
                rest = 0.0
                for edge in range(edges[j], edges[j + 1]):
                    gap = log_alpha[t - 1, sources[edge]] + weights[edge] - top
                    if edge != best and gap > _BELOW_ROUNDING:
                        rest += math.exp(gap)
                if rest > 0:
                    top += math.log(1 + rest)
            log_alpha[t, j] = top + values[rows[t], j]
            largest = max(largest, log_alpha[t, j])
        if largest == -np.inf:
            return largest
        total += largest
        for j in range(n_states):
            log_alpha[t, j] -= largest
    return total


@allocating
def _run(
    log_start: Array, edges: Array, sources: Array, weights: Array, values: Array, rows: Array,
    offsets: Array, bounds: Array, sequences: Array,
    log_likelihood: Array, states: Array, counts: Array,
) -> None:  # fmt: skip
    n_states = len(log_start)
    earlier = np.empty(n_states)
    terms = np.empty(len(sources))
    owner = len(bounds) - 2
    for sequence in sequences[::-1]:
        first, last = offsets[sequence], offsets[sequence + 1] - 1
        # `states` holds log α until the backward sweep replaces it with γ.
        total = _forward(
            log_start, edges, sources, weights, values, rows[first : last + 1], states[first:]
        )
        if total == -np.inf:
            log_likelihood[sequence] = total
            states[first : last + 1] = 0
            continue
        norm = 0.0
        for j in range(n_states):
            earlier[j] = math.exp(states[last, j])
            norm += earlier[j]
        log_likelihood[sequence] = total + math.log(norm)
        for t in range(last, first - 1, -1):
            while bounds[owner] > t:
                owner -= 1
            for j in range(states.shape[1]):
                states[t, j] = 0
            for j in range(n_states):
                if earlier[j] > _NEGLIGIBLE_POSTERIOR:
                    states[t, j] = earlier[j] / norm
                earlier[j] = 0
            norm = 0.0
            for j in range(n_states):
                if t == first:
                    counts[owner, -1, j] += states[t, j]
                elif states[t, j] > 0:
                    top, mass = -np.inf, 0.0
                    for edge in range(edges[j], edges[j + 1]):
                        terms[edge] = states[t - 1, sources[edge]] + weights[edge]
                        top = max(top, terms[edge])
                    for edge in range(edges[j], edges[j + 1]):
                        gap = terms[edge] - top
                        terms[edge] = 1.0 if gap == 0 else math.exp(gap) if gap > -140 else 0.0
                        mass += terms[edge]
                    for edge in range(edges[j], edges[j + 1]):
                        xi = terms[edge] * (states[t, j] / mass)
                        counts[owner, sources[edge], j] += xi
                        earlier[sources[edge]] += xi
                        norm += xi
