import networkx as nx
import numpy as np
import pandas as pd
import pytest
from helpers import relative_error, series
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.model_selection import cross_val_score

from fisherkernel import (
    HMM,
    FisherClassifier,
    FisherKernel,
    FisherVector,
    GenerativeModel,
    PerClass,
    Recordings,
)
from fisherkernel._utils.errors import Setting
from fisherkernel.emissions import Gaussian
from fisherkernel.testing import check_model

ITEMS = series(channels=1)[0]


class Normal(GenerativeModel):
    def _fit(self, items, y):
        values = np.concatenate(items)
        return {"mean": values.mean(axis=0), "scale": np.log(values.std(axis=0))}

    def _z(self, item):
        return (item - self.theta_["mean"]) / np.exp(self.theta_["scale"])

    def _log_likelihood(self, item):
        return np.sum(-0.5 * self._z(item) ** 2 - self.theta_["scale"])

    def _score(self, item):
        z = self._z(item)
        return {"mean": z.sum(0) / np.exp(self.theta_["scale"]), "scale": (z**2 - 1).sum(0)}


class SlightlyWrong(Normal):
    def _score(self, item):
        score = super()._score(item)
        return score | {"scale": 1.0001 * score["scale"]}


class StaleScale(Normal):
    def _fit(self, items, y):
        theta = super()._fit(items, y)
        self.scale_ = np.exp(theta["scale"])
        return theta

    def _score(self, item):
        return super()._score(item) | {"mean": self._z(item).sum(0) / self.scale_}


class MissingBlock(Normal):
    def _score(self, item):
        return {"mean": super()._score(item)["mean"]}


class ZeroBlock(Normal):
    def _score(self, item):
        return super()._score(item) | {"mean": np.zeros(1)}


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_a_right_plugin_passes_in_any_unit(unit):
    items = [item * unit for item in ITEMS]
    check_model(Normal(), items)
    kernel = FisherKernel(Normal())
    assert relative_error(kernel.fit_transform(items), kernel.fit_transform(ITEMS)) < 1e-9


@pytest.mark.parametrize(
    ("model", "message"),
    [(SlightlyWrong(), r"scale\[0\]"), (StaleScale(), "only from theta_"), (ZeroBlock(), "mean")],
)
def test_a_wrong_plugin_fails(model, message):
    with pytest.raises(AssertionError, match=message) as failure:
        check_model(model, ITEMS)
    assert "float32" not in str(failure.value)


def test_the_base_class_checks_items_and_hooks():
    with pytest.raises(ValueError, match="theta_ has"):
        FisherVector(MissingBlock()).fit(ITEMS)
    with pytest.raises(ValueError, match="item 1 has NaN at position 0"):
        Normal().fit([[1.0], [np.nan]])
    with pytest.raises(ValueError, match="item 0 has 2 channel"):
        Normal().fit(ITEMS).fisher_score(series()[0])
    with pytest.raises(ValueError, match="cannot sample"):
        FisherVector(Normal(), n_draws=10).fit(ITEMS)
    with pytest.raises(ValueError, match="blocks and shapes"):
        Normal().fit(ITEMS).clone_with_theta({"mean": [0.0]})


def without_score(log_likelihood, fit=Normal._fit, **attributes):
    hooks = {"_fit": fit, "_z": Normal._z, "_log_likelihood": log_likelihood}
    return type("Plugin", (GenerativeModel,), hooks | attributes)()


@given(st.integers(-9, 9), st.sampled_from([0, 1e3, 1e6]), st.sampled_from([1, 300]))
def test_differences_are_accurate_in_any_unit(power, offset, repeats):
    items = [(np.tile(item, (repeats, 1)) + offset) * 10.0**power for item in ITEMS[:5]]
    found = without_score(Normal._log_likelihood).fit(items).fisher_score(items)
    expected = Normal().fit(items).fisher_score(items)
    np.testing.assert_allclose(
        *(scores / np.abs(expected).max(axis=0) for scores in (found, expected)), atol=1e-7
    )


@pytest.mark.parametrize("unit", [1e-7, 1, 1e7])
def test_differences_of_an_hmm_are_its_scores_at_the_stated_cost(unit):
    items, calls = [unit * item for item in ITEMS[:6]], []
    hmm = HMM(3, topology="left-right", random_state=0).fit(items)

    def log_likelihood(self, item):
        calls.append(item)
        return hmm.clone_with_theta(self.theta_).log_likelihood([item])[0]

    model = without_score(
        log_likelihood, lambda *_: hmm.theta_, _logit_blocks=lambda _: ("start", "transitions")
    )
    found, expected = model.fit(items).fisher_score(items[:2]), hmm.fisher_score(items[:2])
    np.testing.assert_allclose(
        *(scores / np.abs(expected).max(axis=0) for scores in (found, expected)), atol=1e-7
    )
    assert unit != 1 or len(calls) <= 2 * 7 * expected.shape[1]


@pytest.mark.parametrize("topology", ["ergodic", "left-right"])
def test_differences_cope_with_states_that_an_item_hardly_uses(topology):
    items = series(12, seed=3)[0]
    hmm = HMM(4, Gaussian("full"), topology, random_state=0).fit(items)
    model = without_score(
        None,
        lambda *_: hmm.theta_,
        _log_likelihood_batch=lambda self, X: hmm.clone_with_theta(self.theta_).log_likelihood(X),
        _logit_blocks=lambda _: ("start", "transitions"),
    )
    assert relative_error(model.fit(items).fisher_score(items), hmm.fisher_score(items)) < 1e-8


def test_differences_cope_with_a_kink_and_a_boundary():
    values = np.array([[1.0, 2.0, 2.001], [0.5, 2.0001, 3.0]])
    laplace = without_score(
        lambda self, x: -np.abs(x - self.theta_["m"]).sum(), lambda *_: {"m": 2}
    )
    np.testing.assert_allclose(laplace.fit(values).fisher_score(values), [[0], [1]], atol=1e-7)
    rate = without_score(
        lambda s, x: np.sum(np.log(s.theta_["r"]) - s.theta_["r"] * x), lambda *_: {"r": 1e-5}
    )
    np.testing.assert_allclose(
        rate.fit(values).fisher_score(values)[:, 0], 3e5 - values.sum(axis=1)
    )


def test_a_likelihood_that_cannot_be_differenced_is_refused():
    single = without_score(lambda self, item: np.float32(Normal._log_likelihood(self, item)))
    for item in ITEMS:
        with pytest.raises(
            ValueError, match=r"item 0 has no accurate finite difference .* float32"
        ):
            single.fit(ITEMS).fisher_score([item])
    with pytest.raises(AssertionError, match="computes in float32"):
        check_model(single, ITEMS)
    with pytest.raises(AssertionError, match="No log-likelihood depends on scale"):
        check_model(without_score(lambda self, x: -np.sum((x - self.theta_["mean"]) ** 2)), ITEMS)


def test_recordings_are_sums_over_their_sequences():
    joined, labels = [Recordings(ITEMS[:3]), ITEMS[3], Recordings(ITEMS[4:])], []
    for model in (Normal(), without_score(Normal._log_likelihood)):
        apart = np.add.reduceat(model.fit(ITEMS).fisher_score(ITEMS), [0, 3, 4])
        assert relative_error(model.fit(joined).fisher_score(joined), apart) < 1e-12
    without_score(None, lambda self, items, y: labels.extend(y) or {"a": 0}).fit(joined, [7, 8, 9])
    assert labels == [7, 7, 7, 8] + [9] * 20
    with pytest.raises(ValueError, match="item 1 has NaN"):
        model.fisher_score([joined[0], Recordings([[1.0], [np.nan]])])


def test_a_plugin_may_take_nan():
    items, labels = [np.r_[[[np.nan]], item] for item in ITEMS], series()[1]

    def log_likelihood(self, item):
        return -np.nansum((item - self.theta_["mean"]) ** 2)

    model = without_score(log_likelihood, lambda *_: {"mean": 0})
    with pytest.raises(ValueError, match="item 0 has NaN at position 0") as caught:
        model.fit(items)
    assert Setting("allow_nan", True) in caught.value.parts
    with pytest.raises(ValueError, match=r"item 0 has inf .*raw_items = True"):
        model.fit([np.nan_to_num(item, nan=np.inf) for item in items])
    type(model).allow_nan = True
    found = model.fit(items).fisher_score(items)[:, 0]
    np.testing.assert_allclose(found, [2 * item.sum() for item in ITEMS])
    assert (
        len(FisherClassifier(type(model)(), allow_nan=True).fit(items, labels).predict(items)) == 24
    )


def counting(count, **attributes):
    """A Poisson model of one count that is read from each item."""

    def log_likelihood(self, item):
        return count(item) * self.theta_["log_rate"] - np.exp(self.theta_["log_rate"])

    def fit(self, items, y):
        return {"log_rate": np.log(np.mean(list(map(count, items))))}

    return without_score(log_likelihood, fit, **attributes)


@pytest.mark.parametrize(
    ("make", "count"),
    [
        (lambda n: nx.gnm_random_graph(9, n, seed=0), nx.Graph.number_of_edges),
        (lambda n: (np.arange(n), "marks"), lambda item: len(item[0])),
        (lambda n: csr_array([[0, n, 0]]), lambda item: item.sum()),
        (lambda n: np.full(n, np.nan), len),
        (lambda n: np.zeros((2, 2, n)), np.size),
        (lambda n: {1: n}, lambda item: item[1]),
    ],
)
def test_items_of_any_type_reach_the_hooks_untouched(make, count):
    labels, seen = np.arange(24) % 2, set()
    items = [make(index % 3 + 9 * label) for index, label in enumerate(labels)]
    with pytest.raises(ValueError, match=r"item \d .*(raw_items|allow_nan) = True"):
        counting(count).fit(items)
    model = counting(lambda item: seen.add(id(item)) or count(item), raw_items=True)
    check_model(model, items)
    for setting in (model, PerClass(model), FisherVector(model)):
        assert (
            cross_val_score(
                FisherClassifier(setting), items, labels, cv=2, error_score="raise"
            ).mean()
            == 1
        )
        for explanation in FisherClassifier(setting).fit(items, labels).explain(items[:2]):
            assert explanation.steps.sum() == pytest.approx(
                explanation.decision - explanation.baseline
            )
    assert seen == set(map(id, items))


@pytest.mark.parametrize(
    "item", [pd.DataFrame({"id": [1, 1], "x": [2.0, 3]}), np.array([1, np.nan])]
)
def test_raw_items_are_not_read_as_tables_or_as_padded(item):
    model = counting(lambda other: 1 + (other is item), raw_items=True)
    encoder = FisherVector(PerClass(model), information="identity", norm=None)
    np.testing.assert_allclose(
        encoder.fit_transform([item, item.copy()], [0, 1]), [[0, 1], [-1, 0]], atol=1e-9
    )


def test_a_plugin_says_how_long_an_item_is():
    items = [(3, 10.0), (0, 0.5), (8, 20.0)]
    model = counting(lambda item: item[0], raw_items=True, _item_length=lambda self, item: item[1])
    encoder = FisherVector(model, length_norm=True, information="identity", norm=None)
    np.testing.assert_allclose(
        encoder.fit_transform(items)[:, 0], [(n - 11 / 3) / t for n, t in items]
    )
