"""Annotations as rules, however this Python and this numpy spell them."""

import sys
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

from fisherkernel._utils.rules import Count, rule_of

ARRAY = np.zeros(2)


@pytest.mark.parametrize(
    ("hint", "valid", "invalid"),
    [
        (NDArray, ARRAY, [0.0]),
        (NDArray[Any], ARRAY, [0.0]),
        (NDArray[Any] | None, None, [0.0]),
        (NDArray[Any] | None, ARRAY, 0),
        (list[NDArray[np.float64]], [ARRAY], [[0.0]]),
        (dict[str, NDArray[Any]], {"a": ARRAY}, {"a": 0}),
    ],
)
def test_numpys_alias_means_an_array(hint, valid, invalid):
    """From numpy 2.5 on, NDArray is made by the `type` statement."""
    rule = rule_of(hint)
    assert rule.holds(valid)
    assert not rule.holds(invalid)
    assert "ndarray" in rule.wanted


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the type statement is new in 3.12")
def test_an_alias_of_an_alias_keeps_its_rule():
    from typing import TypeAliasType

    rule = rule_of(TypeAliasType("Sizes", list[TypeAliasType("Size", Count)]))
    assert rule.holds([1, 2])
    assert not rule.holds([1, 0])
