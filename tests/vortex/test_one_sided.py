"""Two logs that agree on every value, although one simulator got further than the other."""

import lzma

import pytest

from tests.support import ROOT, cause

DRIVERS = ("simx", "rtlsim")
# In the kernel `integer`, this is the instruction with which warp 0 ends, and it has the uuid 42.
LAST = "TMC at PC 0x80000064 (launch 1, core 0, warp 0)"
UUID = "(#42)"


def write_logs(project, changed_driver, is_dropped):
    """Writes the recorded pair, leaving out the lines of one driver's log that `is_dropped` chooses."""
    for driver in DRIVERS:
        recording = ROOT / f"suites/vortex/recordings/integer.{driver}.log.xz"
        lines = lzma.decompress(recording.read_bytes()).decode().splitlines(keepends=True)
        if driver == changed_driver:
            lines = [line for line in lines if not is_dropped(line)]
        (project.suite_folder / f"{driver}.log").write_text("".join(lines))


def assert_fails_in_lockstep(project, message):
    """Both as the task `compare` and as the check `lockstep`."""
    done = project.run("compare", "s/simx.log", "s/rtlsim.log")
    assert (done.code, message in done.stdout) == (1, True), done
    project.suite("""
        case = [{ name = "a", tool = "vortex", replay.log = "{driver}.log", check = [{ kind = "lockstep" }] }]
    """).regress()
    assert project.verdicts == {"a [replay]": "failed"}
    assert cause(project.results["a [replay]"]) == message


@pytest.mark.parametrize("driver", DRIVERS)
def test_an_instruction_that_only_one_side_executes_fails(project, driver):
    write_logs(project, driver, lambda line: UUID in line)
    assert_fails_in_lockstep(project, f"{LAST} is missing in {driver}")


@pytest.mark.parametrize("driver", DRIVERS)
def test_an_instruction_that_only_one_side_commits_fails(project, driver):
    write_logs(project, driver, lambda line: UUID in line and " commit: " in line)
    assert_fails_in_lockstep(project, f"{LAST} never committed in {driver}")
