"""Cells as people write them (numbers, missing values, labels and ids), and messages about them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

import numpy as np

from .._utils.errors import InputError, Way
from .._utils.types import Array

MISSING = ("", "?", "na", "n/a", "#n/a", "nan", "null", "none", "<na>")
NUMBER = r"[-+−]?(?:(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf(?:inity)?))"
# A number whose one separator could also mark thousands.
GROUPED = r"[-+−]?[1-9][0-9]{0,2}[.,][0-9]{3}"
_CODE = re.compile(r"0\d+")
# Whole numbers, and those with an exponent that can be written out.
_RESPELLED = re.compile(r"[-+−]?(\d+(\.0*)?|\d*\.?\d*[eE][-+]?0*[12]?\d)")
_MOST_DIGITS = 30


def is_number(cell: str) -> bool:
    return re.fullmatch(NUMBER, cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING


def without_markers(values: Array, markers: Iterable[str]) -> Array:
    """With NaN for the numbers that the user says mean missing."""
    numbers = [float(plain_number(marker)) for marker in markers if is_number(marker)]
    if not numbers or values.dtype.kind not in "iuf":
        return values
    # In the values' own precision, or -999.9 would not be found in float32.
    dtype = values.dtype if values.dtype.kind == "f" else np.float64
    is_marked = np.isin(values, np.array(numbers, dtype))
    return np.where(is_marked, np.nan, values) if is_marked.any() else values


def plain_number(cell: str) -> str:
    """With a decimal point and an ASCII minus, as `float` reads it."""
    return cell.replace(",", ".").replace("−", "-")


def composed(text: str) -> str:
    """macOS stores é as two characters; the same label must not make two classes."""
    return unicodedata.normalize("NFC", text)


def as_labels(values: Iterable[object]) -> Array:
    """Labels as typed. If all are numbers, 1, +1, 1.0 and 1e0 are one; 01 and 1.10 stay."""
    labels = [composed(str(value)) for value in values]
    distinct = {label for label in labels if not is_missing(label)}
    if all(map(is_number, distinct)):
        spelled = {label: _shortest(label) for label in distinct}
        labels = [spelled.get(label, label) for label in labels]
    return np.array(labels, dtype=str)


def _shortest(label: str) -> str:
    if not _RESPELLED.fullmatch(label) or _CODE.fullmatch(label) or len(label) > _MOST_DIGITS:
        return label
    return f"{Decimal(plain_number(label)).normalize() + 0:f}"


def natural_order(name: str) -> tuple[list[int | str], str]:
    """A key that puts item2 before item10, in either letter case."""
    parts = re.split(r"(\d{1,18})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def counted(n_items: int) -> list[str]:
    """Ids for items that have none."""
    return [str(number) for number in range(1, n_items + 1)]


def refuse_repeats(ids: Iterable[str], where: str, ways: Iterable[Way] = ()) -> None:
    for name, count in Counter(ids).items():
        if count > 1:
            raise InputError(f"the id {name!r} appears {count} times {where}.", ways=ways)


def listed(names: Iterable[object], most: int = 8, longest: int | None = 40) -> str:
    """Names for a message, with the middle left out if there are many."""
    texts = [str(name)[:longest] for name in names]
    return ", ".join(texts if len(texts) <= most else [*texts[: most - 2], "...", texts[-1]])
