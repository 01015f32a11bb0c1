"""Errors and warnings that name settings, so that each interface can spell those in its own way."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from string import Formatter
from typing import Any


@dataclass(frozen=True)
class Setting:
    """A Python argument that a message names, with the value to give it if there is one."""

    name: str
    value: object = None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value!r}"


# Settings that are to be given together stand in one tuple.
Part = str | Setting | tuple[Setting, ...]
# Arguments of `io.read` that may get past an error.
Way = dict[str, Any]


class _Structured(Exception):
    """Its message is its parts, end to end. `ways` are for `tables.advice` to try."""

    def __init__(self, *parts: Part, ways: Iterable[Way] = ()) -> None:
        super().__init__(*parts)
        self.parts, self.ways = parts, list(ways)

    def __str__(self) -> str:
        return spelled(self, str, ", ")

    def extend(self, *parts: Part) -> None:
        self.args = self.parts = (*self.parts, *parts)


class InputError(_Structured, ValueError):
    """A fault in what the user gave."""


class InputWarning(_Structured, UserWarning):
    """Something in what the user gave that may not be meant."""


def message_parts(error: BaseException) -> tuple[Part, ...]:
    """The parts of any error's message, to build another message from."""
    return error.parts if isinstance(error, _Structured) else (str(error),)


def ways_of(error: BaseException) -> list[Way]:
    return error.ways if isinstance(error, _Structured) else []


def spelled(error: BaseException, spell: Callable[[Setting], str], between: str = " ") -> str:
    """The message, with each setting as `spell` writes it."""

    def text(part: Part) -> str:
        if isinstance(part, tuple):
            return between.join(map(spell, part))
        return part if isinstance(part, str) else spell(part)

    return "".join(map(text, message_parts(error)))


def input_error(cause: str, advice: str, **values: object) -> InputError:
    """`cause`, and then `advice` with a `Setting` for each `{name}` or `{name=value}` in it.

    What comes from the data may hold braces, so it goes in `cause` or is a setting's value.
    """
    parts: list[Part] = [cause, " "]
    for text, field, _, _ in Formatter().parse(advice):
        parts.append(text)
        if field:
            name, _, value = field.partition("=")
            parts.append(Setting(name, value or values.get(name)))
    return InputError(*parts)
