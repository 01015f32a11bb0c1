"""Classes that declare their settings and what they learn, as annotated fields.

One declaration gives the constructor, the checks at `fit`, what a saved file holds, and the checks
when it is opened. Renaming a tag or a field needs a migration in `io.saving.migrations`.
"""

from collections.abc import Callable
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from typing import Any, ClassVar, NamedTuple, TypeVar, dataclass_transform

import numpy as np

from .rules import Rule, check, rule_of


class Field(NamedTuple):
    rule: Rule
    learned: bool
    optional: bool = False
    shape: tuple[str | int, ...] = ()


class Declared:
    """The base of every class of ours that can be saved."""

    declared_fields: ClassVar[dict[str, Field]] = {}
    # The names of those that a fitted object must have.
    fitted_fields: ClassVar[frozenset[str]] = frozenset()

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        """scikit-learn would read the constructor's signature anew for every clone."""
        return super()._get_param_names()  # type: ignore[misc]

    def _check_state(self) -> None:
        """Refuse fields that are each valid, but do not belong together."""


TAGS: dict[str, type[Declared]] = {}
Class = TypeVar("Class", bound=type[Declared])


def shaped(*shape: str | int) -> Any:
    """An array field. Within one object, a name stands for one length, or for an integer field."""
    return field(metadata={"shape": shape})


def learned(*shape: str | int, optional: bool = False, default: Any = MISSING) -> Any:
    """A field that `fit` sets. A fitted object has all but the optional ones."""
    metadata = {"shape": shape, "optional": optional or default is not MISSING}
    return field(default=default, init=False, repr=False, compare=False, metadata=metadata)


@dataclass_transform(eq_default=False)
def declared(tag: str | None = None) -> Callable[[Class], Class]:
    """Make a dataclass. With a tag, saved files may hold it."""

    def declare(cls: Class) -> Class:
        # Estimators have scikit-learn's repr.
        made: Any = dataclass(eq=False, repr=not hasattr(cls, "get_params"))(cls)
        cls.declared_fields = {
            f.name: Field(rule_of(f.type), not f.init, **f.metadata) for f in fields(made)
        }
        needed = (n for n, f in cls.declared_fields.items() if f.learned and not f.optional)
        cls.fitted_fields = frozenset(needed)
        if tag:
            TAGS[tag] = cls
        return cls

    return declare


def check_settings(instance: Declared) -> None:
    for name, declaration in instance.declared_fields.items():
        if not declaration.learned:
            check(name, getattr(instance, name), declaration.rule)


def is_fitted(instance: Declared) -> bool:
    return vars(instance).keys() >= instance.fitted_fields


def check_state(instance: Declared) -> None:
    """Check the types, ranges and shapes of an object that was read from a file."""
    state = vars(instance)
    present = {name: f for name, f in instance.declared_fields.items() if name in state}
    if not is_fitted(instance):
        if any(declaration.learned for declaration in present.values()):
            raise ValueError("some of what it learned is missing.")
        return
    lengths: dict[str, int] = {}
    for name, (rule, _, _, shape) in present.items():
        check(name, state[name], rule)
        if shape and state[name] is not None:
            actual = np.shape(state[name]) or (state[name],)
            pairs = zip(shape, actual, strict=False)
            expected = [lengths.setdefault(s, n) if isinstance(s, str) else s for s, n in pairs]
            fits = len(actual) == len(shape) and list(actual) == expected
            require_match(fits, f"{name} has the wrong shape, {actual}")
    instance._check_state()  # noqa: SLF001


def require_match(holds: object, problem: str) -> None:
    if not holds:
        raise ValueError(f"{problem}.")
