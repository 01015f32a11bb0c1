"""Members that a few wild values cannot move, and that still see spikes which are the signal."""

from dataclasses import replace

from sklearn.base import clone

from ..._utils.types import Array
from ...data.collection import Items
from ...views.spikes import Despiked, Extents
from ..members import Member, behind
from .request import Request

# Margins, as multiples of a channel's range. Descriptors are often sparse, with long tails.
MARGIN, WIDE_MARGIN = 1.5, 5.0


def holding_wild(rows: Items) -> Array:
    """Which items have a value that is wild even where tails are long."""
    extents = Extents.of(rows)
    return extents.holds_wild(extents.margins(WIDE_MARGIN))


def despiked(
    members: list[Member], rows: Items, request: Request, *, ordered: bool
) -> list[Member]:
    """The members behind a view that replaces wild values. `rows` are the items as they read them.

    Wild values that recur may be what tells the classes apart. Then the summaries, and the more of
    the other members the more items have such values, also get all that the training items show.
    The weighing of the members finds out which of the two readings helps.
    """
    if request.for_novelty:
        return members
    extents, factor = Extents.of(rows), MARGIN if ordered else WIDE_MARGIN
    margins = extents.margins(factor)
    narrow = Despiked(tuple(margins.tolist()), ordered)
    wide = Despiked(tuple((WIDE_MARGIN * extents.ranges.max(axis=0)).tolist()), ordered)
    holds_wild = extents.holds_wild(margins)
    summaries = [member for member in members if member.sparse]
    room = request.n_members - 2 * len(summaries)
    if holds_wild.sum() < 2 or room < 1:
        return [behind([narrow], member) for member in members]

    models = [member for member in members if not member.sparse][:room]
    fraction = min(holds_wild.mean(), 0.5)
    with_spikes = request.rng.permutation(len(models)) < int(fraction * len(models))
    views = [wide if sees_spikes else narrow for sees_spikes in with_spikes]
    return [
        *(behind([view], member) for view, member in zip(views, models, strict=True)),
        *(behind([narrow], member) for member in summaries),
        *(behind([wide], replace(member, encoder=clone(member.encoder))) for member in summaries),
    ]
