"""rocprof-sys, in each of its modes. Where it would fork the app, it would lose the exit status, so it never may."""

from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.keys import Words
from harness.core.model import WORK_FOLDER, Deliverables, Step
from harness.core.spec import CaseSpec
from harness.machine import Machine
from harness.tools.options import has, is_off, is_on, refuse, values_of
from harness.tools.tool import Tool, library_version
from harness.traces import TRACE_FOLDER
from harness.traces.record import Kind

_INSTRUMENTING = ("rewrite", "instrument")
_ITERATIONS = ("-n", "--iterations")
_ONE_RUN_EACH = (("-s", "--speedups"), ("-B", "--binary-scope"), ("-S", "--source-scope"), ("-F", "--function-scope"))


class RocprofSys(Tool):
    name = "rocprof-sys"

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._prefix = machine.rocm_program("rocprof-sys-run").resolve().parent.parent
        self.version = library_version(self._prefix / "lib", "librocprof-sys")

    def validate(self, spec: CaseSpec) -> None:
        options, mode = spec.tool_args, spec.tool_mode
        self._program(mode)
        refuse(options, "under which rocprof-sys exits 0 whatever the app does", "--fork")
        refuse(options, "which the harness sets itself", "--", "--output", *["-o"] * (mode != "causal"))
        if mode not in _INSTRUMENTING:
            refuse(options, "which is the key `launcher` here", "-l", "--launcher")
        if mode == "causal":
            _iterations(options)
            for flags in _ONE_RUN_EACH:
                if len(values_of(options, *flags)) > 1:
                    fix = "join them with , (speedups) or | (scopes), or use a `matrix`"
                    raise HarnessError(f"`tool_args`: several values of {flags[0]} hide the app's exit status; {fix}")

    def steps(self, spec: CaseSpec, folder: Path) -> list[Step]:
        options, mode, env, asked = spec.tool_args, spec.tool_mode, self._env(spec, folder), _asked(spec)
        if mode == "rewrite":
            rewritten = str(folder / f"{Path(spec.run[0]).name}.inst")
            return [
                Step((self._program(mode), "-o", rewritten, *options, "--", spec.run[0]), "rewrite", True, env),
                Step((self._program("run"), "--", rewritten, *spec.run[1:]), env=env, deliverables=asked),
            ]
        turns, options = _iterations(options) if mode == "causal" else (1, options)
        command = (self._program(mode), *options, "--", *spec.run)
        earlier = [Step(command, f"iteration-{turn}", env=env, is_repetition=True) for turn in range(1, turns)]
        return [*earlier, Step(command, env=env, deliverables=asked)]

    def _program(self, mode: str) -> str:
        return str(
            self._machine.rocm_program(f"rocprof-sys-{'instrument' if mode in _INSTRUMENTING else mode or 'run'}")
        )

    def _env(self, spec: CaseSpec, folder: Path) -> dict[str, str]:
        defaults = {
            "ROCPROFSYS_ROOT": str(self._prefix),  # its rocpd writer aborts without it
            "ROCPROFSYS_USE_PID": "ON",
            "ROCPROFSYS_MONOCHROME": "ON",
            "ROCPROFSYS_SIGNAL_ENABLE_SIGTERM": "ON",  # so that a timeout leaves a trace
            "ROCPROFSYS_TMPDIR": str(folder / WORK_FOLDER),  # a kill leaves large files there
        }
        return {name: spec.env.get(name, value) for name, value in defaults.items()} | {
            "ROCPROFSYS_OUTPUT_PATH": str(folder / TRACE_FOLDER),
            "ROCPROFSYS_TIME_OUTPUT": "OFF",
            "LD_LIBRARY_PATH": str(self._prefix / "lib"),
        }


def _iterations(options: Words) -> tuple[int, Words]:
    """How many runs `-n` asks for, and the options without it."""
    for at, word in enumerate(options):
        if has((word,), *_ITERATIONS):
            value = "".join(values_of(options, *_ITERATIONS))
            if not (value.isdecimal() and len(value) < 5 and int(value)):
                raise HarnessError(f"`tool_args`: {word} needs one number of runs, not '{value}'")
            return int(value), (*options[:at], *options[at + (1 if "=" in word else 2) :])
    return 1, options


def _asked(spec: CaseSpec) -> Deliverables:
    if spec.tool_mode == "causal":
        return Deliverables((Kind.EXPERIMENT,), formats=("causal-json",))
    options = () if spec.tool_mode in _INSTRUMENTING else spec.tool_args

    def setting(name: str, *flags: str) -> bool | None:
        if has(options, *flags):
            return is_on(options, *flags)
        return not is_off(spec.env[name]) if name in spec.env else None

    trace = setting("ROCPROFSYS_TRACE", "-T", "--trace")
    profile = setting("ROCPROFSYS_PROFILE", "-P", "--profile", "-F", "--flat-profile")
    if trace is None and not has(options, "-c", "--config") and "ROCPROFSYS_CONFIG_FILE" not in spec.env:
        trace = not profile
    has_json = not has(options, "--profile-format") or "json" in values_of(options, "--profile-format")
    kinds = {Kind.REGION: trace, Kind.PROFILE: profile, Kind.SAMPLE: spec.tool_mode == "sample" and (trace or profile)}
    formats = {"perfetto": trace, "timemory": profile and has_json, "rocpd": setting("ROCPROFSYS_USE_ROCPD")}
    return Deliverables(tuple(kind for kind in kinds if kinds[kind]), formats=tuple(filter(formats.get, formats)))
