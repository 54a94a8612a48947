"""Stands in for Vortex where there is no tree: plays recorded logs to the same monitors and checks."""

from pathlib import Path

from harness.core.errors import HarnessError, Unavailable, explain
from harness.core.files import module_command
from harness.core.model import Run
from harness.core.spec import CaseSpec
from harness.tools.tool import Tool
from harness.traces import VORTEX_LOG
from harness.traces.record import BadTrace
from harness.vortex.keys import Recording
from harness.vortex.logs import Dialect, VortexLog
from harness.vortex.tree import HOW_TO_GO_LIVE


class Replay(Tool):
    name = "vortex"

    def __init__(self) -> None:
        self._dialects: dict[str, Dialect] = {}

    def validate(self, spec: CaseSpec) -> None:
        if not spec.recordings:
            raise Unavailable(f"has no recording to replay; {HOW_TO_GO_LIVE}")
        for driver, recording in zip(spec.vortex.drivers, spec.recordings, strict=True):
            if (found := self._dialect(recording).driver) not in ("", driver) and len(spec.recordings) > 1:
                raise HarnessError(f"`replay`: {recording.log} is a log of {found}, and stands for {driver}; swap it")

    def version_for(self, spec: CaseSpec) -> str:
        generations = {self._dialect(recording).generation for recording in spec.recordings} - {""}
        if len(generations) > 1:
            raise HarnessError(f"`replay` mixes logs of Vortex {' and '.join(sorted(generations))}; record them anew")
        return "".join(generations)

    def runs(self, spec: CaseSpec, folder: Path) -> list[Run]:
        runs = []
        for driver, recording in zip(spec.vortex.drivers, spec.recordings, strict=True):
            name = self._dialect(recording).driver or driver
            log = str(folder / name / VORTEX_LOG)
            command = module_command("harness.traces.source", recording.log, log)
            runs.append(Run(tuple(command), name, logs=(log,), recording=recording))
        return runs

    def _dialect(self, recording: Recording) -> Dialect:
        if recording.log not in self._dialects:
            try:
                self._dialects[recording.log] = VortexLog(Path(recording.log)).dialect
            except (OSError, BadTrace) as error:
                raise HarnessError(f"`replay`: {explain(error)}") from error
        return self._dialects[recording.log]
