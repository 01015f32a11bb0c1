import gzip
import io
import tracemalloc
from itertools import product

import numpy as np
import pyhmmer
import pytest
from helpers import finite_differences, relative_error, strings
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from fisherkernel import FisherClassifier, FisherVector, PerClass, ProfileHMM, roc50
from fisherkernel.data.batch import running_total
from fisherkernel.models.profile import hmmer
from fisherkernel.models.profile.tilted import TiltedProfile
from fisherkernel.models.scorer import Scorer
from fisherkernel.recursions.profile import scaled as profile
from fisherkernel.recursions.profile.log_space import log_space_counts
from fisherkernel.testing import check_model

AMINO = "ACDEFGHIKLMNPQRSTVWY"
ALIGNED = ["MKV-LAWHECDFGN", "MKVQLSWHDC--GN", "MRV-LAWYECEFGQ", "MKI-L-WHECDYGN"]


def mutated(sequence, rng, rate=0.3):
    choices = (rng.choice([*AMINO, "", "", "GS"]) if rng.random() < rate else r for r in sequence)
    return "".join(choices)


def tiny(mode, seed=0, consensus="ACG"):
    """A DNA profile with arbitrary probabilities."""
    model, rng = ProfileHMM.from_sequence(consensus, mode=mode), np.random.default_rng(seed)
    theta = {n: np.where(np.isinf(b), b, rng.normal(size=b.shape)) for n, b in model.theta_.items()}
    return model.clone_with_theta(theta)


def paths(model, node, state, rest, local):
    """The odds of every way on from a state that emits exactly `rest`."""
    size = len(model.emissionprob_)
    if local and state != 1 and not rest:
        yield 1.0
    for target, chance in enumerate(model.transmat_[node, state]):
        ahead = node + (target != 1)
        if chance == 0 or (local and node == size):
            continue
        if ahead > size:
            yield chance * (not rest)
        elif target == 2:
            yield from (chance * p for p in paths(model, ahead, 2, rest, local))
        elif rest:
            odds = 4 * model.emissionprob_[ahead - 1, rest[0]] if target == 0 else 1
            yield from (chance * odds * p for p in paths(model, ahead, target, rest[1:], local))


def enumerated(model, sequence):
    codes, length, size = (
        ["ACGT".index(r) for r in sequence],
        len(sequence),
        len(model.emissionprob_),
    )
    null = (length / (length + 1)) ** length / (length + 1)
    if model.mode == "global":
        return np.log(sum(paths(model, 0, 0, codes, False)) / null)
    used, chances = [1.0], model.transmat_
    for node in range(size):
        used.append(used[-1] * (1 - chances[node, 0, 2]) + (1 - used[-1]) * chances[node, 2, 0])
    entries = np.array(used[1:]) / sum(u * (size - k) for k, u in enumerate(used[1:]))

    def hit(part):
        first = entries * 4 * model.emissionprob_[:, part[0]]
        return sum(first[k] * sum(paths(model, k + 1, 0, part[1:], True)) for k in range(size))

    move, total = 3 / (length + 3), 0
    # Each residue is outside a hit (o), begins one (b), or continues one (c).
    for roles in map("".join, product("obc", repeat=length)):
        if "b" in roles and "oc" not in "o" + roles:
            starts = [at for at, role in enumerate(roles) if role == "b"]
            sizes = [len(roles[at + 1 :]) - len(roles[at + 1 :].lstrip("c")) + 1 for at in starts]
            hits = [
                move * 0.5 * hit(codes[at : at + n]) for at, n in zip(starts, sizes, strict=True)
            ]
            total += (1 - move) ** roles.count("o") * np.prod(hits) * move
    return np.log(total / null)


@pytest.mark.parametrize("consensus", ["A", "ACG"])
@pytest.mark.parametrize("mode", ["local", "global"])
def test_tiny_profiles_are_exact(mode, consensus):
    model, items = tiny(mode, consensus=consensus), ["G", "AT", "CAGT", "TTACG"]
    expected = [enumerated(model, item) for item in items]
    np.testing.assert_allclose(model.log_likelihood(items), expected, rtol=1e-9)
    items += ["ACNGTRACGGATC"]
    differences = finite_differences(model, lambda moved: moved.log_likelihood(items))
    assert relative_error(model.fisher_score(items), differences) < 1e-6
    total = np.exp(model.log_likelihood([f"A{base}G" for base in "ACGT"])).mean()
    assert np.exp(model.log_likelihood(["ANG"])[0]) == pytest.approx(total)


@given(
    st.integers(0, 10**6),
    st.integers(1, 20),
    st.lists(st.integers(1, 150), min_size=1, max_size=11),
    st.sampled_from([1, 300]),
    st.sampled_from([1, 1 << 18]),
)
def test_lanes_agree_with_the_reference(seed, size, lengths, strength, work):
    rng, model = np.random.default_rng(seed), tiny("local", seed, "A" * size)
    given = strength * model._odds()[0], model._moves(), rng.integers(4, size=sum(lengths))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(profile, "_WORK_VECTORS", work)
        fast, brief, bare = (
            profile.local_counts(*given, running_total(lengths), matches=m, transitions=t)
            for m, t in [(True, True), (True, False), (False, False)]
        )
    plain = log_space_counts(*given, running_total(lengths), local=True)
    for ours, reference in [
        *zip(fast, plain, strict=True),
        (brief[1], plain[1]),
        (bare[0], plain[0]),
    ]:
        np.testing.assert_allclose(ours, reference, rtol=1e-9, atol=1e-10)


def hmmer_profile(rows, name):
    alphabet = pyhmmer.easel.Alphabet.amino()
    sequences = [pyhmmer.easel.TextSequence(name=str(i), sequence=r) for i, r in enumerate(rows)]
    msa = pyhmmer.easel.TextMSA(name=name, sequences=sequences).digitize(alphabet)
    return pyhmmer.plan7.Builder(alphabet).build_msa(msa, pyhmmer.plan7.Background(alphabet))[0]


def hmm_text(*hmms):
    text = io.BytesIO()
    for hmm in hmms:
        hmm.write(text)
    return text.getvalue()


def test_log_odds_match_hmmers(tmp_path, rng):
    hmm = hmmer_profile(ALIGNED, "first")
    (tmp_path / "one.hmm").write_bytes(hmm_text(hmm))
    domain = ALIGNED[0].replace("-", "")
    items = [mutated(("PSTT" + domain) * n, rng, 0.15) for n in (1, 1, 2, 5, 80)]
    digital = [
        pyhmmer.easel.TextSequence(name=str(i), sequence=s).digitize(hmm.alphabet)
        for i, s in enumerate(items)
    ]
    unfiltered = {"F1": 1, "F2": 1, "F3": 1, "bias_filter": False, "null2": False, "E": 1e9}
    hits = next(iter(pyhmmer.hmmsearch(hmm, digital, **unfiltered)))
    expected = [hit.pre_score for hit in sorted(hits, key=lambda hit: hit.name)]
    for model in (ProfileHMM.from_hmmer(tmp_path / "one.hmm"), ProfileHMM.from_alignment(ALIGNED)):
        np.testing.assert_allclose(model.log_likelihood(items) / np.log(2), expected, atol=0.01)


def test_one_of_several_profiles_is_picked_by_name(tmp_path):
    path = tmp_path / "many.hmm.gz"
    second = hmmer_profile([row[:6] for row in ALIGNED], "second")
    second.accession = "PF00002.7"
    path.write_bytes(gzip.compress(hmm_text(hmmer_profile(ALIGNED, "first"), second)))
    assert [model.name_ for model in ProfileHMM.iter_hmmer(path)] == ["first", "second"]
    for name in ("second", "PF00002"):
        assert len(clone(ProfileHMM.from_hmmer(path, name)).emissionprob_) == 5
    for name in (None, "third"):
        with pytest.raises(ValueError, match="first, second"):
            ProfileHMM.from_hmmer(path, name)
    for content in (b"", b">no\nprofile\n", hmm_text(second)[:900]):
        (tmp_path / "bad.hmm").write_bytes(content)
        with pytest.raises(ValueError, match=r"bad\.hmm"):
            ProfileHMM.from_hmmer(tmp_path / "bad.hmm")


FASTA = "".join(f">s{index}\n{row}\n" for index, row in enumerate(ALIGNED))
ALIGNMENTS = {
    "a.fasta": FASTA,
    "windows.afa": "\ufeff\n" + FASTA.lower().replace("\n", "\r\n"),
    "a.sto": "# STOCKHOLM 1.0\n" + "".join(f"s{i} {r}\n" for i, r in enumerate(ALIGNED)) + "//\n",
    "a.A2M": "".join(
        f">s{i}\n{r[:3]}{r[3].lower().strip('-')}{r[4:]}\n" for i, r in enumerate(ALIGNED)
    ),
}


@pytest.mark.parametrize("name", ALIGNMENTS)
def test_alignment_formats_agree(tmp_path, name):
    (tmp_path / name).write_bytes(ALIGNMENTS[name].encode())
    model, expected = ProfileHMM.from_alignment(tmp_path / name), ProfileHMM.from_alignment(ALIGNED)
    np.testing.assert_allclose(model.emissionprob_, expected.emissionprob_, atol=1e-6)
    np.testing.assert_allclose(model.transmat_, expected.transmat_, atol=1e-6)


def test_only_the_last_suffix_or_the_format_says_a2m(tmp_path):
    expected = ProfileHMM.from_alignment(ALIGNED).emissionprob_
    (tmp_path / "x.a2m.sto").write_text(ALIGNMENTS["a.sto"])
    stockholm = ProfileHMM.from_alignment(tmp_path / "x.a2m.sto")
    np.testing.assert_allclose(stockholm.emissionprob_, expected, atol=1e-6)
    # Capitals mark the third column as a match, though most of it is gaps.
    (tmp_path / "x.txt").write_text(">a\nMKVLAW\n>b\nMK-LAW\n>c\nMK-LAW\n>d\nMR-LGW\n")
    assert len(ProfileHMM.from_alignment(tmp_path / "x.txt", format="A2M").emissionprob_) == 6


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="cannot be read as an alignment"):
        ProfileHMM.from_alignment(["MKV", "MKVL"])
    with pytest.raises(ValueError, match="item 1 has the symbol '1' at position 2"):
        ProfileHMM.from_alignment(ALIGNED).fisher_score(["MKV", "MK1"])
    with pytest.raises(ValueError, match="mode"):
        ProfileHMM("glocal").fit(["MKVLAW"])


def test_one_sequence_gives_hmmers_profile():
    item = strings(1, AMINO, lengths=(40, 41))[0]
    ours, built = ProfileHMM.from_sequence(item), ProfileHMM().fit([item])
    np.testing.assert_allclose(ours.emissionprob_, built.emissionprob_, atol=1e-6)
    np.testing.assert_allclose(ours.transmat_, built.transmat_, atol=1e-6)


@pytest.mark.parametrize("mode", ["local", "global"])
def test_a_profile_from_unaligned_sequences(rng, mode):
    ancestor = strings(1, AMINO, lengths=(60, 61))[0]
    family = [mutated(ancestor, rng) for _ in range(40)]
    model = ProfileHMM(mode, random_state=0).fit(family[:30])
    others = strings(30, AMINO, 1, (50, 70))
    assert model.log_likelihood(family[30:]).min() > model.log_likelihood(others).max() + 10
    single = ProfileHMM.from_sequence(family[0], mode=mode)
    assert model.log_likelihood(family[30:]).mean() > single.log_likelihood(family[30:]).mean()
    check_model(model, family[:2] + others[:1], max_columns=60)
    direction = rng.normal(size=len(model.get_feature_names_out()))
    steps = Scorer.of(model).step_contributions(family[0], direction)
    assert steps.sum() == pytest.approx(model.fisher_score(family[:1])[0] @ direction)


def test_blocks_are_separate_and_named():
    model, items = ProfileHMM.from_alignment(ALIGNED), strings(6, AMINO)
    encoder = FisherVector(model, blocks=["emissions"], information="identity", norm=None)
    np.testing.assert_allclose(encoder.fit_transform(items), model.fisher_score(items)[:, :260])
    assert model.get_feature_names_out()[[0, 260]].tolist() == [
        "emissions[1,A]",
        "transitions[0,M,M]",
    ]
    both = PerClass(ProfileHMM(random_state=0)).fit(items, [0, 1] * 3)
    assert np.isfinite(both.fisher_score(items)).all()


def test_a_long_protein_full_of_strong_hits():
    domain = strings(1, AMINO, lengths=(250, 251))[0]
    model = ProfileHMM.from_sequence(domain)
    one = model.fisher_score([domain])[0, :5000]
    tracemalloc.start()
    many = model.fisher_score([domain * 140])[0, :5000]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert relative_error(many / 140, one) < 0.01


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9)), min_size=2, max_size=120))
def test_roc50_counts_the_positives_above_each_false_positive(pairs):
    labels, scores = np.array([(True, 4), (False, 5), *pairs]).T
    assert roc50(labels, scores, n_false=10**6) == pytest.approx(roc_auc_score(labels, scores))
    distinct = scores + np.linspace(0, 0.5, len(scores))
    worst = np.sort(distinct[labels == 0])[::-1][:50]
    assert roc50(labels, distinct) == pytest.approx((distinct[labels == 1, None] > worst).mean())


def test_a_tilted_profile_has_exact_scores():
    model = TiltedProfile.around(hmmer.from_sequence("MKVLAWHEC", "protein"), 0.8)
    check_model(model, ["MKVLSWHDC", "GGXMKBLAW"])


def test_the_classifier_finds_a_family_and_says_where(rng):
    domain = strings(1, AMINO, 7, (40, 41))[0]
    items, y = strings(120, AMINO, 8, (90, 120)), np.arange(120) % 4 == 0
    for index in np.flatnonzero(y):
        items[index] = items[index][:30] + mutated(domain, rng, 0.5) + items[index][70:]
    classifier = FisherClassifier(n_members=10, random_state=0).fit(
        items[:80] + items[:9], [*y[:80], *y[:9]]
    )
    assert classifier.kind_ == "protein"
    assert roc50(y[80:], classifier.decision_function(items[80:])) > 0.95
    found = classifier.explain(items[80::4])
    assert np.mean([30 <= one.steps.argmax() < 72 for one in found]) >= 0.9
    assert len(found[0].states[0]) == len(
        classifier.ensemble_.members_[0].encoder.model_.emissionprob_
    )
    assert found[0].baseline + found[0].steps.sum() == pytest.approx(
        classifier.decision_function(items[80:81])[0]
    )
