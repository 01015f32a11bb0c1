"""What HMM and GMM share: hidden states over an emission family, and one E-step for everything."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._utils.threads import single_threaded_blas
from .._utils.types import Array, Seed, Theta, as_generator, require_integer, require_number
from ..data.bags import Partitions
from ..data.batch import Batch
from ..data.collection import ItemError, Items
from ..emissions import Emission
from .base import GenerativeModel
from .columns import by_first_axis
from .corpus import Corpus, RemoteCorpus
from .em import best_run, climb

_STEP_VALUES = 1 << 20


def view(name: str) -> Any:
    """A read-only attribute that shows `theta_` in the user's units."""

    def read(model: "LatentModel") -> Array:
        check_is_fitted(model)
        views = model._views()
        if name not in views:
            raise AttributeError(
                f"With {model.emission_!r} there is no {name}, only {list(views)}."
            )
        values = views[name].view()
        values.flags.writeable = False
        return values

    return property(read)


class LatentModel(GenerativeModel):
    """Expected statistics give an item's score (Fisher's identity), and their sum the M-step."""

    max_iter: int
    tol: float
    n_init: int
    random_state: Seed
    emission_: Emission

    means_ = view("means_")
    covariances_ = view("covariances_")
    weights_ = view("weights_")

    def _expect(self, theta: Theta, batch: Batch) -> Theta:
        """Each item's expected statistics, and its "log_likelihood"."""
        raise NotImplementedError

    def _gradient(self, theta: Theta, statistics: Theta) -> Theta:
        raise NotImplementedError

    def _maximize(self, theta: Theta, totals: Theta) -> Theta:
        raise NotImplementedError

    def _corpus(self, items: Items, rng: np.random.Generator, share: float = 1.0) -> Corpus:
        """Pack the items for training, within this share of any limit on the observations."""
        raise NotImplementedError

    def _start(
        self, corpus: Corpus | RemoteCorpus, attempt: int, rng: np.random.Generator
    ) -> Theta:
        raise NotImplementedError

    def _views(self) -> Theta:
        return self.emission_.views(self.theta_)

    def _train(self, items: Items, y: Any) -> None:
        sampling, starting = self._generators()
        self._run_em(self._corpus(items, sampling), starting)

    def _train_on_bag(self, partitions: Partitions) -> None:
        sampling, starting = self._generators()
        first = int(partitions.steps.astype(bool).argmax())
        self.emission_ = partitions.map(copy.copy(self)._emission_for)[first].compute()
        self._learn_symbols(partitions)
        shares = (partitions.steps / partitions.steps.sum()).tolist()
        shards = partitions.map(copy.copy(self)._corpus, sampling.spawn(len(shares)), shares)
        self._run_em(RemoteCorpus(partitions, shards), starting)

    def _emission_for(self, items: Items) -> Emission:
        self._learn_input(items)
        return self.emission_

    def _learn_symbols(self, partitions: Partitions) -> None:
        """Learn what one partition cannot tell of the input."""

    def _generators(self) -> list[np.random.Generator]:
        require_integer("max_iter", self.max_iter, 0)
        require_integer("n_init", self.n_init, 1)
        require_number("tol", self.tol)
        return [
            np.random.default_rng(s)
            for s in as_generator(self.random_state).integers(2**63, size=2)
        ]

    def _run_em(self, corpus: Corpus | RemoteCorpus, rng: np.random.Generator) -> None:
        def expect(theta: Theta) -> tuple[float, Theta]:
            totals = corpus.totals(partial(self._totals, theta))
            return float(totals["log_likelihood"] / totals["n_steps"]), totals

        with single_threaded_blas:
            starts = (self._start(corpus, attempt, rng) for attempt in range(self.n_init))
            runs = [climb(s, expect, self._maximize, self.max_iter, self.tol) for s in starts]
            best = best_run(runs, expect)
        if not all((block < np.inf).all() for block in best.theta.values()):
            raise ValueError("Training overflowed: rescale the data to a more ordinary range.")
        self.theta_, self.history_, self.converged_ = best.theta, best.history, best.converged
        self.n_iter_ = len(best.history)

    def _totals(self, theta: Theta, batch: Batch) -> Theta:
        totals = {name: value[0] for name, value in self._expect(theta, batch.pooled()).items()}
        return totals | {"n_steps": np.array(len(batch.values))}

    def _log_likelihood_batch(self, items: Batch) -> Array:
        return self._expect(self.theta_, items)["log_likelihood"]

    def _score_batch(self, items: Batch) -> Theta:
        statistics = self._expect(self.theta_, items)
        possible = np.isfinite(statistics["log_likelihood"])
        if not possible.all():
            raise ItemError(int(possible.argmin()), "has probability 0, so it has no score.")
        return self._gradient(self.theta_, statistics)

    def _step_statistics(self, batch: Batch) -> Callable[[slice], Theta]:
        """A function from a run of rows to the expected statistics of each of those rows."""
        raise NotImplementedError

    def _step_contributions(self, item: Any, direction: Theta) -> Array:
        batch = self._prepare([item])
        statistics_of = self._step_statistics(batch)
        step = max(_STEP_VALUES // sum(block.size for block in self.theta_.values()), 1)
        contributions = np.zeros(len(batch.values))
        for first in range(0, len(contributions), step):
            rows = slice(first, first + step)
            scores = self._gradient(self.theta_, statistics_of(rows))
            for name, weights in direction.items():
                contributions[rows] += np.tensordot(scores[name], weights, weights.ndim)
        return contributions

    def _check_collection(self, items: Items) -> None:
        self.emission_.check_collection(items)

    def _logit_blocks(self) -> tuple[str, ...]:
        return self.emission_.logit_blocks

    def _units(self) -> Theta:
        return {name: np.array(1.0) for name in self.theta_} | self.emission_.units(self.theta_)

    def _groups(self) -> Theta:
        groups = {name: by_first_axis(block) for name, block in self.theta_.items()}
        return groups | {name: np.array(-1) for name in self.emission_.shared_blocks()}

    def _axis_labels(self) -> dict[str, dict[int, list[str]]]:
        return self.emission_.axis_labels()
