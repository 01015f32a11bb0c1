"""Novelty: how far an item is from normal ones, and how far is too far.

For the centred features Φ of the normal items, K = Φ Φᵀ and a penalty λ, the anomaly score is

    d²(φ) = λ φᵀ (ΦᵀΦ + λ)⁻¹ φ = |φ|² − |B φ|²,  with  B = (K + λ)^(-1/2) Φ,

a regularised Mahalanobis distance: what a ridge regression on the normal items leaves of φ. The
few features of a summary, such as the channels' levels, would be lost among the thousands of the
other members, so each summary is a part with a d² of its own, and the parts are added up.
"""

import warnings
from dataclasses import KW_ONLY
from functools import partial
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.linalg import cholesky, solve_triangular
from sklearn.utils import Tags

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Finite, NonNegatives, number
from .._utils.threads import progress
from .._utils.types import Array, ItemsLike
from ..data.collection import Items, numbered
from ..duplicates.folds import folds_of
from ..kinds.base import Kind, kind_named
from ..kinds.spikes import among_normal_items
from ..validation import CheckedInput
from ..views.spikes import Despiked
from .base_ensemble import BaseEnsembleEstimator, EnsembleMaker, feature_blocks, random_rows
from .ensemble import FisherEnsemble
from .explanation import Explanation, LinearDecision
from .novelty_ensemble import NoveltyEnsemble
from .training import TrainingSet

# As fractions of the mean of K's diagonal: λ, and the penalty with which a member is tried alone.
_PENALTY, _MEMBER_PENALTY = 1.0, 0.3
_LARGEST_GAIN, _SUMMARY_WEIGHT = 30.0, 0.2
# B has a row for each of at most so many items, and a fold scores at most so many.
_MOST_KEPT, _MOST_SCORED = 1000, 4000
# With few items a fold is small, so that a refit is nearly as good as the final fit.
_FOLDS, _FOLDS_OF_FEW, _FEW = 5, 10, 50
_FEWEST = 3
_FARTHEST = 1e100


@declared("FisherNoveltyDetector")
class FisherNoveltyDetector(BaseEnsembleEstimator):
    """Anomaly detection (novelty detection) for time series, sequences, images and sounds.

    Fit it to normal items. `predict` then gives 1 for a normal item and −1 for an anomaly. An
    item's anomaly score is its regularised Mahalanobis distance, squared, in the features of a
    `FisherEnsemble`: mostly Fisher vectors, with summary statistics. It is not a one-class support
    vector machine. The threshold comes from normal items that were held out of whole refits.

    Parameters
    ----------
    model : generative model, transformer, list of ProfileHMM or None, default=None
        Replaces the default ensemble. A model, such as `HMM(4)`, gives its Fisher vectors, with
        `length_norm=True` and `power=0.5`. An encoder, a Pipeline or a `FisherEnsemble` gives its
        features, and a list of profiles is a `ProfileLibrary`. None chooses an ensemble by `kind`.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the choice and the training of the members. Pass an int for repeatable results.
    kind : str, default="auto"
        What an item is: "series", "symbols" (DNA, text or tokens), "protein", "images",
        "descriptors" (a set of vectors), "sound" (a file) or "episodes". "auto" detects it, but
        takes descriptor sets and grey pictures in 2-D arrays for series.
    n_members : int or None, default=None
        The most members in the default ensemble; fewer is faster. None is 100 for series and
        sounds, 38 for symbols, 32 for proteins, 5 for descriptors and 2 for images, and for
        episodes those of their parts together.
    allow_nan : bool, default=False
        Whether NaN in a series is a missing value, which is marginalised, and not an error.
    max_length : int or None, default=None
        Read only the first so many steps, symbols or descriptors of each item, or milliseconds of a
        sound. At the shortest item's length, the length gives nothing away. None reads all.
    time_axis : {"auto", "first", "last"}, default="auto"
        Whether a series is (steps, channels), "first", or (channels, steps), "last", as in aeon and
        sktime. "auto" is "first", but raises an error if the data looks transposed.
    n_jobs : int or None, default=None
        The number of threads; -1 uses all cores. None is one thread, or the setting of the
        estimator that holds this one.
    verbose : bool, default=False
        Whether to show progress bars.
    false_alarm_rate : float, default=0.05
        The fraction of new normal items that `predict` should flag, above 0 and below 1.

    Attributes
    ----------
    kind_ : str or None
        The kind of item; None if a given model reads items of no known kind.
    ensemble_ : FisherEnsemble
        The fitted ensemble, which gives the features.
    offset_ : float
        The threshold: `decision_function` is `score_samples` minus this.
    held_out_ : ndarray
        The anomaly scores of training items, each by a fit that had not seen its group.

    References
    ----------
    Jaakkola and Haussler (1998), "Exploiting generative models in discriminative classifiers".

    Examples
    --------
    >>> import numpy as np
    >>> from fisherkernel import FisherNoveltyDetector
    >>> rng = np.random.default_rng(0)
    >>> waves = np.sin(np.arange(60) / 3 + 6 * rng.random((40, 1))) + rng.normal(0, 0.1, (40, 60))
    >>> detector = FisherNoveltyDetector(n_members=9, random_state=0).fit(waves)
    >>> detector.predict([np.sin(np.arange(60.0))]).tolist()
    [-1]
    """

    _: KW_ONLY
    false_alarm_rate: Annotated[float, number("above 0 and below 1", lambda v: 0 < v < 1)] = 0.05

    basis_: Finite = learned("kept", "P")
    held_out_: NonNegatives = learned("scored")
    offset_: Annotated[float, number("of at most 0", lambda v: -np.inf < v <= 0)] = learned()

    def fit(self, X: ItemsLike, y: object = None, *, groups: ArrayLike | None = None) -> Self:
        """Fit to normal items.

        Parameters
        ----------
        X : collection of items
        y : ignored
        groups : array of shape (n,), optional
            Items with one value, such as a machine's, are held out together. The rate of false
            alarms is then that for a new group. By default they are those of a DataFrame's
            column of subjects.

        Returns
        -------
        self
        """
        with self._fitting(X) as checked:
            self._fit(checked, groups, _MOST_SCORED)
        return self

    def fit_predict(
        self, X: ItemsLike, y: object = None, *, groups: ArrayLike | None = None
    ) -> Array:
        """Fit, and flag the most unusual of the training items themselves.

        Each is judged by a fit that has not seen its group. `fit(X).predict(X)` is no substitute,
        since a detector takes whatever it has seen for normal.

        Parameters
        ----------
        X, y, groups
            As in `fit`.

        Returns
        -------
        ndarray of shape (n,)
            1 for a normal item, and −1 for about `false_alarm_rate` of them.
        """
        with self._fitting(X) as checked:
            scores = self._fit(checked, groups, len(checked.items))
        return np.where(scores > -self.offset_, -1, 1)

    def _fit(self, checked: CheckedInput, groups: ArrayLike | None, most_scored: int) -> Array:
        """Each item's held-out anomaly score: infinite if it is corrupt, NaN if not scored."""
        if len(checked.items) < _FEWEST:
            count = len(checked.items)
            raise ValueError(f"Fitting needs three items, but there are {count} samples.")
        items, kind = self._packed(checked.items), kind_named(self.kind_)
        corrupt, despiker = self._wild_values(items, kind)
        make = partial(self._new_ensemble, kind)
        if despiker is not None:
            make = partial(make, despiker=despiker)
        data = TrainingSet.of(items, np.zeros(len(items)), None, 1.0 - corrupt, None)
        with numbered(data.positions):
            fingerprints = self._fingerprints(data.items)
        data = data.grouped(checked.groups(groups), fingerprints)
        with numbered(data.positions):
            self.ensemble_, self.basis_ = _fitted_to(make, data.items, np.arange(len(data.y)))
            self.kind_ = self.ensemble_.kind_ or self.kind_
            held_out = self._held_out(make, data, most_scored)
        self.held_out_ = held_out[~np.isnan(held_out)]
        if len(self.held_out_) < 2 or not self.held_out_.any():
            raise ValueError("The items are duplicates of one another, so no threshold can be set.")
        self.offset_ = -_threshold(self.held_out_, self.false_alarm_rate)
        scores = np.full(len(items), np.inf)
        scores[data.positions] = held_out
        return scores

    def _wild_values(self, items: Items, kind: Kind) -> tuple[Array, Despiked | None]:
        rows = kind.rows(items) if self.model is None else None
        if rows is None or len(items) == _FEWEST:
            return np.zeros(len(items), bool), None
        return among_normal_items(rows, self.false_alarm_rate, ordered=kind.has_time_axis)

    def score_samples(self, X: ItemsLike) -> Array:
        """Give minus each item's anomaly score, so that higher is more normal.

        Parameters
        ----------
        X : collection of items

        Returns
        -------
        ndarray of shape (n,)
        """
        with self._applying(X) as items:
            score = partial(_anomaly_scores, self.ensemble_, self.basis_)
            return -items.by_part(score, items.output(dtype=np.float64))

    def decision_function(self, X: ItemsLike) -> Array:
        """Give each item's score over the threshold; it is negative for a novel item.

        Parameters
        ----------
        X : collection of items

        Returns
        -------
        ndarray of shape (n,)
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: ItemsLike) -> Array:
        """Give 1 for a normal item, and −1 for a novel one.

        Parameters
        ----------
        X : collection of items

        Returns
        -------
        ndarray of shape (n,)
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def explain(self, X: ItemsLike) -> list[Explanation]:
        """Split each item's anomaly score over blocks, states, steps and channels.

        Parameters
        ----------
        X : collection of items

        Returns
        -------
        list of Explanation
            `decision` is minus `score_samples`, so the largest contributions are the most unusual.
        """
        return self._explain_each(X, self._residual)

    def _residual(self, item: Items, features: Array) -> LinearDecision:
        """In each part, d² = φ · (φ − Bᵀ B φ)."""
        left = features.copy()
        for columns in _parts(self.ensemble_):
            basis = self.basis_[:, columns]
            left[columns] -= basis @ features[columns].astype(np.float32) @ basis
        return LinearDecision(left, 0.0, "novel")

    def _new_ensemble(self, kind: Kind, items: Items, **settled: object) -> FisherEnsemble:
        if self._makes_encoder():
            settled["given_kind"] = kind.name
        return super()._new_ensemble(kind, items, **settled)

    def _ensemble_class(self) -> type[FisherEnsemble]:
        """A user's encoder or ensemble is used as it is."""
        return NoveltyEnsemble if self.model is None or self._makes_encoder() else FisherEnsemble

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "outlier_detector"
        return tags

    def _check_state(self) -> None:
        require_match(self.basis_.shape[1] == len(self.ensemble_.mean_), "basis_ does not fit it")

    def _held_out(self, make: EnsembleMaker, data: TrainingSet, most_scored: int) -> Array:
        """The members' own training items look too normal, so each fold has a whole new fit."""
        count = _FOLDS_OF_FEW if len(data.groups) < _FEW else _FOLDS
        folds = folds_of(data.classes, data.groups, count, 0) if data.groups.any() else []
        folds = [(train, test) for train, test in folds if len(train) > 1]
        if 0 < len(folds) < min(_FOLDS, len(data.groups)):
            warnings.warn(
                f"The items are in only {len(folds)} groups, so the rate of false alarms may be "
                "far from the stated one.",
                stacklevel=4,
            )
        scores = np.full(len(data.y), np.nan)
        for train, test in progress(folds, len(folds), "threshold"):
            ensemble, basis = _fitted_to(make, data.items, train)
            scored = random_rows(test, most_scored)
            with numbered(scored):
                score = partial(_anomaly_scores, ensemble, basis)
                scores[scored] = data.items.select(scored).reduce(score, np.concatenate)
        return scores


def _fitted_to(make: EnsembleMaker, items: Items, rows: Array) -> tuple[FisherEnsemble, Array]:
    kept = random_rows(rows, _MOST_KEPT)
    with numbered(kept):
        return items.select(kept).in_one_place(partial(_train, make))


def _parts(ensemble: FisherEnsemble) -> list[Array]:
    """The columns of each part: first those of the main members together, then each summary's."""
    by_member = [n + 1 if member.sparse else 0 for n, member in enumerate(ensemble.members_)]
    parts = np.repeat(by_member, np.diff(ensemble.bounds_))
    return [np.flatnonzero(parts == part) for part in np.unique(parts)]


def _train(make: EnsembleMaker, items: Items) -> tuple[FisherEnsemble, Array]:
    """Each part is scaled so that its leave-one-out d² averages its weight.

    A summary in which the normal items do not differ, such as their limits, keeps its own units.
    """
    ensemble = make(items)
    features = ensemble.fit_features(items, None, dtype="f")
    gains = _gains(features, ensemble.columns)
    for place, columns in enumerate(_parts(ensemble)):
        block = features[:, columns] * np.sqrt(gains[columns], dtype=np.float32)
        if place and not block.any():
            ensemble.scale_[columns] = gains[columns] = 1
            continue
        kernel = (block @ block.T).astype(np.float64)
        size = np.trace(kernel) / len(kernel) or 1.0
        weight = _SUMMARY_WEIGHT if place else 1.0
        gains[columns] *= weight / (size * _left_out(kernel / size, _PENALTY))
        features[:, columns] = _inverse_root(kernel, _PENALTY * size).astype(np.float32) @ block
    ensemble.reweigh(gains)
    return ensemble, features


def _inverse_root(kernel: Array, penalty: float) -> Array:
    identity = np.eye(len(kernel))
    return solve_triangular(cholesky(kernel + penalty * identity, lower=True), identity, lower=True)


def _left_out(kernel: Array, penalty: float) -> float:
    """The mean d² of an item against the others, which is 1 / [(K + λ)⁻¹]_ii − λ.

    A large constant in the kernel gives each regression an intercept.
    """
    root = _inverse_root(kernel.astype(np.float64) + 100, penalty)
    return max(float(np.mean(1 / (root**2).sum(axis=0))) - penalty, 1e-6)


def _gains(features: Array, columns: list[slice]) -> Array:
    """A member in which normal items predict one another holds little noise, and counts for more.

    Its factor is the square of its variance over its leave-one-out d².
    """
    rows, ratios = random_rows(np.arange(len(features)), 200), np.zeros(len(columns))
    for index, span in enumerate(columns):
        block = features[:, span][rows]
        if block.any():
            kernel = block @ block.T
            ratios[index] = 1 / _left_out(kernel / kernel.diagonal().mean(), _MEMBER_PENALTY)
    typical = np.median(ratios[ratios > 0]) if ratios.any() else 1.0
    gains = np.minimum((ratios / typical) ** 2, _LARGEST_GAIN)
    return np.repeat(gains, [span.stop - span.start for span in columns])


def _anomaly_scores(ensemble: FisherEnsemble, basis: Array, items: Items) -> Array:
    _, *summaries = _parts(ensemble)

    def of_block(block: Array) -> Array:
        total, images = _squares(block), block @ basis.T
        for columns in summaries:
            of_summary = block[:, columns] @ basis[:, columns].T
            images -= of_summary
            total -= _squares(of_summary)
        return np.maximum(total - _squares(images), 0)

    # An item whose features overflow is as far away as can be.
    with np.errstate(over="ignore", invalid="ignore"):
        scores = np.concatenate(list(map(of_block, feature_blocks(ensemble, items))))
    return np.fmin(scores, _FARTHEST)


def _squares(rows: Array) -> Array:
    return np.einsum("ij,ij->i", rows, rows, dtype=np.float64)


def _threshold(held_out: Array, rate: float) -> float:
    """A new normal item exceeds the k-th largest of n with probability k / (n + 1).

    Past the largest, the logarithms are taken to be Gaussian, which gives Student's interval.
    """
    count = len(held_out)
    if rate * (count + 1) >= 1:
        return float(np.quantile(held_out, 1 - rate, method="weibull"))
    warnings.warn(
        f"{count} normal items cannot show a false-alarm rate of {rate:g}, which takes "
        f"{int(np.ceil(1 / rate - 1))}; the threshold is extrapolated.",
        stacklevel=4,
    )
    logs = np.log(np.maximum(held_out, 1e-6 * held_out.max()))
    reach = stats.t.isf(rate, count - 1) * np.sqrt(1 + 1 / count) * logs.std(ddof=1)
    return float(np.exp(np.clip(logs.mean() + reach, logs.max(), 700)))
