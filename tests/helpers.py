"""Data and independent oracles for the tests."""

from itertools import product
from pathlib import Path

import numpy as np
from hmmlearn.hmm import GaussianHMM
from scipy.special import logsumexp

from fisherkernel._utils.errors import message_parts

ROOT = Path(__file__).parent.parent
COVARIANCES = ["diag", "spherical", "full", "tied"]


def series(n=24, channels=2, seed=0, lengths=(8, 30)):
    """Two classes of sequences that jump between three levels."""
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    items = []
    for label in y:
        length = rng.integers(*lengths)
        level = np.cumsum(rng.random(length) < 0.3) % 3
        items.append(3.0 * level[:, None] + rng.normal(label, 1, (length, channels)))
    return items, y


def counts(n=16, channels=3, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.poisson(np.exp(x / 4)) for x in series(n, channels, seed)[0]]


def strings(n=16, letters="ACGT", seed=0, lengths=(8, 30)):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list(letters), rng.integers(*lengths))) for _ in range(n)]


def gaussian_hmm(start, transitions, means, variances):
    model = GaussianHMM(len(start), implementation="log")
    model.startprob_, model.transmat_ = np.array(start, float), np.array(transitions, float)
    model.means_ = np.reshape(means, (len(start), -1)).astype(float)
    model.n_features = model.means_.shape[1]
    model.covars_ = np.broadcast_to(variances, model.means_.shape)
    return model


def enumerate_paths(start, transitions, log_emissions):
    """The log-likelihood, as a sum over every path."""
    length, size = log_emissions.shape
    paths = np.array(list(product(range(size), repeat=length)))
    with np.errstate(divide="ignore"):
        moves = np.log(start)[paths[:, 0]] + np.log(transitions)[paths[:, :-1], paths[:, 1:]].sum(1)
    return logsumexp(moves + log_emissions[np.arange(length), paths].sum(axis=1))


def finite_differences(model, function, step=1e-4):
    """The derivative of `function(model)` for each column, by the public interface alone."""
    columns = []
    for name, block in model.theta_.items():
        for index in np.ndindex(block.shape):
            row = block[index[:-1]]
            lone = name in ("start", "transitions") and np.isfinite(row).sum() == 1
            if np.isinf(block[index]) or lone:
                continue

            def at(shift, name=name, block=block, index=index):
                moved = block.copy()
                moved[index] += shift
                return function(model.clone_with_theta(model.theta_ | {name: moved}))

            near, far = at(step) - at(-step), at(2 * step) - at(-2 * step)
            columns.append((8 * near - far) / (12 * step))
    return np.stack(columns, axis=-1)


def relative_error(actual, expected):
    assert np.shape(actual) == np.shape(expected)
    return np.abs(np.asarray(actual, float) - expected).max() / np.abs(expected).max()


def assert_exact_scores(model, items):
    expected = finite_differences(model, lambda moved: moved.log_likelihood(items))
    assert relative_error(model.fisher_score(items), expected) < 1e-6


class Lazy:
    """A lazy collection that records which items were read."""

    def __init__(self, items):
        self.items, self.reads = items, []

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        self.reads.append(index)
        return self.items[index]


def offered(error):
    """The sets of options that a reader's error lists as tried."""
    sets = [part for part in message_parts(error) if isinstance(part, tuple)]
    listed = sets if " These options read it:" in message_parts(error) else []
    return [{setting.name: setting.value for setting in settings} for settings in listed]
