"""The default ensembles, changed to keep what shows that an item is unusual."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._utils.declared import declared
from ..data.collection import Items
from ..encoders.library import ProfileLibrary
from ..encoders.summaries import Levels
from ..encoders.vector import FisherVector
from ..models.fitting import is_frozen
from ..models.hmm import HMM
from .ensemble import FisherEnsemble
from .members import Member


@declared("NoveltyEnsemble")
class NoveltyEnsemble(FisherEnsemble):
    """A long score is the sign of a poor fit, so no vector is scaled to unit length.

    Sequences of symbols also get summaries, of their composition and their length. A protein
    that matches no profile has short scores, so there the log-odds are a summary too.
    """

    def _choose(self, items: Items, y: Any, rng: np.random.Generator) -> list[Member]:
        members = super()._choose(items, y, rng)
        for member in members:
            if member.encoder.get_params().get("norm") == "l2":
                member.encoder.set_params(norm="mean")
        if self.alphabet_ is None:
            return members
        composition = FisherVector(HMM(1, "categorical", random_state=0), length_norm=True)
        encoders: list[Any] = [composition, Levels()]
        # In a default ensemble, only the profiles come ready made.
        models = [getattr(member.encoder, "model", None) for member in members]
        if profiles := [model for model in models if model is not None and is_frozen(model)]:
            encoders.append(ProfileLibrary(profiles))
        summaries = [Member([], own, sparse=True) for own in encoders]
        others = [replace(member, sparse=False) for member in members]
        return [others[0], *summaries, *others[1:]][: self.n_members]
