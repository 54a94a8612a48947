"""The shorter names that a kernel goes by."""

import functools
import re

_UNNAMED_NAMESPACE = "(anonymous namespace)::"
_BRACKET = re.compile(r"[<({\[]|(?<!-)>|[)}\]]")


@functools.lru_cache(maxsize=1 << 16)
def kernel_names(signature: str) -> tuple[str, str, str, str]:
    """Four names, each shorter than the one before, or the same.

    For `void blas::scale<double>(double*)` they are `void blas::scale<double>`, `blas::scale<double>`, `blas::scale`
    and `scale`.
    """
    text = signature.replace(_UNNAMED_NAMESPACE, "")
    outline = _with_brackets_blanked(text)
    end = outline.index("(") if "(" in outline else len(outline)
    start = outline.rfind(" ", 0, end) + 1 if text.startswith("void ") else 0
    without_templates = re.sub(r"<_*>", "", outline[start:end])
    return signature.partition("(")[0], text[start:end], without_templates, without_templates.rpartition("::")[2]


def _with_brackets_blanked(text: str) -> str:
    """The text with `_` for each character that lies between a pair of outermost brackets."""
    characters = list(text)
    depth = opened = 0
    for bracket in _BRACKET.finditer(text):
        if bracket[0] in "<({[":
            if depth == 0:
                opened = bracket.end()
            depth += 1
        elif depth:
            depth -= 1
            if depth == 0:
                characters[opened : bracket.start()] = "_" * (bracket.start() - opened)
    return "".join(characters)
