"""Small helpers for text that comes from users and their programs."""

import difflib
import fnmatch
import re
from collections.abc import Iterable

# `FILE:LINE` of a source file. It leaves out a path that starts with `./` or `../`, as those in libc's frames do.
SOURCE_LINE = re.compile(
    r"(?<![\w./+-])(?!\.\.?/)([\w./+-]+\.(?:c|cc|cl|cpp|cu|cxx|f90|h|hip|hpp|py|rs|s|S):\d{1,9})(?!\d)"
)

_TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]?|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-Z])")
_COMMAND_START = re.compile(r"^(?=[^\S\n]*::)", re.M)
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def without_colours(text: str) -> str:
    """The text without terminal escape sequences."""
    return _TERMINAL_CODE.sub("", text)


def printable(text: str) -> str:
    """Text that is safe on a terminal and legal in XML 1.0."""
    return _UNPRINTABLE.sub("\ufffd", without_colours(text).replace("\r\n", "\n").replace("\r", "\n"))


def for_console(text: str) -> str:
    """Printable text that GitHub cannot take for a command: a line that starts with `::`, or `##[` anywhere."""
    return _COMMAND_START.sub("| ", printable(text)).replace("##[", "## [")


def shorten(text: str, limit: int) -> str:
    """Cuts text that is longer than `limit` in the middle, since causes are usually at one of its ends."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]} [... {len(text) - limit} characters left out ...] {text[-half:]}"


def matches(name: str, globs: Iterable[str]) -> bool:
    """Whether any glob matches. Only `*` and `?` are special, since names of cases and kernels hold brackets."""
    return any(fnmatch.fnmatchcase(name, glob.replace("[", "[[]")) for glob in globs)


def names_for_matching(suite: str, case: str) -> list[str]:
    """The names on which a glob is tried: the case's, with or without the suite in front and the matrix cell behind."""
    without_cell = case.partition("[")[0]
    return [case, without_cell, f"{suite}/{case}", f"{suite}/{without_cell}"]


def suggest(word: str, choices: Iterable[str]) -> str:
    """A hint for a word that is not among the choices: the closest one, or else the whole list."""
    known = sorted(choices)
    if close := difflib.get_close_matches(word, known, n=1):
        return f"did you mean '{close[0]}'?"
    if known:
        return f"choose from: {', '.join(known)}"
    return "none is defined"


def counted(number: int, noun: str) -> str:
    """A number with its noun in the singular or plural, such as `1 case` or `2 launches`."""
    if number == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith(("ch", "ss")) else "s"
    return f"{number} {noun}{ending}"


def first_of(first: str, total: int) -> str:
    """The first of several problems, followed by `(and N more)` if there are others."""
    return f"{first} (and {total - 1} more)" if total > 1 else first


def as_time(nanoseconds: float) -> str:
    """A time to three digits in the unit that suits it, such as `2.50 s` or `40.0 µs`."""
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        value = nanoseconds / size
        if abs(value) >= 99.95:
            return f"{value:.0f} {unit}"
        if abs(value) >= 0.9995:
            return f"{value:#.3g} {unit}"
    return f"{nanoseconds:.0f} ns"


def as_number(value: float) -> str:
    """A number with four digits, or with all those before the point if it has more."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
