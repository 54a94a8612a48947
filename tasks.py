"""Offers the harness's tasks to `invoke`."""

from harness.cli.invoke_front import install_parser, namespace

__all__ = ["namespace"]

install_parser()
