"""From a model's hooks, which see sequences, to results for whole items.

These are functions and not methods, so that they take no names from a plugin's own helpers.
"""

import copy
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from .._utils.types import Array, Item, Theta
from ..data.batch import are_bare, sequences_of, span_of
from ..data.collection import ItemError, Items, Listed, numbered
from .differences import in_single_precision, slopes

if TYPE_CHECKING:
    from .base import GenerativeModel


def require_finite(values: Array, problem: str) -> None:
    """Refuse the first item whose value, or row of values, is not finite."""
    faulty = np.nonzero(~np.isfinite(values))[0]
    if len(faulty):
        raise ItemError(faulty[0], problem)


def sequences_for(model: "GenerativeModel", items: Items) -> tuple[Items, Array]:
    """What the hooks take as items, and the position of the item that each belongs to."""
    whole = model.takes_collection or model.raw_items
    if whole or are_bare(items):
        return items, np.arange(len(items))
    sequences, firsts = sequences_of(items)
    return Listed(sequences), span_of(firsts, np.arange(len(sequences)))


def _summed(model: "GenerativeModel", hook: Callable[[Items], Theta], chunk: Items) -> Theta:
    if model.takes_collection:
        return hook(chunk)
    sequences, owners = sequences_for(model, chunk)
    with numbered(owners):
        blocks = hook(sequences)
    if len(sequences) == len(chunk):
        return blocks
    firsts = owners.searchsorted(np.arange(len(chunk)))
    return {name: np.add.reduceat(block, firsts) for name, block in blocks.items()}


def log_likelihoods(model: "GenerativeModel", chunk: Items) -> Array:
    def hook(sequences: Items) -> Theta:
        return {"total": np.asarray(model._log_likelihood_batch(model._prepare(sequences)))}

    return _summed(model, hook, chunk)["total"]


def scores(model: "GenerativeModel", chunk: Items) -> Theta:
    return _summed(model, lambda part: model._score_batch(model._prepare(part)), chunk)


def lengths(model: "GenerativeModel", chunk: Items) -> Array:
    return _summed(model, lambda part: {"total": model._item_length_batch(part)}, chunk)["total"]


def step_contributions(model: "GenerativeModel", item: Item, direction: Theta) -> Array | None:
    if model.takes_collection:
        return model._step_contributions(item, direction)
    sequences = model._prepare(sequences_for(model, Listed([item]))[0])
    parts = [model._step_contributions(sequence, direction) for sequence in sequences]
    known = [part for part in parts if part is not None]
    return np.concatenate(known) if len(known) == len(parts) else None


def difference_scores(model: "GenerativeModel", items: list[Item]) -> Theta:
    """`_score_batch`, from log-likelihoods alone."""
    base = np.asarray(model._log_likelihood_batch(items), np.float64)
    require_finite(base, "has no finite log-likelihood, so it has no score.")
    single = in_single_precision(base)
    blocks = {name: np.zeros((*block.shape, len(items))) for name, block in model.theta_.items()}
    for name in model.needed_blocks or model.theta_:
        for entry in np.argwhere(model.theta_[name] > -np.inf).tolist():
            index = tuple(entry)
            profile = partial(_profile, model, items, name, index)
            blocks[name][index] = slopes(profile, float(model.theta_[name][index]), base)
            failed = np.isnan(blocks[name][index])
            if single or failed.any():
                raise ItemError(
                    int(failed.argmax()),
                    f"has no accurate finite difference for {name}{entry or ''}. The "
                    "log-likelihood must be smooth there, and must be computed in float64 and "
                    "not in float32. Otherwise write _score.",
                )
    return {name: np.moveaxis(block, -1, 0) for name, block in blocks.items()}


def _profile(
    model: "GenerativeModel",
    items: list[Item],
    name: str,
    index: tuple[int, ...],
    value: float,
    rows: Array,
) -> Array:
    """Some items' log-likelihoods with one parameter changed; NaN if it may not go there."""
    twin = copy.copy(model)
    twin.theta_ = model.theta_ | {name: model.theta_[name].copy()}
    twin.theta_[name][index] = value
    try:
        return twin._log_likelihood_batch([items[row] for row in rows.tolist()])
    except (ValueError, ArithmeticError):
        return np.full(len(rows), np.nan)
