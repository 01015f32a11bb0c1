"""What a reader returns."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ..._utils.errors import InputError
from ..._utils.types import Array, ItemsLike
from ...data.collection import ItemError
from ...tables.layout import Layout
from ...tables.segments import Segments
from ...tables.spelling import as_labels
from .summary import summary


class SpareLabels(UserWarning):
    """A table of labels lists an item that the data lacks."""


@dataclass
class Dataset:
    """Items, with what else the file says of them. Printed, it says how they were read.

    Parameters
    ----------
    items : collection
        Arrays, strings, lists of tokens or paths; or each an `Episode`.
    ids : list of str
        As typed, or numbers from 1 where the file has none.
    labels, groups : ndarray of str, or None
        As typed, but with each whole number spelled one way. A label that is left blank is "".
    columns : list of str, or None
        The names of the table's columns that hold the values, unless they are numbered steps.
    kind : str
        "descriptors", "images" or "sound" if the format says so, and else "auto".
    continuous : bool
        Whether the format says that the labels are regression targets.
    layout : Layout
        How the data was read. Pass it to `read` to read other data in the same way.
    notes : dict
        Where the "labels" and the "groups" came from, the "files" that were left out, and the like.
    timeline : dict or None
        For windows, lists of each one's "recording", and of the times of its first and last steps
        as "start" and "end". Where there are no times, steps are numbered from 1.
    segments : list or None
        The readers' record of gaps and changes of label, until the windows are cut.
    static : DataFrame
        The other columns that describe whole items, such as a site or an age, as text with a row
        for each item. `evaluate` tries each as a control.
    name : str
        What messages call the data.
    """

    items: ItemsLike
    ids: list[str]
    labels: Array | None = None
    groups: Array | None = None
    columns: list[str] | None = None
    kind: str = "auto"
    continuous: bool = False
    layout: Layout = field(default_factory=Layout)
    notes: dict[str, str] = field(default_factory=dict)
    timeline: dict[str, list[str]] | None = None
    segments: list[Segments] | None = None
    static: pd.DataFrame = field(default_factory=pd.DataFrame)
    name: str = ""

    def __repr__(self) -> str:
        return "\n".join(summary(self))

    @property
    def has_step_labels(self) -> bool:
        """Whether the windows that are yet to be cut take their labels from a column."""
        return bool(self.segments) and self.notes.get("labels") == f"the column {self.layout.label}"

    @contextmanager
    def naming_items(self) -> Iterator[None]:
        """Within the block, name a faulty item by its id and not by its position."""
        try:
            yield
        except ItemError as error:
            item = f"{self.name}: the item {self.ids[error.index]!r} "
            raise InputError(item, *error.problem) from error

    def groups_shared_with(self, other: "Dataset") -> list[str]:
        """The groups that both have.

        Parameters
        ----------
        other : Dataset

        Returns
        -------
        list of str
        """
        if self.groups is None or other.groups is None:
            return []
        named = "", f"the column {other.layout.group}"
        if other.layout.window and other.notes["groups"] not in named:
            # Stretches of recordings are only counted, in each set from 1.
            return []
        return [name for name in np.intersect1d(self.groups, other.groups).tolist() if name]


def matched_labels(texts: Iterable[str], pattern: str, what: str) -> Array:
    """The pattern's first group in each text, or else its whole match."""
    compiled = compiled_pattern(pattern)
    labels = []
    for text in texts:
        if (match := compiled.search(text)) is None:
            raise ValueError(f"the label pattern {pattern!r} does not match the {what} {text!r}.")
        labels.append(match[1 if compiled.groups else 0] or "")
    return as_labels(labels)


def compiled_pattern(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise ValueError(
            f"the label pattern {pattern!r} is no regular expression: {error}"
        ) from None
