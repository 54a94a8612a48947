"""The task `run`: one program, with no suite."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT

AWKWARD_WORDS = ["{work}", "{{x}}", "}}", "", " ", "--help", "--", "--tool", "$HOME", "a\nb", "*", "doctor", "é\udcff"]
SAVE_WORDS = "import json, sys; json.dump(sys.argv[1:], open('words.json', 'w')); print('saved')"


def result_of(project):
    (result,) = json.loads((project.folder / "build/run/results.json").read_bytes())["results"]
    return result


@pytest.mark.parametrize("front", [["-m", "harness"], ["-m", "invoke", "--search-root", str(ROOT)]])
def test_arguments_are_kept_exactly(project, front):
    command = [sys.executable, "-c", SAVE_WORDS, *AWKWARD_WORDS]
    done = project.run("run", "--tool", "none", "--", *command, command=[sys.executable, *front])
    assert (done.code, "| saved" in done.stdout) == (0, True), done
    assert json.loads((project.folder / "words.json").read_text()) == AWKWARD_WORDS


@pytest.mark.skipif(not shutil.which("hipcc"), reason="needs hipcc")
@pytest.mark.slow
def test_it_shows_the_kernels_of_a_hip_program(project):
    compile_ = ["hipcc", "--offload-arch=gfx900", ROOT / "suites/hip_trace/transpose.hip", "-o", project.folder / "app"]
    subprocess.run(compile_, env=os.environ | {"HIP_PLATFORM": "amd"}, check=True)
    done = project.run("run", "--", "./app")
    assert done.code == 0, done
    rows = [line.split() for line in done.stdout.splitlines()]
    assert ["3", "kernel", "transpose"] in [line.partition("(")[0].split() for line in done.stdout.splitlines()]
    assert ["2", "hip", "hipMalloc"] in rows
    assert result_of(project)["platform"]["device"] == "gpu-sim"


def test_a_failure_says_how_to_run_it_again(project):
    assert project.run("run", "--tool", "none", "--timeout", "0.5", "--", "sh", "-c", "sleep 60").code == 1
    result = result_of(project)
    assert result["findings"][0]["kind"] == "timeout"
    assert result["rerun"].endswith("run --timeout 0.5 --tool none -- sh -c 'sleep 60'")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "name the program after --"),
        (["--"], "name the program after --"),
        (["./app"], "put -- before the command"),
        (["--", "./absent"], "'./absent' is not an executable file"),
        (["--tool", "--", "true"], "--tool needs a value"),
        (["--tool", "roctracr", "--", "true"], "unknown tool"),
        (["--tool", "vortex", "--", "true"], "runs no host program"),
        (["--device", "cpu", "--", "true"], "gpu or gpu-sim"),
    ],
)
def test_bad_usage(project, words, complaint):
    project.run("run", *words).assert_refused(complaint)
