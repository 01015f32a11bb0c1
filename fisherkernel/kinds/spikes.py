"""What the default ensembles do about wild values, which may be faults or the signal."""

from dataclasses import replace

import numpy as np
from sklearn.base import clone

from .._utils.types import Array
from ..data.collection import Items
from ..views.spikes import Despiked, Extents, Spikes
from .base import Request
from .members import Member, behind

# Margins, as multiples of a channel's range. Descriptors are often sparse, with long tails.
_MARGIN, _WIDE_MARGIN = 1.5, 5.0
_BOUNDLESS = 1e300


def despiked(
    members: list[Member], rows: Items, request: Request, *, ordered: bool
) -> list[Member]:
    """The members behind a view that replaces wild values. `rows` are the items as they read them.

    Wild values that recur may be what tells the classes apart. Then the summaries, and the more of
    the other members the more items have such values, read those values alone. The weighing of the
    members finds out whether that helps.
    """
    extents = Extents.of(rows)
    margins = extents.margins(_MARGIN if ordered else _WIDE_MARGIN)
    despiker = Despiked(tuple(margins.tolist()), ordered)
    has_wild_values = extents.has_wild_values(margins).any(axis=1)
    summaries = [member for member in members if member.sparse]
    room = request.n_members - 2 * len(summaries)
    if has_wild_values.sum() < 2 or room < 1:
        return [behind([despiker], member) for member in members]

    # Among the spikes too, one that is far beyond all those of training is a fault.
    widest = _WIDE_MARGIN * extents.ranges.max(axis=0)
    levels = tuple(np.median(extents.levels, axis=0).tolist())
    spikes = [Despiked(tuple(widest.tolist()), ordered), Spikes(despiker.margins, ordered, levels)]
    models = [member for member in members if not (member.sparse or member.trial)][:room]
    n_on_spikes = int(min(has_wild_values.mean(), 0.5) * len(models))
    on_spikes = request.rng.permutation(len(models)) < n_on_spikes
    views = [spikes if chosen else [despiker] for chosen in on_spikes]
    on_trial = [behind([despiker], member) for member in members if member.trial]
    members = list(map(behind, views, models))
    members += [behind([despiker], summary) for summary in summaries]
    return members + [behind(spikes, _bounded(summary)) for summary in summaries] + on_trial


def among_normal_items(
    rows: Items, false_alarm_rate: float, *, ordered: bool
) -> tuple[Array, Despiked | None]:
    """For a detector, which wild values would blind: the corrupt items, or a view for all items.

    Items with wild values are corrupt if flagging their like keeps the rate of false alarms. If
    they are more, such values are normal and say nothing. In most items they are the signal.
    """
    extents = Extents.of(rows)
    margins = extents.margins(_WIDE_MARGIN)
    by_channel = extents.has_wild_values(margins)
    has_wild_values = np.max(by_channel, axis=1)
    if has_wild_values.sum() <= max(false_alarm_rate * len(rows) / 2, 1):
        return has_wild_values, None
    none = np.zeros(len(rows), bool)
    if has_wild_values.mean() > 0.5:
        return none, None
    margins[~by_channel.any(axis=0)] = _BOUNDLESS
    return none, Despiked(tuple(margins.tolist()), ordered)


def _bounded(summary: Member) -> Member:
    """An item with no spikes may be far from all those of training, and must not extrapolate."""
    encoder = clone(summary.encoder)
    if "linear" in encoder.get_params():
        encoder.set_params(linear=False)
    return replace(summary, encoder=encoder)
