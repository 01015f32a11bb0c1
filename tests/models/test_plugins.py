import numpy as np
import pytest
from helpers import relative_error, series

from fisherkernel import FisherKernel, FisherVector, GenerativeModel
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
    with pytest.raises(AssertionError, match=message):
        check_model(model, ITEMS)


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
