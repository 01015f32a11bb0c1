"""Episodes: members for the measurements, the events, the times and the covariates."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np

from .._utils.types import Array, Item
from ..data.collection import Items, Listed
from ..data.episode import Episode
from ..data.episode_batch import EVENTS, TIMES, Episodes
from ..duplicates.fingerprints import Fingerprints, of_series, of_symbols
from ..emissions import Product
from ..encoders.covariates import Covariates
from ..encoders.limits import ChannelLimits, SymbolLimits
from ..encoders.summaries import Levels, Shapes
from ..encoders.vector import FisherVector
from ..models.hmm import HMM
from ..views.episodes import Events, Gaps, JointSteps, Measurements
from ..views.summaries import channel_summaries
from .base import Kind, Request
from .members import Member, Trial, behind, in_turns
from .plain import Baseline, missing_pattern
from .series import Series
from .summaries import Summaries
from .symbols import SymbolSequences

# With more of their values missing, measurements show little shape, and fewer HMMs read them.
_SPARSE, _FEWER = 0.6, 0.2
# Each family's weight in the kernel, unless a trial sets it.
_WEIGHTS = {
    "values": 1.0, "events": 1.0, "joint": 0.5, "central": 8.0,
    "summaries": 0.1, "trends": 0.1, "times": 0.1, "covariates": 0.1,
}  # fmt: skip
_SAMPLED_ITEMS = 200
_JOINT_STATES, _TRAINING_STEPS = (2, 4, 8), 20_000
# Covariates that show no gain keep this much of their weight, and so stay in explanations.
_LEAST_COVARIATE_GAIN = 0.003


class EpisodeKind(Kind):
    name = "episodes"
    n_members = 100
    takes_nan = True
    reads_episodes = True

    def matches(self, items: Items) -> bool:
        return isinstance(items[0], Episode) if items.lazy else items.holds_episodes

    def n_channels(self, items: Items) -> int | None:
        return _first(items).n_channels or None

    def pack(self, items: Items, n_channels: int | None, allow_nan: bool) -> Episodes:
        return Episodes.of(items, n_channels)

    def fields(self, items: Items) -> dict[str, str]:
        return items.on_sample(_fields, _SAMPLED_ITEMS)

    def rows(self, items: Items) -> Items | None:
        return items if self.n_channels(items) else None

    def fingerprints(self, items: Items) -> Fingerprints:
        """Covariates do not count: a copy of a recording is one under any name or age."""
        first = _first(items)
        if first.events is None:
            return of_series(items)
        if not first.n_channels and first.times is None:
            return of_symbols(items)
        # In a log, unrelated cases often go through the same events, and so have one outline.
        return of_series(items.lazily(_step_rows))._replace(outlines=np.zeros((len(items), 0)))

    def members(self, request: Request) -> list[Member]:
        episodes = Episodes.of(request.items)
        families = {"values": _of_values(request), "events": _of_events(request)}
        if episodes.events is not None:
            families["joint"] = _joint(episodes, request)
        families["times"] = _of_times(episodes, request)
        families["covariates"] = _of_covariates(episodes)
        if request.purpose == "prediction":
            summaries = Summaries(request)
            families["trends"] = summaries.on_trial("trends")
            # Sparse readings and events have little shape, and their summaries say the most.
            if _is_sparse(episodes) or (episodes.n_channels and episodes.events is not None):
                families = {"central": summaries.central()} | families
            else:
                families["summaries"] = summaries.on_trial("summaries")
                if summaries.have_telling_covariates():
                    families["covariates"] = [replace(families["covariates"][0], trial=None)]
        members = in_turns([_weighed(name, family) for name, family in families.items()])
        if any(member.trial is None for member in members):
            return members
        # One event recurs, so there is only its number and its times.
        count = Member([Events()], Levels(), _WEIGHTS["times"], shared=1)
        return [*(replace(member, trial=None) for member in members), count]

    def companions(self, items: Items) -> list[Member]:
        episodes = Episodes.of(items)
        members = _weighed("times", _of_times(episodes))
        if episodes.n_channels and episodes.events is not None:
            counts = FisherVector(HMM(1, "categorical", random_state=0), length_norm=True)
            members.append(Member([Events()], counts, _WEIGHTS["events"], shared=1))
        return members + _weighed("covariates", _of_covariates(episodes))

    def limits(self, items: Items) -> list[Member]:
        if self.n_channels(items):
            return [Member([Measurements()], ChannelLimits(), sparse=True, shared=1)]
        return [Member([Events()], SymbolLimits(), sparse=True, shared=1)]

    def views(self, items: Items) -> list[Any]:
        return [] if self.n_channels(items) else [Events()]

    def can_cut(self, items: Items) -> bool:
        return True

    def missing(self, items: Items) -> Callable[[Items], Array] | None:
        return _missing_values if self.n_channels(items) else None

    def baseline(self, items: Items) -> Baseline:
        if self.n_channels(items):
            return Baseline("summary statistics", _summaries)
        return SymbolSequences().baseline(items)

    def field_controls(self, items: Items) -> dict[str, Callable[[Items], Array]]:
        first = _first(items)
        controls: dict[str, Callable[[Items], Array]] = {}
        if first.times is not None:
            controls["spacing"] = partial(_spacing, Gaps().fit(items))
        if first.covariate_names:
            controls["covariates"] = Covariates().fit(items).transform
        return controls


def _first(items: Items) -> Episodes:
    """It shows which parts they all have."""
    return items.on_sample(Episodes.of, 1)


def _fields(items: Items) -> dict[str, str]:
    episodes = Episodes.of(items)
    types = {TIMES: "times", EVENTS: "events"}
    for covariates in episodes.covariates:
        types |= {name: "category" for name in covariates if isinstance(covariates[name], str)}
    return {name: types.get(name, "number") for name in episodes.fields}


def _is_sparse(episodes: Episodes) -> bool:
    return not episodes.complete and np.isnan(episodes.batch.values).mean() > _SPARSE


def _weighed(name: str, family: list[Member]) -> list[Member]:
    total = sum(member.weight for member in family)
    return [replace(member, weight=_WEIGHTS[name] * member.weight / total) for member in family]


def _of_values(request: Request) -> list[Member]:
    episodes = Episodes.of(request.items)
    if not episodes.n_channels:
        return []
    count = max(round(_FEWER * request.n_members), 1) if _is_sparse(episodes) else request.n_members
    # Without supervision, since the summaries are those of the whole episode.
    settings: dict[str, Any] = {"n_members": count, "allow_nan": True, "supervision": None}
    members = Series().members(replace(request, items=episodes.measurements, **settings))
    view = Measurements()
    return [behind([view], member) for member in members]


def _of_events(request: Request) -> list[Member]:
    episodes, kind = Episodes.of(request.items), SymbolSequences()
    events = episodes.events
    if events is None or len(events.used()[0]) < 2:
        return []
    count = min(request.n_members, kind.n_members)
    members = kind.members(replace(request, items=events, n_members=count))
    # As among symbols, a new item with no known event is a mistake, if there is little else.
    view = Events(may_be_unseen=request.purpose == "novelty" or episodes.n_channels > 0)
    return [behind([view], member) for member in members]


def _is_uneven(episodes: Episodes) -> bool:
    if episodes.times is None:
        return False
    logs = Gaps().fit(episodes).logs(episodes)
    return bool(np.fmax.reduce(logs) > np.fmin.reduce(logs))


def _joint(episodes: Episodes, request: Request) -> list[Member]:
    """HMMs whose states each give a step's measurements, gap and event together."""
    timed = _is_uneven(episodes)
    n_numbers = episodes.n_channels + timed
    if not n_numbers:
        return []
    parts = [("numbers", "gaussian", list(range(n_numbers)))]
    if episodes.events is not None:
        parts.append(("event", "categorical", [n_numbers]))
    view, members = JointSteps(timed), []
    for n_states in _JOINT_STATES:
        emission = Product(parts, allow_nan=True)
        model = HMM(n_states, emission, max_iter=10, max_steps=_TRAINING_STEPS)
        model.set_params(random_state=int(request.rng.integers(2**31)))
        encoder = FisherVector(model, length_norm=True, power=0.5, norm=request.norm)
        members.append(Member([view], encoder, shared=1))
    return members


def _of_times(episodes: Episodes, request: Request | None = None) -> list[Member]:
    """With a request, also how the gaps go with the values."""
    if not _is_uneven(episodes):
        return []
    encoders: list[Any] = [Levels(), Shapes()]
    if request and request.purpose == "novelty":
        encoders.append(ChannelLimits())
    view = Gaps()
    members = [Member([view], encoder, sparse=True, shared=1) for encoder in encoders]
    if request and episodes.events is None and not _is_sparse(episodes):
        members += _joint(episodes, request)
    return [replace(member, trial=Trial("times")) for member in members]


def _of_covariates(episodes: Episodes) -> list[Member]:
    if not episodes.covariate_names:
        return []
    member = Member([], Covariates(), sparse=True, least_gain=_LEAST_COVARIATE_GAIN)
    return [replace(member, trial=Trial("covariates"))]


def _step_rows(item: Item) -> Array:
    """Each step's measurements, gap and a number for its event."""
    episode = Episodes.of(Listed([item]))
    events = episode.required_events()
    numbers = np.array([crc32(repr(event).encode()) for event in events.symbols], float)
    gaps = [] if episode.times is None else [episode.gaps()]
    return np.column_stack([episode.batch.values, *gaps, numbers[events.batch.values]])


def _missing_values(items: Items) -> Array:
    batch = Episodes.of(items).batch
    return missing_pattern(batch.with_values(np.isnan(batch.values)))


def _summaries(items: Items) -> Array:
    episodes = Episodes.of(items)
    return channel_summaries(episodes.measurements.batch, episodes.times)


def _spacing(gaps: Any, items: Items) -> Array:
    # The last statistic counts the steps, for which there is a control of its own.
    return channel_summaries(gaps.transform(items).batch)[:, :-1]
