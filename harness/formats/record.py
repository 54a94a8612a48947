"""What every reader yields."""

import enum
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import msgspec


class Kind(enum.StrEnum):
    HSA = "hsa"
    LIFECYCLE = "lifecycle"  # hsa_init and hsa_shut_down, which not every tracer can see
    HIP = "hip"
    MARKER = "marker"
    COPY = "copy"
    KERNEL = "kernel"
    INSTRUCTION = "instruction"
    SAMPLE = "sample"  # statistical, so never compared
    CALLBACK = "callback"  # these two are what a program prints from its own roctracer callbacks and buffers
    ACTIVITY = "activity"


class Record(msgspec.Struct, gc=False):
    kind: Kind
    name: str
    line: int
    thread: str = ""  # PID:TID; work on a device has none
    start: int = 0
    end: int = 0
    arguments: str | None = None
    result: str | None = None


class BadTrace(Exception):
    """A trace that is damaged or empty. The message says where."""


class Reader(Protocol):
    path: Path
    kinds: frozenset[Kind]  # what its writer can deliver; final once it has been read

    @property
    def format(self) -> str: ...

    def __iter__(self) -> Iterator[Record]: ...


def kind_of_call(name: str) -> Kind:
    if name in ("hsa_init", "hsa_shut_down"):
        return Kind.LIFECYCLE
    return Kind.HSA if name.startswith("hsa_") else Kind.HIP
