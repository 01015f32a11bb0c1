"""Small jobs that between them call every compiled loop."""

from contextlib import suppress

import numpy as np

from .emissions import Gaussian
from .encoders.vector import FisherVector
from .image import DenseSIFT
from .models.gmm import GMM
from .models.hmm import HMM
from .models.profile.model import ProfileHMM
from .predictors.classifier import FisherClassifier
from .predictors.neighbors import FisherNeighbors
from .views import Differences, RankNormalizer


def precompile() -> None:
    """Compile the library's loops now, and keep them on disk, as when building a container image.

    Otherwise each is compiled when a job first needs it. The result serves this version of the
    library on this model of processor. Loops for an extra that is not installed are left out.
    """
    rng = np.random.default_rng(0)
    noise, labels = rng.normal(size=(20_000, 17)), np.arange(16) % 2
    # The search for near-duplicates compares short and long series in different ways.
    windows = np.array([noise[start : start + 40] for start in range(320, 0, -20)])
    long_windows = [noise[start : start + 2000, 0] for start in range(0, 16_000, 1000)]
    FisherClassifier(n_members=9).fit(windows, labels)
    FisherClassifier(n_members=1).fit(long_windows, labels)
    FisherNeighbors(n_members=1, n_bytes=4).fit(windows).kneighbors(windows)
    for dtype in (np.float32, np.float64):
        items = Differences().fit_transform(RankNormalizer().fit_transform(windows.astype(dtype)))
        for model in (GMM(2), GMM(16), GMM(17), GMM(8, "full"), HMM(2, Gaussian("full"))):
            FisherVector(model.set_params(max_iter=1), power=0.5).fit_transform(items)
    # A sequence against the order of the states needs log space.
    rising = np.repeat([0.0, 1.0], 8)
    HMM(2, topology="left-right").fit([rising]).log_likelihood([rising[::-1]])
    for letters in ("ACGT", "ACDEFGHIKLMNPQRSTVWY"):
        sequences = ["".join(rng.choice(list(letters), 100)) for _ in labels]
        chain = HMM(2, topology="left-right", max_iter=1).fit(sequences)
        chain.decode(chain.sample([2]))
        with suppress(ImportError):
            FisherClassifier().fit(sequences, labels).explain(sequences[:1])
            for mode in ("local", "global"):
                ProfileHMM(mode, max_iter=0).fit(sequences).fisher_score(sequences)
    with suppress(ImportError):
        DenseSIFT().transform([noise[:64, :16].repeat(4, axis=1)])[0]
