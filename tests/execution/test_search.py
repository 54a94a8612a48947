import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core.spec import CaseSpec
from harness.execution.patterns import abort_patterns
from harness.execution.search import LONGEST_LINE, OutputSearch

FATAL = {
    "gpu-sim-unsupported": ["gpu-sim: cannot simulate: the instruction image_load"],
    "gpu-sim-memory": ["gpu-sim: memory error: store of 4 bytes"],
    "gpu-memory-fault": [
        "Memory access fault by GPU node-2 (Agent handle: 0x55d0) on address (nil). Reason: Page not present",
        "Memory critical error by agent node-0 (Agent handle: 0x55d0) on address 0x7f00. Reason: Memory in use.",
        ":0:rocdevice.cpp :3905: 100 us:  Memory Fault Error [host: n, GPU index: 0, faulting addr: 0x10, kernel: k]",
        "AMDGPU fatal error 1: Memory access fault by GPU 1 (agent 0x1000) at virtual address (nil).",
        "AMDGPU error: memory access fault by GPU 8 (agent 0x1000) at virtual address (nil).",
    ],
    "gpu-hang": ["HW Exception by GPU node-1 (Agent handle: 0x55d0) reason :GPU Hang"],
    "gpu-queue-error": [
        "Callback: Queue 0x7f00 aborting with error : HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION: code: 0x29",
        "Device::callbackQueue aborting with error : HSA_STATUS_ERROR_EXCEPTION",
        "Device::callbackQueue aborting with status: 0x100f",
        'error(4105) "queue_event_callback(), queue error handling is not supported"',
        "Warning: Queue error - HSA_STATUS_ERROR_MEMORY_FAULT",
        "Queue at 0x7f00 inactivated due to async error:",
    ],
    "gpu-assertion": ["fill.hip:7: void fill(int *): Device-side assertion `p' failed."],
    "gpu-core-dump": ["GPU core dump created: gpucore.12", "GPU core dump failed"],
    "hip-no-binary": [
        "hipErrorNoBinaryForGpu: Unable to find code object for all current devices!",
        'guarantee(false && "hipErrorNoBinaryForGpu: Coudn\'t find binary for current devices!")',
    ],
    "tool-not-loaded": [
        "aqlprofile API table load failed: HSA_STATUS_ERROR: A generic error has occurred.",
        "ERROR: ld.so: object 'libtool.so' from LD_PRELOAD cannot be preloaded (cannot open shared object file)",
    ],
    "tracer-error": ["ROCtracer fatal error: open file error"],
    "rocprof-data": [
        "Profiling data corrupted: '/tmp/results.txt'",
        "Profiling error found: 'text'",
        "tblextr.py: kfd bad record: 'text'",
    ],
    "profiler-signal": [
        "[PPID=1][PID=2][TID=2][rocprofv3_error_signal_handler] rocprofv3 caught signal 11...",
        "rocprofv3_error_signal_handler caught signal 6...",
        "[omnitrace][12][0] Signal 11 caught : Segmentation fault (Address not mapped to object [0x0])",
    ],
    "rocprof-sys-error": [
        "### ERROR ### [omnitrace][PID=1][TID=0] signal=11 (SIGSEGV) segmentation violation.",
        "address of faulting memory reference: 0x0",
        "calling abort() in finalize",
    ],
    "rocprof-sys-hash": ["|0>>> unknown-hash=1234"],
    "child-exit-code": ["exiting with non-zero exit code: 3", "Exit code: 1"],
    "rtl-assertion": [
        "[2153] %Error: VX_lsu_slice.sv:187: Assertion failed in TOP.vortex: misaligned memory access",
        "%Error: VX_lsu_slice.sv:187: Verilog $stop",
    ],
    "vortex-rtl-fault": [
        "100: *** core0-scoreboard-timeout: wid=0, PC=0x80000000, tmask=1",
        "100: *** core0-scoreboard: invalid writeback register: wid=0",
    ],
    "vortex-memory-fault": ["Memory access violation from 0x20000 to 0x20004, curent flags=2, access flags=1"],
    "vortex-kernel-fault": ["Error: invalid CSR read addr=0xb1f"],
    "vortex-wrong-result": ["*** error: [3] expected=1, actual=2, a=0, b=1"],
    "vortex-no-counters": ["PERF: instrs=-4995072469926809587, cycles=-4995072469926809587, IPC=1.000000"],
    "vortex-runtime-error": [
        "invalid caps id: 9",
        "[VXDRV] Error: 'fpgaOpen()' returned 3, not supported!",
        "OpenCL Error: 'clBuildProgram()' returned -11!",
    ],
    "heap-corruption": [
        "free(): corrupted unsorted chunks",
        "corrupted double-linked list",
        "double free or corruption (fasttop)",
        "free(): invalid next size (fast)",
        "corrupted size vs. prev_size",
    ],
    "assertion": ["app: app.c:3: main: Assertion `size > 0' failed."],
    "uncaught-exception": ["terminate called after throwing an instance of 'std::bad_alloc'"],
    "child-crashed": ["Aborted (core dumped)", "run.sh: line 4: 123 Aborted                 (core dumped) ./app"],
    "make-error": ["make: *** [run-simx] Error 134", "make[1]: *** [Makefile:9: run-simx] Error 1"],
    "python-fatal": ["Fatal Python error: Aborted"],
    "sanitizer": [
        "==1==ERROR: AddressSanitizer: heap-buffer-overflow on amdgpu device 0 at pc 0x7f",
        "==1==ERROR: LeakSanitizer: detected memory leaks",
        "WARNING: ThreadSanitizer: data race (pid=1)",
        "a.c:3:5: runtime error: signed integer overflow",
    ],
}

HARMLESS = """\
E20250101 10:00:01.000100 1400 output_stream.cpp:105] Opened result file: out/run_kernel_trace.csv
W20250101 10:00:01.000100 1400 simple_timer.cpp:55] [rocprofv3] tool initialization ::     0.1 sec
E20250101 10:00:01.000100 1400 [rocprofiler-sdk-rocattach] Attachment success to pid 12
[ FAILED   ] 0 tests.
[       OK ] io.reports_open_failure (2 ms)
<testsuite errors="0" failures="0">
HSA_TOOLS_REPORT_LOAD_FAILURE=1
:3:hip_error.cpp            :27  : 100 us:  hipGetLastError (  )
init: Returned hipErrorNoBinaryForGpu : continue parsing remaining modules
BFD error: /dev/zero: file format not recognized
perf_event_paranoid has a value of 4. Disabling PAPI (requires a value <= 2)...
0 metrics
100: *** core0-scoreboard-stall: wid=0, PC=0x80000000
rocprofv3 caught signal 15...
rocprofv3 caught signal 2...
ROCPRofiler: 0 contexts collected, output directory /tmp/out
File 'results.csv' is generating
PERF: instrs=0, cycles=0, IPC=-nan
Exit code: 0
Memory Fault Errors: 0
[       OK ] handles a memory access fault by GPU 1 (3 ms)
Queue error - none
no queue was inactivated due to async error
Device-side assertions are enabled
handler installed for: Segmentation fault
Aborted transactions: 0
"""


def scan(*pieces, **keys):
    search = OutputSearch(CaseSpec(**keys))
    for piece in pieces:
        search.feed("log", piece.encode())
        search.search_unfinished_lines()
    search.close()
    return search


def test_every_pattern_has_an_example():
    assert FATAL.keys() == {pattern.name for pattern in abort_patterns()}


@pytest.mark.parametrize("first_line", ["fine", "fine " * 2000], ids=["little output", "much output"])
def test_fatal_lines_are_named_after_any_prefix(first_line):
    expected = {line: (name, 2) for name, lines in FATAL.items() for line in lines}
    hits = {line: scan(f"{first_line}\n4: tile 3 ... {line}\n").fault for line in expected}
    assert {line: hit and (hit.pattern, hit.line) for line, hit in hits.items()} == expected


@pytest.mark.parametrize("lines_after", [1, 2000])
@pytest.mark.parametrize("line", ["Segmentation fault", "Aborted", "Bus error\r", "Floating point exception"])
def test_dash_reports_a_crash_in_a_line_of_its_own(line, lines_after):
    fault = scan(f"fine\n{line}\n" + "fine\n" * lines_after).fault
    assert (fault.pattern, fault.line) == ("child-crashed", 2)
    assert scan(f"fine\n{line}", " count: 0\n").fault is None


def test_lookalikes_do_not_abort():
    search = scan(HARMLESS)
    assert (search.fault, search.remarks) == (None, ())


@given(st.sampled_from([line for lines in FATAL.values() for line in lines]), st.lists(st.integers(0, 1200)))
def test_where_reads_end_makes_no_difference(line, cuts):
    text = f"{HARMLESS}{line}\nFatal Python error: later\n"
    ends = [0, *sorted(cuts), len(text)]
    assert scan(*(text[start:end] for start, end in itertools.pairwise(ends))).fault == scan(text).fault


@pytest.mark.parametrize("kept", [1, 10])
def test_a_match_may_span_the_pieces_of_an_endless_line(kept):
    line = "GPU core dump failed"
    assert scan("x" * LONGEST_LINE + line[:kept], line[kept:] + "x" * LONGEST_LINE).fault.pattern == "gpu-core-dump"


def test_colours_and_carriage_returns_hide_nothing():
    assert scan("Fatal \x1b[1mPython\x1b[0m error: x\n").fault.pattern == "python-fatal"
    assert scan("\x1b[32mPASSED\x1b[0m\r\n", pass_regex=("^PASSED$",)).unmatched == []


def test_patterns_match_within_a_line():
    assert scan("a\nb\n", pass_regex=(r"a\sb", "^b$")).unmatched == [r"a\sb"]


def test_an_exempted_line_is_counted_and_shields_no_other():
    search = scan("Exit code: 1", " (as planned)\n", "Exit code: 2\n", ignore_regex=("as planned",))
    assert search.fault.line == 2
    assert "exempted 1 line" in search.remarks[0].message


def test_own_patterns_work_without_the_built_in_ones():
    assert scan("Exit code: 1\nlane 3 (3)\n", abort_patterns=False, fail_regex=(r"(\d) \(\1\)",)).fault.line == 2


def test_repaired_records_are_warned_of():
    search = scan("start time is after end time by 5 ns. Swapping the values\n" * 2)
    assert search.fault is None
    assert [(remark.level, remark.message[:24]) for remark in search.remarks] == [
        ("warning", "swapped-times on 2 lines")
    ]
