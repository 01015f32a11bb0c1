"""The Fisher vector of a small Gaussian HMM on channels derived from a series."""

from dataclasses import KW_ONLY
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np

from ..._utils.declared import declared, learned, require_match
from ..._utils.rules import Count, NonNegatives, Positive, Rule
from ..._utils.types import Array, Labels, Out, Seed, as_generator
from ...data.batch import Batch
from ...data.chunks import ChunkSize
from ...data.collection import Items
from ...data.numeric import count_channels, pack_series
from ...models.columns import Columns
from ...recursions.elementwise import improve, squared_length
from ...recursions.small_chain.engine import BLOCKS, MOST_STATES, Engine
from ...recursions.small_chain.training import compile_chain
from ...recursions.tables import require_fit
from ..base import Encoder, signed_power, unit_rows
from ..vector import chosen_columns, feature_gains, sum_of_squares
from .derived import Derived, Scales, learn_scales
from .gaussians import SmallChain, choose_sequences, free_parameters, train_chain

_STATES = Rule(f"from 1 to {MOST_STATES}", lambda n: n in range(1, MOST_STATES + 1))
# Fractions of the mean information: its floor, and what single precision leaves of nothing.
_FLOOR, _UNMOVED = 1e-6, 1e-14
# New items score longer than those that trained the model, so a long score is this much longer.
_LONG = 3.0


@declared("ChainVector")
class ChainVector(Encoder):
    """Views and `FisherVector(HMM(...))` with the diagonal information, in one compiled call.

    It is several times faster, and has single precision. Means and scales are in each state's
    whitened coordinates z, where their scores are Σ γ z and Σ γ (z zᵀ − 1). A left-right model may
    also jump, with a tiny probability. NaN is marginalised, but counts toward an item's length.

    `blocks`, `length_norm`, `power` and `norm` are as in `FisherVector`; the defaults give the
    improved vector. With `keep_long`, that is longer than 1 for a score far longer than any in
    training.
    """

    derived: Derived
    n_states: Annotated[int, _STATES] = 8
    full: bool = False
    left_right: bool = False
    random_state: Seed = None
    keep_long: bool = False
    _: KW_ONLY
    blocks: Any = None
    length_norm: bool = True
    power: Positive = 0.5
    # "intra" would magnify the scores of unvisited states, which single precision drops.
    norm: Literal["mean", "l2"] | None = "l2"

    n_channels_: Count = learned()
    scales_: Scales = learned()
    chain_: SmallChain = learned()
    # The inverse root of the information.
    factors_: NonNegatives = learned("P")
    scale_: Positive = learned(default=1.0)
    longest_: Positive | None = learned(default=None)

    def features_of(self, items: Items) -> Array:
        return self._normalised(self._scores(self._batch(items)))

    def column_layout(self) -> tuple[Array, Array]:
        return self._engine.parameters.blocks, self._engine.parameters.states

    def column_channels(self) -> Array:
        """A product of the time and a channel belongs to that channel."""
        # The last entry serves both the time and the row −1, which is none.
        pairs = np.array([*self.derived.sources(), -1])[self._engine.parameters.rows.T]
        return np.where(pairs < 0, pairs[::-1], pairs)

    def step_contributions(self, item: Items, weights: Array) -> Array:
        """The part of the start and the transitions goes to the steps spent in each state."""
        batch = self._batch(item)
        blocks, states, pairs, _ = self._engine.parameters
        scores = self._scores(batch)
        white = scores[0] * self.factors_.astype(np.float64)
        weights = weights * self._gains(scores, white)
        direction = weights * self.factors_ / (len(batch.values) if self.length_norm else 1)
        moves = np.isin(blocks, ["start", "transitions"])
        of_moves = np.bincount(states[moves], (weights * white)[moves], self.n_states)

        rows, posteriors = self._engine.rows_and_posteriors(batch)
        steps = np.zeros(len(batch.values))
        for state, posterior in enumerate(posteriors[: self.n_states]):
            z = self.chain_.residuals(rows, state)
            means = (states == state) & (blocks == "means")
            scales = (states == state) & (blocks == "scales")
            down, across = pairs[scales].T
            squares = np.nan_to_num(z[down] * z[across] - np.eye(len(z))[down, across, None])
            emitted = direction[means] @ np.nan_to_num(z[pairs[means, 0]])
            emitted += direction[scales] @ squares
            steps += posterior * (emitted + of_moves[state] / max(posterior.sum(), 1e-30))
        return steps

    @property
    def _is_improved(self) -> bool:
        """Whether the power and the norm are those that have a compiled loop."""
        return self.power == 0.5 and self.norm == "l2"

    @cached_property
    def _engine(self) -> Engine:
        chain = self.chain_
        parameters = free_parameters(*chain.means.shape, chain.full, self.left_right)
        if self.blocks is not None:
            columns = Columns({name: parameters.blocks == name for name in BLOCKS})
            masks = chosen_columns(columns, self.blocks).masks
            parameters = parameters.select(np.any(list(masks.values()), axis=0))
        compiled = compile_chain(chain.probabilities, chain.means, chain.factors, bool(chain.full))
        return Engine(self.scales_.compiled(self.derived), compiled, parameters)

    def _check_state(self) -> None:
        n_sources = len(self.derived.sources())
        shape = self.n_states, n_sources + 1 if self.derived.timed else n_sources
        same = self.chain_.means.shape == shape and self.chain_.full == self.full
        require_match(same and max(self.derived.channels) < self.n_channels_, "its parts disagree")
        sized = len(self.factors_) == len(self._engine.parameters.blocks)
        require_match(sized and self.factors_.dtype == np.float32, "factors_ do not fit it")

    def _learn_in_memory(self, items: Items, y: Labels) -> Array:
        if self.keep_long and not self._is_improved:
            raise ValueError(
                f"keep_long needs power=0.5 and norm='l2', not {self.power} and {self.norm!r}."
            )
        self.n_channels_ = count_channels(items)
        require_fit(max(self.derived.channels) < self.n_channels_)
        batch = self._batch(items)
        self._learn_model(batch)
        scores = self._scores(batch)
        self.factors_ = _whitening_factors(scores)
        if self.keep_long:
            self.longest_ = _LONG * float((np.abs(scores) @ self.factors_).max()) or None
        vectors = self._normalised(scores)
        if self.norm == "mean":
            self.scale_ = float(np.sqrt(sum_of_squares([vectors]) / len(vectors))) or 1.0
            vectors /= self.scale_
        return vectors

    def _learn_model(self, batch: Batch) -> None:
        rng = as_generator(self.random_state)
        lengths = batch.sequence_lengths
        chosen = choose_sequences(lengths, rng)
        firsts, lengths = batch.offsets[chosen], lengths[chosen]
        self.scales_, rows = learn_scales(self.derived, batch.values, firsts, lengths, rng)
        self.chain_ = train_chain(rows, lengths, self.n_states, self.full, self.left_right, rng)
        self.__dict__.pop("_engine", None)

    def _batch(self, items: Items) -> Batch:
        return pack_series(items, self.n_channels_, np.float64, allow_nan=True).batch

    def _scores(self, batch: Batch) -> Array:
        require_fit(batch.values.shape[1] == self.n_channels_)
        return self._engine.scores(batch, bool(self.length_norm))

    def _normalised(self, scores: Array) -> Array:
        """φ, which may overwrite the scores."""
        if self._is_improved:
            improve(scores, self.factors_, self.longest_ or np.inf)
            return scores
        vectors = signed_power(scores * self.factors_.astype(np.float64), self.power)
        return unit_rows(vectors) if self.norm == "l2" else vectors / self.scale_

    def _gains(self, scores: Array, white: Array) -> Array:
        """`feature_gains`, which has a closed form for the improved vector."""
        if not self._is_improved:
            return feature_gains(white, self._normalised(scores)[0], self.power)
        sizes = np.maximum(np.abs(white), np.sqrt(np.mean(white**2)) or 1.0)
        total = np.abs(white).sum() or 1.0
        return np.sqrt(squared_length(total, self.longest_ or np.inf) / (sizes * total))

    def _vectors(self, items: Items, out: Out) -> Array:
        output = items.output(len(self.factors_), out=out)
        return items.rows(self.features_of, ChunkSize(1 << 18), "encoding", output)

    def _names(self) -> list[str]:
        pairs = zip(*self.column_layout(), strict=True)
        return [f"{block}[{state}]#{index}" for index, (block, state) in enumerate(pairs)]


def _whitening_factors(scores: Array) -> Array:
    """One over the root of the diagonal information, or 0 for a score that nothing moved."""
    information = np.einsum("ij,ij->j", scores, scores, dtype=np.float64) / len(scores)
    mean = information.mean()
    floored = np.maximum(information, _FLOOR * mean + 1e-60)
    return np.where(information > _UNMOVED * mean, 1 / np.sqrt(floored), 0).astype(np.float32)
