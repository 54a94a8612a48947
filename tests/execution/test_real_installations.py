"""Machines as users have them: ROCm off PATH, no home folder, and scripts between the harness and the app."""

import os
import pwd

import pytest

from harness.core.errors import HarnessError
from harness.core.files import cache_dir
from harness.machine.runtime import LIBRARY, runtime_in
from tests.support import DATA


@pytest.fixture
def rocm(tmp_path):
    prefix = tmp_path / "rocm"
    files = {f"lib/{LIBRARY}": "", "include/hsa/hsa.h": "", "core/.info/version": "7.11.0\n", "bin/own-cc": "#!/bin/sh"}
    for name, text in files.items():
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).write_text(text)
    (prefix / "bin/own-cc").chmod(0o755)
    return prefix


def test_the_version_is_found_in_the_newer_layout(rocm):
    assert runtime_in(rocm).rocm == "7.11.0"


def test_rocms_programs_are_found_off_path(project, rocm):
    (rocm / "bin/own-cc").write_text('#!/bin/sh\nexec cc "$@"\n')
    project.write("a.c", "int main(void) { return 0; }")
    project.suite("""
        build.named = { sources = ["a.c"], compiler = "own-cc" }
        build.made = { command = ["sh", "-c", "own-cc a.c -o {work}/a"], output = "{work}/a" }
        defaults.requires.programs = ["own-cc"]
        case = [
            { name = "named", run = ["{build.named}"] },
            { name = "made", run = ["{build.made}"] },
            { name = "run", run = ["own-cc", "--version"] },
        ]
    """).regress(env={"ROCM_PATH": str(rocm)})
    assert set(project.verdicts.values()) == {"passed"}


def test_the_settings_of_libraries_and_launchers_reach_the_app(project):
    names = ["ROCBLAS_LAYER", "HIPBLASLT_LOG_MASK", "MIOPEN_FIND_MODE", "HIPFILE_X", "ROC_AQL_QUEUE_SIZE", "PALS_APID"]
    project.suite(f'case = [{{ name = "c", run = {["printenv", *names]} }}]').regress(env=dict.fromkeys(names, "1"))
    assert project.log("c").split() == ["1"] * len(names)


def test_a_user_without_a_home_is_told_what_to_set(monkeypatch):
    for name in ("HOME", "XDG_CACHE_HOME", "GPU_HARNESS_CACHE"):
        monkeypatch.delenv(name, raising=False)
    unknown = max(user.pw_uid for user in pwd.getpwall()) + 1
    monkeypatch.setattr(os, "getuid", lambda: unknown)
    with pytest.raises(HarnessError, match="set GPU_HARNESS_CACHE"):
        cache_dir()


def test_faults_behind_a_script_are_red(project):
    project.suite((DATA / "cases/wrong_verdicts/suite.toml").read_text()).regress()
    assert list(project.verdicts.values()) == ["failed"] * 6, project.verdicts
