"""A synthetic hipFile trace, since no real one is at hand. It has the layout of rocprofv3's JSON and rocpd files."""

import json
import sqlite3

CALLS = [
    *("hipFileGetVersion", "hipFileGetOpErrorString", "hipFileUseCount", "hipFileDriverOpen"),
    *(f"hipFile{verb}Parameter{type_}" for verb in ("Get", "Set") for type_ in ("SizeT", "Bool")),
]


def write(folder, change=lambda process, regions: None):
    """`change` may damage the JSON file's process, or the rows of the database."""
    operations = [*CALLS, *(f"synthetic{number}" for number in range(31 - len(CALLS)))]
    calls = [
        {
            "size": 200,
            "kind": 1,
            "operation": at,
            "correlation_id": {"internal": at + 1},
            "thread_id": 7,
            "start_timestamp": 100 * at + 10,
            "end_timestamp": 100 * at + 50,
            "args": [{"name": "param", "value": "1"}] * ("Parameter" in name),
            "retval": {"err": 0},
        }
        for at, name in enumerate(CALLS)
    ]
    tables = [{"kind": "NONE", "operations": []}, {"kind": "HIPFILE_API_EXT", "operations": operations}]
    process = {"metadata": {"pid": 7}, "strings": {"buffer_records": tables}, "buffer_records": {"hipfile_api": calls}}
    regions = [(at + 1, name, 100 * at + 10, 100 * at + 50) for at, name in enumerate(CALLS)]
    change(process, regions)

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "synthetic_results.json").write_text(json.dumps({"rocprofiler-sdk-tool": [process]}))
    database = sqlite3.connect(folder / "synthetic_results.db")
    database.execute("CREATE TABLE regions (id, name, start, end, stack_id, guid, pid, tid, category)")
    database.executemany("INSERT INTO regions VALUES (?1, ?2, ?3, ?4, ?1, 'g', 7, 7, 'HIPFILE_API_EXT')", regions)
    database.commit()
    database.close()
    return folder


def _calls(process):
    return process["buffer_records"]["hipfile_api"]


DAMAGE = {
    "no records": lambda process, regions: (_calls(process).clear(), regions.clear()),
    "a call is missing": lambda process, regions: (_calls(process).pop(), regions.pop()),
    "a short table": lambda process, _: process["strings"]["buffer_records"][1]["operations"].pop(),
    "no arguments": lambda process, _: [call["args"].clear() for call in _calls(process)],
    "no args key": lambda process, _: _calls(process)[0].pop("args"),
    "no retval": lambda process, _: _calls(process)[0].pop("retval"),
    "no id": lambda process, _: _calls(process)[0].pop("correlation_id"),
    "no size": lambda process, _: _calls(process)[0].update(size=0),
    "no thread": lambda process, _: _calls(process)[0].update(thread_id=0),
    "no duration": lambda process, _: _calls(process)[0].update(end_timestamp=10),
    "a row is missing": lambda _, regions: regions.pop(),
}
