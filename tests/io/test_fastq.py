import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fisherkernel.io import read

# Qualities may look like the start of a record, or like its third line.
READS = st.lists(st.tuples(st.sampled_from("ACGT"), st.sampled_from("@+I>")), max_size=12)


def wrapped(letters, width):
    text = "".join(letters)
    return "\n".join(text[start : start + width] for start in range(0, len(text), width))


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(READS, max_size=5).filter(any), st.integers(1, 12), st.sampled_from(["fq", "txt"]))
def test_wrapped_reads_are_read_and_empty_ones_reported(tmp_path_factory, reads, width, suffix):
    path, expected = tmp_path_factory.mktemp("reads") / f"a.{suffix}", {}
    with path.open("w") as file:
        for index, pairs in enumerate(reads):
            bases, qualities = [base for base, _ in pairs], [quality for _, quality in pairs]
            file.write(f"@r{index}\n{wrapped(bases, width)}\n+\n{wrapped(qualities, width)}\n")
            if bases:
                expected[f"r{index}"] = "".join(bases)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        data = read(path)
    assert dict(zip(data.ids, data.items, strict=True)) == expected
    if [] in reads:
        assert f"left out {reads.count([])} of {len(reads)} reads" in str(caught[0].message)
        assert f"@r{reads.index([])}." in str(caught[0].message)
    else:
        assert not caught


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("@a\nACGT\n+\nII", "record at line 1 does not have a quality for each of its 4"),
        ("@a\nACGT\n+\nIII\n@b\nAC\n+\nII\n", "record at line 1 does not have a quality"),
        ("@a\nAC\n+\nII\n@b\nAC\n", r"record at line 5 has no line that starts with \+"),
        ("@a\nAC\n+\nII\nII\n", "line 5 should start a FASTQ record"),
        ("@a\n\n+\n\n", "no read with any bases"),
    ],
)
def test_a_broken_record_is_named(tmp_path, text, message):
    (path := tmp_path / "a.fastq").write_text(text)
    with pytest.raises(ValueError, match=message):
        read(path)
