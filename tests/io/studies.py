"""Noise in random layouts, among bookkeeping of any name that would give its labels away."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

NAMES = {
    "id": ["id", "SeriesID", "recording_id", "trial", "Case No", "sequence", "file"],
    "time": ["time", "time_ms", "Timestamp", "t", "step", "Time (s)", "frame", "elapsed"],
    "label": ["label", "Class", "target", "class_label"],
    "group": ["subject", "patient_id", "SubjectID", "participant"],
    "counter": ["Unnamed: 0", "index", "row_id", "sample"],
    "channel": ["kind", "variable", "Parameter", "sensor"],
    "value": ["value", "Reading"],
}
CHANNELS = [
    list("xyz"),
    ["ch1", "ch2", "ch3"],
    ["v1", "v2", "v3"],
    ["heart_rate", "temp", "SpO2"],
    ["Index", "category", "reps"],
    None,
]
# With the fraction of the studies that has each.
FORMS = {
    "long": 0.42, "wide": 0.2, "stacked": 0.1, "recordings": 0.08, "bare_series": 0.08,
    "bare_steps": 0.04, "bags": 0.03, "columns": 0.03, "two_headers": 0.02,
}  # fmt: skip


@dataclass
class Sample:
    """A table, and its true reading with `options`. `sources` are groups that it must not part."""

    frame: pd.DataFrame
    items: list
    labels: np.ndarray | None
    sources: np.ndarray | None = None
    header: bool = True
    options: dict = field(default_factory=dict)


class Study:
    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.form = rng.choice(list(FORMS), p=list(FORMS.values()))
        self.n_items, self.n_channels = 4 * rng.integers(2, 5), rng.integers(1, 4)
        self.order = np.arange(self.n_items)
        self.labels = np.repeat(["a", "b"], self.n_items // 2)
        self.sources, self.taken = None, set()

    def write(self, path):
        sample = getattr(self, self.form)()
        separator, decimal = self.pick([(",", "."), ("\t", "."), (";", ",")])
        index = sample.header and self.chance(0.2)
        sample.frame.to_csv(path, sep=separator, decimal=decimal, index=index, header=sample.header)
        if self.form in ("long", "recordings") and self.chance(0.1):
            header, rest = path.read_text().split("\n", 1)
            units = [self.pick(["mV", "[s]", "m/s"]) for _ in header.split(separator)]
            path.write_text("\n".join([header, separator.join(units), rest]))
        return sample

    def chance(self, probability=0.5):
        return self.rng.random() < probability

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def name(self, role=None, usual=0.6):
        name = self.pick(NAMES[role]) if role and self.chance(usual) else None
        while name is None or name in self.taken:
            name = "".join(self.rng.choice(list("bfgjkqwz"), 4))
        self.taken.add(name)
        return name

    def noise(self, *shape):
        return self.rng.normal(size=shape).round(6)

    def channels(self, values):
        names = self.pick(CHANNELS) or [self.name() for _ in range(3)]
        self.taken |= {"index"}
        return dict(zip(names, values.T, strict=False))

    def ids(self):
        numbers = self.order + self.pick([0, 1, 100])
        dotted = [f"{n // 4 + 1}.{(1, 10, 2, 20)[n % 4]}" for n in self.order]
        return np.array(self.pick([numbers, numbers, [f"s{n}" for n in numbers], dotted]))

    def facts(self, with_source=True):
        """Columns with one value for each item."""
        makers = [
            lambda: self.rng.integers(20, 80, self.n_items),
            lambda: self.order * 1.37 + self.rng.random(self.n_items),
            lambda: np.where(self.labels == "a", "north", "south"),
            lambda: np.array([f"2024-03-{n + 1:02}" for n in self.order]),
        ]
        facts = {self.name(): make() for make in makers if self.chance(0.35)}
        if with_source and self.chance(0.4):
            self.sources = facts[self.name("group", 0.5)] = 500 + self.order // 2
        return facts | {self.name("label", 1): self.labels}

    def counters(self, n_rows):
        makers = [
            lambda: np.arange(n_rows),
            lambda: np.cumsum(self.rng.integers(1, 9, n_rows)),
            lambda: 1.7e9 + np.cumsum(self.rng.uniform(0.1, 2, n_rows)).round(3),
            lambda: self.rng.permutation(n_rows),
        ]
        return {self.name("counter", 0.3): make() for make in makers if self.chance(0.2)}

    def mixed(self, columns, values):
        """The values keep their order, with the other columns anywhere among them."""
        names = list(values)
        for name in columns:
            names.insert(self.rng.integers(len(names) + 1), name)
        return pd.DataFrame(columns | values)[names]

    def steps(self, shortest=5, n_channels=None):
        """The items, and each row's item and step."""
        lengths = self.rng.integers(shortest, 12, self.n_items if self.chance() else 1)
        lengths = np.resize(lengths, self.n_items)
        items = [self.noise(length, n_channels or self.n_channels) for length in lengths]
        return items, np.repeat(self.order, lengths), np.concatenate([*map(range, lengths)])

    def long(self):
        items, item, step = self.steps()
        values, has_trials = self.channels(np.vstack(items)), self.chance(0.25)
        columns = {name: cells[item] for name, cells in self.facts(not has_trials).items()}
        if has_trials:
            self.sources = self.order // 2
            columns |= {self.name("group"): item // 2, self.name("id"): item % 2 + 1}
        else:
            columns[self.name("id")] = self.ids()[item]
        timed = self.chance(0.8)
        if timed:
            dates = (np.datetime64("2024-01-25") + step).astype(str)
            times = [step, step * 20, (step / 30).round(4), 1000 * item + step, dates]
            columns[self.name("time")] = self.pick(times)
        frame = self.mixed(columns | self.counters(len(item)), values)
        if timed and self.chance(0.4):
            orders = [np.arange(len(item))[::-1], np.argsort(step, kind="stable")]
            frame = frame.iloc[self.pick([*orders, self.rng.permutation(len(item))])]
        return Sample(frame, items, self.labels, self.sources)

    def stacked(self):
        items, item, step = self.steps(n_channels=2)
        columns = {name: cells[item] for name, cells in self.facts().items()}
        columns |= {self.name("id", 0.8): self.ids()[item], self.name("time", 0.8): step}
        values = dict(zip(["hr", "temp"], np.vstack(items).T, strict=True))
        if self.chance():
            values[self.pick(["RecordID", "age"])] = 1000 + item
        if self.chance(0.2):
            values["count"] = step
        frame = pd.DataFrame(columns | values).melt(
            list(columns), None, self.name("channel", 0.8), self.name("value", 0.8)
        )
        if self.chance():
            frame = frame.iloc[np.argsort(np.tile(item, len(values)), kind="stable")]
        return Sample(frame, items, self.labels, self.sources)

    def recordings(self):
        """Each subject goes through two stretches, and the clock skips a tick now and then."""
        n_subjects, n_steps = self.pick([1, 3]), 60
        subject, step = np.divmod(np.arange(n_subjects * n_steps), n_steps)
        values, state = self.noise(len(step), self.n_channels), (step >= 20) & (step < 40)
        seconds = 1000 * subject + step + step // 17
        moments = (np.datetime64("2024-01-25T10:00:00") + seconds).astype(str)
        labels = self.pick([state.astype(int), np.where(state, "run", "sit")])
        columns = {self.name("time"): self.pick([seconds, moments]), self.name("label"): labels}
        if n_subjects > 1:
            columns[self.name("group", 0.8)] = subject + 1
        frame = self.mixed(columns | self.counters(len(step)), self.channels(values))
        items = np.split(values, len(step) // 10)
        return Sample(frame, items, labels[::10].astype(str), options={"window": 10})

    def wide(self):
        items = self.noise(self.n_items, self.rng.integers(5, 12))
        prefix, first = self.pick([("t", 0), ("", 0), ("V", 1), ("step_", 1), ("x", 0), ("", 900)])
        columns = self.facts() | self.counters(self.n_items)
        if self.chance():
            columns[self.name("id")] = self.ids()
        values = {f"{prefix}{first + n}": cells for n, cells in enumerate(items.T)}
        return Sample(self.mixed(columns, values), items, self.labels, self.sources)

    def bare(self, before, values, after=()):
        columns = [*before, *values.T, *after]
        return pd.DataFrame(dict(enumerate(columns)))

    def classes(self):
        return self.pick([self.labels, (self.labels == "a") + self.pick([0, 1])])

    def bare_series(self):
        order = self.pick([self.order, self.rng.permutation(self.order)])
        items, labels = self.noise(self.n_items, self.rng.integers(5, 40)), self.classes()[order]
        items = (50 * items + 300).round().astype(int) if self.chance(0.3) else items
        ids = [self.pick([self.order, np.char.add("s", self.order.astype(str))])]
        ids = ids if self.chance(0.3) else []
        ends = ([*ids, labels], []) if self.chance() else (ids, [labels])
        return Sample(self.bare(ends[0], items, ends[1]), items, labels.astype(str), header=False)

    def bare_steps(self):
        items, item, step = self.steps(n_channels=self.pick([1, 3, 8]))
        labels = self.classes()
        frame = self.bare([item + 1, step + 1], np.vstack(items), [labels[item]])
        return Sample(frame, items, labels.astype(str), header=False)

    def bags(self):
        items, item, _ = self.steps(2, self.pick([10, 40]))
        items = [(50 * bag).round().astype(int) for bag in items] if self.chance() else items
        labels = (self.labels == "a").astype(int)
        frame = self.bare([labels[item], item + 1], np.vstack(items))
        header = self.chance(0.3)
        frame = frame.rename(columns=lambda n: f"V{n + 1}")
        return Sample(frame, items, labels.astype(str), header=header)

    def columns(self):
        items = self.noise(self.n_items, 20)
        prefix = self.pick(["", "sample ", "S"])
        axis = {self.pick(["Wavelength (nm)", "time", self.name()]): 900 + 3.9 * np.arange(20)}
        frame = pd.DataFrame(axis | {f"{prefix}{n}": cells for n, cells in enumerate(items)})
        return Sample(frame, items, None)

    def two_headers(self):
        items, axis = self.noise(self.n_items, 12), np.arange(700.0, 880, 15)
        names = ["wavelength", "wavenumber", *(f"syrup {n}" for n in self.order)]
        frame = self.bare([names], np.vstack([axis, (1e7 / axis).round(2), items]))
        return Sample(frame, items, None, header=False)
