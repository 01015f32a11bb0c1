import io
import json
import pickle
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from saved_cases import (
    LABELS,
    SERIES,
    default_cases,
    episode_cases,
    family_cases,
    job_cases,
    length_cases,
    limit_cases,
    mixed_cases,
    newer_cases,
    output_of,
    own_cases,
    position_cases,
    residue_cases,
)
from sklearn import config_context
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from fisherkernel import HMM, FisherClassifier, FisherVector, load, save
from fisherkernel.encoders import proteins
from fisherkernel.io import Layout, read
from fisherkernel.io.saving import legacy, registry
from fisherkernel.io.saving.migrations import MIGRATIONS
from fisherkernel.models.profile import tilted

CASES = own_cases() | family_cases() | newer_cases() | job_cases() | residue_cases() | mixed_cases()
CASES |= limit_cases() | length_cases() | episode_cases() | position_cases()
FIXTURES = ROOT / "tests" / "fixtures"


@pytest.mark.parametrize("name", CASES)
def test_a_saved_estimator_gives_identical_results(tmp_path, name):
    estimator, items, y = CASES[name]
    save(estimator.fit(items, y), tmp_path / "model")
    restored = load(tmp_path / "model")
    np.testing.assert_array_equal(output_of(restored, items), output_of(estimator, items))
    assert restored.get_params().keys() == estimator.get_params().keys()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize(
    "file", ["version-1.fk", "version-1-defaults.fk", "version-2.fk", "version-3.fk"]
)
def test_a_saved_file_still_gives_its_results(file, tmp_path):
    """A released fixture must never be written again: it stands for what users have saved."""
    cases = CASES | default_cases()
    save(load(FIXTURES / file), tmp_path / "again")
    for path in (FIXTURES / file, tmp_path / "again"):
        for name, (estimator, expected) in load(path).items():
            np.testing.assert_allclose(output_of(estimator, cases[name][1]), expected, atol=1e-4)
            assert clone(estimator).get_params().keys() == estimator.get_params().keys()


def saved_states(path):
    """The names that a file holds for each class of ours."""
    states = {}

    def note(node):
        name, state = node.get("object", ("", None))
        if name.startswith("fisherkernel:"):
            states.setdefault(name.partition(":")[2], set()).update(dict(state["dict"]))
        return node

    with zipfile.ZipFile(path) as archive:
        json.loads(archive.read("model.json"), object_hook=note)
    return states


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_the_newest_fixture_holds_every_class_and_only_what_it_declares(tmp_path):
    """The classes that only old files hold come from those, saved again."""
    save(
        [load(FIXTURES / f"version-1-{name}.fk") for name in ("defaults", "tables")],
        tmp_path / "old",
    )
    classes, old = registry._classes("fisherkernel"), saved_states(tmp_path / "old")
    states = {tag: old[tag] for tag in old if classes[tag].__module__ == legacy.__name__}
    states |= saved_states(FIXTURES / "version-3.fk")
    assert states.keys() == classes.keys()
    for tag, names in states.items():
        assert names <= set(classes[tag].declared_fields), tag


def as_version_2(text):
    """What version 2 wrote of a model of version 1."""
    manifest = json.loads(text)
    return json.dumps(manifest | {"version": 2, "estimator": MIGRATIONS[0](manifest["estimator"])})


@pytest.mark.parametrize("route", ["loaded", "through version 2", "saved again"])
def test_a_model_of_version_1_finds_its_columns_by_their_usual_names(tmp_path, route):
    path = FIXTURES / "version-1-tables.fk"
    if route == "through version 2":
        path = rewritten(path, tmp_path / "model", as_version_2)
    elif route == "saved again":
        save(load(path), tmp_path / "model")
        path = tmp_path / "model"
    cases = load(path)
    for name in ("bookkeeping as channels", "chosen columns", "steps as series", "no header"):
        model, table, printed = cases[name]
        (tmp_path / "a.csv").write_text(table)
        data = read(tmp_path / "a.csv", layout=Layout(**model.layout_))
        assert data.ids == [line.split()[0] for line in printed.splitlines()[1:]], name
    model, table, _ = cases["chosen columns"]
    frame = pd.read_csv(io.StringIO(table)).rename(columns={"time_ms": "step"})
    data = read(frame, layout=Layout(**model.layout_))
    assert (data.layout.ids, data.layout.time, data.columns) == (["who"], ["step"], ["z", "x"])
    expected = model.predict_proba(data.items)
    np.testing.assert_array_equal(model.predict_proba(frame), expected)
    frames = [rows.sort_values("step") for _, rows in frame.groupby("who")]
    np.testing.assert_array_equal(model.predict_proba(frames), expected)


def test_constants_that_a_prediction_depends_on_are_saved(tmp_path, monkeypatch):
    classifier, items, y = CASES["protein"]
    save(classifier.fit(items, y), tmp_path / "model")
    expected = classifier.predict_proba(items)
    monkeypatch.setattr(tilted, "_GAPS", np.full((3, 3), 1 / 3))
    monkeypatch.setattr(proteins.LengthBins, "width", 5.0)
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(items), expected)


def test_what_scikit_learn_and_the_user_attach_is_saved(tmp_path):
    with config_context(enable_metadata_routing=True):
        classifier = FisherClassifier(HMM(2)).set_fit_request(groups="subject")
        vector = FisherVector(HMM(2)).set_output(transform="pandas").fit(SERIES)
        svm = SVC().set_fit_request(sample_weight=False)
    classifier.note, classifier._scratch = "mine", print
    save([classifier.fit(SERIES, LABELS), vector, svm], tmp_path / "model")
    classifier, vector, svm = load(tmp_path / "model")
    assert classifier.get_metadata_routing().fit.requests["groups"] == "subject"
    assert svm.get_metadata_routing().fit.requests["sample_weight"] is False
    assert (classifier.note, hasattr(vector.transform(SERIES), "iloc")) == ("mine", True)


def with_nan(array):
    array.flat[0] = np.nan
    return array


@pytest.mark.parametrize("name", sorted({*own_cases(), "chains"} - {"pyramid"}))
@pytest.mark.parametrize("damage", [with_nan, lambda array: array[1:]])
def test_an_array_with_nan_or_of_another_shape_is_refused(tmp_path, name, damage):
    estimator, items, y = CASES[name]
    save(estimator.fit(items, y), tmp_path / "model")
    expected = output_of(estimator, items)
    with zipfile.ZipFile(tmp_path / "model") as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    refused = 0
    for member in sorted(members.keys() - {"model.json"})[:: 1 + len(members) // 60]:
        array, stream = np.load(io.BytesIO(members[member])), io.BytesIO()
        if array.dtype.kind != "f" or not array.ndim or not array.size:
            continue
        np.save(stream, damage(array))
        with zipfile.ZipFile(tmp_path / "damaged", "w") as archive:
            for other, content in (members | {member: stream.getvalue()}).items():
                archive.writestr(other, content)
        try:
            loaded = load(tmp_path / "damaged")
        except ValueError as error:
            refused += "damaged" in str(error)
        else:
            # Only a kernel's training items, and what no prediction reads, may be fewer.
            assert damage is not with_nan
            found = output_of(loaded, items)
            np.testing.assert_allclose(found, expected[..., -found.shape[-1] :], atol=1e-12)
    assert refused


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('["power", 1.0]', '["power", NaN]', "power must be a number above 0"),
        ('["norm", "mean"]', '["norm", "median"]', "norm must be one of"),
        ('["power", 1.0]', '["powder", 1.0]', "are missing"),
        ('["scale_", ', '["scale_", -', "scale_ must be a number above 0"),
        ('["scale_", ', '["size_", ', "what it learned is missing"),
        ('["n_channels_", 2]', '["n_channels_", 9]', "wrong shape"),
        ('["power", 1.0]', '["power", 1.0], ["transform", 0]', "cannot be set"),
    ],
)
def test_values_out_of_range_are_refused(saved, tmp_path, old, new, message):
    with pytest.raises(ValueError, match=message):
        load(rewritten(saved, tmp_path / "forged", lambda text: text.replace(old, new)))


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
    rewritten(
        saved, tmp_path / "newer", lambda text: json.dumps(json.loads(text) | {"version": 99})
    )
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
