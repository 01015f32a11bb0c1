"""A protein profile in a few coordinates for each column, for remote homology."""

from functools import cache
from typing import Self

import numpy as np

from ..._utils.declared import declared, learned
from ..._utils.rules import Finite, Logits, NonNegatives
from ..._utils.types import Array, Theta
from ...data.batch import Batch
from ...recursions.counts import logits_of, softmax
from ..columns import by_first_axis
from . import hmmer
from .model import ProfileHMM

_N_PROPERTIES = 7
# From match, insert and delete to the same: gaps open as in HMMER, and run longer.
_GAPS = np.array([[0.96, 0.02, 0.02], [0.4, 0.6, 0], [0.4, 0, 0.6]])


@cache
def residue_properties() -> Array:
    """(20, 7): the leading eigenvectors of BLOSUM62's log-odds, centred on the background."""
    frequencies = hmmer.background("protein")
    scores = np.log(hmmer.substitutions("protein").emissions / frequencies)
    centring = np.sqrt(frequencies)[:, None] * (np.eye(20) - frequencies)
    vectors = np.linalg.eigh(centring @ (scores + scores.T) @ centring.T)[1][:, ::-1]
    return vectors[:, :_N_PROPERTIES] / np.sqrt(frequencies)[:, None]


@declared("TiltedProfile")
class TiltedProfile(ProfileHMM):
    """A frozen local profile whose one block, "emissions", has eight parameters for each column.

    The first is added to the column's log-odds, so its score is the column's occupancy. The others
    tilt the emission probabilities along `residue_properties`: p ∝ p₀ exp(properties · θ).
    """

    logits_: Logits = learned("columns", "symbols")
    properties_: Finite = learned("symbols", "properties")
    gaps_: NonNegatives = learned(3, 3)

    @classmethod
    def around(cls, profile: hmmer.Profile, sharpness: float) -> Self:
        """Odds are raised to `sharpness`; below 1, weak alignments count for more."""
        model = cls(alphabet="protein")
        model.name_, model.alphabet_ = profile.name, "protein"
        model.frozen_ = True
        model.background_ = hmmer.background("protein")
        model.properties_ = residue_properties()
        weights = profile.emissions**sharpness * model.background_ ** (1 - sharpness)
        model.logits_ = logits_of(weights)
        model.gaps_ = _GAPS
        model.theta_ = {"emissions": np.zeros((len(profile.emissions), 1 + _N_PROPERTIES))}
        return model

    @property
    def emissionprob_(self) -> Array:
        return softmax(self.logits_ + self.theta_["emissions"][:, 1:] @ self.properties_.T)

    @property
    def transmat_(self) -> Array:
        return np.broadcast_to(self.gaps_, (len(self.logits_) + 1, 3, 3))

    def _odds(self) -> tuple[Array, Array]:
        odds, meanings = super()._odds()
        return odds * np.exp(self.theta_["emissions"][:, 0]), meanings

    def _slopes(self) -> Array:
        """(M, codes, 8): the gradient of each code's log-odds in each column."""
        probabilities, meanings = self.emissionprob_, self._odds()[1]
        posteriors = probabilities[:, None] * meanings
        posteriors /= posteriors.sum(axis=2, keepdims=True)
        tilts = (posteriors - probabilities[:, None]) @ self.properties_
        return np.concatenate([np.ones((*tilts.shape[:2], 1)), tilts], axis=2)

    def _score_batch(self, items: Batch) -> Theta:
        counts = self._counts(self._odds()[0], items, matches=True).matches
        by_column = np.ascontiguousarray(counts.transpose(2, 0, 1))
        return {"emissions": (by_column @ self._slopes()).transpose(1, 0, 2)}

    def _emission_gains(self, weights: Array) -> Array:
        return np.einsum("kcd,kd->ck", self._slopes(), weights)

    def _logit_blocks(self) -> tuple[str, ...]:
        return ()

    def _groups(self) -> Theta:
        return {"emissions": by_first_axis(self.theta_["emissions"])}

    def _axis_labels(self) -> dict[str, dict[int, list[str]]]:
        columns = [str(column + 1) for column in range(len(self.logits_))]
        tilts = [str(tilt + 1) for tilt in range(self.properties_.shape[1])]
        return {"emissions": {0: columns, 1: ["occupancy", *tilts]}}
