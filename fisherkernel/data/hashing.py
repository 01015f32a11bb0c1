"""Hashes that are the same in every process and every release: saved models depend on them."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from .._utils.types import Array


def hash_tokens(tokens: Iterable[object]) -> Array:
    texts = (str(token).encode("utf-8", "surrogatepass") for token in tokens)
    return np.frombuffer(b"".join(blake2b(text, digest_size=8).digest() for text in texts), "<u8")


def scrambled(values: Array) -> Array:
    """The finaliser of SplitMix64, after which each bit depends on all."""
    values = (values ^ (values >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> 27)) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> 31)


def hash_stretches(hashes: Array, lags: Iterable[int]) -> Array:
    """At each row, one hash of those at these lags. The first rows wrap around."""
    total = np.zeros(len(hashes), np.uint64)
    for lag in lags:
        total = total * np.uint64(0x9E3779B97F4A7C15) + np.roll(hashes, lag)
    return scrambled(total)
