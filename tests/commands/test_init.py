import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.support import HARNESS

needs_cmake = pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not installed")
ALL = ["--add=nox", "--add=invoke", "--add=github", "--add=jenkins"]


def configure(project, build="build"):
    (project.folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(p NONE)\nenable_testing()\nadd_test(NAME mine COMMAND true)\n"
    )
    subprocess.run(["cmake", "-S", ".", "-B", build], cwd=project.folder, check=True, capture_output=True)


def suite_in(folder):
    return tomllib.loads((folder / "suite.toml").read_text())


@pytest.mark.parametrize("folder", ["suites/first", "my tests/first"])
def test_what_it_writes_runs_from_nox_and_invoke(project, folder):
    assert "--add nox|invoke|github|jenkins" in project.run("init", folder).stdout
    assert project.run("init", folder, *ALL).code == 0
    assert project.run("-s", "first", command=[sys.executable, "-m", "nox"]).code == 0
    assert project.run("cases", "--suite", folder, command=[sys.executable, "-m", "invoke"]).code == 0


def test_extras_go_to_the_top_of_the_repository(project):
    top = project.folder
    (top / ".git").mkdir()
    project.folder = project.suite_folder
    assert project.run("init", "gpu", "--add", "github").code == 0
    assert "regress --suite s/gpu\n" in (top / ".github/workflows/gpu-tests.yml").read_text()


def test_it_writes_nothing_if_it_cannot_write_all(project):
    (project.folder / "noxfile.py").write_text("# mine")
    project.run("init", "suites/a", *ALL).assert_refused("noxfile.py exists already")
    project.run("init", "suites/a", "--add", "githib").assert_refused("github")
    project.run("init", "suites/a", "--ctest", "s").assert_refused("s is no CMake build")
    assert sorted(file.name for file in project.folder.iterdir()) == ["noxfile.py", "s"]
    assert (project.folder / "noxfile.py").read_text() == "# mine"


@needs_cmake
def test_it_notices_the_newest_cmake_build_and_whether_that_uses_hip(project):
    configure(project, "old")
    os.utime(project.folder / "old/CMakeCache.txt", (0, 0))
    configure(project, "out/new one")
    assert "out/new one" in project.run("init", "suites/a").stdout
    assert suite_in(project.folder / "suites/a") == {"discover": [{"ctest": "../../out/new one"}]}

    with (project.folder / "old/CMakeCache.txt").open("a") as cache:
        cache.write("hip_DIR:PATH=/opt/rocm/lib/cmake/hip\n")
    project.run("init", "b", "--ctest", "old")
    assert suite_in(project.folder / "b") == {"discover": [{"ctest": "../old", "requires": {"kernels": True}}]}


@needs_cmake
def test_the_workflows_commands_pass_in_a_clean_checkout(project):
    configure(project, "my build")
    project.run("init", "suites/a", "--add", "github")
    shutil.rmtree(project.folder / "my build")
    workflow = project.folder / ".github/workflows/gpu-tests.yml"
    after_installing = re.search(r"(?s)gpu-harness setup\n(.*?)      - uses", workflow.read_text())[1]
    done = project.run("-ec", after_installing.replace(".venv/bin/gpu-harness", " ".join(HARNESS)), command=["sh"])
    assert (done.code, project.verdicts) == (0, {"mine": "passed"})
    if shutil.which("actionlint"):
        subprocess.run(["actionlint", workflow], check=True)
