"""The command that writes a classifier's motifs."""

import sys
from contextlib import nullcontext
from pathlib import Path

from ..io import load
from ..io.files import replacing
from ..io.meme import meme_lines
from . import report
from .destinations import require_writable


def motifs(model: Path, destination: Path | None, plot: Path | None) -> None:
    require_writable([destination, plot], [model])
    if not hasattr(estimator := load(model), "motifs"):
        raise ValueError(
            f"The model is a {type(estimator).__name__}; only classifiers have motifs."
        )
    if not (found := estimator.motifs()):
        raise ValueError("There is no motif: no class has a word more often than chance allows.")
    if plot:
        picture = report.picture_bytes(report.logos(found), plot.suffix[1:] or "png")
        with replacing(plot) as stream:
            stream.write(picture)
    with nullcontext(sys.stdout) if destination is None else replacing(destination, "w") as stream:
        stream.writelines(f"{line}\n" for line in meme_lines(found, estimator.strands_ == "both"))
