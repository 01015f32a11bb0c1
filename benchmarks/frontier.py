"""Draw accuracy against time, on the archive sets that had no part in choosing the defaults."""

import time

import numpy as np
import torch
from aeon.classification.convolution_based import MiniRocketClassifier, MultiRocketHydraClassifier
from aeon.classification.interval_based import QUANTClassifier
from archive import PEERS, channels_first, is_regular, ours, published, read_split
from common import parser
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from fisherkernel import FisherClassifier

TIMED = {
    "MiniRocket": MiniRocketClassifier,
    "MR-Hydra": MultiRocketHydraClassifier,
    "QUANT": QUANTClassifier,
}
FULL_NAMES = {"HC2": "HIVE-COTE 2", "MR-Hydra": "MultiRocket-Hydra"}
SEEDS = 3


def measure(split):
    """Our accuracy, and each method's CPU seconds to fit and predict."""
    start = time.process_time()
    accuracy = np.mean(
        [ours(FisherClassifier, split, seed)[1] == split[3] for seed in range(SEEDS)]
    )
    seconds = [(time.process_time() - start) / SEEDS]
    train, test = channels_first(split)
    for peer in TIMED.values():
        with threadpool_limits(1):
            start = time.process_time()
            peer(random_state=0).fit(train, split[1]).predict(test)
            seconds.append(time.process_time() - start)
    return accuracy, *seconds


def draw(accuracies, seconds, count, path):
    axes = Figure((7, 3.6), layout="constrained").subplots()
    for name, accuracy in accuracies.items():
        label, colour = FULL_NAMES.get(name, name), "C3" if name == "fisherkernel" else "C0"
        if name in seconds:
            axes.plot(seconds[name], accuracy, "o", color=colour, markersize=8)
            axes.annotate(label, (seconds[name], accuracy), (8, -3), textcoords="offset points")
        else:
            axes.axhline(accuracy, color="grey", linestyle=":", linewidth=1)
            place = {"xycoords": ("axes fraction", "data"), "ha": "right", "va": "bottom"}
            axes.annotate(f"{label} (not timed)", (1, accuracy), color="grey", **place)
    axes.set(xlim=(0, 1.5 * max(seconds.values())), ylabel=f"mean accuracy on {count} sets")
    axes.set_xlabel("seconds to fit and predict them all, on one thread")
    axes.margins(y=0.15)
    axes.spines[["top", "right"]].set_visible(False)
    axes.figure.savefig(path, dpi=100)


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--plot", default="accuracy.png")
    options = arguments.parse_args()
    torch.set_num_threads(1)
    table, folder = published(options.data, "accuracy"), options.data / "archive" / "report"
    splits = {path.stem: read_split(path) for path in sorted(folder.glob("*.npz"))}
    names = [n for n, s in splits.items() if is_regular(s) and all(table[n][p] for p in PEERS)]
    for n_channels in (1, 2, 10):
        values, labels = np.random.default_rng(0).normal(size=(20, 50, n_channels)), [0, 1] * 10
        measure([list(values), np.array(labels)] * 2)
    own, *times = np.transpose([measure(splits[name]) for name in names])
    seconds = dict(zip(["fisherkernel", *TIMED], np.sum(times, axis=1), strict=True))
    accuracies = {"fisherkernel": own.mean()}
    accuracies |= {peer: np.mean([float(table[n][peer]) for n in names]) for peer in PEERS}
    for name, accuracy in accuracies.items():
        print(f"{name:16}{len(names)} sets  {accuracy:.4f}  {seconds.get(name, np.nan):.1f} s")
    draw(accuracies, seconds, len(names), options.plot)
