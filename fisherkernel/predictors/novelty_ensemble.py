"""The ensemble of a novelty detector."""

from dataclasses import KW_ONLY

import numpy as np

from .._utils.declared import declared, learned
from ..data.collection import Items
from ..data.numeric import is_symbolic
from ..data.symbols import Symbols
from ..kinds import KindName
from ..kinds.base import kind_named
from ..kinds.members import Member
from ..views.spikes import Despiked
from .ensemble import FisherEnsemble


@declared("NoveltyEnsemble")
class NoveltyEnsemble(FisherEnsemble):
    """Its members are built for novelty. An item of unseen tokens is evidence, and no mistake."""

    purpose = "novelty"

    _: KW_ONLY
    # For items in which wild values are normal.
    despiker: Despiked | None = None
    # With given members: the kind of item, whose limits join them.
    given_kind: KindName | None = None

    # Whether the items are text or tokens, which given members would otherwise pack themselves.
    tokens_: bool = learned(default=False)

    def _pack(self, items: Items) -> Items:
        packed, kind = super()._pack(items), kind_named(self.kind_)
        if self.despiker is not None:
            return super()._pack(self.despiker.transform(kind.rows(packed)))
        return Symbols.of(packed).even_if_unseen() if kind.symbolic or self.tokens_ else packed

    def _given_members(self, items: Items, rng: np.random.Generator) -> list[Member]:
        kind = kind_named(self.given_kind)
        self.tokens_ = kind.symbolic and items.peek(is_symbolic)
        return super()._given_members(items, rng) + kind.limits(items)
