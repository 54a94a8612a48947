"""The types in which tasks and their flags are declared. Both `gpu-harness` and `invoke` are driven by them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Literal

from harness.core.errors import HarnessError

Values = SimpleNamespace  # the converted value of each flag, under the flag's name
Given = dict[str, Any]  # by the flag's name: the text of a flag, a list of texts, or True for a switch


@dataclass(frozen=True)
class Flag:
    name: str  # with underscores
    help: str
    kind: Literal["value", "switch", "list"] = "value"
    convert: Callable[[str], Any] = str  # of one text; raises ValueError with what the flag needs
    default: str = ""  # it is converted too; a flag with neither a text nor a default has the value None
    takes_plain_words: bool = False  # as in `verify PATH`; such a flag is required, unless it is a list
    takes_rest: bool = False  # all the words after `--`, exactly as they are

    @property
    def spelling(self) -> str:
        return "--" + self.name.replace("_", "-")

    def value_of(self, given: Any) -> Any:
        """The typed value. `given` is what the user wrote, or None."""
        if self.kind == "switch":
            return bool(given)
        if self.kind == "list":
            return tuple(self._converted(text) for text in given or ())
        text = self.default if given in (None, "") else str(given)
        return self._converted(text) if text else None

    def _converted(self, text: str) -> Any:
        try:
            return self.convert(text)
        except ValueError as need:
            raise HarnessError(f"{self.spelling} needs {need}, not '{text}'") from need


@dataclass(frozen=True)
class Task:
    name: str
    help: str
    flags: tuple[Flag, ...]
    function: Callable[[Values], int]  # returns the exit code

    def values_of(self, given: Mapping[str, Any]) -> Values:
        return Values(**{flag.name: flag.value_of(given.get(flag.name)) for flag in self.flags})

    def call(self, given: Mapping[str, Any]) -> int:
        return self.function(self.values_of(given))
