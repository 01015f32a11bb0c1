"""The compiled members against the views, the general engine, and differences of a likelihood."""

import numpy as np
import pytest
from helpers import relative_error, series
from hmmlearn.hmm import GaussianHMM
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fisherkernel import FisherVector, Recordings, as_model, load, save
from fisherkernel.data.containers import as_items
from fisherkernel.encoders.chain_vector.derived import Derived
from fisherkernel.encoders.chain_vector.gaussians import train_chain
from fisherkernel.encoders.chain_vector.vector import ChainVector
from fisherkernel.models.scorer import Scorer
from fisherkernel.recursions.small_chain import engine, sums
from fisherkernel.recursions.small_chain.engine import BLOCKS
from fisherkernel.recursions.small_chain.rows import Rows
from fisherkernel.recursions.tables import padded
from fisherkernel.views import Differences, Standardizer, TimeChannel

ITEMS = series(30, 3, lengths=(1, 90))[0]


def rows_of(encoder, item):
    rows, _ = encoder._engine.rows_and_posteriors(encoder._batch(as_items([item])))
    return rows.T.astype(float)


def raw_scores(encoder, item):
    return encoder._scores(encoder._batch(as_items([item])))[0] * len(item)


def log_likelihood(chain, rows, change):
    """After a step in the logits, and in each state's own whitened coordinates."""
    size = rows.shape[1]
    peer = GaussianHMM(len(chain.means), "full", implementation="log")
    start, moves = (
        chain.probabilities[0] * np.exp(change["start"]),
        chain.probabilities[1:] * np.exp(change["transitions"]),
    )
    peer.startprob_, peer.transmat_ = start / start.sum(), moves / moves.sum(axis=1, keepdims=True)
    peer.means_ = chain.means + (chain.factors @ change["means"][..., None])[..., 0]
    factors = chain.factors @ (np.eye(size) + change["scales"])
    peer.n_features, peer.covars_ = size, factors @ factors.mT
    return peer.score(rows)


@given(st.integers(1, 16), st.booleans(), st.booleans(), st.integers(0, 29))
def test_scores_are_the_gradient_of_the_peers_likelihood(n_states, full, left_right, index):
    derived = Derived([0, 2], differences=[[1, 2]], timed=True)
    encoder = ChainVector(derived, n_states, full, left_right, random_state=index).fit(ITEMS)
    rows, chain = rows_of(encoder, ITEMS[index]), encoder.chain_
    step = np.random.default_rng(index).normal(size=len(encoder.factors_))
    blocks, states, pairs, slots = encoder._engine.parameters
    shapes = {"start": (), "transitions": (n_states,), "means": (5,), "scales": (5, 5)}
    change = {name: np.zeros((n_states, *shape)) for name, shape in shapes.items()}
    for block, state, pair, slot, size in zip(blocks, states, pairs, slots, step, strict=True):
        where = {
            "start": [],
            "transitions": [slot % padded(n_states)],
            "means": pair[:1],
            "scales": pair,
        }
        change[block][state, *where[block]] = size
    above, below = (
        log_likelihood(chain, rows, {name: h * part for name, part in change.items()})
        for h in (1e-6, -1e-6)
    )
    scores = raw_scores(encoder, ITEMS[index])
    allowed = 2e-4 * (1 + float(np.linalg.norm(scores)))
    assert scores @ step == pytest.approx((above - below) / 2e-6, abs=allowed)


@given(
    st.lists(st.tuples(st.integers(1, 4), st.integers(1, 100)), min_size=1, max_size=3),
    st.booleans(),
)
def test_the_rows_are_those_of_the_views(pairs, keep_values):
    derived = Derived([2, 0], True, False, list(map(list, pairs)), keep_values, False, True)
    encoder, items = ChainVector(derived, 2).fit(ITEMS), [item[:, [2, 0]] for item in ITEMS]
    for view in (Standardizer(), Differences(*zip(*pairs, strict=True), keep_values=keep_values)):
        items = view.fit_transform(items)
    centres, factors = np.c_[encoder.scales_.outputs, [0.5, 12**0.5]]
    for item, expected in zip(ITEMS[:8], TimeChannel().fit_transform(items), strict=False):
        np.testing.assert_allclose(rows_of(encoder, item) / factors + centres, expected, atol=2e-5)


@pytest.mark.parametrize("setting", ["ranked_before", "ranked_after"])
def test_ranked_rows_are_gaussian(rng, setting):
    encoder = ChainVector(Derived([0], **{setting: True}), 2, random_state=0)
    encoder.fit(rng.lognormal(0, 2, (30, 200)))
    assert (
        stats.kstest(rows_of(encoder, rng.lognormal(0, 2, (5000, 1)))[:, 0], "norm").statistic
        < 0.05
    )


@pytest.mark.parametrize("full", [False, True])
def test_missing_values_and_recordings(full):
    encoder = ChainVector(Derived([0, 1, 2]), 5, full, random_state=0).fit(ITEMS)
    first, second = ITEMS[:2]
    both = raw_scores(encoder, first) + raw_scores(encoder, second)
    np.testing.assert_allclose(raw_scores(encoder, Recordings([first, second])), both, atol=1e-3)
    # Steps of which nothing is known, after the end, change no posterior and add no score.
    longer = np.r_[first, np.full((7, 3), np.nan)]
    np.testing.assert_allclose(raw_scores(encoder, longer), raw_scores(encoder, first), atol=1e-3)


@pytest.mark.parametrize(("n_states", "full"), [(3, True), (16, False)])
def test_spans_and_runs_of_items_change_nothing(monkeypatch, n_states, full):
    derived = Derived([0, 1], differences=[[1, 3]], timed=True)
    encoder = ChainVector(derived, n_states, full, random_state=0).fit(ITEMS)
    gappy = np.vstack(ITEMS[:6])
    gappy[::7, 1] = np.nan
    items = as_items([gappy, *ITEMS[:5], Recordings(ITEMS[5:9])])
    fused, batch = encoder._engine, encoder._batch(items)
    scores, (_, posteriors) = fused.scores(batch, True), fused.rows_and_posteriors(batch)
    monkeypatch.setattr(sums, "_SPAN", 1)
    monkeypatch.setattr(engine, "_STEPS", 100)
    np.testing.assert_allclose(fused.scores(batch, True), scores, atol=1e-5)
    np.testing.assert_allclose(fused.rows_and_posteriors(batch)[1], posteriors, atol=1e-6)
    np.testing.assert_allclose(posteriors.sum(axis=0), 1, atol=1e-6)


def test_missing_values_are_marginalised_as_in_the_general_engine(rng):
    encoder = ChainVector(Derived([0, 2]), 11, random_state=0).fit(ITEMS)
    general, _, order = general_engine(encoder)
    general.model_.emission_.allow_nan = True
    item = np.where(rng.random(ITEMS[0].shape) < 0.2, np.nan, ITEMS[0])
    expected = general.model_.fisher_score([rows_of(encoder, item)])[0]
    # A mean's score in whitened coordinates is σ times that in the model's own.
    expected *= Scorer.of(general.model_).units()
    np.testing.assert_allclose(raw_scores(encoder, item)[order], expected, atol=1e-3)


def test_training_finds_the_states(rng):
    states = np.cumsum(rng.random((40, 100)) < 0.1, axis=1) % 2
    items = (10.0 * states + rng.normal(size=states.shape)) * 1e-6
    encoder = ChainVector(Derived([0]), 2, random_state=0).fit(items)
    (centre, factor), (shift, gain) = encoder.scales_.inputs, encoder.scales_.outputs
    means = (encoder.chain_.means / gain + shift) / factor + centre
    np.testing.assert_allclose(np.sort(means.ravel()) * 1e6, [0, 10], atol=0.1)
    np.testing.assert_allclose(encoder.chain_.probabilities[1:].diagonal(), 0.9, atol=0.02)


@pytest.mark.parametrize("full", [False, True])
def test_training_is_four_iterations_of_the_peers_em(rng, full):
    n_states, n_steps, n_rows = 3, 40, 2
    items = rng.normal(size=(25, n_steps, n_rows)) @ [[1, 0.5], [0, 1]]
    items += np.linspace(-1.5, 1.5, n_steps)[:, None]
    rows, lengths = np.float32(items.reshape(-1, n_rows)), np.full(len(items), n_steps)
    derived = Rows(np.pad(rows.T, [(0, 0), (0, 16)]).copy(order="C"), has_gaps=False)
    chain = train_chain(derived, lengths, n_states, full, True, np.random.default_rng(0))

    # Each state starts from the sampled steps of its span of time.
    which, when, _ = np.random.default_rng(0).random((3, 768))
    points = items[(which * len(items)).astype(int), (when * n_steps).astype(int)]
    spans = [points[(when * n_states).astype(int) == state] for state in range(n_states)]
    covariances = np.array([np.cov(span.T, bias=True) for span in spans])
    peer = GaussianHMM(n_states, "full" if full else "diag", n_iter=4, tol=-np.inf, init_params="")
    peer.set_params(startprob_prior=1.5, transmat_prior=1.5, covars_prior=0.0)
    leave = n_states / n_steps
    moves = (1 - leave) * np.eye(n_states) + leave * np.eye(n_states, k=1)
    peer.startprob_, peer.transmat_ = np.eye(n_states)[0], moves / moves.sum(axis=1, keepdims=True)
    peer.means_ = np.array([span.mean(axis=0) for span in spans])
    peer.covars_ = covariances if full else covariances.diagonal(0, 1, 2)
    peer.fit(np.float64(rows), lengths)

    np.testing.assert_allclose(chain.probabilities[1:], peer.transmat_, atol=1e-4)
    np.testing.assert_allclose(chain.means, peer.means_, atol=1e-3)
    np.testing.assert_allclose(chain.factors @ chain.factors.mT, peer.covars_, atol=1e-3)


def test_one_full_state_has_the_covariance_of_the_rows():
    encoder = ChainVector(Derived([0, 1, 2], differences=[[1, 1]]), 1, True).fit(ITEMS)
    rows, (factor,) = np.vstack([rows_of(encoder, item) for item in ITEMS]), encoder.chain_.factors
    np.testing.assert_allclose(encoder.chain_.means[0], rows.mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(factor @ factor.T, np.cov(rows.T, bias=True), atol=1e-4)


@pytest.mark.parametrize("full", [False, True])
def test_the_steps_of_one_state_get_their_own_scores(rng, full):
    encoder, item = ChainVector(Derived([0, 1]), 1, full, random_state=0).fit(ITEMS), ITEMS[0]
    weights, alone = rng.normal(size=len(encoder.factors_)), [row[None] for row in item]
    white = raw_scores(encoder, item) / len(item) * encoder.factors_
    gains = np.maximum(np.abs(white), np.sqrt(np.mean(white**2))) * np.abs(white).sum()
    direction = weights / np.sqrt(gains) * encoder.factors_ / len(item)
    expected = [raw_scores(encoder, step) @ direction for step in alone]
    np.testing.assert_allclose(
        encoder.step_contributions(as_items([item]), weights), expected, atol=1e-5
    )


@pytest.mark.parametrize("wild", [1e30, -1e300, 1e-300])
def test_wild_values_give_finite_vectors(wild):
    encoder = ChainVector(Derived([0, 1], differences=[[4, 1]]), 8, True, random_state=0)
    spiked = [np.where(np.arange(len(item))[:, None] == 3, wild, item) for item in ITEMS[:2]]
    assert np.isfinite(encoder.fit(ITEMS).transform(spiked)).all()
    assert np.isfinite(encoder.fit_transform([np.zeros((9, 2)), np.ones((1, 2))])).all()


def general_engine(encoder):
    """`FisherVector` on the same model and settings, the rows, and the order of its columns."""
    chain, peer = encoder.chain_, GaussianHMM(encoder.n_states, "diag")
    peer.startprob_, peer.transmat_, peer.means_ = (
        chain.probabilities[0],
        chain.probabilities[1:],
        chain.means,
    )
    peer.n_features, peer.covars_ = chain.means.shape[1], chain.factors.diagonal(0, 1, 2) ** 2
    settings = {name: getattr(encoder, name) for name in ("blocks", "length_norm", "power", "norm")}
    rows = [rows_of(encoder, item) for item in ITEMS]
    blocks, states = encoder.column_layout()
    order = np.lexsort([states, list(map(BLOCKS.index, blocks))])
    return FisherVector(as_model(peer), **settings).fit(rows[:20]), rows, order


SETTINGS = pytest.mark.parametrize(
    "settings",
    [
        {"length_norm": length_norm, "power": power, "norm": norm}
        for length_norm in (False, True)
        for power in (0.5, 0.7, 1)
        for norm in ("mean", "l2", None)
    ],
    ids=str,
)


@SETTINGS
@pytest.mark.parametrize("blocks", [None, "means", ["scales", "transitions"]], ids=str)
def test_the_settings_mean_what_they_do_in_the_general_engine(settings, blocks):
    encoder = ChainVector(Derived([0, 2]), 3, random_state=0, blocks=blocks, **settings)
    trained = encoder.fit_transform(ITEMS[:20])
    general, rows, order = general_engine(encoder)
    for layout, expected in zip(encoder.column_layout(), general.column_layout(), strict=True):
        np.testing.assert_array_equal(layout[order], expected)
    vectors = encoder.transform(ITEMS)
    np.testing.assert_allclose(trained, vectors[:20], rtol=1e-12)
    assert relative_error(vectors[:, order], general.transform(rows)) < 1e-3


@SETTINGS
def test_the_emissions_contribute_to_the_steps_as_in_the_general_engine(rng, settings):
    blocks = ["means", "scales"]
    encoder = ChainVector(Derived([0, 2]), 3, random_state=0, blocks=blocks, **settings)
    general, rows, order = general_engine(encoder.fit(ITEMS[:20]))
    weights = rng.normal(size=len(order))
    expected = general.step_contributions(as_items(rows[:1]), weights[order])
    assert relative_error(encoder.step_contributions(as_items(ITEMS[:1]), weights), expected) < 1e-4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"keep_long": True, "norm": "mean"}, "keep_long needs"),
        ({"keep_long": True, "power": 1}, "keep_long needs"),
        ({"blocks": ["emissions"]}, "has no block"),
        ({"blocks": ["start"], "left_right": True}, "no free parameters"),
        ({"norm": "intra"}, "norm must be"),
    ],
)
def test_settings_that_cannot_be_honoured_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        ChainVector(Derived([0]), 2, **settings).fit(ITEMS)


def test_the_settings_survive_saving(tmp_path):
    encoder = ChainVector(Derived([1]), 2, blocks=["means"], length_norm=False, norm="mean")
    save(encoder.fit(ITEMS), tmp_path / "model")
    restored = load(tmp_path / "model")
    np.testing.assert_array_equal(restored.transform(ITEMS), encoder.transform(ITEMS))


def test_a_full_covariance_drops_the_rows_after_a_missing_one():
    encoder = ChainVector(Derived([0, 1, 2]), 3, True, random_state=0).fit(ITEMS)
    middle, rest = ITEMS[0].copy(), ITEMS[0].copy()
    middle[2, 1] = rest[2, 1:] = np.nan
    np.testing.assert_array_equal(raw_scores(encoder, middle), raw_scores(encoder, rest))
