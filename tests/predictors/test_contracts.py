"""What the predictors promise about the objects and the settings that they are given."""

import pickle
from collections import Counter

import numpy as np
import pytest
from helpers import series, strings
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fisherkernel import (
    GMM,
    HMM,
    FisherClassifier,
    FisherEnsemble,
    FisherRegressor,
    FisherVector,
    GenerativeModel,
    MotifHMM,
    PerClass,
    validation,
)
from fisherkernel.data import numeric, symbols
from fisherkernel.data.collection import Items
from fisherkernel.emissions import Gaussian
from fisherkernel.views import RankNormalizer

ITEMS, LABELS = series(40)
GAPPY = [np.r_[item[:3], [[np.nan, 1.0]], item[3:]] for item in ITEMS]


@pytest.mark.parametrize(("items", "packer"), [(ITEMS, "_stack"), (strings(40), "_index_items")])
def test_a_fit_checks_and_packs_the_items_once(monkeypatch, items, packer):
    calls = Counter()
    for module, name in [(validation, "as_items"), (numeric, "_stack"), (symbols, "_index_items")]:
        call = getattr(module, name)

        def counted(*arguments, name=name, call=call):
            # What has been checked already passes through `as_items` at no cost.
            calls[name] += name != "as_items" or not isinstance(arguments[0], Items)
            return call(*arguments)

        monkeypatch.setattr(module, name, counted)
    classifier = FisherClassifier(random_state=0).fit(items, LABELS)
    assert calls == {"as_items": 1, packer: 1}
    classifier.predict(items)
    assert calls == {"as_items": 2, packer: 2}


def test_a_frozen_pipeline_is_left_untouched():
    pipeline = make_pipeline(RankNormalizer(), FisherVector(HMM(2))).fit(series(seed=1)[0])
    before = pickle.dumps(pipeline)
    classifier = FisherClassifier(FrozenEstimator(pipeline)).fit(ITEMS, LABELS)
    assert pickle.dumps(pipeline) == before
    assert classifier.score(ITEMS, LABELS) > 0.8


class ClassMeans(GenerativeModel):
    """It uses the labels without saying so."""

    def _fit(self, items, y):
        return {"direction": np.array(items).T @ (y - y.mean())}

    def _score(self, item):
        return {"direction": np.full(len(item), item @ self.theta_["direction"])}


def test_a_plugin_that_uses_labels_has_no_confidence_on_noise(rng):
    items, y = rng.normal(size=(260, 200)), np.arange(60) % 2
    classifier = FisherClassifier(ClassMeans(), random_state=0).fit(items[:60], y)
    assert classifier.predict_proba(items[60:]).max(axis=1).mean() < 0.6


def test_an_outsiders_step_gets_the_items_as_they_were_given():
    values = np.random.default_rng(0).normal(LABELS[:, None], 1, (40, 20))
    pipeline = make_pipeline(FunctionTransformer(lambda X: X[:, ::2]), FisherVector(HMM(2)))
    assert FisherClassifier(pipeline).fit(values, LABELS).score(values, LABELS) > 0.8


@pytest.mark.parametrize(
    "model",
    [
        HMM(2),
        PerClass(HMM(2, Gaussian("full"))),
        FisherEnsemble(n_members=3),
        FisherEnsemble([FisherVector(HMM(2))]),
        FrozenEstimator(HMM(2, allow_nan=True).fit(ITEMS)),
    ],
)
def test_allow_nan_reaches_a_given_model(model):
    classifier = FisherClassifier(model, random_state=0, allow_nan=True).fit(GAPPY, LABELS)
    assert classifier.score(GAPPY, LABELS) > 0.8


def test_kind_and_size_reach_a_given_ensemble():
    fitted = FisherClassifier(FisherEnsemble(), n_members=3).fit(ITEMS, LABELS).ensemble_
    assert len(fitted.members_) == 3
    fitted = FisherClassifier(FisherEnsemble(), kind="descriptors").fit(ITEMS, LABELS).ensemble_
    assert fitted.kind_ == "descriptors"


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        (MotifHMM(), {"allow_nan": True}),
        (FrozenEstimator(HMM(2).fit(ITEMS)), {"allow_nan": True}),
        (None, {"allow_nan": True, "kind": "descriptors"}),
        (HMM(2), {"n_members": 3}),
        (FisherEnsemble(n_members=2), {"n_members": 3}),
        (FisherEnsemble([FisherVector(HMM(2))]), {"kind": "series"}),
    ],
)
def test_a_setting_that_cannot_be_used_is_refused(model, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        FisherClassifier(model, **settings).fit(ITEMS, LABELS)


@pytest.mark.parametrize(
    ("fitted", "method"),
    [
        (FisherClassifier(n_members=3), "predict"),
        (FisherRegressor(n_members=3), "predict"),
        (FisherEnsemble(n_members=3), "transform"),
        (FisherVector(HMM(2)), "transform"),
        (HMM(2), "fisher_score"),
    ],
)
def test_a_refit_that_raises_leaves_the_old_fit(fitted, method):
    expected = getattr(fitted.fit(ITEMS, LABELS), method)(ITEMS)
    with pytest.raises(ValueError, match="item 39 is empty"):
        fitted.fit([*(item[:, :1] for item in ITEMS[1:]), []], LABELS + 7)
    np.testing.assert_array_equal(getattr(fitted, method)(ITEMS), expected)


def test_a_fitted_model_knows_its_channels():
    for model in (HMM(2), GMM(2), PerClass(HMM(2))):
        assert model.fit(ITEMS, LABELS).n_channels_ == 2
    assert HMM(2).fit(strings()).n_channels_ is None
