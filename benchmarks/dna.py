"""FisherClassifier on splice junctions and transcription-factor binding sites, on one thread."""

import resource
import time

import numpy as np
from common import binding_sites, parser, splice_junctions
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_validate

from fisherkernel import FisherClassifier

SETS = ["EP300", "CTCF", "splice", "TP53", "KAT2B"]
COMPLEMENT = str.maketrans("ACGT", "TGCA")


def splice(data):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    found = cross_validate(
        FisherClassifier(random_state=0), *splice_junctions(data), cv=folds, return_estimator=True
    )
    print(f"splice  accuracy {found['test_score'].mean():.4f}", end="  ")
    return found["estimator"][0], found["fit_time"].mean()


def binding(data, name):
    start = time.process_time()
    classifier = FisherClassifier(random_state=0).fit(*binding_sites(data, name, "train"))
    took, (test, truth) = time.process_time() - start, binding_sites(data, name, "test")
    decisions = classifier.decision_function(test)
    other = classifier.decision_function([own.upper()[::-1].translate(COMPLEMENT) for own in test])
    start = time.process_time()
    n_variants = sum(3 * len(own) for own in classifier.mutagenesis(test[:5]))
    rate = n_variants / (time.process_time() - start)
    print(f"{name:8}AUC {roc_auc_score(truth, decisions):.4f}", end="  ")
    print(
        f"strands differ by {np.abs(decisions - other).max():.0e}  {rate:.0f} variants/s", end="  "
    )
    return classifier, took


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    given = arguments.parse_args()
    for name in given.sets:
        classifier, took = splice(given.data) if name == "splice" else binding(given.data, name)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"fit {took:.0f} s  peak so far {peak:.1f} GB")
        print(f"{'':8}{classifier.strands_}: {classifier.motifs()[0]}", flush=True)
