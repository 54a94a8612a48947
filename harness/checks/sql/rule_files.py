"""Reads the rule files of rocprof-sys's validate-rocpd.py, and applies them to a database."""

import json
import operator
import re
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from harness.core.errors import HarnessError
from harness.core.keys import Table, Words
from harness.core.text import shorten
from harness.traces.database import Database, quoted

Comparison = Literal["equals", "not_equals", "greater_than", "greater_than_or_equal", "less_than", "less_than_or_equal"]

_OPERATORS: dict[Comparison, Callable[[Any, Any], bool]] = {
    "equals": operator.eq,
    "not_equals": operator.ne,
    "greater_than": operator.gt,
    "greater_than_or_equal": operator.ge,
    "less_than": operator.lt,
    "less_than_or_equal": operator.le,
}
_READS = re.compile(r"(?:\s|--[^\n]*\n|/\*.*?\*/)*+(?:SELECT|WITH|VALUES)\b", re.I | re.S)


class Query(Table, frozen=True):
    description: str
    query: str
    expected_result: int | float | str
    error_message: str
    comparison: Comparison = "equals"


class TableRule(Table, frozen=True):
    required_columns: Words
    name: str = ""
    name_prefix: str = ""
    min_rows: Annotated[int, msgspec.Meta(ge=0)] = 1
    validation_queries: tuple[Query, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.name) == bool(self.name_prefix):
            raise ValueError("give it either `name` or `name_prefix`")

    def applies_to(self, table: str) -> bool:
        return table == self.name if self.name else table.startswith(self.name_prefix)


class Rules(Table, frozen=True):
    required_tables: Annotated[tuple[TableRule, ...], msgspec.Meta(min_length=1)]


def read_rule_file(path: Path) -> object:
    """The file's JSON, without the keys that upstream uses for comments. Raises HarnessError."""

    def without_remarks(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in pairs if key != "commit" and not key.startswith("_")}

    try:
        return json.loads(path.read_bytes(), object_pairs_hook=without_remarks)
    except (ValueError, RecursionError) as error:
        raise HarnessError(f"not valid JSON: {error}") from error


def require_reading(query: str) -> None:
    if not _READS.match(query):
        raise HarnessError(f"a query may only read, and this one does not: {shorten(query, 200)}")


def first_value(database: Database, query: str, seconds: float, column: str = "") -> object:
    """Runs a query, and returns its first row's `column`, or else that row's first value. None if it has no rows.

    Raises HarnessError if the query writes or takes too long, and sqlite3.Error if the database cannot answer it.
    """
    try:
        cursor = database.query(query, seconds)
        row = cursor.fetchone()
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_INTERRUPT:
            raise HarnessError(f"a query did not end within {seconds:g} s: {shorten(query, 200)}") from error
        if code in (sqlite3.SQLITE_READONLY, None):
            raise HarnessError(f"a query may only read, in one statement: {shorten(query, 200)}") from error
        raise
    if row is None:
        return None
    names = [described[0] for described in cursor.description]
    return row[names.index(column)] if column in names else row[0]


def broken(database: Database, rules: Rules, seconds: float) -> Iterator[str]:
    """Yields a message for each rule that the database breaks. `seconds` is the limit of each query."""
    for rule in rules.required_tables:
        tables = list(filter(rule.applies_to, database.tables))
        if not tables:
            yield f"there is no table {rule.name or f'{rule.name_prefix}*'}"
        for table in tables:
            try:
                yield from (f"{table}: {flaw}" for flaw in _flaws(database, table, rule, seconds))
            except sqlite3.Error as error:
                yield f"{table}: {error}"


def _flaws(database: Database, table: str, rule: TableRule, seconds: float) -> Iterator[str]:
    columns = [column[0] for column in database.query(f"SELECT * FROM {quoted(table)} LIMIT 0").description]
    if missing := [column for column in rule.required_columns if column not in columns]:
        yield f"it lacks the columns {', '.join(missing)}"
    elif (rows := database.query(f"SELECT COUNT(*) FROM {quoted(table)}").fetchone()[0]) < rule.min_rows:
        yield f"it has {rows} rows, and needs {rule.min_rows}"
    else:
        for query in rule.validation_queries:
            value = first_value(database, query.query.replace("{table_name}", table), seconds, "count")
            expected = query.expected_result
            is_comparable = isinstance(value, str if isinstance(expected, str) else int | float)
            if not is_comparable or not _OPERATORS[query.comparison](value, expected):
                wanted = f"{query.comparison} {expected!r}"
                yield f"{query.error_message} ({query.description}: got {value!r}, expected {wanted})"
