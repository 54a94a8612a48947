"""The tool against a synthetic tree, whose script only behaves as the real ones are known to."""

import pytest

from tests.support import cause, finish

SCRIPT = r"""#!/bin/sh
tree=$(dirname "$0")/..
mkdir "$tree/busy" || echo "FAILED! another run is in this tree"
echo "$* CONFIGS=$CONFIGS" >>"$tree/calls"
log=/dev/stdout
for option; do
  case $option in
    --args=*) action=${option#*=} ;;
    --log=*) log=${option#*=} ;;
  esac
done
case $action in
  slow-build) sleep 2 ;;
  broken-build) echo "make: *** [Makefile:9: main.o] Error 1" >&2; sleep 0.5 ;;
  *) sleep 0.1 ;;
esac
rmdir "$tree/busy"
echo 'Running: make -C "app" run-simx'
echo waves >"$tree/tests/regression/demo/trace.vcd"
case $action in
  fault) echo "divergent branch! PC=0x80000050 (#20)" >>"$log"; sleep 600 ;;
  *) echo PASSED! >>"$log" ;;
esac
"""
DEFAULTS = 'defaults = { tool = "vortex", grace = 0.1, vortex.app = "demo" }\n'


@pytest.fixture
def tree(tmp_path, project):
    root = tmp_path / "tree"
    for folder in ("ci", "tests/regression/demo", "tests/opencl"):
        (root / folder).mkdir(parents=True)
    (root / "config.mk").write_text(f"TOOLDIR ?= {root}/tools\nLLVM_VORTEX ?= $(TOOLDIR)/llvm\n")
    (root / "ci/blackbox.sh").write_text(SCRIPT)
    (root / "ci/blackbox.sh").chmod(0o755)
    project.env["VORTEX_BUILD"] = str(root)
    return root


def calls(tree):
    return (tree / "calls").read_text().splitlines()


def test_keys_become_options_and_cases_are_ordered_to_rebuild_least(project, tree):
    project.suite(
        DEFAULTS
        + """
        [[case]]
        name = "a"
        vortex = { args = ["-n", "{n}"], l2cache = true, perf = 1, configs = ["-DX=1", "-DY"] }
        tool_args = ["--scope"]
        matrix = { n = [8, 16], cores = [1, 2] }
        """.replace("\n        ", "\n")
    )
    assert project.regress("--live", "--jobs", "2").code == 0
    assert calls(tree) == [
        f"--driver=simx --app=demo --args=-n {n} --cores={cores} --perf=1 --l2cache --scope CONFIGS=-DX=1 -DY"
        for cores in (1, 2)
        for n in (8, 16)
    ]
    platform = project.results["a[n=8,cores=1]"]["platform"]
    assert (platform["device"], platform["tool"], platform["tool_version"]) == ("simulator", "vortex", "2.x")


def test_two_runs_take_turns_in_one_tree(project, tree):
    project.suite(DEFAULTS + 'case = [{ name = "a", matrix.n = [1, 2, 3, 4, 5, 6] }]')
    runs = [project.start("regress", "--suite", "s", "--out", out) for out in "xy"]
    assert [finish(run).code for run in runs] == [0, 0]


def test_the_log_is_followed_and_only_a_red_case_keeps_its_waveform(project, tree):
    project.suite(DEFAULTS + 'case = [{ name = "red", vortex = { args = ["fault"], debug = 3 } }, { name = "green" }]')
    project.regress()
    assert project.verdicts == {"red": "failed", "green": "passed"}
    assert cause(project.results["red"]).startswith("simx: vortex-kernel-fault at run.log:1")
    assert [*project.out.rglob("*.vcd"), *tree.rglob("*.vcd")] == [project.out / "s/red/simx/trace.vcd"]
    assert not project.survivors()


def test_a_rebuild_has_its_own_limit_and_its_failure_is_an_error(project, tree):
    project.suite(
        DEFAULTS
        + """case = [
            { name = "slow", vortex.args = ["slow-build"], timeout = 1.5, idle_timeout = 1.5 },
            { name = "untraced", vortex.debug = 3 },
            { name = "broken", vortex = { args = ["broken-build"], debug = 4 }, grace = 5, xfail = "a known bug" },
            { name = "too-slow", vortex = { args = ["slow-build"], debug = 5, build_timeout = 0.3 } },
        ]"""
    ).regress()
    assert project.verdicts == {"slow": "passed", "untraced": "failed", "broken": "error", "too-slow": "error"}
    assert "holds no instructions" in cause(project.results["untraced"])
    assert "before the app started: make-error" in cause(project.results["broken"])
    assert "still building after 0.3 s" in cause(project.results["too-slow"])


def test_2_2_gets_a_relative_app_and_its_note_of_the_last_build(project, tree):
    with (tree / "ci/blackbox.sh").open("a") as script:
        script.write("# --rebuild\necho built >blackbox.simx.cache\n")
    project.suite(DEFAULTS + f'case = [{{ name = "a", vortex.app = "{tree.parent}/app" }}]')
    assert project.regress().code == 0
    assert calls(tree) == ["--driver=simx --app=../../../app CONFIGS="]
    assert (tree / "blackbox.simx.cache").read_text() == "built\n"


def test_a_make_target_gets_its_simulator_built_with_the_macros_of_3_0(project, tree):
    for folder in ("sw/runtime", "sim/simx"):
        (tree / folder).mkdir(parents=True)
    (tree / "sim/simx/Makefile").write_text("all:\n\techo $(CONFIGS) >built\n")
    (tree / "tests/Makefile").write_text("run-simx:\n\t@cat ../sim/simx/built\n")
    project.suite(
        """
        [[case]]
        name = "a"
        tool = "vortex"
        vortex = { target = "run-{driver}", dir = "tests", cores = 2, l3cache = true }
        pass_regex = ["^-DVX_CFG_NUM_CORES=2 -DVX_CFG_L3_ENABLE$"]
        """
    )
    assert project.regress().code == 0


def test_a_case_for_other_trees_is_skipped_even_live(project, tree):
    project.suite(
        DEFAULTS + 'case = [{ name = "a", requires.vortex = ["3.0"] }, { name = "b", requires.vortex_compiler = true }]'
    )
    assert project.regress("--live").code == 3
    (tree / "tools/llvm/bin/clang").mkdir(parents=True)
    assert (project.regress("--live").code, project.verdicts) == (0, {"a": "skipped", "b": "passed"})


@pytest.mark.parametrize(
    ("keys", "fix"),
    [
        ('vortex.args = ["$(touch x)"]', "would give the '$'"),
        ('vortex.configs = ["-DX; y"]', "would give the ';'"),
        ("vortex.app = 'a\"b'", "would give the '\"'"),
        ('tool_args = ["--log=x"]', "--log, which the harness must set"),
        ('matrix.driver = ["rtlsym"]', "did you mean 'rtlsim'?"),
        ('vortex.cores = "two"', "`vortex.cores` needs a whole number"),
        ("vortex.core = 2", "did you mean 'cores'?"),
        ('vortex.target = "all"', "give it one of"),
        ('check = [{ kind = "lockstep" }], vortex.driver = "simx"', "compares two runs"),
        ('check = [{ kind = "lockstep" }], vortex.debug = 1', "set vortex.debug = 3"),
        ('check = [{ kind = "perf", tolerence = 0.1 }]', "did you mean 'tolerance'?"),
        ('check = [{ kind = "golden" }]', '"instructions"'),
        ('replay = [{ log = "a", exitcode = 1 }]', "did you mean 'exit_code'?"),
        ('tool = "none", run = ["true"]', 'no effect without tool = "vortex"'),
    ],
)
def test_mistakes_are_refused_before_anything_runs(project, tree, keys, fix):
    project.suite(DEFAULTS + f'case = [{{ name = "a", {keys} }}]').regress().assert_refused("s/suite.toml", fix)
    assert not (tree / "calls").exists()


def test_cases_of_one_configuration_stay_in_one_shard(project, tree):
    project.suite(DEFAULTS + 'case = [{ name = "a", matrix = { cores = [1, 2], n = [1, 2, 3] } }]')
    for cores in (1, 2):
        assert project.regress("--shard", f"{cores}/2").code == 0
        assert set(project.verdicts) == {f"a[cores={cores},n={n}]" for n in (1, 2, 3)}
