import json
import re

import pytest

from tests.support import DATA, cause, story
from tests.vortex.recordings import LATE, NEW, OLD, lines_of, log, with_tmc_repeated

PAIR = f"{LATE}/mix"


def case(name, recordings, checks="", ending="exit_code = 0"):
    replay = ", ".join(f"{{ log = {json.dumps(str(path))}, {ending} }}" for path in recordings)
    return f'[[case]]\nname = "{name}"\ntool = "vortex"\nreplay = [{replay}]\ncheck = [{checks}]\n'


def pair(name):
    return [log(name, driver) for driver in ("simx", "rtlsim")]


def test_the_bundled_suite_passes_as_labelled_replay(project):
    done = project.run("regress", "--suite", "vortex")
    assert done.code == 0, done.stdout
    assert "To run them, set VORTEX_BUILD" in done.stdout
    ran = [result for result in project.results.values() if result["verdict"] != "skipped"]
    assert len(ran) == 29
    assert all(result["name"].endswith(" [replay]") and result["platform"]["device"] == "replay" for result in ran)
    assert project.results["performance [replay]"]["metrics"]["rtlsim.cycles"] > 0
    covered = json.loads(project.run("coverage", project.out, "--json").stdout)
    assert covered["missing"] == covered["missing_under_partial_mask"] == []


def test_live_allows_no_replay_and_a_wrong_tree_no_fallback(project):
    assert project.run("regress", "--suite", "vortex", "--live", "--match", "two-cores [replay]").code == 1
    assert project.verdicts == {"two-cores": "error"}
    done = project.run("regress", "--suite", "vortex", env={"VORTEX_BUILD": str(project.folder)})
    done.assert_refused("VORTEX_BUILD=", "config.mk")


FAULTS = [
    (f"{LATE}/wrong", "exit_code = 1", r"simx: fail_regex 'FAILED!' at run.log:3682"),
    (f"{OLD}/badbranch", "exit_code = -6", r"simx: vortex-kernel-fault .* divergent branch! PC=0x80000050"),
    (f"{LATE}/badstore", "exit_code = 134", r"simx: vortex-memory-fault at run.log:1339"),
    (f"{NEW}/badstore", "exit_code = 1", r"simx: fail_regex 'FAILED!'"),
    (f"{NEW}/misaligned", "exit_code = 1", r"rtlsim: rtl-assertion .* misaligned memory access"),
    (f"{NEW}/spin", "timed_out = true", r"simx: timeout.* 4 warps looping from PC 0x8000004c to 0x80000050"),
    (f"{LATE}/deadlock", "timed_out = true", r"simx: timeout.* 4 warps waiting at the barrier at PC 0x80000058"),
]


@pytest.mark.parametrize(("name", "ending", "expected"), FAULTS)
def test_recorded_faults_are_red_with_their_cause(project, name, ending, expected):
    assert project.suite(case("a", pair(name), '{ kind = "lockstep" }', ending)).regress().code == 1
    assert re.match(expected, cause(project.results["a [replay]"]))
    alone = project.run("compare", *pair(name))
    assert alone.code == 1
    assert re.search(expected.split(" ")[-1].removeprefix("run.log"), alone.stdout.splitlines()[0])


def test_a_pass_line_does_not_outrank_a_fault(project):
    false_pass = (DATA / "cases/vortex_false_pass.log").read_text().splitlines(keepends=True)
    texts = {
        "violation": "".join(false_pass),
        "counters": "".join(false_pass[:1] + false_pass[2:]),
        "zero": "PERF: instrs=0, cycles=0, IPC=-nan\nPASSED!\n",
        "ipc": "PERF: instrs=10, cycles=20, IPC=0.9\nPASSED!\n",
        "silent": "start execution\n",
    }
    cases = [case(name, [project.write(name, text)]) for name, text in texts.items()]
    project.suite("".join([*cases, case("watchdog", [log(f"{LATE}/watchdog", "rtlsim")], ending="exit_code = 1")]))
    assert project.regress().code == 1
    results = {name.split()[0]: result for name, result in project.results.items()}
    assert {result["verdict"] for result in results.values()} == {"failed"}
    assert "vortex-memory-fault at run.log:2" in cause(results["violation"])
    assert "vortex-no-counters at run.log:3" in cause(results["counters"])
    assert "run.log:1: instrs is 0" in cause(results["zero"])
    assert "IPC is not instrs / cycles" in cause(results["ipc"])
    assert "matches no line" in cause(results["silent"])
    assert "stalled_warps=1111" in cause(results["watchdog"])
    assert story(results["watchdog"]).count("waiting at the barrier at PC 0x80000058") == 4


def test_a_warp_that_repeats_its_last_instruction_is_named_and_not_taken_for_ended(project):
    hung = project.write("simx.log", "".join(with_tmc_repeated(lines_of(PAIR, "simx"), times=20)))
    project.suite(case("a", [hung], ending="timed_out = true")).regress()
    assert "1 warp looping on TMC at PC 0x80000158 (core 0, warp 3)" in cause(project.results["a [replay]"])


def changed(project, old, new, drivers=("simx", "rtlsim")):
    """Copies of a real pair with one text replaced."""
    texts = {driver: "".join(lines_of(PAIR, driver)) for driver in ("simx", "rtlsim")}
    return [
        project.write(f"{driver}.log", re.sub(old, new, text) if driver in drivers else text)
        for driver, text in texts.items()
    ]


def test_a_divergence_is_the_cause_of_a_later_failure(project):
    simx, rtlsim = changed(project, r"x21=\{0x10, 0x10,", "x21={0x10, 0x11,", ["simx"])
    simx.write_text(simx.read_text().replace("PASSED!", "FAILED!"))
    project.suite(case("a", [simx, rtlsim], '{ kind = "lockstep" }')).regress()
    assert "lane 1 of result x21 differs: simx has 0x11, rtlsim has 0x10" in cause(project.results["a [replay]"])


@pytest.mark.slow
def test_a_golden_catches_what_both_simulators_get_wrong(project):
    checks = '{ kind = "lockstep" }, { kind = "instructions" }'
    project.suite(case("a", changed(project, "^$", ""), checks)).regress().assert_refused(
        "a.vortex-2.x.golden", "bless"
    )
    assert project.run("bless", "--suite", "s").code == project.regress().code == 0
    assert project.run("compare", "s/golden/a.vortex-2.x.golden", "s/rtlsim.log").code == 0
    changed(project, r"0x3e1\b", "0x3e2")
    assert project.regress().code == project.run("compare", "s/golden/a.vortex-2.x.golden", "s/simx.log").code == 1
    assert re.match(
        r"simx: PC 0x8000005c \(launch 1\): LW has .*0x3e2.*expected .*0x3e1", cause(project.results["a [replay]"])
    )


@pytest.mark.slow
def test_a_baseline_is_two_sided_and_parity_is_opt_in(project):
    def judged(cycles, checks='{ kind = "perf", tolerance = 0.02 }', task="regress"):
        logs = [
            project.write(f"{number}.log", f"PERF: instrs=500, cycles={count}, IPC={500 / count:.3f}\nPASSED!\n")
            for number, count in enumerate((1000, cycles))
        ]
        done = project.suite(case("a", logs, checks)).run(task, "--suite", "s")
        return done.code and cause(project.results["a [replay]"])

    assert judged(2000, task="bless") == judged(2040) == judged(1050, '{ kind = "parity" }') == 0
    assert judged(2060) == "rtlsim.cycles is 2060, 3.0% above its baseline of 2000"
    assert judged(1940) == "rtlsim.cycles is 1940, 3.0% below its baseline of 2000"
    assert judged(1100, '{ kind = "parity" }').startswith("simx.cycles is 1000, 9.1% below rtlsim.cycles of 1100")
    assert "has no counter 'cycle'; did you mean 'cycles'?" in judged(2000, '{ kind = "perf", metrics = ["cycle"] }')


def test_parity_refuses_several_launches(project):
    project.suite(case("a", pair(f"{NEW}/twice"), '{ kind = "parity", tolerance = 0.9 }')).regress()
    assert "needs a single launch" in cause(project.results["a [replay]"])


def test_a_broken_recording_is_no_expected_failure(project):
    (cut := project.suite_folder / "cut.xz").write_bytes(log(PAIR, "simx").read_bytes()[:-2000])
    project.suite(case("a", [cut]) + 'expect_failure = { kind = "exit" }').regress()
    assert project.verdicts == {"a [replay]": "error"}
