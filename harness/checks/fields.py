"""A record's values by name, as a suite's checks refer to them."""

import re
from typing import Any

from harness.traces.record import CALLS, Record

_BRACKET_OR_COMMA = re.compile(r'"(?:[^"\\]|\\.)*"|[{(\[\])},]')  # it matches strings too, to skip what they hold


def fields_of(record: Record) -> dict[str, Any]:
    """A call's arguments, what the format adds, and the record's own times, ids and result."""
    fields: dict[str, Any] = {}
    if record.arguments and record.kind in CALLS:
        fields |= {f"arg{index}": text for index, text in enumerate(split_arguments(record.arguments))}
        fields |= named_arguments(record.arguments)
    fields |= record.fields or {}
    if record.is_timed:
        fields |= {"start": record.start, "end": record.end, "duration": record.end - record.start}
    own = {
        "pid": record.pid or None,
        "tid": record.thread.partition(":")[2] or None,
        "id": record.id,
        "result": record.result,
        "value": record.value,
    }
    return fields | {name: value for name, value in own.items() if value is not None}


def split_arguments(printed: str) -> list[str]:
    """Splits a call's printed arguments at the commas that are in no brackets or string."""
    arguments = []
    start = depth = 0
    for mark in _BRACKET_OR_COMMA.finditer(printed):
        if mark[0] in "{([":
            depth += 1
        elif mark[0] in "})]":
            depth -= 1
        elif mark[0] == "," and depth == 0:
            arguments.append(printed[start : mark.start()].strip())
            start = mark.end()
    return [*arguments, printed[start:].strip()]


def named_arguments(printed: str) -> dict[str, str]:
    """The arguments that are printed as `name=value`. roctracer names those of HIP calls, but not of HSA calls."""
    matches = (re.fullmatch(r"(\w+)=(.*)", argument) for argument in split_arguments(printed))
    return {match[1]: match[2] for match in matches if match}
