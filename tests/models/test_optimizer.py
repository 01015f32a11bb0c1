"""The optimizer behind JaxModel, on likelihoods whose maximum has a closed form."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fisherkernel.models.optimizer import maximize_likelihood


class Normals:
    """The parameters are each channel's mean, in some unit, and then each channel's log σ."""

    def __init__(self, rows, unit=1.0, has_hessian=True):
        self.rows, self.unit, self.has_hessian = rows, unit, has_hessian

    def standardized(self, parameters):
        means, logs = np.split(parameters, 2)
        return (self.rows - self.unit * means) / np.exp(logs), logs, self.unit / np.exp(logs)

    def by_item(self, parameters):
        with np.errstate(all="ignore"):
            z, logs, slope = self.standardized(parameters)
            return (-0.5 * z**2 - logs).sum(axis=1), np.c_[z * slope, z**2 - 1]

    def partial_scores(self, parameters):
        return self.by_item(parameters)[1]

    def hessian_times(self, parameters, directions):
        if not self.has_hessian:
            return None
        with np.errstate(all="ignore"):
            z, _, slope = self.standardized(parameters)
            a, b, c = len(z) * slope**2, 2 * slope * z.sum(axis=0), 2 * (z**2).sum(axis=0)
            means, logs = np.split(directions, 2, axis=1)
            return -np.c_[a * means + b * logs, b * means + c * logs]


def assert_finds_the_maximum(likelihood):
    rows = likelihood.rows
    parameters, failure = maximize_likelihood(likelihood, np.zeros(2 * rows.shape[1]), 200, 1e-7)
    assert failure is None
    z = likelihood.standardized(parameters)[0]
    np.testing.assert_allclose(z.mean(axis=0), 0, atol=1e-3)
    np.testing.assert_allclose(z.std(axis=0), 1, atol=1e-3)


@given(
    seed=st.integers(0, 1000),
    scale=st.integers(-12, 12),
    offset=st.integers(0, 8),
    unit=st.integers(-6, 6),
)
def test_no_scale_or_offset_matters(seed, scale, offset, unit):
    rows = 10.0**scale * np.random.default_rng(seed).normal(10.0**offset, 1, (50, 1))
    assert_finds_the_maximum(Normals(rows, 10.0**unit))


@pytest.mark.parametrize(("n_channels", "has_hessian"), [(3, True), (3, False), (80, True)])
def test_channels_of_unlike_scales(n_channels, has_hessian, rng):
    rows = rng.normal(100, 1, (200, n_channels)) * np.geomspace(1e-2, 1e4, n_channels)
    assert_finds_the_maximum(Normals(rows, has_hessian=has_hessian))


def test_a_likelihood_without_a_maximum_does_not_converge():
    assert maximize_likelihood(Normals(np.full((50, 1), 3.0)), np.zeros(2), 200, 1e-7).failure
