import copy
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import relative_error, series
from jax.scipy.stats import norm

from fisherkernel import (
    HMM,
    FisherClassifier,
    FisherVector,
    GenerativeModel,
    Recordings,
    load,
    save,
)
from fisherkernel.autodiff import JaxModel
from fisherkernel.io.saving import codec
from fisherkernel.testing import check_model

ITEMS, LABELS = series(90, lengths=(1, 45))
OURS = HMM(3, random_state=0).fit(ITEMS)


class Chain(JaxModel):
    def _start(self, items):
        theta = OURS.theta_
        return {
            "a": {"start": theta["start"], "to": theta["transitions"]},
            "b": (theta["means"], theta["scales"]),
        }

    def _log_density(self, params, item):
        transitions, (means, scales) = jax.nn.softmax(params["a"]["to"]), params["b"]

        def step(predicted, logs):
            joint = jnp.log(predicted) + logs
            return jax.nn.softmax(joint) @ transitions, jax.nn.logsumexp(joint)

        logs = norm.logpdf(item[:, None], means, jnp.exp(scales)).sum(axis=-1)
        return jax.lax.scan(step, jax.nn.softmax(params["a"]["start"]), logs)[1]


class Normal(JaxModel):
    def _start(self, items):
        return {"mean": [0, 0], "noise": {"log_scale": 0}}

    def _log_density(self, params, item):
        return norm.logpdf(item, params["mean"], jnp.exp(params["noise"]["log_scale"])).sum(axis=1)


def variant(change):
    def density(self, params, item):
        return change(lambda p=params, x=item: Normal._log_density(self, p, x), params, item)

    return type("Variant", (Normal,), {"_log_density": density})()


def test_an_hmm_gives_our_compiled_scores():
    model = Chain(max_iter=0).fit(ITEMS)
    items = [*ITEMS, Recordings(ITEMS[:3])]
    assert relative_error(model.fisher_score(items), OURS.fisher_score(items)) < 1e-9
    assert relative_error(model.log_likelihood(items), OURS.log_likelihood(items)) < 1e-12
    assert model.get_feature_names_out()[[0, 3, -1]].tolist() == [
        "a.start[0]",
        "a.to[0,0]",
        "b.1[2,1]",
    ]
    assert not jax.config.jax_enable_x64


def test_it_fits_by_maximum_likelihood_and_compiles_for_few_lengths():
    traced = []
    model = variant(lambda density, _, item: traced.append(len(item)) or density()).fit(ITEMS)
    rows = np.vstack(ITEMS)
    assert model.converged_
    np.testing.assert_allclose(model.params_["mean"], rows.mean(axis=0), rtol=1e-4)
    assert np.exp(2 * model.theta_["noise.log_scale"]) == pytest.approx(
        rows.var(axis=0).mean(), 1e-4
    )
    traced.clear()
    for item in ITEMS:
        model.clone_with_theta(model.theta_).fisher_score([item])
    assert len(traced) <= 4 < len(set(map(len, ITEMS)))


def test_it_is_checked_copied_saved_and_explained(tmp_path, monkeypatch):
    check_model(Normal(), ITEMS)
    classifier = FisherClassifier(Normal(), n_jobs=2).fit(ITEMS, LABELS)
    monkeypatch.setattr(
        codec, "name_of", lambda k, f=codec.name_of: "plugin:n" if k is Normal else f(k)
    )
    monkeypatch.setattr(
        codec, "class_named", lambda n, f=codec.class_named: Normal if n == "plugin:n" else f(n)
    )
    save(classifier, tmp_path / "saved")
    for twin in (
        load(tmp_path / "saved"),
        pickle.loads(pickle.dumps(classifier)),
        copy.deepcopy(classifier),
    ):
        np.testing.assert_array_equal(
            twin.predict_proba(ITEMS[:3]), classifier.predict_proba(ITEMS[:3])
        )
    model, item = classifier.ensemble_.members_[0].encoder.model_, ITEMS[0]
    steps = model._step_contributions(item, {"mean": np.array([1.0, 0])})
    np.testing.assert_allclose(steps, model.fisher_score(item[:, None])[:, 0])


def test_a_single_number_and_nested_items_need_no_padding():
    items = [item[:9] for item in ITEMS if len(item) > 8] + [ITEMS[0][:2]]
    expected = FisherVector(Normal()).fit_transform(items)
    total = variant(lambda density, *_: density().sum())
    assert relative_error(FisherVector(total).fit_transform(items), expected) < 1e-6
    nested = variant(lambda density, _, item: density(x=item["x"]))
    type(nested).raw_items, type(nested)._item_length = True, lambda self, item: len(item["x"])
    assert (
        relative_error(FisherVector(nested).fit_transform([{"x": x} for x in items]), expected)
        < 1e-6
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda density, _, item: density(x=item - item.mean()), "later steps"),
        (lambda density, _, item: density() / len(item), "later steps"),
        (lambda density, _, item: density(x=item - jnp.r_[item[1:], item[-1:]]), "later steps"),
        (lambda density, p, item: density() + p["mean"][0] * item.mean(), "later steps"),
        (lambda density, *_: density()[1:], "a term for each step"),
        (lambda density, *_: jnp.log(density()), "item 0 has no finite"),
    ],
)
def test_a_density_that_padding_would_change_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        variant(change).fit(ITEMS)


def test_symbols_are_refused_and_an_unfinished_fit_warns():
    with pytest.warns(UserWarning, match="did not converge"):
        Normal(max_iter=1).fit(ITEMS[:1])
    with pytest.raises(ValueError, match="integer codes"):
        Normal().fit(["ACGT"])


def test_a_line_far_from_the_origin_is_fitted_to_one_item(rng):
    class Line(JaxModel):
        def _start(self, items):
            return {"intercept": 0.0, "slope": 0.0, "log_scale": 0.0}

        def _log_density(self, params, item):
            mean = params["intercept"] + params["slope"] * item[:, 0]
            return norm.logpdf(item[:, 1], mean, jnp.exp(params["log_scale"]))

    seconds = np.arange(90.0)
    pressure = rng.normal(101325 + 2 * seconds, 50)
    model = Line().fit([np.c_[1.7e9 + seconds, pressure]])
    line = np.polyfit(seconds, pressure, 1)
    residuals = pressure - np.polyval(line, seconds)
    assert model.converged_
    assert model.params_["slope"] == pytest.approx(line[0], 1e-3)
    assert np.exp(model.params_["log_scale"]) == pytest.approx(residuals.std(), 1e-3)


def test_a_density_with_no_second_derivative_is_fitted_at_any_scale():
    @jax.custom_vjp
    def opaque(x):
        return x

    def backward(_, slope):
        return (jax.pure_callback(np.asarray, slope, slope, vmap_method="expand_dims"),)

    opaque.defvjp(lambda x: (x, None), backward)
    items = [1e5 + 50 * item[:8] for item in ITEMS]
    model = variant(lambda density, p, _: density(p | {"mean": opaque(p["mean"])})).fit(items)
    assert model.converged_
    np.testing.assert_allclose(model.params_["mean"], np.vstack(items).mean(axis=0), atol=0.1)


class ByHand(GenerativeModel):
    """JAX as it comes, which is in float32."""

    def _fit(self, items, y):
        return {"mean": np.vstack(items).mean(axis=0), "noise": np.zeros(2)}

    def _log_likelihood(self, item, theta=None):
        theta = theta or self.theta_
        return -jnp.log1p((item - theta["mean"]) ** 2 * jnp.exp(theta["noise"])).sum()

    def _score(self, item):
        return jax.grad(self._log_likelihood, 1)(item, self.theta_)


@pytest.mark.parametrize(
    "model",
    [
        ByHand(),
        variant(lambda density, *_: jnp.float32(density())),
    ],
)
def test_check_model_names_float32(model):
    with pytest.raises(AssertionError, match="computes in float32"):
        check_model(model, [item[:8] for item in ITEMS if len(item) > 7])
