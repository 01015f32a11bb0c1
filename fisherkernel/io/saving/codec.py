"""Estimators as JSON plus arrays.

None, booleans, numbers, strings and lists stand for themselves. Anything else is an object with
one key that says what it is.
"""

from collections import deque
from collections.abc import Callable, Iterable
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any
from uuid import UUID

import numpy as np
from pandas import Timestamp

from ..._utils.types import Array
from .objects import restore, state_of
from .registry import class_named, name_of

_CONTAINERS: dict[str, type] = {"tuple": tuple, "set": set, "deque": deque}
_BIT_GENERATORS = {"PCG64": np.random.PCG64, "MT19937": np.random.MT19937}


# Values that a string describes in full, such as the ids of a search index: the class, how to write
# one and how to read it. A subclass stands before its base.
_TEXT_FORMS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], object]]] = {
    "path": (Path, Path.as_posix, Path),
    "posix_path": (PurePosixPath, str, PurePosixPath),
    "windows_path": (PureWindowsPath, str, PureWindowsPath),
    "uuid": (UUID, str, UUID),
    "decimal": (Decimal, str, Decimal),
    "timestamp": (Timestamp, Timestamp.isoformat, Timestamp),
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
}


def encode(value: Any, arrays: list[Array]) -> Any:
    """The JSON form of `value`, whose arrays are appended to `arrays`."""

    def each(elements: Iterable[object]) -> list[Any]:
        return [encode(element, arrays) for element in elements]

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
        arrays.append(np.asarray(value).view(np.lib.format.drop_metadata(value.dtype)))
        return {"array" if isinstance(value, np.ndarray) else "scalar": len(arrays) - 1}
    if isinstance(value, np.dtype):
        return {"dtype": value.str}
    if isinstance(value, np.random.RandomState):
        return {"random_state": encode(value.get_state(), arrays)}
    if isinstance(value, np.random.Generator):
        return {"generator": encode(value.bit_generator.state, arrays)}
    for tag, (base, write, _) in _TEXT_FORMS.items():
        if isinstance(value, base):
            return {tag: write(value)}
    tag = name_of(kind)
    return {"object": [tag, encode(state_of(value, tag), arrays)]}


def decode(node: Any, array: Callable[[int], Array]) -> Any:
    """The inverse of `encode`, where `array` gives an array by its number."""
    if isinstance(node, list):
        return [decode(element, array) for element in node]
    if not isinstance(node, dict):
        return node
    ((tag, content),) = node.items()
    content = decode(content, array)
    if tag in _CONTAINERS:
        return _CONTAINERS[tag](content)
    if tag in _TEXT_FORMS:
        *_, read = _TEXT_FORMS[tag]
        return read(content)
    match tag:
        case "range":
            return range(*content)
        case "dict":
            return dict(content)
        case "objects":
            return np.fromiter(content[1], object, len(content[1])).reshape(content[0])
        case "floats":
            return np.array(content, np.float64)
        case "mel_edges":
            # Only a migration writes this, since n_bands may be a number outside the JSON.
            top, n_bands = content
            return np.geomspace(700, 700 + top, n_bands + 2)[None] - 700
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
            return restore(class_named(content[0]), *content)
    raise ValueError(f"it holds a value of the unknown type {tag!r}.")
