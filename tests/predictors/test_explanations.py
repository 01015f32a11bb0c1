import matplotlib
import numpy as np
import pytest
from helpers import series, strings
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from fisherkernel import GMM, HMM, FisherClassifier, FisherKernel, FisherVector, MotifHMM, PerClass
from fisherkernel.emissions import Autoregressive, Gaussian
from fisherkernel.models.scorer import Scorer
from fisherkernel.plotting import plot_contributions, plot_gram, plot_kernel_map
from fisherkernel.testing import check_model
from fisherkernel.views import Differences

matplotlib.use("agg")
ITEMS = series(45)[0]
LABELS = np.array(["a", "$b$", "_c"])[np.arange(45) % 3]
MOTIF = "TGACTCAGCA"


@pytest.mark.parametrize(
    "model",
    [
        None,
        HMM(3, Autoregressive()),
        PerClass(HMM(2, Gaussian("tied"))),
        FisherKernel(HMM(3)),
        FisherVector(GMM(3), information="block", blocks=["means"], norm="intra"),
    ],
)
def test_the_parts_add_up_to_the_decision(model):
    classifier = FisherClassifier(model, random_state=0, n_members=None if model else 6).fit(
        ITEMS, LABELS
    )
    decisions = classifier.decision_function(ITEMS[:3])
    assert [e.target for e in classifier.explain(ITEMS[:3])] == classifier.predict(
        ITEMS[:3]
    ).tolist()
    for item, row, found in zip(ITEMS, decisions, classifier.explain(ITEMS[:3], "a"), strict=False):
        assert found.decision == pytest.approx(row[2], abs=1e-7)
        assert len(found.steps) == len(item)
        for total in (sum(found.blocks.values()), sum(map(sum, found.states)), found.steps.sum()):
            assert found.baseline + total == pytest.approx(found.decision)


@pytest.mark.parametrize("model", [HMM(3), HMM(2, Autoregressive()), GMM(2), PerClass(GMM(2))])
def test_steps_add_up_to_the_score(model, rng):
    model.fit(ITEMS, LABELS)
    direction = rng.normal(size=len(model.get_feature_names_out()))
    steps = Scorer.of(model).step_contributions(ITEMS[0], direction)
    assert steps.sum() == pytest.approx(model.fisher_score(ITEMS[:1])[0] @ direction)


def test_independent_steps_get_exactly_their_own_share():
    encoder = FisherVector(GMM(2), information="full")
    classifier = FisherClassifier(encoder, random_state=0).fit(ITEMS, LABELS)
    alone = classifier.decision_function([row[None] for row in ITEMS[0]])[:, 2]
    steps = classifier.explain(ITEMS[:1], "a")[0].steps
    np.testing.assert_allclose(steps - steps.mean(), alone - alone.mean(), atol=1e-9)


def test_each_step_gets_what_the_peers_posteriors_give_it():
    """Nothing here may come from the remainder, which would make any steps add up."""
    encoder = FisherVector(HMM(3), blocks=["means"], information="identity", norm=None)
    classifier = FisherClassifier(encoder, random_state=0).fit(ITEMS, LABELS)
    ensemble, item = classifier.ensemble_, ITEMS[0]
    model, weights = ensemble.members_[0].encoder.model_, classifier.coef_[2] * ensemble.scale_
    slopes = (item[:, None] - model.means_) / model.covariances_
    by_step = (model.to_hmmlearn().predict_proba(item)[..., None] * slopes).reshape(len(item), -1)
    expected = by_step @ weights - weights @ ensemble.mean_ / len(item)
    np.testing.assert_allclose(classifier.explain([item], "a")[0].steps, expected, atol=1e-9)


@pytest.mark.parametrize("views", [[], [Differences()]])
def test_a_frozen_encoder_is_explained_as_an_unfrozen_one(views):
    pipeline = make_pipeline(*views, FisherVector(HMM(3, random_state=0), power=0.5))
    plain = FisherClassifier(pipeline).fit(ITEMS, LABELS).explain(ITEMS[:1])[0]
    trained = FrozenEstimator(pipeline.fit(ITEMS) if views else pipeline[-1].fit(ITEMS))
    frozen = FisherClassifier(trained).fit(ITEMS, LABELS).explain(ITEMS[:1])[0]
    assert list(frozen.blocks) == ["start", "transitions", "means", "scales"]
    assert frozen.blocks == pytest.approx(plain.blocks, abs=1e-5)
    np.testing.assert_allclose(frozen.steps, plain.steps, atol=1e-5)


def planted_dna(rng, n):
    items, starts = strings(n, lengths=(60, 90), seed=n), rng.integers(50, size=n)
    for index in range(1, n, 2):
        items[index] = items[index][: starts[index]] + MOTIF + items[index][starts[index] + 10 :]
    return items, starts


def planted_wave(rng, n):
    items, starts = rng.normal(size=(n, 120)), rng.integers(100, size=n)
    for index in range(1, n, 2):
        items[index, starts[index] : starts[index] + 10] += 3 * np.sin(
            np.linspace(0, 2 * np.pi, 10)
        )
    return items, starts


@pytest.mark.parametrize("planted", [planted_dna, planted_wave])
def test_the_peak_lies_on_a_planted_motif(rng, planted):
    classifier = FisherClassifier(random_state=0).fit(planted(rng, 200)[0], np.arange(200) % 2)
    items, starts = planted(rng, 40)
    peaks = np.array([found.steps.argmax() for found in classifier.explain(items[1::2])])
    assert np.mean((starts[1::2] <= peaks) & (peaks < starts[1::2] + 10)) >= 0.9


def test_a_motif_hmm_finds_the_motif(rng):
    items = planted_dna(rng, 200)[0]
    model = MotifHMM(16, random_state=0).fit(items)
    assert MOTIF in "".join("ACGT"[code] for code in model.emissionprob_[1:].argmax(axis=1))
    check_model(model, items[:2])


def test_plots_show_the_numbers_and_keep_labels_as_text():
    for items in (ITEMS, strings(45)):
        found = FisherClassifier(HMM(2)).fit(items, LABELS).explain(items[:1], "$b$")[0]
        axes = plot_contributions(items[0], found)
        np.testing.assert_array_equal(axes.images[0].get_array().compressed(), found.steps)
    gram = FisherKernel(HMM(2)).fit_transform(ITEMS)
    np.testing.assert_array_equal(plot_gram(gram, LABELS).images[0].get_array()[0, 1], gram[1, 4])
    axes = plot_kernel_map(gram, LABELS)
    axes.figure.canvas.draw()
    assert [text.get_text() for text in axes.get_legend().texts] == [r"\$b\$", "_c", "a"]
    matplotlib.pyplot.close("all")
