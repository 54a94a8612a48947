"""Traces that differ from a good one by a single number."""

import json
import re

import pytest

from tests.support import cause
from tests.traces.recordings import unpack

HEADER = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,Start_Timestamp,End_Timestamp\n"

# The outer call is on thread 1, from 100 to 200. By name: the inner call's thread, start and end, and the verdict.
PLACES = {
    "within": (1, 120, 180, "passed"),
    "starts with it": (1, 100, 180, "passed"),
    "ends with it": (1, 120, 200, "passed"),
    "ends after it": (1, 120, 201, "failed"),
    "starts before it": (1, 99, 180, "failed"),
    "wholly after it": (1, 300, 400, "failed"),
    "on another thread": (2, 120, 180, "failed"),
}


def test_inside_needs_the_start_the_end_and_the_thread(project):
    cases = []
    for name, (thread, start, end, _) in PLACES.items():
        rows = f"HSA_CORE_API,outer,1,1,1,100,200\nHSA_CORE_API,inner,1,{thread},2,{start},{end}\n"
        project.write(f"{name}.csv", HEADER + rows)
        cases.append(f'{{ name = "{name}", run = ["cp", "{{suite}}/{name}.csv", "trace.csv"] }}')
    project.suite(f"""
        defaults.check = [{{ kind = "expect", file = "trace.csv", name = "inner", inside = "outer" }}]
        case = [{", ".join(cases)}]
    """).regress()
    assert project.verdicts == {name: verdict for name, (*_, verdict) in PLACES.items()}
    for result in project.results.values():
        if result["verdict"] == "failed":
            assert re.search(r"inner at .*trace.csv:3 is not inside outer", cause(result))


@pytest.mark.parametrize(
    ("process", "thread", "call_id", "is_repeated"),
    [(1, 1, 8, False), (1, 1, 7, True), (1, 2, 7, True), (2, 2, 7, False)],
    ids=["another id", "same thread", "another thread", "another process"],
)
def test_a_call_id_may_occur_once_in_a_process(project, process, thread, call_id, is_repeated):
    rows = f"HSA_CORE_API,first,1,1,7,100,200\nHSA_CORE_API,second,{process},{thread},{call_id},300,400\n"
    done = project.run("verify", project.write("trace.csv", HEADER + rows))
    assert done.code == (1 if is_repeated else 0), done
    assert ("trace.csv:3: second repeats the correlation id 7" in done.stdout) == is_repeated


def test_a_repeated_call_id_fails_in_json_too(project):
    path = unpack("rocprofv3/good", project.folder / "run") / "out_results.json"
    document = json.loads(path.read_text())
    first, second, *_ = document["rocprofiler-sdk-tool"][0]["buffer_records"]["hsa_api"]
    second["correlation_id"] = first["correlation_id"]
    path.write_text(json.dumps(document))
    done = project.run("verify", path)
    assert done.code == 1
    assert f"repeats the correlation id {first['correlation_id']['internal']}" in done.stdout


def test_bounds_hold_to_the_last_unit(project):
    project.write("trace.csv", HEADER + "HSA_CORE_API,call,1,1,1,100,200\nHSA_CORE_API,call,1,1,2,300,400\n")
    verdicts = {"min = 2": "passed", "min = 3": "failed", "max = 2": "passed", "max = 1": "failed"}
    cases = [
        f'{{ name = "{bound}", check = [{{ kind = "expect", file = "trace.csv", name = "call", count.{bound} }}] }}'
        for bound in verdicts
    ]
    project.suite(f"""
        defaults.run = ["cp", "{{suite}}/trace.csv", "."]
        case = [{", ".join(cases)}]
    """).regress()
    assert project.verdicts == verdicts


@pytest.mark.parametrize("size", [1023, 1024, 1025])
def test_exact_holds_an_allocation_to_the_byte(project, size):
    def allocation(name, size):
        return project.write(
            name,
            "Kind,Operation,Agent_Id,Allocation_Size,Address,Correlation_Id,Start_Timestamp,End_Timestamp\n"
            f"MEMORY_ALLOCATION,MEMORY_ALLOCATION_ALLOCATE,Agent 0,{size},0x1000,1,100,200\n",
        )

    done = project.run("compare", allocation("golden.csv", 1024), allocation("actual.csv", size), "--mode", "exact")
    assert done.code == (0 if size == 1024 else 1), done


@pytest.mark.parametrize(("blessed", "wanted"), [("events", "count"), ("count", "order"), ("order", "exact")])
def test_a_golden_is_refused_in_the_next_stricter_mode(project, blessed, wanted):
    project.write("trace.csv", HEADER + "HSA_CORE_API,call,1,1,1,100,200\n")
    suite = """
        [[case]]
        name = "a"
        run = ["cp", "{suite}/trace.csv", "."]
        check = [{ kind = "golden", file = "trace.csv", mode = "MODE" }]
    """
    project.suite(suite.replace("MODE", blessed))
    assert project.run("bless", "--suite", "s").code == 0
    done = project.suite(suite.replace("MODE", wanted)).regress()
    assert done.code != 0
    assert f"holds too little for '{wanted}'" in done.stdout + done.stderr
