"""Cross-validation that keeps near-duplicates together."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.multiclass import type_of_target

from .._utils.errors import Setting
from .._utils.rules import check, rule_of
from .._utils.types import Array, ItemsLike
from ..data.collection import ItemError, Items
from ..data.scans import Scan
from ..data.time_axis import TimeAxis
from ..duplicates.fingerprints import Fingerprints
from ..duplicates.folds import folds_of
from ..duplicates.graphs import components, pairs_of, renumbered
from ..duplicates.grouping import cut_groups, joined_groups
from ..duplicates.homology import join_homologues, related_pairs
from ..duplicates.links import Links, find_links
from ..kinds.base import Kind, kind_named
from ..kinds.detection import Undecided
from ..validation import CheckedInput, InputSpec, check_input


class TooFewGroupsError(ValueError):
    """There are only `n_groups` groups to make folds of."""

    def __init__(self, message: str, n_groups: int = 0, cause: str = "") -> None:
        super().__init__(message)
        self.n_groups, self.cause = n_groups, cause


@dataclass(repr=False, eq=False)
class CopyKFold(BaseCrossValidator):
    """K-fold cross-validation that keeps near-duplicates together, to prevent data leakage.

    Pass it as `cv` to scikit-learn. It finds equal and nearly equal items, overlapping windows and
    homologous proteins, and keeps them and any given `groups` in one fold. The folds are shuffled.
    Where linked items cannot share a fold, as in one long recording, the training items that are
    linked to a test item are dropped from that split.

    Parameters
    ----------
    n_splits : int, default=5
        The number of folds, at least 2. It is an error if there are fewer groups.
    kind : str or None, default="auto"
        What an item is: "series", "symbols", "protein", "images", "descriptors" or "sound". "auto"
        detects it, but never as "descriptors". None is for items that only a model of your own can
        read, which stay together if they are equal, or are overlapping sequences of integers.
    stratified : bool or None, default=None
        Whether `y` holds classes, to be spread evenly over the folds. None takes it that it does,
        unless it has fractions, or is numbers of which most occur fewer than `n_splits` times.
    random_state : int or None, default=0
        Seeds the shuffle. None gives other folds at each call.
    homology : bool, default=True
        Whether proteins that align better than chance allows stay together or, in a mutational
        scan, the mutants of each position.
    time_axis : {"auto", "first", "last"}, default="auto"
        Whether a series is (steps, channels), "first", or (channels, steps), "last", as in aeon and
        sktime. "auto" is "first", but raises an error if the data looks transposed.

    Attributes
    ----------
    groups_ : ndarray of shape (n_items,)
        Each item's group in the last call of `split`.
    n_clusters_ : int or None
        The number of groups, if homology joined any.
    n_positions_ : int or None
        For a mutational scan of a protein, the number of positions whose mutants stay together.
    n_known_ : int
        The number of its mutants that are changed where a training mutant is too. A multiple
        mutant stays with only one of its positions.
    parted_ : bool
        Whether some homologues were parted, since their group would have held over half a class.
    unlinked_ : bool
        Whether some nearly equal items were left unlinked, since they make up most of their class.
    n_dropped_ : int
        The number of training items that were dropped, summed over the splits.

    References
    ----------
    Kaufman, Rosset, Perlich and Stitelman (2012), "Leakage in data mining: formulation, detection,
    and avoidance".

    Examples
    --------
    Items i and i + 20 are copies, so they are tested together:

    >>> import numpy as np
    >>> from fisherkernel import CopyKFold
    >>> series = np.random.default_rng(0).normal(size=(20, 40))
    >>> folds = CopyKFold(4).split(np.vstack([series, series]))
    >>> [set(train % 20).isdisjoint(test % 20) for train, test in folds]
    [True, True, True, True]
    """

    # Under metadata routing a splitter gets only what it requests.
    __metadata_request__split = {"groups": True}  # noqa: RUF012  (scikit-learn reads this form)

    n_splits: int = 5
    kind: str | None = "auto"
    stratified: bool | None = None
    random_state: int | None = 0
    homology: bool = True
    time_axis: TimeAxis = "auto"

    def split(
        self, X: ItemsLike, y: Any = None, groups: Any = None
    ) -> Iterator[tuple[Array, Array]]:
        """Give the indices of each fold's training and test items.

        Parameters
        ----------
        X : collection of items
        y : array of shape (n,), optional
        groups : array of shape (n,), optional
            By default they are those of a DataFrame's column of subjects.

        Yields
        ------
        train, test : ndarray

        Raises
        ------
        ValueError
            If `n_splits` folds cannot keep every link.
        """
        if not isinstance(self.n_splits, Integral) or self.n_splits < 2:
            raise ValueError(f"n_splits must be an integer of at least 2, not {self.n_splits!r}.")
        checked = check_input(X, self._input_spec(), owner=type(self).__name__)
        items, kind = checked.items, kind_named(checked.spec.kind.name)
        classes = self._classes(checked, y)
        source = " (from X's column of subjects)" if groups is None else ""
        groups = self._subjects(checked, y, classes) if groups is None else checked.groups(groups)
        if groups is not None:
            groups = renumbered(groups)
        links = find_links(_fingerprints(kind, items), classes)
        self.groups_: Array = self._groups(links, classes, groups)
        self.unlinked_: bool = links.unlinked
        self.n_clusters_: int | None = None
        self.parted_: bool = False
        self.n_positions_: int | None = None
        scan = None
        if self.homology and kind.has_homologues:
            scan = self._join_mutants(kind, items)
            if scan is None:
                self._join_homologues(items, classes)
        self._require_enough_groups(groups, source)
        if links.unlinked and groups is None:
            warnings.warn(
                "Some nearly equal items make up so much of their class that they lie on both "
                "sides of the folds. If they are duplicates of one item, the scores are too high.",
                stacklevel=2,
            )
        folds = folds_of(classes, self.groups_, self.n_splits, self.random_state)
        splits = [(_unlinked_from(test, train, links, classes), test) for train, test in folds]
        self.n_dropped_: int = sum(len(items) - len(train) - len(test) for train, test in splits)
        self.n_known_: int = 0 if scan is None else _n_with_known_positions(scan.changed, splits)
        yield from splits

    def get_n_splits(self, X: object = None, y: object = None, groups: object = None) -> int:
        """Give `n_splits`.

        Parameters
        ----------
        X, y, groups
            Ignored.

        Returns
        -------
        int
        """
        return self.n_splits

    def _input_spec(self) -> InputSpec:
        check("time_axis", self.time_axis, rule_of(TimeAxis))
        kind = Undecided() if self.kind == "auto" else kind_named(self.kind)
        return InputSpec(kind, self.time_axis, as_given=kind.as_given or self.kind is None)

    def _classes(self, checked: CheckedInput, y: Any) -> Array:
        """Each item's class, or all 0 if the folds are not stratified."""
        one_class = np.zeros(len(checked.items), np.int64)
        if self.stratified:
            return renumbered(checked.one_for_each("y", y))
        if self.stratified is not None or y is None:
            return one_class
        # It warns of whole numbers that look like a regression's targets.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            if type_of_target(y) not in ("binary", "multiclass"):
                return one_class
        labels = checked.one_for_each("y", y)
        classes = renumbered(labels)
        sizes = np.bincount(classes)
        if labels.dtype.kind in "iuf" and len(sizes) > 2 and np.median(sizes) < self.n_splits:
            return one_class
        return classes

    def _subjects(self, checked: CheckedInput, y: Any, classes: Array) -> Array | None:
        """The groups in X's column of subjects, unless the task is to tell the subjects apart."""
        labels = np.asarray(y)
        if self.stratified or labels.dtype.kind not in "iuf" or checked.origin.groups is None:
            return checked.groups(None, classes)
        # Whole numbers that are one for each subject may be a regression's targets, such as ages.
        subjects = checked.groups(None)
        if subjects is not None and np.array_equal(subjects, labels.astype(str)):
            return None
        return subjects

    def _groups(self, links: Links, classes: Array, given: Array | None) -> Array:
        if given is None:
            return cut_groups(links, classes, self.n_splits)[0]
        groups = joined_groups(links, classes, given)
        return groups if groups.max() + 1 >= self.n_splits else given

    def _join_mutants(self, kind: Kind, items: Items) -> Scan | None:
        """Give the scan, if the items are one whose positions can fill the folds."""
        scan = items.in_one_place(lambda together: kind.scan(together.in_memory()))
        if scan is None:
            return None
        positions = scan.positions()
        groups = components(len(items), pairs_of(self.groups_), pairs_of(positions))
        sizes = np.bincount(groups)
        if len(sizes) < self.n_splits or sizes.max() > len(items) / 2:
            return None
        self.groups_, self.n_positions_ = groups, len(set(positions) - {-1})
        return scan

    def _join_homologues(self, items: Items, classes: Array) -> None:
        pairs = items.in_one_place(related_pairs)
        clusters, self.parted_ = join_homologues(self.groups_, pairs, classes, self.n_splits)
        if clusters.max() < self.groups_.max():
            self.groups_, self.n_clusters_ = clusters, int(clusters.max()) + 1

    def _require_enough_groups(self, given: Array | None, source: str) -> None:
        n_groups = int(self.groups_.max()) + 1
        if n_groups >= self.n_splits:
            return
        if n_groups == len(self.groups_):
            cause = f"the number of items is {n_groups}"
        elif given is not None and n_groups == given.max() + 1:
            cause = f"the number of groups is {n_groups}{source}"
        else:
            cause = (
                "with near-duplicates, overlapping items and homologues kept together, the number "
                f"of groups is {n_groups}"
            )
        raise TooFewGroupsError(f"{self.n_splits} folds cannot be made: {cause}.", n_groups, cause)


def _fingerprints(kind: Kind, items: Items) -> Fingerprints:
    try:
        return kind.fingerprints(items)
    except ItemError as error:
        advice = " If a model of your own takes such items, set the folds' ", Setting("kind")
        raise ItemError(error.index, *error.problem, *advice, " to theirs, or to None.") from None


def _n_with_known_positions(changed: Array, splits: list[tuple[Array, Array]]) -> int:
    known = (changed[test] & changed[train].any(axis=0) for train, test in splits)
    return sum(int(marks.any(axis=1).sum()) for marks in known)


def _unlinked_from(test: Array, train: Array, links: Links, classes: Array) -> Array:
    """The training items that are linked to no test item, which must be enough to learn from."""
    kept = train[~links.touching(test)[train]]
    n_classes_before, n_classes = (len(np.unique(classes[rows])) for rows in (train, kept))
    if len(kept) < min(len(train), 2) or n_classes < min(n_classes_before, 2):
        raise ValueError(
            "No folds can keep near-duplicates and overlapping items apart: of one fold's "
            f"{len(train)} training items, {len(train) - len(kept)} repeat or overlap a test item, "
            "and the rest are too few to learn from. Use more recordings, or shorter windows."
        )
    return kept
