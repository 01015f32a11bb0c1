"""How well two proteins align: BLOSUM62 with gaps of 11 and 1, summed over all local alignments."""

from functools import cache

import numpy as np

from ..._utils.types import Array
from ...data.alphabet import Alphabet
from ...data.batch import Batch
from ...recursions.profile.alignment import log_partitions

_ORDER = "ARNDCQEGHILKMFPSTWYV"
_BLOSUM62 = """
 4
-1  5
-2  0  6
-2 -2  1  6
 0 -3 -3 -3  9
-1  1  0  0 -3  5
-1  0  0  2 -4  2  5
 0 -2  0 -1 -3 -2 -2  6
-2  0  1 -1 -3  0  0 -2  8
-1 -3 -3 -3 -1 -3 -3 -4 -3  4
-1 -2 -3 -4 -1 -2 -3 -4 -3  2  4
-1  2  0 -1 -3  1  1 -2 -1 -3 -2  5
-1 -1 -2 -3 -1  0 -2 -3 -2  1  2 -1  5
-2 -3 -3 -3 -2 -3 -3 -3 -1  0  0 -3  0  6
-1 -2 -2 -1 -3 -1 -1 -2 -2 -3 -3 -1 -2 -4  7
 1 -1  1  0 -1  0  0  0 -1 -2 -2  0 -1 -2 -1  4
 0 -1  0 -1 -1 -1 -1 -2 -2 -1 -1 -1 -1 -2 -1  1  5
-3 -3 -4 -4 -2 -2 -3 -2 -2 -3 -2 -3 -1  1 -4 -3 -2 11
-2 -2 -2 -3 -2 -1 -2 -3  2 -1 -1 -2 -1  3 -3 -2 -2  2  7
 0 -3 -3 -3 -1 -2 -2 -3 -3  3  1 -2  1 -1 -2 -2  0 -3 -1  4
"""
_GAP_COSTS = np.array([11, 1])


@cache
def substitution_scores() -> Array:
    """BLOSUM62 by the protein alphabet's codes. An ambiguous one has the mean of its residues."""
    alphabet = Alphabet.named("protein")
    lower = np.zeros((20, 20))
    lower[np.tril_indices(20)] = np.array(_BLOSUM62.split(), float)
    meanings = np.vstack([np.eye(20), alphabet.membership()])
    weights = (meanings / meanings.sum(axis=1)[:, None])[:, [*map(alphabet.symbols.index, _ORDER)]]
    return weights @ (lower + np.tril(lower, -1).T) @ weights.T


def alignment_scores(queries: Batch, subjects: Batch, beta: float) -> Array:
    """log Σ exp(β · score) over the local alignments of each query with each subject."""
    opening, extension = np.exp(-beta * _GAP_COSTS).tolist()
    odds = np.exp(beta * substitution_scores())
    return log_partitions(odds, (opening, extension), queries, subjects)


def self_scores(sequences: Batch, beta: float) -> Array:
    """β · the score of each sequence beside itself: nearly all of that sum, in linear time."""
    diagonal = np.maximum(np.diag(substitution_scores()), 1)[sequences.values]
    return beta * np.add.reduceat(diagonal, sequences.bounds[:-1])
