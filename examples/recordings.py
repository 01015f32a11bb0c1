"""A timeline from a continuous recording, and several labels for each of some sound files."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from fisherkernel import FisherClassifier
from fisherkernel.io import read

rng = np.random.default_rng(0)


def recording(subject):
    activity = np.repeat(rng.permutation(["sit", "walk", "run"] * 2), 250)
    pace = pd.Series(activity).map({"sit": 0, "walk": 0.25, "run": 0.45}) * rng.uniform(0.9, 1.1)
    sway = np.sin(pace.cumsum()) + rng.normal(0, 0.3, len(pace))
    return pd.DataFrame(
        {"subject": subject, "time": pace.index / 50, "activity": activity, "ax": sway}
    )


data = read(pd.concat(map(recording, "abc"), ignore_index=True), window=50, stride=25)
classifier = FisherClassifier(n_members=12, random_state=0)
classifier.fit(data.items, data.labels, groups=data.groups)
day = recording("d")
new = read(day, layout=data.layout, stride=50, timeline=True)
timeline = pd.DataFrame(new.timeline).assign(label=classifier.predict(new.items))
print(timeline[::5].to_string(index=False))
print(f"{np.mean(timeline.label.to_numpy() == day.activity[::50]):.3f}  of a new timeline is right")

seconds = np.arange(4000) / 8000
faults = np.array(
    [np.sin(2 * np.pi * 900 * seconds), rng.normal(size=4000) * (seconds % 0.1 < 0.01) * 8]
)
marks = pd.DataFrame(rng.integers(2, size=(60, 2)), columns=["whine", "knock"])
with tempfile.TemporaryDirectory() as folder:
    paths = [Path(folder, f"{number}.flac") for number in range(len(marks))]
    for path, present in zip(paths, marks.to_numpy(), strict=True):
        soundfile.write(path, 0.02 * (rng.normal(size=4000) + present @ faults), 8000)
    classifier = FisherClassifier(n_members=12, random_state=0).fit(paths[:40], marks[:40])
    print(f"{classifier.score(paths[40:], marks[40:]):.3f}  of new sounds have both labels right")
