"""Without labels: notice a new speaker, and find the utterances most like a query."""

from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from fisherkernel import FisherNeighbors, FisherNoveltyDetector
from fisherkernel.io import read

folder = Path(__file__).parents[1] / "datasets" / "JapaneseVowels"
train, test = read(folder, split="train"), read(folder, split="test")

normal = [item for item, speaker in zip(train.items, train.labels, strict=True) if speaker == "1"]
detector = FisherNoveltyDetector(n_members=20, random_state=0).fit(normal)
decisions = detector.decision_function(test.items)
others = test.labels != "1"
print(f"{roc_auc_score(others, -decisions):.3f}  AUC for telling other speakers from the first")
print(f"{np.mean(decisions[~others] < 0):.3f}  false alarms, at a stated rate of 0.05")

index = FisherNeighbors(n_members=20, n_bytes=64, random_state=0).fit(train.items)
same = train.labels[index.kneighbors(test.items).indices] == test.labels[:, None]
print(f"{same.mean():.3f}  fraction of the ten nearest, in 64 bytes each, by the same speaker")
