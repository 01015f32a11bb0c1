"""What only files of earlier formats hold. Nothing new is made of it."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._utils.declared import Declared, declared, learned, require_match
from ..._utils.errors import InputError, Setting
from ..._utils.rules import Finite, Positives
from ..._utils.types import Array
from ...data.chunks import ChunkSize
from ...data.collection import Items
from ...data.symbols import Symbols
from ...encoders.base import Encoder
from ...models.base import GenerativeModel
from ...models.scorer import Scorer
from ...recursions.simd import LANES
from ...tables.column import Column
from ...tables.layout import SOURCE, Choices, Layout
from ...tables.names import plain_name
from ...tables.table import Table

_USUAL_NAMES = {
    "id": "id,item id,series id,sequence id,seq id,sample id,case id,instance id,item,series,"
    "instance,name,file,filename,path,accession",
    "time": "time,timestamp,time step,timestep,step,t,frame,date,datetime",
    "label": "label,class,target,class label,category",
    "group": "group,subject,subject id,participant,patient",
}


@declared("UsualNames")
class UsualNames(Declared):
    """Format 1 saved only the value columns, and found the others by name at each reading."""

    def complete_layout(self, partial: Layout, table: Table, chosen: Choices) -> Layout:
        taken = set(map(plain_name, [*partial.values, *partial.ids, *partial.time, *chosen.names]))
        bare = {
            plain_name(name.partition("(")[0].partition("[")[0]): name
            for name in reversed(table.names)
            if plain_name(name) not in taken
        }
        usual = {
            role: [bare[name] for name in names.split(",") if name in bare][:1]
            for role, names in _USUAL_NAMES.items()
        }
        time = list(chosen.time or ()) or partial.time or usual["time"]
        ids = list(chosen.ids or ()) or partial.ids or usual["id"]
        if time and not ids:
            ids = usual["group"]
        if not ids and table.names[0] == "":
            ids = [""]
        if time and not ids and SOURCE not in table.names:
            cause = "no column tells the items apart; name it with "
            raise InputError(cause, Setting("id_column"), ".")
        long = (ids and Column(table, table.find(ids[0])).repeats) or time or SOURCE in table.names
        symbolic = len(partial.values) == 1 and table.kind(table.find(partial.values[0])) == "text"
        return replace(
            partial,
            form="long" if long else "sequence" if symbolic else "wide",
            ids=ids,
            time=time,
            label=next(iter(usual["label"]), None),
            group=next(iter(usual["group"]), None),
            symbolic=symbolic,
            completer=None,
        )


@declared("ProfileOdds")
class ProfileOdds(Encoder):
    """Log-odds against many frozen profiles.

    They are standardised over the training items, and then over each item's own row, which takes
    out what its length and composition do to all of them alike.
    """

    profiles: list[GenerativeModel]

    mean_: Finite = learned("profiles")
    scale_: Positives = learned("profiles")

    def _check_state(self) -> None:
        require_match(len(self.mean_) == len(self.profiles), "it lacks a profile or a mean")

    def _learn(self, items: Items, y: object) -> None:
        raise TypeError("ProfileOdds only serves saved models; fit a ProfileLibrary in its place.")

    def _names(self) -> list[str]:
        return [f"odds[{index}]" for index in range(len(self.profiles))]

    def _vectors(self, items: Items, out: Any) -> Array:
        output = items.output(len(self.profiles), out=out)
        return items.rows(self._log_odds, ChunkSize(1 << 16, group=LANES), "log-odds", output)

    def _log_odds(self, chunk: Items) -> Array:
        chunk = Symbols.of(chunk)
        odds = np.stack([Scorer.of(profile).log_likelihoods(chunk) for profile in self.profiles], 1)
        odds = (odds - self.mean_) / self.scale_
        odds -= odds.mean(axis=1, keepdims=True)
        return odds / np.maximum(odds.std(axis=1, keepdims=True), 1e-6)
