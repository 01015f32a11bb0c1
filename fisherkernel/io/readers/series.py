"""The `.ts` format of aeon, sktime and the UEA and UCR archives."""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from ..._utils.types import Array
from ...data.padding import without_padding
from ...storage.files import FilePath, naming
from ...storage.streams import open_text
from ...tables.spelling import as_labels, composed, counted, is_missing, is_number
from ...tables.table import as_text, parse_numbers
from ...tables.times import parse_times
from .dataset import Dataset
from .options import Options

_STAMPED = re.compile(r"\(([^()]*),([^(),]*)\)")
Settings = dict[str, list[str]]


def series_of(path: FilePath, options: Options) -> Dataset:
    """`@` settings, then a series a line, with colons between its channels and before its label."""
    with naming(path), open_text(path, options.encoding) as file:
        options.allow("a .ts file", "encoding")
        lines = ((number, line.strip()) for number, line in enumerate(file, 1))
        lines = ((n, line) for n, line in lines if line and not line.startswith(("#", "%", "```")))
        settings = _read_settings(lines)
        classes = _words(settings, "classlabel")
        continuous = _words(settings, "targetlabel") is not None
        items: list[Array] = []
        labels, spellings = [], {"": ""}
        for number, line in lines:
            if classes is not None or continuous:
                line, _, label = line.rpartition(":")
                if not line or label not in spellings:
                    spellings[label] = _listed_label(label, classes or [], number, line)
                labels.append(spellings[label])
            items.append(_series(line.rstrip(": "), settings, number))
            if items[-1].shape[1] != items[0].shape[1]:
                raise ValueError(
                    f"line {number} has {items[-1].shape[1]} channels, but the first series has "
                    f"{items[0].shape[1]}."
                )
        if not items:
            raise ValueError("there is no series after @data.")
    data = Dataset(items, counted(len(items)), continuous=continuous)
    if labels:
        data.labels, data.notes["labels"] = as_labels(labels), "the file"
    return data


def _read_settings(lines: Iterator[tuple[int, str]]) -> Settings:
    settings: Settings = {}
    for _, line in lines:
        name, *words = composed(line).split()
        if name.lower() == "@data":
            return settings
        if name.startswith("@"):
            settings[re.sub("^dimension$", "dimensions", name[1:].lower())] = words
    raise ValueError("there is no @data line, so this is not a .ts file.")


def _words(settings: Settings, name: str) -> list[str] | None:
    """What follows "true" in a setting, or None if the setting is off."""
    switch, *words = settings.get(name) or ["false"]
    if switch.lower() not in ("true", "false"):
        raise ValueError(f"@{name} must be followed by true or false, not {switch!r}.")
    return words if switch.lower() == "true" else None


def _listed_label(label: str, classes: list[str], number: int, series: str) -> str:
    """The label as the header spells it. A label with spaces is several of the header's words."""
    label = composed(" ".join(label.split()))
    if series and not classes:
        return label
    if series:
        for flags in (re.NOFLAG, re.IGNORECASE):
            if match := re.search(rf"(?<!\S){re.escape(label)}(?!\S)", " ".join(classes), flags):
                return match[0]
        if is_number(label):
            *numbers, number_label = as_labels([*filter(is_number, classes), label])
            if number_label in numbers:
                return label
        if is_missing(label):
            return ""
    raise ValueError(
        f"line {number} ends in {label[-20:]!r}, which is not a label that the header lists. "
        "Is the line wrapped or cut short?"
    )


def _series(line: str, settings: Settings, number: int) -> Array:
    separator = ";" if ";" in line else ","
    if _words(settings, "timestamps") is not None:
        channels = _in_time_order(re.split(r"(?<=\))\s*:", line), number)
    else:
        channels = [field.split(separator) for field in line.split(":")]
    lengths = sorted({len(channel) for channel in channels})
    if len(lengths) > 1:
        raise ValueError(f"line {number} has channels of different lengths, {lengths}.")
    stated = {"dimensions": len(channels)}
    if _words(settings, "equallength") is not None:
        stated["serieslength"] = lengths[0]
    for name, count in stated.items():
        if settings.get(name, [str(count)])[:1] != [str(count)]:
            raise ValueError(
                f"line {number} gives {count} for @{name}, but the header says "
                f"{' '.join(settings[name])}. Is it wrapped, or written with decimal commas?"
            )
    if len(channels) > 1 and _words(settings, "univariate") is not None:
        raise ValueError(f"line {number} has {len(channels)} channels, but @univariate is true.")
    values = _numbers([cell for channel in channels for cell in channel], number, separator)
    return without_padding(values.reshape(len(channels), -1).T)


def _numbers(cells: list[str], number: int, separator: str) -> Array:
    # The quick way, for plain numbers. It would read 1_0 as ten.
    if "_" not in "".join(cells):
        with suppress(ValueError):
            return np.array(["nan" if cell == "?" else cell for cell in cells], dtype=np.float64)
    return parse_numbers(cells, lambda _: f"line {number}", decimal_comma=separator == ";")


def _in_time_order(fields: list[str], number: int) -> list[list[str]]:
    channels = [_STAMPED.findall(field) for field in fields]
    if not all(channels) or any(_STAMPED.sub("", field).strip(", ") for field in fields):
        raise ValueError(f"line {number} is not made of (time,value) pairs.")
    stamps = as_text([time for pairs in channels for time, _ in pairs])
    readings = parse_times(stamps, lambda _: f"line {number}")
    if len({np.argsort(times, kind="stable").tobytes() for times in readings}) > 1:
        raise ValueError(f"in line {number} the day could be the month; write 2024-01-31.")
    by_channel = np.split(readings[0], np.cumsum(list(map(len, channels[:-1])), dtype=int))
    if len({np.sort(times).tobytes() for times in by_channel}) > 1:
        raise ValueError(f"the channels of line {number} differ in their times.")
    orders = [np.argsort(times, kind="stable") for times in by_channel]
    return [[pairs[at][1] for at in order] for pairs, order in zip(channels, orders, strict=True)]
