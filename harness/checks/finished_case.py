"""A case that has run, as its checks see it. A file is read only when a check asks for it."""

import functools
from pathlib import Path

from harness.checks.record_damage import RecordDamage
from harness.checks.step_files import CONSOLES, StepFiles
from harness.core.keys import Words
from harness.core.model import Case, Outcome, SavedAttempt, Step
from harness.core.spec import Supervision
from harness.execution.environment import for_case
from harness.execution.link import Link
from harness.execution.supervise import supervise


class FinishedCase:
    def __init__(
        self,
        case: Case,
        folder: Path,
        saved: SavedAttempt,
        link: Link | None = None,
        with_goldens: bool = True,
        record_damage: RecordDamage | None = None,
    ) -> None:
        self.case = case
        self.folder = folder
        self.saved = saved
        self.with_goldens = with_goldens  # false while they are being recorded
        self.record_damage = record_damage  # only `audit` has any
        self._link = link

        # Checks add to these, and they go into the result.
        self.metrics: dict[str, float] = {}
        self.baselines: dict[str, float] = {}
        self.last_output = saved.steps[-1][1].last_output if saved.steps else ""

    @functools.cached_property
    def steps(self) -> list[StepFiles]:
        """The files of each step, leaving out the steps that only set up."""
        return [
            StepFiles(self.case, self.folder, step, outcome, self.record_damage)
            for step, outcome in self.saved.steps
            if not step.is_setup
        ]

    @property
    def last_step(self) -> StepFiles:
        """The step that most checks look at. Those before it are warm-ups, earlier samples or other simulators."""
        return self.steps[-1]

    def logs_of(self, step: Step) -> list[Path]:
        """The consoles and log files that were watched while the step ran."""
        consoles = [self.folder / step.name / f"{console}.log" for console in CONSOLES]
        files = [self.case.working_folder(self.folder) / name for name in (*self.case.spec.watch, *step.logs)]
        return [log for log in (*consoles, *files) if log.is_file()]

    def supervise(self, name: str, command: Words, limits: Supervision) -> Outcome:
        """Runs a check's own command where the case ran, with no tool. Its console goes to the subfolder `name`."""
        assert self._link, "only a worker may start processes"
        cwd = self.case.working_folder(self.folder)
        folder = self.folder / name
        folder.mkdir(exist_ok=True)
        outcome = supervise(self._link, command, limits, cwd=cwd, env=for_case(self.case.spec, cwd), folder=folder)
        self._link.extend_deadline(self.case.spec.timeout)
        self.last_step.clear_cache()  # the command may have written files
        return outcome
