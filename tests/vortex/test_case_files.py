"""Case files in the format of Vortex 3.0. The files and the tree are synthetic."""

import json
import textwrap

import pytest

from harness.core.errors import HarnessError
from harness.suite.load import load_case_files, load_suites
from tests.support import cause
from tests.vortex.synthetic_tree import SyntheticTree


@pytest.fixture
def case_file(tmp_path, monkeypatch):
    monkeypatch.delenv("VORTEX_BUILD", raising=False)
    folder = tmp_path / "ci/testcases"
    folder.mkdir(parents=True)

    def write(text):
        (folder / "c.yaml").write_text("category: c\n" + textwrap.dedent(text))
        return folder

    return write


@pytest.fixture
def tree(tmp_path, project):
    tree = SyntheticTree(tmp_path)
    project.env["VORTEX_BUILD"] = str(tree.build)
    return tree


def by_name(cases):
    return {case.name: case for case in cases}


def test_names_tags_and_keys_follow_the_rules_of_vortex(case_file):
    folder = case_file("""\
        defaults: { configs: -DA, tier: full, touches: [sim/], xlen: [64], known_issue: all broken }
        tests:
        - { id: 1, app: demo, drivers: [opae, xrt], configs+: "-DB={xsize}", args: -n 4, shape: { cores: 2, warps: 0 } }
        - { id: b, app: demo, driver: simx, configs: -DC, flags: --debug=3 --log=x --nohup, known_issue: "" }
        - { id: p, app: demo, check: model_parity, tolerance: 0.1, tier: smoke, touches: [] }
        - { id: s, via: script, run: "echo {xlen} {other}", needs: [sst] }
        """)
    cases = by_name(load_case_files("vortex", folder))
    assert list(cases) == ["c:1:opaesim", "c:1:xrtsim", "c:b:simx", "c:p:rtlsim", "c:s:None"]
    first, _, plain, parity, script = (case.spec for case in cases.values())
    assert (first.tags, first.touches, first.xfail) == (("c", "full", "opaesim"), ("sim/",), "all broken")
    assert (first.vortex.driver, first.vortex.shape, first.vortex.args) == ("opae", {"cores": 2}, ("-n", "4"))
    assert (first.vortex.configs, first.requires.xlens) == (("-DA", "-DB={xsize}"), (64,))
    assert (plain.vortex.configs, plain.vortex.debug, plain.tool_args, plain.xfail) == (("-DC",), "3", ("--nohup",), "")
    assert (parity.tags, parity.touches) == (("c", "smoke", "rtlsim", "model_parity"), ())
    assert (parity.vortex.drivers, parity.requires.xlens, parity.check[0].tolerance) == (("simx", "rtlsim"), (32,), 0.1)
    assert (script.tags, script.run[-1]) == (("c", "full", "needs_sst"), "echo {xlen} {{other}}")
    assert (cases["c:b:simx"].file, cases["c:b:simx"].line) == (str(folder / "c.yaml"), 5)


def test_a_discover_table_adds_lockstep_where_it_can_be_had_and_its_other_keys_everywhere(case_file, tmp_path):
    case_file("""\
        tests:
        - { id: app, app: demo, drivers: [simx, opae] }
        - { id: parity, app: demo, check: model_parity }
        - { id: any, via: make-run, dir: tests, target: "run-{driver}", drivers: [rtlsim] }
        - { id: one, via: make-run, dir: tests, target: run-simx, drivers: [simx] }
        - { id: script, via: script, run: "true" }
        """)
    (tmp_path / "suite.toml").write_text("""
        defaults.vortex.build_timeout = 9
        [[discover]]
        vortex = "ci/testcases"
        check = [{ kind = "lockstep" }]
        timeout = 5
        override."*:script:*".timeout = 6
        """)
    specs = {case.name: case.spec for case in load_suites([str(tmp_path)], {})}
    in_lockstep = {name: [check.kind for check in spec.check] for name, spec in specs.items() if spec.check}
    assert in_lockstep == {
        "c:app:simx": ["lockstep"],
        "c:parity:rtlsim": ["parity", "lockstep"],
        "c:any:rtlsim": ["lockstep"],
    }
    assert {(specs[name].vortex.drivers, specs[name].vortex.debug) for name in in_lockstep} == {(("simx", "rtlsim"), 3)}
    assert [(spec.timeout, spec.vortex.build_timeout) for spec in specs.values()] == [(5, 9)] * 5 + [(6, 9)]


def test_an_unknown_key_is_a_warning_and_an_unknown_check_stops_only_its_case(project, case_file):
    folder = case_file("""\
        tests:
        - { id: a, app: demo, drivers: [simx, rtlsim], confgs: -DA }
        - { id: b, app: demo, check: counter_parity }
        """)
    listing = project.run("cases", "--vortex-cases", str(folder))
    assert listing.code == 0
    assert listing.stderr.count("c.yaml:3: the unknown key 'confgs' has no effect; did you mean 'configs'?") == 1
    assert "c.yaml:4: `check` cannot be 'counter_parity'" in listing.stdout
    assert "3 cases" in listing.stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tests: [", "c.yaml: bad YAML"),
        ("tests: 3", "c.yaml: `tests`"),
        ("tests: []", "has no \\*.yaml file with a case"),
        ("tests: [{ app: demo }]", "c.yaml:2: .*id"),
        ("tests: [{ id: a, xlen: [16] }]", "c.yaml:2: `xlen"),
        ("tests: [{ id: a, app: x, drivers: [simx, simx] }]", "same name"),
        ("tests: [{ id: a, app: x, driver: simx, args: $(x) }]", "c:a:simx.*would give the '\\$'"),
    ],
)
def test_a_bad_file_is_named(case_file, text, message):
    with pytest.raises(HarnessError, match=message):
        load_case_files("vortex", case_file(text))


@pytest.mark.slow
def test_each_way_to_run_and_each_check_gets_the_verdict_of_vortex(project, tree, case_file):
    folder = case_file("""\
        tests:
        - { id: quiet, app: demo, args: quiet, driver: simx, fork: 1 }
        - { id: fails, app: demo, args: fail, driver: simx }
        - { id: known, app: demo, args: fail, driver: simx, known_issue: a bug }
        - { id: mended, app: demo, driver: simx, known_issue: a bug }
        - { id: rv64, app: demo, driver: simx, xlen: [64] }
        - { id: make, via: make-run, dir: tests/regression/demo, target: "run-{driver}", driver: simx,
            vars: { OPTS: fail } }
        - { id: script, via: script, configs: "-DX={xlen}", run: 'test -f config.mk && test "$CONFIGS" = -DX=32' }
        - { id: inherits, via: script, run: 'test "$GEM5_HOME" = /opt/gem5' }
        - { id: close, app: demo, args: 50 104 50 100, check: model_parity }
        - { id: far, app: demo, args: 50 106 50 100, check: model_parity }
        - { id: unequal, app: demo, args: 51 100 50 100, check: model_parity }
        - { id: held, app: demo, args: 1 1 500 1000, check: perf_gate }
        - { id: faster, app: demo, args: 1 1 500 1000, check: perf_gate }
        - { id: longer, app: demo, args: 1 1 500 1000, check: perf_gate }
        - { id: changed, app: demo, args: 1 1 500 1000, check: perf_gate, shape: { cores: 1 } }
        - { id: new, app: demo, args: 1 1 500 1000, check: perf_gate }
        """)
    counters = {"held": (500, 1015), "faster": (500, 1030), "longer": (499, 1000), "changed": (500, 1000)}
    baselines = {
        f"c:{name}:rtlsim": {"config_hash": "83535d59b726c149", "32": {"instrs": instrs, "cycles": cycles}}
        for name, (instrs, cycles) in counters.items()
    }
    (tree.sources / "ci/perf/baselines").mkdir(parents=True)
    (tree.sources / "ci/perf/baselines/c.json").write_text(json.dumps(baselines))

    project.env["GEM5_HOME"] = "/opt/gem5"
    assert project.run("regress", "--vortex-cases", str(folder), "--out", str(project.out)).code == 1
    results = {name.split(":")[1]: result for name, result in project.results.items()}
    assert {name: result["verdict"] for name, result in results.items()} == {
        **dict.fromkeys(["quiet", "mended", "script", "inherits", "close", "held"], "passed"),
        **dict.fromkeys(["fails", "make", "far", "unequal", "faster", "longer", "changed", "new"], "failed"),
        "known": "xfailed",
        "rv64": "skipped",
    }
    assert "unknown key 'fork'" in cause(results["quiet"])
    assert cause(results["mended"]).startswith("passed, although")
    assert cause(results["unequal"]) == "simx.instrs is 51, but rtlsim.instrs is 50"
    assert cause(results["faster"]) == "rtlsim.cycles is 1000, 2.9% below its baseline of 1030"
    assert cause(results["longer"]).startswith("rtlsim.instrs is 500")
    assert cause(results["changed"]).startswith("the case has changed")
    assert results["fails"]["rerun"].endswith(f"regress --vortex-cases {folder} --match c:fails:simx")
