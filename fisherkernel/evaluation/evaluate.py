"""`evaluate`: from what a user has to a result that a reviewer can judge."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator

from .._utils.errors import InputError, Setting
from .._utils.rules import Count, Natural, check, integer, one_of, rule_of
from .._utils.threads import workers
from .._utils.types import Array
from ..data.containers import is_frame
from ..io import Dataset
from ..kinds.base import Kind, kind_named
from .adapters import for_read_items, input_spec_of, predictor_in, with_settings
from .analysis import analyse
from .inputs import dataset_of, has_several_labels, read_if_table
from .plans import Plan, classes_of, cross_validated, tested_on
from .result import Evaluation
from .splitters import CopyKFold
from .tasks import TASKS, Encoding, Multilabel, Novelty, Task, make_task, require_method, task_of
from .trials import Trial


def evaluate(
    X: Any,
    y: Any = None,
    groups: Any = None,
    *,
    estimator: BaseEstimator | None = None,
    test: Any = None,
    static: Any = None,
    task: str = "auto",
    normal: object = None,
    folds: int | None = None,
    homology: bool = True,
    decisions: bool = False,
    random_state: int = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
    **settings: Any,
) -> Evaluation:
    """Cross-validate an estimator, with confidence intervals and checks for data leakage.

    The folds keep near-duplicates and groups together, as `CopyKFold` does. The result has 95%
    intervals, a test against chance, and controls: simple baselines that show whether a shortcut,
    such as the items' length or their site, explains the score.

    Parameters
    ----------
    X : collection of items, DataFrame, path or Dataset
        The items, or a table or file that holds them, or what `io.read` returns.
    y : array-like, str or None, default=None
        The labels or targets: of shape (n,), a matrix (n, labels) of 0 and 1, or a column's name.
        None takes the labels that `X` holds. Only novelty needs none.
    groups : array-like of shape (n,), str or None, default=None
        Items with one value, such as a subject's, stay in one fold and count as one observation. A
        str names a column, and None takes the groups that `X` holds. Near-duplicates are joined in
        any case.
    estimator : estimator or None, default=None
        Any classifier, regressor or detector, or a `FisherNeighbors`. Clones of it are fitted. None
        is this package's predictor for the task, such as `FisherClassifier`.
    test : tuple, DataFrame, path, Dataset or None, default=None
        Train on all of `X` and test on this. A tuple is (X, y), (X, y, groups) or
        (X, y, groups, static). None cross-validates.
    static : DataFrame, dict or None, default=None
        Columns with a value for each item, such as a site or an age. Each becomes a control, as do
        those that `X` holds. The estimator does not see them.
    task : str, default="auto"
        "classification", "regression", "multilabel", "novelty" or "search". "auto" is the
        estimator's, or else follows the labels: multilabel for several columns, and regression if a
        label has a fractional part.
    normal : label, list of labels or None, default=None
        For novelty: the labels of the normal items, which are the ones to train on. None trains on
        all, and needs a `test` set if the items have several labels.
    folds : int or None, default=None
        Exactly so many folds. None makes five, or fewer if the data allows no more.
    homology : bool, default=True
        Whether related proteins stay in one fold or, in a mutational scan, each position's mutants.
    decisions : bool, default=False
        Whether a classifier's `predictions` include its decision values, at the cost of a pass.
    random_state : int, default=0
        Seeds the folds, the resamples, the permutations and whatever the estimator leaves open.
    n_jobs : int or None, default=None
        The number of threads; -1 uses all cores, and None one.
    verbose : bool, default=False
        Whether to show progress bars.
    **settings : dict
        Settings of the estimator, such as `allow_nan=True` or `max_length=500`. `kind` and
        `time_axis` say how to read `X` with any estimator.

    Returns
    -------
    Evaluation
        Print it for a summary. It holds the `findings`, `measures`, `intervals`, `p_value` and
        `controls`.

    References
    ----------
    Kaufman, Rosset, Perlich and Stitelman (2012), "Leakage in data mining: formulation, detection,
    and avoidance".

    Efron and Tibshirani (1993), "An Introduction to the Bootstrap".

    Examples
    --------
    Noise, in which one class has the longer items:

    >>> import numpy as np
    >>> from fisherkernel import evaluate
    >>> rng = np.random.default_rng(0)
    >>> y = np.arange(40) % 2
    >>> result = evaluate([rng.normal(size=30 + 60 * label) for label in y], y, n_members=9)
    >>> result.findings[0][:45]
    'The length of the items alone gives AUC 1.000'
    >>> result.measures["accuracy"], result.cut["p_value"] > 0.05
    (1.0, True)
    """
    check("task", task, one_of(["auto", *TASKS]))
    check("random_state", random_state, rule_of(Natural))
    if folds is not None:
        check("folds", folds, integer(2))
    if test is not None and (folds is not None or not homology):
        unused = Setting("homology", False) if folds is None else Setting("folds")
        raise InputError(unused, " does not apply, since there is a test set.")
    with workers(n_jobs, verbose), config_context(enable_metadata_routing=False):
        X, y, groups = read_if_table(X, y, groups, input_spec_of(estimator, settings).kind.name)
        if isinstance(X, Dataset) and X.kind != "auto":
            settings = _with_kind(settings, estimator, X.kind)
        spec = input_spec_of(estimator, settings)
        data, spec, y_given = dataset_of("X", spec, X, y, groups, static)
        sets, given = [data], [y_given]
        if test is not None:
            tested, _, y_given = dataset_of("test", spec, *_parts(test))
            sets, given = [data, tested], [*given, y_given]
            if static is not None and tested.static.empty:
                raise ValueError("static needs the test set's too: test=(X, y, groups, static).")
        chosen = _task(task, estimator, data, y, normal)
        if y is None and not isinstance(X, Dataset) and chosen.name != Novelty.name:
            raise ValueError("y is missing, and X holds no labels. Only novelty needs none.")
        targets = _targets(chosen, sets, given)
        if estimator is None:
            estimator = chosen.estimator_class()
        estimator = with_settings(estimator, settings, random_state)
        kind = kind_named(spec.kind.name)
        cut_to = None if predictor_in(estimator) else settings.get("max_length")
        if cut_to is not None:
            _cut(sets, kind, cut_to)
        estimator = for_read_items(estimator, spec.time_axis)
        if test is None:
            plan = _folds(chosen, estimator, kind, data, targets[0], folds, homology, random_state)
        else:
            plan = tested_on(sets[1], data, classes_of(chosen, np.concatenate(targets)), kind)
        both = data, targets[0], sets[-1], targets[-1]
        trial = Trial(chosen, estimator, kind, *both, plan, random_state, decisions, cut_to)
        return Evaluation(analyse(trial.run()))


def _with_kind(
    settings: dict[str, object], estimator: BaseEstimator | None, kind: str
) -> dict[str, object]:
    """A file's format names the kind, unless the user has."""
    predictor = None if estimator is None else predictor_in(estimator)
    return settings if predictor and predictor.kind != "auto" else {"kind": kind} | settings


def _cut(sets: list[Dataset], kind: Kind, max_length: int) -> None:
    check("max_length", max_length, rule_of(Count))
    for data in sets:
        kind.require_cut(data.items)
        data.items = kind.cut(data.items, max_length)


def _parts(test: Any) -> tuple[Any, ...]:
    if isinstance(test, Dataset | str | os.PathLike) or is_frame(test):
        return (test,)
    if not isinstance(test, tuple) or not 2 <= len(test) <= 4:
        raise TypeError("test must be a tuple (X, y) or (X, y, groups), or what io.read returns.")
    return test


def _task(name: str, estimator: BaseEstimator | None, data: Dataset, y: Any, normal: Any) -> Task:
    if y is not None and has_several_labels(y):
        if name not in ("auto", Multilabel.name):
            raise InputError(
                "y has several columns, which suits only ", Setting("task", "multilabel"), "."
            )
        name = Multilabel.name
    if estimator is not None and name != Encoding.name:
        its_task = task_of(estimator)
        if its_task.name == Encoding.name:
            raise TypeError(
                "estimator must be a classifier, a regressor, a detector or a FisherNeighbors, "
                f"and not {estimator!r}."
            )
        require_method(estimator, its_task.method_name, f"has no {its_task.method_name}")
        name = its_task.name if name == "auto" else name
        # An unfitted estimator may not show the more particular task, such as several labels.
        if TASKS[name].estimator_class is not its_task.estimator_class:
            cause = f" does not suit {type(estimator).__name__}, whose task is {its_task.name}."
            raise InputError(Setting("task", name), cause)
    if normal is not None and (isinstance(normal, str) or not isinstance(normal, Iterable)):
        normal = [normal]
    return make_task(name, data, {"normal": normal})


def _targets(task: Task, sets: list[Dataset], given: list[Array | None]) -> list[Array]:
    """Those of the training data, and of any test data."""
    data, *others = sets
    for each in sets:
        task.check_measurable(each)
    task.check_settings(*sets)
    targets = [task.targets(data), *(task.targets(test, training=data) for test in others)]
    arrays = [labels for labels in given if labels is not None]
    return task.as_given(targets, arrays) if len(arrays) == len(sets) else targets


def _folds(
    task: Task, estimator: BaseEstimator, kind: Kind, data: Dataset, targets: Array,
    n_folds: int | None, homology: bool, seed: int,
) -> Plan:  # fmt: skip
    if not homology and not kind.has_homologues:
        raise InputError(
            Setting("homology", False), " applies only to cross-validation of proteins."
        )
    splitter = CopyKFold(
        kind=kind.name, stratified=task.stratified, random_state=seed, homology=homology
    )
    predictor = predictor_in(estimator)
    has_model = predictor is None or predictor.model is not None
    with data.naming_items():
        plan = cross_validated(data, targets, splitter, n_folds, has_model)
    task.check_folds(targets, plan.splits)
    return plan
