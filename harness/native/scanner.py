"""Calls a scanner of a native library. scanner.h says what a scanner is."""

import ctypes
import functools
import weakref
from collections.abc import Callable
from typing import Any


class Position(ctypes.Structure):
    """Where the reading stands: the offset `at` in a block, and how many items of the file have been `passed`."""

    _fields_ = (("at", ctypes.c_int64), ("passed", ctypes.c_int64))


class NativeObject:
    """Owns the object that the library's function `new` makes from the options, and its function `delete` frees."""

    def __init__(self, library: ctypes.CDLL, new: str, delete: str, *options: int | bytes) -> None:
        self.library = library
        create = library[new]
        create.restype = ctypes.c_void_p
        create.argtypes = [ctypes.c_char_p if isinstance(option, bytes) else ctypes.c_int64 for option in options]
        self.address = create(*options)
        weakref.finalize(self, library[delete], ctypes.c_void_p(self.address))

    def method(self, name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
        """A function of the library that takes the object, and then arguments of these types."""
        function = self.library[name]
        function.restype, function.argtypes = result, [ctypes.c_void_p, *arguments]
        return functools.partial(function, self.address)


class Scanner(NativeObject):
    """Owns the scanner that the library's function `new_NAME_scanner` makes from the options."""

    def __init__(self, library: ctypes.CDLL, name: str, *options: int | bytes) -> None:
        super().__init__(library, f"new_{name}_scanner", "delete_scanner", *options)
        self._scan = self.method("scan", None, ctypes.c_char_p, ctypes.c_int64, ctypes.POINTER(Position))

    def scan(self, block: bytes, position: Position) -> None:
        """Advances the position over all the items that the scanner takes."""
        self._scan(block, len(block), position)
