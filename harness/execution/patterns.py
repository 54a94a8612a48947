"""The built-in abort patterns. They match anywhere in a line, since a prefix or unfinished text may come first."""

import functools
from typing import NamedTuple

from harness.core.registry import Registry


class Pattern(NamedTuple):
    name: str
    regex: str  # in the syntax that `re` and hyperscan share
    meaning: str
    on_gpu: bool = False  # the GPU may no longer work afterwards
    is_symptom: bool = False  # it says that something failed, but not what
    quoted: int = 250  # how many characters after the match a report shows


_FATAL_SIGNAL = r"(?:4|6|7|8|11)\b"
_CRASH = "(?:Aborted|Segmentation fault|Bus error|Illegal instruction|Floating point exception)"

# The app is not at fault, so this gives the verdict `error`, and `abort_patterns = false` does not turn it off.
CANNOT_SIMULATE = Pattern(
    "gpu-sim-unsupported",
    "gpu-sim: cannot simulate: ",
    "the case needs a real GPU; set `requires.gpu = true`",
    quoted=2000,
)

ROCM_ABORTS = (
    CANNOT_SIMULATE,
    Pattern(
        "gpu-sim-memory",
        "gpu-sim: memory error: ",
        "a kernel has a bug that a real GPU may hide",
        quoted=2000,
    ),
    Pattern(
        "gpu-memory-fault",
        r"[Mm]emory access fault by GPU (?:node-|\d+ \(agent)|Memory critical error by agent node-"
        r"|Memory Fault Error \[",
        "a kernel touched memory that is not mapped for it",
        on_gpu=True,
    ),
    Pattern("gpu-hang", r"HW Exception by GPU node-", "the GPU hung or was reset", on_gpu=True),
    Pattern(
        "gpu-queue-error",
        r"aborting with (?:error :|status: 0x)|queue error handling is not supported"
        r"|Queue error - HSA_STATUS_ERROR_|Queue at \S+ inactivated due to async error",
        "a kernel raised an exception, and its queue was shut down",
        on_gpu=True,
    ),
    Pattern("gpu-assertion", r"Device-side assertion `.*' failed\.", "an assert() in a kernel failed", on_gpu=True),
    Pattern("gpu-core-dump", r"GPU core dump (?:created|failed)", "a kernel crashed", on_gpu=True),
    Pattern(
        "hip-no-binary",
        r"hipErrorNoBinaryForGpu: (?:Unable to|Coul?dn't) find|Cannot find Symbol with name",
        "the app was not compiled for this GPU",
    ),
    Pattern(
        "tool-not-loaded",
        r'from LD_PRELOAD cannot be preloaded|Tool lib ".*" failed to load|aqlprofile API table load failed',
        "a tool's library did not load, so the app ran without it",
    ),
    Pattern(
        "tracer-error",
        r"ROCtracer (?:fatal )?error:|gpu-harness tracer: cannot write the trace",
        "the tracer gave up, so its trace is not whole",
    ),
    Pattern(
        "rocprof-data",
        r"Profiling (?:data corrupted|error found): '|tblextr\.py: .*bad record|Missing rocm_agent_enumerator binary",
        "rocprof could not start the app, or process what it had recorded",
    ),
    Pattern(
        "profiler-signal",
        rf"rocprofv3\w* caught signal {_FATAL_SIGNAL}|\] Signal {_FATAL_SIGNAL} caught"
        r"|\*\*\* SIG(?:SEGV|ABRT|BUS|ILL|FPE) \(@",
        "the app or the profiler crashed, and the profiler caught the signal",
    ),
    Pattern(
        "rocprof-sys-error",
        r"### ERROR ###|address of faulting memory reference|calling abort.. in ",
        "the app or rocprof-sys crashed",
    ),
    Pattern("rocprof-sys-hash", r"unknown-hash=", "rocprof-sys lost the name of a region"),
    Pattern(
        "child-exit-code",
        r"exiting with non-zero exit code|Exit code: [1-9]",
        "a wrapper saw its program fail",
    ),
)

HOST_ABORTS = (
    Pattern(
        "heap-corruption",
        r"(?:free|malloc|realloc|munmap_chunk)\(\): (?:corrupted|invalid|double free|unaligned)"
        r"|corrupted (?:double-linked list|size vs\. prev_size)|double free or corruption"
        r"|\*\*\* (?:stack smashing|buffer overflow) detected \*\*\*",
        "glibc found memory overwritten or freed twice",
    ),
    Pattern("assertion", r": Assertion [`'].*' failed\.", "an assert() failed"),
    Pattern(
        "uncaught-exception",
        r"terminate called (?:after throwing an instance|without an active exception)",
        "a C++ exception was not caught",
    ),
    Pattern(
        "child-crashed",
        rf"{_CRASH} +\(core dumped\)|line \d+: +\d+ {_CRASH}"
        rf"|^{_CRASH}\r?$",  # dash prints no more than that, so here the whole line must match
        "a program that a script started has crashed",
    ),
    Pattern(
        "make-error",
        r"make(?:\[\d+\])?: \*\*\* \[.*\] (?:Error \d|Aborted|Segmentation fault)",
        "a command that make started has failed; above 128, the number is 128 plus a signal",
        is_symptom=True,
    ),
    Pattern("python-fatal", r"Fatal Python error: ", "the Python interpreter crashed"),
    Pattern(
        "sanitizer",
        r"(?:ERROR|WARNING): (?:Address|Leak|Thread|Memory)Sanitizer: |:\d+:\d+: runtime error: ",
        "a sanitizer found a bad access, a leak, a race or undefined behaviour",
    ),
)

WARNINGS = (
    Pattern(
        "swapped-times",
        r"start time is after end time.*Swapping the values",
        "the profiler repaired a record, so its file looks cleaner than the data was",
    ),
    Pattern("dangling-id", r"retiring dangling correlation ID \d", "an operation was still open at shut-down"),
)


_PLUGIN_ABORTS: Registry[tuple[Pattern, ...]] = Registry("abort patterns", {})


@functools.cache
def abort_patterns() -> tuple[Pattern, ...]:
    """The built-in and plugins' patterns. Where several match a line the first counts, so general ones come last."""
    of_plugins = (pattern for patterns in _PLUGIN_ABORTS.values() for pattern in patterns)
    return (*ROCM_ABORTS, *of_plugins, *HOST_ABORTS)


def is_gpu_fault(name: str) -> bool:
    """Whether the abort pattern with this name means that the GPU may no longer work."""
    return any(pattern.on_gpu for pattern in abort_patterns() if pattern.name == name)


def names_a_cause(name: str) -> bool:
    """Whether the abort pattern with this name says what failed, and not only that something did."""
    return any(not pattern.is_symptom for pattern in abort_patterns() if pattern.name == name)
