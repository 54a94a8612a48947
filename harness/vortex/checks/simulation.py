"""What every Vortex case gets: its logs must be of the device that was asked for, with counters that make sense."""

from collections.abc import Iterator

from harness.checks.check import Checker
from harness.checks.finished_case import Trial
from harness.core.files import short_path
from harness.core.model import Checked, Finding
from harness.vortex.counters import implausible, metrics_of
from harness.vortex.logs import VortexLog
from harness.vortex.warp_states import standings


class Simulation(Checker[None]):
    def judge(self, trial: Trial) -> Iterator[Finding | Checked]:
        for name, log in trial.vortex_logs.items():
            trial.last_output = log.summary.last_words
            for finding in (*self._wrong_device(name, log), *implausible(log, self.case.spec.ignore_regex)):
                yield finding.of_run(name)
            trial.metrics |= {f"{name}.{key}": value for key, value in metrics_of(log).items()}

    def explain(self, trial: Trial, findings: list[Finding]) -> list[Finding]:
        if log := trial.vortex_logs.get(findings[0].run):
            trial.last_output = log.summary.last_words or trial.outcomes[findings[0].run].last_output
        explained, told = [], set()
        for finding in findings:
            log = trial.vortex_logs.get(finding.run)
            if log and finding.run not in told and finding.level == "failure":
                told.add(finding.run)
                finding = standings(log).added_to(finding)
            explained.append(finding)
        return explained

    def _wrong_device(self, name: str, log: VortexLog) -> Iterator[Finding]:
        vortex, (driver, _, shape), file = self.case.spec.vortex, log.dialect, short_path(log.path)
        for key, wanted in vortex.shape.items():
            if (found := shape.get(f"num_{key}", wanted)) != wanted:
                yield Finding("setup", f"{file} is of a device with {key} = {found}, not {wanted}", level="error")
        if driver and name in ("simx", "rtlsim") and driver != name:
            yield Finding("setup", f"{file} is a log of {driver}", level="error")
        if not driver and vortex.app and int(vortex.debug):
            yield Finding("trace", f"{file} holds no instructions, although `vortex.debug` asks for them")
