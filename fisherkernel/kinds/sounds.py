"""The default ensemble for sound files: that of series, on their MFCCs."""

from dataclasses import replace

import numpy as np

from .._utils.types import Array
from ..audio import MFCC
from ..audio.sounds import first_channel
from ..data.collection import Items, LazyItems
from ..duplicates import fingerprints as prints
from ..encoders.limits import ChannelLimits
from ..views import ChannelSubset
from .members import Member, behind, in_turns
from .request import Request
from .series import series_members

# For two sets of members: how many of the first coefficients they read, and their share. The first
# few give the spectrum's outline, which differs least between voices and microphones.
DETAILS = {8: 0.75, 13: 0.25}
# In the further ranges sounds are often single tones, whose later coefficients swing with the
# slightest change of pitch.
FURTHER_DETAILS = {4: 0.6, 10: 0.4}
# The least and the most share of a range of ultrasound or of very low sounds, beside the 1 of the
# range of speech.
FURTHER_RANGE = 0.1, 2.0
_SAMPLED_ITEMS = 256


def sound_members(request: Request) -> list[Member]:
    """The second view packs the series, so that all the members share one reading of a file."""
    edges = MFCC().fit(request.items).band_edges_
    assert edges is not None
    width = max(DETAILS)
    # Tuples, since members share a view by the hash of its settings.
    mfcc = MFCC(width * len(edges), band_edges=tuple(map(tuple, edges.tolist())))
    packing = ChannelSubset(range(mfcc.n_coefficients), time_axis="first")
    series, families = packing.fit_transform(mfcc.fit_transform(request.items)), []
    for channels, share in _channel_sets(series, len(edges), width):
        subset = ChannelSubset(channels)
        count = max(round(share * request.n_members), 1)
        members = series_members(
            request._replace(items=subset.fit_transform(series), n_members=count)
        )
        views, total = [mfcc, packing, subset], sum(member.weight for member in members)
        members = [replace(member, weight=share * member.weight / total) for member in members]
        families.append([behind(views, member) for member in members])
    return in_turns(families)[: request.n_members]


def sound_limits(items: Items) -> list[Member]:
    """The other members hear neither the recording's level nor its quiet ends."""
    # Three coefficients hold the loudness of each range.
    loudness = MFCC(3, trim=None, keep_gain=True, clip_clicks=False)
    return [Member([loudness], ChannelLimits(), sparse=True)]


def _channel_sets(series: Items, n_ranges: int, width: int) -> list[tuple[range, float]]:
    """The channels of each set of members, with its share. Each range has `width` channels."""
    by_range = []
    for index, range_share in enumerate(_range_shares(series, n_ranges).tolist()):
        first, details = index * width, FURTHER_DETAILS if index else DETAILS
        by_range.append([
            (range(first, first + size), range_share * share) for size, share in details.items()
        ])  # fmt: skip
    return in_turns(by_range)


def _range_shares(series: Items, n_ranges: int) -> Array:
    """In proportion to the variance, so that a range in which little happens takes little."""
    chosen = np.random.default_rng(0).permutation(len(series))[:_SAMPLED_ITEMS]
    frames = np.concatenate([series[index] for index in chosen])
    # Without each range's loudness, which moves with the file's peak even if the range is steady.
    speech, *further = frames.var(axis=0).reshape(n_ranges, -1)[:, 1:].sum(axis=1) + 1e-12
    shares = np.r_[1, np.clip(np.array(further) / speech, *FURTHER_RANGE)]
    return shares / shares.sum()


def sound_fingerprints(items: Items) -> prints.Fingerprints:
    """From the samples, so that clips which overlap are found wherever they were cut."""
    return prints.of_series(LazyItems(first_channel, items.local("A model of sounds")))
