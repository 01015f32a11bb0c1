"""Pictures: Fisher vectors of dense SIFT, and of local colours."""

import os
from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from .._utils.errors import input_error
from .._utils.types import Array, Seed
from ..data.collection import Items, LazyItems
from ..duplicates.fingerprints import Fingerprints, of_pictures
from ..encoders.limits import ChannelLimits
from ..image import DenseSIFT
from ..image.colours import LocalColours, load_colours
from ..image.pictures import SUFFIXES, count_pixels
from ..storage.bundles import PICKLES, SET_SUFFIXES
from ..views import RowTransformer
from .base import Kind, Request
from .descriptors import estimate_rows, mixture_vectors
from .detection import has_suffix
from .members import Member, with_summaries
from .plain import Baseline, summary_statistics

_SIFT_COMPONENTS, _COLOUR_COMPONENTS = 64, 16
# Beside the 1 of SIFT.
_COLOUR_WEIGHT = 0.5
_MOST_COLOURS = 4
_INSPECTED_PICTURES = 64


class Images(Kind):
    name = "images"
    as_given = True
    has_time_axis = False
    n_members = 2
    is_sequence = False
    unit = "pixels"

    def matches(self, items: Items) -> bool:
        item = items[0]
        if getattr(item, "ndim", 0) != 3:
            if has_suffix(item, (*SET_SUFFIXES, *PICKLES)):
                raise input_error(
                    "The items are paths of files of arrays. Load them with fisherkernel.io.read.",
                    "If each holds a set of descriptors, {kind=descriptors} reads them.",
                )
            is_file = isinstance(item, os.PathLike) or has_suffix(item, SUFFIXES)
            return is_file or hasattr(item, "getbands")
        if item.shape[2] > _MOST_COLOURS:
            raise input_error(
                f"Items of shape {item.shape} are no pictures, which have up to four colours last.",
                "For (H, W, C) feature maps, give {kind=descriptors}.",
            )
        return True

    def fingerprints(self, items: Items) -> Fingerprints:
        return of_pictures(items)

    def members(self, request: Request) -> list[Member]:
        views, n_rows = _sift_views(request.items, request.seed)
        (encoder,) = mixture_vectors([_SIFT_COMPONENTS], n_rows, request)
        members = [Member(views, encoder)]
        if request.n_members > 1 and _has_colour(request.items):
            n_rows = estimate_rows(LocalColours().transform(request.items))
            (encoder,) = mixture_vectors([_COLOUR_COMPONENTS], n_rows, request)
            members.append(Member([LocalColours()], encoder, _COLOUR_WEIGHT))
        if request.purpose == "novelty":
            return with_summaries(members, self.limits(request.items))
        return members

    def limits(self, items: Items) -> list[Member]:
        """SIFT sees neither brightness nor contrast."""
        return [Member([LocalColours(clip_hot_pixels=False)], ChannelLimits(), sparse=True)]

    def views(self, items: Items) -> list[Any]:
        return _sift_views(items, None)[0]

    def lengths(self, items: Items) -> Array:
        return np.array(list(items.apply(count_pixels)))

    def baseline(self, items: Items) -> Baseline:
        return Baseline("colour statistics", _colour_statistics)


def _colour_statistics(pictures: Items) -> Array:
    return summary_statistics(6, LocalColours().transform(pictures).in_memory())


def _sift_views(pictures: Items, seed: Seed) -> tuple[list[Any], int]:
    """Dense SIFT and its principal components, and about how many descriptors they give."""
    sift = DenseSIFT(coordinates=True)
    n_rows = estimate_rows(sift.transform(pictures))
    n_components = int(np.clip(n_rows // 16, 1, 64))
    return [sift, RowTransformer(PCA(n_components), passthrough=2, random_state=seed)], n_rows


def _has_colour(pictures: Items) -> bool:
    small = LazyItems(partial(load_colours, max_side=32), pictures)
    indices = np.random.default_rng(0).permutation(len(pictures))[:_INSPECTED_PICTURES]
    return any(np.ptp(small[index], axis=2).max() > 0.01 for index in indices.tolist())
