"""rocprof-sys, in each of its modes. Options under which it forks the app are refused, since they hide its status."""

import re
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.keys import Words
from harness.core.model import WORK_FOLDER, Deliverables, Step
from harness.core.spec import CaseSpec
from harness.core.text import suggest
from harness.machine import Machine
from harness.tools.options import has, is_off, is_on, refuse, values_of
from harness.tools.tool import Tool, library_version
from harness.traces import TRACE_FOLDER
from harness.traces.record import Kind

_INSTRUMENTING = ("rewrite", "instrument")
_ITERATIONS = ("-n", "--iterations")
_OUTPUT_FORMATS = ("pftrace", "proto", "rocpd", "json", "text", "txt")
_ROCPD_BY_DEFAULT = (1, 9)  # the first release that writes rocpd, and not Perfetto, unless told otherwise
_ONE_RUN_EACH = (("-s", "--speedups"), ("-B", "--binary-scope"), ("-S", "--source-scope"), ("-F", "--function-scope"))


class RocprofSys(Tool):
    name = "rocprof-sys"
    records_environment = True

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._prefix = machine.rocm_program("rocprof-sys-run").resolve().parent.parent
        self.version = library_version(self._prefix / "lib", "librocprof-sys")

    def validate(self, spec: CaseSpec) -> None:
        options, mode = spec.tool_args, spec.tool_mode
        self._program(mode)
        refuse(options, "under which rocprof-sys exits 0 whatever the app does", "--fork")
        refuse(options, "which the harness sets itself", "--", "--output")
        if mode != "causal":  # there, -o names the experiments
            refuse(options, "which the harness sets itself", "-o")
        if mode not in _INSTRUMENTING:
            refuse(options, "which is the key `launcher` here", "-l", "--launcher")
        for name in _output_formats(options):
            if name not in _OUTPUT_FORMATS:
                raise HarnessError(f"`tool_args` has the unknown format '{name}'; {suggest(name, _OUTPUT_FORMATS)}")
        if mode == "causal":
            _iterations(options)
            for flags in _ONE_RUN_EACH:
                if len(values_of(options, *flags)) > 1:
                    fix = "join them with , (speedups) or | (scopes), or use a `matrix`"
                    raise HarnessError(f"`tool_args`: several values of {flags[0]} hide the app's exit status; {fix}")

    def steps(self, spec: CaseSpec, folder: Path) -> list[Step]:
        options, mode = spec.tool_args, spec.tool_mode
        env, asked = self._env(spec, folder), _deliverables(spec, self.version)
        if mode == "rewrite":
            rewritten = str(folder / f"{Path(spec.run[0]).name}.inst")
            return [
                Step((self._program(mode), "-o", rewritten, *options, "--", spec.run[0]), "rewrite", True, env),
                Step((self._program("run"), "--", rewritten, *spec.run[1:]), env=env, deliverables=asked),
            ]
        iterations = 1
        if mode == "causal":
            iterations, options = _iterations(options)
        command = (self._program(mode), *options, "--", *spec.run)
        earlier = [Step(command, f"iteration-{number}", env=env, is_repetition=True) for number in range(1, iterations)]
        return [*earlier, Step(command, env=env, deliverables=asked)]

    def _program(self, mode: str) -> str:
        """The path of the program for a `tool_mode`. Raises Unavailable."""
        suffix = "instrument" if mode in _INSTRUMENTING else mode
        return str(self._machine.rocm_program(f"rocprof-sys-{suffix or 'run'}"))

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
            after = at + 1 if "=" in word else at + 2
            return int(value), (*options[:at], *options[after:])
    return 1, options


def _deliverables(spec: CaseSpec, version: str) -> Deliverables:
    if spec.tool_mode == "causal":
        return Deliverables((Kind.EXPERIMENT,), formats=("causal-json",))
    options = () if spec.tool_mode in _INSTRUMENTING else spec.tool_args

    def setting(name: str, *flags: str) -> bool | None:
        """Whether a feature is on, by its flags or else its variable. None if neither is given."""
        if has(options, *flags):
            return is_on(options, *flags)
        return not is_off(spec.env[name]) if name in spec.env else None

    trace = setting("ROCPROFSYS_TRACE", "-T", "--trace")
    profile = setting("ROCPROFSYS_PROFILE", "-P", "--profile", "-F", "--flat-profile")
    rocpd = setting("ROCPROFSYS_USE_ROCPD")
    has_json = not has(options, "--profile-format") or "json" in values_of(options, "--profile-format")
    has_config = has(options, "-c", "--config") or "ROCPROFSYS_CONFIG_FILE" in spec.env
    if chosen := _output_formats(options):  # it overrides all the other settings
        trace, rocpd, has_json = bool(chosen & {"pftrace", "proto"}), "rocpd" in chosen, "json" in chosen
        profile = bool(chosen & {"json", "text", "txt"})
    elif trace is None and not has_config:
        if tuple(map(int, re.findall(r"\d+", version))) < _ROCPD_BY_DEFAULT:
            trace = not profile
        elif rocpd is None:
            rocpd = not profile

    kinds, formats = [], []
    if trace or (rocpd and not profile):
        kinds.append(Kind.REGION)
    if trace:
        formats.append("perfetto")
    if profile:
        kinds.append(Kind.PROFILE)
    if profile and has_json:
        formats.append("timemory")
    if (trace or profile) and spec.tool_mode == "sample":
        kinds.append(Kind.SAMPLE)
    if rocpd:
        formats.append("rocpd")
    return Deliverables(tuple(kinds), formats=tuple(formats))


def _output_formats(options: Words) -> set[str]:
    return set(" ".join(values_of(options, "--output-format")).replace(",", " ").split())
