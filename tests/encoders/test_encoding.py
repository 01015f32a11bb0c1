"""Fisher vectors of descriptor sets against VLFeat and scikit-image; VLAD and bag of words."""

import runpy

import numpy as np
import pytest
from helpers import ROOT, relative_error
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import fisher_vector
from sklearn.frozen import FrozenEstimator
from sklearn.mixture import GaussianMixture
from sklearn.svm import SVC

from fisherkernel import GMM, HMM, VLAD, BagOfWords, FisherKernel, FisherVector, as_model

vlfeat = runpy.run_path(str(ROOT / "benchmarks" / "vlfeat.py"))
K, D = 20, 18
CLOSED_FORM = {"information": "analytic", "length_norm": True}
IMPROVED = {"blocks": ["means", "scales"], "power": 0.5, "norm": "l2", **CLOSED_FORM}


def descriptor_sets(n, seed=0):
    centres = 1.5 * np.random.default_rng(0).normal(size=(K, D))
    rng = np.random.default_rng(seed)
    sizes = rng.integers(400, 600, n)
    return [centres[rng.integers(K, size=size)] + rng.normal(size=(size, D)) for size in sizes]


ITEMS = descriptor_sets(12, seed=1)
MIXTURE = GaussianMixture(K, covariance_type="diag", random_state=0)
MIXTURE.fit(np.vstack(descriptor_sets(8, seed=2)))
MODEL = as_model(MIXTURE)


@pytest.mark.skipif(not vlfeat["PATH"], reason="the VLFeat library is not installed")
@pytest.mark.parametrize("improved", [False, True])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-5), (np.float32, 1e-4)])
def test_vectors_match_vlfeat(dtype, tolerance, improved):
    items = [item.astype(dtype) for item in ITEMS]
    settings = IMPROVED if improved else IMPROVED | {"power": 1, "norm": None}
    parameters = MIXTURE.means_, MIXTURE.covariances_, MIXTURE.weights_
    expected = np.array([vlfeat["fisher_vector"](x, *parameters, improved) for x in items])
    vectors = FisherVector(MODEL, **settings).fit_transform(items)
    assert np.linalg.norm(vectors - expected) < tolerance * np.linalg.norm(expected)


def test_gram_matrices_match_scikit_image():
    plain = np.array([fisher_vector(item, MIXTURE) for item in ITEMS])
    kernel = FisherKernel(FrozenEstimator(MIXTURE), norm=None, **CLOSED_FORM)
    assert relative_error(kernel.fit_transform(ITEMS), plain @ plain.T) < 1e-10
    assert kernel.vectors_.shape == (len(ITEMS), (2 * D + 1) * K - 1)
    improved = np.array([fisher_vector(item, MIXTURE, improved=True)[K:] for item in ITEMS])
    improved /= np.linalg.norm(improved, axis=1, keepdims=True)
    gram = FisherKernel(MODEL, **IMPROVED).fit_transform(ITEMS)
    assert relative_error(gram, improved @ improved.T) < 1e-10


def test_linear_and_precomputed_svms_agree():
    y, new = np.arange(len(ITEMS)) % 3, descriptor_sets(5, seed=3)
    decisions = []
    for kind, kernel in ((FisherVector, "linear"), (FisherKernel, "precomputed")):
        encoder = kind(MODEL, **IMPROVED)
        svm = SVC(kernel=kernel, tol=1e-9).fit(encoder.fit_transform(ITEMS), y)
        decisions.append(svm.decision_function(encoder.transform(new)))
    np.testing.assert_allclose(*decisions, atol=1e-6)


@given(st.lists(st.integers(0, 400), min_size=1, max_size=5).filter(any))
def test_float32_skips_nothing_that_matters(sizes):
    items = [item[:size].astype(np.float32) for item, size in zip(ITEMS, sizes, strict=False)]
    encoder = FisherVector(MODEL, **IMPROVED).fit(items)
    single, double = encoder.transform(items), encoder.transform([x.astype(float) for x in items])
    assert np.linalg.norm(single - double, axis=1).max() < 1e-4


def test_an_item_may_span_many_tiles():
    big = np.tile(ITEMS[0], (500, 1))
    expected = MODEL.fisher_score([ITEMS[1], ITEMS[0]]) * [[1], [500]]
    assert relative_error(MODEL.fisher_score([ITEMS[1], big]), expected) < 1e-11
    assert relative_error(MODEL.fisher_score([big.astype(np.float32)]), expected[1:]) < 1e-5


def test_intra_normalisation_gives_each_component_the_same_length():
    vectors = FisherVector(MODEL, **IMPROVED | {"norm": "intra"}).fit_transform(ITEMS)
    np.testing.assert_allclose((vectors.reshape(-1, 2, K, D) ** 2).sum(axis=(1, 3)), 1 / K)


def test_bag_of_words_and_vlad_are_the_counts_and_residuals():
    shares, items = MIXTURE.predict_proba(ITEMS[0]), [ITEMS[0], None]
    words = BagOfWords(MODEL).fit_transform(items)
    np.testing.assert_allclose(words, [np.sqrt(shares.mean(axis=0)), np.zeros(K)])
    residuals = np.einsum("tk,tkd->kd", shares, ITEMS[0][:, None] - MIXTURE.means_)
    plain = VLAD(MODEL, power=1, norm=None).fit(items)
    np.testing.assert_allclose(plain.transform(items)[0], residuals.ravel(), atol=1e-9)
    assert len(plain.get_feature_names_out()) == K * D
    intra = VLAD(MODEL, power=1, norm="intra").fit_transform(items)[0].reshape(K, D)
    expected = residuals / np.linalg.norm(residuals, axis=1, keepdims=True) / K**0.5
    np.testing.assert_allclose(intra, expected, atol=1e-9)
    with pytest.raises(TypeError, match="needs a Gaussian mixture"):
        VLAD(HMM(2)).fit(ITEMS)


def test_training_on_a_sample_covers_all_items(rng):
    items = [rng.normal(10 * index, 1, (1000, 1)) for index in range(4)]
    model = GMM(4, max_descriptors=800, random_state=0).fit(items)
    np.testing.assert_allclose(np.sort(model.means_[:, 0]), [0, 10, 20, 30], atol=0.3)
    np.testing.assert_allclose(model.weights_, 0.25, atol=0.06)
