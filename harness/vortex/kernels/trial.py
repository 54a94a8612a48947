"""Runs one random kernel on simx and rtlsim in a worker, and compares their logs."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from harness.core.errors import HarnessError
from harness.core.model import WORK_FOLDER, Finding, Outcome, Step
from harness.core.spec import Supervision
from harness.core.text import shorten
from harness.execution.findings import findings_for
from harness.execution.link import Cancelled, Link
from harness.execution.supervise import supervise
from harness.traces.record import BadTrace
from harness.vortex import lockstep
from harness.vortex.kernels.assembly import Assembly
from harness.vortex.kernels.kernel import Kernel
from harness.vortex.kernels.standalone import SOURCE_NAME, Standalone
from harness.vortex.logs import VortexLog
from harness.vortex.logs.instruction import Instruction
from harness.vortex.warp_states import warp_states


@dataclass(frozen=True)
class Failure:
    """A kernel on which the simulators diverge, or on which one of them crashes or hangs."""

    kernel: Kernel
    finding: Finding
    shape: dict[str, int]  # of the device, as a log's header gives it
    history: Sequence[Instruction] = ()  # what the warp that diverged has executed, up to the divergence
    has_wrong_result: bool = False  # at the divergence, although the operands agree
    may_be_slow: bool = False  # a simulator ran out of time, and might have ended with more


class Trial(NamedTuple):
    """What came of one kernel."""

    agreed: int  # instructions
    failure: Failure | None = None


class Bench:
    """Tries kernels in one folder, where each replaces the files of the one before."""

    def __init__(self, link: Link, simulators: Standalone, folder: Path) -> None:
        self._link = link
        self._folder = folder
        self._source = folder / WORK_FOLDER / SOURCE_NAME
        self._steps = simulators.steps(self._source, folder)
        for name in (WORK_FOLDER, *(step.name for step in self._steps)):
            (folder / name).mkdir()

    def run(self, kernel: Kernel, seconds: float, idle_seconds: float | None = None) -> Trial:
        """Runs the kernel with these limits for each simulator. Raises HarnessError if it cannot, or Cancelled."""
        self._source.write_text(str(Assembly(kernel)), encoding="utf-8")
        limits = Supervision(timeout=seconds, idle_timeout=idle_seconds, grace=0.5)
        assemble, *runs = self._steps
        for problem in findings_for(Supervision(), [(assemble, self._run_step(assemble, Supervision()))]):
            if problem.is_red:
                output = (self._folder / assemble.name / "stderr.log").read_text("utf-8", "replace")
                raise HarnessError(f"{problem.message}: {shorten(' '.join(output.split()), 400)}")
        outcomes = [self._run_step(step, limits) for step in runs]
        faults = [found for found in findings_for(limits, list(zip(runs, outcomes, strict=True))) if found.is_red]

        self._link.extend_deadline(seconds + 300)
        return judge(kernel, {step.name: VortexLog(Path(step.logs[0])) for step in runs}, faults)

    def _run_step(self, step: Step, limits: Supervision) -> Outcome:
        for log in step.logs:
            Path(log).unlink(missing_ok=True)
        folder = self._folder / step.name
        limits = replace(limits, watch=step.logs)
        outcome = supervise(self._link, step.command, limits, cwd=folder, env=os.environ | step.env, folder=folder)
        if outcome.stopped_by == "cancel":
            raise Cancelled
        if outcome.trouble:
            raise HarnessError(f"{step.name}: {outcome.trouble}")
        return outcome


def judge(kernel: Kernel, logs: Mapping[str, VortexLog], faults: Sequence[Finding]) -> Trial:
    """Compares the two steps' logs. A divergence is the failure if there is one, since a fault may follow from it."""
    first, second = logs.values()
    shape = first.dialect.shape
    try:
        comparison = lockstep.compare(first, second)
    except BadTrace as damage:
        cause = faults[0] if faults else Finding("trace", str(damage))
        return Trial(0, Failure(kernel, cause, shape, may_be_slow=cause.kind == "timeout"))

    failure = None
    if comparison.divergence:
        line, _ = comparison.lines
        history = _history(first, line)
        has_wrong_result = bool(history) and history[-1].destination_line == line
        failure = Failure(kernel, comparison.divergence, shape, history, has_wrong_result)
    elif faults:
        fault = faults[0]
        log = logs[fault.step]
        other = second if log is first else first
        has_other_ended = all(found.step == fault.step for found in faults)
        may_be_slow = fault.kind == "timeout" and not (has_other_ended and _has_more_instructions(log, other))
        failure = Failure(kernel, warp_states(log).added_to(fault), shape, may_be_slow=may_be_slow)
    elif comparison.shortfall:
        failure = Failure(kernel, comparison.shortfall, shape)
    return Trial(comparison.agreed, failure)


def _has_more_instructions(log: VortexLog, other: VortexLog) -> bool:
    count = sum(1 for _ in other.instructions())
    return next(itertools.islice(log.instructions(), count, None), None) is not None


def _history(log: VortexLog, line: int) -> list[Instruction]:
    """The instruction that this line of the log is about, after those that its warp executed before it."""
    earlier = []
    for instruction in log.instructions():
        earlier.append(instruction)
        if line in (instruction.line, instruction.sources_line, instruction.destination_line):
            return [one for one in earlier if one.warp_key == instruction.warp_key]
    return []
