import numpy as np
import pytest
from helpers import relative_error, series, strings
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.pipeline import make_pipeline

from fisherkernel import (
    GMM,
    HMM,
    AdaptedVector,
    FisherVector,
    LikelihoodRatios,
    PerClass,
    Recordings,
)
from fisherkernel.emissions import Categorical
from fisherkernel.views import (
    Averaged,
    BothStrands,
    ChannelSubset,
    DelayEmbedding,
    Differences,
    RankNormalizer,
    RunningSum,
    Spectrum,
    Standardizer,
    TimeChannel,
)

ITEMS, LABELS = series(lengths=(1, 30))
VIEWS = [
    Differences(3, 3),
    Differences([1, 2], [5, 1], keep_values=False),
    DelayEmbedding(2, 4),
    TimeChannel(),
    ChannelSubset([1]),
    RankNormalizer(),
    Standardizer(),
]
OTHER_AXES = [Averaged(2.5), Spectrum(), RunningSum()]


@given(st.sampled_from(VIEWS + OTHER_AXES), st.lists(st.integers(0, 23), min_size=3, max_size=9))
def test_a_view_sees_one_sequence_at_a_time(view, indices):
    view.fit(ITEMS)
    alone = [view.transform([ITEMS[index]])[0] for index in indices]
    lengths = [len(ITEMS[index]) for index in indices]
    assert view in OTHER_AXES or [len(x) for x in alone] == lengths
    for item, length in zip(alone, lengths, strict=True):
        steps = view.fold_steps(np.ones(len(item)), length)
        assert (len(steps), round(steps.sum(), 9)) == (length, len(item))
    chosen = [ITEMS[index] for index in indices]
    together = view.transform([chosen[0], Recordings(chosen[1:])])[::-1]
    for ours, expected in zip([together[1], *together[0].parts], alone, strict=True):
        np.testing.assert_array_equal(ours, expected)


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_keeps_float32_and_missing_values(view):
    item = np.arange(40, dtype=np.float32).reshape(20, 2)
    item[10] = np.nan
    result = view.fit_transform([item])[0]
    assert result.dtype == np.float32
    assert 0 < np.isnan(result).mean() < 0.5


def test_what_the_views_compute():
    t = np.arange(20.0)
    middle = Differences(2, 3).fit_transform([t**2])[0][10]
    assert middle.tolist() == [100, 11**2 - 8**2, 18]
    assert DelayEmbedding(2, 3).fit_transform([t])[0][[1, 10]].tolist() == [[1, 0, 0], [10, 7, 4]]
    assert TimeChannel().fit_transform([[5.0, 6.0]])[0].tolist() == [[5, 0.25], [6, 0.75]]
    standard = Standardizer().fit_transform([np.c_[t, np.full(20, 0.1)]])[0]
    np.testing.assert_allclose(standard, np.c_[stats.zscore(t), np.zeros(20)])
    with pytest.raises(ValueError, match="among 0 to 1"):
        ChannelSubset([2]).fit(ITEMS)


def test_what_the_views_on_other_axes_compute(rng):
    item = np.array([1.0, 3, np.nan, 4, 0, 2])
    assert Averaged(2).fit_transform([item])[0].ravel().tolist() == [2, 4, 1]
    assert RunningSum().fit_transform([item])[0].ravel().tolist() == [-1, 0, 0, 2, 0, 0]
    item = rng.normal(5, 1, 11)
    waves = np.exp(-2j * np.pi * np.outer(np.arange(1, 6), np.arange(11)) / 11)
    expected = np.sqrt(np.abs(waves @ item) / np.sqrt(11))
    np.testing.assert_allclose(Spectrum().fit_transform([item])[0].ravel(), expected)


def test_ranks_are_gaussian_and_bounded(rng):
    view = RankNormalizer().fit(rng.lognormal(0, 3, (20, 500)))
    assert (
        stats.kstest(view.transform([rng.lognormal(0, 3, 5000)])[0][:, 0], "norm").statistic < 0.03
    )
    values = np.r_[-1e9, rng.lognormal(0, 3, 300), 1e30]
    known = np.isfinite(view.knots_[0])
    expected = np.interp(values, view.knots_[0, known], view.heights_[0, known])
    np.testing.assert_allclose(view.transform([values])[0][:, 0], expected)


def test_both_strands_give_one_vector():
    encoder = make_pipeline(BothStrands(), FisherVector(HMM(2, Categorical(1)))).fit(strings())
    np.testing.assert_allclose(*encoder.transform(["AACRGTTTn", "NAAACYGTT"]), atol=1e-12)
    with pytest.raises(ValueError, match="item 1 has the symbol 'E' at position 2"):
        encoder.transform(["ACG", "ACE"])


def test_adapted_means_are_the_map_estimate():
    encoder = AdaptedVector(
        GMM(1), prior_steps=10, blocks="means", information="identity", norm=None
    )
    mean = np.vstack(ITEMS).mean(axis=0)
    expected = [(item.sum(axis=0) + 10 * mean) / (len(item) + 10) - mean for item in ITEMS]
    assert relative_error(encoder.fit_transform(ITEMS), expected) < 1e-9
    assert np.isfinite(AdaptedVector(HMM(3, topology="left-right")).fit_transform(strings())).all()


def test_likelihood_ratios():
    encoder = LikelihoodRatios(PerClass(HMM(2)), random_state=0)
    ratios = encoder.fit_transform(ITEMS, LABELS) * encoder.scale_
    lengths = np.array([len(item) for item in ITEMS])
    first, second = (model.log_likelihood(ITEMS) for model in encoder.model_.models_)
    np.testing.assert_allclose(ratios[:, 1] - ratios[:, 0], (second - first) / lengths)
    np.testing.assert_allclose(np.exp(ratios * lengths[:, None]).mean(axis=1), 1)
