"""Near copies of noise must give neither accuracy nor confidence."""

import json

import numpy as np
import pytest
from helpers import strings
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import cross_val_score
from typer.testing import CliRunner

from fisherkernel import CopyKFold, FisherClassifier
from fisherkernel.cli.app import app

PROTEIN = "ACDEFGHIKLMNPQRSTVWY"


def reverse_complement(sequence):
    return sequence[::-1].translate(str.maketrans("ACGT", "TGCA"))


def mutated(rng, sequence, share=0.03):
    return "".join(rng.choice(list(sequence)) if rng.random() < share else c for c in sequence)


def windows(sequence, width, stride):
    return [sequence[at : at + width] for at in range(0, len(sequence) - width + 1, stride)]


def jittered(rng, values):
    return values + 0.01 * values.std() * rng.normal(size=values.shape)


def twice(item, copy):
    return [item, copy(item)]


def dna(rng, length, letters="ACGT"):
    return "".join(rng.choice(list(letters), length))


# Each gives the items that come from one source of noise.
FAMILIES = {
    "equal": lambda rng: [rng.normal(size=50)] * 2,
    "jitter": lambda rng: twice(rng.normal(size=(30, 3)), lambda x: jittered(rng, x)),
    "short": lambda rng: twice(rng.normal(size=8), lambda x: jittered(rng, x)),
    "smooth": lambda rng: twice(rng.normal(size=200).cumsum().cumsum(), lambda x: jittered(rng, x)),
    "rescaled": lambda rng: twice(rng.normal(size=50), lambda x: 3 * x + 1),
    "windows": lambda rng: windows(rng.normal(size=(140, 2)), 100, 10),
    "half overlap": lambda rng: windows(rng.normal(size=150), 60, 30),
    "jittered windows": lambda rng: [
        jittered(rng, x) for x in windows(rng.normal(size=160), 100, 20)
    ],
    "quantised": lambda rng: windows(np.rint(5 * rng.normal(size=160).cumsum()), 100, 20),
    "strands": lambda rng: twice(dna(rng, 80), reverse_complement),
    "short strands": lambda rng: twice(dna(rng, 12), lambda s: reverse_complement(s).lower()),
    "mutants": lambda rng: twice(dna(rng, 150), lambda s: mutated(rng, s, 0.02)),
    "reads": lambda rng: windows(dna(rng, 200), 100, 33),
    "proteins": lambda rng: twice(dna(rng, 80, PROTEIN), lambda s: mutated(rng, s)),
    "tokens": lambda rng: windows([f"w{n}" for n in rng.integers(500, size=40)], 25, 5),
    "descriptors": lambda rng: twice(rng.normal(size=(40, 5)), lambda x: jittered(rng, x[::-1])),
    "images": lambda rng: twice(rng.random((40, 40, 1)), lambda x: x[4:, 6:]),
}


def families(name, count, seed=0):
    rng = np.random.default_rng(seed)
    made = [FAMILIES[name](rng) for _ in range(count)]
    order = rng.permutation(sum(map(len, made)))
    items = [item for group in made for item in group]
    return [items[index] for index in order], np.repeat(np.arange(count), len(made[0]))[order]


def kind_of(name):
    return name if name in ("descriptors", "images") else "auto"


@given(st.sampled_from(list(FAMILIES)), st.integers(0, 1000))
def test_the_groups_are_the_sources(name, seed):
    items, sources = families(name, 40, seed)
    splitter = CopyKFold(kind=kind_of(name))
    assert len(list(splitter.split(items, sources % 2))) == 5
    pairs = len(set(zip(splitter.groups_, sources, strict=True)))
    assert pairs - 2 <= 40 <= len(set(splitter.groups_)) + 2


@pytest.mark.parametrize("name", ["equal", "jitter", "windows", "strands", "reads", "tokens"])
def test_copies_of_noise_give_no_confidence(name):
    new, confidence = families(name, 30, seed=9)[0], []
    for seed in range(3):
        items, sources = families(name, 60, seed)
        classifier = FisherClassifier(n_members=12, random_state=0).fit(items, sources % 2)
        confidence.append(classifier.predict_proba(new).max(axis=1).mean())
    assert np.mean(confidence) < 0.6


def test_evaluate_is_at_chance_on_copies_of_noise(tmp_path):
    items, sources = families("jitter", 100)
    np.savez(tmp_path / "a.npz", X=np.array(items), y=sources % 2)
    command = ["evaluate", str(tmp_path / "a.npz"), "--json", "--set", "n_members=8"]
    summary = json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)
    assert summary["accuracy"] < 0.62
    assert "kept together" in summary["method"]


def test_the_windows_of_one_long_recording_are_cut_apart(rng):
    items = windows(rng.normal(size=4100), 100, 10)
    y = np.arange(len(items)) // 20 % 2
    for train, test in CopyKFold().split(items, y):
        assert np.abs(train[:, None] - test).min() >= 7
    classifier = FisherClassifier(n_members=8, random_state=0)
    assert cross_val_score(classifier, items, y, cv=CopyKFold()).mean() < 0.62
    assert classifier.fit(items, y).predict_proba(rng.normal(size=(50, 100))).max(1).mean() < 0.62


def test_classes_that_are_each_one_shape_are_still_learned(rng):
    y = np.arange(60) % 3
    items = np.sin(np.outer(1 + y, np.arange(50) / 5)) + 1e-3 * rng.normal(size=(60, 50))
    classifier = FisherClassifier(n_members=6, random_state=0)
    assert cross_val_score(classifier, items, y, cv=CopyKFold()).mean() == 1
    assert classifier.fit(items, y).predict_proba(items).max(axis=1).min() > 0.9


@pytest.mark.parametrize("items", [strings(200), np.random.default_rng(0).normal(size=(200, 40))])
def test_unrelated_items_stay_apart(items):
    splitter = CopyKFold()
    next(splitter.split(items))
    assert len(set(splitter.groups_)) == 200
