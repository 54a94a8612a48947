"""The public Python interface. docs/checks.md has an example."""

from harness.checks.python.public_record import Record

__all__ = ["Record"]
