"""Ten times the input may cost at most twelve times the time. Start-up is left out, since it would hide the growth."""

import functools
import gc
import json
import lzma
import sqlite3
import time
from collections import deque
from unittest import mock

from harness.checks import agree as agreement
from harness.checks.expect import requirements as expectations
from harness.checks.expect.keys import ExpectSpec
from harness.checks.golden import golden_file
from harness.checks.golden.behaviour import Rules
from harness.checks.golden.comparison import compare
from harness.checks.golden.observation import observe
from harness.checks.verify import soundness
from harness.commands.inspect import inspect_trace
from harness.core.model import Deliverables, Finding, Report, Result, Verdict
from harness.report import github, html, junit, results_json
from harness.traces import columns, scanning
from harness.traces.perfetto_writer import packets
from harness.traces.source import read_whole
from harness.traces.trace import Trace
from harness.vortex import instruction_golden, lockstep
from harness.vortex.logs import VortexLog
from tests.bench.measure import grow, shared
from tests.support import DATA

MOST = 12


def seconds(work):
    """The least of up to five runs, which is the one that was disturbed least."""
    times = []
    while len(times) < 5 and (len(times) < 2 or sum(times) < 10):
        gc.collect()
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times)


def tenfold(what, prepare, size):
    """Both sizes get the native code. Else the smaller would be slow in Python, and hide any growth."""
    with mock.patch.object(scanning, "_LARGE_BYTES", 0), mock.patch.object(columns, "_MANY", 0):
        small, large = (seconds(prepare(scale)) for scale in (size // 10, size))
    return f"{what}: {small:.2f} s, then {large:.2f} s: {large / small:.1f}x", large <= MOST * small


def calls(path, count, threads, is_changed=False):
    """Real calls, dealt out to threads of which no two do the same. A change is in every thread."""
    real = [
        line.split(" ", 2)[2].rpartition(" :")[0] for line in (DATA / "roctracer/good_1.txt").open() if " hsa_" in line
    ]
    with path.open("w") as file:
        for number in range(count):
            turn, thread = divmod(number, threads)
            if not (is_changed and turn == count // threads // 2):
                call = real[(turn + (thread >> turn % 16 & 1)) % len(real)]
                file.write(f"{10**12 + 10 * number}:{10**12 + 10 * number + 5} 1:{thread + 1} {call} :{number + 1}\n")
    return path


def comparisons(project, _):
    def order(count, threads, is_changed):
        sides = [calls(project.folder / name, count, threads, is_changed and name == "b") for name in "ab"]

        def work():
            golden, actual = (observe(Trace.at(side), "order") for side in sides)
            assert bool(compare(golden, actual, Rules("order"), Trace.at(sides[1]))[0]) == is_changed

        return work

    for verdict, is_changed in (("passing", False), ("failing", True)):
        yield tenfold(f"order, a million calls, {verdict}", lambda size, c=is_changed: order(size, 1, c), 10**6)
        yield tenfold(f"order, 1,000 threads, {verdict}", lambda size, c=is_changed: order(200 * size, size, c), 1000)

    def stored(trace):
        (project.folder / "g").write_text(golden_file.render(observe(trace, "exact"), Rules("exact"), "t"))
        golden_file.load(project.folder / "g")

    def expect(trace):
        spec = ExpectSpec(name="hsa_*", inside="hsa_iterate*")
        expectations.evaluate(spec, list(trace.grouped(functools.partial(expectations.may_be_grouped, spec))))

    uses = {
        "count": lambda trace: observe(trace, "count"),
        "a golden, written and read": stored,
        "verify": lambda trace: soundness.verify(trace, Deliverables()),
        "expect": expect,
        "to Perfetto": lambda trace: deque(packets(record for _, record in trace), 0),
    }
    for what, use in uses.items():
        yield tenfold(
            what, lambda size, use=use: functools.partial(use, Trace.at(calls(project.folder / "a", size, 4))), 200_000
        )

    def in_two_formats(size):
        trace = Trace.at(calls(project.folder / "a", size, 4))
        (project.folder / "b").write_bytes(b"".join(packets(record for _, record in trace)))
        return lambda: agreement.compare(Trace([project.folder / "a", project.folder / "b"], ""))

    yield tenfold("agree", in_two_formats, 350_000)  # both are sorted on disk

    def logs(launches):
        return [VortexLog(repeated_log(project.folder / driver, driver, launches)) for driver in ("simx", "rtlsim")]

    yield tenfold("lockstep", lambda size: functools.partial(lockstep.compare, *logs(size)), 100)
    yield tenfold("instructions", lambda size: functools.partial(instruction_golden.observe, logs(size)[0]), 100)


def repeated_log(path, driver, times):
    head, start, body = lzma.decompress((DATA / f"vortex/v2.x-2025-10/mix.{driver}.log.xz").read_bytes()).partition(
        b"[VXDRV] START"
    )
    return grow(path, start + body, times * len(start + body), head)


def _repeated_lines(header_lines):
    def write(source, path, times):
        lines = read_whole(source).splitlines(keepends=True)
        path.write_bytes(b"".join(lines[:header_lines] + lines[header_lines:] * times))

    return write


def _repeated_list(*keys):
    def write(source, path, times):
        document = json.loads(read_whole(source))
        functools.reduce(lambda inner, key: inner[key], keys, document).__imul__(times)
        path.write_text(json.dumps(document))

    return write


def _repeated_rows(glob):
    def write(source, path, times):
        path.write_bytes(read_whole(source))
        database = sqlite3.connect(path)
        (table,) = database.execute("SELECT name FROM sqlite_master WHERE name GLOB ?", [glob]).fetchone()
        columns = ", ".join(f'"{row[1]}"' for row in database.execute(f"PRAGMA table_info({table})") if row[1] != "id")
        rows = database.execute(f"SELECT {columns} FROM {table}").fetchall()
        database.executemany(
            f"INSERT INTO {table} ({columns}) VALUES ({', '.join('?' * len(rows[0]))})", rows * (times - 1)
        )
        database.commit()
        database.close()

    return write


def readers(project, _):
    v3, corpus = DATA / "rocprofv3/good", shared("corpus")
    sources = [
        (DATA / "roctracer/good_1.txt", _repeated_lines(0), 10_000),
        (v3 / "out_hsa_api_trace.csv", _repeated_lines(1), 10_000),
        (v3 / "out_hsa_api_stats.csv", _repeated_lines(1), 10_000),
        (v3 / "out_agent_info.csv", _repeated_lines(1), 20_000),
        (corpus / "rocprofv3-csv/hipkittens-counters/lds_conflict_counter_collection.csv", _repeated_lines(1), 500),
        (v3 / "out_results.json.xz", _repeated_list("rocprofiler-sdk-tool", 0, "buffer_records", "hsa_api"), 10_000),
        (v3 / "out_results.db.xz", _repeated_rows("rocpd_region_0*"), 3000),
        (corpus / "rpd/matmul_result.rpd", _repeated_rows("rocpd_api"), 1000),
        (corpus / "rocprof-v1/hipkittens/results.db", _repeated_rows("HSA"), 100),
        (corpus / "rocprof-v1/hipkittens/results.json.xz", _repeated_list("traceEvents"), 100),
        (corpus / "rocprof-v1/hpctraining-counters/results.csv", _repeated_lines(1), 50),
        (DATA / "rocprof-sys/run/perfetto-trace.proto.xz", _repeated_lines(0), 80),  # both are sorted on disk
        (DATA / "rocprof-sys/run/wall_clock.json.xz", _repeated_list("timemory", "wall_clock", "ranks"), 3000),
        (DATA / "rocprof-sys/run/wall_clock.txt", _repeated_lines(5), 10_000),
        (DATA / "rocprof-sys/causal/experiments1.json.xz", _repeated_list("rocprofsys", "causal", "records"), 2000),
        (corpus / "causal/coz/profile.coz", _repeated_lines(0), 10_000),
        *((DATA / f"vortex/v2.x-2025-10/mix.{driver}.log.xz", _repeated_lines(0), 50) for driver in ("simx", "rtlsim")),
    ]
    for source, write, times in sources:

        def prepare(size, source=source, write=write):
            write(source, project.folder / "input", size)
            return lambda: deque(Trace.at(project.folder / "input"), 0)

        yield tenfold(Trace.at(source).readers[0].format, prepare, times)


def scanners(project, _):
    v3 = DATA / "rocprofv3/good"
    sources = [
        (DATA / "roctracer/good_1.txt", _repeated_lines(0), 50_000),
        (v3 / "out_hsa_api_trace.csv", _repeated_lines(1), 50_000),
        (v3 / "out_results.json.xz", _repeated_list("rocprofiler-sdk-tool", 0, "buffer_records", "hsa_api"), 20_000),
        (DATA / "rocprof-sys/run/perfetto-trace.proto.xz", _repeated_lines(0), 500),
    ]
    for source, write, times in sources:

        def prepare(size, source=source, write=write):
            write(source, project.folder / "input", size)
            return functools.partial(inspect_trace, project.folder / "input")

        yield tenfold(Trace.at(source).readers[0].format, prepare, times)


def _report(cases):
    failure = (Finding("exit", "exit code 1, expected 0", "a line of detail\n" * 20),)
    results = (
        Result(
            "s",
            f"c{n}",
            "c",
            *((Verdict.PASSED,) if n % 5 else (Verdict.FAILED, failure)),
            folder=f"/{n}",
            started=1 + n,
        )
        for n in range(cases)
    )
    return Report(started="", results=tuple(results))


def reports(*_):
    renderers = {"JUnit": junit.render, "JSON": results_json.render, "HTML": html.render}
    renderers["GitHub"] = lambda report: github.summary(report.results, github.SUMMARY_BYTES)
    for what, render in renderers.items():
        yield tenfold(what, lambda size, render=render: functools.partial(render, _report(size)), 20_000)


BENCHMARKS = [readers, scanners, comparisons, reports]
