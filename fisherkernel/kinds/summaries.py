"""The nonlinear members: kernels on the ranks of an item's summaries."""

from typing import Any

import numpy as np

from ..encoders.landmarks import MOST_LANDMARKS, LandmarkKernel
from ..views.summaries import SummaryRanks
from .base import Request
from .members import Member

_FEW_LANDMARKS = 1000


def summary_members(request: Request, *, exact: bool = False) -> list[Member]:
    """One on all the summaries, and one on the trends alone, to which the rest may be noise.

    If `exact`, every item that the members learn from is a landmark of the first.
    """
    view = SummaryRanks()
    rows: Any = view.fit_transform(request.items)
    ranks = rows.batch.values
    weights = (np.ptp(ranks, axis=0) > 1e-3) * 1.0
    if request.relevance is not None:
        weights *= request.relevance(ranks)
    whole = LandmarkKernel(weights, n_landmarks=MOST_LANDMARKS if exact else _FEW_LANDMARKS)
    trends = LandmarkKernel(weights * view.trend_columns, n_landmarks=_FEW_LANDMARKS)
    return [
        Member([view], encoder, shared=1, trial=name)
        for name, encoder in (("summaries", whole), ("trends", trends))
        if encoder.weights.any()
    ]
