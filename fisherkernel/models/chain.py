"""What every hidden Markov model shares, whatever its topology and its start."""

import math
from collections.abc import Callable, Hashable
from dataclasses import KW_ONLY
from itertools import pairwise

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._utils.declared import declared
from .._utils.memo import remembered
from .._utils.rules import Count
from .._utils.types import Array, Item, ItemsLike, Theta
from ..data.batch import Batch, parts_of, running_total, span_of
from ..data.chunks import ChunkSize
from ..data.collection import Items, item_length, numbered
from ..data.sampling import sample_items, windows
from ..information import Information, Simplex
from ..recursions.chain.posterior import ChainPosterior, forward, forward_backward
from ..recursions.chain.visits import expected_visits
from ..recursions.chain.viterbi import viterbi
from ..recursions.counts import log_softmax, logit_gradient, smoothed_logits, softmax
from ..recursions.draws import draw_states
from ..recursions.tables import LogTable, padded, require_fit, widened
from .adapters.hmmlearn_families import export
from .corpus import Shard
from .hooks import require_finite
from .latent import LatentModel, view
from .scorer import Scorer

# The entries in one chunk's table of posteriors.
_CHUNK_CELLS = 1 << 19
_FEWEST_ITEMS = 32


@declared()
class ChainModel(LatentModel):
    """Hidden states that follow a Markov chain."""

    latent_blocks = ("start", "transitions")
    # A subclass makes this a setting by declaring it.
    pseudocount = 0.1

    _: KW_ONLY
    max_steps: Count | None = None

    startprob_ = view("startprob_", "The probability of starting in each state.")
    transmat_ = view("transmat_", "The probability of moving from the row to the column.")
    emissionprob_ = view("emissionprob_", "The probability of each symbol in each state.")
    coefficients_ = view("coefficients_", "The autoregressive coefficients.")

    @property
    def alphabet_(self) -> str | list[Hashable] | None:
        """A biological alphabet's name, or the list of symbols; None for a model of numbers."""
        check_is_fitted(self)
        alphabet = self.emission_.alphabet_
        return None if alphabet is None else alphabet.setting

    def state_posteriors(self, X: ItemsLike) -> list[Array]:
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
            chain = self._infer(self.theta_, batch)
            logs = _by_owner(batch, chain.log_likelihood)
            require_finite(logs, "has probability 0, so it has no posteriors.")
            return np.split(chain.states.copy(), batch.bounds[1:-1])

        return self._by_item(posteriors, X, "posteriors")

    def decode(self, X: ItemsLike) -> list[Array]:
        """Find each item's most probable path of states, by the Viterbi algorithm.

        Parameters
        ----------
        X : collection of items

        Returns
        -------
        list of ndarray
            A (T,) array of states for each item. The paths of `Recordings` are end to end.
        """

        def paths(chunk: Items) -> list[Array]:
            batch = self._prepare(chunk)
            states, logs = viterbi(*self._chain(self.theta_, batch), batch.offsets)
            require_finite(_by_owner(batch, logs), "has probability 0, so it has no path.")
            return [states[start:stop] for start, stop in pairwise(batch.bounds.tolist())]

        return self._by_item(paths, X, "paths")

    def _by_item(
        self, function: Callable[[Items], list[Array]], X: ItemsLike, label: str
    ) -> list[Array]:
        results: dict[int, Array] = {}
        with self._applying(X) as items:
            local = items.local(f"Finding {label}")
            for indices, parts in Scorer.of(self).map(function, local, label):
                results.update(zip(indices.tolist(), parts, strict=True))
        return [results[index] for index in range(len(results))]

    def to_hmmlearn(self) -> BaseEstimator:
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
        return ChunkSize(_CHUNK_CELLS // padded(self._n_states()), 4096)

    def _shard(self, items: Items, rng: np.random.Generator, fraction: float) -> Shard:
        chosen, longest = np.arange(len(items)), None
        if self.max_steps is not None:
            n_steps = math.ceil(fraction * self.max_steps)
            fewest = math.ceil(fraction * _FEWEST_ITEMS)
            chosen = sample_items(items, n_steps, fewest, rng)
            # A window of a long item can stand for it, unless the states follow it from end to end.
            longest = None if self._in_a_row() else max(n_steps // min(len(items), fewest), 2)
        sample = items.take(chosen)
        with numbered(chosen):
            chunks = list(sample.map(self._prepare, self._chunk_size()))
        batches = [batch for _, batch in chunks]
        if longest is not None:
            batches = [windows(batch, longest, rng) for batch in batches]
        return Shard([positions for positions, _ in chunks], batches)

    def _chain(self, theta: Theta, batch: Batch) -> tuple[Array, Array, LogTable]:
        """All that the recursions see."""
        table, rows = self.emission_.log_table(self._emitted(theta), batch.values)
        require_fit(table.shape[1] == len(theta["start"]))
        logs = LogTable(widened(table, -np.inf), np.arange(len(table)) if rows is None else rows)
        return *_log_moves(theta["start"], theta["transitions"]), logs

    def _infer(self, theta: Theta, batch: Batch, *, log_space: bool = False) -> ChainPosterior:
        if len(theta["start"]) == 1 and not log_space:
            return self._infer_one_state(theta, batch)
        chain = forward_backward(
            *self._chain(theta, batch), batch.offsets, batch.bounds, log_space=log_space
        )
        return chain._replace(states=chain.states[:, : len(theta["start"])])

    def _infer_one_state(self, theta: Theta, batch: Batch) -> ChainPosterior:
        """There is only one path, so there is nothing to sum over."""
        table, rows = self.emission_.log_table(self._emitted(theta), batch.values)
        logs = table[:, 0] if rows is None else table[:, 0].take(rows)
        starts = np.diff(batch.offsets.searchsorted(batch.bounds)).astype(np.float64)
        moves = (np.diff(batch.bounds) - starts)[:, None, None]
        totals = np.add.reduceat(logs, batch.offsets[:-1], dtype=np.float64)
        return ChainPosterior(totals, np.ones((len(logs), 1)), starts[:, None], moves)

    def _log_likelihood_batch(self, items: Batch) -> Array:
        return _by_owner(items, forward(*self._chain(self.theta_, items), items.offsets))

    def _expect(self, theta: Theta, batch: Batch) -> Theta:
        chain = self._infer(theta, batch)
        latent = {
            "log_likelihood": _by_owner(batch, chain.log_likelihood),
            "start": chain.start_counts,
            "transitions": chain.transition_counts,
        }
        arguments = self._emitted(theta), batch.values, chain.states, batch.bounds
        return self._with_emission(latent, self.emission_.batch_statistics(*arguments))

    def _step_statistics(self, batch: Batch) -> Callable[[slice], Theta]:
        chain = self._infer(self.theta_, batch.stepwise(), log_space=True)
        moves = chain.transition_counts
        if not np.tril(self.transmat_, -1).any():
            # Where no state recurs, the transitions say only how long each lasted. Their terms
            # are large and cancel, so each row's total goes to the steps spent in its state.
            states = chain.states
            moves = (states / np.maximum(states.sum(axis=0), 1e-300))[..., None] * moves.sum(axis=0)

        def statistics(rows: slice) -> Theta:
            steps = Batch.of(batch.values[rows]).stepwise()
            emitted = self.emission_.batch_statistics(
                self._emitted(self.theta_), steps.values, chain.states[rows], steps.bounds
            )
            return {"start": chain.start_counts[rows], "transitions": moves[rows], **emitted}

        return statistics

    def _gradient(self, theta: Theta, statistics: Theta) -> Theta:
        chain = {name: logit_gradient(statistics[name], theta[name]) for name in self.latent_blocks}
        return chain | self.emission_.batch_gradient(self._emitted(theta), statistics)

    def _maximize(self, theta: Theta, totals: Theta) -> Theta:
        chain = {
            n: smoothed_logits(totals[n], theta[n], self.pseudocount) for n in self.latent_blocks
        }
        return chain | self.emission_.maximize(self._emitted(theta), totals)

    def _sample_batch(self, lengths: Array, rng: np.random.Generator) -> list[Item]:
        offsets = running_total(lengths)
        states = draw_states(self.startprob_, self.transmat_, offsets, rng)
        return self.emission_.sample(self._emitted(self.theta_), states, offsets, rng)

    def _views(self) -> Theta:
        start, transitions = (softmax(self.theta_[name]) for name in self.latent_blocks)
        return {"startprob_": start, "transmat_": transitions, **super()._views()}

    def _information_for(self, items: Items | None) -> dict[str, Information] | None:
        """The information if the states were known, for an observation of items like these."""
        start, transitions = self.startprob_, self.transmat_
        if len(start) == 1:
            lengths = np.ones(1, np.int64)
        elif items is None:
            raise ValueError("An HMM's closed-form information depends on the lengths: pass X.")
        else:
            lengths = items.reduce(_sequence_lengths, np.concatenate)
        # Each state's expected visits before the last step, and then at any step.
        departures = expected_visits(start, transitions, np.maximum(lengths - 1, 0)) / lengths.sum()
        starts = np.count_nonzero(lengths) / lengths.sum()
        emitted = self._emission_information(starts * start + departures @ transitions)
        if emitted is None:
            return None
        return {
            "start": Simplex.of(self.theta_["start"], starts),
            "transitions": Simplex.of(self.theta_["transitions"], departures),
            **emitted,
        }

    def _logit_blocks(self) -> tuple[str, ...]:
        return (*self.latent_blocks, *super()._logit_blocks())

    def _n_states(self) -> int:
        raise NotImplementedError

    def _in_a_row(self) -> bool:
        return False

    def _check_state(self) -> None:
        size = len(self.theta_["start"])
        self._check_blocks(size, start=(size,), transitions=(size, size))
        super()._check_state()


@remembered
def _log_moves(start: Array, transitions: Array) -> tuple[Array, Array]:
    return log_softmax(start), log_softmax(transitions)


def _by_owner(batch: Batch, values: Array) -> Array:
    """Each item's sum of a value for each sequence."""
    if len(values) == batch.n_items:
        return values
    return np.bincount(span_of(batch.bounds, batch.offsets[:-1]), values, batch.n_items)


def _sequence_lengths(items: Items) -> Array:
    return np.array([item_length(part) for item in items for part in parts_of(item)], np.int64)
