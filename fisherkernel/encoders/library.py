"""A library of profiles as one encoder."""

import os
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Positives
from .._utils.types import Array, Labels, Out
from ..data.chunks import ChunkSize
from ..data.collection import Items
from ..data.symbols import Symbols
from ..models.base import GenerativeModel
from ..models.fitting import frozen_models
from ..models.profile.model import ProfileHMM
from ..models.scorer import Scorer
from ..recursions.simd import LANES
from .base import Encoder
from .vector import FisherVector

_CHUNK_VALUES = 1 << 23


@declared("ProfileLibrary")
class ProfileLibrary(Encoder):
    """Each profile's log-odds in nats and, if asked, its Fisher vector.

    Parameters
    ----------
    profiles : path or list of ProfileHMM
        A HMMER3 file, or frozen profiles of one alphabet.
    scores : bool
        After all the log-odds, give each profile's emission scores, whitened and with the power
        0.5. They are scaled to vary as much over the training items as its log-odds do.
    time_axis, n_jobs, verbose
        As in `FisherVector`.

    Attributes
    ----------
    profiles_ : list of ProfileHMM

    Examples
    --------
    >>> profiles = [ProfileHMM.from_sequence(seed) for seed in ("MKVLAWHECDF", "GHPYTNNQWRC")]
    >>> ProfileLibrary(profiles).fit_transform(["MKVLSWHECEF", "AGHPYTNQQWRC"]).argmax(axis=1)
    array([0, 1])
    """

    profiles: Any
    _: KW_ONLY
    scores: bool = False

    profiles_: list[GenerativeModel] = learned()
    vectors_: list[FisherVector] = learned()
    gains_: Positives = learned("profiles")

    def column_layout(self) -> tuple[Array, Array]:
        """Say where each feature belongs: its block, and in place of a state its profile."""
        count, sizes = len(self.profiles_), [len(encoder.columns_) for encoder in self.vectors_]
        blocks = np.repeat(np.array(["log-odds", "emissions"], object), [count, sum(sizes)])
        return blocks, np.r_[:count, np.repeat(np.arange(len(sizes)), sizes)]

    def _check_state(self) -> None:
        count = len(self.gains_)
        whole = len(self.profiles_) == count and len(self.vectors_) in (0, count)
        require_match(whole, "it lacks a profile")

    def _learn(self, items: Items, y: Labels) -> None:
        is_file = isinstance(self.profiles, str | os.PathLike)
        profiles = list(ProfileHMM.iter_hmmer(self.profiles) if is_file else self.profiles)
        self.profiles_ = frozen_models(profiles)
        if not profiles or len(self.profiles_) < len(profiles):
            raise ValueError(
                "profiles must be a HMMER3 file, or a list of profiles from ProfileHMM.from_hmmer, "
                "iter_hmmer, from_alignment or from_sequence."
            )
        alphabets = sorted({str(profile.alphabet_) for profile in profiles})
        if len(alphabets) > 1:
            raise ValueError(f"The profiles must have one alphabet, not {' and '.join(alphabets)}.")
        self.vectors_, self.gains_ = [], np.ones(len(profiles))
        if self.scores:
            spreads = np.asarray(self._vectors(items, None)).std(axis=0, dtype=np.float64)
            self.gains_ = np.where(spreads > 0, spreads, 1)
            for profile in profiles:
                encoder = FisherVector(profile, blocks=["emissions"], power=0.5)
                self.vectors_.append(encoder.fit(items))

    def _vectors(self, items: Items, out: Out) -> Array:
        width = len(self.profiles_) + sum(len(encoder.columns_) for encoder in self.vectors_)
        size = ChunkSize(1 << 16, max(_CHUNK_VALUES // width, LANES), LANES)
        return items.rows(self._rows, size, "profiles", items.output(width, out=out))

    def _rows(self, chunk: Items) -> Array:
        chunk = Symbols.of(chunk)
        odds = [Scorer.of(profile).log_likelihoods(chunk) for profile in self.profiles_]
        pairs = zip(self.vectors_, self.gains_, strict=False)
        return np.column_stack(odds + [gain * encoder.transform(chunk) for encoder, gain in pairs])

    def _names(self) -> list[str]:
        names = [str(vars(profile)["name_"]) for profile in self.profiles_]
        if len(set(names)) < len(names):
            names = [f"{name}{index}" for index, name in enumerate(names)]
        features = [f"{name}/log-odds" for name in names]
        for name, encoder in zip(names, self.vectors_, strict=False):
            features += [f"{name}/{score}" for score in encoder.get_feature_names_out()]
        return features
