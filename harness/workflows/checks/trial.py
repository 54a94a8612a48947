"""A finished case, as its checks see it. Each file is read only when one of them asks."""

import functools
from pathlib import Path

from harness.formats import VORTEX_LOG
from harness.formats.record import BadTrace
from harness.formats.vortex import VortexLog
from harness.model import Case, Evidence, Outcome
from harness.workflows.checks.traces import Traces


class Trial:
    def __init__(self, case: Case, folder: Path, evidence: Evidence, with_goldens: bool = True) -> None:
        self.case, self.folder, self.evidence = case, folder, evidence
        self.with_goldens = with_goldens  # or they are about to be recorded
        self.metrics: dict[str, float] = {}
        self.last_output = evidence.runs[-1][1].last_output if evidence.runs else ""

    @functools.cached_property
    def traces(self) -> Traces:
        return Traces(self.case, self.folder, self.evidence)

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
