"""What is saved of an object, and how one is built and checked from that."""

from functools import cached_property
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.pipeline import Pipeline

from ..._utils.declared import check_state, require_match
from ..._utils.errors import InputError, message_parts

_OUTPUT, _REQUESTS = "_sklearn_output_config", "_metadata_request"
# What scikit-learn's and hmmlearn's predictions rest on. Their other arrays may hold NaN.
_FOREIGN_FINITE = {"components_", "coef_", "dual_coef_", "_dual_coef_", "intercept_", "mean_"}


def state_of(value: Any, tag: str) -> dict[str, Any]:
    state = dict(value.__getstate__() or {}) if tag.startswith("sklearn:") else dict(vars(value))
    if tag.startswith("fisherkernel:"):
        # Beside the declared fields, whatever the user or scikit-learn has attached.
        state = {n: v for n, v in state.items() if n[0] != "_" or n in (_OUTPUT, _REQUESTS)}
        state = {n: v for n, v in state.items() if not _is_cached(value, n)}
    if _REQUESTS in state:
        setters = (name for name in dir(type(value)) if name.endswith("_request"))
        methods = [name[4:-8] for name in setters if name.startswith("set_")]
        state[_REQUESTS] = {name: getattr(state[_REQUESTS], name).requests for name in methods}
    return state


def _is_cached(value: Any, name: str) -> bool:
    return isinstance(getattr(type(value), name, None), cached_property)


def restore(kind: type, tag: str, state: dict[str, Any]) -> Any:
    require_match(not any(name.startswith("__") for name in state), "it sets a special attribute")
    requests = state.pop(_REQUESTS, {})
    value: Any = object.__new__(kind)
    if tag.startswith("sklearn:") and hasattr(kind, "__setstate__"):
        # scikit-learn warns here if its version has changed.
        value.__setstate__(state)
    else:
        vars(value).update(state)
    if isinstance(value, Pipeline):
        # Fitting again would unpickle whatever lies in a cache folder that the file names.
        value.memory = None
    with config_context(enable_metadata_routing=True):
        for method, wanted in requests.items():
            getattr(value, f"set_{method}_request")(**wanted)
    try:
        _check(value, tag, state)
    except ValueError as error:
        place = f"the model is damaged: in its {kind.__name__}, "
        raise InputError(place, *message_parts(error)) from None
    return value


def _check(value: Any, tag: str, state: dict[str, Any]) -> None:
    if tag.startswith("fisherkernel:"):
        fields = value.declared_fields
        missing = [name for name in fields if not fields[name].learned and name not in state]
        require_match(not missing, f"the settings {missing} are missing")
        hidden = [name for name in state if name not in fields and hasattr(type(value), name)]
        require_match(not hidden, f"{hidden} cannot be set")
    if tag.startswith(("fisherkernel:", "plugin:")):
        return check_state(value)
    for name in _FOREIGN_FINITE & set(state):
        if state[name] is not None:
            require_match(np.isfinite(state[name]).all(), f"{name} is not finite")
