"""Clinical records, an event log and machine histories, beside boosting and linear models."""

import tarfile
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, race, seconds
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import GroupKFold, RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from fisherkernel import Episode, FisherClassifier, FisherRegressor
from fisherkernel.io import read

SLOW = {"learning_rate": 0.03, "max_iter": 300, "max_depth": 4, "max_features": 0.3}
SENSORS = [str(5 + sensor) for sensor in (2, 3, 4, 7, 8, 9, 11, 12, 13, 14, 15, 17, 20, 21)]


def summaries(item):
    """What one would give a peer, worked out by pandas."""
    episode = item if isinstance(item, Episode) else Episode(item, np.arange(len(item)))
    values, elapsed = pd.DataFrame(episode.values), episode.times - episode.times[0]
    progress = values.notna().mul(elapsed / (elapsed[-1] or 1), axis=0).where(values.notna())
    lags = progress - progress.mean()
    slopes = (lags * (values - values.mean())).sum() / (lags**2).sum().replace(0, np.nan)
    late = values[elapsed >= 0.75 * elapsed[-1]].mean()
    ends = values.bfill().iloc[0], values.ffill().iloc[-1]
    parts = values.mean(), values.std(), values.min(), values.max(), *ends, late, slopes
    row = dict(enumerate(np.concatenate([*parts, values.count(), [elapsed[-1]]])))
    return row | (episode.covariates or {}) | pd.Series(episode.events).value_counts().to_dict()


def table_of(items):
    table = pd.DataFrame(map(summaries, items)).astype(float)
    events = list({event for item in items for event in getattr(item, "events", None) or ()})
    table[events] = table[events].fillna(0)
    return table.to_numpy()


def peers(boosting, linear):
    return {
        "boosting": boosting(random_state=0),
        "slow boosting": boosting(random_state=0, **SLOW),
        "linear": make_pipeline(SimpleImputer(), StandardScaler(), linear),
    }


def with_noise(items, seed, times=False):
    """Five more covariates, and perhaps other times, that say nothing."""
    rng, noisy = np.random.default_rng(seed), []
    for item in items:
        noise = {f"noise{n}": rng.normal() for n in range(4)} | {"ward": rng.choice(list("abcde"))}
        item = replace(item, covariates=(item.covariates or {}) | noise)
        noisy.append(
            replace(item, times=rng.exponential(size=len(item)).cumsum()) if times else item
        )
    return noisy


def compare(title, data, folds, n_draws):
    def auc(estimator, X):
        return cross_val_score(estimator, X, data.labels, cv=folds, scoring="roc_auc").mean()

    ours, table = FisherClassifier(random_state=0), table_of(data.items)
    logistic = LogisticRegressionCV(Cs=np.logspace(-3, 0, 7), scoring="neg_log_loss", max_iter=999)
    print(f"{title}: fisherkernel {auc(ours, data.items):.4f}", flush=True)
    for name, peer in peers(HistGradientBoostingClassifier, logistic).items():
        print(f"{title}: {name} {auc(peer, table):.4f}", flush=True)
    bare = [replace(item, times=None, covariates=None) for item in data.items]
    variants = {
        "and covariates of noise": [with_noise(data.items, seed) for seed in range(n_draws)],
        "with no times or covariates": [bare],
        "with both of noise": [with_noise(bare, seed, times=True) for seed in range(n_draws)],
    }
    for name, draws in variants.items():
        print(f"{title}, {name}: {np.mean([auc(ours, items) for items in draws]):.4f}", flush=True)


def icu(folder, scratch, timing):
    with tarfile.open(folder / "physionet2012" / "set-a.tar.gz") as archive:
        archive.extractall(scratch, filter="data")
    stays, outcomes = scratch / "set-a", folder / "physionet2012" / "Outcomes-a.txt"

    def stays_as_read(**settings):
        settings |= {"covariates": ["Age", "Gender", "Height"], "missing": -1}
        return read(stays, outcomes, label_column="In-hospital_death", **settings)

    hourly = stays_as_read(resample="1h")
    if not timing:
        compare("ICU", hourly, RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0), 1)
        return
    contenders = {
        "pandas": lambda: pd.concat(map(pd.read_csv, sorted(stays.iterdir()))),
        "as they are": stays_as_read,
        "hourly": lambda: stays_as_read(resample="1h"),
    }
    print("seconds to read:", race(contenders, rounds=3))
    fit = FisherClassifier(random_state=0, allow_nan=True).fit
    fit(hourly.items[:200], hourly.labels[:200])
    forms = {"hourly": hourly.items, "as they are": stays_as_read().items}
    forms["hourly values alone, as series"] = [item.values for item in hourly.items]
    for name, items in forms.items():
        print(f"seconds to fit, {name}: {seconds(lambda X=items: fit(X, hourly.labels)):.1f}")


def sepsis(folder):
    log = pd.read_csv(folder / "sepsis" / "sepsis.csv.gz", sep=";", dtype=str, na_filter=False)
    log["label"] = log.activity.eq("Admission IC").groupby(log.case_id).transform("max")
    is_over = log.activity.str.match("Admission|Release|Return").groupby(log.case_id).cummax()
    data = read(
        log[~is_over],
        columns=["activity", "crp", "lacticacid", "leucocytes"],
        covariates=["age", "diagnosticartastrup:infusion", "oligurie:sirscriteria2ormore"],
    )
    compare("sepsis", data, RepeatedStratifiedKFold(n_splits=3, n_repeats=5, random_state=0), 3)


def engines(folder, scratch):
    folder = folder / "cmapss"
    cycles = pd.read_csv(folder / "train_FD001.txt.gz", sep=r"\s+", header=None)
    cycles[26] = (cycles.groupby(0)[1].transform("max") - cycles[1]).clip(upper=125)
    cycles.to_csv(scratch / "train.txt", sep=" ", header=False, index=False)
    train = read(scratch / "train.txt", label_column="27", columns=SENSORS, window=30, stride=10)
    lives = folder / "RUL_FD001.txt"
    test = read(folder / "test_FD001.txt.gz", lives, layout=train.layout, last_window=True)
    y, truth = train.labels.astype(float), np.minimum(test.labels.astype(float), 125)
    models = peers(HistGradientBoostingRegressor, RidgeCV(np.logspace(-2, 4, 13)))
    tables = table_of(train.items), table_of(test.items)
    for name, model in {"fisherkernel": FisherRegressor(random_state=0), **models}.items():
        X, new = tables if name in models else (train.items, test.items)
        groups = {} if name in models else {"groups": train.groups}
        folds = {"cv": GroupKFold(5), "groups": train.groups, "params": groups}
        held_out = -cross_val_score(model, X, y, scoring="neg_root_mean_squared_error", **folds)
        tested = root_mean_squared_error(truth, model.fit(X, y, **groups).predict(new))
        print(f"engines: {name} {tested:.2f}, in folds {held_out.mean():.2f}", flush=True)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("job", choices=["icu", "sepsis", "engines", "speed"])
    options = arguments.parse_args()
    records = options.data / "records"
    warnings.simplefilter("ignore")
    with threadpool_limits(1), tempfile.TemporaryDirectory() as name:
        if options.job == "sepsis":
            sepsis(records)
        elif options.job == "engines":
            engines(records, Path(name))
        else:
            icu(records, Path(name), timing=options.job == "speed")
