"""The default predictors on the UCR, UEA and Monash archives, beside their peers."""

import csv
import time

import numpy as np
from common import parser, race
from scipy.stats import wilcoxon
from sklearn.metrics import root_mean_squared_error
from threadpoolctl import threadpool_limits

from fisherkernel import FisherClassifier, FisherRegressor, split_lengths

PEERS = ("HC2", "MR-Hydra", "MiniRocket", "QUANT", "H-InceptionTime")


def read_split(path):
    """Training items and targets, then test items and targets."""
    archive, parts = np.load(path), []
    for part in ("train", "test"):
        parts += [
            split_lengths(archive[f"X_{part}"], archive[f"lengths_{part}"]),
            archive[f"y_{part}"],
        ]
    return parts


def published(data, name):
    with (data / "archive" / f"published_{name}.csv").open() as file:
        return {row["set"]: row for row in csv.DictReader(file)}


def timed(predictor, train, targets, test):
    start = time.perf_counter()
    return predictor.fit(train, targets).predict(test), time.perf_counter() - start


def has_gaps(split):
    return any(np.isnan(item).any() for item in split[0] + split[2])


def is_regular(split):
    return len({len(item) for item in split[0] + split[2]}) == 1 and not has_gaps(split)


def channels_first(split):
    """The training and test items, as aeon takes them."""
    return [np.ascontiguousarray(np.swapaxes(split[at], 1, 2), float) for at in (0, 2)]


def ours(kind, split, seed, threads=1, **settings):
    """`allow_nan` is set for the sets that have gaps."""
    with threadpool_limits(threads):
        predictor = kind(random_state=seed, allow_nan=has_gaps(split), n_jobs=threads, **settings)
        return predictor, *timed(predictor, *split[:3])


def beside_minirocket(split):
    """Our seconds on one thread, on two and for one item; then the same for MiniRocket, on one."""
    from aeon.classification.convolution_based import MiniRocketClassifier

    (train, test), peer = channels_first(split), MiniRocketClassifier(random_state=0)
    classifier, _, one_thread = ours(FisherClassifier, split, 0)
    two_threads = ours(FisherClassifier, split, 0, threads=2)[2]
    with threadpool_limits(1):
        theirs = timed(peer, train, split[1], test)[1]
        single = race(
            {0: lambda: classifier.predict(split[2][:1]), 1: lambda: peer.predict(test[:1])}
        )
    return one_thread, two_threads, single[0], theirs, single[1]


def speed(splits):
    equal = list(filter(is_regular, splits.values()))
    for n_channels in (1, 2, 10):
        values = list(np.random.default_rng(0).normal(size=(20, 50, n_channels)))
        beside_minirocket([values, np.arange(20) % 2, values])
    one, two, single, theirs, their_single = np.sum(list(map(beside_minirocket, equal)), axis=0)
    print(f"{len(equal)} sets: {one:.1f} s, {one / theirs:.2f} times MiniRocket's {theirs:.1f} s")
    print(f"one item: {1000 * single / len(equal):.1f} ms, {single / their_single:.2f} times")
    # By Amdahl's law, with whatever does not scale counted as serial.
    serial = 2 * two / one - 1
    print(f"two threads: {one / two:.2f} times one, as if {serial:.0%} were serial")
    print(f"16 threads would give {1 / (serial + (1 - serial) / 16):.1f} times")


def accuracy(splits, table, seeds):
    print("| set | fisherkernel |", " | ".join(PEERS), "|")
    rows = []
    for name, split in splits.items():
        found = np.mean([ours(FisherClassifier, split, seed)[1] == split[3] for seed in seeds])
        rows.append([found, *(float(table[name][peer] or "nan") for peer in PEERS)])
        print(
            f"| {name} |",
            " | ".join(f"{v:.3f}".replace("nan", "") for v in rows[-1]),
            "|",
            flush=True,
        )
    own, *peers = np.transpose(rows)
    print(f"mean {own.mean():.4f}")
    for name, theirs in zip(PEERS, peers, strict=True):
        gaps = (own - theirs)[known := ~np.isnan(theirs)].round(3)
        record = f"{(gaps > 0).sum()}/{(gaps == 0).sum()}/{(gaps < 0).sum()}"
        means = f"{own[known].mean():.3f} | {theirs[known].mean():.3f}"
        print(f"| {name} | {known.sum()} | {means} | {record} | {wilcoxon(gaps).pvalue:.2g} |")


def members(splits, seeds):
    for count in (1, 10, 100):
        scores = [
            np.mean(ours(FisherClassifier, split, seed, n_members=count)[1] == split[3])
            for split in splits.values()
            for seed in seeds
        ]
        print(f"{count} members: mean accuracy {np.mean(scores):.3f}", flush=True)


def regression(splits, table, seeds):
    ratios = []
    for name, split in splits.items():
        errors = [
            root_mean_squared_error(split[3], ours(FisherRegressor, split, s)[1]) for s in seeds
        ]
        ratios.append(np.mean(errors) / float(table[name]["FreshPRINCE"]))
        print(f"| {name} | {np.mean(errors):.4g} | {ratios[-1]:.2f} |", flush=True)
    print(f"mean {np.mean(ratios):.3f} times FreshPRINCE's RMSE")


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("part", choices=["tune", "report", "regression", "speed", "members"])
    arguments.add_argument("--seeds", type=int, default=3)
    options = arguments.parse_args()
    folders = {"speed": ["tune", "report"], "members": ["report"]}.get(options.part, [options.part])
    paths = [p for name in folders for p in sorted((options.data / "archive" / name).glob("*.npz"))]
    splits, seeds = {path.stem: read_split(path) for path in paths}, range(options.seeds)
    if options.part == "speed":
        speed(splits)
    elif options.part == "members":
        members(splits, seeds)
    elif options.part == "regression":
        regression(splits, published(options.data, "rmse"), seeds)
    else:
        accuracy(splits, published(options.data, "accuracy"), seeds)
