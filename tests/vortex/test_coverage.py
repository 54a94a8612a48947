import json
import lzma

from tests.support import ROOT
from tests.vortex.recordings import LATE, lines_of, log

RECORDINGS = ROOT / "suites/vortex/recordings"


def coverage(project, *paths):
    done = project.run("coverage", *paths, "--json")
    assert done.code == 0, done
    return json.loads(done.stdout)


def test_it_counts_what_ran_and_lists_the_rest(project):
    found = coverage(project, RECORDINGS / "divergent.simx.log.xz")
    text = lzma.decompress((RECORDINGS / "divergent.simx.log.xz").read_bytes()).decode()
    assert found["executed"]["JOIN"] == text.count("DEBUG Instr: JOIN") > 0
    assert sum(found["executed"].values()) == text.count("DEBUG Instr: ")
    assert {"MULH", "WGATHER"} <= set(found["missing"]) and not set(found["missing"]) & found["executed"].keys()
    assert "MUL" in found["executed_under_partial_mask"] and "LW" in found["missing_under_partial_mask"]
    assert coverage(project, RECORDINGS / "divergent.rtlsim.log.xz") == found


def test_the_isa_is_that_of_the_logs_device(project):
    narrow = coverage(project, log(f"{LATE}/mix", "simx"))
    text = "".join(lines_of(f"{LATE}/mix", "simx")).replace("local_mem_base=0xffff0000", "local_mem_base=0x1ffff0000")
    wide = coverage(project, project.write("wide.log", text))
    assert (narrow["isa"], wide["isa"]) == ("RV32IMF, Vortex 2.x", "RV64IMFD, Vortex 2.x")
    assert {"ADDW", "FADD.D"} <= set(wide["missing"]) - set(narrow["missing"])
    assert "WGATHER" not in wide["missing"]


def test_a_path_without_instructions_is_refused(project):
    project.write("results/stdout.log", "PASSED!\n")
    project.run("coverage", "s/results").assert_refused("s/results holds no instructions")
    project.run("coverage", "nothing.log").assert_refused("nothing.log")
    project.run("coverage").assert_refused("name a simulator's log")
