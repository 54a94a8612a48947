"""The check `perf_gate`, which holds rtlsim's counters against Vortex's own file of baselines."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from harness.checks import baseline
from harness.checks.finished_case import FinishedCase
from harness.checks.probe import AuditedCase, Probe
from harness.core.errors import HarnessError
from harness.core.files import read_text, short_path
from harness.core.keys import Fraction
from harness.core.model import Checked, Data, Finding
from harness.core.spec import CaseSpec, CheckSpec
from harness.vortex.case_spec import as_vortex_case
from harness.vortex.checks import probes
from harness.vortex.checks.base import VortexCheck
from harness.vortex.checks.perf import counters_named

_HOW_TO_RECORD = "record it with Vortex's `pytest ci --update-baselines`"


class PerfGateSpec(CheckSpec, frozen=True, tag="perf_gate"):
    file: str
    entry: str
    config_hash: str
    tolerance: Fraction = 0.02

    def with_absolute_paths(self, case: CaseSpec, suite: Path) -> Self:
        return replace(self, file=str(suite / self.file))


class _Counters(Data, frozen=True):
    instrs: int
    cycles: int


class _Baseline(Data, frozen=True):
    config_hash: str = ""
    rv32: _Counters | None = msgspec.field(default=None, name="32")  # Vortex gates no other


class PerfGate(VortexCheck[PerfGateSpec]):
    spec_type = PerfGateSpec
    fails_as = "perf"

    def validate(self) -> None:
        super().validate()
        if "rtlsim" not in as_vortex_case(self.case.spec).vortex.drivers:
            raise HarnessError("the check 'perf_gate' has baselines of rtlsim; set vortex.driver = \"rtlsim\"")

    def judge(self, finished: FinishedCase) -> Iterator[Finding | Checked]:
        measured = counters_named(finished, ("instrs", "cycles"))
        file, name = Path(self.spec.file), self.spec.entry
        recorded = _read_baseline(file, name)
        if not recorded.rv32:
            yield Finding("perf", f"{short_path(file)} has no baseline for {name}; {_HOW_TO_RECORD}")
            return
        if recorded.config_hash != self.spec.config_hash:
            yield Finding("perf", f"the case has changed since its baseline in {short_path(file)}; {_HOW_TO_RECORD}")
            return
        expected = {"rtlsim.instrs": recorded.rv32.instrs, "rtlsim.cycles": recorded.rv32.cycles}
        finished.baselines |= expected
        yield Checked(self.spec.kind, len(expected))
        for counter, tolerance in (("rtlsim.instrs", 0), ("rtlsim.cycles", self.spec.tolerance)):
            yield from baseline.compare(file, expected, {counter: measured[counter]}, tolerance)

    def probes(self, audited: AuditedCase) -> Iterator[Probe]:
        return probes.of_counters(audited)


def _read_baseline(file: Path, name: str) -> _Baseline:
    """The entry with this name, or an empty one. Raises HarnessError for a damaged file."""
    if not file.exists():
        return _Baseline()
    try:
        return msgspec.convert(msgspec.json.decode(read_text(file), type=dict[str, Any]).get(name, {}), _Baseline)
    except msgspec.DecodeError as error:
        raise HarnessError(f"{short_path(file)}: bad baselines: {error}") from error
