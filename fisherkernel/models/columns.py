"""How the named blocks of parameters are laid out as the columns of a score."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from .._utils.declared import Declared, declared
from .._utils.types import Array, Theta
from ..recursions.elementwise import take_columns


@declared("Columns")
class Columns(Declared):
    """For each block that is kept, a mask of the entries that have a column, in C order."""

    masks: dict[str, Array]

    @cached_property
    def sizes(self) -> list[int]:
        return [int(np.count_nonzero(mask)) for mask in self.masks.values()]

    def __len__(self) -> int:
        return sum(self.sizes)

    def keep(self, blocks: Iterable[str] | str | None) -> "Columns":
        """Only these blocks, in the model's order. "means" also matches "<class>/means"."""
        if blocks is None:
            return self
        wanted = {blocks} if isinstance(blocks, str) else set(blocks)
        spellings = {name: {name, short_name(name)} for name in self.masks}
        if unknown := wanted.difference(*spellings.values()):
            known = list(dict.fromkeys(map(short_name, self.masks)))
            raise ValueError(f"The model has no block {sorted(unknown)}; its blocks are {known}.")
        return Columns(
            {name: mask for name, mask in self.masks.items() if spellings[name] & wanted}
        )

    def gather(self, blocks: Theta, n_items: int) -> Array:
        """(n, P) from blocks that have an item axis in front."""
        rows = np.empty((n_items, len(self)))
        start = 0
        for (name, mask), size in zip(self.masks.items(), self.sizes, strict=True):
            block = blocks[name].reshape(n_items, mask.size)
            if size == mask.size:
                rows[:, start : start + size] = block
            elif size:
                take_columns(np.ascontiguousarray(block, float), np.flatnonzero(mask), rows, start)
            start += size
        return rows

    def flatten(self, blocks: dict[str, Array]) -> Array:
        """(P,) from blocks that broadcast to the shapes of the parameters."""
        return np.concatenate(
            [np.broadcast_to(blocks[name], mask.shape)[mask] for name, mask in self.masks.items()]
        )

    def unflatten(self, vector: Array) -> Theta:
        """Blocks in the shapes of the parameters, with 0 where there is no column."""
        blocks = {name: np.zeros(mask.shape) for name, mask in self.masks.items()}
        parts = np.split(vector, np.cumsum(self.sizes[:-1], dtype=int))
        for (name, mask), part in zip(self.masks.items(), parts, strict=True):
            blocks[name][mask] = part
        return blocks

    def names(self, labels: dict[str, dict[int, list[str]]]) -> Array:
        """Such as "transitions[0,1]", or "emissions[2,G]" where an axis has labels."""
        names = []
        for name, mask in self.masks.items():
            axes = [[str(index) for index in range(length)] for length in mask.shape]
            for axis, texts in labels.get(name, {}).items():
                axes[axis] = texts
            for entry in np.argwhere(mask).tolist():
                where = ",".join(texts[index] for texts, index in zip(axes, entry, strict=True))
                names.append(f"{name}[{where}]" if entry else name)
        return np.array(names, dtype=object)


def shapes_of(blocks: Theta) -> dict[str, tuple[int, ...]]:
    return {name: np.shape(block) for name, block in blocks.items()}


def short_name(block: str) -> str:
    return block.rpartition("/")[2]


def by_first_axis(block: Array) -> Array:
    """Each entry's index along axis 0, in a shape that broadcasts to the block."""
    return np.arange(len(block)).reshape(-1, *[1] * (block.ndim - 1))
