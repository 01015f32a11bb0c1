"""Sums over local alignments, libraries of profiles, and folds that respect homology."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp

import fisherkernel as fk
from fisherkernel.data.alphabet import Alphabet
from fisherkernel.data.collection import Listed
from fisherkernel.duplicates import homology
from fisherkernel.models.profile import hmmer
from fisherkernel.models.profile.alignment import alignment_scores, substitution_scores

RESIDUES = "ACDEFGHIKLMNPQRSTVWY"


def packed(*sequences):
    return Alphabet.named("protein").pack(Listed(list(sequences)))


def enumerated(first, second, beta):
    """An alignment is a choice of as many residues from each; every run left out is a gap."""
    table, scores = substitution_scores()[packed(first).values][:, packed(second).values], [0.0]
    for count in range(1, min(table.shape) + 1):
        for rows in combinations(range(len(first)), count):
            for columns in combinations(range(len(second)), count):
                gaps = [b - a - 1 for side in (rows, columns) for a, b in pairwise(side)]
                scores.append(table[rows, columns].sum() - sum(10 + gap for gap in gaps if gap))
    return logsumexp(beta * np.array(scores))


def in_log_space(first, second, beta):
    table = beta * substitution_scores()[packed(first).values][:, packed(second).values]
    m = x = y = np.full(len(second) + 1, -np.inf)
    total, steps = 0.0, beta * np.arange(len(second) + 1)
    for row in table:
        before = np.logaddexp.reduce([np.zeros(len(m)), m, x, y])
        m, x = np.r_[-np.inf, row + before[:-1]], np.logaddexp(m - 11 * beta, x - beta)
        opened = np.logaddexp.accumulate(np.logaddexp(m, x) + steps) - steps
        y, total = np.r_[-np.inf, opened[:-1] - 11 * beta], np.logaddexp(total, logsumexp(m))
    return total


def families(n_families, size, seed=0, kept=0.6):
    rng = np.random.default_rng(seed)
    ancestors = rng.choice(list(RESIDUES), (n_families, 1, 80))
    shape = n_families, size, 80
    rows = np.where(rng.random(shape) < kept, ancestors, rng.choice(list(RESIDUES), shape))
    return ["".join(row) for row in rows.reshape(-1, 80)], np.arange(n_families).repeat(size)


short = st.lists(st.text(RESIDUES + "XB", min_size=1, max_size=5), min_size=1, max_size=3)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(short, short)
def test_the_sum_is_that_over_every_alignment(queries, subjects):
    expected = [[enumerated(q, s, 0.35) for s in subjects] for q in queries]
    found = alignment_scores(packed(*queries), packed(*subjects), 0.35)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_close_homologues_do_not_overflow():
    members = families(6, 3, kept=0.9)[0]
    long = "".join(members[::3]) + "W" * 100
    sequences = [*members, long, long[240:] + long[:240]]
    found = alignment_scores(packed(*sequences), packed(*sequences), 0.7)
    assert found.max() > 2000
    for row, column in [(0, 1), (0, 5), (17, 18), (18, 18), (18, 19), (19, 18)]:
        expected = in_log_space(sequences[row], sequences[column], 0.7)
        assert found[row, column] == pytest.approx(expected, rel=1e-6)


def test_the_matrix_is_the_one_that_hmmer_has():
    logs = np.log(hmmer.substitutions("protein").emissions / hmmer.background("protein"))
    theirs, ours = (m - m[:, :1] for m in (logs, substitution_scores()[:20, :20]))
    np.testing.assert_allclose(theirs / theirs[0, 1] * ours[0, 1], ours, atol=1e-3)


@pytest.mark.parametrize("all_pairs", [0, 10**6])
def test_folds_keep_families_together(all_pairs, monkeypatch):
    monkeypatch.setattr(homology, "_ALL_PAIRS", all_pairs)
    sequences, family = families(24, 5, kept=0.8)
    for train, test in (folds := fk.CopyKFold()).split(sequences, family % 2):
        assert not set(family[train]) & set(family[test])
    # One sequence in a hundred is joined to an unrelated one.
    assert 22 <= folds.n_clusters_ <= 24
    assert not folds.parted_
    train, test = next(fk.CopyKFold(homology=False).split(sequences, family % 2))
    assert set(family[train]) & set(family[test])


def test_a_class_that_is_one_family_is_parted_and_says_so():
    sequences, family = families(2, 15)
    for train, _ in (folds := fk.CopyKFold()).split(sequences, family):
        assert set(family[train]) == {0, 1}
    assert folds.parted_


def test_unrelated_proteins_are_not_joined():
    assert len(homology.related_pairs(Listed(families(60, 1)[0]))) == 0


def test_a_library_gives_each_profiles_log_odds_and_scores():
    sequences, family = families(3, 8)
    profiles = [fk.ProfileHMM.from_sequence(seed) for seed in sequences[::8]]
    expected = np.transpose([profile.log_likelihood(sequences) for profile in profiles])
    np.testing.assert_allclose(fk.ProfileLibrary(profiles).fit_transform(sequences), expected)
    library = fk.ProfileLibrary(profiles, scores=True)
    features = library.fit_transform(sequences)
    vectors = fk.FisherVector(profiles[2], blocks=["emissions"], power=0.5).fit_transform(sequences)
    np.testing.assert_allclose(features[:, :3], expected)
    np.testing.assert_allclose(features[:, -1600:], vectors * expected[:, 2].std(), atol=1e-9)
    assert len(set(library.get_feature_names_out())) == features.shape[1]
    classifier = fk.FisherClassifier(profiles).fit(sequences[::2], family[::2])
    assert classifier.score(sequences[1::2], family[1::2]) == 1


def test_a_library_refuses_what_it_cannot_use():
    protein, dna = map(fk.ProfileHMM.from_sequence, ["MKVLAWHECDF", "ACGTTGCAAC"])
    for profiles, message in [
        ([], "must be"),
        ([fk.HMM()], "must be"),
        ([protein, dna], "one alph"),
    ]:
        with pytest.raises(ValueError, match=message):
            fk.ProfileLibrary(profiles).fit(["MKVLAW"])
