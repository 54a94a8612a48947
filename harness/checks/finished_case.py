"""A finished case, as its checks see it. Each file is read only when one of them asks."""

import functools
from pathlib import Path

from harness.checks.record_damage import Tampering
from harness.checks.step_files import CONSOLES, Traces
from harness.core.keys import Words
from harness.core.model import Case, Evidence, Outcome, Run
from harness.core.spec import CaseSpec
from harness.execution.environment import for_case
from harness.execution.link import Link
from harness.execution.supervise import supervise
from harness.traces import VORTEX_LOG
from harness.traces.record import BadTrace
from harness.vortex.logs import VortexLog


class Trial:
    def __init__(
        self,
        case: Case,
        folder: Path,
        evidence: Evidence,
        link: Link | None = None,
        with_goldens: bool = True,
        tampering: Tampering | None = None,
    ) -> None:
        self.case, self.folder, self.evidence, self._link = case, folder, evidence, link
        self.with_goldens = with_goldens  # or they are about to be recorded
        self.tampering = tampering
        self.metrics: dict[str, float] = {}
        self.baselines: dict[str, float] = {}
        self.last_output = evidence.runs[-1][1].last_output if evidence.runs else ""

    @functools.cached_property
    def runs(self) -> list[Traces]:
        """Without those that only set up."""
        return [
            Traces(self.case, self.folder, *ran, self.tampering) for ran in self.evidence.runs if not ran[0].is_setup
        ]

    @property
    def traces(self) -> Traces:
        return self.runs[-1]

    def logs_of(self, run: Run) -> list[Path]:
        """All that was watched while it ran."""
        consoles = [self.folder / run.name / f"{console}.log" for console in CONSOLES]
        files = [self.case.working_folder(self.folder) / name for name in (*self.case.spec.watch, *run.logs)]
        return [log for log in (*consoles, *files) if log.is_file()]

    def supervise(self, name: str, command: Words, spec: CaseSpec) -> Outcome:
        """Runs a check's own command where the case ran, with no tool. Its console goes to a folder of this name."""
        assert self._link, "only a worker may start processes"
        cwd, folder = self.case.working_folder(self.folder), self.folder / name
        folder.mkdir(exist_ok=True)
        env = for_case(self.case.spec, cwd)
        outcome = supervise(self._link, command, spec, cwd=cwd, env=env, folder=folder)
        self._link.promise(self.case.spec.timeout)
        self.traces.forget()
        return outcome

    @functools.cached_property
    def outcomes(self) -> dict[str, Outcome]:
        """By the run's name, without those that only set up."""
        return {run.name: outcome for run, outcome in self.evidence.runs if not run.is_setup}

    @functools.cached_property
    def vortex_logs(self) -> dict[str, VortexLog]:
        """By the run's name. A run that has no log file wrote to its console."""
        files = {name: self.folder / name / VORTEX_LOG for name in self.outcomes}
        return {
            name: VortexLog(file if file.exists() else file.with_name("stdout.log")) for name, file in files.items()
        }

    def whole_vortex_logs(self) -> dict[str, VortexLog]:
        for name, log in self.vortex_logs.items():
            if log.path.name in self.outcomes[name].cut_logs:
                raise BadTrace(f"{name}: {log.path.name} was cut, so its trace is not whole; raise `output_limit`")
        return self.vortex_logs
