"""How the data was read, in a few lines on standard error."""

from collections import Counter

import numpy as np

from .._utils.types import Array
from ..io import Dataset
from ..tables.spelling import listed, natural_order
from .messages import tell


def show(name: str, data: Dataset) -> None:
    facts = data.layout.describe()
    skipped = [facts.pop("skipped", None), data.notes.get("files")]
    facts["windows"] = data.notes.get("windows", "")
    if data.labels is not None:
        facts["labels"] = f"{_classes(data.labels)}, from {data.notes['labels']}"
    if data.groups is not None:
        facts["groups"] = f"{len(set(data.groups.tolist()))}, from {data.notes['groups']}"
    facts["skipped"] = "; ".join(filter(None, skipped))
    tell(f"Read {name}: {_items(data)}")
    for title, text in facts.items():
        if text:
            tell(f"  {title:9}{text}")


def _items(data: Dataset) -> str:
    if data.kind in ("images", "sound"):
        return _counted(len(data.ids), "picture" if data.kind == "images" else "sound")
    items = data.items
    count = _counted(len(items), "item")
    # Of files that are read on demand, only the first is looked at.
    shape = () if isinstance(items[0], str | list) else np.shape(items[0])
    if len(shape) > 2:
        return f"{count}, the first of shape {shape}"
    channels = _counted((*shape, 1)[1], "channel") if shape else ""
    if items.lazy:
        return f"{count} of {channels}"
    least, most = items.lengths.min(), items.lengths.max()
    span = f"{least:,}" if least == most else f"{least:,} to {most:,}"
    return f"{count} of {span} steps and {channels}" if shape else f"{count} of {span} symbols"


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _classes(labels: Array) -> str:
    counts = Counter(labels.tolist())
    names = sorted(counts, key=natural_order)
    if len(names) > max(len(labels) / 2, 6):
        return f"{len(names):,} values ({listed(names, 4)})"
    return listed((f"{name[:25] or 'blank'} ({counts[name]:,})" for name in names), 6)
