"""The small chain as an encoder sees it: in states, rows and blocks, without lanes or padding."""

from typing import NamedTuple

import numpy as np

from ..._utils.memo import remembered
from ..._utils.types import Array
from ...data.batch import Batch
from ..tables import padded
from .rows import Derivation, Sequences, derive
from .sums import Chain, item_scores, moment_pairs, space_for, total_sums

MOST_STATES = 16
# Rows are derived for about this many steps at a time.
_STEPS = 1 << 17
BLOCKS = ("start", "transitions", "means", "scales")


class Parameters(NamedTuple):
    """For each parameter: its block, its state, its two rows or −1, and its slot among the sums.

    A transition belongs to the state that it leaves.
    """

    blocks: Array
    states: Array
    rows: Array
    slots: Array

    def select(self, mask: Array) -> "Parameters":
        return Parameters(*(field[mask] for field in self))


def all_parameters(n_states: int, n_rows: int, full: bool) -> Parameters:
    """The start, each state's transitions, and then each row's means and scales."""
    size, pairs = padded(n_states), moment_pairs(n_rows, full).tolist()
    vectors = [("start", -1, -1, size)] + [("transitions", -1, -1, k) for k in range(n_states)]
    # The first pair gives Σ γ, which is no score, and the last row's square ends the scores.
    for place in range(1, pairs.index([n_rows - 1] * 2) + 1):
        row, other = pairs[place]
        block, other = ("means", row) if other == n_rows else ("scales", other)
        vectors.append((block, row, other, size + 1 + place))
    index, lanes = np.divmod(np.arange(len(vectors) * n_states), n_states)
    table = np.array(vectors, object)[index]
    blocks, rows, places = table[:, 0], table[:, 1:3].astype(int), table[:, 3].astype(int)
    states = np.where(blocks == "transitions", places, lanes)
    return Parameters(blocks, states, rows, places * size + lanes)


class Engine(NamedTuple):
    """A chain on derived rows, which scores some of its parameters."""

    plan: Derivation
    chain: Chain
    parameters: Parameters

    def scores(self, batch: Batch, length_norm: bool) -> Array:
        slots = self.parameters.slots
        scores = np.empty((batch.n_items, len(slots)), np.float32)
        for items, sequences, starts, ends in _runs(batch.offsets, batch.bounds, _STEPS):
            rows = derive(self.plan, batch.values, sequences)
            space = space_for(self.chain, len(rows.values), sequences.longest)
            where = starts, sequences.lengths, ends
            item_scores(*self.chain, *rows, *where, *space, slots, length_norm, scores[items])
        return scores

    def rows_and_posteriors(self, batch: Batch) -> tuple[Array, Array]:
        """What the chain observes, (D, T), and the states' posteriors, in the first K rows."""
        sequences = Sequences.of(batch.offsets[:-1], batch.sequence_lengths)
        firsts, lengths, longest, n_steps = sequences
        rows = derive(self.plan, batch.values, sequences)
        space = space_for(self.chain, len(rows.values), longest)
        states = np.empty((rows.values.shape[1], space.states.shape[1]), np.float32)
        total_sums(self.chain, rows, firsts, lengths, space._replace(states=states))
        return rows.values[:, :n_steps], states[:n_steps].T.astype(np.float64)


@remembered
def _runs(
    offsets: Array, bounds: Array, n_steps: int
) -> list[tuple[slice, Sequences, Array, Array]]:
    """Runs of items of about `n_steps`, with their sequences; and within the run, the step at which
    each sequence begins and the sequence at which each item does. All members share them."""
    ends, runs, stop = offsets.searchsorted(bounds), [], 0
    while stop < len(bounds) - 1:
        first, stop = stop, min(bounds.searchsorted(bounds[stop] + n_steps), len(bounds) - 1)
        edges = offsets[ends[first] : ends[stop] + 1]
        sequences = Sequences.of(edges[:-1].copy(), edges[1:] - edges[:-1])
        starts, item_ends = edges[:-1] - edges[0], ends[first : stop + 1] - ends[first]
        runs.append((slice(first, stop), sequences, starts, item_ends))
    return runs
