"""Finds each struct, union and enum in parsed headers, and how C++ code can spell its type."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from cxxheaderparser.simple import ClassScope, NamespaceScope
from cxxheaderparser.types import Array, DecoratedType, Field, FunctionType, NameSpecifier, PQName, Type


@dataclass(frozen=True)
class Member:
    name: str
    needs_copy: bool  # no reference binds to a bit-field, or to a volatile field of a packed struct
    is_unbounded: bool  # a flexible array, whose length no header tells
    in_union: bool


class _Names(NamedTuple):
    spelling: str  # how C++ code writes the type, such as `struct ::hsa_agent_s`
    label: str  # how the globs of `fields` name it, such as `hsa_agent_t`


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
    """Yields each enum, struct and union that has a name, and the types that are declared inside them."""
    for enum in scope.enums:
        if names := _names_of(enum.typename, scope):
            yield Enum(names.spelling, [value.name for value in enum.values])
    for struct in scope.classes:
        if struct.class_decl.template:
            continue
        if names := _names_of(struct.class_decl.typename, scope):
            yield from _struct_and_nested(struct, names.spelling, names.label)


def _names_of(typename: PQName, scope: NamespaceScope) -> _Names | None:
    """The names of a top-level type, or None if it has neither a tag nor a typedef."""
    tag = _tag(typename)
    alias = _typedef_of(typename, scope)
    if tag:
        # The keyword is needed because C lets a function have the same name as a struct.
        return _Names(f"{_keyword(typename)} ::{tag}", alias or tag)
    if alias:
        return _Names(f"::{alias}", alias)
    return None


def _typedef_of(typename: PQName, scope: NamespaceScope) -> str | None:
    for typedef in scope.typedefs:
        if isinstance(typedef.type, Type) and _is(typedef.type, typename):
            return typedef.name
    return None


def _struct_and_nested(struct: ClassScope, spelling: str, label: str) -> Iterator[Struct | Enum]:
    yield Struct(spelling, label, list(_members(struct, in_union=False)))
    yield from _nested(struct, spelling, label)


def _nested(scope: ClassScope, outer: str, label: str) -> Iterator[Struct | Enum]:
    """Yields the types declared inside the struct `outer`. They may have no name, so each is spelt through a field."""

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
    """Yields the members in order, with those of anonymous structs. A union gives only the first, as C initialises."""
    is_union = struct.class_decl.typename.classkey == "union"
    for field in _public_fields(struct):
        if field.name:
            needs_copy = field.bits is not None or getattr(field.type, "volatile", False)
            yield Member(field.name, needs_copy, _is_unbounded(field), in_union or is_union)
        elif inner := _anonymous_struct_of(field, struct):
            yield from _members(inner, in_union=in_union or is_union)
        else:
            continue  # padding bits
        if is_union:
            return


def _is_unbounded(field: Field) -> bool:
    """Whether the field is an array declared with `[]` or `[0]`."""
    if not isinstance(field.type, Array):
        return False
    return not field.type.size or field.type.size.format() == "0"


def _anonymous_struct_of(field: Field, struct: ClassScope) -> ClassScope | None:
    for inner in struct.classes:
        if _is(field.type, inner.class_decl.typename):
            return inner
    return None


def _public_fields(struct: ClassScope) -> list[Field]:
    return [field for field in struct.fields if field.access == "public" and not field.static]


def _is(type_: DecoratedType | FunctionType, typename: PQName) -> bool:
    """Whether the type is the named one, or an array of it."""
    if isinstance(type_, Array):
        return _is(type_.array_of, typename)
    return isinstance(type_, Type) and type_.typename.segments == typename.segments


def _tag(typename: PQName) -> str | None:
    """The name after `struct`, `union` or `enum`, or None if the type is anonymous."""
    last = typename.segments[-1]
    return last.name if isinstance(last, NameSpecifier) else None


def _keyword(typename: PQName) -> str:
    """`struct`, `union` or `enum`."""
    return (typename.classkey or "").partition(" ")[0]
