"""Generates C++ `operator<<` printers for the structs of C headers. This module is public."""

from harness.ostream._printers import generate

__all__ = ["generate"]
