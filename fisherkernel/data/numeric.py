"""Check and pack items of numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._utils.errors import Part, Setting
from .._utils.types import Array, Item
from .batch import Batch, Packed, parts_of, running_total, sequences_of, span_of
from .collection import ItemError, Items, item_length, numbered
from .paths import refuse_path

_ALLOWING_NAN = (
    "To treat NaN in a series as missing, fit with ",
    Setting("allow_nan", True),
    ", a setting of models and predictors.",
)


def is_sequence(item: Item) -> bool:
    """A graph, a dict or a set can be iterated too, but numpy would keep only a part of it."""
    return isinstance(item, Sequence) or hasattr(item, "__array__")


def first_value(sequence: Item) -> Any:
    return next(iter(np.asarray(sequence) if hasattr(sequence, "__array__") else sequence))


def is_symbolic(item: Item) -> bool:
    """Whether an item is a string or a list of tokens, as opposed to numbers."""
    item = parts_of(item)[0]
    if isinstance(item, str | bytes):
        return True
    if not item_length(item) or isinstance(item, Mapping):
        return False
    return isinstance(first_value(item), str | bytes)


def as_numbers(item: Item, index: int = 0) -> Array:
    """An item as a (T,) or (T, D) array of real numbers."""
    if isinstance(item, np.ma.MaskedArray):
        item = np.where(item.mask, np.nan, item.data)
    try:
        array = np.asarray(() if item is None else item)
        if array.dtype == object:
            array = array.astype(np.float64)
        elif array.dtype.kind == "V" and array.dtype.name == "bfloat16":
            array = array.astype(np.float32)
    except (TypeError, ValueError) as error:
        refuse_path(item, index)
        raise ItemError(index, f"is not a rectangular array of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        refuse_path(item, index)
        holds = "text" if array.dtype.kind in "SU" else f"{array.dtype} values"
        raise ItemError(index, f"holds {holds}, but real numbers are expected.")
    if not 1 <= array.ndim <= 2 or (len(array) and not array.size):
        raise ItemError(index, f"has shape {array.shape}, but an item is (T,) or (T, D).")
    return array


def is_numeric(sequence: Item) -> bool:
    """Whether `as_numbers` takes it."""
    if is_symbolic(sequence):
        # numpy would pad every token to the length of the longest.
        return False
    try:
        as_numbers(sequence)
    except ItemError:
        return False
    return True


def holds_integers(item: Item) -> bool:
    """Whether an item is one channel of integers, which could be tokens or measurements."""
    sequence = parts_of(item)[0]
    if not (is_sequence(sequence) and is_numeric(sequence)):
        return False
    numbers = as_numbers(sequence)
    return numbers.dtype.kind != "f" and 0 < numbers.size == len(numbers)


def count_channels(items: Items) -> int:
    if type(items) is Packed and len(items.batch.values):
        return items.batch.values.shape[1]
    return items.peek(_n_channels)


def _n_channels(item: Item) -> int:
    array = as_numbers(parts_of(item)[0])
    return array.size // len(array)


def as_frames(item: Item, n_channels: int, index: int = 0) -> Array:
    """An item as a (T, n_channels) array."""
    array = as_numbers(item, index)
    if array.size != len(array) * n_channels:
        problem = (
            f"has {array.size // len(array)} channel(s) (shape {array.shape}), "
            f"but {n_channels} are expected."
        )
        if len(array) == n_channels:
            question = " Is it transposed? Time is axis 0 unless "
            raise ItemError(index, problem, question, Setting("time_axis", "last"), ".")
        raise ItemError(index, problem)
    return array.reshape(len(array), n_channels)


def pack_frames(
    items: Items, n_channels: int, dtype: DTypeLike = np.float64, *, allow_nan: bool | None = None
) -> Batch:
    """Pack numeric items as `dtype`, refusing values that are not finite.

    `allow_nan` is the user's setting, or None where there is no such setting.
    """
    if isinstance(items, Packed) and items.batch.values.shape[1:] == (n_channels,):
        batch = items.batch.with_values(items.batch.values.astype(dtype, copy=False))
        if items.complete:
            return batch
    else:
        batch = _stack(items.in_memory(), n_channels, dtype)
    if not np.isfinite(batch.values).all():
        refuse_values(batch, np.isinf(batch.values))
        if not allow_nan:
            advice = () if allow_nan is None else _ALLOWING_NAN
            refuse_values(batch, np.isnan(batch.values), *advice)
    return batch


def _stack(items: Items, n_channels: int, dtype: DTypeLike) -> Batch:
    sequences, firsts = sequences_of(items)
    forms = {
        (s.dtype.kind, s.shape[1:]) if type(s) is np.ndarray and s.ndim else None for s in sequences
    }
    plain = [{("f", (n_channels,))}, {("f", ())}] if n_channels == 1 else [{("f", (n_channels,))}]
    if forms not in plain:
        with numbered(span_of(firsts, np.arange(len(sequences)))):
            sequences = [as_frames(item, n_channels, index) for index, item in enumerate(sequences)]
    offsets = running_total(list(map(len, sequences)))
    if len(sequences) == 1:
        # A chunk of one is a large item, which is worth not copying.
        values = np.require(sequences[0], dtype, ["C", "W", "A", "E"])
    else:
        values = np.empty((offsets[-1], *sequences[0].shape[1:]), dtype)
        np.concatenate(sequences, out=values)
    return Batch(values.reshape(-1, n_channels), offsets, offsets[firsts])


def transposed(values: Array, dtype: DTypeLike) -> Array:
    """A copy with a row for each channel. It is made in blocks, which stay in the cache."""
    channels, step = np.empty(values.shape[::-1], dtype), max((1 << 15) // values.shape[1], 32)
    for first in range(0, len(values), step):
        channels[:, first : first + step] = values[first : first + step].T
    return channels


def pack_series(items: Items, n_channels: int, dtype: DTypeLike, *, allow_nan: bool) -> Packed:
    """Series, none of them empty, as a collection that later steps can trust."""
    if isinstance(items, Packed) and items.complete:
        values = items.batch.values
        if values.shape[1] == n_channels and values.dtype == dtype:
            return items
    require_channels(items, n_channels)
    batch = pack_frames(items, n_channels, dtype, allow_nan=allow_nan)
    batch.refuse_empty()
    return Packed(batch, not (allow_nan and np.isnan(batch.values).any()))


def require_channels(items: Items, n_channels: int | None) -> None:
    if (n_channels or 1) > 1:
        items.refuse_matrix(f"{n_channels} channels are expected")


def refuse_values(batch: Batch, faulty: Array, *advice: Part) -> None:
    """Raise for the first value that `faulty` marks, if there is one."""
    if faulty.any():
        row, channel = divmod(int(faulty.argmax()), faulty.shape[1])
        value = batch.values[row, channel]
        shown = "NaN" if np.isnan(value) else f"{value:g}"
        if faulty.shape[1] > 1:
            shown += f" in channel {channel}"
        raise batch.error(row, shown, *advice)
