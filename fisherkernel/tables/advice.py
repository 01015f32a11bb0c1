"""The ways past a stop. Each is tried on the data, and only those that read it are shown."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, zip_longest
from typing import TypeVar

import numpy as np

from .._utils.errors import InputError, Part, Setting, Way, message_parts, ways_of
from .._utils.types import Item
from ..data.episode import values_of

Result = TypeVar("Result")
_MOST_SHOWN, _MOST_TRIED = 3, 16


def advised(
    attempt: Callable[[Way], Result], given: Way, describe: Callable[[Result], str]
) -> Result:
    """`attempt(given)`. If it stops, the error lists complete settings with which it does not."""
    try:
        return attempt(given)
    except InputError as error:
        if not error.ways:
            raise
        stop = error
    tried: list[Way] = [given]
    read: list[tuple[Way, str]] = []
    faults: list[tuple[Part, ...]] = []

    def completions(settings: Way) -> Iterator[tuple[Part, ...]]:
        """A way may lead to a further stop, and so to several readings."""
        if settings in tried or len(tried) > _MOST_TRIED:
            return
        tried.append(settings)
        options = tuple(Setting(name, _plain(value)) for name, value in settings.items())
        try:
            outcome = describe(attempt(settings))
        except ValueError as error:
            faults.append((" With ", options, ": ", *message_parts(error)))
            for way in ways_of(error):
                yield from completions(_merged(settings, way))
        else:
            if any(outcome == same and _within(fewer, settings) for fewer, same in read):
                return
            read.append((settings, outcome))
            yield "\n  ", options, f"\n      gives {outcome}"

    branches = [completions(_merged(given, way)) for way in stop.ways]
    in_turns = (reading for turn in zip_longest(*branches) for reading in turn if reading)
    with warnings.catch_warnings(action="ignore"):
        readings = [part for reading in islice(in_turns, _MOST_SHOWN) for part in reading]
    advice = [" These options read it:", *readings] if readings else next(iter(faults), ())
    stop.extend(*advice)
    raise stop


def _merged(settings: Way, way: Way) -> Way:
    """What is left out stays so, and an empty value is no setting."""
    merged = dict(settings)
    for name, value in way.items():
        before = settings.get(name) if name.startswith("skip_") else None
        if value and before:
            value = [*np.atleast_1d(before).tolist(), *value]
        if value:
            merged[name] = value
    return merged


def _within(fewer: Way, settings: Way) -> bool:
    return all(
        name in settings and str(settings[name]) == str(value) for name, value in fewer.items()
    )


def _plain(value: object) -> object:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def size_of(items: Sequence[Item], lazy: bool = False) -> str:
    """Such as "92 items of 2 to 40 steps and 166 channels". If `lazy`, only the first is read."""
    count = counted_noun(len(items), "item")
    first = values_of(items[0])
    shape = () if isinstance(first, str | list) else np.shape(first)
    if len(shape) > 2:
        return f"{count}, the first of shape {shape}"
    channels = counted_noun((*shape, 1)[1], "channel") if shape else ""
    if lazy:
        return f"{count} of {channels}" if shape else count
    lengths = list(map(len, items))
    least, most = min(lengths), max(lengths)
    span = f"{least:,}" if least == most else f"{least:,} to {most:,}"
    return f"{count} of {span} steps and {channels}" if shape else f"{count} of {span} symbols"


def counted_noun(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
