"""Compares a value with what a suite wants it to be: a number, a glob or bounds."""

import contextlib
import math

from harness.core.keys import Scalar, Table
from harness.core.text import matches


class Bounds(Table, frozen=True):
    min: int | float | None = None
    max: int | float | None = None

    def __post_init__(self) -> None:
        if self.min is None and self.max is None:
            raise ValueError("give it `min`, `max` or both")


Wanted = Scalar | Bounds  # text is a glob


def is_as_wanted(value: object, wanted: Wanted) -> bool:
    if value is None:
        return False
    if isinstance(wanted, str):
        return matches(str(value), [wanted])
    if isinstance(wanted, bool):
        return str(value).lower() in (str(wanted).lower(), str(int(wanted)))
    number = _as_number(value)
    if isinstance(wanted, Bounds):
        return (wanted.min is None or number >= wanted.min) and (wanted.max is None or number <= wanted.max)
    if isinstance(wanted, int):
        return number == wanted
    return math.isclose(number, wanted)


def described(wanted: Wanted) -> str:
    if not isinstance(wanted, Bounds):
        return repr(wanted)
    if wanted.min is None:
        return f"at most {wanted.max}"
    if wanted.max is None:
        return f"at least {wanted.min}"
    return f"{wanted.min} to {wanted.max}"


def _as_number(value: object) -> float:
    """The value as a number, since tools print arguments as text. If it is none, NaN, which no bound admits."""
    if isinstance(value, int | float):
        return value
    with contextlib.suppress(ValueError):
        return int(str(value), 0)  # first, since a float would round a large address
    with contextlib.suppress(ValueError):
        return float(str(value))
    return math.nan
