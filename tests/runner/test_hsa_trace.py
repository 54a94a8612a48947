"""The bundled suite on the real runtime, with faults put into a copy of its apps."""

import shutil

import pytest

from tests.support import ROOT, cause, story

FREE = "  OK(hsa_amd_memory_pool_free(words));\n"


@pytest.fixture
def copy(project):
    shutil.copytree(ROOT / "suites/hsa_trace", project.suite_folder, dirs_exist_ok=True)
    shutil.copytree(ROOT / "golden/hsa_trace", project.suite_folder / "golden")
    return project


def edit(project, name, old, new):
    file = project.suite_folder / name
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def goldens(project):
    return {path.name: path.read_text() for path in (project.suite_folder / "golden").iterdir()}


@pytest.mark.slow
def test_each_fault_turns_its_own_cases_red_and_bless_takes_all_but_the_crash(copy):
    assert copy.regress("--live").code == 0
    assert {result["platform"]["device"] for result in copy.results.values()} == {"cpu-agent"}
    before = goldens(copy)

    last_destroy, first_free = "  OK(hsa_signal_destroy(gate));\n", "  OK(hsa_amd_memory_pool_free(third));\n"
    edit(copy, "memory.c", FREE, "")
    edit(copy, "signals.c", last_destroy + first_free, first_free + last_destroy)
    edit(copy, "copy.c", "  finish();", "  *(volatile int *)0 = 1;")
    assert copy.regress().code == 1
    red = {name: cause(result) for name, result in copy.results.items() if result["verdict"] != "passed"}
    assert red.keys() == {"memory", "signals", "copy[threads=1]", "copy[threads=4]"}
    assert "hsa_amd_memory_pool_free is missing before hsa_amd_async_function" in red["memory"]
    assert "wrong order: hsa_amd_memory_pool_free came before hsa_signal_destroy" in red["signals"]
    assert "crashed with SIGSEGV" in red["copy[threads=4]"]
    assert "_hsa_api_trace.txt:" in story(copy.results["memory"])
    assert goldens(copy) == before

    blessed = copy.run("bless", "--suite", "s")
    assert blessed.code == 1
    assert "-  hsa_amd_memory_pool_free(ptr) = 0" in blessed.stdout
    assert "2 goldens written, 2 unchanged, 2 refused" in blessed.stdout
    assert {name for name, text in goldens(copy).items() if text != before[name]} == {"memory.golden", "signals.golden"}
    assert copy.regress("--match", "memory", "--match", "signals").code == 0


def test_a_missing_golden_says_how_to_record_it(copy):
    (copy.suite_folder / "golden/memory.golden").unlink()
    copy.regress().assert_refused("s/golden/memory.golden is missing", "bless --suite s --match memory")


def test_no_trace_is_neither_a_pass_nor_a_golden(project):
    project.suite("""
        defaults = { tool = "hsa-trace", run = ["true"] }
        case = [{ name = "bare" }, { name = "checked", check = [{ kind = "golden" }] }]
    """)
    assert project.regress("--match", "bare").code == 1
    assert "the tool wrote no trace" in cause(project.results["bare"])
    assert project.run("bless", "--suite", "s").code == 1
    assert not (project.suite_folder / "golden").exists()


def test_a_wrong_rocm_path_is_no_reason_to_fall_back(copy):
    copy.regress(env={"ROCM_PATH": "/nowhere"}).assert_refused("ROCM_PATH=/nowhere lacks")
