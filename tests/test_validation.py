"""DataFrames, the time axis, padding and paths, as they are given to an estimator."""

import dask
import dask.bag
import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from helpers import Lazy
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fisherkernel as fk
from fisherkernel import GMM, HMM, FisherClassifier, FisherVector, Recordings, views

SERIES = np.random.default_rng(0).normal(size=(12, 20, 3)) * [1, 2, 3]
LABELS = np.arange(12) % 2
FRAMES = [pd.DataFrame(item, columns=list("abc")) for item in SERIES]
PANEL = pd.concat(dict(enumerate(FRAMES)), names=["instance", "time"])
RAGGED = [item[: 20 - n] for n, item in enumerate(SERIES)]


def encoder(**settings):
    return FisherVector(HMM(2, max_iter=2), random_state=0, **settings)


EXPECTED = encoder().fit_transform(SERIES)


@pytest.mark.parametrize(
    "X",
    [
        FRAMES,
        pd.Series(FRAMES),
        Lazy(FRAMES),
        [frame.assign(time=range(20), qq=n)[::-1] for n, frame in enumerate(FRAMES)],
        [FRAMES[0], *(frame[list("cab")] for frame in FRAMES[1:])],
        PANEL,
        PANEL.rename_axis([None, None]),
        PANEL.reset_index().assign(label=np.repeat(LABELS, 20), qq=np.arange(240)),
        pd.DataFrame({name: [frame[name] for frame in FRAMES] for name in "abc"}),
    ],
)
def test_every_form_of_dataframe_gives_the_same_vectors(X):
    fitted = encoder().fit(X)
    np.testing.assert_allclose(fitted.transform(X), EXPECTED)
    np.testing.assert_allclose(fitted.transform(SERIES), EXPECTED)
    np.testing.assert_allclose(fitted.transform([f[list("bca")] for f in FRAMES]), EXPECTED)


def test_names_are_saved_and_missed(tmp_path):
    fk.save(make_pipeline(views.Standardizer(), encoder()).fit(FRAMES), tmp_path / "m")
    loaded = fk.load(tmp_path / "m")
    reordered = PANEL[list("cba")].assign(z=1.5)
    np.testing.assert_allclose(loaded.transform(reordered), loaded.transform(SERIES))
    parts = [Recordings([FRAMES[0], FRAMES[1][list("cba")]])], [Recordings(SERIES[:2])]
    np.testing.assert_allclose(*map(loaded.transform, parts))
    with pytest.raises(ValueError, match=r"item 1 .*no column 'c'"):
        loaded.transform([FRAMES[0], FRAMES[1].rename(columns={"c": "d"})])
    loaded[0].layout_["values"] = 3
    fk.save(loaded, tmp_path / "m")
    with pytest.raises(ValueError, match="damaged"):
        fk.load(tmp_path / "m")


def test_wide_frames_and_text():
    rows = SERIES[..., 0]
    wide = pd.DataFrame(rows).assign(patient_id=np.arange(12) // 2, label=LABELS)
    np.testing.assert_allclose(encoder().fit_transform(wide), encoder().fit_transform(rows))
    reads = ["ACGTAC" * 3, "GGCATT" * 3] * 6
    text = encoder().fit_transform(pd.DataFrame({"seq": reads}))
    np.testing.assert_allclose(text, encoder().fit_transform(reads))


def test_labels_in_another_order_are_refused():
    long = PANEL.reset_index().assign(label=np.repeat(LABELS, 20))[::-1]
    classifier = FisherClassifier(n_members=2)
    with pytest.raises(ValueError, match="another order"):
        classifier.fit(long, long.groupby("instance").label.first())
    with pytest.raises(ValueError, match="a label for each row"):
        classifier.fit(long, long.label)
    classifier.fit(long, long.groupby("instance", sort=False).label.first())
    assert classifier.predict(long).shape == (12,)


SMOOTH = np.random.default_rng(0).normal(size=(12, 40, 30)).cumsum(axis=1)
CHANNELS_FIRST = {
    "one channel": SERIES[..., :1],
    "three channels": SERIES,
    "ragged": RAGGED,
    "descriptors": np.random.default_rng(0).normal(size=(4, 500, 16)),
    "nearly square": SMOOTH,
    "more channels than steps": SMOOTH[:, :24],
}


@pytest.mark.parametrize("case", CHANNELS_FIRST)
def test_channels_first_stops_or_is_read_as_meant(case):
    items = CHANNELS_FIRST[case]
    turned = [item.T for item in items] if case == "ragged" else items.swapaxes(1, 2)
    for estimator in (FisherVector(GMM(2)), FisherClassifier(), HMM(2), views.Differences()):
        with pytest.raises(ValueError, match=r"\(time_axis='last'\)"):
            estimator.fit(turned, np.arange(len(items)) % 2)
    expected = encoder(time_axis="first").fit_transform(items)
    fitted = encoder(time_axis="last").fit(turned)
    for X in (turned, list(turned), Lazy(turned)):
        np.testing.assert_allclose(fitted.transform(X), expected)


def test_many_channels_of_noise_are_read_with_a_warning():
    with pytest.warns(UserWarning, match=r"20 step.* of 60 channels"):
        HMM(1).fit(np.random.default_rng(0).normal(size=(6, 20, 60)))


def test_a_time_axis_without_effect_is_refused():
    with pytest.raises(ValueError, match="time_axis of this HMM would have no effect"):
        FisherVector(HMM(2, time_axis="last")).fit(SERIES)
    with pytest.raises(ValueError, match="holds text"):
        HMM(2, time_axis="last").fit(["ACGT", "GGTA"])


def test_nan_at_the_end_is_padding():
    padded = np.where(np.arange(20)[:, None] < 20 - np.arange(12)[:, None, None], SERIES, np.nan)
    expected = encoder().fit_transform(RAGGED)
    for X in (padded, list(padded), padded.tolist(), Lazy(padded)):
        np.testing.assert_allclose(encoder().fit_transform(X), expected)


def test_paths_are_never_classified_by_their_letters(tmp_path):
    sounds = [f"{'ant' if label else 'bee'}/{n}.wav" for n, label in enumerate(LABELS)]
    odd = [tmp_path / f"{n}.xyz" for n in range(12)]
    for path in odd:
        path.touch()
    films = [name.replace("wav", "mp4") for name in sounds]
    for paths in (films, np.array(films), list(map(str, odd))):
        with pytest.raises(ValueError, match="item 0 is the path of a file"):
            FisherClassifier().fit(paths, LABELS)
    with pytest.raises(ValueError, match="is the path of a file"):
        encoder().fit([name.replace("wav", "png") for name in sounds])
    with pytest.raises(ValueError, match="cannot be read as a sound"):
        FisherClassifier().fit(np.array(sounds), LABELS)
    with pytest.raises(ValueError, match="cannot be read as a picture"):
        FisherClassifier().fit(odd, LABELS)


def trials(subjects, n_trials, rng):
    """A long table in which each subject has a waveform, and no label means anything."""
    frames = []
    for subject in subjects:
        waveform = 0.8 * rng.normal(size=40)
        for trial in range(n_trials):
            values = waveform + rng.normal(size=40)
            frames.append(
                pd.DataFrame({"subject": subject, "trial": trial, "time": range(40), "x": values})
            )
    return frames, np.repeat(subjects, n_trials)


def long_table(frames):
    return pd.concat(frames, ignore_index=True)


def wide_table(frames):
    table = pd.DataFrame([frame.x.to_numpy() for frame in frames]).add_prefix("t")
    return table.assign(subject=[frame.subject[0] for frame in frames])


def in_a_bag(frames):
    return dask.bag.from_sequence(frames, npartitions=5)


@pytest.fixture(autouse=True)
def _one_process():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.mark.parametrize("form", [long_table, wide_table, list, Lazy, in_a_bag])
def test_a_column_of_subjects_gives_the_groups(form, rng):
    frames, subjects = trials(np.arange(12), 4, rng)
    X, y = form(frames), subjects % 2
    items = np.array([frame.x for frame in frames])
    settings = {"n_members": 5, "random_state": 0}
    for estimator, name in [(FisherClassifier, "coef_"), (fk.FisherNoveltyDetector, "held_out_")]:
        learned = getattr(estimator(**settings).fit(X, y), name)
        grouped = getattr(estimator(**settings).fit(items, y, groups=subjects), name)
        ungrouped = getattr(estimator(**settings).fit(items, y), name)
        np.testing.assert_allclose(learned, grouped, rtol=1e-4, atol=1e-6)
        assert not np.allclose(learned, ungrouped, rtol=1e-4, atol=1e-6)
    for train, test in fk.CopyKFold(3).split(X, y):
        assert not set(subjects[train]) & set(subjects[test])


def test_subjects_that_are_the_labels_are_no_groups(rng):
    frames, subjects = trials(np.arange(3), 8, rng)
    classifier = FisherClassifier(n_members=5, random_state=0)
    expected = classifier.fit([frame.x for frame in frames], subjects).coef_
    np.testing.assert_allclose(classifier.fit(long_table(frames), subjects).coef_, expected)


def shuffled_table(rng):
    ids = rng.permutation(20)
    frames = [
        pd.DataFrame({"id": n, "time": range(30), "x": rng.normal(3 * (n % 2), size=30)})
        for n in ids
    ]
    return long_table(frames).assign(label=np.repeat(ids % 2, 30))


@pytest.mark.parametrize("estimator", [FisherClassifier, fk.FisherRegressor])
def test_score_matches_labels_to_items_by_their_index(estimator, rng):
    table = shuffled_table(rng)
    by_id = table.groupby("id").label.first()
    in_order = table.groupby("id", sort=False).label.first()
    fitted = estimator(n_members=5, random_state=0).fit(table, in_order)
    weights = 1.0 + by_id.index.to_series()
    expected = fitted.score(table, in_order.to_numpy(), weights[in_order.index].to_numpy())
    assert fitted.score(table, by_id, weights) == expected > 0.9
    with pytest.raises(ValueError, match="another order"):
        # Its index may be the ids, or may only count.
        fitted.score(table, by_id.reset_index(drop=True))
    with pytest.raises(ValueError, match="other items"):
        fitted.score(table, by_id.rename(lambda n: n + 100))


def test_nothing_that_goes_with_the_items_may_be_in_another_order(rng):
    table = shuffled_table(rng)
    by_id = table.groupby("id").label.first()
    y = by_id[table.id.unique()]
    for name in ("groups", "sample_weight"):
        with pytest.raises(ValueError, match=f"index of {name} lists the items in another order"):
            FisherClassifier(n_members=2).fit(table, y, **{name: by_id})
    with pytest.raises(ValueError, match="sorted by id"):
        FisherClassifier(n_members=2).fit(table, by_id.to_numpy())


def test_frames_in_a_bag_are_read_as_in_a_list():
    timed = [frame.assign(time=np.arange(20.0)) for frame in FRAMES]
    fitted = encoder().fit(in_a_bag(timed))
    assert fitted.layout_ == encoder().fit(timed).layout_
    swapped = in_a_bag([frame[["c", "time", "a", "b"]][::-1] for frame in timed])
    np.testing.assert_allclose(fitted.transform(swapped), EXPECTED, atol=1e-8)
    with pytest.raises(ValueError, match=r"item 11 .*no column 'c'"):
        fitted.transform(in_a_bag([*FRAMES[:11], FRAMES[11][["a", "b"]]]))


def test_a_bag_has_its_time_axis_checked():
    turned = in_a_bag(list(SMOOTH.swapaxes(1, 2)))
    with pytest.raises(ValueError, match="time_axis='last'"):
        HMM(2).fit(turned)
    assert HMM(2, time_axis="last").fit(turned).n_channels_ == 30


@pytest.mark.parametrize("convert", [polars.from_pandas, pyarrow.Table.from_pandas])
def test_polars_and_arrow_are_read_as_pandas_is(convert):
    long = convert(PANEL.reset_index())
    frames = [convert(frame[list("cab")]) for frame in FRAMES]
    for X in (long, [convert(frame) for frame in FRAMES]):
        fitted = encoder().fit(X)
        np.testing.assert_allclose(fitted.transform(X), EXPECTED)
        np.testing.assert_allclose(fitted.transform(frames), EXPECTED)
        np.testing.assert_allclose(fitted.transform(Lazy(frames)), EXPECTED)
    np.testing.assert_allclose(fk.io.read(long).items, SERIES)
    wide = convert(pd.DataFrame(SERIES[..., 0]).add_prefix("t"))
    np.testing.assert_allclose(*(encoder().fit_transform(X) for X in (wide, SERIES[..., 0])))
    targets = convert(pd.DataFrame({"u": SERIES[:, 0, 0], "v": SERIES[:, 0, 1]}))
    assert fk.FisherRegressor(n_members=2).fit(long, targets).target_names_.tolist() == ["u", "v"]


def test_sets_of_descriptors_have_no_time_axis(rng):
    sets, y = rng.normal(size=(12, 9, 256)), np.arange(12) % 2
    with pytest.raises(ValueError, match="time_axis"):
        FisherClassifier().fit(sets, y)
    ensemble = fk.FisherEnsemble(kind="descriptors")
    for estimator in (FisherClassifier(kind="descriptors"), FisherClassifier(ensemble)):
        assert estimator.fit(sets, y).predict(sets).shape == (12,)
    assert ensemble.fit(sets).kind_ == "descriptors"
    assert len(list(fk.CopyKFold(3, kind="descriptors").split(sets, y))) == 3


def test_an_item_of_weight_0_has_no_say_in_the_kind():
    reads = ["ACGTAC" * 3, "GGCATT" * 3] * 6
    reads[0] = "MKVLEWHFDPQRSIY" * 50
    classifier = FisherClassifier(n_members=2).fit(reads, LABELS, np.arange(12) > 0)
    assert (classifier.kind_, classifier.alphabet_.name) == ("symbols", "dna")


def test_a_class_of_weight_0_has_no_say_in_the_kind():
    reads = ["MKVLEWHFDPQRSIY" * 9, "ACGTAC" * 3, "GGCATT" * 3] * 4
    classifier = FisherClassifier(n_members=2, class_weight={0: 0, 1: 1, 2: 1})
    assert classifier.fit(reads, np.arange(12) % 3).kind_ == "symbols"


def test_items_keep_their_numbers_beside_weights_of_0(rng):
    items = [rng.integers(0, 5, 30) for _ in range(12)]
    items[5] = rng.normal(size=(5, 2))
    with pytest.raises(ValueError, match="item 5 "):
        FisherClassifier().fit(items, LABELS, np.arange(12) > 1)


def test_unlabeled_items_have_a_say_in_the_kind(rng):
    walks = [rng.integers(-1, 2, 400).cumsum() + 100 for _ in range(12)]
    few_values = [walk[:8] - walk[0] + 100 for walk in walks[:3]]
    assert fk.FisherEnsemble(n_members=2).fit(few_values).kind_ == "symbols"
    assert fk.FisherEnsemble(n_members=2).fit(few_values, unlabeled=walks).kind_ == "series"


@pytest.mark.parametrize("levels", [["trial", "subject"], ["label", "subject", "trial"]])
def test_the_levels_of_an_index_are_matched_by_name(levels, rng):
    frames, subjects = trials(np.arange(4), 5, rng)
    y = rng.permutation(20) % 2
    table = long_table(frames).assign(label=np.repeat(y, 40), x=lambda t: t.x + 9 * t.label)
    X, regrouped = table.drop(columns="label"), table.groupby(levels).label.first()
    fitted = FisherClassifier(n_members=5, random_state=0).fit(X, y, groups=subjects)
    assert fitted.score(X, regrouped) == 1
    with pytest.raises(ValueError, match="another order"):
        fitted.fit(X, regrouped)


def test_the_rows_of_a_wide_table_are_matched_by_their_index(rng):
    names = [f"s{n}" for n in range(12)]
    X = pd.DataFrame(SERIES[..., 0] + 9 * LABELS[:, None], names).add_prefix("t")
    y = pd.Series(LABELS, names)
    fitted = FisherClassifier(n_members=5, random_state=0).fit(X, y)
    assert fitted.score(X, y[::-1]) == 1
    with pytest.raises(ValueError, match="another order"):
        fitted.fit(X, y[::-1])


def test_interleaved_rows_need_a_witness_of_the_order(rng):
    table = shuffled_table(rng).sort_values("time", kind="stable")
    X, y = table.drop(columns="label"), table.groupby("id", sort=False).label.first()
    classifier = FisherClassifier(n_members=5, random_state=0)
    assert classifier.fit(table, fk.io.read(table).labels).score(X, y.astype(str)) == 1
    assert classifier.fit(X, y, sample_weight=np.ones(20)).score(X, y) == 1
    for method in (classifier.fit, classifier.score):
        with pytest.raises(ValueError, match="interleaved"):
            method(X, y.to_numpy())
    with pytest.raises(ValueError, match="sorted by id"):
        classifier.fit(table, y).score(table, y.sort_index().to_numpy())


def test_a_view_hands_on_the_ids_and_the_subjects(rng):
    def pipeline():
        return make_pipeline(views.Differences(), FisherClassifier(n_members=5, random_state=0))

    table = shuffled_table(rng)
    y = table.groupby("id", sort=False).label.first()
    fitted = pipeline().fit(table, y)
    assert fitted.score(table, y.sort_index()) == fitted.score(table, y.to_numpy()) == 1
    frames, subjects = trials(np.arange(12), 4, rng)
    items = [frame.x for frame in frames]
    grouped = pipeline().fit(items, subjects % 2, fisherclassifier__groups=subjects)
    learned = pipeline().fit(frames, subjects % 2)
    np.testing.assert_allclose(learned[-1].coef_, grouped[-1].coef_, rtol=1e-4, atol=1e-6)


def test_a_whole_number_for_each_subject_leaves_the_subjects_together(rng):
    frames, subjects = trials(np.arange(12), 5, rng)
    ages = 20 + 3 * subjects
    for train, test in fk.CopyKFold(3).split(frames, ages):
        assert not set(subjects[train]) & set(subjects[test])
    for y, stratified in [(subjects, None), (ages.astype(str), None), (ages, True)]:
        for _, test in fk.CopyKFold(3, stratified=stratified).split(frames, y):
            assert len(set(subjects[test])) == 12


def test_records_that_only_a_given_model_can_read(rng):
    records = [("abc", rng.normal(size=3)) for _ in range(12)]
    values = FunctionTransformer(lambda X: np.array([vector for _, vector in X]))
    with pytest.warns(UserWarning, match="Only equal items"):
        fitted = FisherClassifier(make_pipeline(values)).fit(records, LABELS)
    assert fitted.predict(records).shape == (12,)
    with pytest.raises(ValueError, match="item 0 holds lists or arrays"):
        FisherClassifier().fit(records, LABELS)
