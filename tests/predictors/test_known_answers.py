"""Synthetic tasks whose answer is known, under default settings."""

import tracemalloc

import numpy as np
import pytest
from helpers import ROOT, strings
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from fisherkernel import FisherClassifier, FisherRegressor, ProfileHMM
from fisherkernel.io import read_ts
from fisherkernel.predictors import solving

PROTEIN = "ACDEFGHIKLMNPQRSTVWY"


def text(rng, length, letters="ACGT", shares=None):
    return "".join(rng.choice(list(letters), length, p=shares))


def in_a_channel(rng, channel, n_channels):
    item = rng.normal(size=(len(channel), n_channels))
    item[:, n_channels * 5 // 7] = channel
    return item


def wave(rng, frequency):
    return np.sin(np.arange(40) * frequency + rng.random() * 7)


def sentence(rng, label, vocabulary, length=20):
    words = [f"w{n}" for n in rng.integers(vocabulary, size=length)]
    at = rng.integers(length)
    return words[:at] + ["not", "good"][:: 1 - 2 * label] + words[at:]


def with_motif(rng, label):
    sequence, at = text(rng, 80), rng.integers(70)
    return sequence[:at] + "TGACTCAGCA" + sequence[at + 10 :] if label else sequence


def coloured(rng, label):
    return (rng.random((24, 24, 1)) * 255 * np.eye(3)[label]).astype(np.uint8)


# Each makes one item of class 0 or 1.
TASKS = {
    "level": lambda rng, c: rng.normal(1000 + c, 1, 50),
    "scale": lambda rng, c: rng.normal(0, 1e-6 * (1 + c), 50),
    "skew": lambda rng, c: (rng.exponential(size=100) - 1) * (1 - 2 * c),
    "tails": lambda rng, c: rng.laplace(0, 0.5**0.5, 200) if c else rng.uniform(-1.73, 1.73, 200),
    "order": lambda rng, c: np.sort(rng.normal(size=30))[:: 1 - 2 * c] + rng.normal(size=30),
    "correlation": lambda rng, c: rng.normal(size=(60, 2)) @ [[1, 0.6 - 1.2 * c], [0, 0.8]],
    "length": lambda rng, c: rng.normal(size=rng.integers(40, 50) + 12 * c),
    "length of DNA": lambda rng, c: text(rng, rng.integers(40, 50) + 12 * c),
    "one level of 300": lambda rng, c: in_a_channel(rng, rng.normal(3 * c, 1, 30), 300),
    "one scale of 300": lambda rng, c: in_a_channel(rng, rng.normal(0, 1 + 2 * c, 30), 300),
    "one rhythm of 100": lambda rng, c: in_a_channel(rng, wave(rng, 0.3 + c), 100),
    "word order": lambda rng, c: sentence(rng, c, 300),
    "word order among 100,000": lambda rng, c: sentence(rng, c, 100_000, 100),
    "word order among 60": lambda rng, c: sentence(rng, c, 60),
    "B or D": lambda rng, c: text(rng, 100, "ACG" + "BD"[c], [0.31, 0.31, 0.31, 0.07]),
    "R or Y": lambda rng, c: text(rng, 100, "ACGT" + "RY"[c], [0.2325] * 4 + [0.07]),
    "B or Z": lambda rng, c: text(rng, 150, PROTEIN + "BZ"[c], [0.048] * 20 + [0.04]),
    "motif": with_motif,
    "colour": coloured,
}  # fmt: skip
NOISE = {
    "series": lambda rng, c: rng.normal(size=(rng.integers(20, 40), 2)),
    "channels": lambda rng, c: rng.normal(size=(70, 60)),
    "dna": lambda rng, c: text(rng, 60),
    "tokens": lambda rng, c: sentence(rng, 0, 1000),
    "proteins": lambda rng, c: text(rng, 60, PROTEIN),
}


def drawn(make, y, seed=0):
    rng = np.random.default_rng(seed)
    return [make(rng, label) for label in y]


def fitted(items, y, **settings):
    # Items of more channels than steps look transposed.
    axis = "first" if np.ndim(items[0]) == 2 else "auto"
    return FisherClassifier(random_state=0, time_axis=axis, **settings).fit(items, y)


@pytest.mark.parametrize("name", TASKS)
def test_a_signal_is_found_wherever_it_is(name):
    y = np.arange(100) % 2
    assert fitted(drawn(TASKS[name], y), y).score(drawn(TASKS[name], y, seed=1), y) >= 0.97


@pytest.mark.parametrize("n_items", [20, 200])
@pytest.mark.parametrize("name", NOISE)
def test_noise_gives_no_confidence(name, n_items):
    # Now and then a draw of noise does follow its labels, so the bound is on the mean of a few.
    y = np.arange(n_items) % 2
    new = drawn(NOISE[name], y[:50], seed=3)
    found = [fitted(drawn(NOISE[name], y, seed), y).predict_proba(new) for seed in range(3)]
    assert np.max(found, axis=2).mean() < (0.56 if n_items > 20 else 0.65)


def test_past_the_direct_limit_every_member_and_channel_is_kept(monkeypatch):
    monkeypatch.setattr(solving, "_DIRECT", 150)

    def make(rng, c):
        return in_a_channel(rng, rng.normal(3 * c, 1, 10), 64)

    y = np.arange(400) % 2
    few, many = (fitted(drawn(make, y[:count]), y[:count]) for count in (150, 400))
    # Those on trial come and go with the held-out error.
    assert [sum(not m.trial for m in each.ensemble_.members_) for each in (few, many)] == [100, 100]
    assert many.score(drawn(make, y[:100], seed=1), y[:100]) == 1


def test_more_items_do_not_hurt_across_the_direct_limit(monkeypatch):
    monkeypatch.setattr(solving, "_DIRECT", 300)

    def make(rng, c):
        return rng.normal(size=30) + 0.4 * c * np.sin(np.arange(30) ** 2)

    y, losses = np.arange(1500) % 2, []
    for count in (75, 300, 302, 1500):
        classifier = fitted(drawn(make, y[:count]), y[:count], n_members=8)
        losses.append(log_loss(y, classifier.predict_proba(drawn(make, y, seed=1))))
    assert (np.diff(losses) < 0.015).all()
    assert losses[-1] < losses[0]


def test_ten_positives_among_a_thousand():
    def make(rng, c):
        return rng.normal(0.75 * c, 1, 40)

    y, truth = (np.arange(1000) % 100 == 0) * 1, (np.arange(5000) % 100 == 0) * 1
    classifier, new = fitted(drawn(make, y), y), drawn(make, truth, seed=1)
    assert classifier.predict(drawn(make, [1] * 200, seed=2)).mean() > 0.7
    decisions = classifier.decision_function(new)[:, None]
    best = LogisticRegression(C=1e6).fit(decisions, truth).predict_proba(decisions)
    assert log_loss(truth, classifier.predict_proba(new)) < 1.6 * log_loss(truth, best)
    classifier = fitted(drawn(TASKS["level"], y), y)
    assert classifier.predict(drawn(TASKS["level"], [1] * 200, seed=2)).mean() > 0.85


def test_a_speaker_of_two_items():
    folder = ROOT / "datasets" / "JapaneseVowels"
    train, test = (read_ts(folder / f"JapaneseVowels_{part}.ts") for part in ("TRAIN", "TEST"))
    recalls = []
    for speaker in "258":
        kept = np.flatnonzero((train.labels != speaker) | (np.arange(270) % 30 < 2))
        classifier = fitted([train.items[index] for index in kept], train.labels[kept])
        predicted = classifier.predict(test.items)
        recalls.append(np.mean(predicted[test.labels == speaker] == speaker))
        assert np.mean((predicted == test.labels)[test.labels != speaker]) > 0.96
    assert np.mean(recalls) > 0.5


def test_confidence_is_right_with_a_few_subjects(rng):
    def subjects(count):
        y, owners = np.tile(np.arange(4).repeat(25), count), np.arange(count).repeat(100)
        levels = y + 0.2 * rng.normal(size=(count, 4))[owners, y]
        return rng.normal(levels[:, None], 1, (len(y), 20)), y, owners

    (items, y, owners), (new, truth, _) = subjects(7), subjects(20)
    classifier = FisherClassifier(n_members=8, random_state=0).fit(items, y, groups=owners)
    confidence = classifier.predict_proba(new).max(axis=1).mean()
    assert confidence == pytest.approx(classifier.score(new, truth), abs=0.05)


def test_a_rare_class_that_is_noise_is_never_predicted():
    y = (np.arange(400) % 50 == 0) * 1
    classifier = fitted(drawn(NOISE["series"], y), y, n_members=12)
    probabilities = classifier.predict_proba(drawn(NOISE["series"], y, seed=1))[:, 1]
    assert probabilities.max() < 0.5
    assert probabilities.mean() == pytest.approx(0.02, abs=0.015)


def test_a_regression_never_turns_back(rng):
    levels = rng.uniform(1, 10, 100)
    regressor = FisherRegressor(random_state=0).fit(
        rng.normal(levels[:, None], 1, (100, 50)), levels
    )
    asked = np.array([10, 12, 20, 100])
    found = regressor.predict(asked[:, None] + rng.normal(size=50))
    assert (np.diff(found) > 0).all()
    np.testing.assert_allclose(found, asked, rtol=0.2)


@pytest.mark.parametrize("target", [np.exp, np.array])
def test_a_regression_reads_amplitudes(rng, target):
    logs = rng.normal(size=300)
    items = np.exp(logs)[:, None] * rng.normal(size=(300, 200))
    regressor = FisherRegressor(random_state=0).fit(items[:150], target(logs[:150]))
    assert regressor.score(items[150:], target(logs[150:])) > 0.95


def test_masking_moves_a_sequence_toward_the_prior():
    y = (np.arange(200) % 4 == 0) * 1
    classifier, new = fitted(drawn(with_motif, y), y), drawn(with_motif, [0] * 60, seed=1)
    positive = [
        classifier.predict_proba(["N" * masked + s[masked:] for s in new])[:, 1]
        for masked in (0, 20, 40, 60, 80)
    ]
    assert (np.diff(np.mean(positive, axis=1)) > 0).all()
    assert np.mean(np.array(positive) > 0.5) < 0.02
    np.testing.assert_allclose(positive[-1], 0.25)
    found = classifier.explain(half := ["N" * 40 + new[0][40:]])[0]
    assert found.baseline + found.steps.sum() == pytest.approx(
        classifier.decision_function(half)[0]
    )


def test_a_series_that_is_all_missing_gets_the_prior():
    y = (np.arange(60) % 4 == 0) * 1
    classifier = fitted(drawn(TASKS["scale"], y), y, allow_nan=True, n_members=8)
    gap = np.r_[np.full(200, np.nan), 0.0]
    assert classifier.predict_proba([gap])[0, 1] == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("settings", [{"n_members": 4}, {"model": ProfileHMM()}])
def test_a_classifier_of_proteins_refuses_dna(rng, settings):
    proteins = strings(20, PROTEIN, lengths=(40, 60))
    classifier = fitted(proteins, np.arange(20) % 2, **settings)
    with pytest.raises(ValueError, match="item 1 holds nucleotides"):
        classifier.predict([proteins[0], text(rng, 60)])
    assert len(classifier.predict(["GATTACA"])) == 1


def test_memory_follows_the_result_with_many_classes(rng):
    y = np.arange(900) // 3
    items = rng.normal(size=(300, 20))[y] + 0.3 * rng.normal(size=(900, 20))
    fitted(items[:9], y[:9], n_members=4)
    peaks = []
    for labels in (y % 2, y):
        tracemalloc.start()
        classifier = fitted(items, labels, n_members=4)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # All 19 penalties at once would take 57 arrays of decisions.
    assert peaks[1] - peaks[0] < 12 * 900 * 300 * 8
    assert classifier.score(items, y) > 0.9
