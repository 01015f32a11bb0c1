"""How a collection is cut into chunks."""

from dataclasses import dataclass, replace

import numpy as np

from .._utils.types import Array

# Items are sorted by length only within a window, so that output to a file stays local.
_SORT_WINDOW = 16384
_CHUNK_VALUES = 1 << 21


@dataclass(frozen=True)
class ChunkSize:
    """Aim for `steps` observations and at most `items` items, in whole multiples of `group`."""

    steps: int = 16384
    items: int = 1024
    group: int = 1

    def count(self, longest: int) -> int:
        """How many items go in a chunk whose longest has this length."""
        longest = max(longest, 1)
        whole_groups = max(self.steps // longest // self.group, 1) * self.group
        # A full group is worth a larger chunk, but not an unbounded one.
        return max(1, min(whole_groups, self.items, 16 * self.steps // longest))

    def narrowed(self, n_channels: int) -> "ChunkSize":
        """With fewer steps if they are so wide that a chunk would be large."""
        return replace(self, steps=min(self.steps, max(_CHUNK_VALUES // max(n_channels, 1), 1)))

    def holds(self, lengths: Array) -> bool:
        """Whether items of these lengths make exactly one chunk."""
        return 0 < len(lengths) <= self.count(lengths.max())


def plan_chunks(lengths: Array, size: ChunkSize) -> list[Array]:
    """Indices of items of similar length, in order within a chunk."""
    chunks = []
    for first in range(0, len(lengths), _SORT_WINDOW):
        order = first + np.argsort(-lengths[first : first + _SORT_WINDOW], kind="stable")
        while len(order):
            count = size.count(int(lengths[order[0]]))
            chunks.append(np.sort(order[:count]))
            order = order[count:]
    return chunks


def runs(n_items: int, step: int) -> list[Array]:
    """The indices in order, `step` at a time."""
    return np.split(np.arange(n_items), range(step, n_items, step))
