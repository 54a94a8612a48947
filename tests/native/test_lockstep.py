"""With the scanners and without, lockstep gives the same comparison."""

import random
import re

import pytest

from harness.traces.record import BadTrace
from harness.vortex import lockstep
from harness.vortex.logs import VortexLog
from harness.vortex.masks import ORIGINS
from harness.vortex.scanned_lockstep import plain_agreement
from tests.native.damage import EFFORT, damaged
from tests.native.excerpts import LOGS, random_program, start_of_log
from tests.support import ROOT, shared


@pytest.fixture
def compared_both_ways(monkeypatch):
    """Asserts that both ways agree, and returns the comparison or the message."""

    def outcome(logs, switch):
        monkeypatch.setenv("GPU_HARNESS_NATIVE", switch)
        try:
            return lockstep.compare(*logs)
        except BadTrace as damage:
            return str(damage)

    def compare(*logs):
        expected = outcome(logs, "0")
        assert outcome(logs, "1") == expected
        return expected

    return compare


def written(path, data, generation=None):
    path.write_bytes(data)
    log = VortexLog(path)
    if generation:
        log.dialect = log.dialect._replace(generation=generation)
    return log


def test_both_ways_mask_the_same_lanes(tmp_path, compared_both_ways):
    chance, origins, verdicts = random.Random(1), set(), set()
    for _ in range(100 * EFFORT):
        program = random_program(chance, 60)
        first = written(tmp_path / "a", program.encode(), chance.choice(["2.2", "2.x", "3.0"]))
        compared_both_ways(first, first)
        origins.update(plain_agreement(first, first).masked)

        lane = chance.choice(list(re.finditer(r"0x\w+(?=.*})", program)))
        second = written(tmp_path / "b", f"{program[: lane.start()]}0x7{program[lane.end() :]}".encode())
        is_different = bool(compared_both_ways(first, second).divergence)
        assert is_different == (plain_agreement(first, second) is None)
        verdicts.add(is_different)
    assert (origins, verdicts) == (set(ORIGINS), {True, False})


def test_both_ways_find_what_one_log_lacks(tmp_path, compared_both_ways):
    chance = random.Random(2)
    for _ in range(20 * EFFORT):
        start, *instructions = re.split(r"(?=DEBUG Fetch)", random_program(chance, 200))
        whole = written(tmp_path / "a", "".join([start, *instructions]).encode())
        del instructions[chance.choice([-1, chance.randrange(len(instructions))])]
        shorter = written(tmp_path / "b", "".join([start, *instructions]).encode())
        for logs in ((whole, shorter), (shorter, whole)):
            comparison = compared_both_ways(*logs)
            assert comparison.divergence or comparison.shortfall


@pytest.mark.parametrize("name", LOGS)
def test_both_ways_agree_on_a_log_and_its_damaged_copy(tmp_path, compared_both_ways, name):
    chance = random.Random(name)
    for driver in ("simx", "rtlsim"):
        start = start_of_log(name, driver, 100)
        for _ in range(10 * EFFORT):
            logs = [written(tmp_path / "a", start), written(tmp_path / "b", damaged(start, chance))]
            compared_both_ways(*chance.sample(logs, 2))


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["", "recordings"])
def test_the_scanners_suffice_for_every_recorded_pair_that_agrees(compared_both_ways, folder):
    paths = sorted((shared(folder) if folder else ROOT / "suites/vortex/recordings").rglob("*.rtlsim.log.xz"))
    agreeing = 0
    for path in paths:
        other = path.with_name(path.name.replace("rtlsim", "simx"))
        if not other.exists():
            continue
        logs = VortexLog(other), VortexLog(path)
        comparison = compared_both_ways(*logs)
        if not isinstance(comparison, str) and not (comparison.divergence or comparison.shortfall):
            assert plain_agreement(*logs), path
            agreeing += 1
    assert agreeing > 5
