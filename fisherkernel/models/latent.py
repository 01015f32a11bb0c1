"""What HMM and GMM share: hidden states over an emission family, and one E-step for everything."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._utils.declared import declared, is_fitted, learned, require_match
from .._utils.rules import Natural
from .._utils.threads import single_threaded_blas
from .._utils.types import Array, Item, ItemsLike, Seed, Theta, as_generator
from ..data.batch import Batch, span_of
from ..data.collection import Items, Listed
from ..data.sampling import sample_rows
from ..emissions import Emission
from ..information import Diagonal, Information, Weighted, free_entries
from .base import GenerativeModel
from .columns import by_first_axis, shapes_of, short_name
from .corpus import Corpus, Shard, add_up
from .em import best_run, climb
from .hooks import require_finite
from .scorer import Scorer

_STEP_VALUES = 1 << 20
_ALWAYS_FINITE = {"means", "scales", "coefficients", "concentrations", "shapes"}
_PRIOR_ROWS = 1 << 15


def view(name: str, meaning: str) -> Any:
    """A read-only attribute that shows `theta_` in the user's units."""

    def read(model: "LatentModel") -> Array:
        check_is_fitted(model)
        views = model._views()  # noqa: SLF001
        if name not in views:
            raise AttributeError(
                f"With {model.emission_!r} there is no {name}, only {list(views)}."
            )
        values = views[name].view()
        values.flags.writeable = False
        return values

    return property(read, doc=meaning)


@declared()
class LatentModel(GenerativeModel):
    """Expected statistics give an item's score (Fisher's identity), and their sum the M-step."""

    uses_labels = False
    takes_collection = True
    # The blocks that describe the hidden states, and are not the emission's.
    latent_blocks: ClassVar[tuple[str, ...]] = ()

    emission_: Emission = learned()
    # A converted model was trained elsewhere.
    history_: list[Any] = learned(optional=True)
    converged_: bool = learned(optional=True)
    n_iter_: Natural = learned(optional=True)
    # Encoders that were fitted on lengths with missing steps in them need those lengths still.
    length_counts_missing_: bool = learned(default=False)

    means_ = view("means_", "The mean of each state or component.")
    covariances_ = view("covariances_", "The covariances, in scikit-learn's shapes.")
    lambdas_ = view("lambdas_", "The mean counts.")
    weights_ = view("weights_", "The weights of a mixture's components.")

    @property  # type: ignore[misc]
    def n_channels_(self) -> int | None:  # type: ignore[override]
        """The number of channels; None for symbols."""
        return self.emission_.n_channels_

    @property
    def takes_nan(self) -> bool:
        return self.emission_.allow_nan if is_fitted(self) else self.allow_nan

    @property
    def parameters_(self) -> Theta:
        """A copy of every parameter in the user's units, by name."""
        check_is_fitted(self)
        return {name: np.array(values) for name, values in self._views().items()}

    def score(self, X: ItemsLike, y: ArrayLike | None = None) -> float:
        """Compute the mean log-likelihood of an observation, which a grid search maximises.

        Only what is observed counts: a step that lacks half its channels is half an observation.

        Parameters
        ----------
        X : collection of items
        y : ignored

        Returns
        -------
        float
        """
        total, n_observations = self._evidence(X)
        return total / n_observations

    def bic(self, X: ItemsLike) -> float:
        """Compute −2 log P(X) + p log N, for p free parameters and N observations. Lower is better.

        Parameters
        ----------
        X : collection of items

        Returns
        -------
        float
        """
        total, n_observations = self._evidence(X)
        return -2 * total + self._n_free() * math.log(n_observations)

    def aic(self, X: ItemsLike) -> float:
        """Compute −2 log P(X) + 2 p, for p free parameters. Lower is better.

        Parameters
        ----------
        X : collection of items

        Returns
        -------
        float
        """
        return -2 * self._evidence(X)[0] + 2 * self._n_free()

    def _evidence(self, X: ItemsLike) -> tuple[float, float]:
        """The log-likelihood of all the items, and their number of observations."""
        with self._applying(X) as items:
            scorer = Scorer.of(self)

            def of_chunk(chunk: Items) -> list[float]:
                return [scorer.log_likelihoods(chunk).sum(), self._count_observations(chunk).sum()]

            def of_part(part: Items) -> Array:
                return np.sum([pair for _, pair in scorer.map(of_chunk, part, "likelihoods")], 0)

            total, n_observations = items.reduce(of_part, sum).tolist()
        if not n_observations:
            raise ValueError("X holds no observations.")
        return total, n_observations

    def _count_observations(self, items: Items) -> Array:
        """Each item's length, less what is missing of its steps."""
        if not self.emission_.may_be_incomplete:
            return items.lengths
        batch = self._prepare(items)
        fractions = self.emission_.observed_fractions(batch.values)
        rows = np.flatnonzero(fractions < 1)
        missing = np.bincount(span_of(batch.bounds, rows), 1 - fractions[rows], batch.n_items)
        return np.diff(batch.bounds) - missing

    def _item_length_batch(self, items: Items) -> Array:
        if self.length_counts_missing_:
            return items.lengths
        return self._count_observations(items)

    def _n_free(self) -> int:
        """A row of logits has one column more than it has freedom."""
        columns = Scorer.of(self).columns
        rows = sum(int(columns.masks[name].any(axis=-1).sum()) for name in self._logit_blocks())
        return len(columns) - rows

    def expected_statistics(self, chunk: Items) -> Theta:
        """Run the E-step.

        Parameters
        ----------
        chunk : Items

        Returns
        -------
        dict of ndarray
            Each has an axis for items in front.
        """
        return self._expect(self.theta_, self._prepare(chunk))

    def maximized(self, totals: Theta) -> Theta:
        """Run the M-step, and leave the model as it is.

        Parameters
        ----------
        totals : dict of ndarray
            Expected statistics, summed over items.

        Returns
        -------
        dict of ndarray
            New values for `theta_`.
        """
        return self._maximize(self.theta_, totals)

    def learn_prior(self, items: Items, rng: np.random.Generator) -> Theta:
        """Take the scale of the M-step's priors from items.

        Parameters
        ----------
        items : Items
        rng : numpy.random.Generator

        Returns
        -------
        dict of ndarray
            The items' total statistics, and their number of observations as "n_steps".
        """
        self.emission_.learn_priors(sample_rows(items, self._prepare, _PRIOR_ROWS, rng))
        parts = items.map(lambda c: self._totals(self.theta_, self._prepare(c)), self._chunk_size())
        totals = add_up(part for _, part in parts)
        if not totals["n_steps"]:
            raise ValueError("X holds no observations.")
        return totals

    def _expect(self, theta: Theta, batch: Batch) -> Theta:
        """Each item's expected statistics, and its "log_likelihood"."""
        raise NotImplementedError

    def _gradient(self, theta: Theta, statistics: Theta) -> Theta:
        raise NotImplementedError

    def _maximize(self, theta: Theta, totals: Theta) -> Theta:
        raise NotImplementedError

    def _shard(self, items: Items, rng: np.random.Generator, fraction: float) -> Shard:
        """Pack the items for training, within this fraction of any limit on the observations."""
        raise NotImplementedError

    def _start(self, corpus: Corpus, attempt: int, rng: np.random.Generator) -> Theta:
        raise NotImplementedError

    def _starting_rows(
        self, corpus: Corpus, limit: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """`Corpus.random_rows` less the wholly missing ones, which would get their own state."""
        values, times = corpus.random_rows(limit, rng)
        observed = self.emission_.observed_fractions(values) > 0
        if observed.all() or not observed.any():
            return values, times
        return values[observed], times[observed]

    def _views(self) -> Theta:
        return self.emission_.views(self._emitted(self.theta_))

    def _emitted(self, theta: Theta) -> Theta:
        """The emission's blocks."""
        return {name: block for name, block in theta.items() if name not in self.latent_blocks}

    def _with_emission(self, latent: Theta, emitted: Theta) -> Theta:
        """The model's blocks or statistics, and then the emission's."""
        if taken := sorted(emitted.keys() & {*latent, "log_likelihood", "n_steps"}):
            raise ValueError(f"{self.emission_!r} uses the names {taken}, which are reserved.")
        return latent | emitted

    def _emission_information(self, occupancy: Array) -> dict[str, Information] | None:
        """The emission's closed form, if each state has this fraction of the observations."""
        closed_forms = self.emission_.information(self._emitted(self.theta_))
        if closed_forms is None:
            return None
        operators: dict[str, Information] = {}
        for name, form in closed_forms.items():
            block = self.theta_[name]
            free = free_entries(block, rows=name in self.emission_.logit_blocks)
            shared = name in self.emission_.shared_blocks()
            by_state = 1.0 if shared else occupancy[by_first_axis(block)]
            weights = np.broadcast_to(by_state, block.shape)[free]
            if isinstance(form, Information):
                operators[name] = Weighted(form, Diagonal(weights))
            else:
                operators[name] = Diagonal(np.broadcast_to(form, block.shape)[free] * weights)
        return operators

    def _run_em(
        self, items: Items, random_state: Seed, max_iter: int, tol: float, n_init: int = 1
    ) -> Theta:
        seeds = as_generator(random_state).integers(2**63, size=2)
        sampling, rng = map(np.random.default_rng, seeds)
        corpus = Corpus(items.keep(self._shard, sampling))

        def expect(theta: Theta) -> tuple[float, Theta]:
            totals = corpus.totals(partial(self._totals, theta))
            return float(totals["log_likelihood"] / (totals["n_steps"] or 1)), totals

        with single_threaded_blas:
            starts = (self._start(corpus, attempt, rng) for attempt in range(n_init))
            runs = [climb(s, expect, self._maximize, max_iter, tol) for s in starts]
            best = best_run(runs, expect)
        if not all((block < np.inf).all() for block in best.theta.values()):
            raise ValueError(
                "Training overflowed: rescale the data to a more ordinary range. If the emission "
                "is your own, run testing.check_emission."
            )
        self.history_ = best.history
        self.converged_ = best.converged
        self.n_iter_ = len(best.history)
        return best.theta

    def _totals(self, theta: Theta, batch: Batch) -> Theta:
        totals = {name: value[0] for name, value in self._expect(theta, batch.pooled()).items()}
        return totals | {"n_steps": np.array(self.emission_.observed_fractions(batch.values).sum())}

    def _score_batch(self, items: Batch) -> Theta:
        statistics = self._expect(self.theta_, items)
        require_finite(statistics["log_likelihood"], "has probability 0, so it has no score.")
        return self._gradient(self.theta_, statistics)

    def _step_statistics(self, batch: Batch) -> Callable[[slice], Theta]:
        """A function from a run of rows to the expected statistics of each of those rows."""
        raise NotImplementedError

    def _step_contributions(self, item: Item, direction: Theta) -> Array:
        batch = self._prepare(Listed([item]))
        statistics_of = self._step_statistics(batch)
        step = max(_STEP_VALUES // sum(block.size for block in self.theta_.values()), 1)
        contributions = np.zeros(len(batch.values))
        for first in range(0, len(contributions), step):
            rows = slice(first, first + step)
            scores = self._gradient(self.theta_, statistics_of(rows))
            for name, weights in direction.items():
                contributions[rows] += np.tensordot(scores[name], weights, weights.ndim)
        return contributions

    def _check_blocks(self, n_states: int, **latent: tuple[int, ...]) -> None:
        shapes = shapes_of(self.theta_)
        require_match(shapes == latent | self.emission_.shapes(n_states), f"theta_ has {shapes}")
        for name, block in self.theta_.items():
            if short_name(name) in _ALWAYS_FINITE:
                require_match(np.isfinite(block).all(), f"its {name} are not finite")

    def _logit_blocks(self) -> tuple[str, ...]:
        return self.emission_.logit_blocks

    def _units(self) -> Theta:
        latent = dict.fromkeys(self.latent_blocks, np.array(1.0))
        return latent | self.emission_.units(self._emitted(self.theta_))

    def _groups(self) -> Theta:
        shared = self.emission_.shared_blocks()
        return {
            n: np.array(-1) if n in shared else by_first_axis(b) for n, b in self.theta_.items()
        }

    def _channels(self) -> dict[str, tuple[Array, Array]]:
        return self.emission_.channels(self._emitted(self.theta_))

    def _axis_labels(self) -> dict[str, dict[int, list[str]]]:
        return self.emission_.axis_labels()
