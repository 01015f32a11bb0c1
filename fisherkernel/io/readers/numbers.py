"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime

import numpy as np

from ..._utils.types import Array

_MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_NUMBER = re.compile(r"[-+−]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2},\d{3}")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def plain_number(cell: str) -> str:
    """With a decimal point and an ASCII minus, as `float` reads it."""
    return cell.replace(",", ".").replace("−", "-")


def parse_numbers(cells: Sequence[str], place: Callable[[int], str], separator: str = "") -> Array:
    """Floats, with NaN for missing values. `place` describes where the cell at an index is.

    Between semicolons a comma marks decimals; elsewhere it does unless it could mark thousands.
    """
    if "_" not in "".join(cells):
        try:
            return np.array(cells, dtype=np.float64)
        except ValueError:
            pass
    cells = [cell.strip() for cell in cells]
    for index, cell in enumerate(cells):
        if not (is_number(cell) or is_missing(cell)):
            raise ValueError(f"{place(index)} holds {cell[:40]!r}, which is not a number.")
    commas = [index for index, cell in enumerate(cells) if "," in cell]
    mixed = commas and any("." in cell for cell in cells)
    if mixed or (
        commas and separator != ";" and all(_THOUSANDS.fullmatch(cells[index]) for index in commas)
    ):
        raise ValueError(
            f"{place(commas[0])} holds {cells[commas[0]]!r}, whose comma could mark decimals or "
            "thousands. Write the numbers with a decimal point and no thousands separator."
        )
    plain = ("nan" if is_missing(c) else plain_number(c) for c in cells)
    return np.fromiter(map(float, plain), np.float64, len(cells))


def parse_times(cells: Sequence[str], place: Callable[[int], str]) -> Array:
    """Numbers that sort as the times do, from numbers or ISO 8601 dates."""
    if all(map(is_number, cells)):
        # Nanosecond stamps have more digits than a float.
        whole = all(cell.isdecimal() and len(cell) < 20 for cell in cells)
        return np.array(list(map(int, cells)), np.uint64) if whole else parse_numbers(cells, place)
    moments = []
    for index, cell in enumerate(cells):
        try:
            moment = datetime.fromisoformat(cell)
        except ValueError:
            if is_number(cell):
                continue
            raise ValueError(
                f"{place(index)} holds the time {cell[:40]!r}, which is neither a number nor a "
                "date such as 2024-01-31 14:05:00."
            ) from None
        moments.append(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    if len(moments) < len(cells):
        raise ValueError(f"the times mix numbers and dates, from {place(0)} on.")
    return np.array(moments)


def without_padding(values: Array) -> Array:
    """Drop the last steps that are missing in every channel, which pad a short series."""
    filled = np.flatnonzero(~np.isnan(values).reshape(len(values), -1).all(axis=1))
    return values[: filled[-1] + 1 if len(filled) else 0]
