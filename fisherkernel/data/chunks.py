"""Cut a collection into chunks, and map a function over them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .._utils.outputs import release
from .._utils.threads import ordered_map
from .._utils.types import Array
from .collection import Items, in_memory, item_length, item_lengths, numbered, take

Result = TypeVar("Result")

# Items are sorted by length only within a window, so that output to a file stays local.
_SORT_WINDOW = 16384
_LAZY_TASKS = 64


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


def _read_lazily(items: Items, indices: Array, size: ChunkSize) -> Iterator[tuple[Array, Items]]:
    chunk: list[Any] = []
    longest = 0
    for stop, index in enumerate(indices.tolist(), 1):
        chunk.append(items[index])
        longest = max(longest, item_length(chunk[-1]))
        if len(chunk) >= size.count(longest) or stop == len(indices):
            yield indices[stop - len(chunk) : stop], chunk
            chunk, longest = [], 0


def map_chunks(
    function: Callable[[Items], Result], items: Items, size: ChunkSize, label: str | None = None
) -> Iterator[tuple[Array, Result]]:
    """Yield the indices of each chunk with `function(chunk)`.

    The cuts do not depend on the number of threads. A lazy collection is read by the workers,
    a chunk at a time.
    """
    if in_memory(items):
        tasks = plan_chunks(item_lengths(items), size)
    else:
        count = min(size.items, size.group * -(-len(items) // (_LAZY_TASKS * size.group)))
        tasks = np.split(np.arange(len(items)), range(count, len(items), count))

    def run(task: Array) -> list[tuple[Array, Result]]:
        chunks: Iterable[tuple[Array, Items]]
        chunks = (
            [(task, take(items, task))] if in_memory(items) else _read_lazily(items, task, size)
        )
        results = []
        for indices, chunk in chunks:
            with numbered(indices):
                results.append((indices, function(chunk)))
        return results

    for results in ordered_map(run, tasks, label):
        yield from results


def collect(chunks: Iterable[tuple[Array, Array]], out: Array) -> Array:
    """Write each chunk's rows to their places in `out`."""
    for indices, rows in chunks:
        out[indices] = rows
        release(out)
    return out
