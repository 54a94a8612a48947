"""Finds the launches that were captured into a graph. They dispatch nothing until the graph is launched."""

import bisect
import math
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from harness.traces.record import Record

_BEGIN = re.compile(r"(?:hip|cuda|cu)StreamBeginCapture\w*")
_END = re.compile(r"(?:hip|cuda|cu)StreamEndCapture\w*")
_WAIT = re.compile(r"(?:hip|cuda|cu)StreamWaitEvent\w*")
_STREAM_ARGUMENT = re.compile(r"\b(?:stream|hStream)=(\w+)")


class _Span(NamedTuple):
    """A time during which at least one capture was open."""

    start: int
    end: float
    streams: set[str | None]  # None stands for a stream that the format does not name


def concerns_capture(name: str) -> bool:
    return "Stream" in name and any(pattern.fullmatch(name) for pattern in (_BEGIN, _END, _WAIT))


class Captures:
    """When the streams of each process were being captured."""

    def __init__(self, calls: Iterable[tuple[str, Record]]) -> None:
        """Takes the successful calls that concern captures, each with its scope."""
        self._spans: defaultdict[str, list[_Span]] = defaultdict(list)
        open_captures: defaultdict[str, int] = defaultdict(int)
        for scope, call in sorted(calls, key=lambda pair: pair[1].start):
            spans = self._spans[scope]
            if _BEGIN.fullmatch(call.name):
                if not open_captures[scope]:
                    spans.append(_Span(call.start, math.inf, set()))
                open_captures[scope] += 1
            if not open_captures[scope]:
                continue
            spans[-1].streams.add(_stream_of(call))  # a stream joins a capture by waiting for one of its events
            if _END.fullmatch(call.name):
                open_captures[scope] -= 1
                if not open_captures[scope]:
                    spans[-1] = spans[-1]._replace(end=call.end)

    def hold(self, scope: str, launch: Record) -> bool:
        """Whether the launch was captured. Where the format names no streams, only its time can tell."""
        spans = self._spans[scope]
        at = bisect.bisect_right(spans, launch.start, key=lambda span: span.start) - 1
        if at < 0 or launch.start > spans[at].end:
            return False
        stream = _stream_of(launch)
        return stream is None or None in spans[at].streams or stream in spans[at].streams


def _stream_of(call: Record) -> str | None:
    if printed := _STREAM_ARGUMENT.search(call.arguments or ""):
        return printed[1]
    stream = (call.fields or {}).get("stream")
    return stream if isinstance(stream, str) else None  # a number is the profiler's own, and need not be the argument
