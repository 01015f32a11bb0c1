"""scikit-learn's contract for a splitter, and what happens where links and folds conflict."""

import json

import numpy as np
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_validate
from sources import PROTEIN, copies, drawn, letters, mutated, smooth, windows
from typer.testing import CliRunner

from fisherkernel import CopyKFold
from fisherkernel.cli.app import app
from fisherkernel.data.containers import as_items
from fisherkernel.duplicates.fingerprints import of_series
from fisherkernel.duplicates.grouping import find_groups


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 24))


def groups_for_a_fit(items, classes, groups=None):
    return find_groups(of_series(as_items(items)), classes, groups)[0]


def test_groups_arrive_under_metadata_routing():
    subjects = np.arange(42) % 7
    with sklearn.config_context(enable_metadata_routing=True):
        folds = cross_validate(
            DummyClassifier(),
            noise(42),
            np.arange(42) % 2,
            params={"groups": subjects},
            cv=CopyKFold(),
            return_indices=True,
        )["indices"]
    for train, test in zip(folds["train"], folds["test"], strict=True):
        assert not set(subjects[train]) & set(subjects[test])


@given(
    count=st.integers(2, 50),
    n_labels=st.integers(1, 60),
    n_groups=st.none() | st.integers(1, 12),
    n_splits=st.integers(2, 7),
    stratified=st.sampled_from([None, True, False]),
    seed=st.integers(0, 1000),
)
def test_there_are_n_splits_folds_or_an_error(
    count, n_labels, n_groups, n_splits, stratified, seed
):
    rng = np.random.default_rng(seed)
    items, y = noise(count, seed), rng.integers(n_labels, size=count)
    groups = None if n_groups is None else rng.integers(n_groups, size=count).astype(str)
    splitter = CopyKFold(n_splits, stratified=stratified)
    units = np.arange(count) if groups is None else groups
    if len(set(units)) < n_splits:
        with pytest.raises(ValueError, match=f"number of (items|groups) is {len(set(units))}"):
            next(splitter.split(items, y, groups))
        return
    splits = list(splitter.split(items, y, groups))
    assert len(splits) == splitter.get_n_splits(items, y, groups) == n_splits
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(count))
    for train, test in splits:
        assert 0 < len(test) == count - len(train)
        assert not set(units[train]) & set(units[test])


def test_a_class_of_one_item_leaves_the_others_stratified():
    y = np.r_[np.zeros(40, int), np.ones(10, int), 2]
    assert [np.sum(y[test] == 1) for _, test in CopyKFold().split(noise(51), y)] == [2] * 5


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"n_splits": 1}, {}, "at least 2"),
        ({"n_splits": 2.5}, {}, "an integer"),
        ({"stratified": True}, {}, "y has shape"),
        ({}, {"y": [0, 1]}, "y has shape"),
        ({}, {"groups": [0, 1]}, "groups has shape"),
    ],
)
def test_wrong_arguments_are_named(settings, arguments, message):
    with pytest.raises(ValueError, match=message):
        next(CopyKFold(**settings).split(noise(20), **arguments))


def test_duplicates_across_groups_are_on_neither_side_twice(rng):
    sources, groups = np.arange(120) % 60, rng.integers(8, size=120)
    items, splitter = noise(60)[sources], CopyKFold()
    for train, test in splitter.split(items, sources % 2, groups):
        assert not set(sources[train]) & set(sources[test])
        assert not set(groups[train]) & set(groups[test])
    assert splitter.n_dropped_
    fitted = groups_for_a_fit(items, sources % 2, groups)
    np.testing.assert_array_equal(fitted[:60], fitted[60:])
    assert len(set(fitted)) == 8


def test_one_duplicate_joins_only_its_two_groups():
    items, groups = noise(40), np.arange(40) // 4
    items[0] = items[-1]
    splitter = CopyKFold()
    next(splitter.split(items, np.arange(40) % 2, groups))
    assert (len(set(splitter.groups_)), splitter.n_dropped_) == (9, 0)


def test_a_tight_class_keeps_its_exact_duplicates_together():
    classes = np.arange(40) % 2
    items = noise(2)[classes] + 1e-3 * noise(20, 1)[np.arange(40) % 20]
    groups = groups_for_a_fit(items, classes)
    np.testing.assert_array_equal(groups[:20], groups[20:])
    assert len(set(groups)) == 20


@pytest.mark.parametrize("stride", [3, 20])
def test_no_step_of_one_recording_is_on_both_sides(stride, rng):
    items = windows(smooth(rng, 1500, 3), 50, stride)
    order = rng.permutation(len(items))
    for train, test in CopyKFold().split([items[n] for n in order], rng.normal(size=len(items))):
        assert np.abs(order[train, None] - order[test]).min() * stride >= 50
        assert len(train) > 0.7 * len(items)


def test_links_that_no_folds_can_keep_are_an_error_but_not_for_a_fit(rng):
    repeats, classes = noise(3)[np.arange(30) % 3], np.arange(30) % 3
    with pytest.raises(ValueError, match=r"near-duplicates.*number of groups is 3"):
        next(CopyKFold().split(repeats, classes))
    items, classes = drawn(lambda rng: windows(rng.normal(size=160), 100, 4), 2, 0)
    with pytest.raises(ValueError, match="No folds can keep"):
        next(CopyKFold().split(items, classes))
    assert len(set(groups_for_a_fit(items, classes))) > 2
    assert len(set(groups_for_a_fit(np.ones((6, 9)), np.arange(6) % 2))) > 1


def test_one_family_of_proteins_still_fills_every_fold(rng):
    parent = letters(rng, 100, PROTEIN)
    splitter = CopyKFold()
    assert (
        len(list(splitter.split(copies(parent, lambda s: mutated(rng, s, 0.2, 0, PROTEIN), 30))))
        == 5
    )
    assert splitter.parted_


def evaluate(tmp_path, options, **arrays):
    np.savez(tmp_path / "a.npz", **arrays)
    command = ["evaluate", str(tmp_path / "a.npz"), "--json", "--set", "n_members=2", *options]
    return CliRunner().invoke(app, command)


@pytest.mark.parametrize(
    ("sources", "y", "options", "n_folds", "note"),
    [
        (np.arange(20), np.arange(20) < 3, [], 3, "a class has only 3 items"),
        (np.arange(20), np.arange(20) < 3, ["--folds", "4"], 4, "stratified"),
        (np.arange(24) % 4, np.arange(24) % 2, [], 4, "only 4 groups"),
    ],
)
def test_evaluate_says_why_it_made_fewer_folds(sources, y, options, n_folds, note, tmp_path):
    summary = json.loads(evaluate(tmp_path, options, X=noise(24)[sources], y=y * 1).stdout)
    assert len(summary["folds"]) == n_folds
    assert note in summary["method"]


def test_evaluate_refuses_more_folds_than_groups(tmp_path):
    result = evaluate(
        tmp_path, ["--folds", "5"], X=noise(4)[np.arange(24) % 4], y=np.arange(24) % 2
    )
    assert result.exit_code
    assert "number of groups is 4" in result.stderr
