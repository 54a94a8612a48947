"""Tables of tools, checks and formats. An entry is a string, so its module is imported only when it is used."""

import functools
import importlib
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

Entry = TypeVar("Entry")

# A plugin is a dict from the names of registries to the entries that it adds to them.
_PLUGINS = ["harness.vortex:ENTRIES"]


def load(reference: str) -> Any:
    """Imports and returns the object that `package.module:name` refers to."""
    module, _, name = reference.partition(":")
    return getattr(importlib.import_module(module), name)


class Registry(Mapping[str, Entry]):
    """Maps names to objects: first the entries that it is given, then those that plugins add under its name."""

    def __init__(self, name: str, references: Mapping[str, str]) -> None:
        self._name = name
        self._own_references = references
        self._loaded: dict[str, Entry] = {}

    @functools.cached_property
    def _references(self) -> dict[str, str]:
        references = dict(self._own_references)
        for plugin in _PLUGINS:
            references |= load(plugin).get(self._name, {})
        return references

    def __getitem__(self, name: str) -> Entry:
        if name not in self._loaded:
            self._loaded[name] = load(self._references[name])
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._references

    def __iter__(self) -> Iterator[str]:
        return iter(self._references)

    def __len__(self) -> int:
        return len(self._references)
