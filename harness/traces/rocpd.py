"""Reads rocpd databases, of rocprofv3 and rocprof-sys, and the older `.rpd` files of rocmProfileData."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from harness.traces.database import MAGIC, Database, open_database
from harness.traces.launch_sizes import launch_sizes
from harness.traces.record import DEVICE_WORK, Kind, Reader, Record, kind_of, kind_of_call, kind_of_device_work
from harness.traces.rocprofv3_json import ROCPROFV3_KINDS

_SIZES = [f"{size}_{axis}" for size in ("grid", "workgroup") for axis in "xyz"]
_FIELDS = {name: name for name in ("address", "lds_size", "scratch_size", "dispatch_id", "kernel_id", *_SIZES)}
_FIELDS |= {name: name for name in ("vgpr_count", "accum_vgpr_count", "sgpr_count")}
_FIELDS |= {"size": "bytes", "agent_abs_index": "agent", "queue_id": "queue", "stream_id": "stream", "tid": "thread_id"}
_RPD_ARGUMENTS = {name: name for name in ("stream", "width", "height", "kind", "dst", "src")}
_RPD_ARGUMENTS |= {"size": "sizeBytes", "groupSegmentSize": "sharedMemBytes"}
_COUNTERS = """SELECT info.name, info.pid, event.value FROM rocpd_pmc_event event
    JOIN rocpd_info_pmc info ON info.id = event.pmc_id AND info.guid = event.guid"""


class _Row(msgspec.Struct, gc=False):
    """The columns that the views share. `stack_id` is what the other formats call the correlation id."""

    start: int
    end: int
    pid: int
    tid: int | None = None
    name: str | None = None
    category: str | None = None
    stack_id: int | None = None


class _Extra(msgspec.Struct):
    message: str = ""


class Rocpd(Reader):
    format = "rocpd"
    kinds = ROCPROFV3_KINDS
    errors = (sqlite3.Error,)

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.startswith(MAGIC)

    def _records(self) -> Iterator[Record]:
        with open_database(self.path) as database:
            if "regions" not in database.tables:
                raise ValueError("it has no view 'regions', so it is no database of a ROCm profiler")
            # An early rocprof-sys repeats a device's work as regions, and gives that work ids that no call has.
            has_usable_ids = True
            for region in _regions(database):
                if region.kind in DEVICE_WORK or region.kind is Kind.ALLOCATION:
                    has_usable_ids = False
                else:
                    yield region
            yield from _marks(database)
            for view, kind in (("kernels", Kind.KERNEL), ("memory_copies", Kind.COPY)):
                for row in database.table(view):
                    if not has_usable_ids:
                        row["stack_id"] = None
                    yield _record(row, kind)
            for row in database.table("memory_allocations"):
                yield _record(row | {"name": _allocation_name(row)}, Kind.ALLOCATION)
            yield from _counters(database)


def _allocation_name(row: dict[str, Any]) -> str:
    """The name that rocprofv3's other formats give this allocation or release."""
    if row["level"] == "SCRATCH":
        return f"SCRATCH_MEMORY_{row['type']}"
    operation = "ALLOCATE" if row["type"] == "ALLOC" else row["type"]
    if row["level"] == "VIRTUAL":
        return f"MEMORY_ALLOCATION_VMEM_{operation}"
    return f"MEMORY_ALLOCATION_{operation}"


def _record(row: dict[str, Any], kind: Kind | None = None) -> Record:
    """The record of a row. Give `kind` for work on a device, which has no thread; a call's comes from its category."""
    known = msgspec.convert(row, _Row)
    name, category = known.name or "", known.category or ""
    return Record(
        kind or kind_of(category, name),
        name,
        row["id"],
        "" if kind else f"{known.pid}:{known.tid}",
        known.start,
        known.end,
        id=known.stack_id,
        process=str(known.pid),
        category=category,
        fields={field: row[column] for column, field in _FIELDS.items() if row.get(column) is not None},
    )


def _regions(database: Database) -> Iterator[Record]:
    arguments: defaultdict[tuple[str, int], dict[str, Any]] = defaultdict(dict)
    for row in database.table("region_args"):
        arguments[row["guid"], row["id"]][row["name"]] = row["value"]
    for row in database.table("regions"):
        record = _record(row)
        if record.kind is Kind.MARKER:
            record.name = _message(row) or record.name
        record.fields = arguments.get((row["guid"], row["id"]))
        yield record


def _marks(database: Database) -> Iterator[Record]:
    for row in database.table("samples"):
        if kind_of(str(row["category"]), "") is Kind.MARKER:
            yield _record(row | {"name": _message(row), "start": row["timestamp"], "end": row["timestamp"]})


def _message(row: dict[str, Any]) -> str:
    return msgspec.json.decode(row.get("extdata") or "{}", type=_Extra).message


def _counters(database: Database) -> Iterator[Record]:
    """Yields the counter values. rocprof-sys leaves their view empty, so then they are read from the tables."""
    found = [
        (row["counter_name"], row, {"kernel": row["kernel_name"]}) for row in database.table("counters_collection")
    ]
    if not found and "rocpd_pmc_event" in database.tables:
        found = [(row["name"], row, {}) for row in database.rows(_COUNTERS)]
    for number, (name, row, fields) in enumerate(found, 1):
        value, pid = float(row["value"]), str(row["pid"])
        yield Record(Kind.COUNTER, str(name), number, process=pid, fields=fields, value=value, is_timed=False)


class _RpdCall(msgspec.Struct, rename="camel"):
    id: int
    pid: int
    tid: int
    start: int
    end: int
    api_name: str
    args: str


class _RpdWork(msgspec.Struct, rename="camel"):
    id: int
    gpu_id: int
    queue_id: int
    start: int
    end: int
    description: str
    op_type: str


class Rpd(Reader):
    format = "rpd"
    file_names = r".*\.rpd"
    kinds = DEVICE_WORK | {Kind.HIP, Kind.MARKER}
    errors = (sqlite3.Error,)

    @staticmethod
    def recognises(head: bytes) -> bool:
        return head.startswith(MAGIC) and b"rocpd_api_ops" in head

    def scope_of(self, record: Record) -> str:
        return str(self.path)

    def _records(self) -> Iterator[Record]:
        with open_database(self.path) as database:
            details = {
                row["api_ptr_id"]: row for name in ("rocpd_kernelapi", "rocpd_copyapi") for row in database.table(name)
            }
            of_work = {}  # what each call tells of the work that it has started, by its id
            for row in database.rows("SELECT * FROM api"):
                call = _rpd_call(msgspec.convert(row, _RpdCall))
                if more := details.get(call.id):
                    call.fields = (call.fields or {}) | _rpd_arguments(more)
                    of_work[call.id] = _rpd_sizes(call.name, more)
                yield call
            callers = dict(database.query("SELECT op_id, api_id FROM rocpd_api_ops"))
            for row in database.rows("SELECT * FROM op"):
                work = msgspec.convert(row, _RpdWork)
                caller = int(callers[work.id]) if work.id in callers else None
                yield _rpd_work(work, caller, of_work.get(caller, {}))


def _rpd_arguments(details: dict[str, Any]) -> dict[str, str]:
    """The arguments of a launch or a copy, which rpd keeps in tables of their own."""
    return {name: str(details[key]) for key, name in _RPD_ARGUMENTS.items() if details.get(key) not in ("", None)}


def _rpd_sizes(call: str, details: dict[str, Any]) -> dict[str, int]:
    if details.get("size"):
        return {"bytes": details["size"]}
    if details.get("gridX"):
        grid = details["gridX"], details["gridY"], details["gridZ"]
        return launch_sizes(call, grid, (details["workgroupX"], details["workgroupY"], details["workgroupZ"]))
    return {}


def _rpd_call(call: _RpdCall) -> Record:
    name, fields = call.api_name, {}
    if name == "UserMarker":
        kind, name = Kind.MARKER, call.args
    elif name.lstrip("_").startswith(("hip", "hsa")):
        kind = kind_of_call(name)
        fields = dict(pair.split("=", 1) for pair in call.args.split(" | ") if "=" in pair)
    else:
        kind = Kind.REGION
    return Record(kind, name, call.id, f"{call.pid}:{call.tid}", call.start, call.end, id=call.id, fields=fields)


def _rpd_work(work: _RpdWork, caller: int | None, sizes: dict[str, int]) -> Record:
    fields = {"agent": work.gpu_id, "queue": work.queue_id} | sizes
    kind, name = kind_of_device_work(work.op_type), work.description or work.op_type
    return Record(kind, name, work.id, "", work.start, work.end, id=caller, category=work.op_type, fields=fields)
