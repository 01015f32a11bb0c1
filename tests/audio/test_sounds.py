import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.fft import dct
from scipy.signal import ShortTimeFFT, get_window

import fisherkernel as fk
from fisherkernel.audio import MFCC, load_sound
from fisherkernel.io import read


def chirp(rate, start=400, slope=900, seconds=0.4):
    t = np.arange(int(rate * seconds)) / rate
    return 0.3 * np.sin(2 * np.pi * (start + slope * t) * t)


def written(path, samples, rate=8000, **options):
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, samples, rate, **options)
    return path


def test_mfccs_match_a_plain_computation_from_scipys_spectrogram(tmp_path):
    samples = np.random.default_rng(0).normal(0, 0.1, 2000).astype(np.float32)
    path = written(tmp_path / "a.wav", samples, subtype="FLOAT")
    window = get_window("hann", 200)
    stft = ShortTimeFFT(window, 80, 8000, mfft=400)
    power = stft.spectrogram(samples - samples.mean(), p0=0, p1=23, k_offset=100).T
    edges = 700 * (10 ** (np.linspace(0, 2595 * np.log10(1 + 4000 / 700), 28) / 2595) - 1)
    rising = (stft.f[:, None] - edges[:-2]) / np.diff(edges)[:-1]
    falling = (edges[2:] - stft.f[:, None]) / np.diff(edges)[1:]
    bands = power @ np.clip(np.minimum(rising, falling), 0, None)
    expected = dct(np.log(bands / bands.max() + 1e-5), norm="ortho")[:, :13]
    np.testing.assert_allclose(MFCC().fit_transform([path])[0], expected, atol=1e-4)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    st.sampled_from([11025, 16000, 44100, 48000]),
    st.sampled_from([[1], [0.1], [1, 1], [1, -1], [0, 1, 0]]),
    st.sampled_from(["wav", "flac"]),
)
def test_rate_gain_and_channels_change_little(tmp_path_factory, rate, mix, suffix):
    folder = tmp_path_factory.mktemp("sounds")
    plain = written(folder / "a.wav", chirp(8000))
    other = written(folder / f"b.{suffix}", np.outer(chirp(rate), mix), rate)
    mfcc = MFCC().fit([other, plain])
    first, second = mfcc.transform([plain, other])
    assert mfcc.max_frequency_ == 4000
    np.testing.assert_allclose(second, first, atol=0.01 * np.abs(first).max())


@pytest.mark.parametrize("suffix", ["wav", "flac", "ogg", "aiff"])
@pytest.mark.parametrize("damage", [lambda b: b[: len(b) * 3 // 4], lambda b: b[:9], lambda b: b""])
def test_a_broken_file_is_named(tmp_path, suffix, damage):
    noise = np.random.default_rng(0).normal(0, 0.1, (4, 40000))
    paths = [written(tmp_path / f"{n}.{suffix}", values) for n, values in enumerate(noise)]
    assert load_sound(paths[2])[0].shape == (40000, 1)
    paths[2].write_bytes(damage(paths[2].read_bytes()))
    with pytest.raises(ValueError, match=rf"item 2 \(.*2\.{suffix}\) cannot be read as a sound"):
        fk.FisherClassifier(n_members=2).fit(paths, [0, 0, 1, 1])


def test_silence_and_a_click_give_finite_series_and_a_low_rate_warns(tmp_path):
    paths = [written(tmp_path / f"{n}.wav", np.zeros(n), 16000) for n in (1, 900)]
    mfcc = MFCC().fit(paths)
    assert [np.isfinite(values).all() for values in mfcc.transform(paths)] == [True, True]
    with pytest.warns(UserWarning, match="8000 Hz lack"):
        mfcc.transform([written(tmp_path / "low.wav", chirp(8000))])[0]


def test_folders_of_sounds_are_classified_and_each_file_is_read_once(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    for n in range(16):
        rate, slope = [8000, 22050][n // 2 % 2], [-500, 500][n % 2]
        samples = chirp(rate, rng.uniform(980, 1020), slope)
        name = f"{['down', 'up'][n % 2]}/{n}.{['wav', 'ogg', 'flac'][n % 3]}"
        written(tmp_path / name, samples + rng.normal(0, 0.01, len(samples)), rate)
    data = read(tmp_path)
    assert (data.kind, sorted(set(data.labels))) == ("sound", ["down", "up"])
    for model in (fk.HMM(3, topology="left-right"), None):
        settings = {} if model else {"n_members": 9}
        classifier = fk.FisherClassifier(model, 0, **settings)
        classifier.fit(list(map(str, data.items[::2])), data.labels[::2])
        assert classifier.kind_ == "sound"
        assert classifier.score(data.items[1::2], data.labels[1::2]) == 1
    fk.save(classifier, tmp_path / "m.fk")
    reads = []
    monkeypatch.setattr(
        "fisherkernel.audio.mfcc.load_sound", lambda p: reads.append(p) or load_sound(p)
    )
    found = fk.load(tmp_path / "m.fk").decision_function(data.items)
    # The first file also tells the type of number.
    assert reads == [data.items[0], *data.items]
    np.testing.assert_allclose(found, classifier.decision_function(data.items))
    (one,) = classifier.explain(data.items[:1])
    assert one.steps.sum() == pytest.approx(one.decision - one.baseline)
    assert (len(one.steps), one.channels) == (38, {})
