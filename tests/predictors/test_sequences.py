"""Strands, motifs and mutagenesis."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fisherkernel as fk

SITE, OTHER = "TGACCTCAGG", "ATTGCGCTAC"
RESIDUES = "ACDEFGHIKLMNPQRSTVWY"


def flipped(text):
    return text[::-1].translate(str.maketrans("ACGTRYacgt", "TGCAYRtgca"))


def planted(sites, count, seed=0, letters="ACGT", length=50, flip=True):
    """`count` random sequences for each site, with a tenth of its letters drawn anew."""
    rng, sequences = np.random.default_rng(seed), []
    for site in np.repeat(sites, count):
        row, kept = rng.choice(list(letters), length), np.flatnonzero(rng.random(len(site)) < 0.9)
        row[rng.integers(length - len(site)) + kept] = np.array(list(site))[kept]
        text = "".join(row)
        sequences.append(flipped(text) if flip and rng.random() < 0.5 else text)
    return sequences, np.repeat([site or "none" for site in sites], count)


def small(**options):
    return fk.FisherClassifier(n_members=9, random_state=0, **options)


@pytest.fixture(scope="module")
def binding():
    return small().fit(*planted([SITE, ""], 150))


@pytest.fixture(scope="module")
def three():
    return small().fit(*planted([SITE, OTHER, ""], 120))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.text("ACGTacgtNRY", min_size=1, max_size=90))
def test_both_strands_get_one_decision(binding, text):
    assert binding.strands_ == "both"
    forward, backward = binding.decision_function([text, flipped(text)])
    assert forward == pytest.approx(backward, abs=1e-9)


def test_direction_is_kept_where_it_matters_unless_a_setting_says_otherwise():
    train, test = (planted([SITE, flipped(SITE)], 80, seed, flip=False) for seed in (0, 1))
    classifier = small().fit(*train)
    assert classifier.strands_ == "one"
    assert classifier.score(*test) > 0.85
    assert {(m.consensus, m.label) for m in classifier.motifs()[:2]} == {
        (site, site) for site in (SITE, flipped(SITE))
    }
    assert small(strands="both").fit(*train).score(*test) < 0.65
    assert small(strands="one").fit(*planted([SITE, ""], 20)).strands_ == "one"


@pytest.mark.parametrize(
    ("model", "letters"), [(None, RESIDUES), (None, "ACGU"), (fk.HMM(1), "ACGT")]
)
def test_strands_is_refused_where_it_would_do_nothing(model, letters):
    with pytest.raises(ValueError, match=r"strands='\w+' shapes the default ensemble for DNA"):
        fk.FisherClassifier(model, strands="both").fit(
            *planted(["AC", ""], 6, 0, letters, 50, False)
        )


def test_a_planted_motif_is_recovered(binding):
    motif = binding.motifs()[0]
    assert (motif.label, motif.letters) == (SITE, "ACGT")
    assert motif.consensus in (SITE, flipped(SITE))
    np.testing.assert_allclose(motif.matrix.sum(axis=1), 1)
    assert motif.matrix.max(axis=1).mean() == pytest.approx(0.925, abs=0.04)
    assert all(other.weight < motif.weight / 5 for other in binding.motifs()[1:])


def test_each_class_gets_its_own_motif(three):
    motifs = {m.label: {m.consensus, flipped(m.consensus)} for m in three.motifs()[:2]}
    assert motifs == {site: {site, flipped(site)} for site in (SITE, OTHER)}


def test_a_motif_of_proteins_is_recovered():
    classifier = small().fit(*planted(["WHEYCKDF", ""], 40, letters=RESIDUES, flip=False))
    assert classifier.motifs()[0].consensus == "WHEYCKDF"


@pytest.mark.parametrize("copies", [1, 4])
@pytest.mark.parametrize("seed", range(2))
def test_noise_has_no_motif_and_no_direction(seed, copies):
    sequences, _ = planted([""], 200 // copies, seed)
    classifier = small().fit(sequences * copies, np.arange(200) % 2)
    assert (classifier.motifs(), classifier.strands_) == ([], "both")


def test_longer_sequences_alone_make_no_motif():
    sequences = planted([""], 150, 0, length=200)[0] + planted([""], 150, 1, length=30)[0]
    assert small().fit(sequences, np.arange(300) < 150).motifs() == []


@pytest.mark.parametrize(("name", "target", "column"), [("binding", None, 0), ("three", OTHER, 0)])
def test_mutagenesis_equals_predicting_each_mutant(name, target, column, request):
    classifier = request.getfixturevalue(name)
    sequences = ["acg" + SITE + "NTT", OTHER + "GA"]
    for text, effects in zip(sequences, classifier.mutagenesis(sequences, target), strict=True):
        mutants = [text[:i] + base + text[i + 1 :] for i in range(len(text)) for base in "ACGT"]
        decisions = classifier.decision_function([text, *mutants]).reshape(len(mutants) + 1, -1)
        expected = (decisions[1:] - decisions[0])[:, column].reshape(-1, 4)
        np.testing.assert_allclose(effects, expected, atol=1e-9)


def test_mutagenesis_follows_the_target(binding):
    bound, other = (binding.mutagenesis([f"AAC{SITE}GTT"], t)[0] for t in (SITE, "none"))
    np.testing.assert_array_equal(bound, -other)
    assert 3 <= bound.min(axis=1).argmin() < 13
    with pytest.raises(ValueError, match="target must be one of"):
        binding.mutagenesis([SITE], "bound")
    with pytest.raises(ValueError, match=r"item 1 has the symbol '!' at position 2"):
        binding.mutagenesis([SITE, "AC!T"])


def test_mutagenesis_of_a_regression_on_proteins():
    sequences, labels = planted(["WHEYCKDF", ""], 10, letters=RESIDUES, length=20, flip=False)
    regressor = fk.FisherRegressor(n_members=5, random_state=0).fit(sequences, labels == "none")
    text = sequences[0]
    mutants = [text[:i] + one + text[i + 1 :] for i in range(20) for one in RESIDUES]
    expected = (regressor.predict(mutants) - regressor.predict([text])).reshape(20, 20)
    np.testing.assert_allclose(regressor.mutagenesis([text])[0], expected, atol=1e-9)


@pytest.mark.parametrize(("alphabet", "end"), [(RESIDUES + "-", "-"), ("CDEFHKLMNWY", "")])
def test_a_model_with_another_alphabet_is_fitted_without_motifs(alphabet, end):
    """One reads a gap, which no motif has. The other lacks residues that scrambling draws."""
    sequences, labels = planted(["WHEYCKDF", ""], 20, letters="CDEFHKLMNWY", length=10, flip=False)
    sequences[0] += end
    model = fk.HMM(2, alphabet=list(alphabet))
    classifier = fk.FisherClassifier(model, random_state=0).fit(sequences, labels)
    assert classifier.alphabet_.name == "protein"
    assert classifier.score(sequences, labels) > 0.9
    with pytest.raises(ValueError, match="no motifs"):
        classifier.motifs()


def test_series_have_no_motifs_and_no_mutants():
    series = np.random.default_rng(0).normal(size=(8, 30, 2))
    classifier = fk.FisherClassifier(fk.GMM(1), 0).fit(series, np.arange(8) % 2)
    with pytest.raises(ValueError, match="no motifs"):
        classifier.motifs()
    with pytest.raises(ValueError, match="needs a model of DNA"):
        classifier.mutagenesis(series)
