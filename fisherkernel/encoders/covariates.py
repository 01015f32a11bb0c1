"""The static covariates of episodes, as features."""

import warnings
from collections import Counter

import numpy as np

from .._utils.declared import declared, learned, require_match
from .._utils.errors import InputWarning
from .._utils.rules import Finite, Natural, NonNegatives
from .._utils.types import Array, Labels, Out
from ..data.chunks import ChunkSize
from ..data.collection import ItemError, Items
from ..data.episode_batch import Covariate, Episodes
from ..data.ranks import Ranks
from ..validation import EPISODES, InputKind
from .base import Encoder

_CHUNK = ChunkSize(1 << 18, 4096)
_MOST_CATEGORIES = 200
# In standard deviations: one wild value must not rule the kernel.
_FARTHEST = 6.0


@declared("Covariates")
class Covariates(Encoder):
    """The covariates of each `Episode`, as features.

    The predictors use this by themselves. It is for an ensemble or a `FeatureUnion` of your own.
    A number gives its standard score and its rank, and a category a column for each value. One
    that is missing is at the training items' mean, and has a column that says so.

    A category that no two training items have, or that is not among the 200 most frequent, counts
    as missing. Letter case is ignored.

    Parameters
    ----------
    time_axis, n_jobs, verbose
        As in `FisherVector`.

    Examples
    --------
    >>> from fisherkernel import Covariates, Episode
    >>> people = [(50, "f"), (61, "f"), (None, "m"), (47, "m")]
    >>> stays = [Episode([1.0], covariates={"age": age, "sex": sex}) for age, sex in people]
    >>> Covariates().fit(stays).get_feature_names_out().tolist()
    ['age', 'sex=f', 'sex=m', 'missing[age]', 'rank[age]']
    """

    # The categories of each covariate, or None if it is a number.
    categories_: dict[str, list[str] | None] = learned()
    # The covariates that some training item lacks.
    incomplete_: list[str] = learned()
    # The numbers that have over two values.
    ranked_: list[str] = learned()
    ranks_: Ranks = learned()
    first_channel_: Natural = learned()
    mean_: Finite = learned("P")
    scale_: NonNegatives = learned("P")

    @property
    def input_kind(self) -> InputKind:
        return EPISODES

    def column_layout(self) -> tuple[Array, Array]:
        return np.full(len(self.mean_), "covariates", object), np.zeros(len(self.mean_), int)

    def column_channels(self) -> Array:
        places = {name: place for place, name in enumerate(self.categories_)}
        return self.first_channel_ + np.array([places[name] for name, _ in self._columns()], int)

    def _columns(self) -> list[tuple[str, str]]:
        """Each feature's covariate, and its own name."""
        columns = []
        for name, categories in self.categories_.items():
            titles = [name] if categories is None else [f"{name}={each}" for each in categories]
            columns += [(name, title) for title in titles]
        columns += [(name, f"missing[{name}]") for name in self.incomplete_]
        return columns + [(name, f"rank[{name}]") for name in self.ranked_]

    def _names(self) -> list[str]:
        return [title for _, title in self._columns()]

    def _check_state(self) -> None:
        are_known = {*self.incomplete_, *self.ranked_} <= set(self.categories_)
        sizes = len(self._columns()), len(self.ranked_)
        fits = are_known and sizes == (len(self.mean_), self.ranks_.knots.shape[1])
        require_match(fits, "its features do not fit its covariates")

    def _learn_in_memory(self, items: Items, y: Labels) -> Array:
        episodes = Episodes.of(items.local("Covariates"))
        names = episodes.covariate_names
        if not names:
            raise ValueError("Covariates needs items that are each an Episode with covariates.")
        self.first_channel_ = episodes.channel_of(names[0])
        self.categories_ = {name: _categories(_column(episodes, name)) for name in names}
        for name in (name for name in names if self.categories_[name] == []):
            message = f"No two training items share a value of the covariate {name!r}, so it says "
            warnings.warn(
                InputWarning(f"{message}nothing. Give numbers as such, not as text."), stacklevel=2
            )
        blocks = self._blocks(episodes)
        self.incomplete_ = [name for name in names if np.isnan(blocks[name]).any()]
        numbers = [name for name in names if self.categories_[name] is None]
        self.ranked_ = [name for name in numbers if _n_distinct(blocks[name]) > 2]
        self.ranks_ = Ranks.of(_side_by_side([blocks[name] for name in self.ranked_], len(items)))
        table = self._table(blocks, len(items))
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            measures = np.nanmean, np.nanstd, np.nanmin, np.nanmax
            self.mean_, spread, low, high = np.nan_to_num([f(table, axis=0) for f in measures])
        # A number's two columns share a variance of 1. Scaled like that, a rare yes would be huge.
        is_ranked = np.array([name in self.ranked_ for name, _ in self._columns()], bool)
        is_mark = np.array([_n_distinct(column) <= 2 for column in table.T], bool)
        units = np.where(is_ranked & ~is_mark, np.sqrt(2) * spread, (high - low) / 2)
        self.scale_ = 1 / np.where(high > low, units, np.inf)
        return self._standardised(table)

    def _vectors(self, items: Items, out: Out) -> Array:
        output = items.output(len(self.mean_), out=out, dtype=np.float64)
        return items.rows(self._rows, _CHUNK, "covariates", output)

    def _rows(self, chunk: Items) -> Array:
        return self._standardised(self._table(self._blocks(Episodes.of(chunk)), len(chunk)))

    def _blocks(self, episodes: Episodes) -> dict[str, Array]:
        return {
            name: _block(name, _column(episodes, name), categories)
            for name, categories in self.categories_.items()
        }

    def _table(self, blocks: dict[str, Array], n_items: int) -> Array:
        missing = [np.isnan(blocks[name][:, :1]) for name in self.incomplete_]
        numbers = _side_by_side([blocks[name] for name in self.ranked_], n_items)
        ranks = np.where(np.isnan(numbers), np.nan, self.ranks_.apply(numbers))
        # A fill value such as 1e20 would leave the others no spread.
        tamed = dict(zip(self.ranked_, self.ranks_.fenced(numbers).T[..., None], strict=True))
        return _side_by_side([*(blocks | tamed).values(), *missing, ranks], n_items)

    def _standardised(self, table: Array) -> Array:
        return np.clip(np.nan_to_num(table - self.mean_) * self.scale_, -_FARTHEST, _FARTHEST)


def _column(episodes: Episodes, name: str) -> list[Covariate]:
    for index, covariates in enumerate(episodes.covariates):
        if name not in covariates:
            raise ItemError(index, f"has no covariate {name!r}. If it is missing, give None.")
    return [covariates[name] for covariates in episodes.covariates]


def _categories(column: list[Covariate]) -> list[str] | None:
    """None if most of the values are numbers, and none if all are missing."""
    texts = Counter(value for value in column if isinstance(value, str))
    if sum(isinstance(value, float) for value in column) >= max(texts.total(), 1):
        return None
    frequent = sorted(texts, key=lambda text: (-texts[text], text))[:_MOST_CATEGORIES]
    return sorted(text for text in frequent if texts[text] > 1)


def _block(name: str, column: list[Covariate], categories: list[str] | None) -> Array:
    """(items, columns), with NaN in the rows of missing values."""
    unexpected, expected = (str, "a number") if categories is None else (float, "text")
    for index, value in enumerate(column):
        if isinstance(value, unexpected) and categories != []:
            problem = f"has {value!r:.40} for the covariate {name!r}"
            raise ItemError(index, f"{problem}, which in most training items is {expected}.")
    if categories is None:
        return np.array(column, float)[:, None]
    marks = np.array(column, object)[:, None] == np.array(categories, object)
    return np.where(marks.any(axis=1, keepdims=True), marks, np.nan)


def _n_distinct(values: Array) -> int:
    return len(np.unique(values[~np.isnan(values)]))


def _side_by_side(blocks: list[Array], n_items: int) -> Array:
    return np.hstack([np.empty((n_items, 0)), *blocks])
