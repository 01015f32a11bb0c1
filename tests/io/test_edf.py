import edfio
import numpy as np
import pytest

from fisherkernel.io import read

SAMPLES = np.random.default_rng(0).normal(size=(3, 400))


def written(path, unit="uV", rate=100):
    is_bdf = path.suffix.lower() == ".bdf"
    file, signal = (edfio.Bdf, edfio.BdfSignal) if is_bdf else (edfio.Edf, edfio.EdfSignal)
    signals = [
        signal(SAMPLES[0], rate, label="EEG T3", physical_dimension=unit),
        signal(SAMPLES[1], rate, label="ECG"),
        signal(SAMPLES[2, :40], rate / 10, label="SpO2"),
    ]
    if is_bdf:
        signals.append(signal(np.arange(400.0) // 200, rate, label="Status"))
    path.parent.mkdir(exist_ok=True)
    file(signals, annotations=[edfio.EdfAnnotation(1, None, "blink")]).write(path)
    return path


@pytest.mark.parametrize("name", ["a.edf", "A.BDF"])
def test_a_slower_channel_holds_its_values_at_the_highest_rate(tmp_path, name):
    data = read(written(tmp_path / name))
    assert data.columns == ["EEG T3", "ECG", "SpO2"]
    expected = np.c_[SAMPLES[:2].T, SAMPLES[2, :40].repeat(10)]
    np.testing.assert_allclose(data.items[0], expected, atol=1e-3)
    assert "100 Hz; held from 10 Hz: SpO2" in repr(data)
    assert ("Status (triggers)" in data.layout.skipped) == name.endswith("BDF")
    slow = read(tmp_path / name, columns="spo2")
    np.testing.assert_allclose(slow.items[0][:, 0], SAMPLES[2, :40], atol=1e-3)
    assert len(read(tmp_path / name, layout=slow.layout).items[0]) == 40


def test_class_folders_are_cut_into_windows_with_their_times(tmp_path):
    for label in ("rest", "task"):
        written(tmp_path / label / "1.edf")
    data = read(tmp_path, window=200)
    assert data.labels.tolist() == ["rest", "rest", "task", "task"]
    assert data.timeline["end"][:2] == ["1.99", "3.99"]


def test_another_unit_is_refused_and_another_rate_gets_a_warning(tmp_path):
    layout = read(written(tmp_path / "a.edf")).layout
    with pytest.warns(UserWarning, match="are 0.02 apart"):
        read(written(tmp_path / "b.edf", rate=50), layout=layout)
    with pytest.raises(ValueError, match="'EEG T3' is in 'mv', but was in 'uv'"):
        read(written(tmp_path / "b.edf", unit="mV"), layout=layout)
    with pytest.raises(ValueError, match=r"b\.edf has EEG T3 in 'mv', but a\.edf in 'uv'"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content: content[:-100], "truncated or damaged"),
        (lambda content: content[:300], "truncated or damaged"),
        (lambda content: b"", "does not start as an EDF file"),
        (lambda content: b"\xff" + content[1:], "does not start as an EDF file"),
        (lambda content: content.replace(b"+2\x14\x14", b"+7\x14\x14"), "discontinuous"),
    ],
)
def test_a_faulty_file_is_named(tmp_path, change, message):
    path = written(tmp_path / "a.edf")
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(ValueError, match=rf"a\.edf: .*{message}"):
        read(path)
