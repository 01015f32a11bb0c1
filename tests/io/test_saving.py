import json
import pickle
import sys
import zipfile

import numpy as np
import pytest
from helpers import ROOT
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from saved_cases import LABELS, SERIES, mixed_cases, output_of, own_cases
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

from fisherkernel import HMM, FisherVector, load, save
from fisherkernel.io.saving import registry

CASES = own_cases() | mixed_cases()
VERSION_1 = ROOT / "tests" / "fixtures" / "version-1.fk"


@pytest.mark.parametrize("name", CASES)
def test_a_saved_estimator_gives_identical_results(tmp_path, name):
    estimator, items, y = CASES[name]
    save(estimator.fit(items, y), tmp_path / "model")
    restored = load(tmp_path / "model")
    np.testing.assert_array_equal(output_of(restored, items), output_of(estimator, items))
    assert restored.get_params().keys() == estimator.get_params().keys()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_a_version_1_file_still_gives_its_results():
    """The fixture must never be written again: it stands for what users have saved."""
    for name, (estimator, expected) in load(VERSION_1).items():
        np.testing.assert_allclose(output_of(estimator, CASES[name][1]), expected, atol=1e-4)
        estimator.get_params()
    with zipfile.ZipFile(VERSION_1) as archive:
        text = archive.read("model.json").decode()
    assert [
        name for name in registry._classes("fisherkernel") if f'"fisherkernel:{name}"' not in text
    ] == []


def rewritten(source, target, change):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(
                name, change(old.read(name).decode()) if name == "model.json" else old.read(name)
            )
    return target


@pytest.fixture
def saved(tmp_path):
    save(FisherVector(HMM(2), random_state=0).fit(SERIES), tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize(
    "name", ["antigravity:fly", "os:system", "plugin:antigravity", "sklearn:Memory"]
)
def test_a_file_cannot_have_anything_imported(saved, tmp_path, name):
    forged = rewritten(
        saved, tmp_path / "forged", lambda text: text.replace("fisherkernel:HMM", name)
    )
    with pytest.raises(ValueError, match=r"trusted list|no installed package"):
        load(forged)
    assert "antigravity" not in sys.modules


def test_foreign_truncated_and_newer_files(saved, tmp_path):
    (tmp_path / "pickle").write_bytes(pickle.dumps(HMM()))
    np.savez(tmp_path / "arrays.npz", a=[1])
    (tmp_path / "short").write_bytes(saved.read_bytes()[:-100])
    rewritten(saved, tmp_path / "newer", lambda text: json.dumps(json.loads(text) | {"version": 2}))
    messages = {
        "pickle": "not a fisherkernel",
        "arrays.npz": "not a fisherkernel",
        "short": "truncated",
        "newer": "upgrade",
    }
    for name, message in messages.items():
        with pytest.raises(ValueError, match=f"{name}: .*{message}"):
            load(tmp_path / name)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 10**5), st.integers(0, 255))
def test_a_damaged_file_is_refused_or_unharmed(saved, tmp_path, position, byte):
    content = bytearray(saved.read_bytes())
    content[position % len(content)] = byte
    (tmp_path / "damaged").write_bytes(content)
    try:
        restored = load(tmp_path / "damaged")
    except ValueError:
        return
    np.testing.assert_array_equal(restored.transform(SERIES), load(saved).transform(SERIES))


def test_arrays_that_do_not_match_never_reach_the_compiled_loops(saved):
    encoder = load(saved)
    encoder.model_.emission_.n_channels_ = 9
    with pytest.raises(ValueError, match="do not match"):
        encoder.transform([np.ones((5, 9))])


def test_a_failed_save_leaves_the_earlier_file(saved, monkeypatch):
    before = saved.read_bytes()
    forest = make_pipeline(FisherVector(HMM(2)), RandomForestClassifier(2)).fit(SERIES, LABELS)
    with pytest.raises(TypeError, match="RandomForestClassifier cannot be saved"):
        save(forest, saved)
    for fault in (OSError(28, "No space left on device"), KeyboardInterrupt()):

        def fail(*_, fault=fault, **__):
            raise fault

        monkeypatch.setattr(np.lib.format, "write_array", fail)
        with pytest.raises(type(fault)):
            save(forest[0], saved)
    assert [path.read_bytes() for path in saved.parent.iterdir()] == [before]


def test_a_loaded_pipeline_has_no_cache_folder(tmp_path):
    save(make_pipeline(FisherVector(HMM()), memory=str(tmp_path)), tmp_path / "model")
    assert load(tmp_path / "model").memory is None
