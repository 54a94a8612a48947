"""Calls a scanner of a native library. scanner.h says what a scanner is."""

import ctypes
import functools
import weakref
from collections.abc import Callable
from typing import Any


class Position(ctypes.Structure):
    """Where the reading stands: the offset `at` in a block, and how many items of the file have been `passed`."""

    _fields_ = (("at", ctypes.c_int64), ("passed", ctypes.c_int64))


class Scanner:
    """Owns the scanner that the library's function `new_NAME_scanner` makes from the options."""

    def __init__(self, library: ctypes.CDLL, name: str, *options: int | bytes) -> None:
        self._library = library
        new = library[f"new_{name}_scanner"]
        new.restype = ctypes.c_void_p
        new.argtypes = [ctypes.c_char_p if isinstance(option, bytes) else ctypes.c_int64 for option in options]
        self._address = new(*options)
        weakref.finalize(self, library.delete_scanner, ctypes.c_void_p(self._address))
        self._scan = self.method("scan", None, ctypes.c_char_p, ctypes.c_int64, ctypes.POINTER(Position))

    def scan(self, block: bytes, position: Position) -> None:
        """Advances the position over all the items that the scanner takes."""
        self._scan(block, len(block), position)

    def method(self, name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
        """A function of the library that takes the scanner, and then arguments of these types."""
        function = self._library[name]
        function.restype, function.argtypes = result, [ctypes.c_void_p, *arguments]
        return functools.partial(function, self._address)
