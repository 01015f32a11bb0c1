"""Models that the command line saved, each with its input files and what it printed from them.

`python tests/saved_commands.py FILE` writes such a fixture. It holds the inputs, so it does not
depend on this file once it is written.
"""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from PIL import Image
from typer.testing import CliRunner

import fisherkernel as fk
from fisherkernel.cli.app import app

SMALL = "--set n_members=3"
ONE_STATE = "--model hmm --set n_states=1"
RNG = np.random.default_rng(0)
CLASSES = np.arange(12) % 2
LABELS = np.array(["rest", "walk"])[CLASSES]
SERIES = (RNG.normal(size=(12, 16, 2)) + 0.5 * CLASSES[:, None, None]).round(2)
READS = ["".join(RNG.choice(list(["AAACGTTT", "ACCCGGGT"][own]), 16)) for own in CLASSES]


def csv(table, **options):
    return table.to_csv(**{"index": False} | options).encode()


def binary(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def steps_table():
    item, step = np.divmod(np.arange(12 * 16), 16)
    x, y = SERIES.reshape(-1, 2).T
    return pd.DataFrame({"id": item, "time": step, "x": x, "y": y, "label": LABELS[item]})


def table_cases():
    """Each form of table: the file or folder, its content, and the options of `fit`."""
    steps, named = steps_table(), {"id": range(12), "label": LABELS}
    wide = pd.DataFrame(SERIES[..., 0], columns=[f"t{step}" for step in range(1, 17)])
    channels = {f"{c}_{t + 1}": SERIES[:, t, d] for d, c in enumerate("xy") for t in range(16)}
    letters = pd.DataFrame(map(list, READS), columns=[f"p{step}" for step in range(1, 17)])
    words = [" ".join(f"event{letter}" for letter in read) for read in READS]
    cells = {"x": list(SERIES[..., 0]), "y": list(SERIES[..., 1])}
    dates = pd.Timestamp("2020-01-28") + pd.to_timedelta(steps.time, unit="D")
    bookkeeping = {"subject": steps.id // 2, "age": 30 + steps.id // 2 * 7 % 5, "note": "fine"}
    tables = {
        "long": csv(steps),
        "skipped": csv(steps.assign(**bookkeeping), index=True),
        "dates": csv(steps.assign(time=dates.dt.strftime("%d/%m/%Y")), sep=";", decimal=","),
        "stacked": csv(steps.melt(["id", "time", "label"], var_name="kind")),
        "events": csv(steps.drop(columns=["x", "y"]).assign(event=" ".join(words).split())),
        "wide": csv(wide.assign(**named)),
        "wide channels": csv(pd.DataFrame(named | channels)),
        "no header": csv(wide.assign(label=CLASSES + 1), header=False),
        "letters": csv(letters.assign(**named)),
        "sequence": csv(pd.DataFrame(named | {"sequence": READS})),
        "words": csv(pd.DataFrame(named | {"sequence": words})),
    }
    cases = {name: ("a.csv", {"a.csv": text}, ONE_STATE) for name, text in tables.items()}
    nested = binary(pd.DataFrame(named | cells).to_parquet)
    arrays = binary(lambda stream: np.savez(stream, X=SERIES.swapaxes(1, 2), y=LABELS))
    folder = {
        f"data/{LABELS[item]}/{item}.csv": csv(rows[["time", "x", "y"]])
        for item, rows in steps.groupby("id")
    }
    return cases | {
        "nested": ("a.parquet", {"a.parquet": nested}, ONE_STATE),
        "time last": ("a.npz", {"a.npz": arrays}, f"{ONE_STATE} --time-axis last"),
        "folder of tables": ("data", folder, ONE_STATE),
    }


def task_cases():
    steps = steps_table()
    fasta = "".join(f">r{n} label={LABELS[n]}\n{read}\n" for n, read in enumerate(READS))
    logs = [" ".join(f"event{letter}" for letter in read) for read in READS]
    events = pd.DataFrame({"id": range(12), "sequence": logs})
    marks = np.array(["hum", "drift", "hum", "hum|drift"])[steps.id % 4]
    gappy = steps.assign(x=steps.x.mask(steps.time % 5 == 2))
    novelty = f"{SMALL} --task novelty --false-alarm-rate 0.2"
    unlabelled = csv(steps.drop(columns="label"))
    tables = {
        "windows": (csv(steps.assign(time=steps.time / 50)), f"{SMALL} --window 8 --stride 4"),
        "regression": (csv(steps.assign(label=steps.id % 2 + steps.id / 32)), SMALL),
        "gaps": (csv(gappy), f"{SMALL} --allow-nan"),
        "several labels": (csv(steps.assign(label=marks)), f"{SMALL} --task multilabel"),
        "novelty": (unlabelled, novelty),
        "novelty of windows": (unlabelled, f"{novelty} --window 8"),
        "novelty with gaps": (csv(gappy.drop(columns="label")), f"{novelty} --allow-nan"),
        "novelty of events": (csv(events), novelty),
        "search": (csv(steps), f"{SMALL} --task search"),
        "compressed search": (csv(steps), f"{SMALL} --task search --bytes 4"),
    }
    cases = {name: ("a.csv", {"a.csv": text}, how) for name, (text, how) in tables.items()}
    return cases | {"dna": ("a.fa", {"a.fa": fasta.encode()}, SMALL)}


def media_cases():
    pictures, sounds = {}, {}
    for index, label in enumerate(LABELS[:8]):
        stripes = np.sin(np.arange(24)[:, None, None] * (1 + CLASSES[index] / 4))
        pixels = (128 + 40 * stripes + RNG.normal(0, 20, (24, 24, 3))).astype(np.uint8)
        picture = Image.fromarray(pixels)
        pictures[f"data/{label}/{index}.png"] = binary(lambda to, p=picture: p.save(to, "png"))
        pitches = RNG.uniform(0.3, 0.8, 8).repeat(200) + 1.2 * CLASSES[index]
        tone = np.sin(pitches.cumsum()) + RNG.normal(0, 0.1, 1600)
        sounds[f"data/{label}/{index}.wav"] = binary(
            lambda to, tone=tone: soundfile.write(to, tone / 8, 8000, format="wav")
        )
    novelty = "--task novelty --normal rest --normal walk --false-alarm-rate 0.2"
    return {
        "pictures": ("data", pictures, ""),
        "sounds": ("data", sounds, "--set n_members=8"),
        "novelty of sounds": ("data", sounds, f"{SMALL} {novelty}"),
    }


def run(command):
    result = CliRunner().invoke(app, command.split())
    assert result.exit_code == 0, result.stderr
    return result.stdout


def write_files(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(bytes(content))


def recorded(data, files, options):
    """The model, the files, a command that applies the one to the other, and what it prints."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_files(files)
        run(f"fit {data} -o model.fk {options}")
        command = f"predict model.fk {data} --scores"
        if "--task search" in options:
            command = f"search model.fk {data} -k 2"
        elif not hasattr(fk.load("model.fk"), "decision_function"):
            command = f"predict model.fk {data}"
        arrays = {name: np.frombuffer(content, np.uint8) for name, content in files.items()}
        return fk.load("model.fk"), arrays, command, run(command)


if __name__ == "__main__":
    cases = table_cases() | task_cases() | media_cases()
    fk.save({name: recorded(*case) for name, case in cases.items()}, sys.argv[1])
