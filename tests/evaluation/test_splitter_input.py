"""The splitter reads items as the estimators do, or stops."""

from types import SimpleNamespace

import numpy as np
import pytest

from fisherkernel import GMM, HMM, CopyKFold, FisherClassifier

SOURCES = np.repeat(np.arange(20), 8)
LABELS = SOURCES % 2


def windows_of(recordings):
    return np.array([row[start : start + 100] for row in recordings for start in range(0, 200, 25)])


def assert_sources_stay_together(splitter, X):
    for train, test in splitter.split(X, LABELS):
        assert not set(SOURCES[train]) & set(SOURCES[test])


def test_the_time_axis_is_given_or_the_splitter_stops(rng):
    turned = windows_of(rng.normal(size=(20, 275, 3)).cumsum(axis=1)).swapaxes(1, 2)
    with pytest.raises(ValueError, match=r"CopyKFold\(time_axis='last'\)"):
        next(CopyKFold().split(turned, LABELS))
    assert_sources_stay_together(CopyKFold(time_axis="last"), turned)
    with pytest.raises(ValueError, match="time_axis must be one of"):
        next(CopyKFold(time_axis="end").split(turned, LABELS))


def test_uncertain_integers_stop_it(rng):
    tokens = windows_of(rng.integers(500, size=(20, 275)))
    with pytest.raises(ValueError, match="kind='symbols' or kind='series'"):
        next(CopyKFold().split(tokens, LABELS))
    assert_sources_stay_together(CopyKFold(kind="symbols"), tokens)


def test_a_given_model_finds_overlaps_in_uncertain_integers(rng):
    tokens = windows_of(rng.integers(60, size=(20, 275)))
    classifier = FisherClassifier(HMM(1, "categorical"), random_state=0).fit(tokens, LABELS)
    assert classifier.kind_ is None
    new = rng.integers(60, size=(50, 100))
    assert classifier.predict_proba(new).max(axis=1).mean() < 0.65


def test_items_that_the_kind_cannot_read_stop_it_with_a_way_forward(rng):
    graphs = [rng.normal(size=(n, n)) for n in range(5, 15)] * 2
    with pytest.raises(ValueError, match=r"item 1 has 6 channel.*or to None"):
        next(CopyKFold().split(graphs))
    objects = [SimpleNamespace(nodes=n) for n in range(10)] * 2
    for splitter, X in [(CopyKFold(kind=None), graphs), (CopyKFold(), objects)]:
        for _, test in splitter.split(X):
            assert set(test % 10) == set(test[test < 10])


def test_a_given_model_says_when_it_can_only_find_equal_items(rng):
    sets = [np.empty((0, 3)), *rng.normal(size=(11, 20, 3))]
    with pytest.warns(UserWarning, match=r"Only equal items .* item 0 is empty"):
        FisherClassifier(GMM(2)).fit(sets, np.arange(12) % 2)


def test_what_is_no_sequence_is_not_read_as_one(rng):
    # Iterated, these would all give the same integers.
    graphs = [{node: rng.random() for node in range(12)} for _ in range(12)]
    for kind in ("auto", None):
        splitter = CopyKFold(3, kind=kind)
        assert len(list(splitter.split(graphs))) == 3
        assert len(set(splitter.groups_)) == 12


def test_descriptors_with_gaps_stay_with_their_shuffled_twins(rng):
    sets = np.where(rng.random((6, 15, 4)) < 0.1, np.nan, rng.normal(size=(6, 15, 4)))
    twice = [rng.permutation(sets[n % 6]) for n in range(12)]
    for _, test in CopyKFold(3, kind="descriptors").split(twice):
        assert set(test % 6) == set(test[test < 6])
