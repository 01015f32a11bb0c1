"""The formats of the UEA and UCR archives."""

import gzip
from pathlib import Path

import numpy as np

from .dataset import Dataset


def read_ts(path: str | Path) -> Dataset:
    """Read a labelled `.ts` file: a series a line, channels between colons, the label last."""
    items, labels = [], []
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt", encoding="utf-8-sig") as f:
        for line in map(str.strip, f):
            if line and line[0] not in "#@%":
                *channels, label = line.split(":")
                items.append(np.array([channel.split(",") for channel in channels], float).T)
                labels.append(label)
    return Dataset(items, [str(n) for n in range(1, len(items) + 1)], np.array(labels))
