import json
import subprocess
import sys
from types import SimpleNamespace

import pytest

from harness.compat import validators
from tests.compat.support import script
from tests.support import DATA, shared
from tests.traces import synthetic_hipfile
from tests.traces.recordings import unpack

# Where upstream passes on nothing. docs/migrating.md lists each.
CORRECTED = {
    "surplus expected row that does not exist": "Missing row: nonexistent",
    "-l given only a fragment of the name": "use -s",
    "absent category, no labels": "leave out -m",
    "key name with no count": "--key-counts",
    "zero-byte trace, no expectations": "nothing was checked",
    "surplus expected row": "Missing row: nonexistent",
    "no -v": "--report-only",
    "--samples out of range": "--report-only",
}


@pytest.mark.slow
def test_upstreams_probes(project):
    corpus, empty = shared("corpus"), project.write("empty", "")
    for probe in json.loads((corpus / "facts.json").read_bytes())["_upstream_validator_probes"]["runs"]:
        files = {
            "(empty file)": empty,
            "root-key-renamed:experiments3.json": corpus / "causal/omnitrace/experiments3.json",
            **{
                word: next(corpus.glob(f"{word}*"))
                for word in probe["args"]
                if word.startswith(("perfetto/", "timemory/"))
            },
        }
        name = probe["script"].removesuffix(".py").replace("-", "_")
        done = script(project, name, *(files.get(word, word) for word in probe["args"]))
        if correction := CORRECTED.get(probe["what"]):
            assert (bool(done.code), correction in done.stdout) == (True, True), probe
        else:
            assert done.code == probe["exit"], probe


@pytest.mark.parametrize(
    ("groups", "code"),
    [
        ("slow_func round 25 25 10 slow_func round 50 50 10 fast_func round 50 0 10", 0),
        ("fast_func round 50 50 10", 255),
        ("_func round 0 0 10", 0),
        ("_func round 0 0 10 fast_func round 50 50 10", 255),
        ("_func round 0", 255),
    ],
)
def test_each_causal_group_stands_alone(project, groups, code):
    files = (DATA / "rocprof-sys/causal").iterdir()
    assert script(project, "validate_causal_json", "-n", 0, "-i", *files, "-v", *groups.split()).code == code


def test_rocpd_exit_codes(project):
    database = DATA / "rocprofv3/good/out_results.db.xz"
    rules = project.write("rules.json", '{"required_tables": [{"name": "regions", "required_columns": ["name"]}]}')
    done = script(project, "validate_rocpd", "-db", database, "-r", rules)
    assert (done.code, done.stdout.endswith(f"{database} validated\n")) == (0, True)
    failures = [["-db", database], [], ["-db", "absent"], ["-db", rules], ["-db", database, "-r", "absent"]]
    assert [script(project, "validate_rocpd", *words).code for words in failures] == [65, 64, 1, 1, 1]


def test_the_default_rules_give_upstreams_verdicts(project):
    for name, facts in json.loads(shared("corpus/facts.json").read_bytes()).items():
        if name.startswith("rocpd/"):
            expected = facts["upstream_validator_exit_codes"]["rocpd-rules/default-rules.json"]
            assert script(project, "validate_rocpd", "-db", shared("corpus") / name).code == expected


def test_the_functions(tmp_path):
    run, causal = unpack("rocprof-sys/run", tmp_path), sorted((DATA / "rocprof-sys/causal").iterdir())
    trace, graph = run / "perfetto-trace.proto", run / "wall_clock.json"
    assert validators.validate_perfetto_trace(trace, run, ["user"], ["work"], [1], [1]).is_valid
    assert "1 vs. 2" in validators.validate_perfetto_trace(trace, run, ["user"], ["work"], [2], [1]).message
    assert validators.validate_timemory_json(graph, run, "wall_clock", ["regions", "work"], [1, 1], [0, 1]).is_valid
    speedup = [str(causal[1]), "-v", "slow_func", "round", "50", "50", "10"]
    assert validators.validate_causal_json(causal[0], run, additional_args=speedup).is_valid
    database = DATA / "rocprofv3/good/out_results.db.xz"
    assert "absent.json" in validators.validate_rocpd_database(database, run, [run / "absent.json"]).message
    assert not validators.validate_file_exists(run / "absent").is_valid

    output = SimpleNamespace(test_output="start ### ERROR ### done")
    assert not validators.validate_regex(output, ["start.*done"]).is_valid
    assert validators.validate_regex(output, ["start.*done"], use_abort_fail_regex=False).is_valid


@pytest.mark.parametrize(
    ("damage", "flags", "code"),
    [
        ("", [], 0),
        ("a short table", [], 1),
        ("a row is missing", [], 1),
        ("no records", [], 1),
        ("no records", ["--allow-skip"], 0),
    ],
)
def test_upstreams_hipfile_test_under_the_plugin_on_a_synthetic_trace(project, damage, flags, code):
    test = project.write("validate.py", shared("reference/hipfile_validate.py").read_text())
    folder = synthetic_hipfile.write(project.folder / "trace", synthetic_hipfile.DAMAGE.get(damage, lambda *_: None))
    inputs = [f"--json-input={folder}/synthetic_results.json", f"--rocpd-input={folder}/synthetic_results.db"]
    pytest_ = [sys.executable, "-P", "-m", "pytest", "-p", "harness.compat.rocprofv3"]
    done = project.run(test, *inputs, *flags, command=pytest_)
    assert done.code == code, done
    assert damage or "2 passed" in done.stdout


def test_generated_operators_have_roctracers_names(project):
    project.write("a.h", "#pragma once\n#include <stdint.h>\ntypedef struct { uint64_t handle; } agent;")
    project.write("b.h", '#include "a.h"\ntypedef struct { agent owner; int size; } pool;')
    project.write(
        "main.cpp",
        """
        #include "b.h"
        #include "toy_ostream_ops.h"
        using namespace roctracer::toy_support;
        int main() {
          const pool one{{7}, 3};
          std::cout << one;
          TOY_depth_max = -1;
          detail::operator<<(std::cout, one);
          detail::operator<<(std::cout, static_cast<unsigned char>(65));
          TOY_structs_regex = "pool::size";
          std::cout << one << TOY_depth_max_cnt;
        }
        """,
    )
    subprocess.run(["cc", "-E", "b.h", "-o", "b.h.i"], cwd=project.suite_folder, check=True)
    done = script(project, "gen_ostream_ops", "-in", "s/a.h,s/b.h.i", "-out", "s/toy_ostream_ops.h")
    assert done.stdout == "File s/toy_ostream_ops.h generated\n"
    subprocess.run(["c++", "-std=c++17", "-Wall", "-Werror", "main.cpp"], cwd=project.suite_folder, check=True)
    printed = subprocess.check_output(project.suite_folder / "a.out", text=True)
    assert printed == "{owner={...}, size=3}{owner={handle=7}, size=3}65{size=3}0"
    assert script(project, "gen_ostream_ops", "-in", "absent.h", "-out", "x.h").code == 1
