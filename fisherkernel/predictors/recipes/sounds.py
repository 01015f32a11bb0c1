"""The default ensemble for sound files: that of series, on their MFCCs."""

from dataclasses import replace

from ...audio import MFCC
from ...audio.sounds import first_channel
from ...data.collection import Items, LazyItems
from ...encoders.limits import ChannelLimits
from ...views import ChannelSubset
from ..copies import fingerprints as prints
from ..members import Member, behind, in_turns
from .request import Request
from .series import series_members

# For two sets of members: how many of the first coefficients they read, and their share. The first
# few give the spectrum's outline, which differs least between voices and microphones.
DETAILS = {8: 0.75, 13: 0.25}


def sound_members(request: Request) -> list[Member]:
    """The second view packs the series, so that all the members share one reading of a file."""
    mfcc = MFCC(max(DETAILS))
    packing = ChannelSubset(range(max(DETAILS)), time_axis="first")
    series, families = packing.fit_transform(mfcc.fit_transform(request.items)), []
    for size, share in DETAILS.items():
        subset, count = ChannelSubset(range(size)), max(round(share * request.n_members), 1)
        members = series_members(
            request._replace(items=subset.fit_transform(series), n_members=count)
        )
        views, total = [mfcc, packing, subset], sum(own.weight for own in members)
        families.append(
            [behind(views, replace(m, weight=share * m.weight / total)) for m in members]
        )
    return in_turns(families)[: request.n_members]


def sound_limits(items: Items) -> list[Member]:
    """The other members hear neither the recording's level nor its quiet ends."""
    return [Member([MFCC(1, trim=None, keep_gain=True)], ChannelLimits(), sparse=True)]


def sound_fingerprints(items: Items) -> prints.Fingerprints:
    """From the samples, so that clips which overlap are found wherever they were cut."""
    return prints.of_series(LazyItems(first_channel, items.local("A model of sounds")))
