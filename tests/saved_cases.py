"""An estimator of every savable class, with items to apply it to."""

import sys
from pathlib import Path

import numpy as np
from hmmlearn.hmm import GaussianHMM
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import fisherkernel as fk
from fisherkernel import emissions, views
from fisherkernel.audio import MFCC
from fisherkernel.encoders.positions import PositionalVector
from fisherkernel.encoders.rare import RareComponents
from fisherkernel.image import DenseSIFT, LocalColours, SpatialPyramid
from fisherkernel.views.positions import Derivatives

LABELS = np.array(["NA", "01", "é"] * 4)
# Formulas and not draws, so that the items stay the same whatever numpy's generators do.
SERIES = [np.sin(np.arange(24 + 2 * n) ** 1.3 + n).reshape(-1, 2) * (1 + n % 3) for n in range(12)]
COUNTS = [np.abs(3 * item).astype(int) for item in SERIES]
DNA = ["".join("ACGT"[code % 4] for code in item.ravel()) for item in COUNTS]
PROTEINS = [
    "".join("ACDEFGHIKLMNPQRSTVWY"[int(v * 50) % 20] for v in item.ravel()) for item in SERIES
]
PICTURES = [np.sin(np.add.outer(np.arange(20) ** 1.5, np.arange(24) * n / 7)) for n in range(12)]
SOUNDS = sorted(Path(__file__).with_name("fixtures").glob("chirp-*.flac"))


def own_cases():
    """Between them, every class of ours that version 1 has."""
    vector, hmm = fk.FisherVector, fk.HMM
    series_views = [
        views.ChannelSubset([1]), views.Standardizer(), views.RankNormalizer(8),
        views.Differences(), views.DelayEmbedding(1), views.TimeChannel(),
    ]  # fmt: skip
    series_members = [
        make_pipeline(*series_views, vector(hmm(2, topology="left-right"))),
        vector(hmm(2, emissions.Autoregressive()), information="block"),
        vector(hmm(2, emissions.GaussianMixture(2, "tied")), information="full", shrinkage=0),
        fk.AdaptedVector(fk.GMM(2)),
        fk.LikelihoodRatios(fk.PerClass(hmm(1))),
        fk.VLAD(fk.GMM(2)),
    ]
    dna_members = [
        make_pipeline(views.BothStrands(), vector(fk.MotifHMM(3))),
        vector(hmm(2, emissions.Categorical([2]))),
    ]
    counting = [vector(hmm(2, "poisson")), vector(hmm(2, "multinomial"))]
    projection = fk.RowTransformer(PCA(3), passthrough=2, random_state=0)
    pyramid = SpatialPyramid(fk.BagOfWords(fk.GMM(2), random_state=0), [(2, 1)])
    return {
        "series": (fk.FisherClassifier(fk.FisherEnsemble(series_members), 0), SERIES, LABELS),
        "default": (fk.FisherRegressor(n_members=2, random_state=0), SERIES, np.arange(12.0)),
        "dna": (fk.FisherClassifier(fk.FisherEnsemble(dna_members), 0), DNA, LABELS),
        "counts": (fk.FisherEnsemble(counting, output="gram", random_state=0), COUNTS, None),
        "protein": (fk.FisherClassifier(n_members=3, random_state=0), PROTEINS, LABELS),
        "profile": (fk.FisherKernel(fk.ProfileHMM.from_sequence("MKVLAW")), PROTEINS, None),
        "analytic": (vector(fk.GMM(2), information="analytic", random_state=0), SERIES, None),
        "pyramid": (
            make_pipeline(DenseSIFT([4], coordinates=True), projection, pyramid),
            PICTURES,
            None,
        ),
    }


def family_cases():
    """The emission families and the operators that came with version 2."""
    parts = [
        ("flag", emissions.Bernoulli(), [0]), ("count", emissions.NegativeBinomial(), [1]),
        ("angle", emissions.VonMises(), [2]), ("size", emissions.StudentT(), [3]),
        ("pair", emissions.Gaussian("full"), [4, 5]),
    ]  # fmt: skip
    items = [np.c_[c[:, 0] % 2, c[:, 1], s, s**2] for c, s in zip(COUNTS, SERIES, strict=True)]
    closed = {"information": "analytic", "random_state": 0}
    return {
        "product": (fk.FisherVector(fk.HMM(2, emissions.Product(parts)), **closed), items, None),
        "mixture of counts": (
            fk.FisherVector(fk.GMM(2, emission="poisson"), **closed),
            COUNTS,
            None,
        ),
    }


def default_cases():
    """A default predictor for every kind of item."""
    tokens = [[f"w{code}" for code in item.ravel()] for item in COUNTS]
    kinds = {"series": SERIES, "symbols": DNA, "protein": PROTEINS, "descriptors": SERIES}
    collections = [*kinds.items(), ("symbols", tokens), ("images", PICTURES)]
    cases = {}
    for index, (kind, items) in enumerate(collections):
        predictor = fk.FisherRegressor if kind == "descriptors" else fk.FisherClassifier
        y = np.arange(12.0) if kind == "descriptors" else LABELS
        cases[f"default {index}"] = predictor(kind=kind, n_members=5, random_state=0), items, y
    return cases


def newer_cases():
    """The classes that version 2 adds to the default ensembles."""
    words = [[f"w{int(1000 * value)}" for value in item.ravel()] for item in SERIES]
    colours = [np.dstack([picture, picture**2, 0 * picture]) for picture in PICTURES]
    long = [np.tile(item, (20, 1)) for item in SERIES]
    return {
        "chains": (fk.FisherClassifier(n_members=10, random_state=0), long, LABELS),
        "words": (fk.FisherEnsemble(n_members=1), words, None),
        "colours": (
            make_pipeline(LocalColours(), fk.VLAD(fk.GMM(2), random_state=0)),
            colours,
            None,
        ),
    }


def residue_cases():
    """Motifs and a library."""
    profiles = [fk.ProfileHMM.from_sequence(seed) for seed in ("MKVLAW", "GHPYTN")]
    members = [fk.ProfileLibrary(profiles, scores=True)]
    bound = [read[:10] + "TGACCTCA" + read[10:] for read in DNA]
    reads = [read[cut:] + read[:cut] for read in [*bound, *DNA] for cut in (0, 3)]
    motifs = fk.FisherClassifier(fk.HMM(1, emissions.Categorical(1)), 0)
    return {
        "library": (fk.FisherEnsemble(members), PROTEINS, None),
        "motifs": (motifs, reads, np.arange(48) < 24),
    }


def job_cases():
    """Novelty, search, several labels, feature maps and sound, which came with version 2."""
    small = {"n_members": 3, "random_state": 0}
    maps = [picture.reshape(10, 12, 4) for picture in PICTURES]
    marks = np.c_[np.arange(12) % 2, np.arange(12) % 3 == 0]
    detector = fk.FisherNoveltyDetector(false_alarm_rate=0.2, **small)
    return {
        "novelty": (detector, SERIES, None),
        "search": (fk.FisherNeighbors(n_bytes=4, kind="descriptors", **small), maps, None),
        "labels": (fk.FisherClassifier(**small), SERIES, marks),
        "sound": (make_pipeline(MFCC(4), fk.FisherVector(fk.HMM(2), random_state=0)), SOUNDS, None),
    }


def limit_cases():
    """The limits on tokens and the readings of wild values, which came with version 3."""
    logs = [[f"w{code}" for code in item.ravel()] for item in COUNTS]
    detector = fk.FisherNoveltyDetector(false_alarm_rate=0.2, n_members=3, random_state=0)
    spiked = [np.r_[item, [[999 * (n % 3 == 0), 0]]] for n, item in enumerate(SERIES)]
    return {
        "novelty of tokens": (detector, logs, None),
        "novelty of spikes": (clone(detector), spiked, None),
        "spikes": (fk.FisherClassifier(n_members=6, random_state=0), spiked, LABELS),
    }


def length_cases():
    """With four members, proteins have one for their length. These series differ in theirs."""
    uneven = [np.tile(item, (1 + 3 * (n % 2), 1)) for n, item in enumerate(SERIES)]
    cutting = fk.FisherRegressor(n_members=3, max_length=70, random_state=0)
    return {
        "protein lengths": (fk.FisherClassifier(n_members=4, random_state=0), PROTEINS, LABELS),
        "series lengths": (cutting, uneven, np.arange(12.0) % 2),
    }


def episode_cases():
    """Times, covariates and events, which came with version 3."""
    episodes = [
        fk.Episode(
            item, np.arange(len(item)) ** (1.1 + n % 3), {"age": n**2, "ward": "ab"[n % 2]},
            events=list(DNA[n][: len(item)].replace("A", "x")),
        )
        for n, item in enumerate(SERIES)
    ]  # fmt: skip
    return {"episodes": (fk.FisherEnsemble(n_members=7, random_state=0), episodes, None)}


def position_cases():
    """Rare descriptors, spectra and scans, which came with version 3."""
    positional = make_pipeline(Derivatives(9), PositionalVector())
    mutants = [PROTEINS[0][:n] + "W" + PROTEINS[0][n + 1 :] for n in range(12)]
    return {
        "bags": (RareComponents(), SERIES, np.c_[np.arange(12) % 2]),
        "spectra": (fk.FisherEnsemble([positional]), SERIES, None),
        "scan": (fk.FisherRegressor(random_state=0), mutants, np.arange(12.0)),
    }


def mixed_cases():
    """With scikit-learn's and hmmlearn's estimators."""
    trained = FrozenEstimator(GaussianHMM(2, random_state=0).fit(np.vstack(SERIES)))
    kernel = fk.FisherKernel(fk.HMM(2, random_state=np.random.RandomState(0)))
    vector = fk.FisherVector(GaussianHMM(2), random_state=np.random.default_rng(0))
    pipelines = {
        "svm": make_pipeline(kernel, SVC(kernel="precomputed")),
        "logistic": make_pipeline(vector, StandardScaler(), LogisticRegression()),
        "calibrated": make_pipeline(
            fk.RowTransformer(PCA(1)),
            fk.FisherVector(fk.GMM(2)),
            CalibratedClassifierCV(LinearSVC(), cv=2, ensemble=False),
        ),
    }
    ridge = make_pipeline(fk.FisherKernel(trained), KernelRidge(kernel="precomputed"))
    cases = {name: (pipeline, SERIES, LABELS) for name, pipeline in pipelines.items()}
    return cases | {"ridge": (ridge, SERIES, np.arange(12.0))}


def output_of(estimator, items):
    methods = ("predict_proba", "decision_function", "predict", "transform", "embed")
    return getattr(estimator, next(name for name in methods if hasattr(estimator, name)))(items)


def write_fixture(cases, path):
    fitted = {}
    for name, (estimator, items, y) in cases.items():
        fitted[name] = estimator.fit(items, y), output_of(estimator, items)
    fk.save(fitted, path)


if __name__ == "__main__":
    cases = own_cases() | family_cases() | newer_cases() | job_cases() | residue_cases()
    cases |= limit_cases() | length_cases() | episode_cases() | position_cases()
    write_fixture(cases, sys.argv[1])
