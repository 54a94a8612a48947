"""Says what a trace holds."""

import json
from collections import Counter
from pathlib import Path

from harness.core.model import ExitCode
from harness.core.text import counted, for_console
from harness.traces.record import DESCRIPTIONS, BadTrace, Kind
from harness.traces.trace import Trace


def inspect_trace(path: Path, as_json: bool) -> int:
    trace = Trace.at(path)
    if not trace.files:
        raise BadTrace(f"{trace.source} holds no trace files")
    # A single file is shown as it is; a folder has each event once, however many formats hold it.
    records = iter(trace.readers[0]) if len(trace.files) == 1 else (record for _, record in trace)
    kinds: Counter[Kind] = Counter()
    counts: Counter[tuple[Kind, str]] = Counter()
    threads = set()
    for record in records:
        if len(trace.files) == 1 or record.kind not in DESCRIPTIONS:
            kinds[record.kind] += 1
            counts[record.kind, record.name] += record.count
            threads.add(record.thread)
    names: Counter[str] = Counter()
    counters: Counter[str] = Counter()
    for (kind, name), count in sorted(counts.items()):
        (counters if kind is Kind.COUNTER else names)[name] += count

    samples, format_, thread_count = kinds.pop(Kind.COUNTER, 0), "+".join(sorted(trace.formats)), len(threads - {""})
    if as_json:
        facts = {"format": format_, "records": kinds.total(), "threads": thread_count, "kinds": kinds, "names": names}
        print(json.dumps(facts | {"counter_samples": samples, "counters": counters}, indent=2))
        return ExitCode.PASSED
    apart = f", and {counted(samples, 'counter sample')}" * bool(samples)
    print(f"{format_}: {counted(kinds.total(), 'record')} on {counted(thread_count, 'thread')}{apart}")
    for (kind, name), count in sorted(counts.items()):
        print(for_console(f"{count:>9}  {kind:<10}  {name}"))
    return ExitCode.PASSED
