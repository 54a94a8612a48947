"""Every format that has the sizes and the stream of the GPU's work gives them to the goldens."""

import contextlib
import shutil
import sqlite3

import pytest

from harness.checks.golden.values import values_of
from harness.traces import open_trace
from harness.traces.record import Kind
from tests.support import shared

KERNEL = ("grid", "workgroup", "lds", "scratch")
ROUNDED = ("grid", "workgroup", "lds_rounded", "scratch")


def first(file, wanted):
    return next(record for record in open_trace(shared(f"corpus/{file}")) if wanted in (record.kind, record.name))


@pytest.mark.parametrize(
    ("file", "values", "places"),
    [
        ("rocprofv3-json/tracelens/908_results.json.gz", KERNEL, "stream queue thread_id"),
        ("rocprofv3-csv/csc/kernel_trace.csv", KERNEL, "queue thread_id"),
        ("rocpd/rocprofsys-2025-07/rocpd-490524.db.xz", KERNEL, "stream queue thread_id"),
        ("perfetto/rocprofv3-csc/results.pftrace", KERNEL, "agent queue"),
        ("perfetto/rocprofsys-2026/perfetto-trace-3527607.proto", KERNEL, "agent queue"),
        ("rocprof-v1/hipcourse-counters/result.csv", ROUNDED, "queue thread_id"),
        ("rocprof-v1/hipkittens/results.db", (), "stream queue thread_id"),
        ("rocprof-compute/mi200/pmc_perf.csv", ROUNDED, "agent"),
        ("pytorch/h100/bert-small.json.gz", KERNEL[:3], "stream"),
        ("rpd/matmul_result.rpd", KERNEL[:2], "queue"),
    ],
)
def test_kernels(file, values, places):
    kernel = first(file, Kind.KERNEL)
    assert tuple(dict(values_of(kernel, None))) == values
    assert set(places.split()) <= kernel.fields.keys()


@pytest.mark.parametrize(
    ("file", "call", "values"),
    [
        ("rocprof-v1/hipkittens/results.db", "hipMemcpy", {"sizeBytes": "66977856", "kind": "HostToDevice"}),
        ("rocprof-v1/hipkittens/results.json.xz", "hipModuleLaunchKernel", {"gridDimY": "256", "blockDimX": "16"}),
        ("rpd/matmul_result.rpd", "hipMemcpyWithStream", {"sizeBytes": "2000000000", "kind": "HostToDevice"}),
        ("rocpd/rocprofsys-2025-07/rocpd-490524.db.xz", "hipMalloc", {"size": "393625600"}),
        ("pytorch/mi300/bert-small.json.gz", "hipMemcpyWithStream", {"sizeBytes": "1"}),
    ],
)
def test_arguments(file, call, values):
    assert values.items() <= dict(values_of(first(file, call), None)).items()


def test_rpd_counts_a_grid_in_work_items_whichever_call_launched_it():
    kernels = [record for record in open_trace(shared("corpus/rpd/matmul_result.rpd")) if record.kind is Kind.KERNEL]
    assert [dict(values_of(kernel, None))["grid"] for kernel in kernels[:2]] == ["1792x782x1", "128x2x1"]


def test_rocprofs_brackets_are_read_back(tmp_path):
    file = shutil.copyfile(shared("corpus/rocprof-v1/hipkittens/results.db"), tmp_path / "results.db")
    printed = "( kernel(void f(size(int))) function_address(0x10) numBlocks({z(1) y(2) x(3}) stream(1))"
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        database.execute("UPDATE HIP SET args = ? WHERE Name LIKE '%Launch%'", [printed])
    launch = next(record for record in open_trace(file) if "Launch" in record.name)
    assert (values_of(launch, None), launch.fields["stream"]) == ((("numBlocks", "3x2x1"),), "1")
