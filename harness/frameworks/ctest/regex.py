"""CMake's regular expressions, which know only `^ $ . [] * + ? | ()` and a backslash before a literal character."""

import re

_TOKEN = re.compile(r"\\(?P<literal>.)|\[(?P<negated>\^?+)(?P<members>.[^]]*)\]|.", re.S)
_OPERATORS = {"^": r"\A", "$": r"\Z", ".": ".", "*": "*", "+": "+", "?": "?", "|": "|", "(": "(?:", ")": ")"}
_REPEATS = ("*", "+", "?")


def compile_cmake_regex(regex: str) -> re.Pattern[str]:
    """The same expression for Python. Raises re.error for one that CMake refuses too."""
    parts: list[str] = []
    for token in _TOKEN.finditer(regex):
        if token["literal"]:
            parts.append(re.escape(token["literal"]))
        elif token["members"]:
            parts.append(f"[{token['negated']}{_members(token['members'])}]")
        elif token[0] in ("[", "\\"):
            raise re.error(f"{token[0]} is left open")
        elif token[0] in _REPEATS and parts and parts[-1] in _REPEATS:
            raise re.error(f"{token[0]} follows another repeat")
        else:
            parts.append(_OPERATORS.get(token[0]) or re.escape(token[0]))
    return re.compile("".join(parts), re.S)


def _members(members: str) -> str:
    """The inside of `[...]`, in which a backslash is an ordinary character and only `-` is special."""
    return "".join(character if character == "-" else re.escape(character) for character in members)
