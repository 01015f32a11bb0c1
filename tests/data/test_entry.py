"""DataFrames, the time axis, padding and paths, as they are given to an estimator."""

import numpy as np
import pandas as pd
import pytest
from helpers import Lazy
from sklearn.pipeline import make_pipeline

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
