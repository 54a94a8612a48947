"""Asks binutils for the name that a symbol has in its source."""

import functools
import subprocess


@functools.cache
def demangled(symbol: str) -> str:
    """The name of a C++ function, without its parameters. Any other symbol stays, as all do without c++filt."""
    if not symbol.startswith("_Z"):
        return symbol
    command = ["c++filt", "--no-params", symbol]
    try:
        answer = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return symbol
    return answer.strip() or symbol
