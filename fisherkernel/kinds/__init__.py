"""The kinds of item, each with its detection, its checks and its default ensemble."""

from typing import Annotated

from .._utils.rules import one_of
from .base import KINDS, register
from .descriptors import Descriptors
from .detection import Undecided
from .episodes import EpisodeKind
from .image import Images
from .protein import Proteins
from .series import Series
from .sound import Sounds
from .symbols import SymbolSequences

# Items of no known kind go as series, whose checks then name what is wrong with them.
register(Undecided(otherwise=Series()))
register(Series())
register(SymbolSequences())
register(Proteins())
register(Images())
register(Descriptors())
register(Sounds())
register(EpisodeKind())

KindName = Annotated[str, one_of(KINDS)]
