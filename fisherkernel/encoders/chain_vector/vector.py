"""The improved Fisher vector of a small Gaussian HMM on channels derived from a series."""

from functools import cached_property
from typing import Annotated, Any

import numpy as np

from ..._utils.declared import declared, learned, require_match
from ..._utils.rules import Count, NonNegatives, Positive, Rule
from ..._utils.types import Array, Seed, as_generator
from ...data.batch import Batch, running_total
from ...data.chunks import ChunkSize
from ...data.collection import Items
from ...data.numeric import count_channels, pack_series
from ...recursions.small_chain import scores as compiled
from ...recursions.small_chain.rows import WIDTH, Derivation, derive_all
from ...recursions.small_chain.training import train
from ...recursions.tables import require_fit
from ..base import Encoder
from .derived import Derived, Scales, learn_scales
from .gaussians import SmallChain, allowed_moves, moment_slots

# It trains on about this many steps, from at least so many sequences.
_TRAINING_STEPS, _FEWEST_SEQUENCES = 4000, 24
_START_POINTS = 768
# Shares of the mean information: its floor, and what single precision leaves of nothing.
_FLOOR, _UNMOVED = 1e-6, 1e-14
# New items score longer than those that trained the model, so a long score is this much longer.
_LONG = 3.0


@declared("ChainVector")
class ChainVector(Encoder):
    """Views and `FisherVector(HMM(...), length_norm=True, power=0.5, norm="l2")`, all in one.

    It is several times faster, and has single precision. Means and scales are in each state's own
    whitened coordinates z, where their scores are Σ γ z and Σ γ (z zᵀ − 1). A left-right model may
    also jump, with a tiny probability. NaN is marginalised. With `keep_long`, a score far longer
    than any in training gives a vector longer than 1.
    """

    derived: Derived
    n_states: Annotated[int, Rule(f"from 1 to {WIDTH}", lambda n: n in range(1, WIDTH + 1))] = 8
    full: bool = False
    left_right: bool = False
    random_state: Seed = None
    keep_long: bool = False

    n_channels_: Count = learned()
    scales_: Scales = learned()
    chain_: SmallChain = learned()
    factors_: NonNegatives = learned("P")
    longest_: Positive | None = learned(default=None)

    def features_of(self, items: Items) -> Array:
        return self._improved(self._scores(self._batch(items)))

    def column_layout(self) -> tuple[Array, Array]:
        sums, states = np.divmod(self._plan[2], WIDTH)
        firsts = moment_slots(self.chain_.means.shape[1], self.full)[0] + 2 + self.n_states
        kinds = np.select([sums == 1, sums < firsts[0], np.isin(sums, firsts)], [0, 1, 2], 3)
        blocks = np.array(["start", "transitions", "means", "scales"], object)[kinds]
        return blocks, np.where(kinds == 1, sums - 2, states)

    def column_channels(self) -> Array:
        """A product of the time and a channel belongs to that channel."""
        sources = np.array(self.derived.sources() + [-1] * bool(self.derived.timed))
        firsts, products, down, across = moment_slots(len(sources), self.full)
        pairs = np.full((2, 2 + self.n_states + products[-1] + 1), -1)
        moments = pairs[:, 2 + self.n_states :]
        moments[:, firsts], moments[:, products] = sources, sources[np.array([down, across])]
        return np.where(pairs < 0, pairs[::-1], pairs)[:, self._plan[2] // WIDTH]

    def step_contributions(self, item: Items, weights: Array) -> Array:
        """The chain's part goes to the steps that were spent in each state."""
        batch, count, (_, chain, columns) = self._batch(item), self.n_states, self._plan
        white = self._scores(batch)[0] * self.factors_.astype(np.float64)
        # As in `FisherVector`: a gain for each feature, capped at that of the typical one.
        floor = np.maximum(np.abs(white), np.sqrt(np.mean(white**2)) or 1.0)
        before = np.abs(white).sum() or 1.0
        after = compiled.squared_length(before, self.longest_ or np.inf)
        gains = weights * np.sqrt(after / (floor * before))
        direction = np.zeros((compiled.n_sums(chain, self.chain_.means.shape[1]), WIDTH))
        direction.flat[columns] = gains * self.factors_ / len(batch.values)
        rows, posteriors = self._posteriors(batch)
        firsts, products, down, across = moment_slots(len(rows), self.full)
        whiteners, moments = np.linalg.inv(self.chain_.factors), direction[2 + count :, :count]
        (blocks, states), steps = self.column_layout(), np.zeros(len(batch.values))
        of_chain = np.bincount(states, gains * white * np.isin(blocks, ["start", "transitions"]))
        for k, share in enumerate(posteriors.T):
            residuals = rows - self.chain_.means[k, :, None]
            gaps = np.logical_or.accumulate(np.isnan(rows)) if self.full else np.isnan(rows)
            z = np.where(gaps, np.nan, whiteners[k] @ np.nan_to_num(residuals))
            squares = np.nan_to_num(z[down] * z[across] - (down == across)[:, None])
            own = moments[firsts, k] @ np.nan_to_num(z) + moments[products, k] @ squares
            steps += share * (own + of_chain[k] / max(share.sum(), 1e-30))
        return steps

    def _posteriors(self, batch: Batch) -> tuple[Array, Array]:
        (plan, chain, _), lengths = self._plan, np.diff(batch.offsets)
        rows, posteriors = derive_all(plan, batch.values, batch.offsets[:-1], lengths), []
        space, sums = (
            compiled.space_for(len(rows), lengths.max()),
            np.zeros((compiled.n_sums(chain, len(rows)), WIDTH)),
        )
        for first, length in zip(batch.offsets.tolist(), lengths.tolist(), strict=False):
            compiled.add_sums(chain, rows, first, length, space, sums)
            posteriors.append(
                space.posteriors[: length * WIDTH]
                .reshape(-1, WIDTH)[:, : self.n_states]
                .astype(float)
            )
        return rows[:, : len(batch.values)], np.concatenate(posteriors)

    @cached_property
    def _plan(self) -> tuple[Derivation, compiled.Chain, Array]:
        """The compiled forms, and where the columns are among the sums."""
        chain, count = self.chain_.compiled(), self.n_states
        kept = np.zeros((compiled.n_sums(chain, self.chain_.means.shape[1]), WIDTH), bool)
        moves = allowed_moves(count, self.left_right)
        kept[1 : 2 + count, :count], kept[2 + count :, :count] = (
            moves & (moves.sum(axis=1) > 1)[:, None],
            True,
        )
        return self.scales_.compiled(self.derived), chain, np.flatnonzero(kept)

    def _check_state(self) -> None:
        size = len(self.derived.sources()) + bool(self.derived.timed)
        same = (self.chain_.means.shape, self.chain_.full) == ((self.n_states, size), self.full)
        require_match(same and max(self.derived.channels) < self.n_channels_, "its parts disagree")
        single = self.factors_.dtype == np.float32
        require_match(single and len(self._plan[2]) == len(self.factors_), "factors_ do not fit it")

    def _batch(self, items: Items) -> Batch:
        return pack_series(items, self.n_channels_, np.float64, allow_nan=True).batch

    def _scores(self, batch: Batch) -> Array:
        require_fit(batch.values.shape[1] == self.n_channels_)
        return compiled.scores(*self._plan, batch.values, batch.offsets, batch.bounds)

    def _improved(self, scores: Array) -> Array:
        return compiled.improve(scores, self.factors_, self.longest_ or np.inf)

    def _learn_features(self, items: Items, y: Any, out: Any) -> Array:
        self.__dict__.pop("_plan", None)
        self.n_channels_, rng = count_channels(items), as_generator(self.random_state)
        require_fit(max(self.derived.channels) < self.n_channels_)
        batch = self._batch(items)
        order, lengths = rng.permutation(len(batch.offsets) - 1), np.diff(batch.offsets)
        order = order[
            : max(lengths[order].cumsum().searchsorted(_TRAINING_STEPS) + 1, _FEWEST_SEQUENCES)
        ]
        lengths = lengths[order]
        self.scales_, rows = learn_scales(
            self.derived, batch.values, batch.offsets[order], lengths, rng
        )
        firsts = running_total(lengths)[:-1]
        if not self.left_right:
            # A window of a long sequence can stand for it, unless the states follow its course.
            excess = np.maximum(lengths - _windows(lengths), 0)
            firsts, lengths = firsts + rng.integers(excess + 1), lengths - excess
        allowed, shape = (
            allowed_moves(self.n_states, self.left_right),
            (bool(self.full), bool(self.left_right)),
        )
        found = train(rows, firsts, lengths, allowed, *shape, rng.random((3, _START_POINTS)))
        self.chain_ = SmallChain(self.full, *found)
        scores = self._scores(batch)
        information = np.einsum("ij,ij->j", scores, scores, dtype=np.float64) / len(scores)
        floored = np.maximum(information, _FLOOR * information.mean() + 1e-60)
        self.factors_ = ((information > _UNMOVED * information.mean()) / np.sqrt(floored)).astype(
            np.float32
        )
        if self.keep_long:
            self.longest_ = _LONG * float((np.abs(scores) @ self.factors_).max()) or None
        return self._improved(scores)

    def _vectors(self, items: Items, out: Any) -> Array:
        output = items.output(len(self.factors_), out=out)
        return items.rows(self.features_of, ChunkSize(1 << 18), "encoding", output)

    def _names(self) -> list[str]:
        pairs = zip(*self.column_layout(), strict=True)
        return [f"{block}[{state}]#{index}" for index, (block, state) in enumerate(pairs)]


def _windows(lengths: Array) -> int:
    """The longest stretch of a sequence to train on."""
    whole = lengths.sum() < 2 * _TRAINING_STEPS
    return int(lengths.max() if whole else _TRAINING_STEPS // len(lengths))
