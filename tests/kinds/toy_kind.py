"""A whole kind of item in one file: outlines, which are closed polygons."""

from dataclasses import dataclass

import numpy as np

from fisherkernel import HMM, FisherVector
from fisherkernel.data.batch import Packed
from fisherkernel.data.numeric import pack_series
from fisherkernel.duplicates.fingerprints import of_series
from fisherkernel.kinds.base import Kind
from fisherkernel.kinds.members import Member


@dataclass
class Outline:
    corners: np.ndarray


def radii(outline):
    return np.linalg.norm(outline.corners - outline.corners.mean(axis=0), axis=1)


class Outlines(Kind):
    name = "outlines"
    n_members = 2

    def matches(self, items):
        return isinstance(items[0], Outline)

    def pack(self, items, n_channels, allow_nan):
        if isinstance(items, Packed):
            return items
        return pack_series(items.apply(radii), 1, np.float64, allow_nan=allow_nan)

    def fingerprints(self, items):
        return of_series(self.pack(items, None, False))

    def members(self, request):
        models = [HMM(n + 1, random_state=request.seed) for n in range(request.n_members)]
        return [Member([], FisherVector(model, norm=request.norm)) for model in models]
