"""The default ensembles, changed to keep what shows that an item is unusual."""

from dataclasses import KW_ONLY, replace
from typing import Any

import numpy as np

from .._utils.declared import declared, learned
from ..data.collection import Items
from ..data.numeric import is_symbolic
from ..data.symbols import Symbols
from ..encoders.library import ProfileLibrary
from ..encoders.summaries import Levels
from ..encoders.vector import FisherVector
from ..kinds import RECIPES, kind_if_clear
from ..kinds.members import Member
from ..models.fitting import is_frozen
from ..models.hmm import HMM
from ..views.spikes import Despiked
from .ensemble import FisherEnsemble


@declared("NoveltyEnsemble")
class NoveltyEnsemble(FisherEnsemble):
    """What a classifier may ignore is evidence for a detector.

    A long score is the sign of a poor fit, so it gives a long vector. Gaps do not draw an item
    toward the mean, and one member holds the training items' limits.
    Sequences of symbols also get summaries, of their composition and their length. A protein
    that matches no profile has short scores, so there the log-odds are a summary too.
    """

    for_novelty = True

    _: KW_ONLY
    # For items in which wild values are normal.
    despiker: Despiked | None = None

    # Whether the items are text or tokens, which given members would otherwise pack themselves.
    tokens_: bool = learned(default=False)

    def _learn_kind(self, items: Items) -> Items:
        items = super()._learn_kind(items)
        self.tokens_ = self._kind(items) in ("symbols", "protein") and items.peek(is_symbolic)
        return items

    def _kind(self, items: Items) -> str | None:
        return self.kind_ or kind_if_clear(items, "auto")

    def _pack(self, items: Items) -> Items:
        packed = super()._pack(items)
        if self.despiker is not None and (rows := RECIPES[str(self.kind_)].rows):
            return self.despiker.transform(rows(packed))
        if self.tokens_ or isinstance(packed, Symbols):
            return Symbols.of(packed).even_if_unseen()
        return packed

    def _choose(self, items: Items, y: Any, rng: np.random.Generator) -> list[Member]:
        members, kind = super()._choose(items, y, rng), self._kind(items)
        for member in members:
            settings = member.encoder.get_params()
            if settings.get("norm") == "l2":
                member.encoder.set_params(norm="mean")
            if "keep_long" in settings:
                member.encoder.set_params(keep_long=True)
        summaries = RECIPES[kind].limits(items) if kind else []
        if self.alphabet_ is not None:
            summaries += _sequence_summaries(members)
            members = [replace(member, sparse=False) for member in members]
        return [members[0], *summaries, *members[1:]][: self.n_members]


def _sequence_summaries(members: list[Member]) -> list[Member]:
    composition = FisherVector(HMM(1, "categorical", random_state=0), length_norm=True)
    encoders: list[Any] = [composition, Levels()]
    # In a default ensemble, only the profiles come ready made.
    models = [getattr(member.encoder, "model", None) for member in members]
    if profiles := [model for model in models if model is not None and is_frozen(model)]:
        encoders.append(ProfileLibrary(profiles))
    return [Member([], encoder, sparse=True) for encoder in encoders]
