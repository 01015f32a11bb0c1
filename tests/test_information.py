"""Each kind of information against its formula."""

import numpy as np
import pytest
from helpers import relative_error, series
from scipy.linalg import fractional_matrix_power
from sklearn.frozen import FrozenEstimator

from fisherkernel import GMM, HMM, FisherKernel, FisherVector, GenerativeModel


@pytest.fixture(scope="module")
def model():
    return HMM(3, random_state=0).fit(series(100)[0])


def bare(model, kind=FisherKernel, **settings):
    return kind(FrozenEstimator(model), norm=None, **settings)


@pytest.mark.parametrize("n_items", [10, 200])
def test_the_full_kernel_is_the_formula(model, n_items):
    train, test = series(n_items, seed=1)[0], series(7, seed=2)[0]
    scores = model.fisher_score(train)
    inverse = np.linalg.pinv(scores.T @ scores / n_items, rcond=1e-13, hermitian=True)
    kernel = bare(model, information="full", shrinkage=0)
    assert relative_error(kernel.fit_transform(train), scores @ inverse @ scores.T) < 1e-7
    expected = model.fisher_score(test) @ inverse @ scores.T
    assert relative_error(kernel.transform(test), expected) < 1e-7


class Reparametrised(GenerativeModel):
    """The wrapped model, with the parameters η where θ = θ₀ + M sinh(η)."""

    def __init__(self, model, mixing):
        self.model, self.mixing = model, mixing

    def _fit(self, items, y):
        return {"eta": np.linspace(-1, 1, len(self.mixing))}

    def _score(self, item):
        return {
            "eta": self.model.fisher_score([item])[0] @ self.mixing * np.cosh(self.theta_["eta"])
        }


def test_the_full_kernel_does_not_depend_on_the_parametrisation(model, rng):
    train, test = series(300, seed=1)[0], series(7, seed=2)[0]
    mixing = rng.normal(size=(24, 24)) * np.logspace(-2, 2, 24)
    ours, other = (
        bare(one, information="full", shrinkage=0)
        for one in (model, Reparametrised(model, mixing).fit(train))
    )
    assert relative_error(other.fit_transform(train), ours.fit_transform(train)) < 1e-7
    assert relative_error(other.transform(test), ours.transform(test)) < 1e-7


@pytest.mark.parametrize("n_items", [10, 200])
@pytest.mark.parametrize("kind", ["diagonal", "block", "full"])
def test_the_root_is_the_documented_one(model, kind, n_items):
    items = series(n_items, seed=1)[0]
    scores = model.fisher_score(items)
    diagonal = (scores**2).mean(axis=0)
    squared_units = np.r_[np.ones(12), model.covariances_.ravel(), np.ones(6)]
    floor = 1e-6 * (diagonal * squared_units).mean() / squared_units
    deviations = np.sqrt(np.maximum(diagonal, floor))
    standard = scores / deviations
    states = np.array([int(name.split("[")[1][0]) for name in model.get_feature_names_out()])
    full = 0.7 * (standard.T @ standard / n_items) + 0.3 * np.eye(24)
    shrunk = {"diagonal": np.eye(24), "block": full * (states[:, None] == states), "full": full}[
        kind
    ]
    vectors = bare(model, FisherVector, information=kind, shrinkage=0.3).fit_transform(items)
    assert relative_error(vectors, standard @ fractional_matrix_power(shrunk, -0.5)) < 1e-9
    operator = model.fisher_information(items, kind, shrinkage=0.3)
    assert relative_error(operator.to_dense(), shrunk * np.outer(deviations, deviations)) < 1e-9
    assert relative_error(operator.whiten(scores), vectors) < 1e-12


def test_steps_apply_in_order(model):
    items = series(30, seed=1)[0]
    scores = model.fisher_score(items)[:, 12:] / [[len(item)] for item in items]
    white = scores / np.sqrt((scores**2).mean(axis=0))
    powered = np.sign(white) * np.sqrt(np.abs(white))
    lengths = np.linalg.norm(powered, axis=1, keepdims=True)
    for norm, divisor in {"l2": lengths, "mean": np.sqrt((lengths**2).mean()), None: 1}.items():
        encoder = FisherVector(
            FrozenEstimator(model),
            blocks=["scales", "means"],
            length_norm=True,
            power=0.5,
            norm=norm,
        )
        assert relative_error(encoder.fit_transform(items), powered / divisor) < 1e-12
        assert relative_error(encoder.fit(items).transform(items), powered / divisor) < 1e-12
    identity = bare(model, FisherVector, information="identity").fit_transform(items)
    np.testing.assert_array_equal(identity, model.fisher_score(items))


@pytest.mark.parametrize("kind", ["diag", "spherical"])
def test_the_closed_form_is_the_information_of_separated_components(rng, kind):
    points = rng.normal(size=(900, 2)) + 40 * rng.choice(3, (900, 1), p=[0.5, 0.3, 0.2])
    model = GMM(3, kind, random_state=0).fit([points])
    drawn = model.fisher_information([points[:1]], "full", n_draws=40000).to_dense()
    closed = model.fisher_information(kind="analytic").to_dense()
    assert relative_error(drawn, closed) < 0.05


def test_draws_are_made_at_the_training_lengths(model):
    items = series(5, seed=1, lengths=(20, 21))[0]
    encoder = bare(model, FisherVector, blocks=["means"], n_draws=4000, random_state=0).fit(items)
    squares = (encoder.transform(model.sample([20] * 4000, 5)) ** 2).mean(axis=0)
    np.testing.assert_allclose(squares, 1, atol=0.15)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"information": "analytic"}, "no closed-form"),
        ({"information": "exact"}, "information must be"),
        ({"shrinkage": 2}, "shrinkage"),
        ({"power": 0}, "power"),
        ({"norm": "l1"}, "norm"),
        ({"blocks": ["mean"]}, "no block .'mean'.; its blocks are"),
        ({"blocks": []}, "no free parameters"),
        ({"information": "identity", "n_draws": 5}, "n_draws"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        FisherVector(HMM(2, "autoregressive"), **settings).fit(series()[0])
