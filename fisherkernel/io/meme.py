"""Motifs in MEME's minimal text format."""

from collections.abc import Iterator, Sequence

from ..predictors.sequences.motifs import Motif

# MEME's parser keeps 200 bytes of a name, and the weight needs some of them.
_LABEL_BYTES = 170


def _second_name(motif: Motif) -> str:
    """MEME's parser ends a name at a space, and drops one that holds an equals sign."""
    label = "".join(c if c.isprintable() and c not in " =" else "_" for c in str(motif.label))
    label = label.encode()[:_LABEL_BYTES].decode(errors="ignore")
    return f"class:{label};weight:{motif.weight:.3g}"


def meme_lines(motifs: Sequence[Motif], both_strands: bool) -> Iterator[str]:
    """A motif's name is its rank and consensus; its second name holds its class and weight."""
    letters, background = motifs[0].letters, motifs[0].background
    yield from ("MEME version 4", "", f"ALPHABET= {letters}", "")
    if len(letters) == 4:
        yield from ("strands: + -" if both_strands else "strands: +", "")
    yield "Background letter frequencies"
    yield " ".join(f"{letter} {p:.6f}" for letter, p in zip(letters, background, strict=True))
    for rank, motif in enumerate(motifs, 1):
        yield from ("", f"MOTIF {rank}-{motif.consensus} {_second_name(motif)}")
        sizes = f"alength= {len(letters)} w= {len(motif.matrix)} nsites= {motif.n_sites}"
        yield f"letter-probability matrix: {sizes}"
        yield from (" ".join(f"{probability:.6f}" for probability in row) for row in motif.matrix)
