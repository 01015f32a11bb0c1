"""Several Fisher kernels added up, as one transformer."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, replace
from functools import partial
from itertools import compress, pairwise
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import DTypeLike
from sklearn import config_context, get_config

from .._utils.declared import declared, learned, require_match
from .._utils.errors import InputError, Setting
from .._utils.outputs import GRAM
from .._utils.rules import Count, Finite, Fraction, NonNegatives
from .._utils.threads import ordered_map
from .._utils.types import Array, ItemsLike, Labels, Out, Seed, as_generator
from ..data.alphabet import Alphabet
from ..data.batch import running_total
from ..data.collection import Items, concatenate, numbered
from ..data.numeric import require_channels
from ..encoders.base import Encoder
from ..encoders.kernel import gram_blocks
from ..kinds import KindName
from ..kinds.base import Purpose, Request, Strands, Supervision, kind_named
from ..kinds.members import Member, behind_shared_views
from ..models.fitting import allowing_nan, seeded
from ..validation import InputKind, InputSpec, check_input, settled_on
from .gaps import discount, known_fractions

# The most features, over all members, that are held at once for new items.
_BLOCK_VALUES = 1 << 24


@declared("FisherEnsemble")
class FisherEnsemble(Encoder):
    """Weighted sum of Fisher kernels and other encoders, as features or as a Gram matrix.

    This is the feature extraction of `FisherClassifier` as a transformer, to put before an
    estimator of your choice. The default members are mostly Fisher vectors of small hidden Markov
    models or Gaussian mixture models. Depending on the kind of item, there are also summary
    statistics, hashed k-mer counts and the length. For proteins, local alignment scores have about
    half the weight.

    Each member's features are centred and scaled so that its kernel's diagonal averages its weight
    over the training items. The weights add up to 1.

    Parameters
    ----------
    members : list of transformers or None, default=None
        Each is an encoder, such as `FisherVector`, or a Pipeline of `fisherkernel.views` that ends
        in one. None chooses them by `kind`.
    time_axis : {"auto", "first", "last"}, default="auto"
        Whether a series is (steps, channels), "first", or (channels, steps), "last", as in aeon and
        sktime. "auto" is "first", but raises an error if the data looks transposed.
    n_jobs : int or None, default=None
        The number of threads; -1 uses all cores. None is one thread, or the setting of the
        estimator that holds this one.
    verbose : bool, default=False
        Whether to show progress bars.
    output : {"features", "gram"}, default="features"
        What `transform` gives: the members' features side by side, or the kernel against the
        training items, for `SVC(kernel="precomputed")`.
    kind : str, default="auto"
        What an item is: "series", "symbols" (DNA, text or tokens), "protein", "images",
        "descriptors" (a set of vectors), "sound" (a file) or "episodes". "auto" detects it, but
        takes descriptor sets and grey pictures in 2-D arrays for series.
    n_members : int or None, default=None
        The most members in the default ensemble; fewer is faster. None is 100 for series and
        sounds, 38 for symbols, 32 for proteins, 5 for descriptors and 2 for images, and for
        episodes those of their parts together.
    max_features : int or None, default=None
        Stop before the first member that would take the number of features past this, but keep at
        least one. None sets no limit.
    allow_nan : bool, default=False
        Whether NaN in a series is a missing value, which is marginalised, and not an error.
    strands : {"auto", "both", "one"}, default="auto"
        For DNA. "both" gives a sequence and its reverse complement the same features, and "one"
        reads it as written. With "auto", k-mers and motifs read both, and the other members one.
    random_state : int, Generator, RandomState or None, default=None
        Seeds the choice and the training of the members. Pass an int for repeatable results.

    Attributes
    ----------
    kind_ : str or None
        The kind of item; None if `members` were given.
    members_ : list of Member
        The fitted members. Each has `views`, an `encoder` and a `weight`.
    vectors_ : ndarray of shape (n_items, n_features)
        The training items' features, which are kept only for `output="gram"`.

    References
    ----------
    Jaakkola and Haussler (1998), "Exploiting generative models in discriminative classifiers".

    Examples
    --------
    >>> from fisherkernel import HMM, FisherEnsemble, FisherVector
    >>> reads = ["ACGTTGCA", "GGGTAC", "TTACG"]
    >>> FisherEnsemble(output="gram", random_state=0).fit_transform(reads).shape
    (3, 3)
    >>> members = [FisherVector(HMM(1)), FisherVector(HMM(2))]
    >>> FisherEnsemble(members, random_state=0).fit_transform(reads).shape
    (3, 18)
    """

    purpose: ClassVar[Purpose] = "prediction"

    members: Any = None
    _: KW_ONLY
    output: Literal["features", "gram"] = "features"
    kind: KindName = "auto"
    n_members: Count | None = None
    max_features: Count | None = None
    allow_nan: bool = False
    strands: Strands = "auto"
    random_state: Seed = None

    kind_: KindName | None = learned()
    n_channels_: Count | None = learned(default=None)
    alphabet_: Alphabet | None = learned(default=None)
    # How much of a typical training item is known, where steps can be masked or missing.
    known_: Fraction | None = learned(default=None)
    members_: list[Member] = learned()
    bounds_: Array = learned()
    mean_: Finite = learned("P")
    scale_: NonNegatives = learned("P")
    vectors_: Finite = learned("items", "P", optional=True)

    def fit(self, X: ItemsLike, y: Labels = None, *, unlabeled: ItemsLike | None = None) -> Self:
        """Train the members.

        Parameters
        ----------
        X : collection of items
        y : array of shape (n,), optional
            Labels, for members that use them.
        unlabeled : collection of items, optional
            More items to train on. Members then get no labels.

        Returns
        -------
        self
        """
        self.fit_features(X, y, unlabeled=unlabeled)
        return self

    def fit_transform(
        self,
        X: ItemsLike,
        y: Labels = None,
        *,
        unlabeled: ItemsLike | None = None,
        out: Out = None,
    ) -> Array:
        """Train the members, and give the features or the Gram matrix of `X`.

        Parameters
        ----------
        X, y, unlabeled
            As in `fit`.
        out : ndarray or path, optional
            As in `transform`.

        Returns
        -------
        ndarray of shape (n, P) or (n, n)
        """
        with self._fitting(X, y) as checked:
            items = checked.items
            if self.output == "gram":
                gram = items.output(len(items), out=out, advice=GRAM)
                return gram.fill(gram_blocks(self._train(items, y, unlabeled, items.result_dtype)))
            features = self._train(items, y, unlabeled, items.result_dtype)
            return features if out is None else self._vectors(items, out)

    def fit_features(
        self,
        X: ItemsLike,
        y: Labels,
        *,
        unlabeled: ItemsLike | None = None,
        dtype: DTypeLike | None = None,
        supervision: Supervision | None = None,
    ) -> Array:
        """Train the members, and give the features of `X` whatever `output` is.

        Parameters
        ----------
        X, y, unlabeled
            As in `fit`.
        dtype : numpy dtype, optional
        supervision : Supervision, optional
            A predictor's targets and groups, from which more members are built.

        Returns
        -------
        ndarray of shape (n, P)
        """
        with self._fitting(X, y) as checked:
            dtype = dtype or checked.items.result_dtype
            return self._train(checked.items, y, unlabeled, dtype, supervision)

    def keep_members(self, kept: list[bool], features: Array) -> Array:
        """Drop the other members.

        Parameters
        ----------
        kept : list of bool
            For each member.
        features : ndarray of shape (n, P)
            It is overwritten.

        Returns
        -------
        ndarray
            The features of the members that are left.
        """
        sizes, spans = np.diff(self.bounds_), list(compress(self.columns, kept))
        is_kept = np.repeat(kept, sizes)
        self.members_ = list(compress(self.members_, kept))
        self.bounds_ = running_total(sizes[kept])
        self.mean_, self.scale_ = self.mean_[is_kept], self.scale_[is_kept]
        for before, after in zip(spans, self.columns, strict=True):
            if before != after:
                features[:, after] = features[:, before]
        return features[:, : len(self.mean_)]

    def reweigh(self, gains: Array) -> Array:
        """Multiply each feature's part of the kernel by a factor.

        Parameters
        ----------
        gains : ndarray of shape (P,)

        Returns
        -------
        ndarray of shape (P,)
            The factor by which each feature has changed.
        """
        self.scale_ = self.scale_ * np.sqrt(gains)
        return np.sqrt(gains)

    def project(self, X: ItemsLike, coef: Array, unknown: Array | float = 0.0) -> Array:
        """Multiply the features by a matrix, without holding them all.

        Parameters
        ----------
        X : collection of items
        coef : ndarray of shape (outputs, P)
        unknown : ndarray of shape (outputs,), optional
            Added in proportion to how much of an item is masked or missing.

        Returns
        -------
        ndarray of shape (n, outputs)
        """

        def multiplied(features: Array, columns: slice) -> Array:
            return features @ coef[:, columns].T

        with self._applying(X) as items:
            products = np.empty((len(items), len(coef)))
            for rows, parts, fractions in self._by_member(items, multiplied):
                products[rows] = sum(parts) + np.outer(1 - fractions, unknown)
        return products

    @property
    def columns(self) -> list[slice]:
        """Where each member's features are."""
        return [slice(*ends) for ends in pairwise(self.bounds_.tolist())]

    @property
    def uses_labels(self) -> bool:
        return any(member.uses_labels for member in self.members_)

    @property
    def mixes_channels(self) -> bool:  # type: ignore[override]
        return any(member.mixes_channels for member in self.members_)

    def column_layout(self) -> tuple[Array, Array]:
        layouts = map(Member.column_layout, self.members_, np.diff(self.bounds_))
        blocks, states = zip(*layouts, strict=True)
        return np.concatenate(blocks, dtype=object), np.concatenate(states)

    def column_channels(self) -> Array:
        return np.hstack(list(map(Member.column_channels, self.members_, np.diff(self.bounds_))))

    def step_contributions(self, item: Items, weights: Array) -> Array:
        parts = weights * self._vectors(item, np.empty((1, len(weights))))[0]
        item = self._pack(item)
        weights = weights * self.scale_ * self._known(item)
        total, *others = (
            member.steps(item, weights[columns], parts[columns].sum())
            for member, columns in zip(self.members_, self.columns, strict=True)
        )
        for steps in others:
            # Steps that are not those of the first member cannot be placed, and are spread evenly.
            total = total + (steps if len(steps) == len(total) else steps.sum() / len(total))
        return total

    def channel_contributions(self, item: Items, weights: Array) -> Array:
        item = self._pack(item)
        weights = weights * self.scale_ * self._known(item)
        pairs = zip(self.members_, self.columns, strict=True)
        parts = [member.channel_contributions(item, weights[span]) for member, span in pairs]
        channels, amounts = map(np.concatenate, zip(*parts, strict=True))
        placed = channels >= 0
        return np.bincount(channels[placed], amounts[placed])

    @property
    def input_kind(self) -> InputKind:
        return super().input_kind if self.kind == "auto" else kind_named(self.kind)

    @property
    def input_spec(self) -> InputSpec:
        spec = super().input_spec
        return replace(spec, kind=kind_named(self.kind)) if self.members is None else spec

    def _keep_spec(self, spec: InputSpec) -> None:
        super()._keep_spec(spec)
        self.kind_ = spec.kind.name if self.members is None else None

    def _check_state(self) -> None:
        whole = len(self.bounds_) == len(self.members_) + 1 and self.bounds_[0] == 0
        fits = whole and len(self.column_layout()[0]) == len(self.mean_)
        require_match(fits, "the members do not give one feature for each of mean_")

    def _names(self) -> list[str]:
        if self.output == "gram":
            return [f"item{index}" for index in range(len(self.vectors_))]
        return [
            f"member{index}/{name}"
            for index, member in enumerate(self.members_)
            for name in member.encoder.get_feature_names_out()
        ]

    def _features(self, items: Items, out: Out) -> Array:
        if self.output != "gram":
            return self._vectors(items, out)
        output = items.output(len(self.vectors_), out=out, advice=GRAM)
        return output.fill((rows, block @ self.vectors_.T) for rows, block in self._blocks(items))

    def _vectors(self, items: Items, out: Out) -> Array:
        output = items.output(len(self.mean_), out=out)
        if items.distributed:
            return items.by_part(self.encode, output)
        return output.fill(self._blocks(items))

    def _blocks(self, items: Items) -> Iterator[tuple[slice, Array]]:
        for rows, parts, _ in self._by_member(items, lambda features, _: features):
            features = np.empty((rows.stop - rows.start, len(self.mean_)))
            for part, columns in zip(parts, self.columns, strict=True):
                features[:, columns] = part
            yield rows, features

    def _by_member(
        self, items: Items, finish: Callable[[Array, slice], Array]
    ) -> Iterator[tuple[slice, Iterator[Array], Array]]:
        """Some rows at a time: each member's `finish(features, columns)`, and what is known."""
        require_channels(items.local("A Gram matrix of an ensemble"), self.n_channels_)

        def parts(block: Items, indices: Array, fractions: Array) -> Iterator[Array]:
            gappy = fractions.min() < 1

            def encode(member: Member, viewed: Items, columns: slice) -> Array:
                features = member.transform(viewed) - self.mean_[columns]
                if gappy:
                    discount(features, self.mean_[columns], fractions)
                features *= self.scale_[columns]
                return finish(features, columns)

            with numbered(indices):
                viewed = behind_shared_views(self.members_, block, fitting=False)
                yield from _each(encode, self.members_, viewed, self.columns)

        most_items, first = max(_BLOCK_VALUES // len(self.mean_), 64), 0
        for block in kind_named(self.kind_).blocks(items, most_items):
            indices = np.arange(first, first + len(block))
            with numbered(indices):
                block = self._pack(block)
                fractions = self._known(block)
            yield slice(first, first + len(block)), parts(block, indices, fractions), fractions
            first += len(block)

    def _known(self, items: Items) -> Array:
        if not self.known_:
            return np.ones(len(items))
        return np.minimum(known_fractions(items, self.alphabet_) / self.known_, 1)

    def _pack(self, items: Items) -> Items:
        return kind_named(self.kind_).pack(items, self.n_channels_, self.allow_nan)

    def _train(
        self,
        items: Items,
        y: Labels,
        unlabeled: ItemsLike | None,
        dtype: DTypeLike,
        supervision: Supervision | None = None,
    ) -> Array:
        n_items = len(items.local("FisherEnsemble"))
        if unlabeled is not None:
            items = concatenate(items, check_input(unlabeled, self._fitted_spec()).items)
            self._keep_spec(settled_on(items, self.input_spec))
        items, members = self._new_members(items, y, supervision)
        fractions = self._known(items)[:n_items]

        def train(member: Member, items: Items) -> tuple[Array, Array, float]:
            features = member.fit_transform(items, y if unlabeled is None else None)[:n_items]
            mean = features.mean(axis=0, dtype=np.float64)
            features = np.subtract(features, mean, out=np.empty(features.shape, dtype))
            features = discount(features, mean, fractions)
            variance = np.einsum("ij,ij->", features, features, dtype=np.float64) / n_items
            # A member that tells no items apart holds only rounding.
            scale = np.sqrt(member.weight / variance) if variance > 1e-20 * (mean @ mean) else 0.0
            return features, mean, scale

        trained: list[tuple[Array, Array, float]] = []
        n_features = 0
        for result in _each(train, members, behind_shared_views(members, items, fitting=True)):
            n_features += len(result[1])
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
        for columns in self.columns:
            features[:, columns] = trained.pop(0)[0]
            features[:, columns] *= self.scale_[columns.start].astype(features.dtype)
        if self.output == "gram":
            self.vectors_ = features
        return features

    def _new_members(
        self, items: Items, y: Labels, supervision: Supervision | None
    ) -> tuple[Items, list[Member]]:
        """The packed items, and the unfitted members for them."""
        kind, rng = kind_named(self.kind_), as_generator(self.random_state)
        seed = int(rng.integers(2**31))
        if self.members is not None:
            self._check_strands()
            members = self._given_members(items, rng)
            return self._pack(items), members
        if self.allow_nan and not kind.takes_nan:
            problem = f" applies to series, but the kind is {self.kind_!r}."
            raise InputError(Setting("allow_nan"), problem)
        items = kind.held(items)
        self.n_channels_ = kind.n_channels(items)
        items = self._pack(items)
        self.alphabet_ = kind.alphabet(items)
        self._check_strands()
        # In an episode, what was not measured is evidence.
        has_gaps = self.alphabet_ or (self.allow_nan and not kind.reads_episodes)
        if has_gaps and self.purpose == "prediction":
            self.known_ = float(np.median(known_fractions(items, self.alphabet_)))
        count = self.n_members or kind.n_members
        settings = self.purpose, count, self.allow_nan, self.strands
        request = Request(items, y, *settings, seed, rng, supervision)
        # A kind may add summaries to its default number, but not to a number that was asked for.
        return items, kind.members(request)[: self.n_members]

    def _given_members(self, items: Items, rng: np.random.Generator) -> list[Member]:
        if self.kind != "auto" or self.n_members is not None:
            raise ValueError("kind and n_members shape a default ensemble, not given members.")
        if not len(self.members):
            raise ValueError("members is empty.")
        return [self._given_member(member, rng) for member in self.members]

    def _given_member(self, given: Any, rng: np.random.Generator) -> Member:
        if isinstance(given, Member):
            # A predictor has put it beside a user's model.
            return replace(copy.deepcopy(given), encoder=seeded(given.encoder, rng))
        transformer = seeded(given, rng)
        return Member.of(allowing_nan(transformer) if self.allow_nan else transformer)

    def _check_strands(self) -> None:
        if self.strands != "auto" and not (self.alphabet_ and self.alphabet_.name == "dna"):
            raise InputError(
                Setting("strands", self.strands),
                " shapes the default ensemble for DNA. Ahead of an encoder of your own, "
                "views.BothStrands() does the same.",
            )


def _each(function: Callable[..., Any], *arguments: list[Any]) -> Iterator[Any]:
    """As `map`, for each member on threads, and with arrays for output."""
    tasks = list(zip(*arguments, strict=True))
    return ordered_map(partial(_with_arrays, function), tasks, "members", eager=True)


def _with_arrays(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    if get_config()["transform_output"] == "default":
        return function(*arguments)
    with config_context(transform_output="default"):
        return function(*arguments)
