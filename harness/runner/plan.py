"""Decides, before anything runs, what each case will run on and what must be built for it."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from harness.checks import checks_of
from harness.core.errors import HarnessError, NotApplicable, Unavailable, Unusable
from harness.core.files import short_path
from harness.core.model import REPLAY, REPLAY_LABEL, WORK_FOLDER, Batch, Build, Case, Finding, Platform, Step
from harness.core.placeholders import escaped
from harness.core.spec import CaseSpec, OnArch
from harness.core.tables import within
from harness.execution.job import Job
from harness.machine import Machine
from harness.machine.compiler import language_of
from harness.machine.gpus import Gpu
from harness.runner.devices import belongs_on_gpu_sim, choose_device, gpu_sim_device
from harness.runner.judge import not_skipped
from harness.runner.options import Options, Target
from harness.runner.rerun import Rerun
from harness.suite.placeholders import filled_spec
from harness.suite.recipes import recipe
from harness.suite.requirements import reason_on, require
from harness.tools import TOOLS, require_known
from harness.tools.steps import steps_of
from harness.tools.tool import NoTool, Tool


@dataclass(frozen=True)
class Plan:
    """A case, with the tool, device and builds that were chosen for it."""

    case: Case
    obstacle: Finding | None = None  # why it cannot run; the rest is then empty
    platform: Platform = field(default_factory=Platform)
    tool: Tool = field(default_factory=lambda: NoTool(Machine()))
    builds: tuple[Build, ...] = ()
    outputs: Mapping[str, str] = field(default_factory=dict)  # the values of {build.NAME}
    env: dict[str, str] = field(default_factory=dict)
    gpus: tuple[Gpu, ...] = ()
    configuration: str = ""  # of its tool
    allows_skip: bool = True

    @property
    def is_replay(self) -> bool:
        return self.platform.device == REPLAY

    @property
    def name(self) -> str:
        return self.case.name + REPLAY_LABEL if self.is_replay else self.case.name

    @property
    def goldens(self) -> list[Path]:
        if not self.case.spec.check:
            return []
        case = _filled(self.case, self.outputs, Path())
        return [check.golden for check in checks_of(case, self.platform) if check.golden]

    def job(self, folder: Path, lost_gpu_file: Path, work_folders: Mapping[str, str]) -> Job:
        """What a worker needs for one attempt in this folder. `work_folders` says where each recipe was built."""

        def as_built(text: str) -> str:
            for recipe_folder in {build.folder for build in self.builds}:
                text = text.replace(recipe_folder, work_folders[recipe_folder])
            return text

        def all_as_built(values: Mapping[str, str]) -> dict[str, str]:
            return {key: as_built(text) for key, text in values.items()}

        case = _filled(self.case, all_as_built(self.outputs), folder)
        steps = []
        for step in steps_of(self.tool, case.spec, folder):
            # The case's own command has its builds filled in already.
            command = tuple(map(as_built, step.command)) if step.is_setup else step.command
            steps.append(replace(step, command=command, env=all_as_built(step.env)))
        before = () if self.is_replay else case.spec.before
        setups = [Step(command, f"before-{number}", is_setup=True) for number, command in enumerate(before, 1)]
        return Job(
            case=case,
            folder=str(folder),
            platform=self.platform,
            steps=(*setups, *steps),
            env=all_as_built(self.env),
            gpus=self.gpus,
            lost_gpu_file=str(lost_gpu_file),
            shared_folder=self.tool.shared_folder(case.spec),
            allows_skip=self.allows_skip,
            records_environment=self.tool.records_environment,
        )


def make_plans(cases: Sequence[Case], target: Target, is_listing: bool = False) -> list[Plan]:
    """A plan for each case. If the machine lacks something basic, it raises Unusable, unless this is for a listing."""
    planner = _Planner(target, is_listing)
    if target.tool:
        with within("--tool"):
            require_known(target.tool)
            if cases and all(_tool_for(case.spec, target) != target.tool for case in cases):
                raise HarnessError("no selected case has a `tool` to replace; set one in the suite")
            planner.tool(target.tool)
    return [planner.plan(case) for case in cases]


def require_goldens(plans: Sequence[Plan], options: Options) -> None:
    """Raises HarnessError, with the command that records it, if a case that would run lacks a golden."""
    for plan in plans:
        missing = [] if plan.obstacle else [path for path in plan.goldens if not path.exists()]
        if missing:
            fix = Rerun("bless", options).command_for(plan.case)
            problem = f"the golden {short_path(missing[0])} is missing"
            raise HarnessError(f"{plan.case.place}: {problem}; record it with: {fix}")


def _filled(case: Case, outputs: Mapping[str, str], folder: Path) -> Case:
    """The case with its placeholders filled in and its paths absolute, for an attempt in this folder."""
    spec = filled_spec(case.spec, case.variables, outputs, work=str(folder / WORK_FOLDER))
    return replace(case, spec=spec.with_absolute_paths(Path(case.suite.folder)))


def _tool_for(spec: CaseSpec, target: Target) -> str:
    """The case's own tool, or the one from --tool if the case names a tracer. A simulator replaces no tracer."""
    is_tracer = spec.tool not in TOOLS or TOOLS[spec.tool].is_tracer  # an unknown name may hold a placeholder
    if target.tool and is_tracer and not TOOLS[target.tool].is_simulator:
        return target.tool
    return spec.tool


def _for_its_gpu_model(plan: Plan, filled: CaseSpec) -> Plan:
    """Applies a `skip` or an `xfail` that holds only on some models. Raises NotApplicable for the skip."""
    if reason := reason_on(filled.skip, plan.platform.arch):
        raise NotApplicable(reason)
    if not isinstance(filled.xfail, OnArch):
        return plan
    xfail = escaped(reason_on(filled.xfail, plan.platform.arch))
    return dataclasses.replace(plan, case=replace(plan.case, spec=replace(plan.case.spec, xfail=xfail)))


class _Planner:
    """Plans cases, and looks for each tool and works out each build only once."""

    def __init__(self, target: Target, is_listing: bool) -> None:
        self._target = target
        self._is_listing = is_listing
        self._machine = Machine()
        self._batches: dict[Batch, Plan] = {}
        self._tools: dict[str, Tool] = {}
        self._recipes: dict[tuple[str, str, bool, str], Build] = {}

    def tool(self, name: str) -> Tool:
        if name not in self._tools:
            self._tools[name] = TOOLS[name].find(self._machine)
        return self._tools[name]

    def plan(self, case: Case) -> Plan:
        if not case.batch:
            return self._plan(case)
        if case.batch not in self._batches:
            self._batches[case.batch] = self._plan(case)
        alike = self._batches[case.batch]
        return dataclasses.replace(alike, case=replace(case, spec=replace(alike.case.spec, name=case.spec.name)))

    def _plan(self, case: Case) -> Plan:
        filled = _filled(case, case.dummy_builds, Path())
        with within(case.place):
            require_known(filled.spec.tool)
            try:
                if reason := reason_on(filled.spec.skip, arch=""):
                    raise NotApplicable(reason)
                if case.test and case.test.obstacle:
                    return Plan(case, Finding("setup", case.test.obstacle, level="error"))
                plan = _for_its_gpu_model(self._runnable(case, filled.spec), filled.spec)
                if filled.spec.check:
                    checks_of(filled, plan.platform)  # it validates them
                return plan
            except Unavailable as reason:
                skip = Finding("unavailable", str(reason), level="skip")
                is_error = self._target.live and not isinstance(reason, NotApplicable)
                return Plan(case, not_skipped(skip) if is_error else skip)
            except Unusable as lack:
                if self._is_listing:
                    return Plan(case, Finding("setup", str(lack), level="error"))
                raise

    def _runnable(self, case: Case, spec: CaseSpec) -> Plan:
        """The plan of a case, whose filled-in keys are `spec`. Raises Unavailable if it must be skipped."""
        if TOOLS[spec.tool].is_simulator and (simulator := self.tool(spec.tool)).device_for(spec) == REPLAY:
            return self._replayed(case, spec, simulator)
        builds = [case.suite.builds[name] for name in case.builds]
        uses_hsa = spec.requires.hsa or TOOLS[spec.tool].is_tracer or any(build.hsa for build in builds)
        uses_hip = any(language_of(build.sources) == "hip" for build in builds)
        on_gpu_sim = not TOOLS[spec.tool].is_simulator and belongs_on_gpu_sim(
            spec, uses_hsa or uses_hip, self._target.device, self._machine
        )
        require(spec, self._machine, on_gpu_sim)
        tool = self.tool(_tool_for(spec, self._target))
        if spec.tool_mode and spec.tool != "rocprof-sys":
            raise HarnessError('`tool_mode` has no effect without tool = "rocprof-sys"; remove it')
        if tool.name != spec.tool:
            case = replace(case, spec=tool.substitute(replace(case.spec, tool=spec.tool)))
            spec = tool.substitute(spec)
        tool.validate(spec)

        if on_gpu_sim:
            device = gpu_sim_device(spec, self._machine)
        else:
            device = choose_device(spec, tool, uses_hsa, self._machine)
        own_builds = {f"build.{name}": self._recipe(case, name, uses_hsa, device.arch) for name in case.builds}
        arch = device.arch or tool.arch
        return Plan(
            case,
            platform=Platform(device.name, tool.name, tool.version, device.runtime, device.rocm, arch),
            tool=tool,
            builds=(*tool.builds(spec), *own_builds.values(), *device.builds),
            outputs={placeholder: build.output for placeholder, build in own_builds.items()},
            env=device.env,
            gpus=device.gpus,
            configuration=tool.configuration(spec),
            allows_skip=not self._target.live,
        )

    def _replayed(self, case: Case, spec: CaseSpec, tool: Tool) -> Plan:
        """The plan of a case that replays recordings. It builds nothing, and requires nothing of the machine."""
        if self._target.live:
            raise Unavailable(f"needs a simulator; {tool.how_to_go_live}")
        tool.validate(spec)
        platform = Platform(REPLAY, tool.name, tool.version_for(spec))
        return Plan(case, platform=platform, tool=tool, outputs=case.dummy_builds)

    def _recipe(self, case: Case, name: str, case_uses_hsa: bool, arch: str) -> Build:
        build = case.suite.builds[name]
        wants_hsa = case_uses_hsa if build.hsa is None else build.hsa
        with_hsa = wants_hsa and not build.command  # a user's own command gets no flags from us
        key = (case.suite.folder, name, with_hsa, arch)
        if key not in self._recipes:
            self._recipes[key] = recipe(case.suite, name, self._machine.runtime if with_hsa else None, arch)
        return self._recipes[key]
