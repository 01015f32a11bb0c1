"""Items of one source never lie on both sides of a fold, and others are not joined."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sources import (
    HIS_TAG,
    PROTEIN,
    RELATED,
    SLIDING,
    UNRELATED,
    binary,
    copies,
    drawn,
    jittered,
    kind_of,
    letters,
    mutated,
    smooth,
    standardised,
    tone,
    windows,
)

from fisherkernel import CopyKFold
from fisherkernel.data.containers import as_items
from fisherkernel.duplicates import fingerprints as prints
from fisherkernel.duplicates.grouping import find_groups

SEEDS = st.integers(0, 1000)


def require_sources_kept(items, sources, kind="auto"):
    """No leak at all. Chance may join one pair of sources."""
    splitter = CopyKFold(kind=kind)
    for train, test in splitter.split(items, sources % 2):
        assert not set(sources[train]) & set(sources[test])
    assert len(set(splitter.groups_)) >= len(set(sources)) - 1


def n_groups(items, kind="auto"):
    splitter = CopyKFold(kind=kind)
    next(splitter.split(items, np.arange(len(items)) % 2))
    return len(set(splitter.groups_))


@pytest.mark.parametrize("name", RELATED)
@settings(max_examples=3)
@given(seed=SEEDS)
def test_a_source_stays_in_one_fold(name, seed):
    require_sources_kept(*drawn(RELATED[name], 12, seed), kind_of(name))


@pytest.mark.parametrize("name", SLIDING)
@settings(max_examples=3)
@given(seed=SEEDS)
def test_windows_in_order_need_less_evidence(name, seed):
    require_sources_kept(*drawn(SLIDING[name], 12, seed, shuffle=False))


@pytest.mark.parametrize("name", UNRELATED)
@settings(max_examples=3)
@given(seed=SEEDS)
def test_independent_items_stay_apart(name, seed):
    items, _ = drawn(lambda rng: [UNRELATED[name](rng)], 80, seed)
    assert n_groups(items, kind_of(name)) >= 77


@given(
    width=st.integers(16, 200),
    overlap=st.floats(0.5, 0.95),
    smoothness=st.floats(0.1, 8),
    n_channels=st.sampled_from([1, 2, 12]),
    prepare=st.sampled_from([np.asarray, np.float32, standardised]),
    seed=SEEDS,
)
def test_any_windows_stay_together(width, overlap, smoothness, n_channels, prepare, seed):
    def cut(rng):
        recording = smooth(rng, (3 * width, n_channels), smoothness)
        return list(map(prepare, windows(recording, width, max(int(width * (1 - overlap)), 1))))

    require_sources_kept(*drawn(cut, 10, seed), "series")


@pytest.mark.parametrize("noise", [0.003, 0.03, 0.3])
def test_noisy_tones_of_one_pitch_are_separate_sounds(noise, rng, tmp_path):
    soundfile = pytest.importorskip("soundfile")
    paths = [tmp_path / f"{n}.wav" for n in range(8)]
    for n, path in enumerate(paths):
        samples = np.sin(np.arange(3000) * (0.31, 0.74)[n % 2]) + noise * rng.normal(size=3000)
        soundfile.write(path, samples / 3, 8000)
    assert n_groups(paths) == 8


def test_clips_of_one_sound_stay_together(tmp_path):
    soundfile = pytest.importorskip("soundfile")
    clips, sources = drawn(lambda rng: windows(smooth(rng, 7000, 3) / 2, 3000, 1900), 10, 0)
    paths = [tmp_path / f"{n}.wav" for n in range(len(clips))]
    for path, clip in zip(paths, clips, strict=True):
        soundfile.write(path, clip, 8000)
    require_sources_kept(paths, sources)


def test_hundreds_of_copies_are_one_group():
    def jitter(rng):
        return copies(rng.normal(size=40), lambda x: jittered(rng, x, 0.15), 250)

    require_sources_kept(*drawn(jitter, 10, 0))


@pytest.mark.parametrize("seed", range(3))
def test_replicates_of_smooth_spectra_are_found(seed):
    rng, sources = np.random.default_rng(seed), np.arange(30) // 3
    peaks = np.exp(-(((np.linspace(0, 1, 200) - np.linspace(0.1, 0.9, 6)[:, None]) / 0.05) ** 2))
    amounts = 20 + rng.normal(size=(10, 6))[sources] + 0.07 * rng.normal(size=(30, 6))
    require_sources_kept(list(amounts @ peaks), sources)


def test_a_few_tight_modes_are_no_groups_without_classes(rng):
    items = rng.normal(size=(2, 60))[np.arange(200) % 2] + 0.02 * rng.normal(size=(200, 60))
    splitter = CopyKFold()
    with pytest.warns(UserWarning, match="both sides of the folds"):
        next(splitter.split(items))
    assert len(set(splitter.groups_)) == 200
    assert splitter.unlinked_


def test_a_class_of_a_few_oversampled_items_is_as_many_groups(rng):
    sources = np.arange(240) % 6
    items = rng.normal(size=(6, 60))[sources] + 0.02 * rng.normal(size=(240, 60))
    for train, test in CopyKFold().split(items, sources % 2):
        assert not set(sources[train]) & set(sources[test])
    with pytest.raises(ValueError, match="number of groups is 4"):
        next(CopyKFold().split(items[sources < 4], sources[sources < 4] % 2))


def test_pictures_with_their_class_s_background_are_not_a_chain(rng):
    pictures = rng.random((2, 40, 40, 1))[np.arange(16) % 2]
    pictures[:, :20] = rng.random((16, 20, 40, 1))
    assert n_groups(pictures, "images") == 16


def test_a_tag_neither_joins_proteins_nor_hides_their_families():
    def family(rng):
        parent = letters(rng, 120, PROTEIN)
        return copies(parent, lambda s: HIS_TAG + mutated(rng, s, 0.3, 0.01, PROTEIN) + "HHHHHH", 3)

    require_sources_kept(*drawn(family, 15, 0))


@pytest.mark.parametrize("length", [1, 2, 3, 5])
@pytest.mark.parametrize("value", [0.0, np.nan, 1e300, 1e-300])
def test_degenerate_series_are_grouped_without_complaint(length, value, rng):
    items = [np.full(length, value), np.full(length, value), *rng.normal(size=(6, length))]
    groups, _ = find_groups(prints.of_series(as_items(items)), np.zeros(8, int), None)
    assert groups[0] == groups[1]


def test_the_groups_do_not_depend_on_the_chunks(monkeypatch):
    def ragged(rng):
        recording = np.r_[binary(rng, 200, 0.5), tone(rng, 1200, 9, 1)]
        return [recording[at : at + rng.choice([150, 1100])] for at in (0, 60, 120)]

    items, sources = drawn(ragged, 10, 0)
    whole = find_groups(prints.of_series(as_items(items)), sources % 2, None)[0]
    monkeypatch.setattr(prints, "_CHUNK", prints.ChunkSize(500, 3))
    in_chunks = find_groups(prints.of_series(as_items(items)), sources % 2, None)[0]
    np.testing.assert_array_equal(whole, in_chunks)
