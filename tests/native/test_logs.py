"""With a scanner and without, a Vortex log gives the same instructions, tables and messages."""

import random

import pytest

from harness import native
from harness.compat import trace_csv
from harness.traces.record import BadTrace
from harness.traces.source import read_whole
from harness.vortex.logs import VortexLog, scanned
from tests.native.damage import EFFORT, damaged
from tests.native.excerpts import LOGS, start_of_log
from tests.support import ROOT, shared

INTRUDERS = [b"[VXDRV] READY_WAIT: timeout=1\n", b"[VXDRV] START: \n", b"wait for completion\n", b"[sim] run()\n"]


@pytest.fixture
def assert_both_ways_agree(tmp_path, monkeypatch, capsys):
    native.require_library(scanned.FOLDER)

    def outcome(path, switch):
        monkeypatch.setenv("GPU_HARNESS_NATIVE", switch)
        log, instructions = VortexLog(path), []
        try:
            for instruction in log.instructions():
                instructions.append(repr(instruction))
            trace_csv._convert(path, log.dialect.driver, tmp_path / "table.csv")
        except BadTrace as damage:
            return instructions, str(damage)
        return instructions, (tmp_path / "table.csv").read_bytes(), capsys.readouterr().err, repr(log.summary)

    def check(path):
        assert outcome(path, "0") == outcome(path, "1")

    return check


@pytest.mark.parametrize("driver", ["simx", "rtlsim"])
@pytest.mark.parametrize("name", LOGS)
def test_both_ways_agree_on_damaged_logs(tmp_path, assert_both_ways_agree, name, driver):
    start, chance = start_of_log(name, driver, 150), random.Random(name)
    for _ in range(30 * EFFORT):
        (tmp_path / "run.log").write_bytes(damaged(start, chance, INTRUDERS * 4))
        assert_both_ways_agree(tmp_path / "run.log")


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["", "recordings"])
def test_the_scanner_reads_every_recording_to_its_end(tmp_path, assert_both_ways_agree, folder):
    logs = sorted(shared(folder).rglob("*sim*.log.xz") if folder else ROOT.glob("suites/vortex/recordings/*.log.xz"))
    assert len(logs) > 10
    for packed in logs:
        path = tmp_path / packed.stem
        path.write_bytes(read_whole(packed))
        if scanner := VortexLog(path).scanner(scanned.Table.NONE):
            assert sum(len(instructions) for instructions, _ in scanner.batches(path))
        assert_both_ways_agree(path)
        path.unlink()
