"""Multiple-instance learning: the classic bags, a label that rests on 1%, and large files.

`rare` needs `torch` and `transformers`, and DINOv2's weights from the Hugging Face hub, to make
the file of tokens that `--scratch` keeps. `files` writes 6 MB there for each bag.
"""

import resource
import time
from collections import Counter
from pathlib import Path

import h5py
import numpy as np
from common import parser, pictures
from feature_maps import network_outputs
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from threadpoolctl import threadpool_limits

from fisherkernel import FisherClassifier, split_lengths
from fisherkernel.io import read

TARGETS = "Forest", "Kitchen", "Highway", "Store", "Mountain", "Office"
PICTURES_OF_A_CLASS, N_BAGS, N_TOKENS, N_REPLACED = 30, 160, 500, 5


def classifier(**settings):
    return FisherClassifier(kind="descriptors", random_state=0, **settings)


def classic(options):
    for path in sorted((options.data / "bags").glob("*.npz")):
        archive = np.load(path)
        bags = split_lengths(archive["X"], archive["lengths"])
        splitter = RepeatedStratifiedKFold(n_splits=10, n_repeats=3, random_state=0)
        accuracy = cross_val_score(classifier(), bags, archive["y"], cv=splitter).mean()
        print(f"{path.stem:20}{accuracy:.3f}", flush=True)


def tokens_by_class(options):
    """Each class's (pictures, 196, 384)."""
    paths, labels = pictures(options.data, "scene15")
    names, file = np.unique(labels), options.scratch / "tokens.npy"
    if not file.exists():
        chosen = [np.array(paths)[labels == name][:PICTURES_OF_A_CLASS] for name in names]
        # The first token stands for the whole picture.
        np.save(file, [network_outputs("facebook/dinov2-small", c, 196)[:, 1:] for c in chosen])
    return dict(zip(names, np.load(file), strict=True))


def rare_bags(target, background, rng):
    """With `target` None, the labels are noise."""
    labels, bags = np.arange(N_BAGS) % 2, []
    for label in labels:
        *four, fifth = rng.choice(background, 5, replace=False)
        bag = rng.choice(np.concatenate(four), N_TOKENS, replace=False)
        source = rng.choice(target) if label and target is not None else fifth
        bag[:N_REPLACED] = rng.choice(source, N_REPLACED, replace=False)
        bags.append(bag)
    return bags, labels


def rare(options):
    tokens, rng, rows = tokens_by_class(options), np.random.default_rng(0), []
    print(f"{'':10}{'default':>10}{'no search':>10}{'noise':>10}")
    for name in TARGETS:
        background = np.concatenate([tokens[other] for other in tokens if other != name])
        halves = [(tokens[name][half::2], background[half::2]) for half in (0, 1)]
        task = [rare_bags(target, others, rng) for target, others in halves]
        noise = [rare_bags(None, others, rng) for _, others in halves]
        runs = (classifier(), task), (classifier(n_members=4), task), (classifier(), noise)
        rows.append(
            [roc_auc_score(y, c.fit(*train).decision_function(X)) for c, (train, (X, y)) in runs]
        )
        print(f"{name:10}", *(f"{auc:9.3f}" for auc in rows[-1]), flush=True)
    print(f"{'mean':10}", *(f"{auc:9.3f}" for auc in np.mean(rows, axis=0)))


def write_bags(folder, count):
    """3,000 × 1,024 in half precision, from 200 clusters. A positive bag has 1% from one more."""
    centres = np.random.default_rng(0).standard_normal((201, 1024), np.float32)
    for index in range(count):
        path, rng = folder / str(index % 2) / f"{index}.h5", np.random.default_rng(index + 1)
        if not path.exists():
            clusters = rng.choice(200, 3000, p=rng.dirichlet(np.full(200, 0.3)))
            clusters[: index % 2 * 30] = 200
            path.parent.mkdir(parents=True, exist_ok=True)
            with h5py.File(path, "w") as file:
                noise = rng.standard_normal((3000, 1024), np.float32)
                file["features"] = (centres[clusters] + noise).astype(np.float16)


def files(options):
    folder, reads = options.scratch / f"{options.count} bags", Counter()
    write_bags(folder, options.count)
    data = read(folder)

    class Counted:
        def __len__(self):
            return len(data.items)

        def __getitem__(self, index):
            reads[index] += 1
            return data.items[index]

    classifier().fit(
        np.random.default_rng(0).random((12, 900, 1024), np.float32), np.arange(12) % 2
    )
    start = time.perf_counter()
    has_search = classifier().fit(Counted(), data.labels).ensemble_.uses_labels
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{seconds:.1f} s, {peak * 1024 / 1e9:.2f} GB, the search was kept: {has_search}")
    print("files by their number of reads:", dict(Counter(reads.values())))


if __name__ == "__main__":
    parts = {"classic": classic, "rare": rare, "files": files}
    arguments = parser(__doc__)
    arguments.add_argument("part", choices=parts)
    arguments.add_argument("--scratch", type=Path, default=Path("build"), help="a folder")
    arguments.add_argument("--count", type=int, default=30, help="the number of files")
    options = arguments.parse_args()
    options.scratch.mkdir(exist_ok=True)
    with threadpool_limits(1):
        parts[options.part](options)
