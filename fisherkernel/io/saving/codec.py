"""Estimators as JSON plus arrays.

None, booleans, numbers, strings and lists stand for themselves. Anything else is an object with
one key that says what it is.
"""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ..._utils.types import Array
from .registry import class_named, name_of

_CONTAINERS: dict[str, type] = {"tuple": tuple, "set": set, "deque": deque}
_BIT_GENERATORS = {"PCG64": np.random.PCG64, "MT19937": np.random.MT19937}


def encode(value: Any, arrays: list[Array]) -> Any:
    """The JSON form of `value`, whose arrays are appended to `arrays`."""

    def each(values: Any) -> list[Any]:
        return [encode(one, arrays) for one in values]

    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is list:
        return each(value)
    if kind in _CONTAINERS.values():
        return {kind.__name__: each(value)}
    if kind is range:
        return {"range": [value.start, value.stop, value.step]}
    if kind is dict:
        return {"dict": [each(pair) for pair in value.items()]}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": [list(value.shape), each(value.flat)]}
    if isinstance(value, np.ndarray | np.generic):
        arrays.append(np.asarray(value))
        return {"array" if isinstance(value, np.ndarray) else "scalar": len(arrays) - 1}
    if isinstance(value, np.dtype):
        return {"dtype": value.str}
    if isinstance(value, np.random.RandomState):
        return {"random_state": encode(value.get_state(), arrays)}
    if isinstance(value, np.random.Generator):
        return {"generator": encode(value.bit_generator.state, arrays)}
    return {"object": [name_of(kind), encode(_state(value), arrays)]}


def _is_ours_or_plugin(kind: type) -> bool:
    return not kind.__module__.startswith("sklearn.")


def _state(value: Any) -> dict[str, Any]:
    return dict(vars(value) if _is_ours_or_plugin(type(value)) else value.__getstate__())


def decode(node: Any, array: Callable[[int], Array]) -> Any:
    """The inverse of `encode`, where `array` gives an array by its number."""
    if isinstance(node, list):
        return [decode(one, array) for one in node]
    if not isinstance(node, dict):
        return node
    ((tag, content),) = node.items()
    content = decode(content, array)
    if tag in _CONTAINERS:
        return _CONTAINERS[tag](content)
    match tag:
        case "range":
            return range(*content)
        case "dict":
            return dict(content)
        case "objects":
            return np.fromiter(content[1], object, len(content[1])).reshape(content[0])
        case "array":
            return array(content)
        case "scalar":
            return array(content)[()]
        case "dtype":
            return np.dtype(content)
        case "random_state":
            legacy = np.random.RandomState()
            legacy.set_state(content)
            return legacy
        case "generator":
            bits = _BIT_GENERATORS[content["bit_generator"]]()
            bits.state = content
            return np.random.Generator(bits)
        case "object":
            return _restore(class_named(content[0]), content[1])
    raise ValueError(f"it holds a value of the unknown type {tag!r}.")


def _restore(kind: type, state: dict[str, Any]) -> Any:
    if any(name.startswith("__") for name in state):
        raise ValueError("it sets a special attribute.")
    value: Any = object.__new__(kind)
    if _is_ours_or_plugin(kind) or not hasattr(kind, "__setstate__"):
        vars(value).update(state)
    else:
        # scikit-learn warns here if its version has changed.
        value.__setstate__(state)
    if isinstance(value, Pipeline):
        # Fitting again would unpickle whatever lies in a cache folder that the file names.
        value.memory = None
    return value
