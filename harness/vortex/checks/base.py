"""What the checks of Vortex's logs have in common."""

from pathlib import Path
from typing import ClassVar, Literal, TypeVar

from harness.checks.check import Check
from harness.checks.finished_case import FinishedCase
from harness.checks.step_files import StepFiles
from harness.core.errors import EXPLAINED, HarnessError, explain
from harness.core.model import WORK_FOLDER, Finding
from harness.core.spec import CheckSpec
from harness.traces.record import BadTrace
from harness.vortex.case_spec import as_vortex_case
from harness.vortex.logs import LOG_NAME, VortexLog
from harness.vortex.source_lines import ELF_NAME, SourceLines
from harness.vortex.tree import RV64, find_tree

Spec = TypeVar("Spec", bound=CheckSpec)
Per = tuple[Literal["arch"], ...]  # the key `per`


class VortexCheck(Check[Spec]):
    needs_two_drivers: ClassVar[bool] = False
    needs_values: ClassVar[bool] = False

    def validate(self) -> None:
        kind = self.spec.kind
        if self.platform.tool != "vortex":
            raise HarnessError(f"the check '{kind}' needs tool = \"vortex\"")
        vortex = as_vortex_case(self.case.spec).vortex
        if self.needs_two_drivers and len(vortex.drivers) != 2:
            raise HarnessError(f'the check \'{kind}\' compares two runs; set vortex.driver = ["simx", "rtlsim"]')
        if self.needs_values and (vortex.app or vortex.is_assembly) and int(vortex.debug) < 2:
            raise HarnessError(f"the check '{kind}' needs a trace with values; set vortex.debug = 3")

    def _golden_for_tree(self, chosen_name: str, suffix: str, per: Per) -> Path:
        """The golden of the tree's generation. With `per`, RV64 has one of its own."""
        variant = f"vortex-{self.platform.tool_version or 'unknown'}"
        if "arch" in per and self.platform.arch == RV64:
            variant += f"-{RV64}"
        return self._golden_path(chosen_name, suffix, [variant])


def log_of(files: StepFiles) -> VortexLog:
    """The step's log file, or its stdout if it wrote none."""
    path = files.folder / LOG_NAME
    if not path.exists():
        path = files.folder / "stdout.log"
    return files.cached("vortex log", lambda: VortexLog(path))


def logs_of(finished: FinishedCase) -> dict[str, VortexLog]:
    """The log of each step, by the step's name, which is its driver."""
    return {files.step.name: log_of(files) for files in finished.steps}


def whole_logs_of(finished: FinishedCase) -> dict[str, VortexLog]:
    """The same as `logs_of`, but raises BadTrace if `output_limit` cut one of them."""
    for files in finished.steps:
        if (name := log_of(files).path.name) in files.outcome.cut_logs:
            raise BadTrace(f"{files.step.name}: {name} was cut, so its trace is not whole; raise `output_limit`")
    return logs_of(finished)


def with_source_lines(finished: FinishedCase, findings: list[Finding]) -> list[Finding]:
    """The findings, with the source of each PC that they name. That needs a kernel.elf, which the app has built."""
    if not any(finding.is_red for finding in findings):
        return findings
    folders = [*(files.folder for files in finished.steps), finished.folder / WORK_FOLDER]
    app = Path(as_vortex_case(finished.case.spec).vortex.app)
    if app.is_absolute():
        folders.append(app)
    elif app.name and (tree := find_tree()) and (in_tree := tree.app_folder(str(app))):
        folders.append(in_tree)
    elves = [folder / ELF_NAME for folder in folders if (folder / ELF_NAME).is_file()]
    if not elves:
        return findings
    try:
        source_lines = finished.last_step.cached("source lines", lambda: SourceLines(elves[0]))
    except EXPLAINED as error:
        note = Finding("trace", f"no source lines: {explain(error)}", level="note")
        return findings if note in findings else [*findings, note]
    return [source_lines.added_to(finding) for finding in findings]
