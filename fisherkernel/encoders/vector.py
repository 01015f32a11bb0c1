"""Fisher vectors: whitened and normalised scores."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Count, Positive
from .._utils.threads import ordered_map
from .._utils.types import Array, Labels, Out
from ..data.collection import Items
from ..information import Information, Kind, Shrinkage, summarise
from ..models.columns import Columns, short_name
from ..models.fitting import fit_model
from ..models.scorer import Scorer
from .base import BaseModelEncoder, signed_power, unit_rows

Norm = Literal["mean", "l2", "intra"] | None

_BLOCK_VALUES = 1 << 18


def chosen_columns(free: Columns, blocks: Iterable[str] | None) -> Columns:
    columns = free.keep(blocks)
    if not len(columns):
        raise ValueError("The chosen blocks of the model have no free parameters.")
    return columns


def feature_gains(white: Array, features: Array, power: float) -> Array:
    """g in φ_j = g_j u_j, for one item's whitened score u.

    A power below 1 makes g huge where u is near 0, so there it is taken at the item's typical |u|.
    """
    gains = np.divide(features, white, out=np.zeros(len(white)), where=white != 0)
    typical = np.sqrt(np.mean(white**2)) or 1.0
    return gains * np.minimum(np.abs(white) / typical, 1) ** max(1 - power, 0)


def sum_of_squares(blocks: Iterable[Array]) -> float:
    return float(sum(np.einsum("ij,ij->", block, block, dtype=np.float64) for block in blocks))


@dataclass
class _Encoding:
    """From a chunk of items to φ. Dask's workers are sent this, and not the whole encoder."""

    scorer: Scorer
    information: Information
    power: float
    norm: Norm
    scale: float

    def __call__(self, chunk: Items) -> Array:
        vectors = self.unscaled(self.scorer.scores(chunk))
        vectors /= self.scale
        return vectors

    def unscaled(self, scores: Array) -> Array:
        """Every step from the scores to φ, except the division by `scale`."""
        vectors = signed_power(self.information.whiten(scores), self.power)
        if self.norm == "intra":
            groups = np.unique(self.scorer.groups(), return_inverse=True)[1]
            norms = np.sqrt([np.bincount(groups, row * row) for row in vectors])
            vectors /= np.where(norms > 0, norms, 1)[:, groups]
        return unit_rows(vectors) if self.norm in ("l2", "intra") else vectors

    def total_square(self, items: Items) -> float:
        chunks = self.scorer.map(self.scorer.scores, items, "scores")
        return sum_of_squares(self.unscaled(scores) for _, scores in chunks)


@declared()
class BaseFisherEncoder(BaseModelEncoder):
    """Fit a clone of a model, and whiten and normalise what a scorer measures of its parameters."""

    _: KW_ONLY
    blocks: Any = None
    information: Kind = "diagonal"
    shrinkage: Shrinkage = "auto"
    power: Positive = 1.0
    norm: Norm = "mean"

    columns_: Columns = learned()
    information_: Information = learned()
    scale_: Positive = learned()

    def column_layout(self) -> tuple[Array, Array]:
        names = np.array(list(map(short_name, self.columns_.masks)), object)
        groups = self._scorer().groups()
        return names.repeat(self.columns_.sizes), np.where(groups < 0, groups.max() + 1, groups)

    def column_channels(self) -> Array:
        return self._scorer().channels()

    def _scorer(self) -> Scorer:
        raise NotImplementedError

    def _n_draws(self) -> int | None:
        return None

    def _encoding(self, scale: float = 1.0) -> _Encoding:
        return _Encoding(self._scorer(), self.information_, self.power, self.norm, scale)

    def _names(self) -> list[str] | Array:
        return self._scorer().names()

    def _check_state(self) -> None:
        free = Scorer.of(self.model_).columns.masks
        same = all(np.array_equal(mask, free[name]) for name, mask in self.columns_.masks.items())
        sized = len(self.information_) == len(self.columns_)
        require_match(same and sized, "its columns, model and information disagree")

    def _learn_model(self, items: Items, y: Labels) -> None:
        self.model_ = fit_model(self.model, items, y, self.random_state)
        self.columns_ = chosen_columns(Scorer.of(self.model_).columns, self.blocks)

    def _information(self, items: Items, scores: list[Array] | None = None) -> Information:
        """`scores` are those of the items, in blocks, if they are at hand."""
        scorer, kind, n_draws = self._scorer(), self.information, self._n_draws()
        if known := scorer.known_information(kind, n_draws, items):
            return known
        if scores and n_draws is None:
            summary = summarise(kind, scores)
        else:
            summary = scorer.summary(kind, scorer.draws_like(items, n_draws, self.random_state))
        return scorer.estimate_information(kind, summary, self.shrinkage)

    def _learn(self, items: Items, y: Labels) -> None:
        """Fit without holding a row for each item, at the cost of scoring up to twice."""
        self._learn_model(items, y)
        self.information_ = self._information(items)
        total = items.reduce(self._encoding().total_square, sum) if self.norm == "mean" else 0
        self.scale_ = float(np.sqrt(total / len(items))) or 1.0

    def _learn_in_memory(self, items: Items, y: Labels) -> Array:
        """Fit and give the vectors, scoring each item once."""
        self._learn_model(items, y)
        scorer, width = self._scorer(), len(self.columns_)
        # Correlations need the digits that float32 would drop.
        precise = self.information in ("block", "full")
        output = items.output(width, dtype=np.float64 if precise else items.result_dtype)
        vectors = scorer.rows(scorer.scores, items, "scores", output)
        step = max(_BLOCK_VALUES // width, 64 if precise else 1)
        blocks = np.split(vectors, range(step, len(items), step))
        self.information_ = self._information(items, blocks)
        for block, rows in zip(blocks, ordered_map(self._encoding().unscaled, blocks), strict=True):
            block[:] = rows
        total = sum_of_squares(blocks) if self.norm == "mean" else 0
        self.scale_ = float(np.sqrt(total / len(items))) or 1.0
        vectors /= self.scale_
        return vectors.astype(items.result_dtype, copy=False)

    def _vectors(self, items: Items, out: Out) -> Array:
        output = items.output(len(self.columns_), out=out)
        return self._scorer().rows(self._encoding(self.scale_), items, "encoding", output)


@declared("FisherVector")
class FisherVector(BaseFisherEncoder):
    """Fisher vector encoding: fixed-length features for sequences, time series and sets.

    `fit` trains a generative model. An item's Fisher score is the gradient of its log-likelihood
    with respect to the model's parameters: one number for each parameter, however long the item is.
    Its Fisher vector is that score, whitened by the Fisher information and normalised. A linear
    model on these vectors is a kernel method with `FisherKernel`.

    The steps apply in the order `blocks`, `length_norm`, `information`, `power`, `norm`.

    Parameters
    ----------
    model : GenerativeModel, hmmlearn HMM or scikit-learn mixture
        The generative model, such as `HMM` for sequences or `GMM` for sets. It is cloned and
        fitted. Wrap one that is already trained in `sklearn.frozen.FrozenEstimator`.
    time_axis : {"auto", "first", "last"}, default="auto"
        Whether a series is (steps, channels), "first", or (channels, steps), "last", as in aeon and
        sktime. "auto" is "first", but raises an error if the data looks transposed.
    n_jobs : int or None, default=None
        The number of threads; -1 uses all cores. None is one thread, or the setting of the
        estimator that holds this one.
    verbose : bool, default=False
        Whether to show progress bars.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the draws of `n_draws`, and the model if it has no seed of its own.
    blocks : list of str or None, default=None
        The groups of model parameters to use, such as `["means", "scales"]`. They are the keys of
        the model's `theta_`. None uses all.
    information : {"diagonal", "identity", "block", "full", "analytic"}, default="diagonal"
        The Fisher information that whitens the scores. "diagonal", "block" (a block for each state
        or component) and "full" are estimated from the training items. "analytic" is the model's
        closed form for one observation, and "identity" does not whiten.
    shrinkage : "auto" or float, default="auto"
        How far to pull "block" and "full" towards their diagonal, from 0 (the pseudo-inverse) to 1.
        "auto" is P / (P + n), for P parameters and n items.
    power : float, default=1.0
        Power normalisation: each entry z becomes `sign(z) * abs(z) ** power`. 0.5 with `norm="l2"`
        gives the improved Fisher vector, which is often more accurate.
    norm : {"mean", "l2", "intra"} or None, default="mean"
        "mean" divides by one constant, so that the training vectors' squared length averages 1.
        "l2" gives each vector unit length, and "intra" first does so for each state or component.
        None leaves the vectors as they are.
    length_norm : bool, default=False
        Whether to divide each score by its item's length, so that long items do not dominate. For
        an `HMM` or a `GMM`, missing values do not count towards the length.
    n_draws : int or None, default=None
        Estimate the information from this many items sampled from the model, at the training
        lengths. None estimates it from the training items.

    Attributes
    ----------
    model_ : GenerativeModel
        The fitted model.
    information_ : Information
        The Fisher information, as an operator with `whiten` and `to_dense`.
    scale_ : float
        The constant that `norm="mean"` divides by; 1 for any other norm.

    References
    ----------
    Jaakkola and Haussler (1998), "Exploiting generative models in discriminative classifiers".

    Perronnin and Dance (2007), "Fisher kernels on visual vocabularies for image categorization".

    Perronnin, Sánchez and Mensink (2010), "Improving the Fisher kernel for large-scale image
    classification".

    Sánchez, Perronnin, Mensink and Verbeek (2013), "Image classification with the Fisher vector:
    theory and practice".

    Examples
    --------
    >>> from fisherkernel import HMM, FisherVector
    >>> encoder = FisherVector(HMM(2), blocks=["emissions"], random_state=0)
    >>> encoder.fit_transform(["ACGTTGCA", "GGGTAC", "TTACG"]).shape
    (3, 8)
    >>> encoder.get_feature_names_out()[:2].tolist()
    ['emissions[0,A]', 'emissions[0,C]']
    """

    _: KW_ONLY
    length_norm: bool = False
    n_draws: Count | None = None

    def step_contributions(self, item: Items, weights: Array) -> Array | None:
        scorer = self._scorer()
        scores = scorer.scores(item)
        features = self._encoding().unscaled(scores)[0] / self.scale_
        gains = feature_gains(self.information_.whiten(scores)[0], features, self.power)
        return scorer.step_contributions(item[0], self.information_.pull_back(weights * gains))

    def _scorer(self) -> Scorer:
        return Scorer(self.model_, self.columns_, self.length_norm)

    def _n_draws(self) -> int | None:
        return self.n_draws
