"""Each check, in a suite whose case copies a real recording into its working folder."""

import json
import sqlite3
import subprocess

import pytest

from tests.support import ROOT, Project, cause, story
from tests.traces.recordings import unpack

V3, SYS = 'file = "v3/out_results.json"', 'file = "sys/*.proto"'
DB, GRAPH = 'file = "v3/out_results.db"', 'file = "sys/wall_clock.json"'
ENDLESS = "WITH n(i) AS (VALUES(1) UNION SELECT i+1 FROM n) SELECT max(i) FROM n"
CAUSAL = 'kind = "causal", file = "causal/*.json", speedups'

# By name: the check, and what its failure says, or None if it passes.
CHECKS = {
    "files": ('kind = "files", file = ["v3/*.db", "sys/*.txt"]', None),
    "files-missing": ('kind = "files", file = ["v3/*.db", "*.otf2"]', "no file matches '*.otf2'"),
    "files-empty": ('kind = "files", file = "stdout"', "stdout.log is empty"),
    "files-absent": ('kind = "files", file = "*.otf2", absent = true', None),
    "files-present": ('kind = "files", file = "**/*.db", absent = true', "out_results.db should not exist"),
    "files-holds": ("kind = 'files', file = 'sys/*.txt', holds_regex = ['outer.*inner']", None),
    "files-holds-not": ("kind = 'files', file = 'sys/*.txt', holds_regex = ['finish.*inner']", "does not hold"),
    "files-lacks": ("kind = 'files', file = 'sys/*.txt', lacks_regex = ['inner']", "wall_clock.txt:11 should not hold"),
    "files-own": ('kind = "files", file = "*.json"', "no file matches"),
    "files-folder": ('kind = "files", file = "v3", absent = true', "should not exist"),
    "where-unknown": (f'kind = "expect", {V3}, where = {{ byts = 1 }}, absent = true', "did you mean 'bytes'"),
    "sum-of-nothing": (f'kind = "expect", {V3}, domain = "copy", sum = {{ max = 1 }}', "has none"),
    "inside-by-id": (f'kind = "expect", {DB}, domain = "copy", inside = "hsa_amd_memory_async_copy"', None),
    "sql-functions": (f'kind = "sql", {DB}, query = "SELECT COUNT(*) FROM regions, json_each(extdata)"', None),
    "count": (f'kind = "expect", {V3}, name = "hsa_signal_create", count = 2', None),
    "count-wrong": (f'kind = "expect", {V3}, name = "hsa_signal_create", count = {{ min = 3 }}', "at least 3, found 2"),
    "misspelt": (f'kind = "expect", {V3}, name = "hsa_signal_craete"', "did you mean 'hsa_signal_create'"),
    "selects-nothing": (f'kind = "expect", {V3}, name = "x", count = {{ max = 3 }}', "selects no record"),
    "absent": (f'kind = "expect", {V3}, domain = "hsa", name = "hsa_queue_*", absent = true', None),
    "absent-wrong": (f'kind = "expect", {V3}, name = "hsa_signal_*", absent = true', "should not occur"),
    "absent-blind": (
        f'kind = "expect", {V3}, domain = "kernel", name = "k", absent = true',
        "no kernel records at all",
    ),
    "order": (f'kind = "expect", {V3}, order = ["hsa_iterate_agents", "hsa_shut_down"]', None),
    "order-wrong": (f'kind = "expect", {V3}, order = ["hsa_shut_down", "hsa_iterate_agents"]', "comes after"),
    "inside": (f'kind = "expect", {SYS}, domain = "region", name = "inner", count = 24, inside = "outer"', None),
    "outside": (f'kind = "expect", {SYS}, domain = "region", name = "outer", inside = "inner"', "is not inside inner"),
    "depth": (f'kind = "expect", {SYS}, category = "user", depth = 0, name = "outer", count = 6', None),
    "depth-wrong": (f'kind = "expect", {SYS}, category = "user", depth = 9', "at depth 9: expected at least 1"),
    "each": (f'kind = "expect", {V3}, domain = "copy", each = {{ bytes = {{ min = 1 }} }}', None),
    "each-wrong": (f'kind = "expect", {V3}, domain = "copy", each = {{ bytes = 1 }}', "expected 1"),
    "where-wrong": (f'kind = "expect", {V3}, domain = "copy", where = {{ bytes = 1 }}', "with bytes = 1"),
    "counter": ('kind = "expect", file = "synthetic.csv", domain = "counter", name = "SQ_*", sum = 12', None),
    "counter-wrong": ('kind = "expect", file = "synthetic.csv", domain = "counter", sum = 0', "sum to 12"),
    "metric": ('kind = "metric", file = "synthetic.csv", name = "m", counter = "SQ_WAVES", min = 13', "m is 12,"),
    "sql": (f'kind = "sql", {DB}, query = "SELECT COUNT(*) FROM memory_copies", result = 2', None),
    "sql-zero": (f'kind = "sql", {DB}, query = "SELECT COUNT(*) FROM kernels"', "got 0, expected at least 1"),
    "sql-error": (f'kind = "sql", {DB}, query = "SELECT x FROM kernels"', "no such column"),
    "sql-text": (f"""kind = "sql", {DB}, query = "SELECT '{{quote}}'", result = "{{quote}}\"""", None),
    "sql-endless": (
        f'kind = "sql", {DB}, timeout = 0.2, query = "{ENDLESS}"',
        "did not end within 0.2 s",
    ),
    "sql-writes": (f'kind = "sql", {DB}, query = "WITH n AS (VALUES(1)) DELETE FROM rocpd_string"', "rocpd_string"),
    "rules": (f'kind = "sql", {DB}, rules = "rules.json"', "rules.json: kernels: it has 0 rows, and needs 1"),
    "timemory": (f'kind = "timemory", {GRAPH}, rows = [{{ label = "inner", count = 24, depth = 5 }}]', None),
    "timemory-count": (f'kind = "timemory", {GRAPH}, rows = [{{ label = "inner", count = 12 }}]', "a count of 24"),
    "timemory-order": (
        f'kind = "timemory", {GRAPH}, in_order = true, rows = [{{ label = "work" }}]',
        "row 1 is regions",
    ),
    "timemory-metric": (
        f'kind = "timemory", {GRAPH}, metric = "x", rows = [{{ label = "work" }}]',
        "no call graph of x",
    ),
    "causal": (f'{CAUSAL} = [{{ experiment_regex = "slow_func", virtual = 50, expected = 50, tolerance = 10 }}]', None),
    "causal-two-good": (
        f'{CAUSAL} = [{{ experiment_regex = "_func", virtual = 0, expected = 0, tolerance = 10 }}]',
        None,
    ),
    "causal-wrong": (
        f'{CAUSAL} = [{{ experiment_regex = "fast_func", virtual = 50, expected = 50, tolerance = 10 }}]',
        "up by 1.6%",
    ),
    "causal-none": (
        f'{CAUSAL} = [{{ experiment_regex = "x", virtual = 5, expected = 5, tolerance = 1 }}]',
        "no prediction",
    ),
    "agree": ('kind = "agree", file = ["v3/*_trace.csv", "v3/*results*"]', None),
    "agree-alone": (f'kind = "agree", {V3}', "no record is in two formats"),
    "duration": (f'kind = "metric", {V3}, name = "t", duration = "hsa_signal_*", min = 1', None),
    "duration-high": (f'kind = "metric", {V3}, name = "t", duration = "hsa_*", max = 1', "above its maximum of 1"),
    "duration-none": (f'kind = "metric", {V3}, name = "t", duration = "x", max = 1', "'x' matches nothing"),
    "python": (f'kind = "python", {V3}, function = "checks.py:two_copies"', None),
    "python-assert": (f'kind = "python", {SYS}, function = "checks.py:two_copies"', "checks.py:2: assert"),
    "python-yield": (f'kind = "python", {V3}, function = "checks.py:complains"', "checks.py:complains: too many"),
    "python-exit": (f'kind = "python", {V3}, function = "checks.py:leaves"', "before it returned"),
    "python-error": (f'kind = "python", {V3}, function = "checks.py:divides"', "checks.py:8: ZeroDivisionError"),
    "command": ('kind = "command", file = "v3/*.db", run = ["test", "-s", "{file}"]', None),
    "command-exit": ('kind = "command", run = ["sh", "-c", "echo why; exit 3"]', "sh: exit code 3"),
    "command-hang": ('kind = "command", run = ["sleep", "60"], timeout = 0.2', "timeout"),
    "command-silent": ('kind = "command", run = ["true"], pass_regex = ["ok"]', "pass_regex 'ok'"),
    "command-writes": (
        'kind = "command", run = ["cp", "v3/out_results.db", "x"] }, { kind = "expect", file = "x"',
        None,
    ),
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("checks"))
    for folder, name in {"v3": "rocprofv3/good", "sys": "rocprof-sys/run", "causal": "rocprof-sys/causal"}.items():
        unpack(name, project.suite_folder / "data" / folder)
    columns = "Correlation_Id,Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value"
    project.write("data/synthetic.csv", f"{columns}\n1,1,k,SQ_WAVES,4\n2,2,k,SQ_WAVES,8.0e+00\n")
    project.write("rules.json", '{"required_tables": [{"name": "kernels", "required_columns": [], "commit": "x"}]}')
    project.write(
        "checks.py",
        """\
        def two_copies(records):
            assert sum(record.domain == "copy" for record in records) == 2
        def complains(records):
            yield "too many"
        def leaves(records):
            __import__("os")._exit(0)
        def divides(records):
            return 1 / 0
        """,
    )
    cases = "".join(f'[[case]]\nname = "{name}"\ncheck = [{{ {check} }}]\n' for name, (check, _) in CHECKS.items())
    project.suite(f"""vars.quote = "it's"\ndefaults.run = ["cp", "-r", "{{suite}}/data/.", "."]\n{cases}""")
    done = project.regress()
    assert done.code == 1, done
    return project.results


@pytest.mark.parametrize("name", CHECKS)
def test_check(results, name):
    result, failure = results[name], CHECKS[name][1]
    if failure:
        assert result["verdict"] in ("failed", "error")
        assert failure in cause(result)
    else:
        assert result["verdict"] == "passed", story(result)
        assert result["checks"][0]["records"] > 0 or name == "files-absent"


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ('kind = "expect"', "needs a trace"),
        ('kind = "expect", file = "x", domain = "kernels"', "did you mean 'kernel'"),
        ('kind = "files", file = "x", holds_regex = ["("]', "`check.holds_regex`: bad regex"),
        ('kind = "sql", file = "x", query = "DROP TABLE regions"', "may only read"),
        ('kind = "sql", file = "x", rules = "misspelt.json"', "did you mean 'min_rows'"),
        ('kind = "sql", file = "x", rules = "writes.json"', "may only read"),
        ('kind = "sql", file = "x", rules = "absent.json"', "absent.json: No such file"),
        ('kind = "metric", name = "m", regex = "(x)"', "could never fail"),
        ('kind = "python", file = "x", function = "absent.py:f"', "there is no s/absent.py"),
    ],
)
def test_a_check_that_cannot_work_is_refused_before_anything_runs(project, check, words):
    table = {"name": "regions", "required_columns": []}
    query = {"description": "", "error_message": "", "expected_result": 0, "query": "DELETE FROM regions"}
    project.write("misspelt.json", json.dumps({"required_tables": [table | {"min_row": 1}]}))
    project.write("writes.json", json.dumps({"required_tables": [table | {"validation_queries": [query]}]}))
    project.suite(f'[[case]]\nname = "c"\nrun = ["true"]\ncheck = [{{ {check} }}]')
    project.regress().assert_refused("suite.toml", words)


def test_a_metric_is_the_median_of_its_samples_against_a_baseline(project):
    project.suite("""
        vars.values = "900 10 12 50"
        [[case]]
        name = "c"
        run = ["sh", "-c", "echo >>turns; echo took $(echo {values} | cut -d' ' -f$(wc -l <turns)) ms"]
        [[case.check]]
        kind = "metric"
        name = "ms"
        regex = 'took (\\S+)'
        warmup = 1
        samples = 3
        tolerance = 0.1
        better = "lower"
    """)
    assert project.run("bless", "--suite", "s").code == 0
    assert (project.suite_folder / "golden/c.ms.baseline").read_text().endswith("ms 12\n")
    assert project.regress().code == 0
    assert project.results["c"]["metrics"] == {"ms": 12, "ms.spread": 40}
    assert project.regress("--var", "values=1 5 5 5").code == 0
    assert project.regress("--var", "values=1 15 15 1").code == 1
    assert cause(project.results["c"]) == "ms is 15, 25.0% above its baseline of 12"
    assert project.regress("--var", "values=1 nan nan nan").code == 1


def synthetic_kernels(path, names):
    rows = [f'"KERNEL_DISPATCH","{name}",{at},{at}0,{at}5\n' for at, name in enumerate(names, 1)]
    path.write_text('"Kind","Kernel_Name","Correlation_Id","Start_Timestamp","End_Timestamp"\n' + "".join(rows))
    return path


@pytest.mark.parametrize(
    ("kernels", "failure"),
    [
        (["a", "__amd_rocclr_copyBuffer", "__amd_rocclr_fillBuffer"], ""),
        (["a", "a", "a", "__amd_rocclr_copyBuffer"], "expected at most 2, found 3"),
        (["a", "b", "__amd_rocclr_copyBuffer"], 'kernel "b" is new'),
        (["a", *["__amd_rocclr_copyBuffer"] * 2], "copies: expected at most 1, found 2"),
    ],
)
def test_at_most_on_synthetic_kernels(project, kernels, failure):
    golden = synthetic_kernels(project.folder / "golden.csv", ["a", "a", "__amd_rocclr_copyBuffer"])
    done = project.run("compare", golden, synthetic_kernels(project.folder / "new.csv", kernels), "--mode", "at_most")
    assert (done.code, failure in done.stdout) == (bool(failure), True), done


def test_at_most_counts_bytes(project):
    golden = unpack("rocprofv3/good", project.folder / "golden") / "out_results.db"
    larger = unpack("rocprofv3/good", project.folder / "larger") / "out_results.db"
    database = sqlite3.connect(larger)
    (table,) = database.execute("SELECT name FROM sqlite_master WHERE name GLOB 'rocpd_memory_copy_*'").fetchone()
    database.executescript(f"UPDATE {table} SET size = size + 1")
    database.close()
    assert project.run("compare", larger, golden, "--mode", "at_most").code == 0
    assert "bytes in all" in project.run("compare", golden, larger, "--mode", "exact").stdout
    assert (
        "copy sizes"
        in project.run("compare", golden.with_name("out_memory_copy_trace.csv"), larger, "--mode", "at_most").stdout
    )
    assert "bytes copied: expected at most" in project.run("compare", golden, larger, "--mode", "at_most").stdout


def test_the_cmake_example(project):
    example, build = ROOT / "examples/cmake", project.folder / "out"
    subprocess.run(["cmake", "-S", example, "-B", build], check=True, capture_output=True)
    subprocess.run(["cmake", "--build", build], check=True, capture_output=True)
    assert project.run("regress", "--suite", example, env={"HISTOGRAM_BUILD": str(build)}).code == 0

    (build / "histogram").write_text('#!/bin/sh\necho 0,1 >bins.csv; echo "binned $1 samples"')
    assert project.run("regress", "--suite", example, "--var", "bin=./out").code == 1
    assert "bins.csv holds 1 samples, not 1000" in story(project.results["histogram[samples=1000]"])
