"""The pass lines and the fatal lines of Vortex's simulators, runtime and apps."""

from harness.execution.patterns import Pattern

PASS_REGEX = r"(?:^|\s)(?:PASS(?:ED)?|Passed)\b"
FAIL_REGEX = ("FAILED!", "Failed!", r"Found \d+ errors!")

ABORTS = (
    # Verilator names the instance first, which can take 200 characters. The PC comes after that.
    Pattern("rtl-assertion", r"%Error: \S+:\d+:", "an assertion in the Verilated RTL failed", quoted=500),
    Pattern(
        "vortex-rtl-fault",
        r"\d: \*\*\* \S+(?:-timeout: wid=|: invalid writeback register)",
        "a unit of the RTL stalled for good or wrote to the wrong register",
    ),
    Pattern(
        "vortex-memory-fault",
        r"Memory access violation from ",
        "a kernel accessed a buffer against its permissions; the simulator carries on with bad data",
    ),
    Pattern(
        "vortex-kernel-fault",
        r"Error: invalid CSR |divergent branch! PC=|IPDOM stack is (?:full|empty)!",
        "a kernel used a CSR that does not exist, or diverged without a matching split and join",
    ),
    Pattern(
        "vortex-wrong-result", r"\*\*\* error: \[\d+\] expected=", "a kernel computed a wrong value", is_symptom=True
    ),
    Pattern(
        "vortex-no-counters",
        r"PERF: (?:core\d+: )?instrs=(?:-\d|\d+, cycles=-\d)",
        "a kernel never finished, so its counters still hold the fill pattern 0xbaadf00d",
        is_symptom=True,
    ),
    Pattern(
        "vortex-runtime-error",
        r"\[VXDRV\] Error: |Error: '.*' returned -?\d+!|invalid caps id: ",
        "a call into the Vortex or OpenCL runtime failed",
    ),
)
