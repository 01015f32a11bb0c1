"""A member of an ensemble: views of the items, then an encoder."""

from dataclasses import dataclass
from typing import Any

from sklearn.frozen import FrozenEstimator

from .._utils.types import Array
from ..data.collection import Items


@dataclass
class Member:
    """`weight` is its share of the ensemble's kernel."""

    views: list[Any]
    encoder: Any
    weight: float = 1.0

    @classmethod
    def of(cls, transformer: Any, weight: float = 1.0) -> "Member":
        """From an encoder, or from a Pipeline that ends in one."""
        steps = [step for _, step in getattr(transformer, "steps", [("", transformer)])]
        return cls(
            [step for step in steps[:-1] if step not in (None, "passthrough")], steps[-1], weight
        )

    def fit_transform(self, items: Items, y: Any) -> Array:
        for view in self.views:
            items = view.fit(items, y).transform(items)
        if isinstance(self.encoder, FrozenEstimator):
            return self.encoder.transform(items)
        return self.encoder.fit_transform(items, y)

    def viewed(self, items: Items) -> Items:
        for view in self.views:
            items = view.transform(items)
        return items

    def transform(self, items: Items) -> Array:
        return self.encoder.transform(self.viewed(items))
