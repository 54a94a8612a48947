"""Opens a trace file, compressed or not."""

import codecs
import contextlib
import functools
import gzip
import io
import itertools
import lzma
import shutil
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from harness.core.files import short_path
from harness.core.text import shorten
from harness.traces.record import BadTrace

LARGEST_MEBIBYTES = 2048

_BLOCK_BYTES = 1 << 18
_LONGEST_LINE_MEBIBYTES = 16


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


def text_blocks(path: Path) -> Iterator[str]:
    """Yields the text in large blocks of whole lines, for readers that search many lines at once."""
    with open_bytes(path) as file:
        mark = codecs.BOM_UTF8
        while block := file.read(_BLOCK_BYTES):
            rest = file.readline(_LONGEST_LINE_MEBIBYTES << 20)
            if len(rest) == _LONGEST_LINE_MEBIBYTES << 20:
                raise BadTrace(
                    f"{short_path(path)} has a line of over {_LONGEST_LINE_MEBIBYTES} MiB, which is the limit"
                )
            yield (block.removeprefix(mark) + rest).decode(errors="replace")
            mark = b""


def text_lines(path: Path) -> Iterator[str]:
    """Yields the lines, with their ends. Only a line feed ends a line, so that line numbers are those of grep."""
    return itertools.chain.from_iterable(io.StringIO(block, newline="\n") for block in text_blocks(path))


def limited_pieces(path: Path) -> Iterator[bytes]:
    """Yields the unpacked bytes in pieces. Raises BadTrace if there are more than a reader may hold at once."""
    with open_bytes(path) as file:
        for mebibytes, piece in enumerate(iter(functools.partial(file.read, 1 << 20), b"")):
            if mebibytes >= LARGEST_MEBIBYTES:
                raise BadTrace(f"{short_path(path)} is over {LARGEST_MEBIBYTES} MiB; trace less, or to CSV or rocpd")
            yield piece


def read_whole(path: Path) -> bytes:
    """The unpacked bytes of the file, without a byte order mark. Raises BadTrace if there are too many."""
    return b"".join(limited_pieces(path)).removeprefix(b"\xef\xbb\xbf")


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
