"""The SQLite file that holds the history. docs/history.md describes its format."""

import contextlib
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.model import Report
from harness.history.stored import (
    CaseKey,
    Run,
    StoredResult,
    Versions,
    fingerprint,
    fingerprint_while_running,
    tells_of_its_case,
)

_APPLICATION_ID = int.from_bytes(b"gpuh")
_FORMAT_VERSION = 1
_SECONDS_TO_WAIT_FOR_A_WRITER = 300
_SECONDS_BETWEEN_SHARDS = 12 * 3600  # shards that start further apart belong to different runs

_TABLES = (
    """runs (
        id INTEGER PRIMARY KEY, started TEXT NOT NULL, start_time REAL NOT NULL, first_case_time REAL NOT NULL,
        "commit" TEXT NOT NULL, branch TEXT NOT NULL, dirty INTEGER NOT NULL, label TEXT NOT NULL,
        selection TEXT NOT NULL, shard_count INTEGER NOT NULL)""",
    "reports (fingerprint TEXT PRIMARY KEY, run INTEGER NOT NULL REFERENCES runs)",
    "shards (run INTEGER NOT NULL REFERENCES runs, number INTEGER NOT NULL, PRIMARY KEY (run, number))",
    """cases (
        id INTEGER PRIMARY KEY, suite TEXT NOT NULL, name TEXT NOT NULL, label TEXT NOT NULL, device TEXT NOT NULL,
        arch TEXT NOT NULL, UNIQUE (suite, name, label, device, arch))""",
    """versions (
        id INTEGER PRIMARY KEY, tool TEXT NOT NULL, rocm TEXT NOT NULL, runtime TEXT NOT NULL,
        UNIQUE (tool, rocm, runtime))""",
    """results (
        "case" INTEGER NOT NULL REFERENCES cases, run INTEGER NOT NULL REFERENCES runs,
        versions INTEGER NOT NULL REFERENCES versions, has_passed INTEGER NOT NULL, has_failed INTEGER NOT NULL,
        is_red INTEGER NOT NULL, seconds REAL NOT NULL, metrics TEXT NOT NULL, PRIMARY KEY ("case", run)
    ) WITHOUT ROWID""",
)
# A case that others need may run in several shards of one run.
_ADD_RESULT = """
    INSERT INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
    has_passed = has_passed OR excluded.has_passed, has_failed = has_failed OR excluded.has_failed,
    is_red = is_red OR excluded.is_red
"""
_METRICS = msgspec.json.Decoder(dict[str, float])


@contextlib.contextmanager
def open_database(path: Path) -> Iterator["Database"]:
    """Opens the file, and creates it if there is none. Any trouble with it in the block raises HarnessError."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        connection = sqlite3.connect(path.absolute(), timeout=_SECONDS_TO_WAIT_FOR_A_WRITER, isolation_level=None)
        with contextlib.closing(connection):
            yield Database(connection)
    except (sqlite3.Error, msgspec.DecodeError) as error:
        raise HarnessError(f"{short_path(path)} cannot be used as a history: {error}") from error


class Database:
    """Adds runs and reads them. What it reads is limited to the runs that were there when it opened or last added."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._execute = connection.execute
        self._execute("PRAGMA cache_spill = OFF")  # so a long transaction keeps readers out only while it commits
        if self._is_empty():
            self._create_tables()
        self._require_our_format()
        self._read_lists()

    def add(self, reports: Iterable[Report]) -> None:
        """Adds the results that are not there yet, in one transaction."""
        with self._writing():
            self._read_lists()  # another process may have added cases
            for report in reports:
                self._add(report)
        self._read_lists()

    def run_of(self, report: Report) -> Run:
        """The run as part of which a report was added."""
        (run_id,) = self._execute("SELECT run FROM reports WHERE fingerprint = ?", [fingerprint(report)]).fetchone()
        return next(run for run in self.runs if run.id == run_id)

    def results_of(self, key: CaseKey, runs: Mapping[int, Run]) -> list[StoredResult]:
        """The case's results in these runs, which are given by their ids, and in their order."""
        rows = self._execute(
            'SELECT run, versions, has_passed, has_failed, is_red, seconds, metrics FROM results WHERE "case" = ?',
            [self.cases.get(key)],
        ).fetchall()
        self._read_versions()  # a late shard may have brought new ones to a run that we know
        found = {
            run: StoredResult(runs[run], self._versions[versions], passed, failed, red, seconds, _METRICS.decode(text))
            for run, versions, passed, failed, red, seconds, text in rows
            if run in runs
        }
        return [found[run] for run in runs if run in found]

    def latest_seconds(self, key: CaseKey, run_ids: Collection[int], count: int) -> dict[int, float]:
        """How long the case took in the last `count` of these runs to be added, by the id of the run."""
        seconds: dict[int, float] = {}
        query = 'SELECT run, seconds FROM results WHERE "case" = ? AND seconds > 0 ORDER BY run DESC'
        with contextlib.closing(self._execute(query, [self.cases[key]])) as rows:
            for run, taken in rows:
                if run in run_ids:
                    seconds[run] = taken
                if len(seconds) == count:
                    break
        return seconds

    def _read_lists(self) -> None:
        """Reads `runs`, oldest first, and then `cases` and the versions, so that none that a run names is missing."""
        rows = self._execute("""
            SELECT id, started, "commit", branch, dirty, shard_count,
                shard_count - (SELECT count(*) FROM shards WHERE run = id)
            FROM runs ORDER BY start_time, first_case_time, id
        """)
        self.runs = [Run(*row) for row in rows]
        self.cases: dict[CaseKey, int] = {CaseKey(*row[1:]): row[0] for row in self._execute("SELECT * FROM cases")}
        self._read_versions()

    def _read_versions(self) -> None:
        rows = self._execute("SELECT * FROM versions")
        self._versions: dict[int, Versions] = {row[0]: Versions(*row[1:]) for row in rows}

    def _add(self, report: Report) -> None:
        own = [fingerprint(report), *report.merged_from]
        if self._runs_with(own[:1]):
            return
        # Some of its results are there already if it merges runs that were added, or was added while it ran.
        known_runs = self._runs_with([*own, fingerprint_while_running(report)])
        run_id = min(known_runs) if known_runs else self._run_of_other_shards(report) or self._new_run(report)
        if any(result.is_unfinished for result in report.results):
            own.append(fingerprint_while_running(report))
        self._connection.executemany("INSERT OR IGNORE INTO reports VALUES (?, ?)", [(one, run_id) for one in own])
        if report.shard:
            self._execute("INSERT OR IGNORE INTO shards VALUES (?, ?)", [run_id, report.shard.index])

        repeats = defaultdict(list)
        for result in filter(tells_of_its_case, report.results):
            repeats[self._id_of_case(CaseKey.of(result))].append(result)
        run = Run(run_id, report.started, report.commit, report.branch, report.dirty)
        for case_id, results in repeats.items():
            if not any(self._has_result(case_id, known) for known in known_runs):
                self._add_result(case_id, StoredResult.of(results, run))

    def _add_result(self, case_id: int, result: StoredResult) -> None:
        ids = case_id, result.run.id, self._id_of_versions(result.versions)
        verdicts = result.has_passed, result.has_failed, result.is_red
        self._execute(_ADD_RESULT, [*ids, *verdicts, result.seconds, msgspec.json.encode(result.metrics).decode()])

    def _has_result(self, case_id: int, run_id: int) -> bool:
        return bool(self._value('SELECT 1 FROM results WHERE "case" = ? AND run = ?', case_id, run_id))

    def _runs_with(self, fingerprints: Iterable[str]) -> set[int]:
        found = {self._value("SELECT run FROM reports WHERE fingerprint = ?", one) for one in fingerprints}
        return found - {None}

    def _run_of_other_shards(self, report: Report) -> int | None:
        """The run that lacks this shard and started nearest to it, if there is one."""
        if not (shard := report.shard):
            return None
        run_id: int | None = self._value(
            """
            SELECT id FROM runs WHERE "commit" = ?1 AND label = ?2 AND selection = ?3 AND shard_count = ?4
            AND ?5 NOT IN (SELECT number FROM shards WHERE run = id) AND abs(start_time - ?6) <= ?7
            ORDER BY abs(start_time - ?6), id DESC
            """,
            *(report.commit, report.label, shard.selection, shard.count, shard.index),
            *(_start_time(report), _SECONDS_BETWEEN_SHARDS),
        )
        return run_id

    def _new_run(self, report: Report) -> int:
        # `started` has whole seconds, and two quick runs may share one.
        first_case_time = min((result.started for result in report.results if result.started), default=0)
        selection, shard_count = (report.shard.selection, report.shard.count) if report.shard else ("", 0)
        times = report.started, _start_time(report), first_case_time
        revision = report.commit, report.branch, report.dirty
        return self._insert("runs", *times, *revision, report.label, selection, shard_count)

    def _id_of_case(self, key: CaseKey) -> int:
        if key not in self.cases:
            self.cases[key] = self._insert("cases", *key)
        return self.cases[key]

    def _id_of_versions(self, versions: Versions) -> int:
        for known_id, known in self._versions.items():
            if known == versions:
                return known_id
        new_id = self._insert("versions", *versions)
        self._versions[new_id] = versions
        return new_id

    def _insert(self, table: str, *values: object) -> int:
        """Adds a row to a table whose first column is an id, and returns the id."""
        marks = ", ".join("?" * len(values))
        return self._execute(f"INSERT INTO {table} VALUES (NULL, {marks})", values).lastrowid or 0

    def _value(self, query: str, *parameters: object) -> Any:
        """The first column of the query's first row, or None."""
        row = self._execute(query, parameters).fetchone()
        return row[0] if row else None

    def _is_empty(self) -> bool:
        return not self._value("SELECT count(*) FROM sqlite_master")

    def _create_tables(self) -> None:
        with self._writing():
            if self._is_empty():  # another process may have been quicker
                self._execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                self._execute(f"PRAGMA user_version = {_FORMAT_VERSION}")
                for table in _TABLES:
                    self._execute(f"CREATE TABLE {table}")

    def _require_our_format(self) -> None:
        if self._value("PRAGMA application_id") != _APPLICATION_ID:
            raise sqlite3.DatabaseError("it is the database of another program; name another file")
        if (version := self._value("PRAGMA user_version")) != _FORMAT_VERSION:
            raise sqlite3.DatabaseError(f"it has format version {version}; upgrade gpu-harness")

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        """One transaction, which waits for its turn. An exception undoes it."""
        with self._connection:
            self._execute("BEGIN IMMEDIATE")
            yield


def _start_time(report: Report) -> float:
    try:
        return datetime.fromisoformat(report.started).timestamp()
    except ValueError as error:
        raise HarnessError(f"the results of {report.folder}: `started` is no time: {report.started!r}") from error
