"""Decides, before anything runs, what each case will run on and what must be built for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from harness.checks import checkers_of
from harness.core.errors import HarnessError, NotApplicable, Unavailable, Unusable
from harness.core.files import short_path
from harness.core.model import REPLAY, REPLAY_LABEL, WORK_FOLDER, Build, Case, Finding, Platform, Run
from harness.core.spec import CaseSpec
from harness.core.tables import within
from harness.device.driver import DRIVER_ENV, driver_build
from harness.execution.environment import layered
from harness.execution.job import Job
from harness.machine import Machine
from harness.machine.gpus import Gpu
from harness.runner.judge import not_skipped
from harness.runner.options import Options
from harness.suite.paths import anchored
from harness.suite.placeholders import fill
from harness.suite.recipes import recipe
from harness.suite.requirements import needs_gpu, require, suitable_gpus
from harness.tools import TOOLS, require_known
from harness.tools.steps import runs_of
from harness.tools.tool import Tool
from harness.vortex.tree import HOW_TO_GO_LIVE

_NO_TRACERS = ("none", "vortex", "rocprof-sys")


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
    configuration: str = ""  # of its tool

    @property
    def is_replay(self) -> bool:
        return self.platform.device == REPLAY

    @property
    def name(self) -> str:
        return self.case.name + REPLAY_LABEL * self.is_replay

    @property
    def goldens(self) -> list[Path]:
        if not self.case.spec.check:
            return []
        return [checker.golden for checker in checkers_of(self.filled(), self.platform) if checker.golden]

    def filled(self, folder: Path = Path()) -> Case:
        spec = fill(self.case.spec, {**self.case.variables, **self.outputs, "work": str(folder / WORK_FOLDER)})
        return replace(self.case, spec=anchored(spec, Path(self.case.suite.folder)))

    def job(self, folder: Path, obituary: Path) -> Job:
        case = self.filled(folder)
        spec = case.spec
        setups = [Run(command, f"before-{number}", is_setup=True) for number, command in enumerate(spec.before, 1)]
        runs = (*([] if self.is_replay else setups), *runs_of(self.tool, spec, folder))
        return Job(case, str(folder), self.platform, runs, self.env, self.gpus, str(obituary), self.tool.shared_folder)


def make_plans(cases: Sequence[Case], options: Options, is_listing: bool = False) -> list[Plan]:
    """A mere listing says what the machine lacks for each case, where a run stops at it."""
    planner = _Planner(options, is_listing)
    if options.tool:
        with within("--tool"):
            require_known(options.tool)
            if cases and all(_tool_of(case.spec, options.tool) != options.tool for case in cases):
                raise HarnessError("no selected case has a `tool` to replace; set one in the suite")
            planner.tool(options.tool)
    return [planner.plan(case) for case in cases]


def checked_plans(cases: Sequence[Case], options: Options) -> list[Plan]:
    """For a run that needs its goldens."""
    plans = make_plans(cases, options)
    for plan in (plan for plan in plans if not plan.obstacle):
        for path in (path for path in plan.goldens if not path.exists()):
            fix = options.command_for("bless", plan.case)
            raise HarnessError(
                f"{_place_of(plan.case)}: the golden {short_path(path)} is missing; record it with: {fix}"
            )
    return plans


def _tool_of(spec: CaseSpec, override: str) -> str:
    """Only one tracer can stand in for another."""
    return override if override and spec.tool not in _NO_TRACERS and override != "vortex" else spec.tool


def _place_of(case: Case) -> str:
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
        spec = anchored(fill(case.spec, case.variables | case.unbuilt | {"work": WORK_FOLDER}), Path(case.suite.folder))
        with within(_place_of(case)):
            require_known(spec.tool)
            try:
                plan = self._runnable(case, spec)
                if spec.check:
                    checkers_of(replace(case, spec=spec), plan.platform)
                return plan
            except Unavailable as reason:
                skip = Finding("unavailable", str(reason), level="skip")
                return Plan(
                    case, not_skipped(skip) if self.options.live and not isinstance(reason, NotApplicable) else skip
                )
            except Unusable as lack:
                if self.is_listing:
                    return Plan(case, Finding("setup", str(lack), level="error"))
                raise

    def _runnable(self, case: Case, spec: CaseSpec) -> Plan:
        if spec.tool == "vortex" and not self.machine.vortex:
            return self._replayed(case, spec)
        require(spec, self.machine)
        tool = self.tool(_tool_of(spec, self.options.tool))
        if spec.tool_mode and spec.tool != "rocprof-sys":
            raise HarnessError('`tool_mode` has no effect without tool = "rocprof-sys"; remove it')
        if tool.name != spec.tool:
            case, spec = replace(case, spec=tool.substitute(case.spec)), tool.substitute(spec)
        tool.validate(spec)
        wants_hsa = spec.requires.hsa or spec.tool not in _NO_TRACERS
        uses_hsa = tool.needs_hsa or wants_hsa or any(case.suite.builds[name].hsa for name in case.builds)
        runtime = self.machine.runtime if uses_hsa else None
        own = {f"build.{name}": self._recipe(case, name, uses_hsa) for name in case.builds}
        builds = [*tool.builds, *own.values()]

        gpus = suitable_gpus(spec, self.machine)
        device = "gpu" if gpus and (uses_hsa or needs_gpu(spec)) else "cpu-agent" if uses_hsa else "host"
        device = tool.device_for(spec) or device
        env = {"LD_LIBRARY_PATH": runtime.lib} if runtime and runtime.library_path else {}
        if device == "cpu-agent":
            builds.append(driver := driver_build())
            env = layered(env, {"LD_PRELOAD": Path(driver.output).name, "LD_LIBRARY_PATH": driver.folder}, DRIVER_ENV)
        arch = "+".join(sorted({gpu.arch for gpu in gpus})) if device == "gpu" else ""
        rocm = self.machine.rocm if device != "host" and not tool.device_for(spec) else ""
        platform = Platform(device, tool.name, tool.version, str(runtime or ""), rocm, arch)
        outputs = {placeholder: build.output for placeholder, build in own.items()}
        return Plan(case, None, platform, tool, tuple(builds), outputs, env, tuple(gpus), tool.configuration(spec))

    def _replayed(self, case: Case, spec: CaseSpec) -> Plan:
        """Nothing is built, and nothing is required of the machine."""
        if self.options.live:
            raise Unavailable(f"needs a simulator; {HOW_TO_GO_LIVE}")
        tool = self.tool(spec.tool)
        tool.validate(spec)
        return Plan(case, None, Platform(REPLAY, tool.name, tool.version_for(spec)), tool, outputs=case.unbuilt)

    def _recipe(self, case: Case, name: str, case_uses_hsa: bool) -> Build:
        declared = case.suite.builds[name].hsa
        with_hsa = not case.suite.builds[name].command and (case_uses_hsa if declared is None else declared)
        key = (case.suite.folder, name, with_hsa)
        if key not in self.recipes:
            self.recipes[key] = recipe(case.suite, name, self.machine.runtime if with_hsa else None)
        return self.recipes[key]
