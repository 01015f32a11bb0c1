"""Labels that rest on a few descriptors, and collections of sets that are read on demand."""

import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import brier_score_loss, roc_auc_score

import fisherkernel as fk
from fisherkernel.data.collection import Listed
from fisherkernel.encoders.rare import RareComponents
from fisherkernel.kinds import descriptors, rare
from fisherkernel.kinds.base import Supervision
from fisherkernel.predictors import solving

WIDTH, PLANTED = 12, [7, 8]


def bags_of(classes, seed=0, size=400):
    """Class c > 0 has two descriptors with the usual values, whose signs are in a rare pattern."""
    rng = np.random.default_rng(seed)
    patterns = np.random.default_rng(99).choice([-1.7, 1.7], (9, WIDTH))
    bags = rng.normal(size=(len(classes), size, WIDTH)) + rng.normal(
        0, 0.2, (len(classes), 1, WIDTH)
    )
    for bag, label in zip(bags, classes, strict=True):
        if label:
            bag[PLANTED] = patterns[label] + rng.normal(0, 0.3, (2, WIDTH))
    return bags


def classifier(**settings):
    return fk.FisherClassifier(kind="descriptors", random_state=0, **settings)


def has_search(predictor):
    return any(member.cross_fitted for member in predictor.ensemble_.members_)


class Counted:
    def __init__(self, bags):
        self.bags, self.reads = bags, Counter()

    def __len__(self):
        return len(self.bags)

    def __getitem__(self, index):
        self.reads[index] += 1
        return self.bags[index]


@pytest.mark.parametrize("n_classes", [2, 4])
def test_a_few_descriptors_decide_the_class_and_are_pointed_at(n_classes):
    y = np.arange(30 * n_classes) % n_classes
    fitted, tested = classifier().fit(bags_of(y), y), bags_of(y, 1)
    assert fitted.score(tested, y) > 0.9
    without_search = classifier(n_members=4).fit(bags_of(y), y)
    assert without_search.score(tested, y) < fitted.score(tested, y) - 0.1
    for why in fitted.explain(tested[1:n_classes]):
        assert sorted(np.argsort(-why.steps)[:2]) == PLANTED
        assert why.baseline + why.steps.sum() == pytest.approx(why.decision)


def test_the_class_that_has_the_descriptors_may_be_the_first_or_rare():
    y = (np.arange(100) % 8 == 0) * 1
    fitted = classifier().fit(bags_of(y), 1 - y)
    assert roc_auc_score(1 - y, fitted.decision_function(bags_of(y, 1))) > 0.95


def test_a_regression_and_several_labels_get_the_search():
    classes = np.arange(90) % 3
    regressor = fk.FisherRegressor(kind="descriptors").fit(bags_of(classes), -2.5 * (classes == 1))
    assert regressor.score(bags_of(classes, 1), -2.5 * (classes == 1)) > 0.7
    marks = np.c_[classes == 1, classes == 2] * 1
    assert classifier().fit(bags_of(classes), marks).score(bags_of(classes, 1), marks) > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_noise_is_not_learned_though_the_search_fits_it(seed):
    y, rng = np.arange(40) % 2, np.random.default_rng(seed)
    bags = rng.normal(size=(240, 30, 100))
    in_sample = RareComponents(time_axis="first").fit_transform(bags[:40], y[:, None])
    assert roc_auc_score(y, in_sample[:, 0]) > 0.9
    fitted = classifier().fit(bags[:40], y)
    assert not has_search(fitted)
    assert brier_score_loss(np.arange(200) % 2, fitted.predict_proba(bags[40:])[:, 1]) < 0.3


def test_what_only_marks_a_group_is_not_taken_for_its_class(rng):
    groups = np.arange(72) // 9
    bags = rng.normal(size=(72, 100, 40))
    bags[:, :2] += 3 * rng.normal(size=(8, 1, 40))[groups]
    targets, member = np.eye(2)[groups % 2], rare.unfitted_member()

    def search(groups):
        supervision = Supervision(targets, groups, None)
        return rare.Refits.of(member, Listed(bags), np.arange(72), supervision)

    assert search(np.arange(72)) is not None and search(groups) is None


def test_units_offsets_and_constant_channels_change_nothing():
    y = np.arange(60) % 2
    bags = np.pad(bags_of(y), [(0, 0), (0, 0), (0, 1)])
    other = (bags + 1e4) * np.logspace(-6, 6, WIDTH + 1)
    plain, moved = (RareComponents().fit_transform(X, y[:, None]) for X in (bags, other))
    np.testing.assert_allclose(moved, plain, atol=1e-5)


@given(st.lists(st.integers(0, 20), min_size=1, max_size=4), st.integers(0, 99))
def test_the_features_are_means_of_the_largest_projections(sizes, seed):
    y, rng = np.arange(12) % 2, np.random.default_rng(seed)
    encoder = RareComponents().fit(bags_of(y, size=20), np.c_[y, 1 - y])
    sets, weights = [rng.normal(size=(size, WIDTH)) for size in sizes], rng.normal(size=6)
    for rows, features in zip(sets, encoder.transform(Listed(sets)), strict=True):
        if not len(rows):
            assert not features.any()
            continue
        scores = [
            [np.mean([sorted(rows @ w)[-count:] for w in column]) for count in (1, 3, 16)]
            for column in encoder.directions_
        ]
        expected = np.arcsinh((scores - encoder.offsets_) / encoder.scales_).ravel()
        np.testing.assert_allclose(features, expected, atol=1e-9)
        steps = encoder.step_contributions(Listed([rows]), weights)
        assert steps.sum() == pytest.approx(weights @ features)


def test_empty_sets_unlabelled_sets_and_zero_weights_are_taken():
    y = np.arange(64) % 2
    bags = [np.empty((0, WIDTH)), None, *bags_of(y)[2:]]
    fitted = classifier().fit(bags, y, np.arange(64) != 5, unlabeled=list(bags_of(y[:9], 2)))
    assert fitted.score(bags_of(y, 1), y) > 0.9


def test_a_saved_search_predicts_alike_and_holds_no_training_features(tmp_path):
    y = np.arange(60) % 2
    fitted, tested = classifier().fit(bags_of(y), y), bags_of(y, 1)
    assert has_search(fitted) and all(m.features is None for m in fitted.ensemble_.members_)
    fk.save(fitted, tmp_path / "m.fk")
    for again in (fk.load(tmp_path / "m.fk"), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_allclose(again.predict_proba(tested), fitted.predict_proba(tested))


def test_only_a_fit_past_the_direct_limit_is_calibrated_by_whole_refits(monkeypatch):
    y, calls = np.arange(90) % 2, []
    monkeypatch.setattr(fk.FisherClassifier, "_refitted", lambda *a: calls.append(1) or a[2])
    assert has_search(classifier().fit(bags_of(y), y)) and not calls
    monkeypatch.setattr(solving, "_DIRECT", 60)
    assert has_search(classifier().fit(bags_of(y), y)) and calls


def test_sets_that_fit_in_memory_are_read_once_and_give_what_a_list_gives(monkeypatch):
    y = np.arange(60) % 2
    bags = bags_of(y)
    training, tested = Counted(bags), Counted(bags)
    fitted = classifier(n_jobs=2).fit(training, y)
    monkeypatch.setattr(descriptors, "_BLOCK_VALUES", 5000)
    decisions = fitted.decision_function(tested)
    assert set(training.reads.values()) == set(tested.reads.values()) == {1}
    np.testing.assert_allclose(decisions, classifier().fit(bags, y).decision_function(bags), 1e-4)


def test_a_larger_collection_learns_from_a_sample_and_is_read_three_times(monkeypatch):
    y = np.arange(400) % 2
    bags = bags_of(y)
    monkeypatch.setattr(descriptors, "_HELD_VALUES", 128 * 300 * WIDTH)
    training = Counted(bags)
    fitted = classifier().fit(training, y)
    # Beside three passes: two samples, the estimate of the size, and the try to hold them all.
    assert training.reads.total() <= 3 * len(y) + 2 * 128 + 9 + 97
    assert has_search(fitted) and fitted.score(bags_of(y, 1), y) > 0.9


@pytest.mark.parametrize("most_values", [128 * 10 * WIDTH, 1 << 27])
@pytest.mark.parametrize("index", [3, 100, 199])
def test_a_faulty_set_is_named_wherever_it_is_read(monkeypatch, most_values, index):
    y = np.arange(200) % 2
    bags = bags_of(y, size=20)
    bags[index, 4, 2] = np.nan
    monkeypatch.setattr(descriptors, "_HELD_VALUES", most_values)
    with pytest.raises(ValueError, match=f"item {index} has NaN in channel 2 at position 4"):
        classifier().fit(Counted(bags), y)


def test_wide_descriptors_train_their_mixtures_on_fewer_rows(rng):
    bags = rng.normal(size=(8, 20, 600)).astype(np.float16)
    bags[::2] += 0.5
    fitted = classifier().fit(bags, np.arange(8) % 2)
    assert fitted.ensemble_.members_[0].encoder.model_.max_descriptors == 8192
    assert fitted.encode(bags).dtype == np.float32 and fitted.score(bags, np.arange(8) % 2) == 1
