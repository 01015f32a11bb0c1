"""Bag of words and VLAD: the counts and the first moments behind a Fisher vector."""

from dataclasses import KW_ONLY
from typing import Annotated, Any, ClassVar, Literal, Protocol, runtime_checkable

import numpy as np

from .._utils.declared import declared, learned
from .._utils.rules import Positive, rule_of
from .._utils.types import Array, Labels, Out
from ..data.collection import Items
from ..models.fitting import fit_model
from ..models.scorer import Scorer
from .base import BaseModelEncoder, signed_power, unit_rows


@runtime_checkable
class Mixture(Protocol):
    def component_moments(self, chunk: Items) -> tuple[Array, Array]: ...


@declared()
class BaseCodebook(BaseModelEncoder):
    """One of a mixture's moments for each component: the zeroth or the first."""

    order: ClassVar[int]

    _: KW_ONLY
    power: Positive = 0.5
    norm: Literal["l2", "intra"] | None = "l2"

    model_: Annotated[Any, rule_of(Mixture)] = learned()

    def _learn(self, items: Items, y: Labels) -> None:
        self.model_ = fit_model(self.model, items, y, self.random_state)
        if not isinstance(self.model_, Mixture):
            raise TypeError(f"{type(self).__name__} needs a Gaussian mixture, not {self.model!r}.")

    def _shape(self) -> tuple[int, ...]:
        return self.model_.means_.shape[: self.order + 1]

    def _names(self) -> list[str]:
        entries = (",".join(map(str, entry)) for entry in np.ndindex(self._shape()))
        return [f"{('count', 'first')[self.order]}[{entry}]" for entry in entries]

    def _vectors(self, items: Items, out: Out) -> Array:
        output = items.output(int(np.prod(self._shape())), out=out)
        return Scorer.of(self.model_).rows(self._rows, items, "encoding", output)

    def _rows(self, chunk: Items) -> Array:
        values = signed_power(self.model_.component_moments(chunk)[self.order], self.power)
        if self.norm == "intra":
            values = unit_rows(values.reshape(-1, values.shape[-1]))
        rows = values.reshape(len(chunk), -1)
        return unit_rows(rows) if self.norm else rows


@declared("BagOfWords")
class BagOfWords(BaseCodebook):
    """Each component's soft count of descriptors, Σ_t γ_t(k): K entries.

    The defaults give the Hellinger kernel.

    Parameters
    ----------
    model : GMM or scikit-learn mixture
    norm : {"l2", None}
    power, random_state, time_axis, n_jobs, verbose
        As in `FisherVector`.
    """

    order = 0


@declared("VLAD")
class VLAD(BaseCodebook):
    """Each component's summed residuals, Σ_t γ_t(k) (x_t − μ_k): K·D entries.

    Parameters
    ----------
    model : GMM or scikit-learn mixture
    norm : {"l2", "intra", None}
    power, random_state, time_axis, n_jobs, verbose
        As in `FisherVector`.
    """

    order = 1
