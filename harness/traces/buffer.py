"""Holds the part of a file that is being read, for the formats that are not made of lines."""

from collections.abc import Callable

from harness.native.scanner import Position, Scanner

LARGEST_ITEM_BYTES = 64 << 20
_BLOCK_BYTES = 1 << 18


class Buffer:
    """`data[at:]` is what comes next. `read` gives up to so many more bytes, and none at the end."""

    def __init__(self, read: Callable[[int], bytes], offset: int = 0) -> None:
        self.data = b""
        self.at = 0
        self._read = read
        self._offset_of_data = offset

    @property
    def offset(self) -> int:
        """That of `at` in the file."""
        return self._offset_of_data + self.at

    def extend(self) -> bool:
        """Drops what has been read, and adds more. Returns False at the end. Raises ValueError for a huge item."""
        held = len(self.data) - self.at
        if held > LARGEST_ITEM_BYTES:
            raise ValueError(f"what begins at byte {self.offset} is over {LARGEST_ITEM_BYTES >> 20} MiB, the limit")
        more = self._read(max(_BLOCK_BYTES, held))  # a large item doubles the buffer, so that the time stays linear
        if more:
            self._offset_of_data = self.offset
            self.data, self.at = self.data[self.at :] + more, 0
        return bool(more)

    def ahead(self, size: int) -> bytes:
        """The next bytes, which stay unread. Only at the end are they fewer than `size`."""
        while len(self.data) - self.at < size and self.extend():
            pass
        return self.data[self.at : self.at + size]

    def pass_taken(self, scanner: Scanner, position: Position) -> None:
        """Passes over the items that the scanner takes, and counts them in `position`."""
        position.at = self.at
        scanner.scan(self.data, position)
        self.at = position.at
