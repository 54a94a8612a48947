"""Says what a trace holds."""

import json
from collections import Counter
from pathlib import Path

from harness.files import short_path
from harness.formats import open_trace, trace_files
from harness.formats.record import BadTrace
from harness.model import ExitCode
from harness.text import counted, printable


def inspect_trace(path: Path, as_json: bool) -> int:
    readers = [open_trace(file) for file in trace_files(path)]
    if not readers:
        raise BadTrace(f"{short_path(path)} holds no trace files")
    counts: Counter[tuple[str, str]] = Counter()
    threads = set()
    for record in (record for reader in readers for record in reader):
        counts[record.kind, record.name] += 1
        threads.add(record.thread)
    names: Counter[str] = Counter()
    kinds: Counter[str] = Counter()
    for (kind, name), count in sorted(counts.items()):
        names[name] += count
        kinds[kind] += count

    format_, thread_count = "+".join(sorted({reader.format for reader in readers})), len(threads - {""})
    if as_json:
        facts = {"format": format_, "records": counts.total(), "threads": thread_count, "kinds": kinds, "names": names}
        print(json.dumps(facts, indent=2))
    else:
        print(f"{format_}: {counted(counts.total(), 'record')} on {counted(thread_count, 'thread')}")
        for (kind, name), count in sorted(counts.items()):
            print(printable(f"{count:>9}  {kind:<9}  {name}"))
    return ExitCode.PASSED
