"""Annotations as rules that a setting or a saved value has to meet."""

from collections.abc import Callable, Collection
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import numpy as np

from .errors import InputError, Setting
from .types import Array


class Rule(NamedTuple):
    """`wanted` completes the sentence "x must be ..."."""

    wanted: str
    holds: Callable[[Any], Any]


def integer(least: int) -> Rule:
    return Rule(
        f"an integer of at least {least}",
        lambda v: isinstance(v, Integral) and not isinstance(v, bool) and int(v) >= least,
    )


def number(bounds: str, within: Callable[[Any], bool]) -> Rule:
    return Rule(f"a number {bounds}", lambda v: isinstance(v, Real) and within(v))


def floats(bounds: str, within: Callable[[Any], Array]) -> Rule:
    return Rule(
        f"an array of {bounds}",
        lambda v: (
            isinstance(v, np.ndarray | np.floating) and v.dtype.kind == "f" and within(v).all()
        ),
    )


def one_of(choices: Collection[str]) -> Rule:
    wanted = f"one of {', '.join(map(repr, choices))}"
    return Rule(wanted, lambda v: isinstance(v, str) and v in choices)


def several(each: Rule, fewest: int = 1) -> Rule:
    """One value, or a list or table of them."""

    def holds(value: object) -> bool:
        values = np.array(value, object).ravel()
        return len(values) >= fewest and all(map(each.holds, values))

    return Rule(f"{each.wanted}, or a list of such", holds)


Count = Annotated[int, integer(1)]
Counts = Annotated[Any, several(integer(1))]
Natural = Annotated[int, integer(0)]
Positive = Annotated[float, number("above 0", lambda v: 0 < v < np.inf)]
NonNegative = Annotated[float, number("of at least 0", lambda v: 0 <= v < np.inf)]
Fraction = Annotated[float, number("between 0 and 1", lambda v: 0 <= v <= 1)]
Finite = Annotated[Array, floats("finite numbers", np.isfinite)]
Positives = Annotated[Array, floats("numbers above 0", lambda v: (v > 0) & (v < np.inf))]
NonNegatives = Annotated[Array, floats("numbers from 0 up", lambda v: (v >= 0) & (v < np.inf))]
Logits = Annotated[Array, floats("numbers without NaN or +inf", lambda v: v < np.inf)]

_PLAIN = {
    Any: Rule("anything", lambda v: True),
    NoneType: Rule("None", lambda v: v is None),
    bool: Rule("True or False", lambda v: isinstance(v, Integral | np.bool_)),
    int: Rule("an integer", lambda v: isinstance(v, Integral)),
}


def rule_of(hint: Any) -> Rule:
    origin, parts = get_origin(hint) or hint, get_args(hint)
    if hasattr(origin, "__value__"):
        # An alias made by the `type` statement, as NDArray is from numpy 2.5 on.
        return rule_of(origin.__value__)
    if origin is Annotated:
        return parts[-1]
    if origin is Literal:
        return one_of(parts)
    if origin in (Union, UnionType):
        rules = list(map(rule_of, parts))
        return Rule(" or ".join(r.wanted for r in rules), lambda v: any(r.holds(v) for r in rules))
    if origin in (list, dict):
        each = rule_of(parts[-1])
        values = dict.values if origin is dict else iter
        wanted = f"a {origin.__name__} in which each is {each.wanted}"
        return Rule(wanted, lambda v: isinstance(v, origin) and all(map(each.holds, values(v))))
    return _PLAIN.get(hint) or Rule(f"a {origin.__name__}", lambda v: isinstance(v, origin))


def check(name: str, value: object, rule: Rule) -> None:
    if not rule.holds(value):
        raise InputError(Setting(name), f" must be {rule.wanted}, not {value!r:.80}.")
