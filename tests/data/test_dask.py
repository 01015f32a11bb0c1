"""Dask bags on a two-worker cluster on loopback, against the same work done locally."""

import os
from functools import partial

import dask.array as da
import dask.bag as db
import numpy as np
import pytest
import soundfile
import zarr
from distributed import Client, LocalCluster
from helpers import relative_error, series, strings
from sklearn.base import clone

from fisherkernel import (
    GMM,
    HMM,
    FisherClassifier,
    FisherKernel,
    FisherRegressor,
    FisherVector,
    PerClass,
)
from fisherkernel.emissions import Categorical
from fisherkernel.models.corpus import Corpus
from fisherkernel.predictors import solving

ITEMS = series(90, lengths=(300, 500))[0]
WORDS = [*strings(40, "xy"), "zzxyz"]


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster) as client:
        yield client


def assert_same_parameters(remote, local):
    for name, block in local.theta_.items():
        np.testing.assert_allclose(remote.theta_[name], block, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    ("model", "items"),
    [
        (HMM(3), ITEMS),
        (HMM(3, topology="left-right"), ITEMS),
        (GMM(3), ITEMS),
        (HMM(2, Categorical(1)), WORDS),
    ],
)
def test_a_bag_gives_the_local_fit_and_scores(client, model, items):
    model.set_params(max_iter=4, tol=0, random_state=0)
    bag = db.concat([db.from_sequence(items, npartitions=10), db.from_sequence([0]).filter(bool)])
    remote, local = clone(model).fit(bag), clone(model).fit(items)
    assert_same_parameters(remote, local)
    assert relative_error(remote.fisher_score(bag).compute(), local.fisher_score(items)) < 1e-9
    assert relative_error(remote.log_likelihood(bag).compute(), local.log_likelihood(items)) < 1e-9


@pytest.mark.parametrize(
    "settings", [{}, {"information": "full"}, {"information": "block", "n_draws": 50}]
)
def test_vectors_go_to_zarr_and_the_gram_matrix_comes_in_blocks(client, tmp_path, settings):
    bag, model = db.from_sequence(ITEMS, partition_size=25), HMM(2, max_iter=3, random_state=0)
    expected = FisherVector(model, **settings).fit_transform(ITEMS)
    vectors = FisherVector(model, **settings).fit_transform(bag)
    assert isinstance(vectors, da.Array)
    vectors.to_zarr(tmp_path / "vectors.zarr")
    assert relative_error(zarr.open_array(tmp_path / "vectors.zarr")[:], expected) < 1e-9
    kernel = FisherKernel(model, **settings)
    gram = kernel.fit_transform(bag)
    assert gram.numblocks == (4, 4)
    assert relative_error(gram.compute(), expected @ expected.T) < 1e-9
    assert relative_error(kernel.transform(ITEMS[:3]).compute(), expected[:3] @ expected.T) < 1e-9


def test_a_worker_may_die_midway(client, monkeypatch):
    totals, calls = Corpus.totals, []

    def with_a_death(corpus, statistics):
        calls.append(set(client.run(os.getpid).values()))
        if len(calls) == 3:
            victim = max(client.has_what().items(), key=lambda held: len(held[1]))[0]
            client.run(os._exit, 1, workers=[victim], on_error="ignore")
            client.wait_for_workers(2)
        return totals(corpus, statistics)

    monkeypatch.setattr(Corpus, "totals", with_a_death)
    model = HMM(3, max_iter=6, tol=0, random_state=0)
    assert_same_parameters(
        clone(model).fit(db.from_sequence(ITEMS, npartitions=6)), model.fit(ITEMS)
    )
    assert calls[0] != calls[-1]


def test_items_never_reach_the_client(client):
    def make(home, seed):
        class Guarded(np.ndarray):
            def __array_finalize__(self, _):
                assert os.getpid() != home

        return np.random.default_rng(seed).normal(size=(50, 2)).astype("f").view(Guarded)

    bag = db.range(40, npartitions=4).map(partial(make, os.getpid()))
    vectors = FisherVector(GMM(2, max_iter=2, max_descriptors=500)).fit_transform(bag).compute()
    assert (vectors.shape, vectors.dtype) == ((40, 9), np.float32)
    classifier = FisherClassifier(n_members=4).fit(bag, np.arange(40) % 2)
    assert classifier.predict(bag).compute().shape == (40,)


def test_faults_are_named(client):
    bag = db.from_sequence([*ITEMS[:30], np.full((4, 2), np.nan)], partition_size=7)
    with pytest.raises(ValueError, match="item 30 has NaN"):
        HMM(2).fit(bag)
    with pytest.raises(TypeError, match="FrozenEstimator"):
        PerClass(HMM(2)).fit(bag)
    with pytest.raises(ValueError, match="item 30 has NaN"):
        FisherClassifier().fit(bag, np.arange(31) % 2)


@pytest.mark.parametrize("direct", [3000, 40])
@pytest.mark.parametrize("items", [series(90)[0], strings(90)])
def test_the_predictors_agree_with_the_local_result(client, monkeypatch, items, direct):
    monkeypatch.setattr(solving, "_DIRECT", direct)
    bag, y = db.from_sequence(items, npartitions=4), np.array([len(x) > 18 for x in items])
    for predictor, targets, method in [
        (FisherClassifier, np.where(y, "long", "short"), "predict_proba"),
        (FisherRegressor, y * 2.0, "predict"),
    ]:
        remote, local = (
            predictor(n_members=6, random_state=0).fit(X, targets) for X in (bag, items)
        )
        expected = getattr(local, method)(items)
        np.testing.assert_allclose(getattr(remote, method)(bag).compute(), expected, atol=2e-3)
        np.testing.assert_allclose(remote.encode(bag).compute(), local.encode(items), atol=1e-5)
        assert remote.score(bag, targets) == pytest.approx(local.score(items, targets), abs=1e-3)


def test_sounds_and_feature_maps_are_read_on_the_workers(client, tmp_path, rng):
    y = np.arange(12) % 2
    sounds = [str(tmp_path / f"{n}.wav") for n in range(12)]
    for path, label in zip(sounds, y, strict=True):
        noise = rng.normal(0, 0.1, 3000)
        soundfile.write(path, np.convolve(noise, [1, label], "same"), 8000)
    maps = list(rng.normal(size=(12, 6, 6, 5)) + y[:, None, None, None])
    for items, kind in [(sounds, "sound"), (maps, "descriptors")]:
        bag = db.from_sequence(items, npartitions=3)
        fitted = FisherClassifier(kind=kind, n_members=2, random_state=0).fit(bag, y)
        np.testing.assert_allclose(*map(fitted.decision_function, (bag, items)), atol=1e-4)
