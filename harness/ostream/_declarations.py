"""Finds each struct, union and enum in parsed headers, and how C++ code can spell its type."""

from collections.abc import Iterator
from dataclasses import dataclass

from cxxheaderparser.simple import ClassScope, NamespaceScope
from cxxheaderparser.types import Array, DecoratedType, Field, FunctionType, NameSpecifier, PQName, Type


@dataclass(frozen=True)
class Member:
    name: str
    needs_copy: bool  # no reference binds to a bit-field, or to a volatile field of a packed struct
    is_unbounded: bool  # a flexible array, whose length no header tells
    in_union: bool


@dataclass(frozen=True)
class Struct:
    spelling: str
    label: str
    members: list[Member]


@dataclass(frozen=True)
class Enum:
    spelling: str
    names: list[str]


def declarations(scope: NamespaceScope) -> Iterator[Struct | Enum]:
    aliases = [(alias.name, alias.type) for alias in scope.typedefs]

    def names_for(typename: PQName) -> tuple[str, str] | None:
        alias = next((name for name, type_ in aliases if isinstance(type_, Type) and _is(type_, typename)), None)
        if tag := _tag(typename):
            return f"{_keyword(typename)} ::{tag}", alias or tag
        return (f"::{alias}", alias) if alias else None

    for enum in scope.enums:
        if names := names_for(enum.typename):
            yield Enum(names[0], [value.name for value in enum.values])
    for struct in scope.classes:
        if not struct.class_decl.template and (names := names_for(struct.class_decl.typename)):
            yield from _struct_and_nested(struct, *names)


def _struct_and_nested(struct: ClassScope, spelling: str, label: str) -> Iterator[Struct | Enum]:
    yield Struct(spelling, label, list(_members(struct, in_union=False)))
    yield from _nested(struct, spelling, label)


def _nested(scope: ClassScope, outer: str, label: str) -> Iterator[Struct | Enum]:
    """A type declared inside a struct may have no name, so it is spelt through a field that has that type."""

    def field_of(typename: PQName) -> str | None:
        return next((field.name for field in _public_fields(scope) if _is(field.type, typename)), None)

    def spell(field: str) -> str:
        return f"std::remove_cv_t<std::remove_all_extents_t<decltype(std::declval<{outer}>().{field})>>"

    for enum in scope.enums:
        if field := field_of(enum.typename):
            yield Enum(spell(field), [value.name for value in enum.values])
    for inner in scope.classes:
        if field := field_of(inner.class_decl.typename):
            yield from _struct_and_nested(inner, spell(field), f"{label}.{field}")
        elif not _tag(inner.class_decl.typename):
            yield from _nested(inner, outer, label)


def _members(struct: ClassScope, *, in_union: bool) -> Iterator[Member]:
    """In declaration order, with anonymous structs flattened. A union gives its first member, as C initialises it."""
    is_union = struct.class_decl.typename.classkey == "union"
    for field in _public_fields(struct):
        if field.name:
            unbounded = isinstance(field.type, Array) and (not field.type.size or field.type.size.format() == "0")
            needs_copy = field.bits is not None or getattr(field.type, "volatile", False)
            yield Member(field.name, needs_copy, unbounded, in_union or is_union)
        elif inner := next((inner for inner in struct.classes if _is(field.type, inner.class_decl.typename)), None):
            yield from _members(inner, in_union=in_union or is_union)
        else:
            continue  # padding bits
        if is_union:
            return


def _public_fields(struct: ClassScope) -> list[Field]:
    return [field for field in struct.fields if field.access == "public" and not field.static]


def _is(type_: DecoratedType | FunctionType, typename: PQName) -> bool:
    """Whether the type is the named one, or an array of it."""
    if isinstance(type_, Array):
        return _is(type_.array_of, typename)
    return isinstance(type_, Type) and type_.typename.segments == typename.segments


def _tag(typename: PQName) -> str | None:
    last = typename.segments[-1]
    return last.name if isinstance(last, NameSpecifier) else None


def _keyword(typename: PQName) -> str:
    """Spelt out, because C lets a function share a struct's name."""
    return (typename.classkey or "").partition(" ")[0]
