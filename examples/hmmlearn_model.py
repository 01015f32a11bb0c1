"""Use hmmlearn models: one that is trained inside each fold, and one that is trained already."""

import numpy as np
from hmmlearn.hmm import GaussianHMM
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fisherkernel import FisherKernel, split_lengths

rng = np.random.default_rng(0)


def simulate(switch_rate, length):
    """A noisy signal that jumps between two levels."""
    level = np.cumsum(rng.random(length) < switch_rate) % 2
    return (3 * level + rng.normal(size=length))[:, None]


# hmmlearn's form: all the sequences stacked, and their lengths.
y = np.arange(60) % 2
lengths = rng.integers(80, 160, len(y))
stacked = np.vstack([simulate([0.05, 0.2][label], n) for label, n in zip(y, lengths, strict=True)])
sequences = split_lengths(stacked, lengths)

# A frozen model must not have been trained on the labels or items that it is tested with.
trained = GaussianHMM(2, n_iter=50, random_state=0).fit(simulate(0.1, 2000))
models = {"unfitted": GaussianHMM(2, n_iter=50, random_state=0), "frozen": FrozenEstimator(trained)}
for name, model in models.items():
    classifier = make_pipeline(FisherKernel(model), SVC(kernel="precomputed"))
    print(f"{cross_val_score(classifier, sequences, y).mean():.3f}  {name}")
