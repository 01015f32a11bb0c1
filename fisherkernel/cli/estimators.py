"""Estimators from options, and the Fisher vectors inside a saved one."""

import json
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

from .._utils.types import Array
from ..data.collection import Items
from ..emissions.families import family_named
from ..encoders.library import ProfileLibrary
from ..io import Dataset
from ..io.files import suffix_of
from ..io.saving.registry import plugin, plugin_names
from ..kinds.members import steps_of
from ..models.gmm import GMM
from ..models.hmm import HMM
from ..models.motif import MotifHMM
from ..models.profile.model import ProfileHMM
from ..predictors.classifier import FisherClassifier
from ..predictors.neighbors import FisherNeighbors
from ..predictors.novelty import FisherNoveltyDetector
from ..predictors.regressor import FisherRegressor
from .options import Task, Training

_MODELS = {"hmm": HMM, "gmm": GMM, "motif": MotifHMM, "profile": ProfileHMM}
_ESTIMATORS: dict[Task, Any] = {
    Task.regression: FisherRegressor,
    Task.novelty: FisherNoveltyDetector,
    Task.search: FisherNeighbors,
}
_TASK_OPTIONS = [
    ("--normal", "normal", Task.novelty),
    ("--false-alarm-rate", "false_alarm_rate", Task.novelty),
    ("--bytes", "n_bytes", Task.search),
]


def _settings(pairs: list[str] | None) -> dict[str, Any]:
    settings = {}
    for pair in pairs or []:
        name, equals, text = pair.partition("=")
        if not equals:
            raise ValueError(f"--set takes KEY=VALUE, not {pair!r}.")
        try:
            settings[name] = json.loads(text)
        except ValueError:
            settings[name] = {"True": True, "False": False, "None": None}.get(text, text)
    return settings


def _profiles(path: Path, scores: bool | None = None, **settings: Any) -> Any:
    """One profile, or a library if the file holds several and none is picked."""
    if "name" in settings:
        profiles = [ProfileHMM.from_hmmer(path, **settings)]
    else:
        profiles = list(ProfileHMM.iter_hmmer(path, **settings))
    if len(profiles) == 1 and scores is None:
        return profiles[0]
    return ProfileLibrary(profiles, scores=scores or False)


def _model(name: str, settings: dict[str, Any]) -> Any:
    if suffix_of(name) == ".hmm":
        return _profiles(Path(name), **settings)
    if name not in (known := [*_MODELS, *plugin_names()]):
        raise ValueError(f"--model must be a .hmm file or one of {', '.join(known)}, not {name!r}.")
    nested = {key: value for key, value in settings.items() if key.startswith("emission__")}
    own = {key: value for key, value in settings.items() if key not in nested}
    if nested:
        own["emission"] = family_named(own.get("emission", "gaussian"))()
    return (_MODELS.get(name) or plugin(name))(**own).set_params(**nested)


def build(training: Training, task: Task, data: Dataset) -> Any:
    settings = _settings(training.settings)
    kind = data.kind if training.kind == "auto" else training.kind
    if "time_axis" in settings:
        raise ValueError("The time axis is an option of the reader: give --time-axis.")
    model = training.model and _model(training.model, settings)
    common: Any = {"kind": kind, "allow_nan": training.allow_nan, "random_state": training.seed}
    for option, name, owner in _TASK_OPTIONS:
        if (value := getattr(training, name)) is not None:
            if task is not owner:
                raise ValueError(f"{option} applies only to --task {owner}.")
            common |= {} if name == "normal" else {name: value}
    predictor = _ESTIMATORS.get(task, FisherClassifier)(model, **common)
    predictor.set_params(**{} if model else settings)
    return predictor.make_ensemble(data.items) if task is Task.encoding else predictor


def vectors_of(estimator: Any) -> Callable[[Items], Array]:
    """The function from items to Fisher vectors that a saved estimator holds."""
    steps = steps_of(estimator)
    for count in range(len(steps), 0, -1):
        *views, last = steps[:count]
        if hasattr(last, "encode"):
            return lambda items: last.encode(reduce(lambda X, v: v.transform(X), views, items))
    if hasattr(estimator, "transform"):
        return estimator.transform
    raise ValueError(f"The model is a {type(estimator).__name__}, which gives no Fisher vectors.")
