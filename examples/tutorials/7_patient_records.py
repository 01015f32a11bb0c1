"""
Patient records
===============

Clinical records are no tidy series. Each measurement comes at its own times, most are missing at
any moment, and facts such as the age belong to the whole stay. Here we predict an outcome from
such records as they are. They are simulated, in the form of the PhysioNet 2012 challenge's files.
"""

# %%
# Simulate the files
# ------------------
# There is a file for each stay, with a row for each reading. The risk of death rises with the age,
# and with a hidden deterioration. That raises the heart rate as the stay goes on, and makes the
# staff test the lactate more often. The height says nothing, and is -1 where it is unknown.

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from fisherkernel import FisherClassifier, evaluate
from fisherkernel.io import read

rng = np.random.default_rng(0)
scratch = tempfile.TemporaryDirectory()
stays, outcomes = Path(scratch.name, "stays"), Path(scratch.name, "outcomes.csv")
stays.mkdir()

deaths = {}
for number in range(1000, 1400):
    age, decline = rng.integers(25, 90), rng.normal()
    rows = [(0, "Age", age), (0, "Height", rng.choice([-1, rng.integers(150, 195)]))]
    resting = rng.normal(80, 10)
    for minute in rng.integers(0, 2880, 20):
        rows.append((minute, "HR", resting + 12 * decline * minute / 2880 + rng.normal(0, 6)))
    for name, level, spread in [("Temp", 37, 0.5), ("Glucose", 130, 30)]:
        rows += [(minute, name, rng.normal(level, spread)) for minute in rng.integers(0, 2880, 6)]
    for minute in rng.integers(0, 2880, rng.poisson(np.exp(0.5 + 0.6 * decline))):
        rows.append((minute, "Lactate", rng.lognormal(0.5 + 0.2 * decline, 0.4)))
    lines = [f"{at // 60:02}:{at % 60:02},{name},{value:.1f}" for at, name, value in sorted(rows)]
    (stays / f"{number}.txt").write_text("\n".join(["Time,Parameter,Value", *lines]))
    deaths[number] = int(2 * decline + (age - 60) / 15 + rng.logistic() > 1.5)

pd.Series(deaths, name="death").rename_axis("RecordID").to_csv(outcomes)
print("\n".join((stays / "1000.txt").read_text().splitlines()[:7]))

# %%
# Read them
# ---------
# The reader finds the times and the channels by itself. Covariates must be named, since a value
# that is constant within an item is as often an id. Each item becomes an ``Episode``, which carries
# its times and its covariates through any splitter or Pipeline.

data = read(stays, outcomes, covariates=["Age", "Height"], missing=-1)
scratch.cleanup()
data.name = "stays"
print(data)

# %%
# Evaluate
# --------
# The controls show what the covariates give alone, and what the mere pattern of the measurements
# does. Here that pattern is a true sign. In real records it may also be one hospital's habit, which
# another does not share.

result = evaluate(data, folds=3)
print(result)

covariates = next(control for control in result.controls if control["name"] == "covariates")
print(f"{result.measures['auc']:.3f}  AUC")
print(f"{covariates['auc']:.3f}  AUC of the covariates alone")

# %%
# Ask why
# -------
# An explanation names each channel and each covariate. These are the readings of the new patient
# whose risk is highest, and what each field adds to the log-odds of death.

classifier = FisherClassifier(random_state=0).fit(data.items[:300], data.labels[:300])
new = data.items[300:]
stay = new[classifier.decision_function(new).argmax()]
(why,) = classifier.explain([stay])

names = {f"x{index}": name for index, name in enumerate(data.layout.channels)}
contributions = pd.Series(why.channels).rename(names).sort_values()

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3), layout="constrained")
left.plot(stay.times / 3600, stay.values[:, data.layout.channels.index("HR")], "o")
left.set(xlabel="hour", ylabel="heart rate", title=f"age {stay.covariates['Age']:.0f}")
right.barh(contributions.index, contributions)
right.set_xlabel("contribution to the log-odds")

plt.show()

# %%
# :doc:`../episodes` has the same job on the real records as one command, and event logs and the
# remaining life of machines too.
