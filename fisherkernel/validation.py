"""Input validation: `check_input` is the one way from what a user gives as `X` to a collection.

In training it settles an `InputSpec`. Later it follows that, and guesses nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ._utils.types import Array, Item, ItemsLike
from .data.alphabet import Alphabet
from .data.bags import Bag, is_bag, on_first_partition
from .data.batch import Recordings, parts_of
from .data.collection import Items, LazyItems, numbered
from .data.containers import arrow_to_pandas, as_items, is_frame, is_pandas, tensor_to_numpy
from .data.episode import Episode, has_more_than_values
from .data.time_axis import TimeAxis, require_time_first, with_time_first
from .tables.layout import Layout

if TYPE_CHECKING:
    from .tables.dataframes import FrameIndex

# So many DataFrames settle the layout of a collection that is not in memory.
_SAMPLED_FRAMES = 100


class InputKind:
    """What validation needs to know of a kind of item. `kinds.Kind` adds the rest."""

    name: str | None = None
    # Whether arrays are something other than rows, and so are neither transposed nor trimmed.
    as_given = False
    # Whether the order of the rows means something.
    has_time_axis = True
    # Whether more of an `Episode` is read than its values.
    reads_episodes = False

    def settled(self, items: Items) -> "InputKind":
        """The kind of these items, if this one leaves it open."""
        return self

    def opened(self, items: Items) -> Items:
        """What the items stand for, if they are paths and the kind's models take no paths."""
        return items

    def residues(self, items: Items) -> Alphabet | None:
        """The alphabet of DNA, RNA or proteins, if the items are such."""
        return None


class _RawItems(InputKind):
    as_given = True


class _Pictures(_RawItems):
    name = "images"


class _Episodes(InputKind):
    name = "episodes"
    reads_episodes = True


SEQUENCES, RAW_ITEMS, PICTURES, EPISODES = InputKind(), _RawItems(), _Pictures(), _Episodes()


@dataclass(frozen=True)
class InputSpec:
    """How items are read: what the settings say and, once it is `settled`, what training showed."""

    kind: InputKind = SEQUENCES
    time_axis: TimeAxis = "auto"
    alphabet: Alphabet | None = None
    layout: Layout | None = None
    # Whether the items must reach the model untouched.
    as_given: bool = False
    # Finding it costs a pass, which only some estimators need.
    wants_alphabet: bool = False
    settled: bool = False


@dataclass(frozen=True)
class Origin:
    """What `X` says of the items beside their values. Views hand it on."""

    index: "FrameIndex | None" = None
    # It may cost a pass over the items, which only some callers need.
    groups: Callable[[], Array] | None = None
    # In training, what `holds_more_than_values` said of `X` itself.
    has_more_than_values: bool = False


@dataclass
class CheckedInput:
    items: Items
    spec: InputSpec
    origin: Origin = Origin()
    sample_weight: Array | None = None

    @property
    def weights(self) -> Array:
        return np.ones(len(self.items)) if self.sample_weight is None else self.sample_weight

    def handed_on(self, items: Items) -> Items:
        """Other forms of these items, which the next step of a Pipeline can trace back to X."""
        return items if self.origin == Origin() else items.with_origin(self.origin)

    def require_same_order(self, name: str, values: ArrayLike) -> bool:
        """Values go by position, as predictions do. Give whether an index vouches for them."""
        index = self.origin.index
        order = None if index is None else index.order_in(name, values)
        if index is not None and order is not None and (np.diff(order) != 1).any():
            raise index.misordered(f"The index of {name} lists the items in another order.", name)
        return order is not None

    def require_labels_in_order(self, y: ArrayLike) -> None:
        if not self.require_same_order("y", y) and self.origin.index is not None:
            self.origin.index.refuse_likely_sorted(y)

    def one_for_each(self, name: str, values: ArrayLike) -> Array:
        """An argument that holds a value for each item."""
        self.require_same_order(name, values)
        values, n_items = np.asarray(values), len(self.items)
        if values.shape not in ((n_items,), (n_items, 1)):
            raise ValueError(f"{name} has shape {values.shape}, but there are {n_items} items.")
        return values.ravel()

    def aligned(self, name: str, values: Any) -> Any:
        """The values in the items' order, if they are indexed by the ids of the items."""
        order = None if self.origin.index is None else self.origin.index.order_in(name, values)
        return values if order is None else values.iloc[order]

    def groups(self, given: ArrayLike | None, classes: Array | None = None) -> Array | None:
        """The given groups, or else those in the DataFrames' column of groups."""
        if given is not None:
            return self.one_for_each("groups", given)
        if self.origin.groups is None:
            index = self.origin.index
            return None if index is None or classes is None else index.sources(classes)
        groups = self.origin.groups()
        n_groups = len(set(groups))
        if n_groups in (1, len(groups)):
            return None
        # In identifying subjects, the column spells the class and says nothing more.
        if classes is not None:
            n_pairs = len(set(zip(groups, classes, strict=True)))
            if n_groups == n_pairs == len(set(classes)):
                return None
        return groups


def check_input(
    X: ItemsLike,
    spec: InputSpec,
    y: Any = None,
    sample_weight: ArrayLike | None = None,
    *,
    owner: str = "",
) -> CheckedInput:
    """Check `X` and what goes with it, and settle the spec if it is not yet.

    An `Items` has been read already. `owner` is the class that advice about settings names.
    """
    checked = _read(arrow_to_pandas(X), spec, owner)
    if y is not None:
        _check_labels(checked, y)
    if sample_weight is not None:
        weights = checked.one_for_each("sample_weight", sample_weight)
        checked.sample_weight = _checked_weights(weights)
    if not spec.settled:
        if not isinstance(X, Items) and holds_more_than_values(checked.items):
            checked.origin = replace(checked.origin, has_more_than_values=True)
        checked.spec = settled_on(checked.items, checked.spec, checked.sample_weight)
    return checked


def holds_more_than_values(items: Items) -> bool:
    """Whether they are episodes with covariates, or with events beside their values."""
    return items.holds_episodes and has_more_than_values(items[0])


def settled_on(items: Items, spec: InputSpec, weights: Array | None = None) -> InputSpec:
    """With the kind and the alphabet of the items. One of weight 0 has no say."""
    if weights is not None and not weights.all():
        with numbered(np.flatnonzero(weights)):
            return settled_on(items.select(np.flatnonzero(weights)), spec)
    kind = spec.kind.settled(items)
    alphabet = kind.residues(items) if spec.wants_alphabet else None
    return replace(spec, kind=kind, alphabet=alphabet, settled=True)


def _read(X: ItemsLike, spec: InputSpec, owner: str) -> CheckedInput:
    if isinstance(X, Items) or spec.as_given:
        if spec.time_axis == "last" and not spec.settled:
            raise ValueError(
                f"time_axis of this {owner} would have no effect: it gets pictures, raw items, "
                "or items whose time is first already. Set it on the estimator that is given "
                "the arrays."
            )
        items = as_items(X)
        if items.origin is None:
            return CheckedInput(items, spec)
        # The estimator's parts get the items without it, since their labels are checked here.
        return CheckedInput(items.with_origin(None), spec, items.origin)
    if _is_table(X):
        return _read_table(X, spec)
    if is_bag(X):
        return _read_bag(X, spec, owner)
    items = _with_first_kept(as_items(X))
    if not spec.settled:
        spec = _settle_reading(spec, owner, items)
    followed = _follow(spec, items)
    followed.may_hold_episodes = not followed.array_shape
    return CheckedInput(followed, spec, _origin_in_frames(spec, items))


def _is_table(X: ItemsLike) -> bool:
    """A DataFrame, or a Series of numbers whose index has a level for the items."""
    return is_frame(X) or (is_pandas(X) and X.index.nlevels > 1 and X.dtype.kind in "biuf")


def _read_table(X: ItemsLike, spec: InputSpec) -> CheckedInput:
    # Here and below, so that only those who pass DataFrames wait for pandas to load.
    from .tables.dataframes import split_frame

    if spec.time_axis == "last" and not spec.settled:
        raise ValueError("time_axis applies to arrays; a DataFrame's layout says what is time.")
    values, index, groups = split_frame(X, spec.layout)
    origin = Origin(index, None if groups is None else partial(np.array, groups))
    return CheckedInput(as_items(values), replace(spec, layout=index.layout), origin)


def _read_bag(bag: ItemsLike, spec: InputSpec, owner: str) -> CheckedInput:
    """Workers settle the spec, and each partition follows it."""
    if not spec.settled:
        settle = partial(_settle_reading, spec, owner)
        spec = on_first_partition(bag, settle)
        if spec.layout is not None:
            # A partition may hold too few DataFrames to show what their columns are.
            spec = Bag.of(bag)[:_SAMPLED_FRAMES].in_one_place(settle)
    items = Bag.of(bag, partial(_follow_in_memory, spec))
    return CheckedInput(items, spec, _origin_in_frames(spec, bag))


def _follow_in_memory(spec: InputSpec, partition: Items) -> Items:
    return _follow(spec, partition).in_memory()


def _with_first_kept(items: Items) -> Items:
    """Each check looks at the first item, which is read for all of them once."""
    if not items.lazy:
        return items
    first = cache(partial(items.__getitem__, 0))
    return LazyItems(
        lambda index: items[index] if index else first(), range(len(items)), items.array_shape
    )


def _holds_only_arrays(items: Items) -> bool:
    """This is much quicker than asking each item what else it is."""
    return bool(items.array_shape) or (not items.lazy and set(map(type, items)) == {np.ndarray})


def _holds_frames(items: Items) -> bool:
    if _holds_only_arrays(items):
        return False
    return any(is_frame(parts_of(item)[0]) for item in (items[:1] if items.lazy else items))


def _settle_reading(spec: InputSpec, owner: str, items: Items) -> InputSpec:
    """Find the layout of items that are DataFrames, and stop if the time axis is unclear."""
    if spec.time_axis == "last":
        return spec
    if _holds_frames(items):
        from .tables.dataframes import layout_of_frames

        sample = items[:_SAMPLED_FRAMES] if items.lazy else items
        layout = layout_of_frames(_converted(sample))
        spec = replace(spec, layout=layout)
        if layout.values[:2] != ["0", "1"]:
            return spec
        # Columns with no names could be the steps.
        items = _follow(spec, items)
    if spec.time_axis == "auto" and spec.kind.has_time_axis:
        require_time_first(_converted(items), owner)
    return spec


def _follow(spec: InputSpec, items: Items) -> Items:
    """DataFrames are arrays to a model that has no names, and if their columns are the steps."""
    items, layout = _with_first_kept(spec.kind.opened(_converted(items))), spec.layout
    if layout and layout.has_named_channels and spec.time_axis != "last" and _holds_frames(items):
        from .tables.dataframes import items_of_frames

        return items_of_frames(items, layout)
    return with_time_first(items, spec.time_axis)


def _converted(items: Items) -> Items:
    """Other libraries' tables in pandas, and their tensors in numpy."""

    def convert(item: Item) -> Item:
        if isinstance(item, Recordings):
            return Recordings(map(arrow_to_pandas, item.parts))
        if isinstance(item, Episode):
            return replace(item, values=arrow_to_pandas(item.values))
        return tensor_to_numpy(arrow_to_pandas(item))

    return items if not items.lazy and _holds_only_arrays(items) else items.apply(convert)


def _origin_in_frames(spec: InputSpec, frames: ItemsLike) -> Origin:
    if spec.layout is None or spec.layout.group is None:
        return Origin()
    return Origin(groups=partial(_groups_in_frames, spec.layout.group, frames))


def _groups_in_frames(column: str, frames: ItemsLike) -> Array:
    from .tables.dataframes import groups_of_frames

    return as_items(frames).reduce(
        lambda part: groups_of_frames(column, _converted(part)), np.concatenate
    )


def _check_labels(checked: CheckedInput, y: Any) -> None:
    if not hasattr(y, "__len__") and not hasattr(y, "__array__"):
        raise ValueError(f"y must hold one label for each item, not {y!r}.")
    checked.require_labels_in_order(y)
    n_items, n_labels = len(checked.items), len(y if hasattr(y, "__len__") else np.asarray(y))
    if n_labels != n_items:
        raise ValueError(
            f"X has {n_items} items but y has {n_labels} labels. If X is stacked and y holds "
            "its lengths, as in hmmlearn, pass split_lengths(X, lengths) instead."
        )


def _checked_weights(sample_weight: Array) -> Array:
    weights = sample_weight.astype(np.float64)
    valid = (weights >= 0) & (weights < np.inf)
    if not valid.all():
        raise ValueError(f"item {valid.argmin()} has the sample_weight {weights[valid.argmin()]}.")
    if not weights.any():
        raise ValueError("Every sample weight is zero.")
    return weights
