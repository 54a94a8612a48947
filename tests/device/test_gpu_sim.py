"""Whole HIP programs on gpu-sim: what runs, what the memory check finds, and how the simulator stops."""

import os
import re
import shutil
import signal
import sys

import psutil
import pytest

from tests.device.support import APPS, LEVELS, finish, hipcc, simulate, start, usable_levels

pytestmark = pytest.mark.slow

CHOSEN_WORK_ITEM = "workgroup (2, 1, 0), work-item (5, 9, 0)"


def parts_of(app):
    return re.findall(r'^      \{"([^"]+)",', (APPS / app).read_text(), re.M)


def passed_parts(done):
    return re.findall(r"^(.+): ok$", done.stdout, re.M)


def place(comment):
    """FILE:LINE of the line in faults.hip that ends with this comment."""
    lines = (APPS / "faults.hip").read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(f"// {comment}")]
    return f"{APPS}/faults.hip:{number}"


def without_addresses(text):
    return re.sub(r"0x[0-9a-f]+", "ADDRESS", text)


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    return hipcc(APPS / "faults.hip", tmp_path_factory.mktemp("apps") / "with space", "-O2", "-g")


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    return hipcc(APPS / "runtime.hip", tmp_path_factory.mktemp("apps") / "runtime", "-O2")


@pytest.mark.parametrize("level", LEVELS)
def test_kernels_agree_with_the_host(level, tmp_path):
    if level not in usable_levels():
        pytest.skip(f"this hipcc makes wrong code at {level}")
    done = simulate(hipcc(APPS / "language.hip", tmp_path / "language", level))
    assert (done.code, done.stderr) == (0, "")
    assert passed_parts(done) == sorted(parts_of("language.hip"))
    assert "item 0 says hello 0.00\nitem 1 says hello 0.25\n" in done.stdout


@pytest.mark.parametrize(("memory_check", "threads"), [(True, "1"), (True, "3"), (False, "2")])
def test_the_runtime_works(runtime, memory_check, threads):
    done = simulate(runtime, memory_check=memory_check, env={"GPU_SIM_THREADS": threads})
    assert (done.code, done.stderr) == (0, "")
    assert passed_parts(done) == sorted(parts_of("runtime.hip"))


def test_the_first_and_last_bytes_may_be_touched(faults):
    done = simulate(faults, "edges")
    assert (done.code, done.stdout, done.stderr) == (0, "edges: ok\n", "")


@pytest.mark.parametrize(
    ("part", "where"),
    [
        ("after", "0 bytes after the end of the 101-byte allocation at ADDRESS"),
        ("before", "1 byte before the start of the 101-byte allocation at ADDRESS"),
        ("after a page", "0 bytes after the end of the 4096-byte allocation at ADDRESS"),
        ("pinned", "0 bytes after the end of the 100-byte allocation at ADDRESS"),
        ("managed", "0 bytes after the end of the 100-byte allocation at ADDRESS"),
        ("freed", "10 bytes into the 100-byte allocation at ADDRESS, which was freed"),
        ("host", "far from every allocation"),
    ],
)
def test_a_stray_write_is_described(faults, part, where):
    done = simulate(faults, part)
    assert (done.code, done.stdout) == (71, "")
    assert without_addresses(done.stderr) == (
        f"gpu-sim: memory error: write of 1 byte at ADDRESS, {where}, "
        f"in kernel write_byte(char*, long), {CHOSEN_WORK_ITEM}, at {place('write')}\n"
    )


@pytest.mark.parametrize(
    ("part", "what", "comment"),
    [
        ("null", "write of 1 byte at 0, far from every allocation", "write"),
        ("across", "read of 4 bytes at ADDRESS, reaching 1 byte past the end of the 103-byte allocation", "read"),
        ("uniform", "read of 4 bytes at ADDRESS, 0 bytes after the end of the 100-byte allocation", "uniform read"),
        ("atomic", "atomic update of 4 bytes at ADDRESS, 8 bytes after the end of the 100-byte allocation", "atomic"),
        ("run", "write of 4 bytes at ADDRESS, reaching 1 byte past the end of the 259-byte allocation", "run"),
        ("lds run", "read of 4 bytes at offset 256, 0 bytes after the end of the 256 bytes of LDS", "lds run"),
        ("lds", "write of 1 byte at offset 100, 0 bytes after the end of the 100 bytes of LDS", "lds"),
        ("dynamic lds", "write of 1 byte at offset 100, 0 bytes after the end of the 100 bytes of LDS", "dynamic lds"),
        ("private", "bytes of private memory", "private"),
    ],
)
def test_each_kind_of_access_is_checked(faults, part, what, comment):
    done = simulate(faults, part)
    assert done.code == 71
    assert what in without_addresses(done.stderr)
    assert done.stderr.endswith(f", at {place(comment)}\n")


def test_without_debug_information_the_place_is_an_offset(tmp_path):
    done = simulate(hipcc(APPS / "faults.hip", tmp_path / "faults", "-O2"), "after")
    assert done.code == 71
    assert re.search(re.escape(CHOSEN_WORK_ITEM) + r", at entry\+\d+\n$", done.stderr)


def test_without_the_memory_check_small_overruns_pass_as_on_a_gpu(faults):
    done = simulate(faults, "after", "lds", "null", memory_check=False)
    assert (done.code, passed_parts(done)) == (-signal.SIGABRT, ["after", "lds"])
    assert "Memory access fault by GPU node-1" in done.stderr


def test_a_failed_assert_aborts_with_its_text(faults):
    done = simulate(faults, "assert")
    assert done.code == -signal.SIGABRT
    assert "Device-side assertion `answer == 42' failed" in done.stderr


def test_an_unknown_instruction_stops_with_its_text_and_kernel(faults):
    done = simulate(faults, "edges", "cube")
    assert (done.code, done.stdout) == (70, "edges: ok\n")
    assert done.stderr.startswith("gpu-sim: cannot simulate: the instruction `v_cubeid_f32 v")
    assert done.stderr.endswith(f"` in kernel cube(float*), at {place('cube')}\n")


def test_a_bad_thread_count_is_refused(faults):
    done = simulate(faults, "edges", env={"GPU_SIM_THREADS": "many"})
    assert done.code == 70
    assert done.stderr == "gpu-sim: cannot simulate: GPU_SIM_THREADS is 'many', not a number from 1 to 1024\n"


def terminate_when_ready(process):
    assert process.stdout.readline() == "ready\n"
    process.terminate()
    done = finish(process)
    assert done.code == -signal.SIGTERM
    return done.stderr


@pytest.mark.parametrize("threads", ["1", "2"])
def test_sigterm_says_where_the_waves_stood(faults, threads):
    assert terminate_when_ready(start(faults, "hang in kernel", env={"GPU_SIM_THREADS": threads})) == (
        "gpu-sim: waves: kernel hang(int volatile*): "
        f"2 running at {place('spin')} (first: wave 1 of workgroup (0, 0, 0)), "
        f"4 waiting for a barrier at {place('barrier')} (first: wave 0 of workgroup (0, 0, 0)), "
        "0 of 2 workgroups not started\n"
    )


def test_sigterm_says_when_no_kernel_ran(faults):
    assert terminate_when_ready(start(faults, "hang on host")) == "gpu-sim: waves: no kernel was running\n"


@pytest.mark.parametrize("count", [1, 2])
def test_there_is_a_thread_for_each_core_that_the_process_may_use(faults, count):
    cores = sorted(os.sched_getaffinity(0))[:count]
    process = start("taskset", "--cpu-list", ",".join(map(str, cores)), faults, "hang on host")
    assert process.stdout.readline() == "ready\n"
    names = [psutil.Process(thread.id).name() for thread in psutil.Process(process.pid).threads()]
    process.kill()
    finish(process)
    assert names.count("gpu-sim worker") == len(cores) - 1  # the queue's own thread works too


@pytest.mark.skipif(not shutil.which("rocminfo"), reason="rocminfo is not installed")
def test_rocminfo_lists_the_gpu():
    done = simulate("rocminfo")
    assert done.code == 0
    assert re.search(r"Name: +gfx900 .*\n.*\n +Marketing Name: +gpu-sim", done.stdout)


def test_destroying_a_queue_loses_no_wake_up(tmp_path):
    done = simulate(hipcc(APPS / "queues.c", tmp_path / "queues", "-xc++", "-lhsa-runtime64"))
    assert (done.code, done.stdout) == (0, "all destroyed\n")


def test_the_topology_is_found_through_the_stat_of_older_libraries():
    call = "ctypes.CDLL(None)['__xstat'](1, b'/sys/class/kfd/kfd/topology/nodes/1', ctypes.create_string_buffer(256))"
    assert simulate(sys.executable, "-c", f"import ctypes; print({call})").stdout == "0\n"
