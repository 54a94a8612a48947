"""Decides, before anything runs, what each case will run on and what must be built for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from harness.cpu_agent import DRIVER_ENV, driver_build
from harness.errors import HarnessError, Missing, Unavailable
from harness.execution.environment import layered
from harness.execution.runner import Job
from harness.files import short_path
from harness.machine import Machine
from harness.machine.gpus import Gpu
from harness.model import WORK_FOLDER, Build, Case, Finding, Platform, Run
from harness.spec import CaseSpec
from harness.suite.placeholders import fill
from harness.suite.recipes import recipe
from harness.suite.requirements import needs_gpu, require, suitable_gpus
from harness.suite.validate import within
from harness.tools import TOOLS, require_known
from harness.tools.tool import Tool
from harness.workflows.judge import not_skipped
from harness.workflows.options import Options


@dataclass(frozen=True)
class Plan:
    case: Case
    obstacle: Finding | None = None  # why it cannot run; the rest is then empty
    platform: Platform = field(default_factory=Platform)
    tool: Tool = field(default_factory=lambda: Tool(Machine()))
    builds: tuple[Build, ...] = ()
    outputs: Mapping[str, str] = field(default_factory=dict)  # the values of {build.NAME}
    env: dict[str, str] = field(default_factory=dict)
    gpus: tuple[Gpu, ...] = ()

    def filled(self, folder: Path = Path()) -> Case:
        spec = fill(self.case.spec, {**self.case.variables, **self.outputs, "work": str(folder / WORK_FOLDER)})
        return replace(self.case, spec=_with_programs_found(spec, Path(self.case.suite.folder)))

    def job(self, folder: Path, obituary: Path) -> Job:
        case = self.filled(folder)
        spec = case.spec
        setups = [Run(command, f"before-{number}", is_setup=True) for number, command in enumerate(spec.before, 1)]
        runs = (*setups, *self.tool.runs(spec, folder))
        return Job(case, str(folder), self.platform, runs, self.env, self.gpus, str(obituary))


def _with_programs_found(spec: CaseSpec, suite: Path) -> CaseSpec:
    """`./app` is beside the suite if there is one, and otherwise in the working folder, where `before` may make it."""

    def found(command: tuple[str, ...]) -> tuple[str, ...]:
        is_beside = command and not spec.cwd and "/" in command[0] and (suite / command[0]).is_file()
        return (str(suite / command[0]), *command[1:]) if is_beside else command

    return replace(spec, run=found(spec.run), launcher=found(spec.launcher), before=tuple(map(found, spec.before)))


def make_plans(cases: Sequence[Case], options: Options, is_listing: bool = False) -> list[Plan]:
    """A mere listing says what the machine lacks for each case, where a run stops at it."""
    planner = _Planner(options, is_listing)
    if options.tool:
        with within("--tool"):
            require_known(options.tool)
            if cases and all(case.spec.tool == "none" for case in cases):
                raise HarnessError("no selected case has a `tool` to replace; set one in the suite")
            planner.tool(options.tool)
    return [planner.plan(case) for case in cases]


def place_of(case: Case) -> str:
    return f"{short_path(case.suite.file)}: case '{case.name}'"


class _Planner:
    def __init__(self, options: Options, is_listing: bool) -> None:
        self.options, self.is_listing = options, is_listing
        self.machine = Machine()
        self.tools: dict[str, Tool] = {}
        self.recipes: dict[tuple[str, str, bool], Build] = {}

    def tool(self, name: str) -> Tool:
        if name not in self.tools:
            self.tools[name] = TOOLS[name](self.machine)
        return self.tools[name]

    def plan(self, case: Case) -> Plan:
        unbuilt = {f"build.{name}": name for name in case.builds}
        spec = fill(case.spec, case.variables | unbuilt | {"work": WORK_FOLDER})
        with within(place_of(case)):
            require_known(spec.tool)
            try:
                require(spec, self.machine)
                return self._runnable(case, spec)
            except Unavailable as reason:
                skip = Finding("unavailable", str(reason), level="skip")
                return Plan(case, not_skipped(skip) if self.options.live else skip)
            except Missing as lack:
                if self.is_listing:
                    return Plan(case, Finding("setup", str(lack), level="error"))
                raise

    def _runnable(self, case: Case, spec: CaseSpec) -> Plan:
        tool = self.tool(spec.tool if spec.tool == "none" else self.options.tool or spec.tool)
        tool.validate(spec)
        if tool.name == "none" and not all(check.file for check in spec.check):
            raise HarnessError('a golden check needs a trace; set tool = "hsa-trace", or `file` on the check')
        wants_hsa = spec.requires.hsa or spec.tool != "none"
        uses_hsa = tool.needs_hsa or wants_hsa or any(case.suite.builds[name].hsa for name in case.builds)
        runtime = self.machine.runtime if uses_hsa else None
        own = {f"build.{name}": self._recipe(case, name, uses_hsa) for name in case.builds}
        builds = [*tool.builds, *own.values()]

        gpus = suitable_gpus(spec, self.machine)
        device = "gpu" if gpus and (uses_hsa or needs_gpu(spec)) else "cpu-agent" if uses_hsa else "host"
        env = {"LD_LIBRARY_PATH": runtime.lib} if runtime and runtime.library_path else {}
        if device == "cpu-agent":
            builds.append(driver := driver_build())
            env = layered(env, {"LD_PRELOAD": Path(driver.output).name, "LD_LIBRARY_PATH": driver.folder}, DRIVER_ENV)
        arch = "+".join(sorted({gpu.arch for gpu in gpus})) if device == "gpu" else ""
        rocm = self.machine.rocm if device != "host" else ""
        platform = Platform(device, tool.name, tool.version, str(runtime or ""), rocm, arch)
        outputs = {placeholder: build.output for placeholder, build in own.items()}
        return Plan(case, None, platform, tool, tuple(builds), outputs, env, tuple(gpus))

    def _recipe(self, case: Case, name: str, case_uses_hsa: bool) -> Build:
        declared = case.suite.builds[name].hsa
        with_hsa = not case.suite.builds[name].command and (case_uses_hsa if declared is None else declared)
        key = (case.suite.folder, name, with_hsa)
        if key not in self.recipes:
            self.recipes[key] = recipe(case.suite, name, self.machine.runtime if with_hsa else None)
        return self.recipes[key]
