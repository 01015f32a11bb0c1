"""The contract of an emission family, on plain arrays."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import ClassVar

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import BaseEstimator

from .._utils.declared import Declared, declared, learned
from .._utils.rules import Count
from .._utils.types import Array, Item, Theta
from ..data.alphabet import Alphabet
from ..data.batch import Batch
from ..data.collection import Items
from ..data.numeric import count_channels, pack_frames, refuse_values
from ..information import Information
from ..recursions.tables import aligned, padded
from .clustering import cluster, mean_filled
from .scales import channel_scales

# A model's `alphabet`: "auto", a name, or the symbols.
AlphabetSetting = str | Sequence[Hashable]


@declared()
class Emission(Declared, BaseEstimator, ABC):
    """The distributions of K states over single observations.

    A family writes `initial`, `log_probability`, `statistics`, `gradient` and `maximize`. The
    rest is optional. `values` is a (T, D) float64 array, and `theta` a dict of blocks in
    unconstrained coordinates, in which axis 0 counts states. The model holds `theta`; the emission
    holds only its settings and what it learned of the input.

    Attributes
    ----------
    n_channels_ : int or None
        D; None for symbols.
    alphabet_ : Alphabet or None
        None for numbers.
    allow_nan : bool
        Whether `values` may hold NaN.
    support : str
        A sentence for the error about a value that `outside_support` marks.
    count_statistic : str or None
        The name of the statistic that is Σ γ, of shape (K,), if there is one.
    """

    support: ClassVar[str] = ""
    count_statistic: ClassVar[str | None] = None
    allow_nan = False

    n_channels_: Count = learned("D")
    alphabet_: Alphabet | None = learned(default=None)

    @abstractmethod
    def initial(self, n_states: int) -> Theta:
        """Give parameters in which all states are alike. Training starts with an M-step from them.

        Parameters
        ----------
        n_states : int
        """

    @abstractmethod
    def log_probability(self, theta: Theta, values: Array) -> Array:
        """Give a new (T, K) table of log p(row | state).

        Parameters
        ----------
        theta : dict of ndarray
        values : ndarray of shape (T, D)
        """

    @abstractmethod
    def statistics(self, theta: Theta, values: Array, posteriors: Array) -> Theta:
        """Give a dict of sums over the rows, weighted by the posteriors. They may depend on theta.

        Parameters
        ----------
        theta : dict of ndarray
        values : ndarray of shape (T, D)
        posteriors : ndarray of shape (T, K)
        """

    @abstractmethod
    def gradient(self, theta: Theta, statistics: Theta) -> Theta:
        """Give the gradient of Σ posteriors · log_probability, with the blocks of theta.

        Parameters
        ----------
        theta, statistics : dict of ndarray
        """

    @abstractmethod
    def maximize(self, theta: Theta, statistics: Theta) -> Theta:
        """Give parameters that raise Σ posteriors · log_probability, finite for an unused state.

        Parameters
        ----------
        theta, statistics : dict of ndarray
        """

    def draw(self, theta: Theta, states: Array, rng: np.random.Generator) -> Array:
        """Draw a (T, D) array, with a row from each state listed.

        Parameters
        ----------
        theta : dict of ndarray
        states : ndarray of int
        rng : numpy.random.Generator
        """
        raise NotImplementedError(f"{type(self).__name__} cannot sample.")

    def information(self, theta: Theta) -> Mapping[str, Array | Information] | None:
        """Give the information of one observation in each state, or None if it has no closed form.

        Each block gets its diagonal, in the block's shape, or an operator over its columns.
        Different blocks must be orthogonal.

        Parameters
        ----------
        theta : dict of ndarray
        """
        return None

    def outside_support(self, values: Array) -> Array:
        """Mark the values that the family cannot emit, so that they are refused by name.

        Parameters
        ----------
        values : ndarray of shape (T, D)
        """
        return np.zeros(values.shape, bool)

    @property
    def may_be_incomplete(self) -> bool:
        """Whether `observed_fractions` can be less than 1."""
        return self.allow_nan

    def observed_fractions(self, values: Array) -> Array:
        """Give how much of an observation each row is: by default, its fraction that is not NaN.

        Parameters
        ----------
        values : ndarray of shape (T, D)
        """
        if not self.allow_nan:
            return np.ones(len(values))
        return 1 - np.isnan(values).mean(axis=1)

    def learn_priors(self, values: Array) -> None:
        """Take the scale of the M-step's priors from a sample of rows, before `initial`.

        Parameters
        ----------
        values : ndarray of shape (T, D)
        """

    def cluster_space(self, values: Array) -> Array:
        """Give the rows in coordinates that suit k-means. By default they are standardised.

        Parameters
        ----------
        values : ndarray of shape (T, D)
        """
        centre, variances = channel_scales(values)
        return np.nan_to_num((values - centre) / np.sqrt(variances))

    def views(self, theta: Theta) -> Theta:
        """Give the parameters in the user's units, by name, for the model's `parameters_`.

        Parameters
        ----------
        theta : dict of ndarray
        """
        return {f"{name}_": theta[name] for name in self.shapes(1)}

    def units(self, theta: Theta) -> Theta:
        """Give the natural size of a change in each parameter, for the blocks where it is known.

        Parameters
        ----------
        theta : dict of ndarray
        """
        return dict.fromkeys(self.logit_blocks, np.array(1.0))

    @property
    def logit_blocks(self) -> tuple[str, ...]:
        """The blocks whose last axis is a row of logits."""
        return ()

    def shared_blocks(self) -> tuple[str, ...]:
        """Name the blocks that all states share, and that have no axis for states."""
        return ()

    def axis_labels(self) -> dict[str, dict[int, list[str]]]:
        """Give labels to use in place of indices in feature names, by block and axis."""
        return {}

    def channels(self, theta: Theta) -> dict[str, tuple[Array, Array]]:
        """Say which two channels each parameter describes, for explanations.

        Parameters
        ----------
        theta : dict of ndarray

        Returns
        -------
        dict
            For a block, two arrays that broadcast to it; they differ for a covariance. By default
            a block of shape (K, D) has a column for each channel, and the others belong to none.
        """
        each = np.arange(self.n_channels_ or 0)
        return {n: (each, each) for n, block in theta.items() if block.shape[1:] == each.shape}

    def shapes(self, n_states: int) -> dict[str, tuple[int, ...]]:
        """Give the shape of each block.

        Parameters
        ----------
        n_states : int
        """
        return {name: np.shape(block) for name, block in self.initial(n_states).items()}

    # What the models call. A family overrides these for speed, or for a packed form of its own.

    def learn_input(self, items: Items, alphabet: AlphabetSetting = "auto") -> None:
        """Learn the form of the items.

        Parameters
        ----------
        items : Items
        alphabet : str or list
            The model's setting.
        """
        if not (isinstance(alphabet, str) and alphabet == "auto"):
            raise ValueError(f"alphabet applies to symbols, but the emission is {self!r}.")
        self.n_channels_ = count_channels(items)

    def pack(self, items: Items, dtype: DTypeLike = np.float64) -> Batch:
        """Check items, and lay them end to end in rows that each hold all their density needs.

        Parameters
        ----------
        items : Items
        dtype : numpy dtype
            The lowest precision that the caller accepts.
        """
        batch = pack_frames(items, self.n_channels_, allow_nan=self.allow_nan)
        outside = self.outside_support(batch.values)
        if self.allow_nan:
            outside = outside & ~np.isnan(batch.values)
        refuse_values(batch, outside, self.support)
        return batch

    def start(
        self, values: Array, labels: Array | None, n_states: int, rng: np.random.Generator
    ) -> Theta:
        """Give the parameters that EM starts from.

        Parameters
        ----------
        values : ndarray
            A sample of packed rows.
        labels : ndarray of int, or None
            A state for each; by default from k-means.
        n_states : int
        rng : numpy.random.Generator
        """
        self.learn_priors(values)
        theta = self.initial(n_states)
        if labels is None and n_states > 1:
            labels = cluster(mean_filled(self.cluster_space(values)), n_states, rng)
        dtype = np.float32 if values.dtype == np.float32 else np.float64
        posteriors = aligned((len(values), padded(n_states, dtype)), dtype)
        posteriors[:] = 0
        posteriors[np.arange(len(values)), 0 if labels is None else labels] = 1
        return self.maximize(theta, total_statistics(self, theta, values, posteriors[:, :n_states]))

    def log_table(self, theta: Theta, values: Array) -> tuple[Array, Array | None]:
        """Give `log_probability` and None; or only its distinct rows, and an index into them.

        Parameters
        ----------
        theta : dict of ndarray
        values : ndarray
        """
        table = np.asarray(self.log_probability(theta, values))
        if table.ndim != 2 or len(table) != len(values) or not (table < np.inf).all():
            raise ValueError(
                f"{type(self).__name__}.log_probability must give a ({len(values)}, K) table "
                f"without NaN or +inf, and the one of shape {table.shape} is not."
            )
        return table, None

    def batch_statistics(
        self, theta: Theta, values: Array, posteriors: Array, bounds: Array
    ) -> Theta:
        """Give the `statistics` of each item, with an axis for items in front.

        Parameters
        ----------
        theta, values, posteriors
            As in `statistics`.
        bounds : ndarray of int
            Item i has the rows from bounds[i] up to bounds[i + 1], and may have none.
        """
        spans = (slice(*ends) for ends in pairwise(bounds.tolist()))
        return stacked([self.statistics(theta, values[s], posteriors[s]) for s in spans])

    def batch_gradient(self, theta: Theta, statistics: Theta) -> Theta:
        """Give the `gradient` of each item, with an axis for items in front.

        Parameters
        ----------
        theta : dict of ndarray
        statistics : dict of ndarray
            From `batch_statistics`.
        """
        items = zip(*statistics.values(), strict=True)
        return stacked([self.gradient(theta, dict(zip(statistics, i, strict=True))) for i in items])

    def recentred(self, theta: Theta, values: Array) -> tuple[Theta, Array]:
        """Give parameters and rows with the same table and statistics, but less rounding.

        Parameters
        ----------
        theta : dict of ndarray
        values : ndarray
        """
        return theta, values

    def sample(
        self, theta: Theta, states: Array, offsets: Array, rng: np.random.Generator
    ) -> list[Item]:
        """Draw an item for each path.

        Parameters
        ----------
        theta, states, rng
            As in `draw`.
        offsets : ndarray of int
            Where each path begins among the states, and where the last ends.
        """
        return np.split(self.draw(theta, states, rng), offsets[1:-1])


class BatchEmission(Emission):
    """A family that writes `batch_statistics` and `batch_gradient`, and gets the single forms."""

    def statistics(self, theta: Theta, values: Array, posteriors: Array) -> Theta:
        return total_statistics(self, theta, values, posteriors)

    def gradient(self, theta: Theta, statistics: Theta) -> Theta:
        scores = self.batch_gradient(theta, {name: sums[None] for name, sums in statistics.items()})
        return {name: block[0] for name, block in scores.items()}

    def log_table(self, theta: Theta, values: Array) -> tuple[Array, Array | None]:
        return self.log_probability(theta, values), None


def total_statistics(emission: Emission, theta: Theta, values: Array, posteriors: Array) -> Theta:
    """The statistics of all the rows, by the route that the models take."""
    sums = emission.batch_statistics(theta, values, posteriors, np.array([0, len(values)]))
    return {name: by_item[0] for name, by_item in sums.items()}


def stacked(parts: Iterable[Theta], axis: int = 0) -> Theta:
    parts = list(parts)
    return {name: np.stack([part[name] for part in parts], axis) for name in parts[0]}
