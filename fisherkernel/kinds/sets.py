"""The default encoders for pictures and for sets of descriptors."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from .._utils.types import Seed
from ..audio import MFCC
from ..data.collection import Items, LazyItems, item_length
from ..duplicates import fingerprints as prints
from ..encoders.limits import ChannelLimits
from ..encoders.vector import FisherVector
from ..image import DenseSIFT, GridCells
from ..image.colours import LocalColours, load_colours
from ..models.gmm import GMM
from ..views import RowTransformer
from .detection import holds_pictures, holds_sounds
from .members import Member, behind
from .request import Request
from .spikes import despiked

# The components of each member's mixture.
PICTURES, COLOURS, DESCRIPTORS = [64], [16], [4, 16, 64]
# Their shares of the kernel, beside 1 for each other member.
COLOUR_SHARE, LEVELS_SHARE = 0.5, 0.1
_INSPECTED_PICTURES = 64
# A mixture with fewer descriptors to a component fits the training items' own noise.
_ROWS_PER_COMPONENT = 500


def _count_rows(sets: Items) -> int:
    """An estimate, from a few of the sets."""
    chosen = np.unique(np.linspace(0, len(sets) - 1, 8).astype(int)).tolist()
    return int(np.mean([item_length(sets[index]) for index in chosen]) * len(sets))


def picture_views(pictures: Items, seed: Seed) -> tuple[list[Any], int]:
    """Dense SIFT and its principal components, and about how many descriptors they give."""
    sift = DenseSIFT(coordinates=True)
    n_rows = _count_rows(sift.transform(pictures))
    size = int(np.clip(n_rows // 16, 1, 64))
    return [sift, RowTransformer(PCA(size), passthrough=2, random_state=seed)], n_rows


def picture_members(request: Request) -> list[Member]:
    views, n_rows = picture_views(request.items, request.seed)
    members = [Member(views, _improved_vector(n, request.seed)) for n in _sizes(PICTURES, n_rows)]
    if _has_colour(request.items):
        (size,) = _sizes(COLOURS, _count_rows(LocalColours().transform(request.items)))
        members.append(Member([LocalColours()], _improved_vector(size, request.seed), COLOUR_SHARE))
    return members[: request.n_members]


def picture_limits(items: Items) -> list[Member]:
    """SIFT sees neither brightness nor contrast."""
    return [Member([LocalColours(clip_hot_pixels=False)], ChannelLimits(), sparse=True)]


def _has_colour(pictures: Items) -> bool:
    small = LazyItems(partial(load_colours, max_side=32), pictures)
    chosen = np.random.default_rng(0).permutation(len(pictures))[:_INSPECTED_PICTURES]
    return any(np.ptp(small[index], axis=2).max() > 0.01 for index in chosen.tolist())


def descriptor_members(request: Request) -> list[Member]:
    views, sets = _as_sets(request.items)
    sizes = _sizes(DESCRIPTORS[-request.n_members :], _count_rows(sets))
    members = [Member([], _improved_vector(size, request.seed)) for size in sizes]
    members = [*members, replace(request.levels(), weight=LEVELS_SHARE)][: request.n_members]
    return [behind(views, member) for member in despiked(members, sets, request, ordered=False)]


def descriptor_limits(items: Items) -> list[Member]:
    return [Member(_as_sets(items)[0], ChannelLimits(), sparse=True)]


def descriptor_rows(items: Items) -> Items:
    return _as_sets(items)[1]


def descriptor_fingerprints(items: Items) -> prints.Fingerprints:
    return prints.of_descriptors(descriptor_rows(items))


def _as_sets(items: Items) -> tuple[list[Any], Items]:
    """The view that feature maps need, if the items are such, and the sets of descriptors."""
    if items.peek(lambda item: getattr(item, "ndim", 0)) != 3:
        return [], items
    return [GridCells()], GridCells().transform(items)


def views_ahead_of_a_model(items: Items, kind: str) -> list[Any]:
    """What turns pictures, sounds or feature maps into the rows that a given model reads."""
    if kind == "sound" or (kind == "auto" and holds_sounds(items)):
        return [MFCC()]
    if kind == "images" or (kind == "auto" and holds_pictures(items)):
        return picture_views(items, None)[0]
    return _as_sets(items)[0] if kind == "descriptors" else []


def _sizes(wanted: list[int], n_rows: int) -> list[int]:
    return sorted({min(size, max(n_rows // _ROWS_PER_COMPONENT, 1)) for size in wanted})


def _improved_vector(n_components: int, seed: Seed) -> FisherVector:
    model = GMM(n_components, max_iter=30, random_state=seed)
    return FisherVector(model, information="analytic", length_norm=True, power=0.5, norm="l2")
