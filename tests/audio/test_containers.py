"""A sound file is read whole, or refused."""

import io

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from fisherkernel.audio import load_sound

ID3V1 = b"TAG" + b"title".ljust(125, b"\0")
# Its content imitates the headers of frames, as a cover picture may.
ID3V2 = b"ID3\x03\0\0\0\0\x10\0" + (b"\xff\xfb\x90\x64".ljust(417, b"\0") * 5)[:2048]
APE = b"APETAGEX" + bytes(24)


def sound(rate=16000, channels=1):
    """Noise, then a tone that takes fewer bits, so that the first MP3 frame is a large one."""
    noise = np.random.default_rng(0).normal(0, 0.2, rate // 4)
    return np.outer(np.r_[noise, 0.3 * np.sin(np.arange(rate) / 16)], [1, 0.5][:channels])


def encoded(samples, format, rate=16000, **options):
    soundfile.write(stream := io.BytesIO(), samples, rate, format=format, **options)
    return stream.getvalue()


def without_xing(data):
    """As an encoder writes to a pipe. The next frame starts with the same two bytes."""
    mark = max(data.find(b"Xing", 0, 50), data.find(b"Info", 0, 50))
    assert mark > 0
    return data[data.index(data[:2], mark + 160) :]


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sounds")

    def load(data, suffix):
        (path := folder / f"a.{suffix}").write_bytes(data)
        return load_sound(path)[0]

    return load


@pytest.mark.parametrize(("rate", "channels"), [(11025, 1), (22050, 2), (44100, 1), (48000, 2)])
@pytest.mark.parametrize(("before", "after"), [(b"", b""), (ID3V2, APE + ID3V1)], ids=["", "tags"])
def test_an_mp3_is_read_to_its_end(loaded, rate, channels, before, after):
    data = encoded(sound(rate, channels), "MP3", rate)
    expected = soundfile.read(io.BytesIO(data), always_2d=True)[0]
    np.testing.assert_allclose(loaded(before + data + after, "mp3"), expected, atol=1e-6)
    # Without the Xing frame, the silence that the encoder added stays.
    samples = loaded(before + without_xing(data) + after, "mp3")
    np.testing.assert_allclose(samples[576 : 576 + len(expected)], expected, atol=1e-5)


def test_an_mp3_of_constant_bit_rate_is_read_as_libsndfile_reads_it(loaded):
    # Frames of silence: MPEG-1 layer III at 128 kbit/s and 48 kHz, in 384 bytes.
    data = b"\xff\xfb\x94\xc0".ljust(384, b"\0") * 20
    assert loaded(ID3V2 + data + ID3V1, "mp3").shape == (20 * 1152, 1)
    with pytest.raises(ValueError, match="cut off"):
        loaded(data[:-100], "mp3")
    with pytest.raises(ValueError, match="damaged at byte 3,840"):
        loaded(data[:3840] + b"\x55" * 500 + data[3840:], "mp3")


@pytest.mark.parametrize(
    ("format", "between"), [("MP3", ID3V1 + ID3V2), ("OGG", b""), ("FLAC", ID3V1)], ids=["", "", ""]
)
def test_joined_files_are_read_one_after_the_other(loaded, format, between):
    first, second = encoded(sound(), format), encoded(sound()[::-1], format)
    expected = np.concatenate([soundfile.read(io.BytesIO(data))[0] for data in (first, second)])
    np.testing.assert_allclose(loaded(first + between + second, format)[:, 0], expected, atol=1e-6)
    with pytest.raises(ValueError, match="different rates"):
        loaded(first + encoded(sound(), format, 32000), format)


@pytest.mark.parametrize("tag", [b"", ID3V1], ids=["", "tag"])
def test_a_streamed_flac_is_read(loaded, tag):
    whole = encoded(sound(), "FLAC")
    # STREAMINFO ends with the number of samples, in 36 bits, and a checksum.
    streamed = whole[:21] + bytes([whole[21] & 0xF0]) + bytes(20) + whole[42:]
    np.testing.assert_allclose(loaded(streamed + tag, "flac"), sound(), atol=1e-4)
    with pytest.raises(ValueError, match="cannot be read"):
        loaded(streamed[:-100], "flac")


@pytest.mark.parametrize("stated", [0, 4008, 0x7FFFFFFF, 0xFFFFFFFF])
@pytest.mark.parametrize(
    ("format", "chunk", "order"), [("WAV", b"data", "little"), ("AIFF", b"SSND", "big")]
)
def test_a_length_that_was_never_filled_in_is_not_believed(loaded, stated, format, chunk, order):
    data = encoded(sound(), format)
    at, size = data.index(chunk) + 4, stated.to_bytes(4, order)
    streamed = data[:4] + size + data[8:at] + size + data[at + 4 :]
    np.testing.assert_allclose(loaded(streamed, format), sound(), atol=1e-4)


@pytest.mark.parametrize(
    "ending", [b"LIST\0\x04\0\0" + b"x" * 1024, ID3V2, bytes(4000)], ids=["chunk", "tag", "zeros"]
)
def test_what_follows_the_samples_is_no_sound(loaded, ending):
    assert loaded(encoded(sound(), "WAV") + ending, "wav").shape == sound().shape


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.sampled_from(["WAV", "RF64", "AIFF", "FLAC", "OGG", "MP3"]), st.floats(0.01, 0.999))
def test_a_file_that_is_cut_anywhere_is_refused(loaded, format, fraction):
    data = encoded(sound(8000), format, 8000)
    with pytest.raises(ValueError, match="cannot be read as a sound"):
        loaded(data[: int(fraction * len(data))], format)
