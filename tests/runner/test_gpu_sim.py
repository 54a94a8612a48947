"""How cases get onto gpu-sim, and how what happens there is judged. The simulator's own tests are in tests/device."""

import shutil

import pytest

from tests.support import cause

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("hipcc"), reason="needs hipcc")]

APP = r"""
#include <hip/hip_runtime.h>
#include <cstdio>
#include <string>

__global__ void fill(int *values) { values[threadIdx.x] = threadIdx.x; }
__global__ void spin(volatile int *flag) { while (*flag != -1) {} }
__global__ void odd() { asm volatile("s_sethalt 1"); }

int main(int, char **argv) {
  const std::string mode = argv[1];
  int *values, last = 0;
  if (hipMalloc(&values, 10 * sizeof(int)) != hipSuccess) return 2;
  if (mode == "spin") spin<<<1, 1>>>(values);
  if (mode == "odd") odd<<<1, 1>>>();
  fill<<<1, mode == "overrun" ? 11 : 10>>>(values);
  if (hipMemcpy(&last, values + 9, sizeof last, hipMemcpyDeviceToHost) != hipSuccess) return 3;
  printf("last is %d\n", last);
}
"""


def test_kernels_run_and_their_faults_are_named(project):
    project.write("app.hip", APP)
    project.suite("""
        defaults = { requires = { kernels = true }, pass_regex = ["last is 9"] }
        build.app = { sources = ["app.hip"], flags = ["-g"] }
        case = [
          { name = "good", run = ["{build.app}", "good"], gpus = 1 },
          { name = "overrun", run = ["{build.app}", "overrun"] },
          { name = "unchecked", run = ["{build.app}", "overrun"], memory_check = false },
          { name = "spin", run = ["{build.app}", "spin"], timeout = 5 },
          { name = "odd", run = ["{build.app}", "odd"], abort_patterns = false, expect_failure.kind = "exit" },
        ]
    """)
    for_real_gpus = {"ROCR_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": "3", "HSA_OVERRIDE_GFX_VERSION": "10.3.0"}
    assert project.regress("--live", "--device", "gpu-sim", env=for_real_gpus).code == 1
    results = project.results
    assert project.verdicts == {
        "good": "passed",
        "overrun": "failed",
        "unchecked": "passed",
        "spin": "failed",
        "odd": "error",
    }
    assert {result["platform"]["device"] for result in results.values()} == {"gpu-sim"}
    assert "--device gpu-sim" in results["overrun"]["rerun"]
    assert all(word in cause(results["overrun"]) for word in ("gpu-sim-memory", "fill", "app.hip:6"))
    assert all(word in cause(results["spin"]) for word in ("timeout", "on gpu-sim", "spin", "app.hip:7"))
    assert all(word in cause(results["odd"]) for word in ("cannot simulate", "s_sethalt", "odd"))


CHOICES = """
    defaults.run = ["true"]
    case = [
      { name = "plain" },
      { name = "hsa", requires.hsa = true },
      { name = "kernels", requires.kernels = true },
      { name = "gpu", requires.gpu = true },
      { name = "other-arch", requires = { kernels = true, arch = "gfx94*" } },
      { name = "two", requires.kernels = true, gpus = 2 },
    ]
"""


@pytest.mark.parametrize(
    ("flags", "devices"),
    [
        ((), {"plain": "host", "hsa": "cpu-agent", "kernels": "gpu-sim"}),
        (("--device", "gpu-sim"), {"plain": "host", "hsa": "gpu-sim", "kernels": "gpu-sim", "gpu": "gpu-sim"}),
        (("--device", "gpu"), {"plain": "host", "hsa": "cpu-agent"}),
    ],
)
def test_the_choice_of_device_without_a_gpu(project, flags, devices):
    assert project.suite(CHOICES).regress(*flags).code == 0
    ran = {name: result for name, result in project.results.items() if result["verdict"] != "skipped"}
    assert {name: result["platform"]["device"] for name, result in ran.items()} == devices


def test_a_command_build_is_told_the_architecture(project):
    project.suite("""
        build.arch = { command = ["sh", "-c", "echo $HCC_AMDGPU_TARGET >'{work}/arch'"], output = "{work}/arch" }
        case = [{ name = "a", run = ["cat", "{build.arch}"], requires.kernels = true, pass_regex = ["^gfx900$"] }]
    """)
    assert project.regress().code == 0


@pytest.mark.parametrize(
    "check",
    [
        '{ kind = "metric", name = "t", duration = "wall_time", max = 5 }',
        '{ kind = "metric", name = "t", duration = "fill", max = 5 }',
        '{ kind = "expect", each = { duration = { max = 5 } } }',
        '{ kind = "expect", where = { duration = { min = 5 } }, absent = true }',
    ],
)
def test_times_are_not_judged(project, check):
    project.suite(
        f'case = [{{ name = "a", run = ["true"], tool = "builtin", requires.kernels = true, check = [{check}] }}]'
    )
    project.regress().assert_refused("case 'a'", "gpu-sim", "not performance")


def test_a_missing_compiler_names_its_package(project):
    project.write("app.hip", APP)
    project.suite("""
        build.app.sources = ["app.hip"]
        case = [{ name = "a", run = ["{build.app}"], requires.kernels = true }]
    """)
    project.regress(env={"HIPCC": "no-hipcc"}).assert_refused("install hipcc")
