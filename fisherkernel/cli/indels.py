"""Windows of one length for the two alleles of an insertion or deletion.

A model's decision depends on a sequence's length, since a site weighs less among more bases.
Cutting the longer window down would push intact sites out of it. So the shorter one is lengthened
instead, at an end, with random bases like those of the genome around it.
"""

import zlib
from typing import NamedTuple

import numpy as np

from .._utils.types import Array

_BASES = "ACGT"
# Draws of the random bases.
_DRAWS = 10


class Comparison(NamedTuple):
    """Each allele's windows, as a row for each draw and a column for each part of a long allele."""

    reference: list[list[str]]
    alternative: list[list[str]]


def at_one_length(reference: str, alternative: str, surroundings: str, width: int) -> Comparison:
    """`width` is the length of sequence that the model is used to."""
    shorter, longer = sorted([reference, alternative], key=len)
    parts = _parts(longer, max(len(shorter), width), width)
    missing = len(parts[0]) - len(shorter)
    # Seeded by the variant, so that its effect does not depend on the other lines of the file.
    rng = np.random.default_rng(zlib.crc32(longer.encode()))
    fillers = iter(_random_bases(surroundings, _DRAWS * len(parts), missing, rng))
    # A model may care where a site lies, so the draws keep each flank in its place in turn.
    padded = [
        [shorter + next(fillers) if draw % 2 else next(fillers) + shorter for _ in parts]
        for draw in range(_DRAWS)
    ]
    if len(reference) < len(alternative):
        return Comparison(padded, [parts])
    return Comparison([parts], padded)


def compared(reference: Array, alternative: Array) -> tuple[Array, Array]:
    """One decision for each allele and output, from the decisions (draws, parts, outputs).

    A site may raise a decision or lower it. So the alleles' highest parts are compared, or their
    lowest if those differ more. Both have as many parts, so chance favours neither.
    """
    highest = _beyond_chance(reference.max(axis=1), alternative.max(axis=1))
    lowest = _beyond_chance(reference.min(axis=1), alternative.min(axis=1))
    takes_highest = abs(highest[1] - highest[0]) >= abs(lowest[1] - lowest[0])
    before, after = np.where(takes_highest, highest, lowest)
    return before, after


def _beyond_chance(reference: Array, alternative: Array) -> Array:
    """(2, outputs), from (draws, outputs).

    Any bases move a decision a little, as the draws show. So of the values within one standard
    deviation of their mean, the padded allele gets the one that is nearest to the other allele's.
    """
    before, after = reference.mean(axis=0), alternative.mean(axis=0)
    before_spread, after_spread = reference.std(axis=0), alternative.std(axis=0)
    return np.array([
        np.clip(after, before - before_spread, before + before_spread),
        np.clip(before, after - after_spread, after + after_spread),
    ])  # fmt: skip


def _parts(window: str, end: int, width: int) -> list[str]:
    """In a long window one site is lost. Each part keeps both ends, and a stretch from between."""
    if len(window) <= 2 * end + width:
        return [window]
    # The stretches overlap each other and the ends by half, so that no site is cut in every part.
    half = max(width // 2, 1)
    first, last = end - half, len(window) - end + half - width
    starts = np.linspace(first, last, 1 + -(-(last - first) // half)).astype(int)
    return [window[:end] + window[start : start + width] + window[-end:] for start in starts]


def _random_bases(model: str, count: int, length: int, rng: np.random.Generator) -> list[str]:
    """From a first-order Markov chain, since real DNA shuns some pairs of bases, such as CG."""
    codes = np.array([_BASES.find(base) for base in model], int)
    is_known = (codes[:-1] >= 0) & (codes[1:] >= 0)
    pairs = np.bincount((4 * codes[:-1] + codes[1:])[is_known], minlength=16).reshape(4, 4) + 1
    thresholds = (pairs.cumsum(axis=1) / pairs.sum(axis=1, keepdims=True))[:, :-1]
    chains = np.empty((count, length), int)
    chains[:, 0] = rng.choice(4, count, p=pairs.sum(axis=1) / pairs.sum())
    for step in range(1, length):
        chains[:, step] = (rng.random((count, 1)) > thresholds[chains[:, step - 1]]).sum(axis=1)
    return ["".join(chain) for chain in np.array(list(_BASES))[chains]]
