"""FisherClassifier beside aeon's MiniRocket on the series sets: accuracy, and warm time."""

import time

import numpy as np
from common import parser, series_split
from threadpoolctl import threadpool_limits


def resampled(items, length):
    """(n, channels, length), as MiniRocket needs."""
    grid = np.linspace(0, 1, length)
    return np.array(
        [[np.interp(grid, np.linspace(0, 1, len(x)), channel) for channel in x.T] for x in items]
    )


def timed(classifier, train, labels, test, truth):
    start = time.perf_counter()
    predicted = classifier.fit(train, labels).predict(test)
    return np.mean(predicted == truth), time.perf_counter() - start


def compare(split, seed):
    from aeon.classification.convolution_based import MiniRocketClassifier

    from fisherkernel import FisherClassifier

    train, labels, test, truth = split
    length = max(int(np.median([len(item) for item in train])), 9)
    even = resampled(train, length), labels, resampled(test, length), truth
    ours = timed(FisherClassifier(random_state=seed, n_jobs=1), *split)
    return *ours, *timed(MiniRocketClassifier(random_state=seed, n_jobs=1), *even)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--seeds", type=int, default=3)
    options = arguments.parse_args()
    names = sorted(folder.name for folder in (options.data / "series").iterdir() if folder.is_dir())
    splits = {name: series_split(options.data, name) for name in names}
    print(f"{'':22}{'ours':>8}{'seconds':>9}{'MiniRocket':>12}{'seconds':>9}")
    rows = []
    with threadpool_limits(1):
        for name in ("GunPoint", "BasicMotions"):
            compare(splits[name], 0)
        for name, split in splits.items():
            rows.append(np.mean([compare(split, seed) for seed in range(options.seeds)], axis=0))
            print("{:22}{:8.3f}{:9.2f}{:12.3f}{:9.2f}".format(name, *rows[-1]), flush=True)
    summary = np.where([True, False] * 2, np.mean(rows, axis=0), np.sum(rows, axis=0))
    print("{:22}{:8.4f}{:9.2f}{:12.4f}{:9.2f}".format("mean, total", *summary))
