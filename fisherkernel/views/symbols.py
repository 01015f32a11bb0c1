"""Views of symbol sequences."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from .._utils.types import Array
from ..data.alphabet import Alphabet
from ..data.batch import Recordings, parts_of
from ..data.collection import as_items, load

_COMPLEMENT = str.maketrans("ACGTURYKMBDHVacgturykmbdhv", "TGCAAYRMKVHDBtgcaayrmkvhdb")


class BothStrands(TransformerMixin, BaseEstimator):
    """Pair each DNA sequence with its reverse complement, so that both give the same score.

    Examples
    --------
    >>> BothStrands().fit_transform(["AACGN"])
    [Recordings(['AACGN', 'NCGTT'])]
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """There is nothing to learn."""
        return self

    def transform(self, X: Any) -> list[Recordings]:
        items = load(as_items(X))
        Alphabet.named("dna").pack(items)
        paired = []
        for item in items:
            forward = [part if isinstance(part, str) else "".join(part) for part in parts_of(item)]
            backward = [part.translate(_COMPLEMENT)[::-1] for part in reversed(forward)]
            paired.append(Recordings(forward + backward))
        return paired

    def fold_steps(self, values: Array) -> Array:
        """Values for the steps of both strands, added up at each position of the original."""
        forward, backward = np.split(values, 2)
        return forward + backward[::-1]
