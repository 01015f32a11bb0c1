"""From sound files to series. It needs the `audio` extra."""

from .mfcc import MFCC
from .sounds import load_sound

__all__ = ["MFCC", "load_sound"]
