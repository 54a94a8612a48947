"""Replays recorded logs through the monitors and checks of a live case, where there is no Vortex tree."""

from pathlib import Path

from harness.core.errors import HarnessError, Unavailable, explain
from harness.core.files import module_command
from harness.core.model import REPLAY, Step
from harness.core.spec import CaseSpec, Recording
from harness.machine import Machine
from harness.tools.tool import Tool
from harness.traces.record import BadTrace
from harness.vortex.case_spec import as_vortex_case
from harness.vortex.logs import LOG_NAME, Dialect, VortexLog
from harness.vortex.tree import HOW_TO_GO_LIVE


class Replay(Tool):
    name = "vortex"
    is_simulator = True
    writes_trace = False
    how_to_go_live = HOW_TO_GO_LIVE

    def __init__(self, machine: Machine) -> None:
        self._dialects: dict[str, Dialect] = {}

    def validate(self, spec: CaseSpec) -> None:
        spec = as_vortex_case(spec)
        if not spec.recordings:
            raise Unavailable(f"has no recording to replay; {HOW_TO_GO_LIVE}")
        for driver, recording in zip(spec.vortex.drivers, spec.recordings, strict=True):
            found = self._dialect(recording).driver
            if found and found != driver and len(spec.recordings) > 1:
                raise HarnessError(f"`replay`: {recording.log} is a log of {found}, and stands for {driver}; swap it")

    def device_for(self, spec: CaseSpec) -> str:
        return REPLAY

    def version_for(self, spec: CaseSpec) -> str:
        spec = as_vortex_case(spec)
        generations = {self._dialect(recording).generation for recording in spec.recordings} - {""}
        if len(generations) > 1:
            raise HarnessError(f"`replay` mixes logs of Vortex {' and '.join(sorted(generations))}; record them anew")
        return generations.pop() if generations else ""

    def steps(self, spec: CaseSpec, folder: Path) -> list[Step]:
        spec = as_vortex_case(spec)
        steps = []
        for driver, recording in zip(spec.vortex.drivers, spec.recordings, strict=True):
            name = self._dialect(recording).driver or driver
            log = str(folder / name / LOG_NAME)
            command = module_command("harness.traces.source", recording.log, log)
            steps.append(Step(tuple(command), name, logs=(log,), recording=recording))
        return steps

    def _dialect(self, recording: Recording) -> Dialect:
        if recording.log not in self._dialects:
            try:
                self._dialects[recording.log] = VortexLog(Path(recording.log)).dialect
            except (OSError, BadTrace) as error:
                raise HarnessError(f"`replay`: {explain(error)}") from error
        return self._dialects[recording.log]
