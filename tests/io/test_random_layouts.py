"""Noise in random layouts, among bookkeeping of any name, comes back exactly or not at all."""

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fisherkernel._utils.errors import Setting, message_parts
from fisherkernel.io import read

NAMES = {
    "id": ["id", "SeriesID", "recording_id", "trial", "Case No", "sequence", "file"],
    "time": ["time", "time_ms", "Timestamp", "t", "step", "Time (s)", "frame", "elapsed"],
    "label": ["label", "Class", "target", "class_label"],
    "group": ["subject", "patient_id", "SubjectID", "participant"],
    "counter": ["Unnamed: 0", "index", "row_id", "sample"],
}
CHANNELS = [list("xyz"), ["ch1", "ch2", "ch3"], ["v1", "v2", "v3"], ["heart_rate", "temp", "SpO2"]]


class Study:
    """Noise, and columns that would give its labels away if they were read as values."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.n_items, self.n_channels = 2 * rng.integers(3, 7), rng.integers(1, 4)
        self.labels = np.repeat(["a", "b"], self.n_items // 2)
        self.taken = set()

    def chance(self, share=0.5):
        return self.rng.random() < share

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def name(self, role=None, usual=0.7):
        name = self.pick(NAMES[role]) if role and self.chance(usual) else None
        while name is None or name in self.taken:
            name = "".join(self.rng.choice(list("bfgjkqwz"), 4))
        self.taken.add(name)
        return name

    def ids(self):
        numbers = np.arange(self.n_items) + self.pick([0, 1, 100])
        return numbers if self.chance() else np.array([f"s{n}" for n in numbers])

    def facts(self):
        """Columns with one value for each item."""
        order = np.arange(self.n_items)
        makers = [
            lambda: (self.name("group"), 500 + order // 2),
            lambda: (self.name(), self.rng.integers(20, 80, self.n_items)),
            lambda: (self.name(), order * 1.37 + self.rng.random(self.n_items)),
            lambda: (self.name(), np.where(self.labels == "a", "north", "south")),
            lambda: (self.name(), np.array([f"2024-03-{n + 1:02}" for n in order])),
        ]
        facts = dict(make() for make in makers if self.chance(0.35))
        return facts | {self.name("label", 1): self.labels}

    def counters(self, n_rows):
        makers = [
            lambda: np.arange(n_rows),
            lambda: np.cumsum(self.rng.integers(1, 9, n_rows)),
            lambda: 1.7e9 + np.cumsum(self.rng.uniform(0.1, 2, n_rows)).round(3),
            lambda: self.rng.permutation(n_rows),
        ]
        return {self.name("counter", 0.3): make() for make in makers if self.chance(0.2)}

    def long(self):
        lengths = self.rng.integers(5, 12, self.n_items if self.chance() else 1)
        lengths = np.resize(lengths, self.n_items)
        items = [self.rng.normal(size=(n, self.n_channels)).round(6) for n in lengths]
        item, step = np.repeat(range(self.n_items), lengths), np.concatenate([*map(range, lengths)])
        columns = {name: values[item] for name, values in self.facts().items()}
        if self.chance(0.25) and not self.taken & set(NAMES["group"]):
            columns |= {self.name("group"): item // 2, self.name("id"): item % 2 + 1}
        else:
            columns[self.name("id")] = self.ids()[item]
        timed = self.chance(0.8)
        if timed:
            dates = (np.datetime64("2024-01-25") + step).astype(str)
            times = [step, step * 20, (step / 30).round(4), 1000 * item + step, dates]
            columns[self.name("time")] = self.pick(times)
        columns |= self.counters(len(item))
        frame = self.mixed(
            columns, dict(zip(self.pick(CHANNELS), np.vstack(items).T, strict=False))
        )
        if timed and self.chance(0.4):
            orders = [np.arange(len(item))[::-1], np.argsort(step, kind="stable")]
            frame = frame.iloc[self.pick([*orders, self.rng.permutation(len(item))])]
        return frame, items

    def wide(self):
        items = self.rng.normal(size=(self.n_items, self.rng.integers(5, 12))).round(6)
        prefix = self.pick(["t", "", "V", "step_", "x"])
        columns = self.facts() | self.counters(self.n_items)
        if self.chance():
            columns[self.name("id")] = self.ids()
        return self.mixed(columns, {f"{prefix}{n}": own for n, own in enumerate(items.T)}), items

    def mixed(self, columns, values):
        """The values keep their order, with the other columns anywhere among them."""
        names = list(values)
        for name in columns:
            names.insert(self.rng.integers(len(names) + 1), name)
        return pd.DataFrame(columns | values)[names]


def outcome(seed, folder):
    """Whether the table was read. If so, it was read rightly."""
    study = Study(seed)
    frame, items = study.long() if study.chance(0.7) else study.wide()
    separator, decimal = study.pick([(",", "."), ("\t", "."), (";", ",")])
    frame.to_csv(folder / "a.csv", sep=separator, decimal=decimal, index=study.chance(0.2))
    try:
        data = read(folder / "a.csv")
    except ValueError as error:
        assert Setting in map(type, message_parts(error)), "a refusal names a setting"
        return False
    found = zip(data.labels.tolist(), (item.tolist() for item in data.items), strict=True)
    expected = zip(study.labels.tolist(), (item.tolist() for item in items), strict=True)
    assert sorted(found) == sorted(expected)
    return True


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 2**32))
def test_noise_comes_back_exactly_or_is_refused(tmp_path, seed):
    outcome(seed, tmp_path)


def test_refusal_is_the_exception(tmp_path):
    assert np.mean([outcome(seed, tmp_path) for seed in range(150)]) > 0.6
