import contextlib
import csv
import json
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.compat import trace_csv
from harness.traces.record import BadTrace
from harness.vortex import instruction_golden, lockstep
from harness.vortex.logs import VortexLog
from harness.vortex.warp_states import warp_states
from tests.support import DATA
from tests.vortex.recordings import HEALTHY, LATE, NEW, OLD, lines_of, log, recorded

DROP_IN = [sys.executable, "-P", "-m", "harness.compat.trace_csv"]


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("driver", ["simx", "rtlsim"])
@pytest.mark.parametrize("name", HEALTHY)
def test_the_drop_in_writes_what_upstream_wrote(name, driver, tmp_path):
    expected, output = recorded(f"{name}.{driver}.csv"), tmp_path / "trace.csv"
    trace_csv._convert(log(name, driver), driver, output)
    if name.startswith(OLD):
        assert rows(output) == [{key: row[key] for key in row if key != "instr"} for row in rows(expected)]
    else:
        assert output.read_bytes() == expected.read_bytes()


def test_a_torn_line_is_mended(project):
    assert project.run(log(f"{LATE}/torn", "simx"), command=DROP_IN).code == 0
    ours, upstreams = rows(project.folder / "trace.csv"), rows(recorded(f"{LATE}/torn.simx.csv"))
    assert len(ours) == 128
    assert [(row["uuid"], row["opcode"]) for row in ours if row not in upstreams] == [("1", "AUIPC")]


def test_the_wrong_type_fails_and_keeps_the_old_file(project):
    (old := project.folder / "trace.csv").write_text("old")
    done = project.run("-t", "rtlsim", log(f"{LATE}/mix", "simx"), command=DROP_IN)
    assert (done.code, old.read_text()) == (1, "old")
    assert "is a log of simx, not of rtlsim; pass -t simx" in done.stderr


def test_a_log_without_instructions_names_the_debug_level(project):
    done = project.run("convert", DATA / "cases/vortex_false_pass.log", "--to", "csv", "--output", "out.csv")
    assert (done.code, "--debug=3" in done.stderr, (project.folder / "out.csv").exists()) == (1, True, False)


@pytest.mark.parametrize("driver", ["simx", "rtlsim"])
def test_convert_numbers_the_launches(project, driver):
    assert project.run("convert", log(f"{NEW}/twice", driver), "--to", "csv", "--output", "out.csv").code == 0
    assert [row["launch"] for row in rows(project.folder / "out.csv")] == ["1"] * 120 + ["2"] * 120


def test_several_processes_may_share_a_log(tmp_path):
    lines = lines_of(f"{LATE}/mix", "rtlsim")
    reset = next(at for at, line in enumerate(lines) if "[sim] run()" in line)
    lines.insert(reset, next(line for line in lines[reset:] if "ibuffer: wid=" in line))  # as random state prints
    (path := tmp_path / "run.log").write_text("".join(lines * 2))
    assert [one.launch for one in VortexLog(path).instructions()] == [1] * 348 + [2] * 348


def test_convert_keeps_what_never_committed(project):
    project.run("convert", log(f"{LATE}/misaligned", "rtlsim"), "--to", "csv", "--output", "out.csv")
    table = rows(project.folder / "out.csv")
    first = next(row for row in table if row["committed"] == "0")
    assert (first["PC"], first["opcode"]) == ("0x80000050", "LW")


def test_convert_keeps_text_text_and_its_input_whole(project):
    trace = project.write("trace.txt", '100 1:1 0:0:"=cmd()"\n')
    assert project.run("convert", trace, "--to", "csv", "--output", "out.csv").code == 0
    assert rows(project.folder / "out.csv")[0]["name"] == "'=cmd()"
    project.run("convert", trace, "--to", "csv", "--output", trace).assert_refused("would be lost")


def test_inspect_counts_opcodes(project):
    facts = json.loads(project.run("inspect", log(f"{LATE}/2core-simd2", "rtlsim"), "--json").stdout)
    assert (facts["format"], facts["records"], facts["threads"]) == ("vortex-rtlsim", 392, 8)


@pytest.mark.parametrize("driver", ["simx", "rtlsim"])
@pytest.mark.parametrize("name", [f"{OLD}/diverge", f"{LATE}/2core-simd2", f"{NEW}/twice"])
def test_a_damaged_log_gives_a_result_or_a_clear_error(name, driver, tmp_path):
    lines = [line for line in lines_of(name, driver)[:1500] if "CONFIGS" in line or "#" in line or "DEBUG" in line]
    whole, path = "".join(lines).encode(), tmp_path / "run.log"
    places = st.integers(0, len(whole) - 1)

    @given(st.randoms(use_true_random=True), places)
    def survives(random, end):
        data = bytearray(whole[: len(whole) - end])
        for _ in range(random.randrange(4)):
            data[random.randrange(len(data))] = random.choice(b"0 1f,{}=\n\xff-")
        path.write_bytes(data)
        with contextlib.suppress(BadTrace):
            warp_states(VortexLog(path))
            instruction_golden.observe(VortexLog(path))
            lockstep.compare(VortexLog(path), VortexLog(path))

    survives()


@pytest.mark.parametrize("name", [f"{OLD}/diverge", f"{LATE}/2core-simd2", f"{NEW}/twice"])
@pytest.mark.parametrize("driver", ["simx", "rtlsim"])
def test_passing_over_dull_lines_changes_nothing(monkeypatch, name, driver):
    monkeypatch.setattr("harness.traces.source._BLOCK_BYTES", 1 << 30)
    in_full = list(VortexLog(log(name, driver)).instructions())
    monkeypatch.setattr("harness.traces.source._BLOCK_BYTES", 2000)
    assert list(VortexLog(log(name, driver)).instructions()) == in_full
