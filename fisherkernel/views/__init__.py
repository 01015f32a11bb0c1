"""Transformers from items to items, for use ahead of a model in a Pipeline."""

from .rows import RowTransformer

__all__ = ["RowTransformer"]
