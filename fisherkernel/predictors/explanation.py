"""A decision split over parameter blocks, states, steps and channels."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._utils.types import Array
from ..data.collection import Items
from .ensemble import FisherEnsemble


@dataclass
class Explanation:
    """Four ways to split `decision − baseline`; each adds up to it.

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
    channels : dict
        The contribution of each channel, under its name in the table or else as x0, x1 and so on.
        A covariance is shared between its two. What belongs to none, such as transitions and the
        length, is under "(no channel)". Empty for symbols, pictures and sounds.
    """

    target: Any
    decision: float
    baseline: float
    blocks: dict[str, float]
    states: list[Array]
    steps: Array
    channels: dict[str, float] = field(default_factory=dict)


class LinearDecision(NamedTuple):
    """baseline + coef · features, for one class or target."""

    coef: Array
    baseline: float
    target: Any


def explain(
    ensemble: FisherEnsemble,
    item: Items,
    features: Array,
    decision: LinearDecision,
    channel_names: list[str],
) -> Explanation:
    """`features` are those of the one item in `item`."""
    coef, baseline, target = decision
    parts = coef * features
    names, groups = ensemble.column_layout()
    blocks = {name: float(parts[names == name].sum()) for name in dict.fromkeys(names)}
    states = [np.bincount(groups[columns], parts[columns]) for columns in ensemble.columns]
    steps = ensemble.step_contributions(item, coef)
    channels = _by_channel(ensemble, parts, channel_names)
    total = baseline + sum(blocks.values())
    return Explanation(target, total, baseline, blocks, states, steps, channels)


def _by_channel(ensemble: FisherEnsemble, parts: Array, names: list[str]) -> dict[str, float]:
    pairs = ensemble.column_channels()
    if pairs.max() < 0:
        return {}
    count = ensemble.n_channels_ or max(pairs.max() + 1, len(names))
    none, *each = np.bincount(pairs.ravel() + 1, np.tile(parts / 2, 2), count + 1).tolist()
    names = names if len(names) == count else [f"x{index}" for index in range(count)]
    return dict(zip(names, each, strict=True)) | {"(no channel)": none}
