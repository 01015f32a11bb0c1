"""Forward-backward on a Markov chain, which knows nothing of what the states emit."""

from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from ..tables import LogTable, aligned, padded, require_fit
from .log_space import log_space_likelihoods, log_space_pass
from .scaled import scaled_likelihoods, scaled_pass


class ChainPosterior(NamedTuple):
    """`log_likelihood` is for each sequence, `states` for each step, the counts for each item."""

    log_likelihood: Array
    states: Array
    start_counts: Array
    transition_counts: Array


def require_chain(log_start: Array, log_transitions: Array, table: LogTable) -> None:
    n_states = len(log_start)
    require_fit(
        log_transitions.shape == (n_states, n_states) and table.values.shape[1] == padded(n_states)
    )
    require_fit(table.rows.min() >= 0 and table.rows.max() < len(table.values))


def forward(log_start: Array, log_transitions: Array, table: LogTable, offsets: Array) -> Array:
    """The log-likelihood of each sequence between `offsets`, as exact as `forward_backward`'s."""
    require_chain(log_start, log_transitions, table)
    logs = scaled_likelihoods(log_start, log_transitions, table, offsets)
    redo = np.flatnonzero(np.isnan(logs))
    if len(redo):
        ends = offsets[redo], offsets[redo + 1]
        logs[redo] = log_space_likelihoods(log_start, log_transitions, table, *ends)
    return logs


def forward_backward(
    log_start: Array,
    log_transitions: Array,
    table: LogTable,
    offsets: Array,
    bounds: Array,
    *,
    log_space: bool = False,
) -> ChainPosterior:
    """Posteriors for the sequences between `offsets`, with counts summed between `bounds`.

    The scaled recursion runs first, and those sequences for which it cannot vouch are done again
    in log space. `log_space` sends them all there, which bounds inside a sequence need.
    """
    require_chain(log_start, log_transitions, table)
    n_states, size = len(log_start), table.values.shape[1]
    states, counts = aligned((len(table.rows), size)), np.zeros((len(bounds) - 1, size + 1, size))
    chain = log_start, log_transitions, table, offsets, bounds
    if log_space:
        logs = np.full(len(offsets) - 1, np.nan)
    else:
        scales, logs = scaled_pass(*chain, states, counts)
        logs += scales
    (redo,) = np.isnan(logs).nonzero()
    if len(redo):
        log_space_pass(*chain, redo, logs, states, counts)
    return ChainPosterior(logs, states, counts[:, size, :n_states], counts[:, :n_states, :n_states])
