"""The contract of a view: items become other items."""

import copy
from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.utils import Tags, TransformerTags
from sklearn.utils.validation import check_is_fitted

from .._utils.declared import check_settings
from .._utils.rules import check, one_of
from .._utils.types import Array, Item, ItemsLike
from ..base import BaseFisherEstimator
from ..data.collection import Items, LazyItems, Listed
from ..data.episode import values_of, with_values
from ..validation import CheckedInput


class View(BaseFisherEstimator):
    """A transformer from items to items, for use ahead of an encoder.

    A subclass writes `_view(items)`, or `_view_item(item)` for a lazy collection; and
    `_learn(items)` if it has something to learn.
    """

    uses_labels = False
    # Whether members of an ensemble may share its result, which they then hold all at once. It
    # must depend on the settings alone, and be no larger than the items.
    shareable = False
    # If not, it changes only the values of an episode, and hands on the rest.
    reads_episodes = False

    def fit(self, X: ItemsLike, y: object = None) -> Self:
        """Learn what the view needs.

        Parameters
        ----------
        X : collection of items
        y : ignored

        Returns
        -------
        self
        """
        with self._fitting(X, y) as checked:
            self._learn(checked.items)
            self._check_state()
        return self

    def transform(self, X: ItemsLike) -> Items:
        """Give the view of each item.

        Parameters
        ----------
        X : collection of items

        Returns
        -------
        sequence of items
        """
        with self._applying(X) as items:
            viewed = self._viewed(items)
        return viewed if items.origin is None else viewed.with_origin(items.origin)

    def fit_transform(self, X: ItemsLike, y: object = None) -> Items:
        """Learn what the view needs, and give the view of each item.

        Parameters
        ----------
        X : collection of items
        y : ignored

        Returns
        -------
        sequence of items
        """
        with self._fitting(X, y) as checked:
            self._learn(checked.items)
            self._check_state()
            return checked.handed_on(self._viewed(checked.items))

    def get_feature_names_out(self, input_features: Sequence[str] | None = None) -> Array:
        """Name the channels of the items that come out.

        Parameters
        ----------
        input_features : list of str, optional
            The names of the channels that go in; by default x0, x1 and so on.

        Returns
        -------
        ndarray of str
        """
        check_is_fitted(self)
        names = [f"x{index}" for index in range(self._n_channels_in())]
        if input_features is not None and len(input_features) != len(names):
            raise ValueError(f"input_features should have length equal to {len(names)} channels.")
        return np.array(self._names(names if input_features is None else [*input_features]), object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Let a Pipeline ask for tables. Its encoder gives one; a view's items stay items.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional

        Returns
        -------
        self
        """
        check("transform", transform or "default", one_of(["default", "pandas", "polars"]))
        return self

    def fold_steps(self, values: Array, length: int) -> Array:
        """Carry values for the steps of a view back to the steps of the item.

        Parameters
        ----------
        values : ndarray
        length : int
            The number of steps of the item itself.

        Returns
        -------
        ndarray
        """
        return values

    def fold_channels(self, channels: Array) -> Array:
        """Carry channels of a view back to the channels of the item.

        Parameters
        ----------
        channels : ndarray of int
            Each from 0.

        Returns
        -------
        ndarray of int
            The channel from which each comes, or −1 if there is no single one.
        """
        return np.full_like(channels, -1)

    @property
    def sole_channel(self) -> int:
        """The item's channel from which the whole view comes, or −1 if there is no single one."""
        return -1

    def _check_episodes(self, checked: CheckedInput) -> None:
        """A view drops no part of an episode."""

    def _viewed(self, items: Items) -> Items:
        """With the times, events and covariates of episodes. A lazy view keeps them by itself."""
        viewed = self._view(items)
        if viewed.lazy or self.reads_episodes or viewed.holds_episodes or not items.holds_episodes:
            return viewed
        return Listed(list(map(with_values, items, viewed)))

    def _learn(self, items: Items) -> None:
        pass

    def _view(self, items: Items) -> Items:
        # A view that learns nothing may be used without `fit`, which checks the settings.
        check_settings(self)
        # A copy, so that fitting again does not change a result that has yet to be read.
        viewed = LazyItems(copy.copy(self)._view_values, items)  # noqa: SLF001
        viewed.may_hold_episodes = items.may_hold_episodes if items.lazy else items.holds_episodes
        return viewed

    def _view_values(self, item: Item) -> Item:
        return with_values(item, self._view_item(values_of(item)))

    def _view_item(self, item: Item) -> Item:
        raise NotImplementedError

    def _n_channels_in(self) -> int:
        return 1

    def _names(self, names: list[str]) -> list[str]:
        return names

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags
