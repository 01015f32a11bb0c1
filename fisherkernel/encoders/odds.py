"""A profile's log-odds as a feature."""

import numpy as np

from .._utils.declared import declared, learned
from .._utils.rules import Finite, Positive
from .._utils.types import Array, Labels, Out
from ..data.collection import Items
from ..models.fitting import fit_model
from ..models.scorer import Scorer
from .base import BaseModelEncoder

# In standard deviations over the training items.
_LINEAR_RANGE = 3.0


@declared("LogOdds")
class LogOdds(BaseModelEncoder):
    """asinh((log-odds − mean) / reach), so that one unrelated sequence does not rule the kernel."""

    mean_: Finite = learned(1)
    reach_: Positive = learned()

    def column_layout(self) -> tuple[Array, Array]:
        return np.array(["log-odds"], object), np.zeros(1, int)

    def _names(self) -> list[str]:
        return ["log-odds"]

    def _learn_in_memory(self, items: Items, y: Labels) -> Array:
        self.model_ = fit_model(self.model, items, y, self.random_state)
        scorer = Scorer.of(self.model_)
        output = items.output(dtype=np.float64)
        odds = scorer.rows(scorer.log_likelihoods, items, "log-odds", output)
        self.mean_ = odds.mean(keepdims=True)
        self.reach_ = _LINEAR_RANGE * float(odds.std()) if np.ptp(odds) > 1e-6 else 1.0
        return self._bounded(odds)

    def _vectors(self, items: Items, out: Out) -> Array:
        scorer = Scorer.of(self.model_)

        def rows(chunk: Items) -> Array:
            return self._bounded(scorer.log_likelihoods(chunk))

        return scorer.rows(rows, items, "log-odds", items.output(1, out=out))

    def _bounded(self, odds: Array) -> Array:
        return np.arcsinh((odds[:, None] - self.mean_) / self.reach_)
