"""The contract that every kind of item meets, and a new kind that needs nothing else."""

import numpy as np
import pytest
from predictors.tasks import KINDS as TASKS
from predictors.tasks import Task
from toy_kind import Outline, Outlines

import fisherkernel as fk
from fisherkernel.data.containers import as_items
from fisherkernel.kinds.base import KINDS, Request, register
from fisherkernel.kinds.members import behind_shared_views


@pytest.mark.parametrize("purpose", ["prediction", "novelty"])
@pytest.mark.parametrize("name", TASKS)
def test_a_kind_meets_the_contract(name, purpose, tmp_path):
    task = Task(name, 0, tmp_path)
    kind, labels, items = KINDS[task.settings["kind"]], np.arange(8) % 2, task.items(range(7))
    items = as_items([*items, items[0]])
    # Arrays of two axes are series unless the user says otherwise.
    detected = "series" if name in ("descriptors", "images") else kind.name
    assert KINDS["auto"].settled(items).name == detected

    digests = kind.fingerprints(items).digests
    assert digests[0] == digests[7]
    assert len(set(digests.tolist())) == 7

    packed = kind.pack(items, None, False)
    members = kind.members(
        Request(packed, labels, purpose, 9, False, "auto", 0, np.random.default_rng(0))
    )
    limits = {type(member.encoder) for member in kind.limits(packed)}
    has_limits = limits <= {type(member.encoder) for member in members}
    assert has_limits == (purpose == "novelty")
    for member in members:
        features = member.fit_transform(
            *behind_shared_views([member], packed, fitting=True), labels
        )
        assert len(features) == 8
        np.testing.assert_allclose(features[0], features[7], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", TASKS)
def test_an_ensemble_has_no_more_members_than_were_asked_for(name, tmp_path):
    task = Task(name, 0, tmp_path)
    for n_members in (1, 3):
        ensemble = fk.FisherEnsemble(kind=task.settings["kind"], n_members=n_members)
        assert len(ensemble.fit(task.items(range(8)), np.arange(8) % 2).members_) <= n_members


def test_every_kind_has_a_task():
    assert {Task(name, 0, None).settings["kind"] for name in TASKS} == set(KINDS) - {"auto"}


@pytest.fixture
def outlines():
    """A function that draws outlines with so many lobes. Their kind is known meanwhile."""
    rng, angles = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 60, endpoint=False)

    def draw(depths):
        radii = [1 + depth * np.sin(5 * angles) + rng.normal(0, 0.03, 60) for depth in depths]
        return [Outline(r[:, None] * np.c_[np.cos(angles), np.sin(angles)]) for r in radii]

    register(Outlines())
    yield draw
    del KINDS["outlines"]


def test_a_new_kind_works_everywhere(outlines, tmp_path):
    y = np.arange(40) % 2
    train, test = outlines(0.1 + 0.2 * y), outlines(0.1 + 0.2 * y)

    classifier = fk.FisherClassifier(random_state=0).fit(train, y)
    assert classifier.kind_ == "outlines"
    assert classifier.score(test, y) == 1

    detector = fk.FisherNoveltyDetector(kind="outlines", random_state=0).fit(train[::2])
    assert (detector.predict(test[1::2]) == -1).all()
    assert (detector.predict(test[::2]) == 1).mean() > 0.7

    # Moved elsewhere, an outline is equal to nothing, and only its kind knows it for the same.
    moved = [type(outline)(outline.corners + 5) for outline in train]
    for _, fold in fk.CopyKFold().split(train + moved, np.r_[y, y]):
        assert set(fold % 40) == set(fold[fold < 40])

    for estimator in (classifier, detector):
        fk.save(estimator, tmp_path / "model.fk")
        loaded = fk.load(tmp_path / "model.fk")
        np.testing.assert_array_equal(
            loaded.decision_function(test), estimator.decision_function(test)
        )
