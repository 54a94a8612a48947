"""What checks must know about HIP's and HSA's calls, however a tool has recorded them."""

import re

from harness.checks.fields import named_arguments
from harness.traces.record import Kind, Record

# These return the value that they read, and not a status code.
RETURNS_A_VALUE = re.compile(r"hsa_(?:amd_)?signal_(?:load|wait|exchange|cas)|hsa_queue_(?:load|cas|add)_")
SUCCESS = ("0", "hipSuccess")

_NO_FAILURES = (*SUCCESS, "hipErrorNotReady")  # a query answers so while work is pending
_NUMBER_OF_NOT_READY = "600"
_SUCCESS_FOR_NOT_READY = {"hipErrorNotReady": "hipSuccess", _NUMBER_OF_NOT_READY: "0"}
_QUERIES = ("hipEventQuery", "hipStreamQuery")
_HSA_BREAK = "1"  # with which a callback ends an iteration
_HAS_NO_STATUS_OF_ITS_OWN = re.compile(
    r"hip(?:Ext)?(?:Get|PeekAt)LastError|hipGetError|hipApiName|hipKernelNameRef|hipCreateChannelDesc"
    r"|hipGetStreamDeviceId|__hip(?:Unr|R)egister"
)
_DIRECTIONS = ("HostToHost", "HostToDevice", "DeviceToHost", "DeviceToDevice", "Default")  # hipMemcpyKind


def arguments_of(call: Record) -> dict[str, str]:
    """A call's arguments by name, as text. Empty if its format has none, or does not name them."""
    if call.arguments is not None:
        return named_arguments(call.arguments)
    return {name: value for name, value in (call.fields or {}).items() if isinstance(value, str)}


def tells_status(call: Record) -> bool:
    """Whether the record says how its own call went."""
    if call.result in (None, "void"):
        return False
    return not RETURNS_A_VALUE.match(call.name) and not _HAS_NO_STATUS_OF_ITS_OWN.match(call.name)


def has_failed(call: Record) -> bool:
    if call.result in _NO_FAILURES or not tells_status(call):
        return False
    return call.result != (_NUMBER_OF_NOT_READY if call.kind is Kind.HIP else _HSA_BREAK)


def result_without_timing(name: str, result: str | None) -> str | None:
    """A call's result, with success in place of "not ready" for a query, since timing decides between the two."""
    if name.startswith(_QUERIES) and result:
        return _SUCCESS_FOR_NOT_READY.get(result, result)
    return result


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
