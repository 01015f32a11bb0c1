"""A decision split over parameter blocks, states and steps."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.types import Array
from ..data.collection import Items
from .ensemble import FisherEnsemble


@dataclass
class Explanation:
    """Three ways to split `decision − baseline`; each adds up to it.

    Parameters
    ----------
    target : label or int
        The class, or the index of the regression target, that is explained.
    decision : float
        The item's decision value or prediction.
    baseline : float
        The decision for the mean training item.
    blocks : dict
        The contribution of each parameter block, over all members.
    states : list of ndarray
        For each member, the contribution of each state, component or match column. Parameters
        that all states share come last.
    steps : ndarray
        The contribution of each time step, residue or descriptor.
    """

    target: Any
    decision: float
    baseline: float
    blocks: dict[str, float]
    states: list[Array]
    steps: Array


def explain(
    ensemble: FisherEnsemble,
    item: Items,
    features: Array,
    coef: Array,
    baseline: float,
    target: Any,
) -> Explanation:
    """`features` are those of the one item in `item`."""
    parts, (names, groups) = coef * features, ensemble.column_layout()
    blocks = {name: float(parts[names == name].sum()) for name in dict.fromkeys(names)}
    states = [np.bincount(groups[own], parts[own]) for own in ensemble.columns]
    steps = ensemble.step_contributions(item, coef)
    return Explanation(target, baseline + sum(blocks.values()), baseline, blocks, states, steps)
