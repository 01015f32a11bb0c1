"""What is kept of a model's parameters between calls."""

import weakref

import numpy as np
import pytest
from helpers import series, strings

from fisherkernel import GMM, HMM, FisherVector
from fisherkernel._utils.memo import remembered
from fisherkernel.emissions import Gaussian


def test_a_result_is_kept_while_its_arguments_stay_and_live():
    scaled = remembered(lambda values, factors, power: (values * factors) ** power)
    values, factors = np.arange(3.0), np.ones(3)
    first = scaled(values, factors, 1)
    assert scaled(values, factors.copy(), 1) is first
    assert scaled(values, factors, 2).tolist() == [0, 1, 4]
    factors[2] = 3
    assert scaled(values, factors, 2).tolist() == [0, 1, 36]
    values[0] = 2
    assert scaled(values, factors, 2).tolist() == [4, 1, 36]
    result = weakref.ref(scaled(values, factors, 2))
    del values
    assert result() is None


@pytest.mark.parametrize(
    ("model", "items"),
    [
        (HMM(3), series()[0]),
        (HMM(9, Gaussian("full"), "left-right"), series()[0]),
        (HMM(2), strings()),
        (GMM(3), np.random.default_rng(0).normal(size=(5, 30, 2)).astype(np.float32)),
    ],
)
def test_parameters_that_are_edited_in_place_take_effect(rng, model, items):
    encoder = FisherVector(model.set_params(max_iter=2), random_state=0).fit(items)
    fitted = encoder.model_
    for block in fitted.theta_.values():
        fitted.fisher_score(items)
        block += 0.1 * rng.normal(size=block.shape)
        twin = fitted.clone_with_theta({name: b.copy() for name, b in fitted.theta_.items()})
        np.testing.assert_array_equal(fitted.fisher_score(items), twin.fisher_score(items))
    vectors = encoder.transform(items)
    encoder.information_.diagonal *= 4
    np.testing.assert_allclose(encoder.transform(items), vectors / 2)
