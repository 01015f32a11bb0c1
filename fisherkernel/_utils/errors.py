"""Errors and warnings that name settings, so that each interface can spell those in its own way."""

from collections.abc import Callable
from dataclasses import dataclass
from string import Formatter


@dataclass(frozen=True)
class Setting:
    """A Python argument that a message names, with the value to give it if there is one."""

    name: str
    value: object = None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value!r}"


Part = str | Setting


class _Structured(Exception):
    """Its message is its parts, end to end."""

    def __init__(self, *parts: Part) -> None:
        super().__init__(*parts)
        self.parts = parts

    def __str__(self) -> str:
        return "".join(map(str, self.parts))


class InputError(_Structured, ValueError):
    """A fault in what the user gave."""


class InputWarning(_Structured, UserWarning):
    """Something in what the user gave that may not be meant."""


def message_parts(error: BaseException) -> tuple[Part, ...]:
    """The parts of any error's message, to build another message from."""
    return error.parts if isinstance(error, _Structured) else (str(error),)


def spelled(error: BaseException, spell: Callable[[Setting], str]) -> str:
    """The message, with each setting as `spell` writes it."""
    return "".join(part if isinstance(part, str) else spell(part) for part in message_parts(error))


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
