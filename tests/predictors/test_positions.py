"""The positional model, on spectra and on mutational scans."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm, spearmanr
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import roc_auc_score

import fisherkernel as fk
from fisherkernel.data.alphabet import Alphabet
from fisherkernel.data.collection import Listed
from fisherkernel.data.scans import GAP, Scan, aligned
from fisherkernel.encoders.positions import PositionalVector
from fisherkernel.views.positions import Derivatives

LETTERS, PROTEIN = "ACDEFGHIKLMNPQRSTVWY", Alphabet.named("protein")
WILD = "".join(np.random.default_rng(0).choice(list(LETTERS), 60))


def spectra(count, seed, length=150):
    rng, axis = np.random.default_rng(seed), np.linspace(0, 1, length)
    bands = np.exp(-0.5 * ((axis - np.array([[0.3], [0.37], [0.45], [0.7]])) / 0.04) ** 2)
    amounts = rng.uniform(0.5, 1.5, (count, 4))
    baselines = rng.normal(size=(count, 2)) @ [np.ones(length), axis]
    clean = amounts * [1, 0.1, 1, 1] @ bands + baselines
    return clean + rng.normal(0, 0.002, clean.shape), amounts[:, 1]


def blocks_of(predictor):
    return set(predictor.ensemble_.column_layout()[0])


def test_the_vector_is_the_whitened_score_of_a_gaussian_for_each_position(rng):
    items = rng.normal(size=(30, 5, 2)) * rng.uniform(1, 3, (5, 2))
    features = PositionalVector(1e-12).fit_transform(items).reshape(items.shape)
    means, deviations = items.mean(axis=0), items.std(axis=0)
    above, below = (norm.logpdf(items, means + step, deviations) for step in (1e-5, -1e-5))
    np.testing.assert_allclose(features, (above - below) / 2e-5 * deviations, atol=1e-6)


def test_an_item_far_from_all_others_gets_a_vector_of_bounded_length(rng):
    encoder = PositionalVector().fit(items := rng.normal(size=(30, 20, 1)))
    usual = np.sqrt(np.mean(np.sum(encoder.transform(items) ** 2, axis=1)))
    assert np.linalg.norm(encoder.transform(1e6 * items[:1])) == pytest.approx(3 * usual)


@given(st.integers(1, 40), st.integers(2, 25))
def test_a_constant_series_of_any_length_has_its_level_and_no_derivatives(length, n_positions):
    view = Derivatives(n_positions, time_axis="first")
    (viewed,) = view.fit_transform([np.full(length, 1e8 + 0.5)])
    np.testing.assert_array_equal(viewed, np.tile([1e8 + 0.5, 0, 0], (n_positions, 1)))
    assert view.fold_steps(np.ones(n_positions), length).sum() == pytest.approx(n_positions)


def test_a_weak_band_under_a_baseline_is_found_and_explained():
    (train, y), (test, truth) = spectra(50, 0), spectra(100, 1)
    regressor = fk.FisherRegressor(random_state=0).fit(train, y)
    assert regressor.score(test, truth) > 0.95
    assert fk.FisherRegressor(n_members=99, random_state=0).fit(train, y).score(test, truth) < 0.7
    (why,) = regressor.explain(test[:1])
    assert why.baseline + why.steps.sum() == pytest.approx(regressor.predict(test[:1])[0])
    rescaled = fk.FisherRegressor(random_state=0).fit(1e-6 * train + 5, y)
    np.testing.assert_allclose(
        rescaled.predict(1e-6 * test + 5), regressor.predict(test), atol=0.01
    )


@pytest.mark.parametrize("allow_nan", [False, True])
def test_a_spectrum_of_another_length_is_never_stretched_out_of_place(allow_nan):
    (train, y), (test, truth) = spectra(50, 0), spectra(100, 1)
    train[7, -3:] = np.nan
    regressor = fk.FisherRegressor(allow_nan=allow_nan, random_state=0).fit(train, y)
    with pytest.warns(UserWarning, match="has 160 steps, but .* series of 150"):
        assert regressor.score(np.pad(test, [(0, 0), (10, 0)], "edge"), truth) > -0.2
    if allow_nan:
        test[:, -2:] = np.nan
        assert regressor.score(test, truth) > 0.9
        (why,) = regressor.explain(test[:1])
        assert why.baseline + why.steps.sum() == pytest.approx(regressor.predict(test[:1])[0])


def test_series_that_differ_in_length_are_stretched_to_one(rng):
    items, y = zip(*(spectra(1, seed, rng.integers(900, 1200)) for seed in range(120)), strict=True)
    items, y = [item[0] for item in items], np.ravel(y)
    regressor = fk.FisherRegressor(random_state=0).fit(items[:70], y[:70])
    assert regressor.score(items[70:], y[70:]) > 0.9


@pytest.mark.filterwarnings("error")
def test_a_table_on_other_wavelengths_is_called_out():
    values, y = spectra(20, 0)
    table = pd.DataFrame(values, columns=range(1100, 1400, 2)).assign(label=y > 1)
    layout = fk.io.read(table).layout
    assert len(fk.io.read(table.iloc[:, ::-1], layout=layout).items) == 20
    shifted = table.set_axis([*range(1110, 1410, 2), "label"], axis=1)
    with pytest.warns(UserWarning, match="from 1110 to 1408, but from 1100 to 1398 in training"):
        fk.io.read(shifted, layout=layout)


def test_spectra_may_have_gaps_and_a_constant_channel(rng):
    values, y = spectra(160, 0)
    values[:, 1:-1][rng.random((160, 148)) < 0.01] = np.nan
    items = np.dstack([values, np.full_like(values, 0.1)])
    regressor = fk.FisherRegressor(allow_nan=True, random_state=0).fit(items[:80], y[:80])
    assert regressor.score(items[80:], y[80:]) > 0.7


def test_shapes_that_move_about_do_not_keep_the_member(rng):
    y = np.arange(60) % 2
    waves = np.sin(np.outer(0.5 + 0.2 * y, np.arange(100)) + rng.uniform(0, 7, (60, 1)))
    noisy = waves + rng.normal(0, 0.5, waves.shape)
    assert "positions" not in blocks_of(fk.FisherClassifier(random_state=0).fit(noisy, y))


def scan_of(wild, letters, count, seed, n_changes=1):
    """Mutants, and a fitness that adds up an effect of each position and of each new letter."""
    effects, rng = np.random.default_rng(7), np.random.default_rng(seed)
    by_position, by_letter = effects.normal(size=len(wild)), effects.normal(0, 0.5, len(letters))
    mutants, fitness = [], np.zeros(count)
    for index in range(count):
        sequence = list(wild)
        for position in rng.choice(len(wild), n_changes, replace=False):
            sequence[position] = rng.choice([new for new in letters if new != wild[position]])
            fitness[index] += by_position[position] + by_letter[letters.index(sequence[position])]
        mutants.append("".join(sequence))
    return mutants, fitness


PROFILE = fk.ProfileHMM.from_sequence(WILD)
MODELS = {
    "none": None,
    "frozen": PROFILE,
    "wrapped": FrozenEstimator(PROFILE),
    "unfitted": fk.ProfileHMM(max_iter=0),
    "library": [PROFILE],
}


@pytest.mark.parametrize("name", MODELS)
def test_a_scan_is_learned_from_single_mutants_and_adds_up_for_double_ones(name):
    regressor = fk.FisherRegressor(MODELS[name], 0).fit(*scan_of(WILD, LETTERS, 300, 0))
    assert {"positions", "log-odds"} <= blocks_of(regressor)
    assert regressor.score(*scan_of(WILD, LETTERS, 100, 1)) > 0.9
    doubles, fitness = scan_of(WILD, LETTERS, 100, 2, n_changes=2)
    assert spearmanr(regressor.predict(doubles), fitness).statistic > 0.9


def test_mutagenesis_explanations_and_indels_of_a_scan():
    mutants, fitness = scan_of(WILD, LETTERS, 300, 0)
    regressor = fk.FisherRegressor(random_state=0).fit(mutants, fitness)
    strongest = mutants[np.abs(fitness - fitness.mean()).argmax()]
    position = next(at for at in range(60) if strongest[at] != WILD[at])
    (effects,), (why,) = regressor.mutagenesis([WILD]), regressor.explain([strongest])
    wild, mutant, lower = regressor.predict([WILD, strongest, strongest.lower()])
    assert effects[position, LETTERS.index(strongest[position])] == pytest.approx(mutant - wild)
    assert np.abs(why.steps).argmax() == position and lower == mutant
    others = [WILD[:20] + WILD[21:], WILD[:20] + "W" + WILD[20:], WILD[:9], "MKV" * 50]
    assert np.abs(regressor.predict(others)).max() < 2 * np.abs(fitness).max()
    assert [len(why.steps) for why in regressor.explain(others)] == list(map(len, others))


def test_unlabelled_homologues_leave_a_scan_a_scan():
    homologues = [mutant[3:] for mutant in scan_of(WILD, LETTERS, 80, 3, n_changes=25)[0]]
    regressor = fk.FisherRegressor().fit(*scan_of(WILD, LETTERS, 300, 0), unlabeled=homologues)
    assert regressor.score(*scan_of(WILD, LETTERS, 100, 1)) > 0.9


def test_stop_codons_and_deletions_are_changes_of_their_own():
    mutants, fitness = scan_of(WILD, LETTERS, 200, 0)
    stops, deletions = ([WILD[:at] + new + WILD[at + 1 :] for at in range(60)] for new in ("X", ""))
    items = [*mutants, *stops[::2], *deletions[::2], WILD]
    regressor = fk.FisherRegressor(random_state=0).fit(
        items, np.r_[fitness, [-6] * 30, [-3] * 30, 0]
    )
    assert abs(regressor.predict([WILD])[0]) < 1
    assert regressor.predict(stops[1::2]).mean() == pytest.approx(-6, abs=0.5)
    assert regressor.predict(deletions[1::2]).mean() == pytest.approx(-3, abs=0.7)
    assert "mutational scan" in str(fk.evaluate(items, np.arange(261) % 2))


def test_a_scan_of_dna_is_read_on_either_strand():
    wild = "".join(np.random.default_rng(1).choice(list("ACGT"), 80))
    (mutants, fitness), (new, truth) = (scan_of(wild, "ACGT", 250, seed, 3) for seed in (0, 1))
    regressor = fk.FisherRegressor(n_members=12, strands="both", random_state=0)
    predictions = regressor.fit(mutants, fitness).predict(new)
    assert spearmanr(predictions, truth).statistic > 0.85
    reverse = [sequence[::-1].translate(str.maketrans("ACGT", "TGCA")) for sequence in new]
    np.testing.assert_allclose(regressor.predict(reverse), predictions, atol=1e-6)


def test_a_scan_with_labels_of_noise_is_at_chance(rng):
    mutants = scan_of(WILD, LETTERS, 900, 0, n_changes=2)[0]
    labels = rng.integers(2, size=900)
    classifier = fk.FisherClassifier(PROFILE).fit(mutants[:200], labels[:200])
    assert (
        abs(roc_auc_score(labels[200:], classifier.decision_function(mutants[200:])) - 0.5) < 0.07
    )


def test_a_profile_has_its_log_odds_beside_it_for_any_sequences(rng):
    unrelated = ["".join(rng.choice(list(LETTERS), 60)) for _ in range(20)]
    assert Scan.of(Listed(unrelated), PROTEIN) is None
    regressor = fk.FisherRegressor(PROFILE).fit(unrelated, rng.normal(size=20))
    assert "positions" not in blocks_of(regressor)
    last = regressor.encode(unrelated)[:, -1]
    assert spearmanr(last, PROFILE.log_likelihood(unrelated)).statistic == pytest.approx(1)


@given(st.integers(0, 50), st.integers(1, 10), st.booleans())
def test_an_indel_leaves_the_other_positions_in_place(start, size, is_deletion):
    rest = WILD[start + size :] if is_deletion else "W" * size + WILD[start:]
    consensus = PROTEIN.pack(Listed([WILD])).values
    (row,) = aligned(PROTEIN.pack(Listed([WILD[:start] + rest])), consensus)
    gaps = np.flatnonzero(row == GAP)
    assert len(gaps) == (size if is_deletion else 1) and abs(gaps[0] - start) <= 3
    assert (np.delete(row, gaps) == np.delete(consensus, gaps)).all()


def changed_positions(mutants):
    return {at for mutant in mutants for at in range(60) if mutant[at] != WILD[at]}


@pytest.mark.filterwarnings("error")
def test_folds_keep_each_position_s_mutants_together_and_say_so():
    mutants, fitness = scan_of(WILD, LETTERS, 400, 0)
    mutants = np.array([*mutants, WILD], object)
    splits = list(fk.CopyKFold().split(mutants))
    for train, test in splits:
        assert changed_positions(mutants[train]).isdisjoint(changed_positions(mutants[test]))
        assert len(train) + len(test) == 401 and 50 < len(test) < 110
    by_position, at_random = (fk.evaluate(mutants[:-1], fitness, homology=h) for h in (True, False))
    assert "mutational scan, with the mutants of each of 60 positions" in str(by_position)
    assert by_position.measures["r2"] < 0.4 < 0.9 < at_random.measures["r2"]
    assert "scan" not in str(at_random)


def test_close_relatives_stay_in_one_fold(rng):
    founders = scan_of(WILD, LETTERS, 30, 0, n_changes=3)[0]
    items = [m for seed, f in enumerate(founders) for m in scan_of(f, LETTERS, 6, seed)[0]]
    clades, splitter = np.arange(180) // 6, fk.CopyKFold()
    n_split = sum(
        len(set(clades[train]) & set(clades[test])) for train, test in splitter.split(items)
    )
    # A relative may have lost the change that marks its clade.
    assert splitter.n_positions_ and n_split < 12


def test_multiple_mutants_are_declared_and_too_few_positions_make_no_folds_of_their_own():
    doubles = scan_of(WILD, LETTERS, 100, 0, n_changes=2)
    assert re.search(r"\d\d mutants are tested on a position that", str(fk.evaluate(*doubles)))
    splitter = fk.CopyKFold()
    assert len(list(splitter.split([a + b + WILD[2:] for a in LETTERS for b in "ADKLP"]))) == 5
    assert splitter.n_positions_ is None
