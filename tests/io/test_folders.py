"""Sequences, arrays, folders, splits and tables of labels."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import savemat

from fisherkernel.io import read, splits_of

VALUES = np.random.default_rng(0).normal(size=(4, 5, 2)).round(3)
PROTEIN = "MKVLAWHECDFGHIKLMNPQ"


@pytest.fixture
def tree(tmp_path):
    def write(files):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if content is Image:
                Image.new("L", (4, 4)).save(path, "JPEG" if "jfif" in name else "PNG")
            elif isinstance(content, np.ndarray):
                np.save(path, content)
            else:
                path.write_text(content, "utf-8")
        return tmp_path / next(iter(files)) if len(files) == 1 else tmp_path

    return write


def fasta(headers, sequence="ACGTAC"):
    return "".join(f">{header}\n{sequence}\n" for header in headers)


def labels_of(*arguments, **options):
    labels = read(*arguments, **options).labels
    return None if labels is None else labels.tolist()


@pytest.mark.parametrize(
    ("headers", "labels"),
    [
        (["a label=heart muscle", "b label=liver n=3"], ["heart muscle", "liver"]),
        (['a class="T cell" x', "b [class=B cell]"], ["T cell", "B cell"]),
        (["a x", "b y", "c x", "d y"], list("xyxy")),
        (["a 0.5", "b 1.25"], ["0.5", "1.25"]),
        (["a kinase", "b myosin", "c actin"], None),
        (["a len=6", "b len=6"], None),
        (["a 6bp", "b 6bp"], None),
    ],
)
def test_labels_in_headers(tree, headers, labels):
    assert labels_of(tree({"a.fa": fasta(headers)})) == labels


def test_groups_in_headers(tree):
    path = tree({"a.fa": fasta(["a x group=chr1", "b x group=chr2"])})
    assert (read(path).groups.tolist(), labels_of(path)) == (["chr1", "chr2"], ["x", "x"])


def test_gaps_and_stops_of_proteins(tree):
    records = {"a": PROTEIN[:9] + "-----" + PROTEIN[9:], "b": "MK*" + PROTEIN + "*.."}
    path = tree({"a.fasta": "".join(f">{name}\n{own}\n" for name, own in records.items())})
    assert read(path).items == [PROTEIN, "MKX" + PROTEIN]
    assert read(tree({"morse.fa": ">a\n.-.-\n"})).items == [".-.-"]


def test_formats_by_content_and_fastq(tree):
    assert read(tree({"a.txt": fasta("abc")})).ids == list("abc")
    assert read(tree({"a.fastq": "@r1 1:N\nacgt\n+\n@III\n@r2 1:N\nGG\n+\nII\n"})).items == [
        "ACGT",
        "GG",
    ]
    with pytest.raises(ValueError, match="record at line 5"):
        read(tree({"a.fq": "@r1\nAC\n+\nII\n@r2\nGG\n"}))


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("@targetlabel false\n@data\n1,2,3:\n4,5,6:\n", None),
        ("@classLabel true a A\n@data\n1,2,3:A\n4,5,6:a\n", ["A", "a"]),
        ("@classLabel true Walk run\n@data\n1,2,3:walk\n4,5,6:RUN\n", ["Walk", "run"]),
        ("@classLabel true sit down up\n@data\n1,2,3:sit down\n4,5,6:up\n", ["sit down", "up"]),
        ("@dimension 1\n@classLabel true 1 2\n@data\n1,2,3:1.0\n4,5,6:2\n", ["1", "2"]),
    ],
)
def test_ts_as_aeon_writes_it(tree, text, labels):
    path = tree({"a.ts": text})
    assert np.array(read(path).items).tolist() == [[[1], [2], [3]], [[4], [5], [6]]]
    assert labels_of(path) == labels


def test_the_dimension_of_a_ts_file_is_checked(tree):
    with pytest.raises(ValueError, match="gives 1 for @dimensions"):
        read(tree({"a.ts": "@dimension 2\n@data\n1,2,3\n"}))


def test_matlab(tmp_path):
    cells = np.empty(4, object)
    cells[:] = [item[: 5 - n % 2] for n, item in enumerate(VALUES)]
    for items in (VALUES[..., 0], VALUES, cells):
        savemat(tmp_path / "a.mat", {"X": items, "y": [1.0, 2, 1, 2]})
        data = read(tmp_path / "a.mat")
        assert [item.tolist() for item in data.items] == [item.tolist() for item in items]
        assert data.labels.tolist() == list("1212")


def test_the_time_axis_of_an_array(tmp_path):
    series = np.random.default_rng(0).normal(size=(8, 30, 2))
    np.savez(tmp_path / "a.npz", X=series.swapaxes(1, 2), age=np.arange(8))
    with pytest.raises(ValueError, match="time_axis='last'"):
        read(tmp_path / "a.npz")
    data = read(tmp_path / "a.npz", time_axis="last", label_column="age")
    np.testing.assert_array_equal(data.items, series)
    np.testing.assert_array_equal(read(tmp_path / "a.npz", layout=data.layout).items, series)
    assert (data.labels[7], read(tmp_path / "a.npz", time_axis="first").items[0].shape) == (
        "7",
        (2, 30),
    )


TS, UCR = "@classLabel true a b\n@data\n1,2:a\n3,4:b\n", "1 0.5 1.5\n2 2.5 3.5\n"
THREE, X_AND_Y = ("train", "dev", "test"), [("X", "0.5 1.5\n2.5 3.5"), ("y", "a\nb")]
RECORDING = pd.DataFrame(VALUES[0], columns=["x", "y"]).to_csv(index_label="time")


@pytest.mark.parametrize(
    ("files", "splits"),
    [
        ({f"{s}/{c}/1.png": Image for s in ("train", "val") for c in "ab"}, "validation"),
        ({f"{c}/{s}/1.png": Image for s in ("Training", "Testing") for c in "ab"}, "test"),
        ({f"x/seg_{s}/{c}/1.npy": VALUES[0] for s in ("train", "test") for c in "ab"}, "test"),
        ({f"{s}/{c}/1.csv": RECORDING for s in THREE for c in "ab"}, "validation test"),
        ({f"{s}/{c}.fa": fasta([s + c]) for s in ("train", "test") for c in "ab"}, "test"),
        ({f"{c}.{s}.fa": fasta([s + c]) for s in ("tr", "test") for c in "ab"}, "test"),
        ({f"{s}/reads.fa": fasta(["1 label=a", "2 label=b"]) for s in ("train", "test")}, "test"),
        ({"D_TRAIN.ts": TS, "D_TEST.ts": TS, "D_TRAIN.tsv": UCR, "D.txt": "About D"}, "test"),
        ({f"{s}/{n}_{s}.txt": own for s in THREE[::2] for n, own in X_AND_Y}, "test"),
    ],
)  # fmt: skip
def test_splits_are_no_classes(tree, files, splits):
    folder = tree(files)
    assert splits_of(folder) == ["train", *splits.split()]
    for split in splits_of(folder):
        assert labels_of(folder, split=split) == ["a", "b"]
    with pytest.raises(ValueError, match="split='train'"):
        read(folder)


def test_splits_of_text_and_of_arrays(tree, tmp_path):
    folder = tree({"D_TRAIN.txt": UCR, "D_TEST.txt": UCR[10:]})
    assert labels_of(folder, split="test") == ["2"]
    np.savez(tmp_path / "a.npz", X_train=VALUES, y_train=range(4), X_test=VALUES[:1], y_test=[7])
    assert labels_of(tmp_path / "a.npz", split="test") == ["7"]


def test_a_train_may_be_a_class(tree):
    assert labels_of(tree({"car/1.png": Image, "train/1.png": Image})) == ["car", "train"]


def test_several_data_sets_in_one_folder_are_no_classes(tree):
    folder = tree(
        {f"{d}.{s}.fa": fasta("0101") for d in ("CTCF", "TP53") for s in ("train", "test")}
    )
    with pytest.raises(ValueError, match="several train sets"):
        read(folder, split="train")


def test_a_table_for_each_recording(tree):
    frames = [pd.DataFrame(item, columns=["x", "y"]).assign(n=n) for n, item in enumerate(VALUES)]
    frames[1] = frames[1].loc[::-1, ["y", "n", "x"]]
    names = ["run/1.csv", "run/2.csv", "walk/1.csv", "walk/2.csv"]
    folder = tree({n: f.to_csv(index_label="time") for n, f in zip(names, frames, strict=True)})
    data = read(folder)
    assert np.array(data.items).tolist() == VALUES.tolist()
    assert (data.ids, data.labels.tolist()) == (names, ["run", "run", "walk", "walk"])
    assert np.array(read(folder / names[1], layout=data.layout).items).tolist() == [
        VALUES[1].tolist()
    ]
    tree({"run/labels.csv": "file,label,subject\n1,a,s\n2,b,t\n"})
    listed = read(folder / "run")
    assert (listed.labels.tolist(), listed.groups.tolist()) == (["a", "b"], ["s", "t"])


def test_bare_matrices_as_recordings(tree):
    series = np.random.default_rng(0).normal(size=(2, 30, 2)).round(2)

    def text(rows):
        return pd.DataFrame(rows).to_csv(header=False, index=False)

    folder = tree({"flat/ant1.csv": text(series[0]), "flat/bee1.csv": text(series[1])})
    data = read(folder / "flat", label_pattern="ant|bee")
    assert (np.array(data.items).tolist(), data.labels.tolist()) == (
        series.tolist(),
        ["ant", "bee"],
    )
    tree({"rows/a/1.csv": text(series[0].T[:1]), "rows/b/1.csv": text(series[1].T[:1])})
    assert np.array(read(folder / "rows").items).tolist() == series[..., 0].tolist()
    tree({"turned/a/1.csv": text(series[0].T), "turned/b/1.csv": text(series[1].T)})
    with pytest.raises(ValueError, match="time_axis='last'"):
        read(folder / "turned")
    data = read(folder / "turned", time_axis="last")
    assert np.array(data.items).tolist() == series.tolist()
    assert (
        read(folder / "turned/b/1.csv", layout=data.layout).items[0].tolist() == series[1].tolist()
    )


def test_several_files_as_classes(tree):
    folder = tree({"pos.fa": fasta("ab"), "neg.fa": fasta("c"), "pos.fa.fai": "a\t6\t3\t6\t7\n"})
    assert labels_of([folder / "pos.fa", folder / "neg.fa"]) == ["pos", "pos", "neg"]
    assert labels_of(folder) == ["neg", "pos", "pos"]
    tree({"t/a.csv": "id,t1,t2,t3\nu,1,2,3\nv,3,1,2\n", "t/b.csv": "t3,t2,t1,id\n6,5,4,w\n"})
    data = read(folder / "t")
    assert (data.labels.tolist(), data.items[2].tolist()) == (["a", "a", "b"], [4, 5, 6])


def test_no_picture_is_left_out(tree):
    names = ["ant/1.png", "ant/2", "bee/1.jfif"]
    assert read(tree(dict.fromkeys(names, Image) | {"ant/README": "Ants"})).ids == names


def test_tables_beside_a_folder_are_left_out_only_if_they_describe_it(tree):
    steps = "x,z\n0.1,0.4\n0.7,0.2\n0.3,0.9\n"
    folder = tree({f"more/{name}.csv": steps for name in "abcd"} | {"sensors.csv": "a,b\n1,2\n"})
    assert len(read(folder).ids) == 4
    tree({f"new{number}.csv": steps for number in range(3)})
    with pytest.raises(ValueError, match="lies beside the class folders"):
        read(folder)


def test_labels_from_the_names_of_files(tree):
    folder = tree({"ant.1.png": Image, "bee.1.png": Image})
    assert labels_of(folder, label_pattern="(ant|bee)") == ["ant", "bee"]


def test_sounds_are_given_as_paths(tree):
    data = read(tree({"a/1.wav": "RIFF", "b/1.flac": "fLaC"}))
    assert (data.kind, data.labels.tolist()) == ("sound", ["a", "b"])
    assert [path.name for path in data.items] == ["1.wav", "1.flac"]
