"""The plugin for the Vortex GPGPU: runs its simulators, reads their logs and compares them."""

CASE_FILES_HELP = "The folder ci/testcases of Vortex 3.0, whose cases then need no suite."

ENTRIES = {
    "frameworks": {"vortex": "harness.vortex.case_files.listing:CaseFiles"},
    "case file flags": {"vortex": "harness.vortex:CASE_FILES_HELP"},
    "tools": {"vortex": "harness.vortex.tool:Vortex"},
    "case keys": {"vortex": "harness.vortex.case_spec:VortexCaseSpec"},
    "abort patterns": {"vortex": "harness.vortex.patterns:ABORTS"},
    "formats": {"vortex": "harness.vortex.logs:VortexLog"},
    "comparisons": {"vortex": "harness.vortex.log_commands:compare_logs"},
    "coverages": {"vortex": "harness.vortex.coverage:coverage"},
    "fuzzers": {"vortex": "harness.vortex.kernels.fuzzer:VortexFuzzer"},
    "implicit checks": {"vortex": "harness.vortex.checks.simulation:Simulation"},
    "checks": {
        "lockstep": "harness.vortex.checks.lockstep:Lockstep",
        "instructions": "harness.vortex.checks.instructions:Instructions",
        "perf": "harness.vortex.checks.perf:Perf",
        "parity": "harness.vortex.checks.perf:Parity",
        "perf_gate": "harness.vortex.checks.perf_gate:PerfGate",
    },
}
