"""Collections of items, and life inside scikit-learn."""

import pickle
from traceback import format_exception

import numpy as np
import pandas as pd
import pytest
from helpers import Lazy, series, strings
from hypothesis import given
from hypothesis import strategies as st
from sklearn import clone, config_context
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils import estimator_checks

import fisherkernel as fk
from fisherkernel import GMM, HMM, FisherKernel, FisherVector, PerClass, split_lengths, views
from fisherkernel.emissions import Gaussian
from fisherkernel.image import DenseSIFT, SpatialPyramid
from fisherkernel.views.base import View

ITEMS, LABELS = series(60)
MODEL = HMM(3, random_state=0).fit(ITEMS)


@pytest.mark.parametrize(
    "check",
    [
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_mixin_order",
        "check_do_not_raise_errors_in_init_or_set_params",
    ],
)
@pytest.mark.parametrize(
    "estimator",
    [
        HMM(), GMM(), PerClass(HMM()), fk.MotifHMM(), fk.ProfileHMM(), FisherKernel(GMM()),
        fk.VLAD(GMM()), fk.BagOfWords(GMM()), SpatialPyramid(fk.VLAD(GMM())), DenseSIFT(),
        fk.RowTransformer(PCA()), views.BothStrands(),
    ],
)  # fmt: skip
def test_the_checks_that_need_no_data(estimator, check):
    """scikit-learn's other checks give a matrix, which is no set of descriptors, DNA or picture."""
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


SMALL = HMM(2, "gaussian", max_iter=3, random_state=0)
PREDICTORS = [fk.FisherClassifier(n_members=4), fk.FisherRegressor(n_members=12)]
ENCODERS = [
    fk.FisherEnsemble(n_members=2), FisherVector(SMALL), FisherKernel(SMALL),
    fk.AdaptedVector(SMALL), fk.LikelihoodRatios(PerClass(SMALL)),
]  # fmt: skip
VIEWS = [
    views.Differences(), views.RankNormalizer(), views.Standardizer(), views.TimeChannel(),
    views.DelayEmbedding(), views.ChannelSubset([0]),
]  # fmt: skip

ANY_LENGTH = "a row is an item, and items have any length"
NO_MATRIX = "it needs a matrix back, and a view gives items"
# For each check: why it cannot pass, and what its error or its failing line must say.
EXPECTED_FAILURES = {
    "check_n_features_in": (ANY_LENGTH, 'hasattr(estimator, "n_features_in_")'),
    "check_n_features_in_after_fitting": (ANY_LENGTH, "does not set the `n_features_in_`"),
    "check_classifiers_train": (ANY_LENGTH, "the number of features in predict is different"),
    # This is the check's last assertion, so all its others hold.
    "check_transformer_general": (ANY_LENGTH, "the number of features in transform is different"),
    "check_sample_weight_equivalence_on_dense_data": (
        "the generative models take no weights",
        "`sample_weight` is not equivalent to fitting with removed or repeated",
    ),
}
VIEW_FAILURES = {
    "check_transformer_general": (NO_MATRIX, "has no attribute 'shape'"),
    "check_transformer_data_not_an_array": (NO_MATRIX, "has no attribute 'shape'"),
    "check_estimators_pickle": (f"{NO_MATRIX}, less any padding of NaN", "inhomogeneous shape"),
}


@estimator_checks.parametrize_with_checks([*PREDICTORS, *ENCODERS, *VIEWS])
def test_every_check_passes_or_fails_for_its_known_reason(estimator, check):
    is_view = isinstance(estimator, View)
    failures = EXPECTED_FAILURES | VIEW_FAILURES if is_view else EXPECTED_FAILURES
    if check.func.__name__ not in failures:
        check(estimator)
        return
    reason, symptom = failures[check.func.__name__]
    with pytest.raises((AssertionError, AttributeError, ValueError)) as caught:
        check(estimator)
    assert symptom in "".join(format_exception(caught.value, limit=-1))
    pytest.xfail(reason)


def methods_of(estimator):
    names = ("transform", "predict", "decision_function", "predict_proba")
    return [getattr(estimator, name) for name in names if hasattr(estimator, name)]


@pytest.mark.parametrize("estimator", [*PREDICTORS, *ENCODERS, *VIEWS], ids=repr)
def test_another_length_is_taken_and_another_number_of_channels_is_refused(estimator):
    """This is what scikit-learn's number of features comes to, for items of any length."""
    for method in methods_of(clone(estimator).fit(ITEMS, LABELS)):
        assert len(method([item[:-3] for item in ITEMS])) == len(ITEMS)
        for channels in ([0], [0, 1, 1]):
            with pytest.raises(ValueError, match=f"has {len(channels)} channel"):
                method([item[:, channels] for item in ITEMS])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_classifier_agrees_with_itself(n_classes, dtype):
    """The part of check_classifiers_train that follows its expected failure."""
    X, y = make_blobs(300, random_state=0)
    X, y = X[y < n_classes].astype(dtype), y[y < n_classes]
    X.flags.writeable = False
    classifier = fk.FisherClassifier(n_members=4, random_state=0).fit(X, y)
    predicted = classifier.predict(X)
    assert np.mean(predicted == y) > 0.83

    decisions = classifier.decision_function(X)
    decided = decisions > 0 if n_classes == 2 else decisions.argmax(axis=1)
    assert decisions.shape == ((len(X),) if n_classes == 2 else (len(X), n_classes))
    np.testing.assert_array_equal(decided, predicted)

    probabilities = classifier.predict_proba(X)
    assert probabilities.shape == (len(X), n_classes)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), predicted)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-6)


@pytest.mark.parametrize("view", VIEWS, ids=repr)
def test_a_view_gives_the_same_items_by_every_route(view, rng):
    """What the checks that want a matrix back would have compared."""
    values = rng.normal(size=(30, 10, 2))
    values.flags.writeable = False
    fitted = clone(view).fit(values)
    expected = list(fitted.transform(values))
    assert len(expected) == len(values)
    for items in (
        clone(view).fit_transform(values),
        clone(view).fit_transform(values.tolist()),
        fitted.fit_transform(values),
        pickle.loads(pickle.dumps(fitted)).transform(values),
    ):
        np.testing.assert_array_equal(list(items), expected)


@pytest.mark.parametrize("items", [ITEMS, strings(60), strings(60, "ACDEFGHIKLMNPQRSTVWY")])
def test_predictors_work_when_transformers_give_tables(items):
    classifier = fk.FisherClassifier(n_members=5, random_state=0)
    expected = classifier.fit(items, LABELS).predict_proba(items)
    with config_context(transform_output="pandas"):
        np.testing.assert_array_equal(classifier.fit(items, LABELS).predict_proba(items), expected)
        assert len(classifier.explain(items[:1])[0].steps) == len(items[0])


def test_views_take_set_output_and_name_their_channels():
    steps = [views.ChannelSubset([1]), views.Differences(), views.TimeChannel()]
    steps += [fk.RowTransformer(PCA(1), passthrough=1), views.DelayEmbedding(1, 2)]
    pipeline = make_pipeline(*steps, FisherVector(HMM(2))).set_output(transform="pandas")
    table = pipeline.fit_transform(ITEMS)
    assert list(table) == pipeline.get_feature_names_out().tolist()
    assert list(pipeline[:3].get_feature_names_out(["a", "b"])) == ["b", "diff1_1(b)", "time"]
    assert list(pipeline[:5].get_feature_names_out()) == [
        "pca0",
        "time",
        "lag2(pca0)",
        "lag2(time)",
    ]


def test_nested_cross_validation():
    kernel = FisherKernel(HMM(emission=Gaussian(), max_iter=5), random_state=0)
    grid = {
        "fisherkernel__model__n_states": [2, 3],
        "fisherkernel__model__emission__covariance_type": ["diag", "full"],
    }
    search = GridSearchCV(make_pipeline(kernel, SVC(kernel="precomputed")), grid, cv=2)
    assert cross_val_score(search, ITEMS, LABELS, cv=3).mean() > 0.85


def test_kernel_ridge_and_pickle():
    target = [item.mean() for item in ITEMS]
    kernel = FisherKernel(HMM(3), length_norm=True, random_state=0)
    fitted = make_pipeline(kernel, KernelRidge(0.1, kernel="precomputed"))
    fitted.fit(ITEMS[:45], np.subtract(target[:45], 3))
    assert fitted.score(ITEMS[45:], np.subtract(target[45:], 3)) > 0.7
    restored = pickle.loads(pickle.dumps(fitted))
    np.testing.assert_array_equal(restored.predict(ITEMS), fitted.predict(ITEMS))


def test_features_are_named():
    encoder = FisherVector(PerClass(GMM(2)), blocks=["weights"]).set_output(transform="pandas")
    assert list(encoder.fit_transform(ITEMS, LABELS)) == ["0/weights[0]", "1/weights[0]"]
    names = HMM(1, Gaussian("tied")).fit(ITEMS).get_feature_names_out().tolist()
    assert names == ["means[0,0]", "means[0,1]", "scales[0,0]", "scales[1,0]", "scales[1,1]"]
    assert len(FisherKernel(HMM(2)).fit(ITEMS).get_feature_names_out()) == len(ITEMS)


@pytest.mark.parametrize(
    "container",
    [
        tuple,
        Lazy,
        lambda items: pd.Series(items, index=range(len(items), 0, -1)),
        lambda items: np.array(items, dtype=object),
        lambda items: [pd.DataFrame(item) for item in items],
        lambda items: [item.tolist() for item in items],
        lambda items: [np.asfortranarray(item) for item in items],
    ],
)
def test_every_container_gives_the_same_vectors(container):
    encoder = FisherVector(HMM(3), random_state=0)
    expected = encoder.fit_transform(ITEMS)
    np.testing.assert_allclose(encoder.fit_transform(container(ITEMS)), expected, atol=1e-10)


def test_arrays_count_items_along_axis_0(rng):
    values = rng.normal(size=(6, 20))
    model = HMM(2, random_state=0).fit(values)
    for form in (list(values), values[:, :, None], pd.DataFrame(values)):
        np.testing.assert_array_equal(model.fisher_score(form), model.fisher_score(values))


def test_tokens_strings_and_integers_agree():
    text = strings(letters="xyz", lengths=(9, 10))
    codes = [["xyz".index(letter) for letter in item] for item in text]
    words = [[f"word {letter}" for letter in item] for item in text]
    forms = [codes, np.array(codes), np.array(codes, float), words, np.array(words), np.array(text)]
    model = HMM(2, "categorical", random_state=0)
    for form in forms:
        expected = model.fit(text).fisher_score(text)
        np.testing.assert_allclose(model.fit(form).fisher_score(form), expected)


def test_a_lazy_collection_need_not_raise_index_error():
    class Generated:
        def __len__(self):
            return 5

        def __getitem__(self, index):
            return "ACGT"[: 1 + index % 4] * 3

    assert FisherVector(HMM(2)).fit_transform(Generated()).shape == (5, 14)


def test_english_is_not_protein():
    words = ["the", "quick", "brown", "fox", "jumps", "over", "lazy", "dogs"]
    assert HMM(1).fit(words).alphabet_ == list("abcdefghijklmnopqrstuvwxyz")


@given(st.lists(st.integers(0, 59), min_size=1, max_size=40))
def test_a_score_does_not_depend_on_its_batch(indices):
    chosen = MODEL.fisher_score([ITEMS[index] for index in indices])
    np.testing.assert_allclose(chosen, MODEL.fisher_score(ITEMS)[indices], atol=1e-12)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("ACGT", r"\[X\]"),
        ([], "no items"),
        (np.arange(5.0), "single numbers"),
        (iter(ITEMS), "__len__"),
        ([[1, 2], [3, 4]], "symbols, counts or samples"),
        ([[1.0, 2.0], "ACGT"], "item 1 holds text"),
        ([[1.0, 2.0], [1j, 2]], "item 1 holds complex"),
        ([[1.0], [[1.0], [2.0, 3.0]]], "item 1 is not a rectangular"),
        ([np.zeros((2, 2, 2))], r"item 0 has shape \(2, 2, 2\)"),
        ([np.ma.array([1.0, 2.0], mask=[0, 1])], "item 0 has NaN at position 1"),
        (["ACGTACGTACGT", "ACGTAC!T"], "item 1 has the symbol '!' at position 6"),
    ],
)
def test_bad_input_is_named(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        HMM(2).fit(X)


def test_bad_counts_and_lengths():
    with pytest.raises(ValueError, match=r"item 1 has 2\.5 at position 0"):
        HMM(2, "poisson").fit([[1, 2], [2.5, 1]])
    with pytest.raises(ValueError, match="add up to 3"):
        split_lengths(np.zeros(4), [1, 2])
    with pytest.raises(NotFittedError):
        FisherVector(HMM()).transform(ITEMS)


def test_progress_goes_to_standard_error(capsys):
    FisherVector(HMM(2), verbose=True).fit(ITEMS)
    shown = capsys.readouterr()
    assert "EM" in shown.err
    assert not shown.out
