"""The check `sql`: a query, or upstream's rule files, on each database of a run."""

import functools
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from harness.checks.check import FileSpec, TraceCheck
from harness.checks.finished_case import FinishedCase
from harness.checks.probe import AuditedCase, Probe, of_whole_files
from harness.checks.sql import rule_files
from harness.checks.wanted import Bounds, Wanted, described, is_as_wanted
from harness.core.errors import HarnessError, explain
from harness.core.files import short_path
from harness.core.keys import Globs, Seconds, as_words
from harness.core.model import Checked, Finding
from harness.core.tables import convert, within
from harness.core.text import shorten
from harness.core.trees import find_files
from harness.traces.database import Database, open_database
from harness.traces.record import BadTrace

_DATABASES = ("rocpd", "rpd", "rocprof-db")


def load_rules(path: Path) -> rule_files.Rules:
    """Reads and validates a rule file. Raises HarnessError."""
    with within(short_path(path)):
        try:
            rules = convert(rule_files.read_rule_file(path), rule_files.Rules)
        except OSError as error:
            raise HarnessError(error.strerror or explain(error)) from error
        for table in rules.required_tables:
            for query in table.validation_queries:
                rule_files.require_reading(query.query)
    return rules


class SqlSpec(FileSpec, frozen=True, tag="sql"):
    query: str = ""
    result: Wanted | None = None
    rules: Globs = ""
    timeout: Seconds = 10


class Sql(TraceCheck[SqlSpec]):
    spec_type = SqlSpec

    def validate(self) -> None:
        super().validate()
        if bool(self.spec.query) == bool(self._rules):
            raise HarnessError("give the check 'sql' either `query` or `rules`")
        if self.spec.query:
            rule_files.require_reading(self.spec.query)
        elif self.spec.result is not None:
            raise HarnessError("`result` has no effect beside `rules`; remove it")

    @functools.cached_property
    def _rules(self) -> dict[Path, rule_files.Rules]:
        folder = Path(self.case.suite.folder)
        paths = []
        for glob in as_words(self.spec.rules):
            paths += find_files(folder, glob) or [folder / glob]  # with no match, the error names the glob
        return {path: load_rules(path) for path in paths}

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        trace = finished.last_step.trace(self.spec.file)
        readers = [reader for reader in trace.readers if reader.format in _DATABASES]
        if not readers:
            raise BadTrace(f"{trace.source} has no database; ask rocprofv3 for --output-format rocpd")
        records, problems = 0, []
        for reader in readers:
            count = sum(1 for _ in reader)
            if not count:
                raise BadTrace(f"{short_path(reader.path)} holds no records, so nothing can be checked")
            records += count
            with open_database(reader.path) as database:
                problems += [f"{short_path(reader.path)}: {problem}" for problem in self._problems(database)]
        return self._verdict(records, problems)

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        return of_whole_files(audited.own(audited.finished.last_step.files(self.spec.file)))

    def _problems(self, database: Database) -> Iterator[str]:
        for path, rules in self._rules.items():
            with within(short_path(path)):
                yield from (f"{path.name}: {flaw}" for flaw in rule_files.broken(database, rules, self.spec.timeout))
        if query := self.spec.query:
            wanted = Bounds(min=1) if self.spec.result is None else self.spec.result
            try:
                value = rule_files.first_value(database, query, self.spec.timeout)
                if not is_as_wanted(value, wanted):
                    got = "no value" if value is None else repr(value)
                    yield f"got {got}, expected {described(wanted)}, from {shorten(query, 200)}"
            except sqlite3.Error as error:
                yield f"{error}, in {shorten(query, 200)}"
