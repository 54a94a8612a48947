import contextlib
import os
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")

from harness.core.errors import HarnessError  # noqa: E402
from harness.core.files import cache_dir  # noqa: E402
from harness.device.gpu_sim import simulator_build  # noqa: E402
from harness.device.tracer import hip_tracer_build  # noqa: E402
from harness.execution.git import _BRANCH_VARIABLES, _COMMIT_VARIABLES  # noqa: E402
from harness.machine.runtime import find_runtime  # noqa: E402
from tests.support import ROOT, Project  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_machine(tmp_path_factory):
    """Builds go to a cache of the tests' own, and no case waits for another test's lock on the machine."""
    root = tmp_path_factory.mktemp("machine")
    (root / "dev").mkdir()
    (root / "cache/builds").mkdir(parents=True)
    (root / "cache/runtime").symlink_to(cache_dir() / "runtime")
    (cache_dir() / "native").mkdir(parents=True, exist_ok=True)
    (root / "cache/native").symlink_to(cache_dir() / "native")
    slow_builds = [simulator_build()]  # these are shared with the user's cache
    with contextlib.suppress(HarnessError):
        slow_builds.append(hip_tracer_build(find_runtime()))
    for build in slow_builds:
        folder = Path(build.folder)
        folder.mkdir(parents=True, exist_ok=True)
        (root / "cache/builds" / folder.name).symlink_to(folder)
    os.environ.update(GPU_HARNESS_CACHE=str(root / "cache"), GPU_HARNESS_SYSROOT=str(root))
    os.environ.setdefault("GPU_HARNESS_BACKTRACES", "0")  # gdb takes a second for each of the many crashes and hangs
    for name in ("VORTEX_BUILD", "GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY"):
        os.environ.pop(name, None)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of a thousand runs would compile the harness again


@pytest.fixture(scope="session", autouse=True)
def _own_git(tmp_path_factory):
    """Git knows neither the user's settings nor a repository around the tests, and no CI service names a commit."""
    for name in [*(name for name in os.environ if name.startswith("GIT_")), *_COMMIT_VARIABLES, *_BRANCH_VARIABLES]:
        os.environ.pop(name, None)
    os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1")
    os.environ.update(GIT_CEILING_DIRECTORIES=str(tmp_path_factory.getbasetemp()))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def fault(tmp_path_factory):
    program = tmp_path_factory.mktemp("fault") / "fault"
    subprocess.run(["cc", ROOT / "tests/fault.c", "-o", program], check=True)
    return program
