import json
from collections.abc import Iterator

from harness.api import Record

OPERATIONS = 31


def operation_table(records: list[Record]) -> Iterator[str]:
    """A function that hipFile gains or loses changes the length of the profiler's table."""
    for file in {record.file for record in records}:
        for process in json.loads(file.read_bytes())["rocprofiler-sdk-tool"]:
            tables = {table["kind"]: table["operations"] for table in process["strings"]["buffer_records"]}
            known = tables.get("HIPFILE_API_EXT", ())
            if len(known) != OPERATIONS:
                yield f"{file.name} lists {len(known)} hipFile operations, not {OPERATIONS}"
            for name in {record.name for record in records}.difference(known):
                yield f"{name} is no operation of hipFile"
