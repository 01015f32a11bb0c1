"""Several Fisher kernels added up, as one transformer."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._utils.outputs import gram_output, release, vector_output
from .._utils.threads import ordered_map, workers
from .._utils.types import Array, Seed, as_generator, require_choice, require_integer
from ..data.batch import Packed
from ..data.collection import (
    Items,
    as_items,
    concatenate,
    load,
    numbered,
    refuse_matrix,
    result_dtype,
    select,
)
from ..data.frames import count_channels, pack_frames
from ..models.fitting import seeded
from .members import Member
from .recipes import proteins as protein_members
from .recipes import series as series_members
from .recipes import symbols as symbol_members
from .recipes.kinds import KINDS, detect_kind
from .recipes.sets import descriptor_members, picture_members

# The most features, over all members, that are held at once for new items.
_BLOCK_VALUES = 1 << 25


class FisherEnsemble(TransformerMixin, BaseEstimator):
    """The weighted sum of several Fisher kernels, as features or as a Gram matrix.

    Each member's features are centred and scaled so that its kernel's diagonal averages its
    weight over the training items. The weights add up to 1.

    Parameters
    ----------
    members : list of transformers, optional
        Each is an encoder, or a Pipeline of views that ends in one. By default they are chosen
        for the kind of item.
    output : {"features", "gram"}
        "gram" is the kernel against the training items, for `SVC(kernel="precomputed")`.
    kind : {"auto", "series", "symbols", "protein", "images", "descriptors"}
    n_members : int, optional
        The size of a default ensemble for sequences.
    max_features : int, optional
        Leave out the members that would take the total past this, but keep at least one.
    allow_nan : bool
        Have the default ensemble for series treat NaN as missing.
    random_state, n_jobs, verbose
        As in `FisherVector`.

    Attributes
    ----------
    kind_ : str or None
        None if `members` were given.
    members_ : list of Member
        Each has fitted `views` and an `encoder`.
    """

    def __init__(
        self,
        members: Any = None,
        *,
        output: str = "features",
        kind: str = "auto",
        n_members: int | None = None,
        max_features: int | None = None,
        allow_nan: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.members = members
        self.output = output
        self.kind = kind
        self.n_members = n_members
        self.max_features = max_features
        self.allow_nan = allow_nan
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, *, unlabeled: Any = None) -> Self:
        """Train the members on `X`, and on `unlabeled` items too if there are any."""
        self._fit(X, y, unlabeled)
        return self

    def fit_transform(self, X: Any, y: Any = None, *, unlabeled: Any = None) -> Array:
        if self.output != "gram":
            return self._fit(X, y, unlabeled)
        items = as_items(X, y)
        with gram_output((len(items), len(items)), result_dtype(items)) as gram:
            features = self._fit(items, y, unlabeled)
            return np.matmul(features, features.T, out=gram)

    def transform(self, X: Any, *, out: Any = None) -> Array:
        """Features or a Gram matrix, by `output`. `out` is as in `FisherVector.transform`."""
        if self.output != "gram":
            return self.encode(X, out=out)
        check_is_fitted(self)
        items = as_items(X)
        with gram_output((len(items), len(self.vectors_)), result_dtype(items), out) as gram:
            for rows, columns, features in self._scaled_parts(items):
                earlier = gram[rows] if columns.start else 0
                gram[rows] = earlier + features @ self.vectors_[:, columns].T
                release(gram)
        return gram

    def encode(self, X: Any, *, out: Any = None) -> Array:
        """The features, whatever `output` is."""
        check_is_fitted(self)
        items = as_items(X)
        with vector_output((len(items), len(self.mean_)), result_dtype(items), out) as vectors:
            for rows, columns, features in self._scaled_parts(items):
                vectors[rows, columns] = features
                release(vectors)
        return vectors

    def _scaled_parts(self, items: Items) -> Iterator[tuple[slice, slice, Array]]:
        for rows, columns, features in self._parts(items):
            yield rows, columns, (features - self.mean_[columns]) * self.scale_[columns]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        if self.output == "gram":
            return np.array([f"item{index}" for index in range(len(self.vectors_))], dtype=object)
        names = [member.encoder.get_feature_names_out() for member in self.members_]
        return np.concatenate([f"member{index}/" + own for index, own in enumerate(names)])

    def _fit(self, X: Any, y: Any, unlabeled: Any, dtype: Any = None) -> Array:
        require_choice("output", self.output, ("features", "gram"))
        require_choice("kind", self.kind, ("auto", *KINDS))
        for name in ("n_members", "max_features"):
            if getattr(self, name) is not None:
                require_integer(name, getattr(self, name), 1)
        items = as_items(X, y)
        n_items, dtype = len(items), dtype or result_dtype(items)
        self.kind_ = None
        if self.members is None:
            self.kind_ = detect_kind(items) if self.kind == "auto" else self.kind
        if self.kind_ == "series":
            self.n_channels_ = count_channels(items)
        if unlabeled is not None:
            items = concatenate(items, as_items(unlabeled))
        items = self._read(items)
        members = self._choose(items, y, as_generator(self.random_state))

        def train(member: Member) -> tuple[Array, Array, float]:
            features = member.fit_transform(items, y if unlabeled is None else None)[:n_items]
            mean = features.mean(axis=0, dtype=np.float64)
            features = np.subtract(features, mean, out=np.empty(features.shape, dtype))
            variance = np.einsum("ij,ij->", features, features, dtype=np.float64) / n_items
            # A member that tells no items apart holds only rounding.
            scale = np.sqrt(member.weight / variance) if variance > 1e-20 * (mean @ mean) else 0.0
            return features, mean, scale

        trained: list[tuple[Array, Array, float]] = []
        with workers(self.n_jobs, self.verbose):
            for result in ordered_map(train, members, "members"):
                n_features = sum(len(mean) for _, mean, _ in [*trained, result])
                if trained and n_features > (self.max_features or np.inf):
                    break
                trained.append(result)
        self.members_ = members[: len(trained)]
        return self._join(trained)

    def _join(self, trained: list[tuple[Array, Array, float]]) -> Array:
        sizes = [len(mean) for _, mean, _ in trained]
        self.bounds_ = np.cumsum([0, *sizes])
        self.mean_ = np.concatenate([mean for _, mean, _ in trained])
        total = sum(member.weight for member in self.members_)
        self.scale_ = np.repeat([scale for *_, scale in trained], sizes) / np.sqrt(total)
        # Column-major and emptying the list, so that memory is touched only as it is freed.
        features = np.empty((len(trained[0][0]), sum(sizes)), trained[0][0].dtype, order="F")
        for columns in self._columns():
            features[:, columns] = trained.pop(0)[0]
            features[:, columns] *= self.scale_[columns.start].astype(features.dtype)
        if self.output == "gram":
            self.vectors_ = features
        return features

    def _choose(self, items: Items, y: Any, rng: np.random.Generator) -> list[Member]:
        seed = int(rng.integers(2**31))
        if self.members is not None:
            if not len(self.members):
                raise ValueError("members is empty.")
            return [Member.of(seeded(member, rng)) for member in self.members]
        if self.kind_ == "series":
            size = self.n_members or series_members.N_MEMBERS
            return series_members.series_members(items.batch, size, self.allow_nan, rng)
        if self.kind_ == "protein":
            size = self.n_members or protein_members.N_MEMBERS
            return protein_members.protein_members(items, y, size, rng)
        if self.kind_ == "images":
            return picture_members(items, seed)
        if self.kind_ == "descriptors":
            return descriptor_members(items, seed)
        return symbol_members.symbol_members(items, self.n_members or symbol_members.N_MEMBERS, rng)

    def _read(self, items: Items) -> Items:
        """Check and pack series once, for all the members."""
        if self.kind_ != "series":
            return load(items) if self.kind_ in ("symbols", "protein") else items
        self._check_collection(items)
        batch = pack_frames(load(items), self.n_channels_, allow_nan=self.allow_nan)
        batch.refuse_empty()
        return Packed(batch)

    def _check_collection(self, items: Items) -> None:
        if self.kind_ == "series" and self.n_channels_ > 1:
            refuse_matrix(items, f"the ensemble has {self.n_channels_} channels")

    def _columns(self) -> list[slice]:
        return list(map(slice, self.bounds_[:-1].tolist(), self.bounds_[1:].tolist()))

    def _parts(self, items: Items) -> Iterator[tuple[slice, slice, Array]]:
        """Rows, columns and the uncentred features there: a member and some items at a time."""
        self._check_collection(items)
        step = max(_BLOCK_VALUES // len(self.mean_), 64)
        for first in range(0, len(items), step):
            indices = np.arange(first, min(first + step, len(items)))
            with workers(self.n_jobs, self.verbose), numbered(indices):
                block = self._read(select(items, indices))
                parts = list(ordered_map(partial(_encode, block), self.members_, "members"))
            for columns, features in zip(self._columns(), parts, strict=True):
                yield slice(first, first + len(indices)), columns, features


def _encode(items: Items, member: Member) -> Array:
    return member.transform(items)
