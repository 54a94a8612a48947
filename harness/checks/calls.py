"""What checks must know about HIP's and HSA's calls, however a tool has recorded them."""

import re

from harness.checks.fields import named_arguments
from harness.traces.record import Record

# These return the value that they read, and not a status code.
RETURNS_A_VALUE = re.compile(r"hsa_(?:amd_)?signal_(?:load|wait|exchange|cas)|hsa_queue_(?:load|cas|add)_")
SUCCESS = ("0", "hipSuccess")

_DIRECTIONS = ("HostToHost", "HostToDevice", "DeviceToHost", "DeviceToDevice", "Default")  # hipMemcpyKind


def arguments_of(call: Record) -> dict[str, str]:
    """A call's arguments by name, as text. Empty if its format has none, or does not name them."""
    if call.arguments is not None:
        return named_arguments(call.arguments)
    return {name: value for name, value in (call.fields or {}).items() if isinstance(value, str)}


def whole_number(value: object) -> int | None:
    """A size, address or handle as a number, whether it was written as `16`, `0x10` or `{handle=16}`. Else None."""
    if isinstance(value, int):
        return value
    text = str(value).strip("{}").removeprefix("handle=")
    if text in ("NULL", "(null)", "(nil)", "nullptr", "<null>"):
        return 0
    try:
        return int(text, 16 if text.startswith("0x") else 10)
    except ValueError:
        return None


def direction_of_copy(kind: str) -> str:
    """The argument `kind` of a HIP copy as a word, such as `HostToDevice`. Some tools print its number."""
    number = whole_number(kind)
    if number is not None and 0 <= number < len(_DIRECTIONS):
        return _DIRECTIONS[number]
    return kind.removeprefix("hipMemcpy")
