"""From pictures to descriptor sets, and the spatial layout of their encodings."""

from .colours import LocalColours
from .layout import GridCells, SpatialPyramid, grid_descriptors
from .pictures import load_grey
from .sift import DenseSIFT

__all__ = [
    "DenseSIFT",
    "GridCells",
    "LocalColours",
    "SpatialPyramid",
    "grid_descriptors",
    "load_grey",
]
