"""rocprofv3, of ROCm 6.2 and later. It replaces itself with the app, whose exit status is therefore the step's."""

from pathlib import Path

from msgspec.structs import replace

from harness.core.errors import HarnessError, Unavailable
from harness.core.keys import Words
from harness.core.model import Deliverables, Step
from harness.core.spec import CaseSpec
from harness.core.text import suggest
from harness.machine import Machine
from harness.tools.input_file import INPUT_FLAGS, counters_in, passes_in_input_file
from harness.tools.options import has, is_on, refuse, values_of
from harness.tools.tool import Tool, library_version, traces_hip
from harness.traces import TRACE_FOLDER
from harness.traces.record import CALLS, DEVICE_WORK, Kind

_DOMAINS = {
    Kind.HSA: ("hsa", "hsa-core", "hsa-amd", "hsa-image", "hsa-finalizer"),
    Kind.HIP: ("hip", "hip-runtime", "hip-compiler"),
    Kind.API: ("rccl", "rocdecode", "rocjpeg", "hipfile"),
    Kind.MARKER: ("marker", "kokkos"),
    Kind.KERNEL: ("kernel",),
    Kind.COPY: ("memory-copy",),
    Kind.ALLOCATION: ("memory-allocation", "scratch-memory"),
}
_EVERYTHING = ("--sys-trace", "-s", "--runtime-trace", "-r")
_FORMATS = {"csv": "rocprofv3-csv", "json": "rocprofv3-json", "rocpd": "rocpd", "pftrace": "perfetto", "otf2": ""}
_FORMAT_FLAGS = ("--output-format", "-f")
_IN_LATER_RELEASES = ("--hipfile-trace", "--rocjpeg-trace", "--rocdecode-trace", "--rccl-trace")


class Rocprofv3(Tool):
    name = "rocprofv3"
    is_tracer = True
    records_environment = True

    def __init__(self, machine: Machine) -> None:
        self._program = machine.rocm_program(self.name)
        self.version = library_version(self._program.resolve().parent.parent / "lib", "librocprofiler-sdk")

    def validate(self, spec: CaseSpec) -> None:
        refuse(spec.tool_args, "which the harness sets itself", "-d", "--output-directory", "--")
        for options in _passes(spec.tool_args, spec):
            if has(options, "--output-directory"):
                raise HarnessError("`tool_args`: the harness sets output_directory itself; remove it from the -i file")
            if any(".." in name or name.startswith("/") for name in values_of(options, "--output-file", "-o")):
                raise HarnessError("`tool_args`: -o would move the trace out of the case's folder; use a plain name")
            for name in _formats(options):
                if name not in _FORMATS:
                    raise HarnessError(f"`tool_args` has the unknown format '{name}'; {suggest(name, _FORMATS)}")
            if _formats(options) == ["otf2"]:
                raise HarnessError("`tool_args` asks for otf2 alone, which cannot be checked; add csv, json or rocpd")
            for flag in _IN_LATER_RELEASES:
                if has(options, flag) and self._lacks(flag):
                    raise Unavailable(f"needs a rocprofv3 that has {flag}, which {self._program} lacks")

    def _lacks(self, flag: str) -> bool:
        """rocprofv3 is a script that names its options. A wrapper of it names none, and is taken to have them all."""
        script = self._program.read_bytes()
        return b"--hsa-trace" in script and flag.encode() not in script

    def substitute(self, spec: CaseSpec) -> CaseSpec:
        if spec.tool_args:
            return spec
        if traces_hip(spec):
            options = ("--hip-runtime-trace", "--kernel-trace", "--memory-copy-trace", "--marker-trace")
            return replace(spec, tool_args=options, may_lack=(*spec.may_lack, "kernel", "copy", "marker"))
        return replace(spec, tool_args=("--hsa-trace", "--memory-copy-trace"), may_lack=(*spec.may_lack, "copy"))

    def steps(self, spec: CaseSpec, folder: Path) -> list[Step]:
        options = spec.tool_args
        names_records = any(word.partition("=")[0].endswith("-trace") for word in options)
        if not names_records and not has(options, *_EVERYTHING, *INPUT_FLAGS, "--pmc", "--pc-sampling-method"):
            options += ("--sys-trace",)
        # rocprofv3 refuses an option that its input file has too.
        given = tuple(word for one_pass in _passes(options, spec) for word in one_pass)
        if not has(given, *_FORMAT_FLAGS):
            options += ("--output-format", "csv", "json")  # its own default has changed between releases
        if not has(given, "--output-file", "-o"):
            options += ("-o", "%pid%")
        command = (str(self._program), *options, "-d", str(folder / TRACE_FOLDER), "--", *spec.run)
        return [Step(command, deliverables=_together([_deliverables(one) for one in _passes(options, spec)]))]


def _passes(options: Words, spec: CaseSpec) -> list[Words]:
    """The options of each run of the app: those of the command line, and those of one job in the input file."""
    return [(*options, *job) for job in passes_in_input_file(spec)] or [options]


def _together(passes: list[Deliverables]) -> Deliverables:
    def joined(field: str) -> Words:
        return tuple(dict.fromkeys(word for one_pass in passes for word in getattr(one_pass, field)))

    return Deliverables(
        joined("kinds"), joined("possible"), joined("formats"), joined("files"), counters=joined("counters")
    )


def _formats(options: Words) -> list[str]:
    return [name.lower() for name in values_of(options, *_FORMAT_FLAGS)]


def _deliverables(options: Words) -> Deliverables:
    kinds = [kind for kind, names in _DOMAINS.items() if any(is_on(options, f"--{name}-trace") for name in names)]
    possible = sorted(CALLS | DEVICE_WORK) if is_on(options, *_EVERYTHING) else []
    formats = [_FORMATS[name] for name in _formats(options) if _FORMATS[name]]
    has_csv = "rocprofv3-csv" in formats
    if has_csv and not (kinds or possible):
        formats.remove("rocprofv3-csv")
    elif has_csv and is_on(options, "--stats"):
        formats.append("rocprof-stats")
    if has(options, "--pmc", "--pmc-groups"):
        kinds.append(Kind.COUNTER)
        if has_csv:
            formats.append("rocprofv3-counters")
    files = ("*.otf2",) if "otf2" in _formats(options) else ()
    return Deliverables(tuple(kinds), tuple(possible), tuple(formats), files, counters=counters_in(options))
