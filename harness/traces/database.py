"""Opens a profiler's SQLite file so that nothing can change it, and no query can run for ever."""

import contextlib
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.core.files import short_path
from harness.traces.record import BadTrace
from harness.traces.source import limited_size, open_bytes

MAGIC = b"SQLite format 3\0"

_SECONDS_TO_READ, _MORE_PER_MEBIBYTE = 10, 2
_LONGEST_VALUE = 1 << 28


class Database:
    """An open SQLite file. A query may take `seconds` of CPU time, unless it is given its own limit."""

    def __init__(self, connection: sqlite3.Connection, seconds: float) -> None:
        self.connection, self._seconds = connection, seconds
        self.tables = [
            row["name"] for row in self.rows("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        ]

    def query(self, sql: str, seconds: float | None = None) -> sqlite3.Cursor:
        """Runs a query. Past its time limit, it raises sqlite3.OperationalError with the code SQLITE_INTERRUPT."""
        deadline = time.process_time() + (seconds or self._seconds)
        self.connection.set_progress_handler(lambda: time.process_time() > deadline, 10_000)
        return self.connection.execute(sql)

    def rows(self, sql: str) -> Iterator[dict[str, Any]]:
        cursor = self.query(sql)
        columns = [column[0] for column in cursor.description]
        return (dict(zip(columns, row, strict=True)) for row in cursor)

    def table(self, name: str) -> Iterator[dict[str, Any]]:
        """The rows of a table or view, or none if it is absent. Files of one schema version differ in their views."""
        return self.rows(f"SELECT * FROM {quoted(name)}") if name in self.tables else iter(())


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextlib.contextmanager
def open_database(path: Path) -> Iterator[Database]:
    """Opens the file read-only. A packed one is unpacked to a temporary file. Raises BadTrace or sqlite3.Error."""
    for sidecar in (path.with_name(path.name + suffix) for suffix in ("-journal", "-wal")):
        if sidecar.exists() and sidecar.stat().st_size:
            raise BadTrace(f"{short_path(path)} was never finished: its writer left {sidecar.name} behind")
    with contextlib.ExitStack() as stack:
        with path.open("rb") as file:
            is_packed = file.read(len(MAGIC)) != MAGIC
        if is_packed:
            limited_size(path)
            unpacked = stack.enter_context(tempfile.NamedTemporaryFile(prefix="gpu-harness-"))
            with open_bytes(path) as packed:
                shutil.copyfileobj(packed, unpacked)
            unpacked.flush()
            path = Path(unpacked.name)
        connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable=1", uri=True)
        stack.callback(connection.close)
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.execute("PRAGMA query_only = ON")
        yield Database(connection, _SECONDS_TO_READ + _MORE_PER_MEBIBYTE * (path.stat().st_size >> 20))
