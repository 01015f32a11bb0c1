"""The nonlinear members: kernels on the ranks of an item's summaries."""

from typing import Any

import numpy as np
from scipy.stats import chi2

from .._utils.types import Array
from ..encoders.landmarks import MOST_LANDMARKS, LandmarkKernel
from ..views.summaries import SummaryRanks
from .base import Request
from .members import Member, Trial

_FEW_LANDMARKS = 1000
# Noise gives some column more weight, or lets the covariates in, in one of so many fits.
_FITS_FOR_A_COLUMN, _FITS_FOR_COVARIATES = 200, 25
# A covariate's weight is z² − 1 over the first of these, within the other two.
_TELLING, _LEAST, _MOST = 5.0, 0.02, 2.0


class Summaries:
    """The training items' summaries, each weighed by its own tie to the targets."""

    def __init__(self, request: Request) -> None:
        self.view = SummaryRanks()
        rows: Any = self.view.fit_transform(request.items)
        ranks = rows.batch.values
        self.squares = request.supervision.z_squares(ranks) if request.supervision else None
        self.weights = (np.ptp(ranks, axis=0) > 1e-3) * 1.0
        if self.squares is not None:
            # Of m squared standard normals, the largest passes 2 log(m n) under once in n times.
            by_chance = 2 * np.log(_FITS_FOR_A_COLUMN * ranks.shape[1])
            self.weights *= np.maximum(self.squares / by_chance, 1)

    def on_trial(self, name: str) -> list[Member]:
        """The kernel on all the "summaries", or on the "trends", to which the rest may be noise."""
        weights = self.weights * self.view.trend_columns if name == "trends" else self.weights
        return self._members(weights, _FEW_LANDMARKS, Trial(name))

    def central(self) -> list[Member]:
        """The exact kernel on all of them. No trial guards it, so covariates earn their place."""
        weights, columns = self.weights.copy(), self.view.covariate_columns
        if self.squares is not None:
            earned = np.clip((self.squares[columns] - 1) / _TELLING, _LEAST, _MOST)
            weights[columns] *= earned * self.have_telling_covariates(_FITS_FOR_COVARIATES)
        return self._members(weights, MOST_LANDMARKS, None)

    def have_telling_covariates(self, n_fits: int = _FITS_FOR_A_COLUMN) -> bool:
        """By Simes' test, which many weak ties pass too: the k-th least of m p is under αk/m."""
        if self.squares is None:
            return False
        # Each z² is the larger of two.
        p_values = np.sort(2 * chi2.sf(self.squares[self.view.covariate_columns], 1))
        ranks = np.arange(1, len(p_values) + 1)
        return bool((p_values * len(p_values) * n_fits < ranks).any())

    def _members(self, weights: Array, n_landmarks: int, trial: Trial | None) -> list[Member]:
        encoder = LandmarkKernel(weights, n_landmarks=n_landmarks)
        return [Member([self.view], encoder, shared=1, trial=trial)] if weights.any() else []
