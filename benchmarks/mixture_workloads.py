"""GMM workloads on real descriptors: RootSIFT from Scene-15, 64 principal components, float32."""

import warnings
from functools import cache

import numpy as np
import vlfeat
from common import pictures, race
from skimage.feature import fisher_vector
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from fisherkernel import GMM, FisherVector, as_model
from fisherkernel.image import DenseSIFT

N_COMPONENTS = 256
IMPROVED = {"information": "analytic", "length_norm": True, "power": 0.5, "norm": "l2"}


@cache
def descriptors(data):
    rows = np.vstack(DenseSIFT(step=8).transform(pictures(data, "scene15")[0][::25]))
    rows = np.random.default_rng(0).permutation(rows)[:60_000]
    return np.ascontiguousarray(PCA(64, random_state=0).fit_transform(rows), np.float32)


def as_scikit_learn(model, **settings):
    return GaussianMixture(
        N_COMPONENTS,
        covariance_type="diag",
        weights_init=model.weights_,
        means_init=model.means_.astype(np.float32),
        precisions_init=(1 / model.covariances_).astype(np.float32),
        init_params="random_from_data",
        tol=0,
        **settings,
    )


def fit_quietly(estimator, rows):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return estimator.fit(rows)


@cache
def encoding_case(data):
    train, item = np.split(descriptors(data), [50_000])
    start = GMM(N_COMPONENTS, max_iter=20, random_state=0).fit([train])
    mixture = fit_quietly(as_scikit_learn(start, max_iter=1), train)
    return FisherVector(as_model(mixture), **IMPROVED).fit([item]), mixture, item


def blas_mixture(n_rows):
    """One T × 2D × K product."""
    left, right = np.ones((n_rows, 128), np.float32), np.ones((128, N_COMPONENTS), np.float32)
    out = left @ right
    return lambda: np.matmul(left, right, out)


def encoding(data):
    encoder, mixture, item = encoding_case(data)
    parameters = mixture.means_, mixture.covariances_, mixture.weights_
    contenders = {
        "fisherkernel": lambda: encoder.transform([item]),
        "scikit-image": lambda: fisher_vector(item, mixture, improved=True),
        "BLAS": blas_mixture(len(item)),
    }
    if vlfeat.PATH:
        contenders["VLFeat"] = lambda: vlfeat.fisher_vector(item, *parameters, improved=True)
    return race(contenders, rounds=15)


def training(data):
    """Ten iterations. Ours includes its k-means start; scikit-learn is handed a start."""
    rows = descriptors(data)[:50_000]
    peer = as_scikit_learn(GMM(N_COMPONENTS, max_iter=0, random_state=0).fit([rows]), max_iter=10)
    product = blas_mixture(len(rows))
    return race(
        {
            "fisherkernel": lambda: GMM(N_COMPONENTS, max_iter=10, tol=0, random_state=0).fit(
                [rows]
            ),
            "scikit-learn": lambda: fit_quietly(peer, rows),
            "BLAS": lambda: [product() for _ in range(10)],
        },
        rounds=3,
    )
