"""Walks through a JSON file of any size in constant memory. msgspec decodes and checks each value in it."""

import codecs
import contextlib
import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from harness.traces.buffer import Buffer
from harness.traces.source import open_bytes

Value = TypeVar("Value")

_STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_SCALAR = re.compile(rb'%b|[^"\s,\]}]++' % _STRING, re.S)
_BLANKS = re.compile(rb"[ \t\r\n]*+")
_BETWEEN_OBJECTS = re.compile(rb'\}\s{0,99},\s{0,99}\{\s{0,99}"\w+"')
_LEVELS_IN_ONE_MATCH = 4


@contextlib.contextmanager
def open_json(path: Path, offset: int = 0) -> Iterator["JsonStream"]:
    """A stream that stands before the value at this offset."""
    with open_bytes(path) as file:
        file.seek(offset)
        stream = JsonStream(file.read, offset)
        if stream.ahead(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8:
            stream.at += len(codecs.BOM_UTF8)
        yield stream


class JsonStream(Buffer):
    """Each method reads the value that comes next, and raises ValueError if that is damaged."""

    def next_character(self) -> bytes:
        """Passes over blanks, and returns the character after them, which stays unread. At the end it is empty."""
        while True:
            self.at = _end_of(_BLANKS, self.data, self.at)
            if self.at < len(self.data) or not self.extend():
                return self.data[self.at : self.at + 1]

    def value(self, type_: type[Value]) -> Value:
        """Reads the value whole."""
        self.next_character()
        while (end := self._end_of_value()) is None:
            if not self.extend():
                end = len(self.data)
                break
        try:
            value = msgspec.json.decode(self.data[self.at : end], type=type_)
        except msgspec.DecodeError as error:
            raise ValueError(f"in the value at byte {self.offset}: {error}") from error
        self.at = end
        return value

    def members(self) -> Iterator[str]:
        """Yields each name in an object, and stands before its value. A value that the caller leaves is skipped."""
        for _ in self._parts(b"{", b"}"):
            name = self.value(str)
            self._expect(b":")
            offset = self.offset
            yield name
            if self.offset == offset:
                self.skip()

    def elements(self) -> Iterator[None]:
        """Stands before each element of an array in turn. The caller reads it."""
        return self._parts(b"[", b"]")

    def values(self, type_: type[Value]) -> Iterator[Value]:
        """Yields the elements of an array. For speed, it decodes those in one block together where it can."""
        tried = None
        for _ in self.elements():
            if self.data is not tried:
                tried = self.data
                yield from self._objects_in_block(type_)
            yield self.value(type_)

    def skip(self) -> None:
        """Checks the value, and keeps nothing of it."""
        first = self.next_character()
        if first == b"{":
            for _name in self.members():
                pass
        elif first == b"[":
            for _element in self.values(msgspec.Raw):
                pass
        else:
            self.value(msgspec.Raw)

    def expect_end(self) -> None:
        if self.next_character():
            raise ValueError(f"byte {self.offset} comes after the end of the JSON value")

    def _parts(self, opening: bytes, closing: bytes) -> Iterator[None]:
        self._expect(opening)
        if self.next_character() != closing:
            yield
            while self.next_character() == b",":
                self.at += 1
                yield
        self._expect(closing)

    def _expect(self, character: bytes) -> None:
        found = self.next_character()
        if not found:
            raise ValueError(f"it is truncated at byte {self.offset}")
        if found != character:
            raise ValueError(f"byte {self.offset} should be '{character.decode()}'")
        self.at += 1

    def _objects_in_block(self, type_: type[Value]) -> list[Value]:
        """Reads the objects of an array up to the last place in the block that looks like the gap between two.

        If that is no such gap, they cannot be decoded, and nothing is read.
        """
        first_end = self._end_of_value() if self.next_character() == b"{" else None
        if not first_end or not (gap := _BETWEEN_OBJECTS.match(self.data, first_end - 1)):
            return []
        end = self.data.rindex(gap[0]) + 1
        try:
            objects = msgspec.json.decode(b"[%b]" % self.data[self.at : end], type=list[type_])  # type: ignore[valid-type]
        except msgspec.DecodeError:
            return []
        self.at = self.data.index(b",", end) + 1
        return objects

    def _end_of_value(self) -> int | None:
        """Where the next value ends, or None if that is beyond the buffer."""
        data, at = self.data, self.at
        if data[at : at + 1] not in (b"{", b"["):
            if scalar := _SCALAR.match(data, at):
                return scalar.end() if scalar.end() < len(data) else None
            return None if data[at : at + 1] == b'"' else min(at + 1, len(data))
        depth = 0
        while bracket := data[at : at + 1].strip(b'"'):  # a quote here begins a string that is not whole
            depth += 1 if bracket in b"{[" else -1
            if depth == 0:
                return at + 1
            at = _end_of(_balanced_text(), data, at + 1)
        return None


def _end_of(pattern: re.Pattern[bytes], data: bytes, at: int) -> int:
    found = pattern.match(data, at)
    return found.end() if found else at


@functools.cache
def _balanced_text() -> re.Pattern[bytes]:
    """Matches text in which all strings and brackets are closed, if they are not nested deeply."""
    flat = rb'[^"\[\]{}]++|%b' % _STRING
    text = rb"(?:%b)*+" % flat
    for _ in range(_LEVELS_IN_ONE_MATCH):
        text = rb"(?:%b|[\[{]%b[\]}])*+" % (flat, text)
    return re.compile(text, re.S)
