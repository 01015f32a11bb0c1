"""Accuracy, time and memory as the training set grows. Each size runs in a process of its own."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from common import binding_sites, parser
from sklearn.metrics import roc_auc_score

SIZES = {
    "KAT2B": [500, 1000, 2000, 3000, 3100, 4500, 6318],
    "series": [500, 3000, 3100, 10**4, 10**5],
}


def synthetic(n_items, seed):
    """Noise of 30 steps. One class has a weak burst somewhere."""
    rng = np.random.default_rng(seed)
    y, offsets = np.arange(n_items) % 2, np.arange(30) - rng.uniform(5, 25, (n_items, 1))
    burst = 1.5 * np.exp(-((offsets / 3) ** 2)) * np.sin(1.3 * offsets)
    return rng.normal(size=(n_items, 30)) + y[:, None] * burst, y


def measure(name, size, data):
    from fisherkernel import FisherClassifier

    if name == "series":
        (items, y), (test, truth) = synthetic(size, 0), synthetic(10_000, 1)
    else:
        (items, y), (test, truth) = (binding_sites(data, name, part) for part in ("train", "test"))
        chosen = np.random.default_rng(0).permutation(len(y))[:size]
        items, y = [items[index] for index in chosen], y[chosen]
    FisherClassifier(random_state=0).fit(items[:40], y[:40])
    start = time.process_time()
    classifier = FisherClassifier(random_state=0).fit(items, y)
    seconds = time.process_time() - start
    auc = roc_auc_score(truth, classifier.decision_function(test))
    return auc, seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=list(SIZES))
    arguments.add_argument("--sizes", type=int, nargs="+")
    options = arguments.parse_args()
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in [options.only] if options.only else SIZES:
            for size in options.sizes or SIZES[name]:
                found = pool.submit(measure, name, size, options.data).result()
                print(
                    "{:8}{:7}  AUC {:.4f} {:6.1f} s {:5.2f} GB".format(name, size, *found),
                    flush=True,
                )
