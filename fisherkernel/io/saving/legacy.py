"""What only files of earlier formats hold. Nothing new is made of it."""

from typing import Any

import numpy as np

from ..._utils.declared import declared, learned, require_match
from ..._utils.rules import Finite, Positives
from ..._utils.types import Array
from ...data.chunks import ChunkSize
from ...data.collection import Items
from ...data.symbols import Symbols
from ...encoders.base import Encoder
from ...models.base import GenerativeModel
from ...models.scorer import Scorer
from ...recursions.simd import LANES


@declared("ProfileOdds")
class ProfileOdds(Encoder):
    """Log-odds against many frozen profiles.

    They are standardised over the training items, and then over each item's own row, which takes
    out what its length and composition do to all of them alike.
    """

    profiles: list[GenerativeModel]

    mean_: Finite = learned("profiles")
    scale_: Positives = learned("profiles")

    def _check_state(self) -> None:
        require_match(len(self.mean_) == len(self.profiles), "it lacks a profile or a mean")

    def _learn_features(self, items: Items, y: Any, out: Any) -> Array:
        odds = self._map(self._log_odds, items, None)
        self.mean_, self.scale_ = odds.mean(axis=0), np.maximum(odds.std(axis=0), 1e-6)
        return self._standardised(odds)

    def _vectors(self, items: Items, out: Any) -> Array:
        return self._map(lambda chunk: self._standardised(self._log_odds(chunk)), items, out)

    def _names(self) -> list[str]:
        return [f"odds[{index}]" for index in range(len(self.profiles))]

    def _map(self, rows: Any, items: Items, out: Any) -> Array:
        output = items.output(len(self.profiles), out=out)
        return items.rows(rows, ChunkSize(1 << 16, group=LANES), "log-odds", output)

    def _log_odds(self, chunk: Items) -> Array:
        chunk = Symbols.of(chunk)
        return np.stack([Scorer.of(profile).log_likelihoods(chunk) for profile in self.profiles], 1)

    def _standardised(self, odds: Array) -> Array:
        odds = (odds - self.mean_) / self.scale_
        odds -= odds.mean(axis=1, keepdims=True)
        return odds / np.maximum(odds.std(axis=1, keepdims=True), 1e-6)
