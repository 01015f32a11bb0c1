"""Transformers from items to items, for use ahead of a model in a Pipeline."""

from .rescaled import Averaged, RunningSum, Spectrum
from .rows import RowTransformer
from .series import (
    ChannelSubset,
    DelayEmbedding,
    Differences,
    RankNormalizer,
    Standardizer,
    TimeChannel,
)
from .symbols import BothStrands

__all__ = [
    "Averaged",
    "BothStrands",
    "ChannelSubset",
    "DelayEmbedding",
    "Differences",
    "RankNormalizer",
    "RowTransformer",
    "RunningSum",
    "Spectrum",
    "Standardizer",
    "TimeChannel",
]
