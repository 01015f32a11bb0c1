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

from fisherkernel import FisherClassifier, Motif, load, save
from fisherkernel.cli.app import app
from fisherkernel.cli.indels import at_one_length, compared
from fisherkernel.io.meme import meme_lines
from fisherkernel.io.readers.variants import read_vcf
from fisherkernel.storage.streams import LONGEST_LINE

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
    assert lines[9].startswith(f"MOTIF 1-{motif.consensus} class:_bound_site;weight:")
    assert lines[10] == "letter-probability matrix: alength= 4 w= 10 nsites= 60"
    np.testing.assert_allclose(np.loadtxt(lines[11:21]), motif.matrix, atol=1e-6)
    assert (tmp_path / "logo.png").read_bytes()[1:4] == b"PNG"


@pytest.mark.parametrize("label", ["a=b", "two words\t", "é" * 300])
def test_a_motifs_name_is_one_that_meme_keeps(label):
    motif = Motif("ACGT", label, 1.5, 30, np.eye(4), np.full(4, 0.25))
    _, _, name = list(meme_lines([motif], True))[9].split()
    assert "=" not in name and len(name.encode()) <= 200
    assert name.startswith(f"class:{label[0]}") and name.endswith(";weight:1.5")


def test_the_report_has_logos(tmp_path):
    data = fasta(tmp_path / "reads.fa", LABELS, READS)
    run("evaluate", data, "--test", data, "--set", "n_members=4", "--report", tmp_path / "r.html")
    assert "The strongest motifs" in (tmp_path / "r.html").read_text()


def test_a_vcf_scores_as_the_sequences_that_it_describes(folder, tmp_path):
    calls = vcf(tmp_path / "v.vcf", "chr2 43 =a A c,<DEL>,G 50 PASS", "chr2 42 b GAC GTT")
    with gzip.open(packed := tmp_path / "v.vcf.gz", "wb") as stream:
        stream.write(calls.read_bytes().replace(b"\n", b"\r\n"))
    result = run("variants", folder / "model.fk", folder / "genome.fa", packed)
    pairs = [
        (GENOME[22:63], GENOME[22:42] + "C" + GENOME[43:63]),
        (GENOME[22:63], GENOME[22:42] + "G" + GENOME[43:63]),
        (GENOME[22:64], GENOME[22:42] + "TT" + GENOME[44:64]),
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


def indel_effects(folder, tmp_path, cases):
    """For each (left, allele, right): the gain in binding without the allele, and with it."""
    sequences, lines = [], []
    for left, allele, right in cases:
        long, short = left[-1] + allele, left[-1]
        for bases, other in [(long, short), (short, long)]:
            lines.append(f"c{len(sequences)} {len(left)} . {bases} {other}")
            sequences.append(left[:-1] + bases + right)
    genome = fasta(tmp_path / "g.fa", [f"c{n}" for n in range(len(lines))], sequences)
    rows = table(run("variants", folder / "model.fk", genome, vcf(tmp_path / "v.vcf", *lines)))
    return np.reshape([float(row["effect"]) for row in rows], (-1, 2)).T


@pytest.mark.parametrize("length", [1, 25, 70, 200])
def test_an_indel_counts_only_if_it_changes_a_site(folder, tmp_path, length):
    rng = np.random.default_rng(length)

    def dna(count):
        return "".join(rng.choice(list("ACGT"), count))

    # The site is beside the indel; so too at a contig's start; or it lies across the indel's edge.
    beside = [(dna(100), dna(length), dna(5) + SITE + dna(100)) for _ in range(12)]
    at_start = [(dna(1), dna(length), dna(5) + SITE + dna(100)) for _ in range(12)]
    tails = [SITE[5:] + dna(length + 100) for _ in range(6)]
    across = [(dna(100) + SITE[:5], tail[:length], tail[length:]) for tail in tails]
    deletions, insertions = indel_effects(folder, tmp_path, beside + at_start + across)
    for gains in (-deletions, insertions):
        neutral, with_site = gains[:24], gains[24:]
        assert with_site.mean() > 2
        assert abs(neutral.mean()) < 0.1 * with_site.mean()


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(1, 600), st.floats(0, 1), st.sampled_from([1, -1]), st.booleans())
def test_each_indel_scores_the_sites_that_it_changes(length, place, sign, is_insertion):
    """With a decision that is known exactly: it counts a long site, and depends on the length."""
    site, rng = SITE + SITE[::-1], np.random.default_rng(length)
    left, allele, right = ("".join(rng.choice(list("ACGT"), n)) for n in (20, length, 20))

    def decided(draws):
        return np.array([[[sign * (site in w) - len(w) / 10] for w in parts] for parts in draws])

    def gain(longer, shorter):
        pair = (shorter, longer) if is_insertion else (longer, shorter)
        before, after = compared(*map(decided, at_one_length(*pair, left + right, 40)))
        return (after - before)[0] * (1 if is_insertion else -1)

    assert gain(left + allele + site, left + site) == pytest.approx(0, abs=1e-9)
    cut = round(place * length)
    with_site = left + allele[:cut] + site + allele[cut:] + right
    assert gain(with_site, left + right) == pytest.approx(sign)


def test_an_indels_effect_does_not_depend_on_the_other_lines(folder, tmp_path):
    cases = [(READS[100 + n], READS[n], READS[110 + n]) for n in range(3)]
    together = indel_effects(folder, tmp_path, cases)
    assert indel_effects(folder, tmp_path, cases[2:]) == pytest.approx(together[:, 2:], rel=1e-4)


def test_pairs_of_different_lengths_are_scored_whole_with_a_warning(folder, tmp_path):
    pair = GENOME[22:64], GENOME[22:42] + GENOME[44:64]
    files = [fasta(tmp_path / f"{n}.fa", "a", [sequence]) for n, sequence in enumerate(pair)]
    result = run("variants", folder / "model.fk", *files)
    expected = np.diff(load(folder / "model.fk").decision_function(pair))[0]
    assert float(table(result)[0]["effect"]) == pytest.approx(expected, rel=1e-5)
    assert "differ in length" in result.stderr


@pytest.mark.parametrize(
    ("chromosome", "genome", "window"),
    [
        ("1", {"chr1": "GAC", "chr10": "TAT"}, "GAC"),
        ("chrM", {"empty": "", "MT": "GAC"}, "GAC"),
        ("1", {"chr1": "CCC", "1": "GAC", "Chr1": "TAT"}, "GAC"),
        # An ambiguity code of the genome is written as one of its bases.
        ("1", {"1": "NRY"}, "NAY"),
    ],
)
def test_a_variant_finds_its_place(tmp_path, chromosome, genome, window):
    calls = vcf(tmp_path / "v.vcf", f"{chromosome} 0 . N .[1:2[", f"{chromosome} 2 . A T")
    variants = read_vcf(calls, fasta(tmp_path / "g.fa", genome, genome.values()), 5, None)
    assert (variants.references, len(variants.skipped)) == ([window], 1)


@pytest.mark.parametrize(
    ("genome", "message"),
    [({"chr1": "GAC", "Chr1": "GAC"}, "could be any of chr1, Chr1"), ({"1": "GYC"}, "has Y there")],
)
def test_a_doubtful_place_is_refused(tmp_path, genome, message):
    path = fasta(tmp_path / "g.fa", genome, genome.values())
    with pytest.raises(ValueError, match=message):
        read_vcf(vcf(tmp_path / "v.vcf", "1 2 . A T"), path, 5, None)


def test_a_chromosome_may_be_one_line(tmp_path):
    genome = fasta(tmp_path / "g.fa", "1", ["C" * LONGEST_LINE + "GAT"])
    calls = vcf(tmp_path / "v.vcf", f"1 {LONGEST_LINE + 2} . A T")
    assert read_vcf(calls, genome, 2, None).alternatives == ["CGTT"]


def test_a_vcf_is_known_by_its_suffix_or_its_header(folder, tmp_path):
    files = folder / "model.fk", folder / "genome.fa"
    calls = vcf(tmp_path / "calls.txt", "chr2 43 . A C")
    (packed := tmp_path / "calls.vcf.bgz").write_bytes(gzip.compress(calls.read_bytes()))
    assert table(run("variants", *files, calls)) == table(run("variants", *files, packed)) != []
    (other := tmp_path / "calls.tsv").write_text("chr2\t43\tA\tC\n")
    assert "must be a VCF" in run("variants", *files, other, code=1).stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("chr2 43 . G T", "line 3 (chr2:43 G>T) does not match"),
        ("chr1 9 . G T", "chr1 ends at 4"),
        ("3 43 . A T", "is on '3', which"),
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
