"""The bands cover where the training sounds have their power."""

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly

import fisherkernel as fk
from fisherkernel.audio import MFCC


def mixture(rng, rate, seconds, noise, *tones):
    """Each tone is a frequency and an amplitude."""
    times = np.arange(int(rate * seconds)) / rate
    waves = [size * np.sin(2 * np.pi * hertz * times + rng.uniform(0, 6)) for hertz, size in tones]
    return sum(waves) + rng.normal(0, noise, len(times)), rate


def written(folder, sounds):
    paths = [folder / f"{index}.wav" for index in range(len(sounds))]
    for path, (samples, rate) in zip(paths, sounds, strict=True):
        soundfile.write(path, samples, rate)
    return paths


def at_some_rate(rng, hertz):
    return mixture(rng, int(rng.choice([96000, 192000])), 0.1, 0.02, (hertz, 0.3))


def over_hum(rng, hertz):
    return mixture(rng, 96000, 0.1, 3e-4, (rng.uniform(100, 300), 0.5), (hertz, 1e-3))


def beside_a_whine(rng, hertz):
    return mixture(rng, 192000, 0.1, 0.03, (21e3, 0.2), (hertz, rng.uniform(0.06, 0.2)))


def very_low(rng, hertz):
    return mixture(rng, 400, 4, 0.2, (hertz, rng.uniform(0.1, 0.3)))


@pytest.mark.parametrize(
    ("make", "pitches"),
    [
        (at_some_rate, (22e3, 38e3)),
        (at_some_rate, (40e3, 40.5e3)),
        (beside_a_whine, (41e3, 41.5e3)),
        (over_hum, (28e3, 33e3)),
        (very_low, (6, 8)),
    ],
)
def test_pitches_outside_speech_are_told_apart(tmp_path, make, pitches):
    rng, labels = np.random.default_rng(0), np.arange(32) % 2
    paths = written(tmp_path, [make(rng, pitches[label]) for label in labels])
    classifier = fk.FisherClassifier(n_members=16, random_state=0).fit(paths[:16], labels[:16])
    fk.save(classifier, tmp_path / "model.fk")
    assert fk.load(tmp_path / "model.fk").score(paths[16:], labels[16:]) == 1
    (explanation,) = classifier.explain(paths[:1])
    assert explanation.steps.sum() == pytest.approx(explanation.decision - explanation.baseline)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.floats(9e3, 40e3), st.floats(1.02, 1.15), st.floats(0.002, 0.3))
def test_two_ultrasonic_pitches_differ_more_than_repeats(tmp_path_factory, hertz, ratio, size):
    rng = np.random.default_rng(0)
    tones = [(hertz * ratio ** (index % 2), size) for index in range(6)]
    sounds = [mixture(rng, 96000, 0.1, 1e-3, (200, 0.5), tone) for tone in tones]
    mfcc = MFCC()
    series = mfcc.fit_transform(written(tmp_path_factory.mktemp("tones"), sounds))
    means = np.array([frames.mean(axis=0) for frames in series])
    distances = np.linalg.norm(means - means[0], axis=1)
    assert means.shape == (6, 13)
    assert mfcc.max_frequency_ > hertz * ratio
    assert distances[1::2].min() > distances[::2].max()


def test_audible_sounds_keep_their_bands_over_mains_hum_and_a_whine(tmp_path):
    rng = np.random.default_rng(0)
    equipment = (50, 0.003), (15700, 0.003)
    voices = [(pitch, 0.3) for pitch in rng.uniform(200, 3000, 12)]
    paths = written(tmp_path, [mixture(rng, 48000, 0.5, 3e-4, v, *equipment) for v in voices])
    expected = MFCC(max_frequency=8000).fit_transform(paths)[0]
    np.testing.assert_array_equal(MFCC().fit_transform(paths)[0], expected)


def test_the_rate_does_not_show_in_ultrasonic_noise(tmp_path):
    noises = np.random.default_rng(0).normal(0, 0.1, (4, 38400))
    sounds = [
        (resample_poly(noise, 1, step), 192000 // step) for step in (2, 4) for noise in noises
    ]
    mfcc = MFCC()
    series = np.array(list(mfcc.fit_transform(written(tmp_path, sounds))))
    assert 16000 < mfcc.max_frequency_ < 24000
    np.testing.assert_allclose(series[:4], series[4:], atol=0.1)


def test_a_file_whose_rate_hides_the_ultrasound_is_named(tmp_path):
    rng = np.random.default_rng(0)
    paths = written(tmp_path, [at_some_rate(rng, 30e3), mixture(rng, 16000, 0.1, 0.1)])
    with pytest.warns(UserWarning, match=r"above 8000 Hz.*1\.wav has a rate of only 16000"):
        assert MFCC().fit(paths).max_frequency_ == 8000


def test_keeping_the_gain_moves_only_each_ranges_loudness(tmp_path):
    samples, rate = at_some_rate(np.random.default_rng(0), 30e3)
    paths = written(tmp_path, [(samples, rate), (samples / 2, rate)])
    loud, quiet = MFCC(keep_gain=True).fit_transform(paths)
    # Each of the 26 bands has 4 times the power, and the DCT is orthonormal.
    expected = np.isin(np.arange(13), [0, 8]) * np.sqrt(26) * np.log(4)
    np.testing.assert_allclose((loud - quiet).mean(axis=0), expected, atol=0.01)


def test_bands_may_be_given(tmp_path):
    paths = written(tmp_path, [at_some_rate(np.random.default_rng(0), 30e3)])
    edges = np.linspace(20e3, 40e3, 28)
    assert MFCC(band_edges=edges).fit(paths).band_edges_.tolist() == [edges.tolist()]
    with pytest.raises(ValueError, match="28 rising frequencies"):
        MFCC(band_edges=edges[::-1]).fit(paths)
    with pytest.raises(ValueError, match="not both"):
        MFCC(band_edges=edges, max_frequency=4000).fit(paths)
