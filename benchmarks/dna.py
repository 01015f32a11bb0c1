"""FisherClassifier on splice junctions and transcription-factor binding sites."""

import time

from common import binding_sites, parser, splice_junctions
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score

from fisherkernel import FisherClassifier

if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    classifier = FisherClassifier(random_state=0)
    start = time.perf_counter()
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    accuracy = cross_val_score(classifier, *splice_junctions(data), cv=folds).mean()
    print(f"splice  accuracy {accuracy:.3f}  {(time.perf_counter() - start) / 5:.0f} s a fold")
    for name in ("CTCF", "EP300"):
        start = time.perf_counter()
        test, truth = binding_sites(data, name, "test")
        decisions = classifier.fit(*binding_sites(data, name, "train")).decision_function(test)
        took = time.perf_counter() - start
        print(f"{name:8}AUC {roc_auc_score(truth, decisions):.3f}  {took:.0f} s")
