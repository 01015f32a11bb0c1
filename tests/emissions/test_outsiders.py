"""A model and an emission from a package that pip installs, and emissions with mistakes."""

import importlib
import subprocess
import sys
import zipfile

import dask.bag
import numpy as np
import pytest
from helpers import ROOT, relative_error
from plugin_package import Exponential
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from typer.testing import CliRunner

import fisherkernel as fk
from fisherkernel.cli.app import app
from fisherkernel.testing import check_emission, check_model

LABELS = np.arange(30) % 2
WAITS = [np.random.default_rng(n).exponential(1 + 2 * (n % 2), (20 + n, 2)) for n in range(30)]
METADATA = {
    "METADATA": "Metadata-Version: 2.1\nName: waits\nVersion: 1\n",
    "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "RECORD": "",
    # The two groups may use one name.
    "entry_points.txt": (
        "[fisherkernel.models]\nwaits = waits:Waits\n"
        "[fisherkernel.emissions]\nwaits = waits:Exponential\n"
    ),
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    with zipfile.ZipFile(wheel := folder / "waits-1-py3-none-any.whl", "w") as archive:
        archive.write(ROOT / "tests" / "plugin_package.py", "waits.py")
        for name, text in METADATA.items():
            archive.writestr(f"waits-1.dist-info/{name}", text)
    pip = [sys.executable, "-m", "pip", "--isolated", "install", "--no-index", "--no-deps"]
    subprocess.run([*pip, "--target", folder / "site", wheel], check=True, capture_output=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder / "site")
        yield importlib.import_module("waits")
    del sys.modules["waits"]


@pytest.fixture(params=["model", "HMM", "GMM", "by name", "in a product"])
def model(request, package):
    return {
        "model": package.Waits(),
        "HMM": fk.HMM(2, package.Exponential(0.2), random_state=0),
        "GMM": fk.GMM(2, emission=package.Exponential(), random_state=0),
        "by name": fk.HMM(2, "waits", random_state=0),
        "in a product": fk.HMM(2, fk.emissions.Product([("a", "waits", 0), ("b", "gaussian", 1)])),
    }[request.param]


def test_a_plugin_is_checked_predicts_explains_and_is_saved(model, tmp_path):
    check_model(model, WAITS)
    svm = make_pipeline(fk.FisherKernel(model, random_state=0), SVC(kernel="precomputed"))
    for estimator in (svm, classifier := fk.FisherClassifier(model, 0)):
        assert cross_val_score(estimator, WAITS, LABELS, cv=3).mean() > 0.9
        fk.save(estimator.fit(WAITS, LABELS), tmp_path / "saved")
        found = fk.load(tmp_path / "saved").decision_function(WAITS)
        np.testing.assert_array_equal(found, estimator.decision_function(WAITS))
    explanation = classifier.explain(WAITS[:1])[0]
    assert explanation.steps.sum() == pytest.approx(explanation.decision - explanation.baseline)


def test_an_emission_trains_on_threads_and_on_dask(package):
    check_emission(package.Exponential(), WAITS)
    encoder = fk.FisherVector(fk.HMM(2, "waits", random_state=0), information="analytic")
    expected = encoder.fit_transform(WAITS)
    assert relative_error(encoder.set_params(n_jobs=2).fit_transform(WAITS), expected) < 1e-12
    with dask.config.set(scheduler="threads"):
        found = encoder.fit_transform(dask.bag.from_sequence(WAITS, npartitions=3)).compute()
    assert relative_error(found, expected) < 1e-9


def test_an_emission_has_a_name_on_the_command_line(package, tmp_path):
    for index, item in enumerate(WAITS):
        (tmp_path / "data" / f"class{index % 2}").mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "data" / f"class{index % 2}" / f"{index}.npy", item)
    options = ["--model", "hmm", "--set", "emission=waits", "--set", "emission__prior=0.5"]
    result = CliRunner().invoke(
        app, ["fit", str(tmp_path / "data"), "-o", str(tmp_path / "saved"), *options]
    )
    assert result.exit_code == 0, result.output
    emission = fk.load(tmp_path / "saved").ensemble_.members_[0].encoder.model_.emission_
    assert (type(emission), emission.prior) == (package.Exponential, 0.5)


def test_an_emission_that_is_not_registered_is_not_saved(tmp_path):
    with pytest.raises(TypeError, match=r"fisherkernel\.emissions"):
        fk.save(fk.HMM(2, Exponential()).fit(WAITS), tmp_path / "saved")


def spoiled(method, change):
    def replacement(self, *given):
        return change(getattr(Exponential, method)(self, *given), *given)

    return type("Spoiled", (Exponential,), {method: replacement})()


@pytest.mark.parametrize(
    ("emission", "message"),
    [
        (spoiled("gradient", lambda g, *_: {"log_rates": 1.001 * g["log_rates"]}), "finite diff"),
        (spoiled("gradient", lambda g, *_: {"log_rates": g["log_rates"][0]}), "gradient gives"),
        (spoiled("statistics", lambda s, *_: {n: v + 1 for n, v in s.items()}), "not a sum"),
        (spoiled("maximize", lambda t, *_: {"log_rates": t["log_rates"] + 0.2}), "maximize"),
        (spoiled("maximize", lambda t, before, _: before), "maximize"),
        (Exponential(prior=0), "unused state"),
        (spoiled("draw", lambda x, *_: 1.1 * x), "draw and log_probability"),
        (spoiled("information", lambda i, _: {"log_rates": 1.3 * i["log_rates"]}), "information"),
    ],
)
def test_a_mistake_in_an_emission_is_found(emission, message):
    with pytest.raises(AssertionError, match=message):
        check_emission(emission, WAITS)


@pytest.mark.parametrize("change", [lambda t, *_: t.T, lambda t, *_: t * np.nan])
@pytest.mark.parametrize("kind", [fk.HMM, fk.GMM])
def test_a_table_that_is_amiss_is_refused(change, kind):
    with pytest.raises(ValueError, match="log_probability must give"):
        kind(2, emission=spoiled("log_probability", change)).fit(WAITS)
