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
        The contribution of each parameter block, over all members. "length" is that of the
        item's length.
    states : list of ndarray
        For each member, the contribution of each state, component or match column. Parameters
        that all states share come last.
    steps : ndarray
        The contribution of each time step, residue or descriptor.
    channels : dict
        The contribution of each channel, under its name in the table or else as x0, x1 and so on.
        A covariance is shared between its two. What belongs to none, such as transitions, is
        under "(no channel)". So is the length, unless it is the largest block: then it is
        "(length)". Empty for symbols, pictures and sounds. An `Episode` also has each covariate
        under its name, "(times)" and "(events)".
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
    # The part of each feature that comes from the item's length.
    from_length: Array | float = 0.0


def explain(
    ensemble: FisherEnsemble,
    item: Items,
    features: Array,
    decision: LinearDecision,
    channel_names: list[str],
) -> Explanation:
    """`features` are those of the one item in `item`."""
    coef, baseline, target, from_length = decision
    parts = coef * features
    names, groups = ensemble.column_layout()
    states = [np.bincount(groups[columns], parts[columns]) for columns in ensemble.columns]
    steps = ensemble.step_contributions(item, coef)
    of_length = np.where(names == "length", parts, coef * from_length)
    others = parts - of_length
    blocks = {name: float(others[names == name].sum()) for name in dict.fromkeys(names)}
    if of_length.any():
        blocks["length"] = float(of_length.sum())
    is_decisive = of_length.any() and max(blocks, key=lambda name: abs(blocks[name])) == "length"
    placed = ensemble.channel_contributions(item, coef)
    channels = _by_channel(ensemble, others if is_decisive else parts, placed, channel_names)
    if channels and is_decisive:
        channels["(length)"] = blocks["length"]
    total = baseline + sum(blocks.values())
    return Explanation(target, total, baseline, blocks, states, steps, channels)


def numbered_channels(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def _by_channel(
    ensemble: FisherEnsemble, parts: Array, placed: Array, names: list[str]
) -> dict[str, float]:
    """`placed` is what the channels add through columns that belong to no single one."""
    pairs = ensemble.column_channels()
    if pairs.max() < 0 and not len(placed):
        return {}
    count = max(ensemble.n_channels_ or 0, pairs.max() + 1, len(placed), len(names))
    totals = np.bincount(pairs.ravel() + 1, np.tile(parts / 2, 2), count + 1)
    totals[: len(placed) + 1] += np.r_[-placed.sum(), placed]
    none, *each = totals.tolist()
    names = names if len(names) == count else numbered_channels(count)
    return dict(zip(names, each, strict=True)) | {"(no channel)": none}
