"""Whether the direction in which DNA is written tells anything about its targets.

Two small models are tried on a sample: one on word counts that are pooled over both strands, and
one on the counts of the strand as given. Direction matters if it lowers the held-out error.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from ..._utils.types import Array
from ...data.alphabet import Alphabet
from ...data.batch import Batch, span_of
from ...data.collection import Items, numbered
from ...encoders.base import unit_rows
from ...kinds.base import Strands
from ..linear.ridge import fit_ridge
from ..training import TrainingSet

_MOST_ITEMS = 1000
# The length of a word, and the most stretches of an item in which it is counted separately.
_WORDS = [(3, 1), (5, 1), (6, 1), (1, 256), (2, 64), (3, 8)]
# The gain must be this many of its standard errors, and this share of the targets' variance.
_BEYOND_CHANCE, _LEAST_GAIN = 3.0, 0.02


def strands_of(data: TrainingSet) -> Strands:
    """The setting of `strands` that suits these items."""
    sample = data.sample(_MOST_ITEMS)
    with numbered(sample.positions):
        matters = sample.items.in_one_place(
            partial(_direction_matters, replace(sample, items=None))
        )
    return "one" if matters else "both"


def _direction_matters(data: TrainingSet, items: Items) -> bool:
    forward = Alphabet.named("dna").pack(items)
    backward = _reverse_complement(forward)
    given, pooled = [], []
    for length, places in _WORDS:
        places = min(places, int(np.diff(forward.offsets).min()))
        counts = _word_counts(forward, length, places)
        given.append(counts)
        pooled.append(counts + _word_counts(backward, length, places))
    targets = data.targets / (1 if data.classifies else data.targets.std(axis=0) + 1e-300)
    errors = [_held_out_errors(blocks, targets, data) for blocks in (pooled, given)]
    gains = np.bincount(data.groups, errors[0] - errors[1])[np.unique(data.groups)]
    variance = data.weights @ ((targets - np.average(targets, 0, data.weights)) ** 2).sum(axis=1)
    chance = _BEYOND_CHANCE * gains.std() * np.sqrt(len(gains))
    return bool(gains.sum() > max(chance, _LEAST_GAIN * variance))


def _reverse_complement(batch: Batch) -> Batch:
    """In the order A, C, G, T, the complement of the code c is 3 − c."""
    lengths = np.diff(batch.offsets)
    codes = batch.values[np.repeat(batch.offsets[1:] - 1, lengths) - batch.positions()]
    return batch.with_values(np.where(codes < 4, 3 - codes, codes))


def _word_counts(batch: Batch, length: int, n_places: int) -> Array:
    positions, lengths = batch.positions(), np.diff(batch.offsets)
    words, whole = positions * n_places // np.repeat(lengths, lengths), positions >= length - 1
    for lag in range(length):
        codes = np.roll(batch.values, lag)
        words, whole = 4 * words + codes, whole & (codes < 4)
    rows, size = np.flatnonzero(whole), n_places * 4**length
    cells = span_of(batch.bounds, rows) * size + words[rows]
    return np.bincount(cells, minlength=batch.n_items * size).reshape(-1, size).astype(np.float32)


def _held_out_errors(blocks: list[Array], targets: Array, data: TrainingSet) -> Array:
    centred = [(own := unit_rows(np.sqrt(block))) - own.mean(axis=0) for block in blocks]
    features = np.hstack([own / (np.linalg.norm(own) + 1e-6) for own in centred])
    fit = fit_ridge(features, targets, data.weights, data.groups, shared=data.classifies)
    return data.weights * ((targets - fit.predictions.held_out) ** 2).sum(axis=1)
