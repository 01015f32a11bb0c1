"""The `.ts` format of the UEA and UCR archives."""

import re
from collections.abc import Iterator

import numpy as np

from ..._utils.types import Array
from ..files import FilePath, naming, open_text
from .dataset import Dataset, as_text, counted
from .numbers import parse_numbers, parse_times, without_padding

_STAMPED = re.compile(r"\(([^()]*),([^(),]*)\)")
# A colon that is not inside the brackets of a time stamp.
_BETWEEN_STAMPED = re.compile(r":(?![^()]*\))")


def read_ts(path: FilePath) -> Dataset:
    """Read a `.ts` file: `@` settings, then a series a line, with colons between channels.

    Each item is (T, D). Missing values (`?`) are NaN, and those that pad the end are dropped.
    """
    with naming(path), open_text(path) as file:
        lines = ((number, line.strip()) for number, line in enumerate(file, 1))
        lines = ((number, line) for number, line in lines if line and line[0] not in "#%")
        settings = _read_settings(lines)
        classes = _words(settings, "classlabel")
        continuous = _words(settings, "targetlabel") is not None
        items: list[Array] = []
        labels = []
        for number, line in lines:
            fields = _BETWEEN_STAMPED.split(line) if "(" in line else line.split(":")
            if classes is not None or continuous:
                labels.append(_checked_label(fields, classes, number))
            items.append(_series(fields, settings, number))
            if items[-1].shape[1] != items[0].shape[1]:
                raise ValueError(
                    f"line {number} has {items[-1].shape[1]} channels, but the first series has "
                    f"{items[0].shape[1]}."
                )
        if not items:
            raise ValueError("there is no series after @data.")
    return Dataset(items, counted(len(items)), as_text(labels or None), continuous=continuous)


def _read_settings(lines: Iterator[tuple[int, str]]) -> dict[str, list[str]]:
    settings: dict[str, list[str]] = {}
    for _, line in lines:
        name, *words = line.split()
        if name.lower() == "@data":
            return settings
        if name.startswith("@"):
            settings[name[1:].lower()] = words
    raise ValueError("there is no @data line, so this is not a .ts file.")


def _words(settings: dict[str, list[str]], name: str) -> list[str] | None:
    """What follows "true" in a setting, or None if the setting is off."""
    switch, *words = settings.get(name) or ["false"]
    return words if switch.lower() == "true" else None


def _checked_label(fields: list[str], classes: list[str] | None, number: int) -> str:
    label = fields.pop().strip()
    if not fields or (classes and label.casefold() not in map(str.casefold, classes)):
        raise ValueError(
            f"line {number} ends in {label[-20:]!r}, which is not a label that the header lists. "
            "Is the line wrapped or cut short?"
        )
    return label


def _series(fields: list[str], settings: dict[str, list[str]], number: int) -> Array:
    def place(index: int) -> str:
        return f"line {number}"

    separator = ";" if ";" in fields[0] else ","
    if _words(settings, "timestamps") is not None:
        channels = _in_time_order(fields, number)
    else:
        channels = [field.split(separator) for field in fields]
    lengths = sorted({len(channel) for channel in channels})
    if len(lengths) > 1:
        raise ValueError(f"line {number} has channels of different lengths, {lengths}.")
    stated = {"dimensions": len(channels)}
    if _words(settings, "equallength") is not None:
        stated["serieslength"] = lengths[0]
    for name, found in stated.items():
        if settings.get(name, [str(found)])[:1] != [str(found)]:
            raise ValueError(
                f"line {number} gives {found} for @{name}, but the header says "
                f"{' '.join(settings[name])}. Is it wrapped, or written with decimal commas?"
            )
    values = parse_numbers([cell for channel in channels for cell in channel], place, separator)
    return without_padding(values.reshape(len(channels), -1).T)


def _in_time_order(fields: list[str], number: int) -> list[list[str]]:
    channels, grids = [], set()
    for field in fields:
        pairs = _STAMPED.findall(field)
        if not pairs or _STAMPED.sub("", field).strip(", "):
            raise ValueError(f"line {number} is not made of (time,value) pairs.")
        times = parse_times([time.strip() for time, _ in pairs], lambda _: f"line {number}")
        channels.append([pairs[index][1] for index in np.argsort(times)])
        grids.add(tuple(np.sort(times)))
        if len(grids) > 1 or len(set(times)) < len(times):
            raise ValueError(
                f"line {number} repeats a time, or its channels differ in their times."
            )
    return channels
