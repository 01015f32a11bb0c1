"""Times, covariates and events in the predictors, against known answers."""

import pickle
import warnings
from dataclasses import replace
from datetime import datetime, timedelta

import dask.bag
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline, make_union

import fisherkernel as fk
from fisherkernel import Episode
from fisherkernel.views import Averaged, Standardizer

Y = np.arange(120) % 2
TRAIN, TEST = slice(60), slice(60, None)


def classifier(model=None, **settings):
    return fk.FisherClassifier(model, 0, **({} if model else {"n_members": 12}) | settings)


def auc(items, estimator=None):
    fitted = (estimator or classifier()).fit(items[TRAIN], Y[TRAIN])
    return roc_auc_score(Y[TEST], fitted.decision_function(items[TEST]))


def stays(pace=0.0, age=0.0, ward=False, seed=0):
    """The values are noise. The class changes the pace, the age or the ward by so much."""
    rng = np.random.default_rng(seed)
    return [
        Episode(
            rng.normal(size=(15, 2)),
            rng.exponential(1 + pace * label, 15).cumsum(),
            {"age": rng.normal(60 + age * label, 5), "ward": "ab"[label if ward else n // 2 % 2]},
        )
        for n, label in enumerate(Y)
    ]


def logs(seed=0):
    """The class says after which event the amount is large, so neither part shows it alone."""
    rng, items = np.random.default_rng(seed), []
    for label in Y:
        events = rng.choice(["pay", "refund"], 20)
        amounts = rng.normal(4.0 * ((events == "pay") == label))
        items.append(Episode(amounts, events=events.tolist()))
    return items


@pytest.mark.parametrize("model", [None, fk.HMM(2)], ids=["default", "given"])
@pytest.mark.parametrize("signal", [{"pace": 5}, {"age": 25}, {"ward": True}], ids=str)
def test_each_field_alone_tells_the_classes(signal, model):
    assert auc(stays(**signal), classifier(model)) > 0.97


def test_even_steps_at_two_rates_tell_the_classes_unless_the_kind_is_series():
    pairs = zip(stays(), Y, strict=True)
    items = [Episode(item.values, np.arange(15) * 60**label) for item, label in pairs]
    assert auc(items) == 1
    assert auc(items, classifier(kind="series")) == auc([item.values for item in items])


def test_an_event_and_its_measurement_are_read_together():
    items = logs()
    assert auc(items) > 0.97
    assert max(auc([item.values for item in items]), auc([item.events for item in items])) < 0.75


def test_a_dataframe_holds_the_events_and_is_matched_by_name():
    items = logs()
    frames = [pd.DataFrame({"type": item.events, "amount": item.values}) for item in items]
    fitted = classifier().fit(list(map(Episode, frames[TRAIN])), Y[TRAIN])
    swapped = [Episode(frame[["amount", "type"]]) for frame in frames[TEST]]
    expected = classifier().fit(items[TRAIN], Y[TRAIN]).decision_function(items[TEST])
    np.testing.assert_allclose(fitted.decision_function(swapped), expected, atol=1e-5)
    assert list(fitted.explain(swapped[:1])[0].channels)[:2] == ["amount", "(events)"]


def test_fields_of_noise_score_at_chance_and_leave_a_true_signal_as_it_is():
    assert abs(np.mean([auc(stays(seed=seed)) for seed in range(3)]) - 0.5) < 0.1
    items = [replace(e, values=e.values + 0.4 * y) for e, y in zip(stays(), Y, strict=True)]
    full = fk.FisherClassifier(random_state=0)
    assert auc(items, full) == pytest.approx(auc([e.values for e in items], full), abs=0.005)


@pytest.fixture(scope="module")
def fitted():
    return classifier().fit(stays(pace=2, age=8, ward=True)[TRAIN], Y[TRAIN])


def test_times_count_only_by_their_differences_in_any_form(fitted):
    item = stays(seed=1)[0]
    start = datetime(2024, 3, 1)
    durations = [timedelta(seconds=time) for time in item.times]
    dates = pd.DatetimeIndex([start + duration for duration in durations])
    forms = [
        item.times + 1e6, item.times.tolist(), durations, dates, dates.tolist(), dates.to_series(),
        dates.tz_localize("Asia/Tokyo"), dates.astype(str).tolist(),
    ]  # fmt: skip
    decisions = fitted.decision_function([item, *(replace(item, times=form) for form in forms)])
    np.testing.assert_allclose(decisions, decisions[0], atol=1e-3)


def test_an_unseen_category_is_missing_and_case_does_not_count(fitted):
    item = stays(seed=1)[0]
    wards = ["new", None, np.nan, pd.NA, "", "a", " A"]
    items = [replace(item, covariates={"ward": ward, "age": 60, "spare": 1}) for ward in wards]
    *missing, lower, upper = fitted.decision_function(items)
    np.testing.assert_allclose(missing, missing[0])
    assert lower == pytest.approx(upper) and lower < missing[0] - 0.1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"times": None}, "has no times"),
        ({"times": np.arange(14)}, "has 14 times for 15 steps"),
        ({"times": [*range(14), "late"]}, "'late' among its times, at position 14"),
        ({"times": ["soon"] * 15}, "'soon' among its times"),
        ({"times": np.r_[0, np.nan, 2:15]}, "nan among its times, at position 1"),
        ({"times": np.r_[0:14, 3]}, "times that go back at position 14"),
        ({"covariates": {"ward": "a"}}, "has no covariate 'age'"),
        ({"covariates": None}, "has no covariate 'age'"),
        ({"covariates": {"ward": "a", "age": "old"}}, "'old' for the covariate 'age'"),
        ({"covariates": {"ward": 1, "age": 1}}, "1.0 for the covariate 'ward'"),
        ({"covariates": {"ward": "a", "age": np.inf}}, "inf for the covariate 'age'"),
        ({"covariates": {"ward": "a", "age": [1, 2]}}, r"\[1, 2\] for the covariate 'age'"),
        ({"covariates": [60, "a"]}, "a list for covariates"),
        ({"values": np.zeros((15, 3))}, r"has 3 channel"),
        ({"values": np.zeros((0, 2))}, "is empty"),
    ],
)
def test_a_fault_names_the_item_and_the_field(fitted, change, message):
    items = stays(pace=2, age=8, ward=True)[:10]
    items[7] = replace(items[7], **change)
    with pytest.raises(ValueError, match=f"item 7 .*{message}"):
        fitted.predict(items)
    with pytest.raises(ValueError, match=f"item 7 .*{message}"):
        classifier().fit(items, Y[:10])


def test_a_fill_value_spoils_no_covariate_and_one_that_says_nothing_gets_a_warning():
    items = stays(age=25)
    items[3].covariates["age"] = 1e200
    assert auc(items) > 0.97
    for n, item in enumerate(items):
        item.covariates |= {"blank": "late" if n > 60 else None, "text": str(n / 7)}
    with pytest.warns(UserWarning, match="share a value of the covariate") as caught:
        assert auc(items) > 0.97
    assert len({str(warning.message) for warning in caught}) == 2


def test_times_in_another_unit_get_a_warning():
    items = stays(pace=2)
    fitted = classifier().fit(items, Y)
    with pytest.warns(UserWarning, match="Are the times in one unit"):
        fitted.predict([replace(item, times=pd.to_timedelta(item.times, "h")) for item in items])
    months = np.arange("2020-01", "2021-04", dtype="datetime64[M]")
    with pytest.warns(UserWarning, match="Are the times in one unit"):
        fitted.predict([replace(items[0], times=months)])


def test_a_log_with_no_known_event_is_a_mistake():
    items = [Episode(item.events, np.arange(20) ** 2) for item in logs()[:10]]
    with pytest.raises(ValueError, match="item 1 "):
        classifier().fit(items, Y[:10]).predict([items[0], Episode(["PAY", "REFUND"], [0, 20])])


def test_one_event_that_recurs_is_told_by_its_times():
    assert auc([Episode(["beat"] * 15, item.times) for item in stays(pace=5)]) > 0.97


def test_cases_with_one_trace_are_no_duplicates():
    rng, events = np.random.default_rng(0), ["come", "test", "wait", "treat", "go"]
    items = [Episode([np.nan, rng.normal(), np.nan, np.nan, np.nan], events=events) for _ in Y]
    splitter = fk.CopyKFold()
    next(splitter.split(items + items[:10], np.r_[Y, Y[:10]]))
    assert len(set(splitter.groups_)) == len(items)


def test_plain_arrays_are_refused_by_a_model_that_uses_the_times():
    fitted = classifier().fit([replace(item, covariates=None) for item in stays(pace=5)], Y)
    with pytest.raises(ValueError, match="item 0 has no times"):
        fitted.predict([stays()[0].values])


@pytest.mark.parametrize("is_sparse", [False, True])
def test_an_explanation_adds_up_and_names_the_covariate(is_sparse):
    rng, items = np.random.default_rng(0), stays(age=25)
    for item in items if is_sparse else ():
        item.values[rng.random((15, 2)) < 0.8] = np.nan
    estimator = classifier().fit(items, Y)
    explanations = estimator.explain(items[:8])
    for why, decision in zip(explanations, estimator.decision_function(items[:8]), strict=True):
        assert list(why.channels)[:5] == ["x0", "x1", "(times)", "age", "ward"]
        for total in (sum(why.channels.values()), why.steps.sum(), sum(why.blocks.values())):
            assert why.baseline + total == pytest.approx(decision, abs=1e-5)
    assert pd.DataFrame([why.channels for why in explanations]).abs().mean().idxmax() == "age"


def test_episodes_pass_through_containers_splitters_and_views():
    items = stays(age=25)
    expected = cross_val_score(classifier(), items, Y, cv=2)
    assert expected.min() > 0.9
    for X in (pd.Series(items), np.array(items)):
        np.testing.assert_array_equal(cross_val_score(classifier(), X, Y, cv=2), expected)
    rows = fk.RowTransformer(make_pipeline("passthrough"))
    assert auc(items, make_pipeline(Standardizer(), Averaged(3), classifier())) > 0.97
    assert auc(stays(pace=5), make_pipeline(rows, classifier())) > 0.97


def test_a_bag_and_a_saved_model_give_the_same(fitted, tmp_path):
    items = stays(pace=2, age=8, ward=True)
    expected = fitted.decision_function(items[TEST])
    with dask.config.set(scheduler="synchronous"):
        train, test = (dask.bag.from_sequence(items[part], npartitions=3) for part in (TRAIN, TEST))
        from_bags = classifier().fit(train, Y[TRAIN]).decision_function(test).compute()
    np.testing.assert_allclose(from_bags, expected, atol=1e-4)
    fk.save(fitted, tmp_path / "model.fk")
    for loaded in (fk.load(tmp_path / "model.fk"), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_allclose(loaded.decision_function(items[TEST]), expected, atol=1e-9)


@pytest.mark.parametrize("model", [None, fk.HMM(2)], ids=["default", "given"])
@pytest.mark.filterwarnings("ignore:The time between steps")
def test_the_detector_watches_the_times_and_the_covariates(model):
    settings = {"n_members": None if model else 12, "random_state": 0}
    detector = fk.FisherNoveltyDetector(model, **settings).fit(stays()[TRAIN])
    new = stays(seed=1)[:20]
    slow = [replace(item, times=50 * item.times) for item in new]
    old = [replace(item, covariates=item.covariates | {"age": 110}) for item in new]
    assert (detector.predict(new) == 1).mean() >= 0.8
    assert (detector.predict(slow + old) == -1).mean() >= 0.95


def test_a_single_model_reads_the_values_and_says_what_it_leaves():
    items, encoder = stays()[:10], fk.FisherVector(fk.HMM(2), random_state=0)
    expected = encoder.fit_transform([item.values for item in items])
    with pytest.warns(UserWarning, match="FisherVector reads only the values"):
        np.testing.assert_allclose(encoder.fit_transform(items), expected)
    with pytest.warns(UserWarning, match="FisherVector reads only the values"):
        both = make_union(make_pipeline(Standardizer(), encoder), fk.Covariates()).fit(items)
    assert both.transform(items).shape == (10, expected.shape[1] + 4)
    with warnings.catch_warnings(action="error"):
        encoder.fit([replace(item, covariates=None) for item in items])
    with pytest.raises(ValueError, match="kind='series' reads only the values"):
        classifier(kind="series").fit(items, Y[:10])


def test_evaluate_shows_what_the_covariates_and_the_times_give_alone():
    result = fk.evaluate(stays(age=25), Y, folds=2, n_members=6)
    controls = {control["name"]: control["auc"] for control in result.controls}
    assert controls["covariates"] > 0.97 and controls["spacing"] < 0.7
    assert "covariates alone" in result.findings[0]


def test_a_covariate_enters_a_regression_linearly():
    items = stays()
    ages = np.array([item.covariates["age"] for item in items])
    regressor = fk.FisherRegressor(n_members=12, random_state=0).fit(items[TRAIN], ages[TRAIN])
    assert regressor.score(items[TEST], ages[TEST]) > 0.97


def test_a_subclass_of_episode_and_events_in_one_string_are_episodes_like_any(rng):
    class Stay(Episode):
        pass

    values, y = rng.normal(size=(12, 8, 1)), np.arange(12) % 2
    stays, plain = ([kind(v, events="abababab") for v in values] for kind in (Stay, Episode))
    first, second = (fk.FisherClassifier(n_members=6, random_state=0) for _ in range(2))
    expected = second.fit(plain, y).decision_function(plain)
    np.testing.assert_allclose(first.fit(stays, y).decision_function(stays), expected)
    assert list(fk.views.Averaged(4).fit_transform(plain)[0].events) == ["a", "b"]
