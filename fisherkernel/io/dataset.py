"""What a reader returns."""

from dataclasses import dataclass

from ..arrays import Array
from ..data.collection import Items


@dataclass
class Dataset:
    """Items with their ids and, where the file has them, their labels as typed."""

    items: Items
    ids: list[str]
    labels: Array | None = None
