"""The commands for DNA and proteins."""

import csv
import gzip
import io
import json

import numpy as np
import pyhmmer
import pytest
from helpers import strings
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from fisherkernel import FisherClassifier, load, save
from fisherkernel.cli.app import app
from fisherkernel.io.readers.variants import read_vcf

SITE = "TGACCTCAGG"
READS = strings(120, lengths=(40, 41))
READS[:60] = [own[: n % 30] + SITE + own[n % 30 + 10 :] for n, own in enumerate(READS[:60])]
LABELS = ["=bound site"] * 60 + ["0"] * 60
GENOME = READS[100] + SITE + READS[101]
RESIDUES = "ACDEFGHIKLMNPQRSTVWY"


def run(*arguments, code=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == code, result.stderr
    return result


def table(result):
    return list(csv.DictReader(io.StringIO(result.stdout), delimiter="\t"))


def fasta(path, headers, sequences):
    path.write_text("".join(f">{h}\n{s}\n" for h, s in zip(headers, sequences, strict=True)))
    return path


def vcf(path, *lines):
    rows = ["##fileformat=VCFv4.2", "#CHROM POS ID REF ALT", *lines]
    path.write_text("".join(row.replace(" ", "\t") + "\n" for row in rows))
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dna")
    save(FisherClassifier(n_members=9, random_state=0).fit(READS, LABELS), folder / "model.fk")
    fasta(folder / "genome.fa", ["chr1 first", "chr2"], ["ACGT", GENOME.lower()])
    return folder


def test_motifs_are_written_in_meme_format_and_drawn(folder, tmp_path):
    lines = run("motifs", folder / "model.fk", "--plot", tmp_path / "logo.png").stdout.splitlines()
    motif = load(folder / "model.fk").motifs()[0]
    assert lines[:5] == ["MEME version 4", "", "ALPHABET= ACGT", "", "strands: + -"]
    assert lines[9].startswith(f"MOTIF 1-{motif.consensus} class==bound_site;weight=")
    assert lines[10] == "letter-probability matrix: alength= 4 w= 10 nsites= 60"
    np.testing.assert_allclose(np.loadtxt(lines[11:21]), motif.matrix, atol=1e-6)
    assert (tmp_path / "logo.png").read_bytes()[1:4] == b"PNG"


def test_the_report_has_logos(tmp_path):
    data = fasta(tmp_path / "reads.fa", LABELS, READS)
    run("evaluate", data, "--test", data, "--set", "n_members=4", "--report", tmp_path / "r.html")
    assert "The strongest motifs" in (tmp_path / "r.html").read_text()


def test_a_vcf_scores_as_the_sequences_that_it_describes(folder, tmp_path):
    calls = vcf(tmp_path / "v.vcf", "chr2 43 =a A c,<DEL>,AGG 50 PASS", "chr2 42 b GAC G")
    with gzip.open(packed := tmp_path / "v.vcf.gz", "wb") as stream:
        stream.write(calls.read_bytes().replace(b"\n", b"\r\n"))
    result = run("variants", folder / "model.fk", folder / "genome.fa", packed)
    pairs = [
        (GENOME[22:63], GENOME[22:42] + "C" + GENOME[43:63]),
        (GENOME[23:63], GENOME[23:43] + "GG" + GENOME[43:63]),
        (GENOME[22:64], GENOME[22:42] + GENOME[44:64]),
    ]
    expected = [np.diff(load(folder / "model.fk").decision_function(pair))[0] for pair in pairs]
    rows = table(result)
    assert [float(row["effect"]) for row in rows] == pytest.approx(expected, rel=1e-5)
    assert max(expected) < 0
    assert [rows[0][name] for name in ("id", "alt", "label")] == ["'=a", "C", "'=bound site"]
    assert "left out 1 " in result.stderr

    first = fasta(tmp_path / "ref.fa", "abc", [pair[0] for pair in pairs])
    second = fasta(tmp_path / "alt.fa", "cba", [pair[1] for pair in pairs[::-1]])
    paired = table(run("variants", folder / "model.fk", first, second))
    assert [row["effect"] for row in paired] == [row["effect"] for row in rows]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 84), st.integers(1, 6), st.text("ACGT", min_size=1, max_size=6))
def test_an_allele_takes_the_place_of_its_reference(folder, start, length, allele):
    calls = vcf(folder / "any.vcf", f"chr2 {start + 1} . {GENOME[start : start + length]} {allele}")
    found = read_vcf(calls, folder / "genome.fa", 100, None)
    assert found.references == [GENOME]
    assert found.alternatives == [GENOME[:start] + allele + GENOME[start + length :]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("chr2 43 . G T", "line 3 (chr2:43 G>T) does not match"),
        ("chr1 9 . G T", "chr1 ends at 4"),
        ("2 43 . A T", "is on '2', which"),
        ("chr2 0 . A T", "line 3 does not begin with CHROM"),
        ("chr2 43 . A -", "line 3 (chr2:43 A>-) has an ALT"),
        ("chr2 43 . - A", "line 3 has the REF '-'"),
        ("chr2 43 . A <INS>", "there is no variant"),
    ],
)
def test_a_wrong_variant_is_named(folder, tmp_path, line, message):
    given = folder / "model.fk", folder / "genome.fa", vcf(tmp_path / "v.vcf", line)
    assert message in run("variants", *given, code=1).stderr


@pytest.mark.parametrize(
    ("ids", "last", "message"),
    [("bx", "ACGT", "stands beside 'b'"), ("ab", "AC!T", "alternative of b has the symbol '!'")],
)
def test_a_wrong_pair_is_named(folder, tmp_path, ids, last, message):
    first, second = fasta(tmp_path / "r.fa", "ab", READS[:2]), tmp_path / "a.fa"
    given = folder / "model.fk", first, fasta(second, ids, [READS[0], last])
    assert message in run("variants", *given, code=1).stderr


def families(count, size):
    rng = np.random.default_rng(0)
    ancestors, shape = rng.choice(list(RESIDUES), (count, 1, 60)), (count, size, 60)
    rows = np.where(rng.random(shape) < 0.65, ancestors, rng.choice(list(RESIDUES), shape))
    return ["".join(row) for row in rows.reshape(-1, 60)], np.arange(count).repeat(size)


def test_homologues_do_not_flatter_an_evaluation(tmp_path):
    sequences, family = families(24, 4)
    given = "evaluate", fasta(tmp_path / "p.fa", family % 2, sequences), "--set", "n_members=3"
    together = json.loads(run(*given, "--json").stdout)
    parted = json.loads(run(*given, "--json", "--split-homologues").stdout)
    assert "homologues kept together in 24 clusters" in together["method"]
    assert together["accuracy"] < 0.7 < 0.9 < parted["accuracy"]
    reads = fasta(tmp_path / "reads.fa", LABELS, READS)
    assert "applies only" in run("evaluate", reads, "--split-homologues", code=1).stderr


def test_a_file_of_several_profiles_is_a_library(tmp_path):
    sequences, family = families(3, 6)
    amino = pyhmmer.easel.Alphabet.amino()
    with (tmp_path / "lib.hmm").open("wb") as stream:
        for name, seed in zip("abc", sequences[::6], strict=True):
            query = pyhmmer.easel.TextSequence(name=name, sequence=seed).digitize(amino)
            pyhmmer.plan7.Builder(amino).build(query, pyhmmer.plan7.Background(amino))[0].write(
                stream
            )
    data, model = fasta(tmp_path / "p.fa", family, sequences), tmp_path / "model.fk"
    for settings_, width in [([], 3), (["--set", "scores=true"], 3 + 3 * 60 * 20)]:
        run("fit", data, "--model", tmp_path / "lib.hmm", *settings_, "-o", model)
        assert load(model).coef_.shape == (3, width)
        assert [row["label"] for row in table(run("predict", model, data))] == [*map(str, family)]
