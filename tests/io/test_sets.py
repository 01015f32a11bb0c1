"""Sets of descriptors in the files and the tensors in which people keep them."""

import json
import pickle
from pathlib import Path

import dask.bag
import ml_dtypes
import numpy as np
import pytest
import scipy.io
from safetensors.numpy import save_file
from typer.testing import CliRunner

import fisherkernel as fk
from fisherkernel.cli.app import app
from fisherkernel.io import read
from fisherkernel.storage.matlab import matlab_arrays

h5py = pytest.importorskip("h5py")

LABELS = np.arange(12) % 2
# Eighths are exact in every type. The sets are wider than they are long, as embeddings often are.
SETS = list(np.random.default_rng(0).integers(-9, 9, (12, 6, 200)) / 8 + LABELS[:, None, None])
COORDS = np.arange(12).reshape(6, 2)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_hdf5(path, **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def write_matlab_73(path, **variables):
    """As MathWorks describes the format: a header, reversed axes, and cells by reference."""

    def add(file, name, value):
        if isinstance(value, list):
            cells = [add(file, f"#refs#/{name}{n}", cell).ref for n, cell in enumerate(value)]
            values, kind = np.array([cells], h5py.ref_dtype), "cell"
        elif isinstance(value, str):
            values, kind = np.frombuffer(value.encode("utf-16-le"), "<u2")[:, None], "char"
        else:
            values, kind = np.atleast_2d(value).T, "double"
        file[name] = values
        file[name].attrs["MATLAB_class"] = np.bytes_(kind)
        return file[name]

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            add(file, name, value)
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


WRITERS = {
    "a.h5": lambda path, rows: write_hdf5(path, features=rows.astype(np.float16), coords=COORDS),
    "b.HDF5": lambda path, rows: write_hdf5(path, **{"slide/z": rows, "xy": COORDS * 0.5}),
    "c.h5": lambda path, rows: write_hdf5(path, feats=rows, labels=np.arange(6) % 2),
    "d.h5": lambda path, rows: write_hdf5(path, features=rows, x=range(6), y=range(6)),
    "e.h5": lambda path, rows: write_hdf5(path, emb=rows[None], coords=np.tile(COORDS, 3)),
    "a.safetensors": lambda path, rows: save_file({"x": rows.astype(np.float16)}, path),
    "b.safetensors": lambda path, rows: save_file({"x": rows.astype(ml_dtypes.bfloat16)}, path),
    "a.npy": lambda path, rows: np.save(path, rows.astype(np.float16)),
    "a.npz": lambda path, rows: np.savez(path, rows, coords=COORDS),
    "a.mat": lambda path, rows: scipy.io.savemat(path, {"d": rows, "frames": COORDS}),
    "b.mat": lambda path, rows: write_matlab_73(path, d=rows, name="slide"),
}


def written(name):
    paths = [Path("slides", "ab"[label], f"{index}{name}") for index, label in enumerate(LABELS)]
    for path, rows in zip(paths, SETS, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        WRITERS[name](path, rows)
    return paths


def decisions(items):
    classifier = fk.FisherClassifier(kind="descriptors", random_state=0)
    return classifier.fit(items, LABELS).decision_function(items)


def run(command):
    result = CliRunner().invoke(app, command.split())
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.mark.parametrize("name", WRITERS)
def test_a_folder_a_list_and_bare_paths_give_the_sets(name):
    paths = written(name)
    data = read("slides", kind="descriptors")
    assert data.kind == "descriptors" and data.labels.tolist() == ["a"] * 6 + ["b"] * 6
    np.testing.assert_array_equal(list(data.items), SETS[::2] + SETS[1::2])
    np.testing.assert_array_equal(list(read(paths[::2], kind="descriptors").items), SETS[::2])
    np.testing.assert_array_equal(read(paths[3], kind="descriptors").items, [SETS[3]])
    np.testing.assert_allclose(decisions(list(map(str, paths))), decisions(SETS), atol=1e-3)


@pytest.mark.parametrize("name", ["a.h5", "b.safetensors", "a.npy", "a.npz", "b.mat"])
def test_the_commands_fit_predict_and_evaluate_them(name):
    paths = written(name)
    kind = "" if name == "a.h5" else "--kind descriptors"
    run(f"fit slides {kind} -o m.fk")
    assert fk.load("m.fk").kind_ == "descriptors"
    for chosen in (paths[1:2], paths[1:6:2]):
        rows = run(f"predict m.fk {' '.join(map(str, chosen))}").splitlines()[1:]
        assert [row.split("\t")[1] for row in rows] == ["b"] * len(chosen)
    assert json.loads(run(f"evaluate slides {kind} --json"))["accuracy"] == 1
    assert fk.evaluate("slides", kind="descriptors").measures["accuracy"] == 1
    assert fk.evaluate(paths, LABELS, kind="descriptors").measures["accuracy"] == 1


def test_a_dask_bag_of_paths_is_read_by_its_partitions():
    paths = dask.bag.from_sequence(written("a.h5"), npartitions=3)
    with dask.config.set(scheduler="sync"):
        np.testing.assert_allclose(decisions(paths).compute(), decisions(SETS), atol=1e-3)


def test_a_choice_of_arrays_stops_the_reader_and_is_then_followed():
    for index, rows in enumerate(SETS[:2]):
        write_hdf5(f"{index}.h5", early=rows, late=-rows)
    with pytest.raises(ValueError, match=r"0.h5: each of \['early', 'late'\](.|\n)*columns='late'"):
        read(["0.h5", "1.h5"], kind="descriptors")
    data = read(["0.h5", "1.h5"], columns="late", kind="descriptors")
    np.testing.assert_array_equal(read("1.h5", layout=data.layout).items, [-SETS[1]])
    write_hdf5("1.h5", early=SETS[1])
    with pytest.raises(ValueError, match=r"1.h5: it has no array late"):
        data.items[1]


def test_one_file_may_hold_a_whole_collection():
    ids = [f"é{index}" for index in range(12)]
    write_hdf5("a.h5", X=np.vstack(SETS), lengths=[6] * 12, y=LABELS, ids=ids)
    save_file({"X": np.array(SETS), "y": LABELS}, "a.safetensors")
    write_matlab_73("a.mat", X=SETS, y=LABELS * 1.0, ids=ids)
    for path in ("a.safetensors", "a.h5", "a.mat"):
        data = read(path, kind="descriptors")
        np.testing.assert_array_equal(data.items, SETS)
        assert data.labels.tolist() == ["0", "1"] * 6
        assert path == "a.safetensors" or data.ids == ids


def test_cells_and_rows_with_ids_stay_collections_without_their_labels():
    cells = np.fromiter(SETS, object)
    scipy.io.savemat("cells.mat", {"bags": cells})
    np.testing.assert_array_equal(read("cells.mat", kind="descriptors").items, SETS)
    rows = {"X": np.vstack(SETS), "bag": np.arange(12).repeat(6)}
    np.savez("train.npz", y=LABELS.repeat(6), **rows)
    np.savez("new.npz", **rows)
    run("fit train.npz --id-column bag --kind descriptors -o m.fk")
    assert len(run("predict m.fk new.npz").splitlines()) == 1 + 12


def test_a_file_that_matlab_wrote_as_hdf5_equals_its_older_twin():
    folder = Path(scipy.io.matlab.__file__).parent / "tests" / "data"
    new, old = (matlab_arrays(folder / f"test{name}_7.4_GLNX86.mat") for name in ("hdf5", "double"))
    np.testing.assert_array_equal(new["testdouble"], old["testdouble"])


@pytest.mark.parametrize("name", ["a.h5", "a.safetensors", "b.mat"])
def test_a_damaged_file_is_named(name):
    paths = written(name)
    paths[5].write_bytes(paths[5].read_bytes()[:700])
    with pytest.raises(ValueError, match=f"5{name}: .*damaged"):
        decisions(paths)


def test_no_other_file_is_read_through_an_hdf5_file():
    np.array(SETS[0]).tofile("other.bin")
    write_hdf5("other.h5", features=SETS[0])
    write_hdf5("link.h5", features=h5py.ExternalLink("other.h5", "features"))
    with h5py.File("raw.h5", "w") as file:
        file.create_dataset("features", (6, 200), "f8", external="other.bin")
    with h5py.File("huge.h5", "w") as file:
        file.create_dataset("features", (10**9, 10**4), "f4", chunks=(8, 8))
    for name, message in {"link": "no matrix", "raw": "another file", "huge": "needs"}.items():
        with pytest.raises((ValueError, MemoryError), match=message):
            decisions([f"{name}.h5"] * 12)


def test_pickles_are_refused_and_paths_need_the_kind():
    Path("tensors").mkdir()
    Path("tensors/a.pt").write_bytes(pickle.dumps(SETS[0]))
    for use in (lambda: read("tensors"), lambda: decisions(["tensors/a.pt"] * 12)):
        with pytest.raises(ValueError, match=r"a.pt: a pickle can run any code"):
            use()
    paths = written("a.safetensors")
    for items in (paths, list(map(str, paths))):
        with pytest.raises(ValueError, match="kind='descriptors'"):
            fk.FisherClassifier().fit(items, LABELS)


def test_arrays_in_half_precision_give_what_their_values_give():
    for dtype in (np.float16, ml_dtypes.bfloat16):
        np.testing.assert_allclose(decisions(np.array(SETS, dtype)), decisions(SETS), atol=1e-3)


class Tensor:
    """Like PyTorch's, it refuses numpy while it has a gradient or is bfloat16."""

    def __init__(self, values, dtype="torch.bfloat16", has_gradient=True):
        self.values, self.dtype, self.has_gradient = values, dtype, has_gradient

    def __len__(self):
        return len(self.values)

    def detach(self):
        return Tensor(self.values, self.dtype, False)

    def cpu(self):
        return self

    def float(self):
        return Tensor(self.values, "torch.float32", self.has_gradient)

    def numpy(self):
        assert self.dtype == "torch.float32" and not self.has_gradient
        return self.values.astype(np.float32)


def test_tensors_give_what_their_values_give():
    np.testing.assert_allclose(decisions(list(map(Tensor, SETS))), decisions(SETS), atol=1e-3)
