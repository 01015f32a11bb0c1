"""Categorical emissions, optionally conditioned on earlier symbols."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from itertools import product
from numbers import Real
from typing import Annotated, Any

import numpy as np
from numpy.typing import DTypeLike

from .._utils.declared import declared, learned
from .._utils.rules import Natural, Positive, integer, several
from .._utils.types import Array, Item, Theta
from ..data.alphabet import Alphabet
from ..data.batch import Batch
from ..data.collection import Items
from ..data.symbols import Symbols
from ..information import Simplex
from ..recursions.counts import (
    logit_gradient,
    outcome_counts,
    smoothed_logits,
    softmax,
    spread_ambiguous,
)
from ..recursions.draws import draw_symbols
from ..recursions.tables import widened
from .base import AlphabetSetting, BatchEmission

_MAX_OUTCOMES = 1 << 20
_MAX_AXES = 64
_Lags = Annotated[Any, several(integer(1), fewest=0)]


def _with_missing_code(alphabet: Alphabet) -> Alphabet:
    """With one more ambiguous code, spelled None, that stands for any symbol."""
    return replace(
        alphabet,
        ambiguous=[*alphabet.ambiguous, list(range(len(alphabet.symbols)))],
        aliases=alphabet.aliases | {None: alphabet.n_codes},
    )


def _nan_as_none(items: Items) -> Symbols:
    """NaN does not equal itself, so an alphabet could not look it up."""
    stream = Symbols.of(items)
    symbols = [None if isinstance(s, Real) and math.isnan(s) else s for s in stream.symbols]
    return replace(stream, symbols=symbols)


@declared("Categorical")
class Categorical(BatchEmission):
    """One symbol at each step, with the block "emissions" (logits).

    The block is (K, V) without context, and (K, V^k + 1, V) with k symbols of it. The last row
    serves steps whose context is incomplete: at the start, or after an ambiguous symbol.

    Parameters
    ----------
    context : int or sequence of int
        Condition on this many previous symbols, or on the symbols at these lags.
    pseudocount : float
        Added to every count in the M-step.
    allow_nan : bool
        Treat NaN or None as a missing symbol, and marginalise it like an ambiguous one.
    """

    logit_blocks = ("emissions",)

    context: Natural | _Lags = 0
    _: KW_ONLY
    pseudocount: Positive = 0.1
    allow_nan: bool = False

    n_channels_: Any = learned(default=None)
    alphabet_: Alphabet = learned()
    text_: bool = learned()

    @property
    def lags(self) -> list[int]:
        """The lags of the context, the earliest symbol first."""
        if isinstance(self.context, Sequence):
            return sorted(set(self.context), reverse=True)
        return list(range(self.context, 0, -1))

    @property
    def n_contexts(self) -> int:
        return len(self.alphabet_.symbols) ** len(self.lags) + 1 if self.lags else 1

    def learn_input(self, items: Items, alphabet: AlphabetSetting = "auto") -> None:
        self.text_ = items.peek(lambda item: isinstance(item, str))
        self.alphabet_ = Alphabet.resolve(alphabet, items)
        if self.allow_nan:
            self.alphabet_ = _with_missing_code(self.alphabet_)
        if self.lags and self.n_contexts * len(self.alphabet_.symbols) > _MAX_OUTCOMES:
            raise ValueError(
                f"A context of {len(self.lags)} out of {len(self.alphabet_.symbols)} symbols needs "
                f"more than {_MAX_OUTCOMES:,} parameters in each state. Use a shorter context."
            )

    def pack(self, items: Items, dtype: DTypeLike = np.float64) -> Batch:
        # Each row is an outcome: its context's index times the number of codes, plus its code.
        batch = self.alphabet_.pack(_nan_as_none(items) if self.allow_nan else items)
        if not self.lags:
            return batch
        codes, size = batch.values, len(self.alphabet_.symbols)
        narrow = codes.astype(np.int32)
        ambiguous = codes >= size
        contexts = np.zeros_like(narrow)
        incomplete = batch.positions() < self.lags[0]
        for lag in self.lags:
            contexts *= size
            contexts[lag:] += narrow[:-lag]
            incomplete[lag:] |= ambiguous[:-lag]
        contexts[incomplete] = self.n_contexts - 1
        return batch.with_values(contexts * self.alphabet_.n_codes + codes)

    @property
    def may_be_incomplete(self) -> bool:
        return bool(self.alphabet_.ambiguous)

    def observed_fractions(self, values: Array) -> Array:
        # A code for m of the V symbols tells 1 − log m / log V of what a symbol does: in DNA,
        # a half for R, and nothing for N.
        size = len(self.alphabet_.symbols)
        choices = [1] * size + [len(members) for members in self.alphabet_.ambiguous]
        fractions = 1 - np.log(choices) / np.log(max(size, 2))
        return np.tile(fractions, self.n_contexts).take(values)

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        contexts = [self.n_contexts] if self.lags else []
        return {"emissions": (n_states, *contexts, len(self.alphabet_.symbols))}

    def initial(self, n_states: int) -> Theta:
        return {"emissions": np.zeros(self.shapes(n_states)["emissions"])}

    def cluster_space(self, values: Array) -> Array:
        # One-hot, with a large vocabulary folded onto fewer axes.
        size = min(self.alphabet_.n_codes, _MAX_AXES)
        return np.eye(size)[values % self.alphabet_.n_codes % size]

    def start(
        self, values: Array, labels: Array | None, n_states: int, rng: np.random.Generator
    ) -> Theta:
        n_codes, shape = self.alphabet_.n_codes, self.shapes(n_states)["emissions"]
        n_outcomes = self.n_contexts * n_codes
        cells = values if labels is None else labels * n_outcomes + values
        counts = np.bincount(cells, minlength=n_states * n_outcomes)
        counts = counts.reshape(n_states, -1, n_codes)[..., : shape[-1]]
        if labels is None:
            # Each state leans its own way from the overall frequencies, which breaks the symmetry.
            counts = (counts[0] + self.pseudocount) * np.exp(rng.standard_normal(counts.shape))
        return self.maximize(self.initial(n_states), {"symbols": counts.reshape(shape)})

    def _probabilities(self, theta: Theta) -> Array:
        logits = theta["emissions"]
        return softmax(logits).reshape(len(logits), -1, logits.shape[-1])

    def log_probability(self, theta: Theta, values: Array) -> Array:
        table, rows = self.log_table(theta, values)
        return table[rows]

    def log_table(self, theta: Theta, values: Array) -> tuple[Array, Array]:
        # An ambiguous code has the summed probability of the symbols that it may stand for.
        plain = self._probabilities(theta)
        codes = np.concatenate([plain, plain @ self.alphabet_.membership().T], axis=-1)
        with np.errstate(divide="ignore"):
            logs = np.log(codes).reshape(len(codes), -1)
        return logs.T, values

    def batch_statistics(
        self, theta: Theta, values: Array, posteriors: Array, bounds: Array
    ) -> Theta:
        n_states, size = len(theta["emissions"]), len(self.alphabet_.symbols)
        n_codes, n_items = self.alphabet_.n_codes, len(bounds) - 1
        # DNA has three times as many ambiguous codes as bases, and most batches hold none.
        if values.max(initial=0) < size:
            n_codes = size
        elif self.n_contexts > 1:
            contexts = values // n_codes
            if (values - contexts * n_codes).max() < size:
                values, n_codes = values - contexts * (n_codes - size), size
        n_outcomes = self.n_contexts * n_codes
        if n_states == 1:
            cells = np.repeat(np.arange(n_items) * n_outcomes, np.diff(bounds)) + values
            counts = np.bincount(cells, posteriors[:, 0], n_items * n_outcomes)
        else:
            counts = outcome_counts(values, bounds, widened(posteriors, 0.0), n_outcomes)
            counts = counts[..., :n_states].mT
        counts = counts.reshape(n_items, n_states, -1, n_codes)
        symbols, ambiguous = counts[..., :size], counts[..., size:]
        if ambiguous.size:
            spread_ambiguous(
                symbols, self.alphabet_.membership(), ambiguous, self._probabilities(theta)
            )
        return {"symbols": symbols.reshape(len(counts), *theta["emissions"].shape)}

    def batch_gradient(self, theta: Theta, statistics: Theta) -> Theta:
        return {"emissions": logit_gradient(statistics["symbols"], theta["emissions"])}

    def maximize(self, theta: Theta, statistics: Theta) -> Theta:
        logits = smoothed_logits(statistics["symbols"], theta["emissions"], self.pseudocount)
        return {"emissions": logits}

    def sample(
        self, theta: Theta, states: Array, offsets: Array, rng: np.random.Generator
    ) -> list[Item]:
        lags = np.array(self.lags, dtype=np.int64)
        codes = draw_symbols(self._probabilities(theta), lags, states, offsets, rng)
        return [self.alphabet_.decode(part, self.text_) for part in np.split(codes, offsets[1:-1])]

    def information(self, theta: Theta) -> dict[str, Simplex] | None:
        # With a context, it depends on how often each context meets each state.
        return None if self.lags else {"emissions": Simplex.of(theta["emissions"])}

    def views(self, theta: Theta) -> Theta:
        return {"emissionprob_": softmax(theta["emissions"])}

    def axis_labels(self) -> dict[str, dict[int, list[str]]]:
        symbols = [str(symbol) for symbol in self.alphabet_.symbols]
        if not self.lags:
            return {"emissions": {1: symbols}}
        joiner = "" if all(len(symbol) == 1 for symbol in symbols) else " "
        contexts = [joiner.join(context) for context in product(symbols, repeat=len(self.lags))]
        return {"emissions": {1: [*contexts, "(none)"], 2: symbols}}
