"""Given members that begin with equal views apply them once."""

from unittest import mock

import numpy as np
from helpers import series
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from fisherkernel import HMM, FisherEnsemble, FisherVector
from fisherkernel.views import Averaged, Differences, Spectrum, Standardizer

ITEMS = series(40)[0]


def member(*views):
    return make_pipeline(*views, FisherVector(HMM(2, max_iter=2, random_state=0)))


def assert_as_alone(members):
    ensemble = FisherEnsemble(members, n_jobs=2).fit(ITEMS[:30])
    features = ensemble.transform(ITEMS[30:]) / ensemble.scale_ + ensemble.mean_
    alone = [pipeline.fit(ITEMS[:30]).transform(ITEMS[30:]) for pipeline in members]
    np.testing.assert_allclose(features, np.hstack(alone), atol=1e-9)
    return ensemble


def test_equal_views_are_applied_once_and_others_apart():
    views = [
        [Spectrum(), Averaged(2)],
        [Spectrum(), Averaged(3)],
        [Spectrum(), Differences()],
        [Averaged(2), Spectrum()],
        [],
    ]
    ensemble = assert_as_alone([member(*steps) for steps in views])
    with mock.patch.object(Spectrum, "_view", autospec=True, side_effect=Spectrum._view) as view:
        ensemble.transform(ITEMS)
    assert view.call_count == 2


def test_a_transformer_that_overwrites_its_input_spoils_no_other_member():
    def squared_in_place(items):
        return [np.square(item, out=item) for item in items]

    assert_as_alone(
        [
            member(Standardizer(), FunctionTransformer(squared_in_place)),
            member(Standardizer()),
            make_pipeline(member(Standardizer()), StandardScaler()),
        ]
    )
