"""On a synthetic topology tree: ordinary files stand for the devices."""

import time
from pathlib import Path

import pytest

from tests.support import cause, finish, wait_until

# Two cases that hold one device at the same time cannot both make its folder.
HOLDS_ITS_GPU = """
    [[case]]
    name = "holder"
    gpus = 1
    matrix.n = [1, 2, 3, 4]
    run = ["sh", "-ec", 'gpu=$ROCR_VISIBLE_DEVICES; echo $gpu; mkdir ~/$gpu; sleep 0.3; rmdir ~/$gpu']
"""


@pytest.fixture
def machine(project, tmp_path):
    """A CPU, two gfx90a, a gfx942 and a GPU that the container does not let us open."""
    root = tmp_path / "root"
    (root / "dev/dri").mkdir(parents=True)
    (root / "dev/kfd").touch()
    for number, target in enumerate([0, 90010, 90010, 90402, 90402]):
        node = root / f"sys/class/kfd/kfd/topology/nodes/{number}"
        node.mkdir(parents=True)
        (node / "gpu_id").write_text(f"{number}\n")
        facts = {"simd_count": number, "gfx_target_version": target, "drm_render_minor": 127 + number}
        (node / "properties").write_text("".join(f"{key} {value}\n" for key, value in facts.items()))
        if 0 < number < 4:
            (root / f"dev/dri/renderD{127 + number}").touch()
    project.env["GPU_HARNESS_SYSROOT"] = str(root)
    return project


def test_two_runs_share_the_visible_devices(machine):
    machine.suite(HOLDS_ITS_GPU).env["ROCR_VISIBLE_DEVICES"] = "2,0"
    other = machine.start("regress", "--suite", "s", "--jobs", 3, "--out", "other")
    assert (machine.regress("--jobs", 3).code, finish(other).code) == (0, 0)
    assert {log.read_text() for log in machine.folder.rglob("stdout.log")} == {"0\n", "2\n"}


def test_hips_variable_counts_within_rocrs(machine):
    machine.suite('case = [{ name = "a", gpus = 1, run = ["env"] }]')
    machine.regress(env={"ROCR_VISIBLE_DEVICES": "2,1", "HIP_VISIBLE_DEVICES": "1"})
    assert [line for line in machine.log("a").splitlines() if "VISIBLE" in line] == ["ROCR_VISIBLE_DEVICES=1"]


def test_requirements_choose_devices_or_skip(machine):
    machine.suite("""
        defaults.run = ["printenv", "ROCR_VISIBLE_DEVICES"]
        case = [
            { name = "pair", gpus = 2, requires.arch = "gfx90a" },
            { name = "newest", gpus = 1, requires.arch = "gfx94*" },
            { name = "greedy", gpus = 4 },
        ]
    """).regress()
    assert (machine.log("pair"), machine.log("newest")) == ("0,1\n", "2\n")
    assert machine.results["newest"]["platform"]["arch"] == "gfx942"
    assert cause(machine.results["greedy"]).startswith("needs 4 AMD GPUs; found gfx90a, gfx90a, gfx942. Run it")


def test_a_case_sees_only_the_model_that_it_requires(machine):
    machine.suite('case = [{ name = "a", requires.arch = "gfx942", run = ["printenv", "ROCR_VISIBLE_DEVICES"] }]')
    machine.regress()
    assert machine.log("a") == "2\n"


@pytest.mark.parametrize(
    ("env", "found"),
    [
        ({"HIP_VISIBLE_DEVICES": "", "CUDA_VISIBLE_DEVICES": "0"}, "none"),
        ({"CUDA_VISIBLE_DEVICES": ""}, "none"),
        ({"ROCR_VISIBLE_DEVICES": ""}, "none"),
        ({"ROCR_VISIBLE_DEVICES": "2, 1,1,0"}, "gfx942, gfx90a"),
        ({"HIP_VISIBLE_DEVICES": "2,2,0, 1"}, "gfx942, gfx90a"),
        ({"HSA_OVERRIDE_GFX_VERSION": "10.3.0", "HSA_OVERRIDE_GFX_VERSION_2": "9.0.12"}, "gfx1030, gfx90c, gfx1030"),
    ],
)
def test_variables_are_read_as_the_runtimes_read_them(machine, env, found):
    machine.suite('case = [{ name = "a", gpus = 9, run = ["true"] }]').regress(env=env)
    assert f"; found {found}. " in cause(machine.results["a"])


def test_a_build_is_made_for_the_model_that_the_app_sees(machine):
    machine.write("in", "")
    machine.suite("""
        build.b = { command = ["sh", "-c", "echo $HCC_AMDGPU_TARGET >{work}/o"], output = "{work}/o", inputs = ["in"] }
        defaults = { run = ["cat", "{build.b}"], requires.gpu = true }
        case = [
            { name = "real" },
            { name = "card", requires.arch = "gfx1030", env.HSA_OVERRIDE_GFX_VERSION = "10.3.0" },
        ]
    """)
    for visible, arch in (("0", "gfx90a"), ("2", "gfx942")):
        machine.regress(env={"ROCR_VISIBLE_DEVICES": visible})
        assert (machine.log("real"), machine.log("card")) == (f"{arch}\n", "gfx1030\n")


def test_a_device_that_returns_after_a_reset_is_not_lost(machine):
    kfd = Path(machine.env["GPU_HARNESS_SYSROOT"], "dev/kfd")
    machine.suite(f"""
        case = [
            {{ name = "culprit", gpus = 1, run = ["sh", "-c", "rm {kfd}; echo HW Exception by GPU node-1"] }},
            {{ name = "next", gpus = 1, run = ["true"] }},
        ]
    """)
    running = machine.start("regress", "--suite", "s", "--jobs", 1)
    wait_until(lambda: any(machine.folder.rglob("gpu-probe")))
    time.sleep(1)
    kfd.touch()
    finish(running)
    assert machine.verdicts == {"culprit": "failed", "next": "passed"}


def test_an_exclusive_case_runs_alone(machine):
    machine.suite("""
        [[case]]
        name = "alone"
        exclusive = true
        matrix.n = [1, 2]
        run = ["sh", "-ec", "mkdir ~/busy; sleep 0.3; rmdir ~/busy"]
        [[case]]
        name = "shared"
        matrix.n = [1, 2]
        run = ["sh", "-ec", "mkdir -p ~/busy; touch ~/busy/{n}; sleep 0.{n}; rm ~/busy/{n}; rmdir ~/busy || true"]
    """)
    assert machine.regress("--jobs", 4).code == 0


@pytest.mark.parametrize(("removes", "later"), [("true", "passed"), ("rm", "error")])
def test_a_lost_device_is_blamed_on_the_first_fault(machine, removes, later):
    node = Path(machine.env["GPU_HARNESS_SYSROOT"], "dev/dri/renderD128")
    machine.suite(f"""
        case = [
            {{ name = "culprit", gpus = 1, run = ["sh", "-c", "{removes} {node}; echo HW Exception by GPU node-1"] }},
            {{ name = "victim", gpus = 1, run = ["true"] }},
            {{ name = "host", run = ["true"] }},
        ]
    """).regress("--jobs", 1)
    assert machine.verdicts == {"culprit": "failed", "victim": later, "host": "passed"}
    if later == "error":
        assert "gone since s/culprit printed: HW Exception" in cause(machine.results["victim"])


@pytest.mark.parametrize(
    ("flags", "on_real_gpus"),
    [((), {"any", "gfx942"}), (("--device", "gpu-sim"), set())],
)
def test_gpu_sim_serves_only_the_kernels_that_no_gpu_can(machine, flags, on_real_gpus):
    machine.suite("""
        defaults.run = ["true"]
        case = [
            { name = "any", requires.kernels = true },
            { name = "gfx942", requires = { kernels = true, arch = "gfx942" } },
            { name = "gfx900", requires = { kernels = true, arch = "gfx900" } },
        ]
    """)
    assert machine.regress(*flags).code == 0
    devices = {name: result["platform"]["device"] for name, result in machine.results.items()}
    assert {name for name, device in devices.items() if device == "gpu"} == on_real_gpus
    assert {name for name, device in devices.items() if device == "gpu-sim"} == {"any", "gfx900"} - on_real_gpus
