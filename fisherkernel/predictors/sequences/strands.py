"""Whether the direction in which DNA is written tells anything about its targets.

Two small models are tried on a sample: one on k-mer counts that are pooled over both strands, and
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
from .sites import complement, kmer_numbers

_MOST_ITEMS = 1000
# The length of a k-mer, and the most stretches of an item in which it is counted separately.
_KMERS = [(3, 1), (5, 1), (6, 1), (1, 256), (2, 64), (3, 8)]
# The gain must be this many of its standard errors, and this fraction of the targets' variance.
_BEYOND_CHANCE, _LEAST_GAIN = 3.0, 0.02


def strands_of(data: TrainingSet) -> Strands:
    """The setting of `strands` that suits these items."""
    sample = data.sample(_MOST_ITEMS)
    direction_matters = partial(_direction_matters, replace(sample, items=None))
    with numbered(sample.positions):
        return "one" if sample.items.in_one_place(direction_matters) else "both"


def _direction_matters(data: TrainingSet, items: Items) -> bool:
    forward = Alphabet.named("dna").pack(items)
    backward = _reverse_complement(forward)
    one_strand, pooled = [], []
    for length, places in _KMERS:
        places = min(places, int(np.diff(forward.offsets).min()))
        counts = _kmer_counts(forward, length, places)
        one_strand.append(counts)
        pooled.append(counts + _kmer_counts(backward, length, places))
    targets = data.targets / (1 if data.classifies else data.targets.std(axis=0) + 1e-300)
    errors = [_held_out_errors(blocks, targets, data) for blocks in (pooled, one_strand)]
    gains = np.bincount(data.groups, errors[0] - errors[1])[np.unique(data.groups)]
    variance = data.weights @ ((targets - np.average(targets, 0, data.weights)) ** 2).sum(axis=1)
    chance = _BEYOND_CHANCE * gains.std() * np.sqrt(len(gains))
    return bool(gains.sum() > max(chance, _LEAST_GAIN * variance))


def _reverse_complement(batch: Batch) -> Batch:
    lasts = np.repeat(batch.offsets[1:] - 1, batch.sequence_lengths)
    return batch.with_values(complement(batch.values[lasts - batch.positions()]))


def _kmer_counts(batch: Batch, length: int, n_places: int) -> Array:
    positions, lengths = batch.positions(), batch.sequence_lengths
    places = positions * n_places // np.repeat(lengths, lengths)
    kmers, whole = kmer_numbers((np.roll(batch.values, lag) for lag in range(length)), 4)
    rows = np.flatnonzero(whole & (positions >= length - 1))
    size = n_places * 4**length
    cells = span_of(batch.bounds, rows) * size + places[rows] * 4**length + kmers[rows]
    return np.bincount(cells, minlength=batch.n_items * size).reshape(-1, size).astype(np.float32)


def _held_out_errors(blocks: list[Array], targets: Array, data: TrainingSet) -> Array:
    roots = (unit_rows(np.sqrt(block)) for block in blocks)
    centred = (block - block.mean(axis=0) for block in roots)
    features = np.hstack([block / (np.linalg.norm(block) + 1e-6) for block in centred])
    fit = fit_ridge(features, targets, data.weights, data.groups, shared=data.classifies)
    return data.weights * ((targets - fit.predictions.held_out) ** 2).sum(axis=1)
