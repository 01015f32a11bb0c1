"""Files as people save them give the clean file's result, or an error that names the cause."""

import gzip
import io
import zipfile

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from fisherkernel.data.episode import values_of
from fisherkernel.io import read

LABELS = ["NA", "01", "é"]
SERIES = [[[1.5, 10], [2.5, 20], [3.25, 30]], [[-4, 0.5], [5, 60]], [[6, 70], [7.125, 80]]]
FIRST_CHANNEL = [[row[0] for row in item] for item in SERIES]
SEQUENCES = ["ACGTAC", "GGTTAA", "TTGACA"]
CLEAN = {
    "a.fasta": (">a label=NA\nACGTAC\n>b label=01\nGGTTAA\n>c label=é\nTTGACA\n", SEQUENCES),
    "a.ts": (
        "@problemName a\n@classLabel true NA 01 é\n@data\n"
        "1.5,2.5,3.25:10,20,30:NA\n-4,5:0.5,60:01\n6,7.125:70,80:é\n",
        SERIES,
    ),
    "long.csv": (
        "id,time,left,right,label\na,1,1.5,10,NA\na,2,2.5,20,NA\na,10,3.25,30,NA\n"
        "b,1,-4,0.5,01\nb,2,5,60,01\nc,1,6,70,é\nc,2,7.125,80,é\n",
        SERIES,
    ),
    "wide.csv": (
        "id,label,t1,t2,t10\na,NA,1.5,2.5,3.25\nb,01,-4,5,\nc,é,6,7.125,\n",
        FIRST_CHANNEL,
    ),
    "reads.csv": ("id,sequence,label\na,ACGTAC,NA\nb,GGTTAA,01\nc,TTGACA,é\n", SEQUENCES),
}
ANY_FILE = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "title": lambda text: "Study 7, exported in May\n\n" + text,
    "macOS accents": lambda text: text.replace("é", "e\u0301"),
    "no last newline": str.rstrip,
    "semicolons": lambda text: text.replace(",", ";").replace(".", ","),
}
TABLE = {
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "upper header": lambda text: text.partition("\n")[0].upper() + "\n" + text.partition("\n")[2],
    "padded title": lambda text: "Results,,,,\n,,,,\n" + text,
    "trailing commas": lambda text: text.replace("\n", ",\n"),
    "index": lambda text: "".join(
        f"{n - 1 if n else ''},{r}\n" for n, r in enumerate(text.split())
    ),
}
OWN = [
    ("a.fasta", lambda text: text.replace("GGT", "gg\nt ").replace("ACA\n", "ACA*\n")),
    ("a.fasta", lambda text: text.replace(" label=", "|")),
    (
        "a.ts",
        lambda text: text.replace("@data", "@DATA").replace("classLabel true", "CLASSLABEL TRUE"),
    ),
    ("a.ts", lambda text: text.replace("-4,5:0.5,60", "-4,5,?:0.5,60,NaN")),
    ("long.csv", lambda text: "\n".join(text.split()[:1] + text.split()[:0:-1])),
    (
        "long.csv",
        lambda text: (
            text.replace(",1,", ",2024-01-01,")
            .replace(",2,", ",2024-02-01,")
            .replace("a,10,", "a,2024-10-01,")
        ),
    ),
    ("wide.csv", lambda text: "\n".join(",".join(row.split(",")[::-1]) for row in text.split())),
]


def written(folder, name, content):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def plain(items):
    values = map(values_of, items)
    return [item.tolist() if isinstance(item, np.ndarray) else item for item in values]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        *[pytest.param(n, f, id=f"{n}-{v}") for n in CLEAN for v, f in ANY_FILE.items()],
        *[pytest.param(n, f, id=f"{n}-{v}") for n in CLEAN if "csv" in n for v, f in TABLE.items()],
        *OWN,
    ],
)
def test_variants_read_as_the_clean_file(tmp_path, name, change):
    text, expected = CLEAN[name]
    for path in (
        written(tmp_path, name, change(text)),
        written(tmp_path, name.upper() + ".gz", gzip.compress(change(text).encode())),
    ):
        data = read(path)
        assert (plain(data.items), data.labels.tolist()) == (expected, LABELS)


@pytest.mark.parametrize(
    ("name", "content", "items", "labels"),
    [
        ("ucr.tsv", "1\t0.5\t1.5\tNaN\n2\t3\t4\t5\n", [[0.5, 1.5], [3, 4, 5]], ["1", "2"]),
        ("ucr.txt", "  -1   0.5  1.5\n   1   3.5  4\n", [[0.5, 1.5], [3.5, 4]], ["-1", "1"]),
        ("last.csv", "0.5,1.5,up\n3.5,4,up\n1,2,up\n", [[0.5, 1.5], [3.5, 4], [1, 2]], ["up"] * 3),
        ("a.data", "x, n1, ACGT\nx, n2, GGGT\nx, n3, GTAC\n", ["ACGT", "GGGT", "GTAC"], ["x"] * 3),
        ("bare.fa", ">1\nAC\n>0\nGT\n>1\nAA\n>0\nCC\n", ["AC", "GT", "AA", "CC"], list("1010")),
        (
            "events.csv",
            "id,event,label\na,go,1\na,stop,\nb,go,2\nb,go,2\n",
            [["go", "stop"], ["go", "go"]],
            ["1", "2"],
        ),
        (
            "stamps.ts",
            "@timeStamps true\n@targetLabel true\n@data\n(2,5),(1,4):0.5\n",
            [[[4], [5]]],
            ["0.5"],
        ),
    ],
)
def test_other_layouts(tmp_path, name, content, items, labels):
    data = read(written(tmp_path, name, content))
    assert (plain(data.items), data.labels.tolist()) == (items, labels)


LONG = CLEAN["long.csv"][0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", LONG.encode("utf-16"), "not UTF-8"),
        ("a.csv", LONG.replace("20,NA", "20,01"), "both '01' and 'NA'"),
        ("a.csv", LONG.replace("2.5", "2.5 kg"), "line 3, column left, holds '2.5 kg'"),
        ("a.csv", LONG.replace("2.5", "2,5"), "line 3 has 6 cells"),
        ("a.csv", LONG.replace("2.5", '"2\n",5'), "line 3 has 6 cells"),
        ("a.csv", LONG.replace("2.5", '"2 ""q"" 5'), "quote that opens in line 3"),
        ("a.csv", LONG.replace("right", "left"), "2 columns have the name 'left'"),
        ("a.csv", LONG.replace("b,1,", "b,01/02/2024,"), "line 5 holds '01/02/2024'"),
        ("a.csv", "time,x,y\n1,0.5,2\n2,0.1,3\n", "no column tells items apart"),
        ("a.tsv", "id\ta\tb\nx\t1,234\t5\ny\t3\t4\n", "decimals or thousands"),
        ("a.csv", "id,seq\na,AC\na,GT\nb,AA\n", "the id 'a' appears 2 times"),
        ("a.csv", "1,2,3,9\n2,7,4,1\n", "which column is the label"),
        ("a.csv", LONG + "Total,,9,9,\n", "row of totals"),
        ("a.tsv", "1\tx\t3\t4.5\n2\t5\t6\t7.5\n1\t5\t6\t7\n", "line 1, column 2, holds 'x'"),
        ("a.csv", "", "empty"),
        ("a.ts", CLEAN["a.ts"][0].replace("2.5,", "2.5,\n"), "line 4 .* wrapped"),
        ("a.ts", CLEAN["a.ts"][0].replace(".", ","), "different lengths"),
        ("a.ts", "@equalLength true\n@seriesLength 2\n@data\n1,5,2,5\n", "decimal commas"),
        ("a.ts", "1,2,3\n", "no @data"),
        ("a.fa", ">a\n>b\nAC\n", ">a has no sequence"),
        ("a.fa", "ACGT" * 9 + "\n>b\nAC\n", "no '>' header"),
        ("a.fa", ">a\nAC>b\nGT\n", "line 2"),
        ("a.fa.gz", gzip.compress(b">a\nACGT\n" * 50)[:-12], "truncated"),
        ("a.fvecs", b"\xff\xff\xff\x7f" + bytes(8), "not whole vectors"),
        ("a.xlsx", b"PK", "damaged"),
        ("a.sav", b"PK", "suffix"),
    ],
)
def test_faults_are_named(tmp_path, name, content, message):
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        read(written(tmp_path, name, content))


def test_columns_are_matched_by_name(tmp_path):
    data = read(written(tmp_path, "a.csv", LONG), columns=["RIGHT", "left"])
    assert data.items[1].values.tolist() == [[0.5, -4], [60, 5]]
    with pytest.raises(ValueError, match="no column 'middle'"):
        read(tmp_path / "a.csv", columns=["middle"])
    assert read(tmp_path / "a.csv").columns == ["left", "right"]
    assert read(written(tmp_path, "a.csv", CLEAN["wide.csv"][0])).columns is None


def test_a_database_prefix_is_not_an_id(tmp_path):
    data = read(written(tmp_path, "a.fa", ">gi|1\nAC\n>gi|2\nGT\n"))
    assert (data.ids, data.labels) == (["gi|1", "gi|2"], None)


def test_labels_join_by_id(tmp_path):
    reads = written(tmp_path, "a.fa", ">01 x y\nAC\n>1 z\nGT\n")

    def joined(text):
        return read(reads, written(tmp_path, "labels.csv", text))

    for text in ("1,b\n01,NA\n", "Label;ID\nb;1\nNA;01\n", "read\ttissue\n01\tNA\n1\tb\n"):
        assert joined(text).labels.tolist() == ["NA", "b"]
    assert joined("id,label,subject\n1,b,s\n01,a,t\n").groups.tolist() == ["t", "s"]
    with pytest.raises(ValueError, match="no label for the id '01'"):
        joined("id,label\n1,b\n")
    with pytest.raises(ValueError, match="'1' appears 2 times among the labels"):
        joined("id,label\n1,b\n01,a\n1,a\n")
    with pytest.warns(UserWarning, match="no item '7'"):
        joined("id,label\n1,b\n01,a\n7,a\n")
    assert read(reads, label_pattern=r" (\w)").labels.tolist() == ["x", "z"]


def test_folders(tmp_path):
    rows = np.arange(6, dtype=np.float32).reshape(2, 3)
    for label in ("01", "é"):
        written(tmp_path, f"fasta/{label}.fa", f">{label} of it\nACGT\n")
        written(
            tmp_path,
            f"sets/{label}/a.fvecs",
            np.c_[np.full(2, 3), rows.view("i4")].astype("<i4").tobytes(),
        )
        np.save(written(tmp_path, f"arrays/{label}/a.npy", b""), rows)
        Image.new("L", (4, 4)).save(written(tmp_path, f"pictures/{label}/a.PNG", b""))
    for junk in (
        "pictures/README.md",
        "pictures/01/.DS_Store",
        "pictures/01/Thumbs.db",
        "pictures/é/._a.PNG",
    ):
        written(tmp_path, junk, "junk")
    for name in ("fasta", "sets", "arrays", "pictures"):
        assert read(tmp_path / name).labels.tolist() == ["01", "é"]
    assert (
        plain(read(tmp_path / "sets").items)
        == plain(read(tmp_path / "arrays").items)
        == [rows.tolist()] * 2
    )
    assert read(tmp_path / "pictures").ids == ["01/a.PNG", "é/a.PNG"]
    assert read(
        tmp_path / "pictures" / "01", written(tmp_path, "l.csv", "file,label\na,x\n")
    ).labels == ["x"]
    written(tmp_path, "pictures/01/b.heic", "x")
    with pytest.raises(ValueError, match=r"b\.heic is not of one kind"):
        read(tmp_path / "pictures")
    for part in ("train", "test"):
        written(tmp_path, f"split/a.{part}.fa", ">a\nAC\n")
    with pytest.raises(ValueError, match="both a training and a test set"):
        read(tmp_path / "split")


def test_arrays(tmp_path):
    np.savez(tmp_path / "a.npz", X=np.vstack(SERIES), lengths=[3, 2, 2], y=LABELS)
    data = read(tmp_path / "a.npz")
    assert (plain(data.items), data.labels.tolist()) == (SERIES, LABELS)
    np.save(tmp_path / "b.npy", np.array([[1], [2, 3]], object))
    with pytest.raises(ValueError, match="pickled"):
        read(tmp_path / "b.npy")


def test_an_absurd_size_is_refused_before_it_is_allocated(tmp_path):
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 1000)}
    np.lib.format.write_array_header_1_0(header, claim)
    written(tmp_path, "a.npy", header.getvalue())
    for name, size in {"a.npz": None, "b.npz": 10**10}.items():
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("X.npy", header.getvalue())
            archive.filelist[0].file_size = size or archive.filelist[0].file_size
    for name in ("a.npy", "a.npz", "b.npz"):
        with pytest.raises(ValueError, match="claims"):
            read(tmp_path / name)


PIECES = st.sampled_from(
    [*',;:\t\n\r "()>@|?*.-e\x00²٣', "", "1", "id", "time", "true", "nan", "@data\n"]
)


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(list(CLEAN)),
    st.lists(st.tuples(st.integers(0, 130), st.integers(0, 40), PIECES), max_size=4),
)
def test_damaged_text_is_read_or_refused(tmp_path, name, edits):
    text = CLEAN[name][0]
    for start, length, piece in edits:
        text = text[:start] + piece + text[start + length :]
    try:
        data = read(written(tmp_path, name, text))
    except ValueError as error:
        assert name in str(error)
    else:
        assert len(data.items) == len(data.ids) > 0
        assert data.labels is None or len(data.labels) == len(data.ids)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["a.npz", "a.npy", "a.fvecs"]), st.integers(0, 700), st.binary(max_size=3))
def test_damaged_arrays_are_read_or_refused(tmp_path, name, start, piece):
    content = io.BytesIO()
    if name == "a.npz":
        np.savez(content, X=np.ones((4, 2)), lengths=[1, 3])
    else:
        np.save(content, np.ones((4, 2))) if name == "a.npy" else content.write(
            np.ones(40, "i4").data
        )
    whole = content.getvalue()
    start %= len(whole)
    try:
        data = read(
            written(tmp_path, name, whole[:start] + piece + whole[start + (len(piece) or 999) :])
        )
        assert len(list(data.items)) == len(data.ids)
    except ValueError as error:
        assert name in str(error)
