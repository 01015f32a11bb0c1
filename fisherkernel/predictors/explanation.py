"""A decision split over parameter blocks, states and steps."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.types import Array
from ..data.collection import Items, item_length
from ..encoders.vector import FisherVector
from ..models.columns import short_name
from .members import Member


@dataclass
class Explanation:
    """Three ways to split `decision − baseline`; each adds up to it.

    Attributes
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


def explain(ensemble: Any, item: Any, coef: Array, baseline: float, target: Any) -> Explanation:
    blocks: dict[str, float] = {}
    states, steps = [], []
    items = ensemble._read([item])
    for member, columns in zip(ensemble.members_, ensemble._columns(), strict=True):
        viewed = [member.viewed(items)[0]]
        weights = coef[columns] * ensemble.scale_[columns]
        features = member.encoder.transform(viewed)[0].astype(np.float64)
        parts = weights * (features - ensemble.mean_[columns])
        names, groups = _layout(member.encoder, len(parts))
        for name in dict.fromkeys(names):
            blocks[name] = blocks.get(name, 0.0) + float(parts[names == name].sum())
        states.append(np.bincount(groups, parts))
        steps.append(_by_step(member, viewed, weights, features, parts.sum()))
    if len({len(part) for part in steps}) > 1:
        raise ValueError(
            "The members' views give the item different lengths, so steps do not align."
        )
    decision = baseline + sum(blocks.values())
    return Explanation(target, decision, baseline, blocks, states, np.sum(steps, axis=0))


def _layout(encoder: Any, n_columns: int) -> tuple[Array, Array]:
    """Each column's block and state."""
    if not isinstance(encoder, FisherVector):
        return np.full(n_columns, type(encoder).__name__, object), np.zeros(n_columns, int)
    columns = encoder.columns_
    names = np.repeat(np.array([short_name(name) for name in columns.masks], object), columns.sizes)
    groups = columns.flatten(encoder.model_._groups())
    return names, np.where(groups < 0, groups.max() + 1, groups)


def _by_step(member: Member, viewed: Items, weights: Array, features: Array, total: float) -> Array:
    """The part that is linear in the score goes to its steps, and the rest to all steps alike."""
    length = max(item_length(viewed[0]), 1)
    steps = (
        _linear_part(member.encoder, viewed, weights, features) if item_length(viewed[0]) else None
    )
    steps = np.zeros(length) if steps is None else steps
    steps = steps + (total - steps.sum()) / length
    for view in reversed(member.views):
        steps = view.fold_steps(steps) if hasattr(view, "fold_steps") else steps
    return steps


def _linear_part(encoder: Any, viewed: Items, weights: Array, features: Array) -> Array | None:
    if type(encoder) is not FisherVector:
        return None
    white = encoder.information_.whiten(encoder._measure(viewed))[0]
    # φ_j = g_j u_j, with the gain g held at this item's value. A power below 1 makes g huge where
    # u is near 0, so there it is taken at the item's typical |u|.
    gains = np.divide(features, white, out=np.zeros(len(white)), where=white != 0)
    typical = np.sqrt(np.mean(white**2)) or 1.0
    gains *= np.minimum(np.abs(white) / typical, 1) ** max(1 - encoder.power, 0)
    direction = encoder.information_.pull_back(weights * gains)
    if encoder.length_norm:
        direction /= item_length(viewed[0])
    return encoder.model_._step_contributions(viewed[0], encoder.columns_.unflatten(direction))
