"""Estimators from options, and the Fisher vectors inside a saved one."""

import json
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator

from ..emissions.families import family_named
from ..encoders.library import ProfileLibrary
from ..evaluation.tasks import Task
from ..io import Dataset
from ..io.saving.registry import plugin, plugin_names
from ..models.gmm import GMM
from ..models.hmm import HMM
from ..models.motif import MotifHMM
from ..models.profile.model import ProfileHMM
from ..storage.files import suffix_of
from .options import Training

_MODELS = {"hmm": HMM, "gmm": GMM, "motif": MotifHMM, "profile": ProfileHMM}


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


def _profiles(path: Path, scores: bool | None = None, **settings: Any) -> BaseEstimator:
    """One profile, or a library if the file holds several and none is picked."""
    if "name" in settings:
        profiles = [ProfileHMM.from_hmmer(path, **settings)]
    else:
        profiles = list(ProfileHMM.iter_hmmer(path, **settings))
    if len(profiles) == 1 and scores is None:
        return profiles[0]
    return ProfileLibrary(profiles, scores=scores or False)


def _model(name: str, settings: dict[str, Any]) -> BaseEstimator:
    if suffix_of(name) == ".hmm":
        return _profiles(Path(name), **settings)
    known = [*_MODELS, *plugin_names()]
    if name not in known:
        raise ValueError(f"--model must be a .hmm file or one of {', '.join(known)}, not {name!r}.")
    nested = {key: value for key, value in settings.items() if key.startswith("emission__")}
    direct = {key: value for key, value in settings.items() if key not in nested}
    if nested:
        direct["emission"] = family_named(direct.get("emission", "gaussian"))()
    return (_MODELS.get(name) or plugin(name))(**direct).set_params(**nested)


def build(training: Training, task: Task, data: Dataset) -> BaseEstimator:
    """`--set` is for the model if one is named, and else for the task's estimator."""
    settings = _settings(training.settings)
    if "time_axis" in settings:
        raise ValueError("The time axis is an option of the reader: give --time-axis.")
    if training.model:
        settings = {"model": _model(training.model, settings)}
    kind = data.kind if training.kind == "auto" else training.kind
    common = {"kind": kind, "allow_nan": training.allow_nan, "random_state": training.seed}
    common["max_length"] = training.max_length
    return task.estimator(data.items, common | settings)
