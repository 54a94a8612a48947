"""`fuzz` and the cases of kernels in assembly. The assembler is real, and the simulators only list the kernel."""

import sys
from pathlib import Path

import pytest

from tests.support import cause
from tests.vortex.binutils import needs_binutils
from tests.vortex.synthetic_tree import SyntheticTree

pytestmark = needs_binutils

SIMULATOR = Path(__file__).with_name("listing_simulator.py")


@pytest.fixture
def plant(tmp_path, project):
    """Makes a tree. Returns a function that says which instructions its simx gets wrong."""
    tree = SyntheticTree(tmp_path)
    faults = tmp_path / "faults"
    faults.touch()
    for driver, arguments in (("simx", f"$(cat {faults})"), ("rtlsim", "")):
        (tmp_path / driver).write_text(f"#!/bin/sh\nexec {sys.executable} -S {SIMULATOR} {driver} {arguments}\n")
        for folder in (tree.sources / "sim" / driver, tree.build / "sim" / driver):
            folder.mkdir(exist_ok=True)
            (folder / "Makefile").write_text(f"all:\n\tinstall {tmp_path / driver} .\n")
    project.env |= {"VORTEX_BUILD": str(tree.build), "GPU_HARNESS_CACHE": str(tmp_path / "cache")}
    return faults.write_text


@pytest.mark.slow
def test_a_divergence_is_shrunk_reported_once_and_kept_as_a_case(project, plant):
    plant("MULH")
    done = project.run("fuzz", "--seconds", "0.01", "--jobs", "2", "--seed", "7", "--out", "s")
    assert done.code == 1
    assert done.stdout.count("FAIL") == 1 and "FAIL MULH: MULH at PC" in done.stdout
    assert "1 failure in 2 seeds from 7 on" in done.stdout
    (kernel,) = project.suite_folder.glob("mulh-*.s")
    assert len([line for line in kernel.read_text().splitlines() if line.startswith("  ")]) <= 4

    assert project.regress().code == 1
    assert f"is in _start (s/{kernel.name}:" in cause(project.results[kernel.stem])
    plant("")
    assert project.regress().code == 0


@pytest.mark.slow
def test_a_crash_is_shrunk_too_and_earlier_cases_stay(project, plant):
    project.suite('[[case]]\nname = "mine"\nrun = ["true"]\n')
    plant("crash:FSQRT.S")
    done = project.run("fuzz", "--fail-fast", "--jobs", "1", "--out", "s")
    assert done.code == 1 and "FAIL FSQRT.S: simx: crashed with SIGABRT" in done.stdout
    assert project.regress().code == 1
    assert sorted(project.verdicts.values()) == ["failed", "passed"]
    (kernel,) = project.suite_folder.glob("fsqrt.s-*.s")
    assert cause(project.results[kernel.stem]).startswith("simx: crashed with SIGABRT")


@pytest.mark.slow
def test_a_seed_is_a_case_in_lockstep(project, plant):
    project.suite('case = [{ name = "a", tool = "vortex", matrix.random = [0, 1] }]')
    done = project.run("fuzz", "--seconds", "0.01", "--jobs", "1")
    assert done.code == 0 and "0 failures in 1 seed" in done.stdout
    assert project.regress().code == 0
    assert all(result["checks"][-1]["records"] > 300 for result in project.results.values())
    plant("DIV")
    assert project.regress().code == 1
    assert all(cause(result).startswith("DIV at PC") for result in project.results.values())


def test_fuzz_needs_a_tree(project):
    project.run("fuzz", env={"VORTEX_BUILD": ""}).assert_refused("set VORTEX_BUILD")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ('random = "x"', "`vortex.random` needs a whole number"),
        ('random = 1, app = "demo"', "give it one of"),
        ('assembly = "k.s", driver = ["simx", "xrt"]', "only on simx and rtlsim"),
    ],
)
def test_a_bad_case_is_refused(project, keys, words):
    project.suite(f'case = [{{ name = "a", tool = "vortex", vortex = {{ {keys} }} }}]')
    project.run("cases", "--suite", "s").assert_refused(words)
