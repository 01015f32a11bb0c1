"""The small chain as an encoder sees it: in states, rows and blocks, without lanes or padding."""

from typing import NamedTuple

import numpy as np

from ..._utils.types import Array
from ...data.batch import Batch
from .rows import WIDTH, Derivation, derive_all
from .scores import Chain, add_sums, item_scores, n_sums, space_for

MOST_STATES = WIDTH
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
    vectors = [("start", -1, -1)] + [("transitions", -1, -1)] * n_states
    for row in range(n_rows):
        others = range(row + 1) if full else [row]
        vectors += [("means", row, row)] + [("scales", row, other) for other in others]
    index, lanes = np.divmod(np.arange(len(vectors) * n_states), n_states)
    table = np.array(vectors, object)[index]
    states = np.where(table[:, 0] == "transitions", index - 1, lanes)
    # The first vector of sums is Σ γ, which is no score.
    return Parameters(table[:, 0], states, table[:, 1:].astype(int), (index + 1) * WIDTH + lanes)


class Engine(NamedTuple):
    """A chain on derived rows, which scores some of its parameters."""

    plan: Derivation
    chain: Chain
    parameters: Parameters

    def scores(self, batch: Batch, length_norm: bool) -> Array:
        arrays = batch.values, batch.offsets, batch.bounds
        return item_scores(self.plan, self.chain, self.parameters.slots, *arrays, length_norm)

    def rows_and_posteriors(self, batch: Batch) -> tuple[Array, Array]:
        """What the chain observes, (D, T), and each state's posterior, (K, T)."""
        firsts, lengths = batch.offsets[:-1], np.diff(batch.offsets)
        rows = derive_all(self.plan, batch.values, firsts, lengths)
        space = space_for(len(rows), lengths.max())
        sums = np.zeros((n_sums(self.chain, len(rows)), WIDTH))
        posteriors = np.empty(len(batch.values) * WIDTH)
        for first, length in zip(firsts, lengths, strict=True):
            add_sums(self.chain, rows, first, length, space, sums)
            posteriors[first * WIDTH : (first + length) * WIDTH] = space.posteriors[
                : length * WIDTH
            ]
        return rows[:, : len(batch.values)], posteriors.reshape(-1, WIDTH).T[: self.chain.n_states]
