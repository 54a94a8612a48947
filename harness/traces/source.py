"""Opens a trace file, compressed or not."""

import codecs
import contextlib
import gzip
import io
import itertools
import lzma
import re
import shutil
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, cast

from harness.core.files import short_path
from harness.core.text import shorten
from harness.traces.record import BadTrace

_LARGEST_MEBIBYTES = 2048
_SMALL_BYTES = 1 << 24  # up to this size, a file is read without being measured first
_HEAD_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 18
_LONGEST_LINE_MEBIBYTES = 16
_BLANK_LINES = re.compile(r"\n([ \t\r\n]{16,}\n)")


@contextlib.contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Opens the file for reading, and unpacks gzip or xz on the way. Raises BadTrace if it cannot be unpacked."""
    with path.open("rb") as raw:
        magic = raw.peek(6)
        try:
            if magic.startswith(b"\xfd7zXZ\0"):
                yield lzma.LZMAFile(raw)  # noqa: SIM115
            elif magic.startswith(b"\x1f\x8b"):
                yield cast(IO[bytes], gzip.GzipFile(fileobj=raw))
            else:
                yield raw
        except (lzma.LZMAError, gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise BadTrace(f"{short_path(path)} cannot be unpacked: {error}") from error


def read_head(path: Path) -> bytes:
    """The first unpacked bytes of the file, without a byte order mark."""
    with open_bytes(path) as file:
        return file.read(_HEAD_BYTES).removeprefix(codecs.BOM_UTF8)


def line_blocks(path: Path, has_cr_ends: bool = False) -> Iterator[bytes]:
    """Yields the bytes in large blocks of whole lines. With `has_cr_ends`, each CR is turned into a line feed."""
    with open_bytes(path) as file:
        unfinished = bytearray(file.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8))
        while block := file.read(_BLOCK_BYTES):
            if has_cr_ends:
                block = block.replace(b"\r", b"\n")
            if end := block.rfind(b"\n") + 1:
                yield b"".join([unfinished, memoryview(block)[:end]])
                unfinished.clear()
            unfinished += block[end:]
            if len(unfinished) > _LONGEST_LINE_MEBIBYTES << 20:
                raise BadTrace(
                    f"{short_path(path)} has a line of over {_LONGEST_LINE_MEBIBYTES} MiB, which is the limit"
                )
        if unfinished:
            yield bytes(unfinished)


def text_blocks(path: Path, has_cr_ends: bool = False) -> Iterator[str]:
    """The same as `line_blocks`, as text."""
    return (block.decode(errors="replace") for block in line_blocks(path, has_cr_ends))


def text_lines(path: Path) -> Iterator[str]:
    """Yields the lines, with their ends. Only a line feed ends a line, so that line numbers are those of grep."""
    return itertools.chain.from_iterable(io.StringIO(block, newline="\n") for block in text_blocks(path))


def numbered_lines(path: Path, has_cr_ends: bool = False) -> Iterator[tuple[int, str]]:
    """Yields the lines with their numbers. A long run of blank lines comes as one, so that it costs little time."""
    return itertools.chain.from_iterable(_numbered_parts(text_blocks(path, has_cr_ends)))


def _numbered_parts(blocks: Iterable[str]) -> Iterator[Iterable[tuple[int, str]]]:
    number = 1
    for block in blocks:
        start = 0
        for blanks in _BLANK_LINES.finditer(block):
            before = block[start : blanks.start(1)]
            yield enumerate(io.StringIO(before, newline="\n"), number)
            number += before.count("\n")
            yield [(number, blanks[1])]
            number += blanks[1].count("\n")
            start = blanks.end()
        yield enumerate(io.StringIO(block[start:], newline="\n"), number)
        number += block.count("\n", start)


def limited_size(path: Path) -> int:
    """The size of the file when it is unpacked, found in constant memory. Raises BadTrace if it is over the limit."""
    limit = _LARGEST_MEBIBYTES << 20
    with open_bytes(path) as file:
        if isinstance(file, io.BufferedReader):  # it is not packed
            size = path.stat().st_size
        else:
            size = 0
            while size <= limit and (block := file.read(_BLOCK_BYTES)):
                size += len(block)
    if size > limit:
        raise BadTrace(f"{short_path(path)} is over {_LARGEST_MEBIBYTES} MiB; trace less, or to CSV or rocpd")
    return size


def read_whole(path: Path) -> bytes:
    """The unpacked bytes of the file, without a byte order mark. Raises BadTrace if there are too many."""
    with open_bytes(path) as file:
        data = file.read(_SMALL_BYTES)
        if len(data) == _SMALL_BYTES:
            size = limited_size(path)
            file.seek(0)
            try:
                data = file.read(size)
            except MemoryError:
                raise BadTrace(f"{short_path(path)} holds {size >> 20} MiB, which do not fit in memory") from None
    return data.removeprefix(codecs.BOM_UTF8)


def damage(path: Path, number: int, flaw: str, line: str) -> BadTrace:
    """The error for a damaged line: its place, what is wrong with it, and its text."""
    return BadTrace(f"{short_path(path)}:{number}: damaged trace, {flaw}: {shorten(line.strip(), 200)}")


def main(recording: str, log: str) -> None:
    """Unpacks a recording into a log. This is the command that a replayed case runs."""
    try:
        with open_bytes(Path(recording)) as source, Path(log).open("wb") as target:
            shutil.copyfileobj(source, target)
    except (BadTrace, OSError) as error:
        sys.exit(str(error))
