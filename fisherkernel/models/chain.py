"""What every hidden Markov model shares, whatever its topology and its start."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._utils.declared import declared
from .._utils.rules import (
    Count,
)
from .._utils.types import Array, Theta
from ..data.batch import Batch, running_total, span_of
from ..data.chunks import ChunkSize
from ..data.collection import Items, numbered
from ..data.sampling import sample_items, windows
from ..recursions.chain.posterior import ChainPosterior, forward_backward
from ..recursions.counts import log_softmax, logit_gradient, smoothed_logits, softmax
from ..recursions.draws import draw_states
from ..recursions.simd import LANES
from ..recursions.tables import padded
from .adapters.hmmlearn_families import export
from .corpus import Shard
from .latent import LatentModel, view
from .scorer import Scorer

_CHAIN_BLOCKS = ("start", "transitions")
# The entries in one chunk's table of posteriors.
_CHUNK_CELLS = 1 << 20
_FEWEST_ITEMS = 32


@declared()
class ChainModel(LatentModel):
    """Hidden states that follow a Markov chain."""

    _: KW_ONLY
    max_steps: Count | None = None

    startprob_ = view("startprob_", "The probability of starting in each state.")
    transmat_ = view("transmat_", "The probability of moving from the row to the column.")
    emissionprob_ = view("emissionprob_", "The probability of each symbol in each state.")
    lambdas_ = view("lambdas_", "The Poisson rates.")
    coefficients_ = view("coefficients_", "The autoregressive coefficients.")

    @property
    def alphabet_(self) -> Any:
        """A biological alphabet's name, or the list of symbols; None for a model of numbers."""
        check_is_fitted(self)
        alphabet = getattr(self.emission_, "alphabet_", None)
        return alphabet and alphabet.setting

    def state_posteriors(self, X: Any) -> list[Array]:
        """Compute P(state at each step | item).

        Parameters
        ----------
        X : collection of items

        Returns
        -------
        list of ndarray
            A (T, n_states) array for each item.
        """

        def posteriors(chunk: Items) -> list[Array]:
            batch = self._prepare(chunk)
            states = self._infer(self.theta_, batch).states[:, : len(self.theta_["start"])]
            return np.split(states.copy(), batch.bounds[1:-1])

        found: dict[int, Array] = {}
        with self._applying(X) as items:
            for indices, parts in Scorer.of(self).map(posteriors, items, "posteriors"):
                found.update(zip(indices.tolist(), parts, strict=True))
        return [found[index] for index in range(len(found))]

    def to_hmmlearn(self) -> Any:
        """Give the same model as an hmmlearn estimator, where hmmlearn has the family.

        Returns
        -------
        hmmlearn.base.BaseHMM
        """
        check_is_fitted(self)
        return export(self.emission_, self._views())

    def _prepare(self, items: Items) -> Batch:
        batch = self.emission_.pack(items)
        batch.refuse_empty()
        return batch

    def _chunk_size(self) -> ChunkSize:
        return ChunkSize(_CHUNK_CELLS // padded(self._n_states()), 4096, LANES)

    def _shard(self, items: Items, rng: np.random.Generator, share: float) -> Shard:
        chosen, longest = np.arange(len(items)), None
        if self.max_steps is not None:
            n_steps, fewest = math.ceil(share * self.max_steps), math.ceil(share * _FEWEST_ITEMS)
            chosen = sample_items(items, n_steps, fewest, rng)
            # A window of a long item can stand for it, unless the states follow its course.
            longest = None if self._in_a_row() else max(n_steps // min(len(items), fewest), 2)
        sample = items.take(chosen)
        with numbered(chosen):
            chunks = list(sample.map(self._prepare, self._chunk_size()))
        batches = [
            batch if longest is None else windows(batch, longest, rng) for _, batch in chunks
        ]
        return Shard([positions for positions, _ in chunks], batches)

    def _infer(self, theta: Theta, batch: Batch, *, log_space: bool = False) -> ChainPosterior:
        return forward_backward(
            log_softmax(theta["start"]),
            log_softmax(theta["transitions"]),
            self.emission_.log_probability(theta, batch),
            batch.offsets,
            batch.bounds,
            log_space=log_space,
        )

    def _expect(self, theta: Theta, batch: Batch) -> Theta:
        chain = self._infer(theta, batch)
        owners = span_of(batch.bounds, batch.offsets[:-1])
        return {
            "log_likelihood": np.bincount(owners, chain.log_likelihood, batch.n_items),
            "start": chain.start_counts,
            "transitions": chain.transition_counts,
            **self.emission_.statistics(theta, batch, chain.states),
        }

    def _step_statistics(self, batch: Batch) -> Callable[[slice], Theta]:
        chain = self._infer(self.theta_, batch.stepwise(), log_space=True)
        moves = chain.transition_counts
        if not np.tril(self.transmat_, -1).any():
            # Where no state recurs, the transitions say only how long each lasted. Their terms
            # are large and cancel, so each row's total goes to the steps spent in its state.
            states = chain.states[:, : len(self.transmat_)]
            moves = (states / np.maximum(states.sum(axis=0), 1e-300))[..., None] * moves.sum(axis=0)

        def statistics(rows: slice) -> Theta:
            steps = Batch.of(batch.values[rows]).stepwise()
            emitted = self.emission_.statistics(self.theta_, steps, chain.states[rows])
            return {"start": chain.start_counts[rows], "transitions": moves[rows], **emitted}

        return statistics

    def _gradient(self, theta: Theta, statistics: Theta) -> Theta:
        chain = {name: logit_gradient(statistics[name], theta[name]) for name in _CHAIN_BLOCKS}
        return chain | self.emission_.gradient(theta, statistics)

    def _maximize(self, theta: Theta, totals: Theta) -> Theta:
        chain = {
            n: smoothed_logits(totals[n], theta[n], self._pseudocount()) for n in _CHAIN_BLOCKS
        }
        return chain | self.emission_.maximize(theta, totals)

    def _sample_batch(self, lengths: Array, rng: np.random.Generator) -> list[Any]:
        offsets = running_total(lengths)
        states = draw_states(self.startprob_, self.transmat_, offsets, rng)
        return self.emission_.sample(self.theta_, states, offsets, rng)

    def _views(self) -> Theta:
        start, transitions = (softmax(self.theta_[name]) for name in _CHAIN_BLOCKS)
        return {"startprob_": start, "transmat_": transitions, **super()._views()}

    def _logit_blocks(self) -> tuple[str, ...]:
        return (*_CHAIN_BLOCKS, *super()._logit_blocks())

    def _n_states(self) -> int:
        raise NotImplementedError

    def _pseudocount(self) -> float:
        return 0.1

    def _in_a_row(self) -> bool:
        return False

    def _check_state(self) -> None:
        size = len(self.theta_["start"])
        self._check_blocks(size, start=(size,), transitions=(size, size))
        super()._check_state()
