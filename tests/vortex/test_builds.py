"""Cached simulators and each case's own tree, against a synthetic tree."""

import pytest

from tests.support import cause
from tests.vortex.synthetic_tree import SyntheticTree

DEFAULTS = 'defaults = { tool = "vortex", timeout = 60 }\n'


@pytest.fixture
def tree(tmp_path, project):
    tree = SyntheticTree(tmp_path)
    project.env |= {"VORTEX_BUILD": str(tree.build), "GPU_HARNESS_CACHE": str(tmp_path / "cache"), "SCOPE": "1"}
    return tree


def output(project, case):
    return project.results[case]["last_output"].splitlines()


@pytest.mark.slow
def test_a_simulator_is_built_once_until_its_own_sources_change(project, tree):
    before = sorted(tree.build.rglob("*"))
    project.suite(
        DEFAULTS
        + 'case = [{ name = "a", vortex.app = "demo", matrix = { cores = [1, 2], driver = ["simx", "rtlsim"] } }]'
    )
    assert project.regress("--repeat", "2").code == 0
    simx = ["simx -DVX_CFG_NUM_CORES=1", "simx -DVX_CFG_NUM_CORES=2"]
    assert tree.new_builds() == ["rtlsim -DVX_CFG_NUM_CORES=1", "rtlsim -DVX_CFG_NUM_CORES=2", *simx]

    (tree.sources / "sim/simx/core.cpp").write_text("second simx\n")
    assert project.regress().code == 0
    assert tree.new_builds() == simx
    assert output(project, "a[cores=2,driver=simx]")[-4:-2] == [simx[1], "second simx"]
    assert sorted(tree.build.rglob("*")) == before
    assert not [*project.out.rglob("Makefile")]


def test_cases_run_side_by_side_whatever_the_results_folder_is_called(project, tree, tmp_path):
    (tmp_path / "meeting").mkdir()
    project.suite(
        DEFAULTS + f'case = [{{ name = "a", vortex = {{ app = "demo", args = ["meet", "{tmp_path}/meeting"] }}, '
        "matrix.n = [1, 2] }]"
    )
    assert project.regress("--jobs", "2", "--out", "my results: #1").code == 0
    assert not [*(tmp_path / "cache").rglob("tests")]


def test_an_app_is_built_with_the_macros_of_its_case_and_a_simulator_with_those_of_its_app(project, tree):
    (tree.build / "tests/regression/demo/app").write_text("echo left by an earlier make; echo PASSED!\n")
    project.suite(
        DEFAULTS
        + """case = [
            { name = "demo", vortex = { app = "demo", configs = ["-DA"], scope = true }, matrix.row = [
                { id = "b", vortex.extra_configs = ["-DB={xsize}"] }] },
            { name = "tensor", vortex.app = "tensor" },
            { name = "broken", vortex = { app = "demo", configs = ["-DTYPE=nosuchtype"] }, xfail = "no excuse" },
        ]"""
    )
    project.regress()
    assert project.verdicts == {"demo[row=b]": "passed", "tensor": "passed", "broken": "error"}
    assert tree.new_builds() == ["simx -DA -DB=4 scope", "simx -DTENSOR", "simx -DTYPE=nosuchtype"]
    assert "app -DA -DB=4" in output(project, "demo[row=b]")
    assert "simx -DTENSOR" in output(project, "tensor")


@pytest.mark.slow
def test_an_app_in_the_users_tree_is_rebuilt_when_its_macros_change(project, tree):
    for macro in ("-DTYPE=float", "-DTYPE=int"):
        vortex = f'{{ app = "demo", in_place = true, configs = ["{macro}"] }}'
        assert project.suite(DEFAULTS + f'case = [{{ name = "a", vortex = {vortex} }}]').regress().code == 0
        assert f"app {macro}" in output(project, "a")


@pytest.mark.slow
def test_a_target_gets_each_simulator_that_it_asks_for(project, tree):
    project.suite(
        DEFAULTS
        + """case = [
            { name = "apps", vortex = { target = "run-{driver}", dir = "tests/regression" } },
            { name = "kernels", vortex = { target = "run-{driver}", dir = "tests/kernel", cores = 2 } },
        ]"""
    )
    assert project.regress().code == 0
    assert [line for line in output(project, "apps") if line.startswith("simx")] == ["simx -DTENSOR", "simx"]
    assert "standalone simx -DVX_CFG_NUM_CORES=2" in output(project, "kernels")
    tree.new_builds()
    assert project.regress().code == 0
    assert tree.new_builds() == ["simx -DTENSOR"]


def test_an_app_outside_the_tree_finds_its_neighbours_and_not_the_users_simulator(project, tree, tmp_path):
    app = tmp_path / "my apps/one"
    app.mkdir(parents=True)
    (app.parent / "pass.txt").write_text("PASSED!\n")
    (app / "broken link").symlink_to("nowhere")
    relative = "../../vortex-build/sw/runtime/libvortex-simx.so"
    (app / "Makefile").write_text(
        f"run-simx:\n\t@cat {tree.build}/sw/runtime/libvortex-simx.so {relative} ../pass.txt >x; cat x\n"
    )
    (tree.build / "sw/runtime/libvortex-simx.so").write_text("left by an earlier make\n")
    project.suite(DEFAULTS + f'case = [{{ name = "a", vortex.app = "{app}" }}]')
    assert project.regress().code == 0
    assert output(project, "a").count("first simx") == 2
    assert not (app / "x").exists()


@pytest.mark.slow
def test_before_3_0_an_app_gets_the_headers_that_make_writes(project, tree):
    for folder in (tree.sources, tree.build):
        (folder / "sw/runtime").rename(folder / "runtime")
        (folder / "hw").mkdir(exist_ok=True)
        (folder / "hw/Makefile").write_text("config:\n\t@echo 'echo PASSED!' >VX_config.h\n")
        (folder / "tests/regression/Makefile").write_text("run-simx:\n\t@sh ../../hw/VX_config.h # VORTEX_DRIVER\n")
    (tree.build / "runtime/simx/Makefile").write_text("all:\n\t@touch ../libvortex-simx.so\n")
    project.suite(DEFAULTS + 'case = [{ name = "a", vortex = { target = "run-simx", dir = "tests/regression" } }]')
    assert project.regress().code == 0
    assert output(project, "a").count("PASSED!") == 1


def test_a_simulator_that_does_not_build_is_an_error_of_its_cases_alone(project, tree):
    (tree.sources / "hw/rtl/core.sv").write_text("core.sv:1: error: no such signal\n")
    project.suite(
        DEFAULTS + 'case = [{ name = "a", vortex.app = "demo", xfail = "x", matrix.driver = ["rtlsim"] },'
        '{ name = "b", vortex.app = "demo" }]'
    ).regress()
    assert project.verdicts == {"a[driver=rtlsim]": "error", "b": "passed"}
    assert cause(project.results["a[driver=rtlsim]"]) == "build 'rtlsim' failed: core.sv:1: error: no such signal"


def test_a_missing_verilator_is_named(project, tree):
    (tree.build / "sw/runtime/rtlsim/Makefile").write_text("all:\n\tno-verilator --build\n")
    project.suite(DEFAULTS + 'case = [{ name = "a", vortex = { app = "demo", driver = "rtlsim" } }]').regress()
    assert cause(project.results["a"]) == "build 'rtlsim' failed: make: no-verilator: No such file or directory"


def test_requirements_and_placeholders_follow_the_tree(project, tmp_path):
    tree = SyntheticTree(tmp_path, xlen=64)
    project.env["VORTEX_BUILD"] = str(tree.build)
    project.suite(
        """defaults = { tool = "vortex", run = ["echo", "{xlen} {xsize} {vortex_build}"] }
        case = [
            { name = "32", requires.xlen = 32 },
            { name = "64", requires.xlen = [64] },
            { name = "opencl", requires.pocl = true },
        ]"""
    )
    assert project.regress("--live").code == 0
    assert project.verdicts == {"32": "skipped", "64": "passed", "opencl": "skipped"}
    assert output(project, "64") == [f"64 8 {tree.build}"]


@pytest.mark.slow
def test_rv64_has_baselines_of_its_own_where_a_check_asks_for_them(project, tmp_path):
    project.suite(
        """defaults = { tool = "vortex", vortex = { app = "demo", args = ["{xlen}", "100"] } }
        case = [
            { name = "each", check = [{ kind = "perf", per = ["arch"] }] },
            { name = "shared", check = [{ kind = "perf" }] },
        ]"""
    )
    project.env["VORTEX_BUILD"] = str(SyntheticTree(tmp_path / "32").build)
    assert project.run("bless", "--suite", "s").code == 0
    project.env["VORTEX_BUILD"] = str(SyntheticTree(tmp_path / "64", xlen=64).build)
    assert project.run("bless", "--suite", "s", "--match", "each").code == 0
    names = sorted(file.name for file in tmp_path.rglob("*.baseline"))
    assert names == ["each.vortex-3.0-rv64.baseline", "each.vortex-3.0.baseline", "shared.vortex-3.0.baseline"]
    project.regress()
    assert project.verdicts == {"each": "passed", "shared": "failed"}
    assert project.results["each"]["platform"]["arch"] == "rv64"
