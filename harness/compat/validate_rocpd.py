"""In place of rocprof-sys's tests/validate-rocpd.py: `-db rocpd.db -r RULES...`."""

import argparse
import os
import sqlite3
import sys
from pathlib import Path

from harness.checks.sql.check import load_rules
from harness.checks.sql.rule_files import Query, Rules, TableRule, broken
from harness.cli.errors import guarded
from harness.compat._script import passes
from harness.traces.database import open_database
from harness.traces.record import BadTrace

_SECONDS_PER_QUERY = 30


def _no_row_where(where: str) -> Query:
    return Query(where, f"SELECT COUNT(*) FROM {{table_name}} WHERE {where}", 0, "some rows are bad")


_SPAN = ("name", "start", "end")
_DEFAULT_RULES = Rules(
    (
        TableRule(
            ("name", "total_calls", "total_duration", "average", "percentage"),
            "top_kernels",
            validation_queries=(_no_row_where("name IS NULL"),),
        ),
        TableRule(
            (*_SPAN, "id", "category", "queue", "stream"),
            "kernels",
            validation_queries=(_no_row_where("name IS NULL"), _no_row_where("end = start")),
        ),
        TableRule((*_SPAN, "tid"), "threads", min_rows=0),
        TableRule((*_SPAN, "tid"), "regions", validation_queries=(_no_row_where("start = 0"),)),
    )
)


def _validate(path: Path, rule_files: list[Path]) -> int:
    print(f"Validating ROCPD. Database file: {path}")
    rule_sets = [load_rules(file) for file in rule_files] or [_DEFAULT_RULES]
    problems: list[str] = []
    try:
        with open_database(path) as database:
            for rules in rule_sets:
                problems += broken(database, rules, _SECONDS_PER_QUERY)
    except sqlite3.Error as error:
        raise BadTrace(f"{path}: {error}") from error
    if passes(lambda: problems, "\N{CROSS MARK} ERROR: "):
        print("\N{WHITE HEAVY CHECK MARK} All validation checks passed!")
        print(f"\N{WHITE HEAVY CHECK MARK} {path} validated")
        return os.EX_OK
    print(f"\N{CROSS MARK} Some validation checks failed!\n\N{CROSS MARK} Failure validating {path}")
    return os.EX_DATAERR


def _main() -> int:
    parser = argparse.ArgumentParser(prog="validate_rocpd", description="Checks a rocpd database against rule files.")
    parser.add_argument("-db", "--database", type=Path)
    parser.add_argument(
        "-r", "--validation-rules", nargs="+", type=Path, default=[], help="default: kernels and regions"
    )
    given = parser.parse_args()
    if not given.database:
        print("Database file not provided!")
        return os.EX_USAGE
    code = guarded(lambda: _validate(given.database, given.validation_rules))
    if code in (os.EX_OK, os.EX_DATAERR):
        return code
    return 1  # upstream's code for any other error


if __name__ == "__main__":
    sys.exit(_main())
