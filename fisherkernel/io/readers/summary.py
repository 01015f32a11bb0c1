"""How the data was read, in a few lines."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from ..._utils.types import Array
from ...data.containers import as_items
from ...tables.advice import counted_noun, size_of
from ...tables.spelling import listed, natural_order

if TYPE_CHECKING:
    from .dataset import Dataset


def summary(data: "Dataset") -> list[str]:
    facts = data.layout.describe()
    skipped = [facts.pop("skipped", None), data.notes.get("files")]
    facts["rate"] = data.notes.get("rate", "")
    if data.layout.timed and not data.layout.resample:
        facts["spacing"] = _spacing(data)
    facts["windows"] = data.notes.get("windows", "")
    if data.labels is not None:
        facts["labels"] = _classes(data.labels) + _source(data, "labels")
    if data.groups is not None:
        facts["groups"] = f"{len(set(data.groups.tolist()))}{_source(data, 'groups')}"
    facts["skipped"] = "; ".join(filter(None, skipped))
    heading = f"{data.name or 'Dataset'}: {_items(data)}"
    return [heading, *(f"  {title:9}{text}" for title, text in facts.items() if text)]


def _spacing(data: "Dataset") -> str:
    steps = np.concatenate([np.diff(item.times) for item in data.items])
    if not len(steps):
        return ""
    unit = " s" if data.layout.dated else ""
    low, usual, high = (f"{time:,.6g}{unit}" for time in np.quantile(steps, [0, 0.5, 1]))
    return f"from {low} to {high} between steps, typically {usual}; each item has its times"


def _source(data: "Dataset", role: str) -> str:
    return f", from {data.notes[role]}" if data.notes.get(role) else ""


def _items(data: "Dataset") -> str:
    if data.kind in ("images", "sound"):
        return counted_noun(len(data.ids), "picture" if data.kind == "images" else "sound")
    items = as_items(data.items)
    return size_of(items, items.lazy)


def _classes(labels: Array) -> str:
    counts = Counter(labels.astype(str).tolist())
    names = sorted(counts, key=natural_order)
    if len(names) > max(len(labels) / 2, 6):
        return f"{len(names):,} values ({listed(names, 4)})"
    return listed((f"{name[:25] or 'blank'} ({counts[name]:,})" for name in names), 6)
