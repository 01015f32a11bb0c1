"""What a reader returns."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._utils.types import Array


@dataclass
class Dataset:
    """Items, with what else the file says of them.

    Attributes
    ----------
    items : collection
    ids : list of str
        As typed, or numbers from 1 where the file has none.
    labels, groups : ndarray of str, or None
        As typed. A label that is left blank is "".
    columns : list of str, or None
        The names of the table's columns that hold the values, unless they are numbered steps.
    kind : str
        "descriptors" or "images" if the format says so, and else "auto".
    continuous : bool
        Whether the format says that the labels are regression targets.
    """

    items: Any
    ids: list[str]
    labels: Array | None = None
    groups: Array | None = None
    columns: list[str] | None = None
    kind: str = "auto"
    continuous: bool = False


def counted(n_items: int) -> list[str]:
    return [str(number) for number in range(1, n_items + 1)]


def composed(text: str) -> str:
    """macOS stores é as two characters; the same label must not make two classes."""
    return unicodedata.normalize("NFC", text)


def as_text(values: Iterable[object] | None) -> Array | None:
    return None if values is None else np.array([composed(str(value)) for value in values])


def refuse_repeats(ids: Iterable[str], where: str) -> None:
    for name, count in Counter(ids).items():
        if count > 1:
            raise ValueError(f"the id {name!r} appears {count} times {where}.")
