"""Novelty on the archive's sets, beside nearest neighbours in MiniRocket's features.

Each method trains on the largest class of a training set. Other classes of the test set are novel.
"""

import warnings

import numpy as np
from common import parser
from series import resampled
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from fisherkernel import FisherNoveltyDetector, split_lengths

RATE = 0.05


def problem(path):
    """Normal items, test items, and which of those are novel."""
    arrays = np.load(path)
    train, test = (
        split_lengths(arrays[f"X_{own}"], arrays[f"lengths_{own}"]) for own in ("train", "test")
    )
    classes, counts = np.unique(arrays["y_train"], return_counts=True)
    normal = classes[counts.argmax()]
    kept = [item for item, label in zip(train, arrays["y_train"], strict=True) if label == normal]
    return kept, test, arrays["y_test"] != normal


def ours(train, test, novel):
    gaps = any(np.isnan(item).any() for item in train + test)
    detector = FisherNoveltyDetector(
        random_state=0, kind="series", time_axis="first", allow_nan=gaps, false_alarm_rate=RATE
    )
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        decisions = detector.fit(train).decision_function(test)
    return roc_auc_score(novel, -decisions), np.mean(decisions[~novel] < 0)


def minirocket(train, test, novel):
    """The AUC of the distance to the nearest normal item: as they come, and standardised."""
    from aeon.transformations.collection.convolution_based import MiniRocket

    length = max(int(np.median([len(item) for item in train])), 9)
    transform = MiniRocket(random_state=0)
    known = transform.fit_transform(np.nan_to_num(resampled(train, length)))
    new = transform.transform(np.nan_to_num(resampled(test, length)))
    scaler = StandardScaler().fit(known)
    return [
        roc_auc_score(novel, NearestNeighbors(n_neighbors=1).fit(a).kneighbors(b)[0][:, 0])
        for a, b in [(known, new), (scaler.transform(known), scaler.transform(new))]
    ]


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--sets", choices=["tune", "report"], default="report")
    arguments.add_argument("--no-peer", action="store_true")
    options = arguments.parse_args()
    threadpool_limits(1)
    print(f"{'':28}{'normal':>7}{'AUC':>7}{'alarms':>7}{'peer':>7}{'scaled':>7}")
    line, rows = "{:28}{:7.0f}{:7.3f}{:7.3f}{:7.3f}{:7.3f}", []
    for path in sorted((options.data / "archive" / options.sets).glob("*.npz")):
        given = problem(path)
        peer = [np.nan] * 2 if options.no_peer else minirocket(*given)
        rows.append([len(given[0]), *ours(*given), *peer])
        print(line.format(path.stem, *rows[-1]), flush=True)
    print(line.format("mean", *np.mean(rows, axis=0)))
    near = np.abs(np.array(rows)[:, 2] - RATE) <= 0.05 + 1e-9
    print(f"false alarms within 0.05 of {RATE} on {near.sum()} of {len(near)} sets")
