"""Fisher vectors: whitened and normalised scores."""

from collections.abc import Iterable
from dataclasses import KW_ONLY
from typing import Any, Literal

import numpy as np

from .._utils.declared import declared, learned, require_match
from .._utils.rules import Count, Positive
from .._utils.threads import ordered_map
from .._utils.types import Array
from ..data.collection import Items
from ..information import Information, Kind, Shrinkage, summarise
from ..models.columns import Columns, short_name
from ..models.fitting import fit_model
from ..models.scorer import Scorer
from .base import ModelEncoder, signed_power, unit_rows

_BLOCK_VALUES = 1 << 18


@declared()
class WhitenedEncoder(ModelEncoder):
    """The steps from what a scorer measures of each parameter to a vector."""

    _: KW_ONLY
    blocks: Any = None
    information: Kind = "diagonal"
    shrinkage: Shrinkage = "auto"
    power: Positive = 1.0
    norm: Literal["mean", "l2", "intra"] | None = "mean"

    columns_: Columns = learned()
    information_: Information = learned()
    scale_: Positive = learned()

    def column_layout(self) -> tuple[Array, Array]:
        names, groups = list(map(short_name, self.columns_.masks)), self._scorer().groups()
        blocks = np.repeat(np.array(names, object), self.columns_.sizes)
        return blocks, np.where(groups < 0, groups.max() + 1, groups)

    def column_channels(self) -> Array:
        return self._scorer().channels()

    def _scorer(self) -> Scorer:
        raise NotImplementedError

    def _n_draws(self) -> int | None:
        return None

    def _names(self) -> Any:
        return self._scorer().names()

    def _check_state(self) -> None:
        free = Scorer.of(self.model_).columns.masks
        same = all(np.array_equal(mask, free[name]) for name, mask in self.columns_.masks.items())
        sized = len(self.information_) == len(self.columns_)
        require_match(same and sized, "its columns, model and information disagree")

    def _learn_model(self, items: Items, y: Any) -> None:
        self.model_ = fit_model(self.model, items, y, self.random_state)
        self.columns_ = Scorer.of(self.model_).columns.keep(self.blocks)
        if not len(self.columns_):
            raise ValueError("The chosen blocks of the model have no free parameters.")

    def _information(self, items: Items, scores: list[Array] | None = None) -> Information:
        """`scores` are the items' own, in blocks, if they are at hand."""
        scorer, kind, n_draws = self._scorer(), self.information, self._n_draws()
        if known := scorer.known_information(kind, n_draws, items):
            return known
        if scores and n_draws is None:
            summary = summarise(kind, scores)
        else:
            summary = scorer.summary(kind, scorer.draws_like(items, n_draws, self.random_state))
        return scorer.estimate_information(kind, summary, self.shrinkage)

    def _learn(self, items: Items, y: Any) -> None:
        """Fit without holding a row for each item, at the cost of scoring up to twice."""
        self._learn_model(items, y)
        self.information_ = self._information(items)
        total = items.reduce(self._total_square, sum) if self.norm == "mean" else 0
        self.scale_ = float(np.sqrt(total / len(items))) or 1.0

    def _total_square(self, items: Items) -> float:
        scorer = self._scorer()
        chunks = scorer.map(scorer.scores, items, "scores")
        return _sum_of_squares(self._shaped(scores) for _, scores in chunks)

    def _learn_features(self, items: Items, y: Any, out: Any) -> Array:
        """Fit, scoring each item once if the vectors are to be held here anyway."""
        if items.distributed or out is not None:
            WhitenedEncoder._learn(self, items, y)
            return self._vectors(items, out)
        self._learn_model(items, y)
        scorer, width = self._scorer(), len(self.columns_)
        # Correlations need the digits that float32 would drop.
        precise = self.information in ("block", "full")
        output = items.output(width, dtype=np.float64 if precise else items.result_dtype)
        vectors = scorer.rows(scorer.scores, items, "scores", output)
        step = max(_BLOCK_VALUES // width, 64 if precise else 1)
        blocks = np.split(vectors, range(step, len(items), step))
        self.information_ = self._information(items, blocks)
        for block, shaped in zip(blocks, ordered_map(self._shaped, blocks), strict=True):
            block[:] = shaped
        total = _sum_of_squares(blocks) if self.norm == "mean" else 0
        self.scale_ = float(np.sqrt(total / len(items))) or 1.0
        vectors /= self.scale_
        return vectors.astype(items.result_dtype, copy=False)

    def _shaped(self, scores: Array) -> Array:
        """Every step from the score to φ, except the division by `scale_`."""
        vectors = signed_power(self.information_.whiten(scores), self.power)
        if self.norm == "intra":
            groups = np.unique(self._scorer().groups(), return_inverse=True)[1]
            norms = np.sqrt([np.bincount(groups, row * row) for row in vectors])
            vectors /= np.where(norms > 0, norms, 1)[:, groups]
        return unit_rows(vectors) if self.norm in ("l2", "intra") else vectors

    def _rows(self, chunk: Items) -> Array:
        vectors = self._shaped(self._scorer().scores(chunk))
        vectors /= self.scale_
        return vectors

    def _vectors(self, items: Items, out: Any) -> Array:
        output = items.output(len(self.columns_), out=out)
        return self._scorer().rows(self._rows, items, "encoding", output)


def _sum_of_squares(blocks: Iterable[Array]) -> float:
    return float(sum(np.einsum("ij,ij->", block, block, dtype=np.float64) for block in blocks))


@declared()
class ScoreEncoder(WhitenedEncoder):
    """The settings that `FisherVector` and `FisherKernel` add."""

    _: KW_ONLY
    length_norm: bool = False
    n_draws: Count | None = None

    def _scorer(self) -> Scorer:
        return Scorer(self.model_, self.columns_, self.length_norm)

    def _n_draws(self) -> int | None:
        return self.n_draws


@declared("FisherVector")
class FisherVector(ScoreEncoder):
    """Turn each item into its Fisher vector φ = W U, where WᵀW = I⁻¹.

    The steps apply in the order of the parameters.

    Parameters
    ----------
    model : GenerativeModel, hmmlearn HMM or scikit-learn mixture
        It is cloned and fitted. Wrap a trained one in `sklearn.frozen.FrozenEstimator`.
    blocks : list of str, optional
        Keep only these blocks of parameters.
    length_norm : bool
        Divide the score by the item's length; for an HMM or a GMM, less what is missing.
    information : {"diagonal", "identity", "block", "full", "analytic"}
        How to whiten. "block" has a block for each state or component. "analytic" is the model's
        closed form for one observation. The others are the mean of U Uᵀ over the training items.
    n_draws : int, optional
        Take that mean over this many draws from the model, at the training lengths.
    shrinkage : "auto" or float
        Pull "block" and "full" toward their diagonal; 0 gives the pseudo-inverse.
    power : float
        A signed power of each entry; 0.5 gives the improved Fisher vector.
    norm : {"mean", "l2", "intra", None}
        "mean" divides by one constant, so that the training vectors' squared length averages 1.
        "l2" gives each item unit length, and "intra" first does so for each state or component.
    random_state : int, optional
        Seeds the draws, and the model if it has no seed of its own.
    time_axis : {"auto", "first", "last"}
        "last" reads items of (channels, steps). "auto" is "first", but stops where in doubt.
    n_jobs : int, optional
        Threads; -1 for all.
    verbose : bool
        Show progress bars.

    Attributes
    ----------
    model_ : GenerativeModel
    information_ : Information
    scale_ : float
        The constant that `norm="mean"` divides by.

    Examples
    --------
    >>> from fisherkernel import HMM
    >>> encoder = FisherVector(HMM(2), blocks=["emissions"], random_state=0)
    >>> encoder.fit_transform(["ACGTTGCA", "GGGTAC", "TTACG"]).shape
    (3, 8)
    >>> encoder.get_feature_names_out()[:2].tolist()
    ['emissions[0,A]', 'emissions[0,C]']
    """

    def step_contributions(self, item: Items, weights: Array) -> Array | None:
        scores = self._scorer().scores(item)
        white, features = self.information_.whiten(scores)[0], self._shaped(scores)[0] / self.scale_
        # φ_j = g_j u_j, with the gain g held at this item's value. A power below 1 makes g huge
        # where u is near 0, so there it is taken at the item's typical |u|.
        gains = np.divide(features, white, out=np.zeros(len(white)), where=white != 0)
        typical = np.sqrt(np.mean(white**2)) or 1.0
        gains *= np.minimum(np.abs(white) / typical, 1) ** max(1 - self.power, 0)
        direction = self.information_.pull_back(weights * gains)
        return self._scorer().step_contributions(item[0], direction)
