"""The drivers. A script that copies a recording stands in for each profiler, unless the test needs the real one."""

import re
import shutil
import subprocess

import pytest

from harness.core.errors import Unavailable
from harness.machine import Machine
from tests.support import ROOT, Project, cause, story
from tests.traces import synthetic_hipfile
from tests.traces.recordings import unpack

ROCPROFV3 = """\
    #!/bin/sh
    echo "$@"
    while [ "$1" != -- ]; do [ "$1" = -d ] && to=$2; shift; done; shift
    cp "$RECORDING"/* "$to" && exec "$@"
"""
ROCPROF_SYS = """\
    #!/bin/sh
    echo "${0##*/} $*"
    while [ "$1" != -- ]; do [ "$1" = -o ] && to=$2; shift; done; shift
    [ "$to" ] && exec cp "/bin/$1" "$to"
    cp "$RECORDING"/* "$ROCPROFSYS_OUTPUT_PATH" && exec "$@"
"""


def with_stand_ins(project):
    names = {"rocprofv3": ROCPROFV3, "rocprof": ""}
    for name, script in (
        names | {f"rocprof-sys-{end}": ROCPROF_SYS for end in ("run", "instrument", "causal")}
    ).items():
        project.write(f"bin/{name}", script).chmod(0o755)
    project.env["PATH"] = f"{project.suite_folder}/bin:/usr/bin:/bin"
    return project


def real(tool):
    try:
        return Machine().rocm_program(tool)
    except Unavailable as reason:
        pytest.skip(str(reason))


def test_rocprofv3_must_deliver_what_its_options_ask_for(project):
    unpack("rocprofv3/good", with_stand_ins(project).suite_folder / "recording")
    project.suite("""
        [defaults]
        tool = "rocprofv3"
        run = ["true"]
        env.RECORDING = "{suite}/recording"
        [[case]]
        name = "c"
        matrix.asks = [
          { id = "all" },
          { id = "hsa", tool_args = ["--hsa-trace", "--kernel-trace", "off", "--stats"] },
          { id = "kernels", tool_args = ["--hsa-trace", "--kernel-trace"] },
          { id = "excused", tool_args = ["--hsa-trace", "--kernel-trace"], may_lack = ["kernel"] },
          { id = "counters", tool_args = ["--pmc", "SQ_WAVES"] },
          { id = "perfetto", tool_args = ["-f", "csv", "pftrace"] },
          { id = "otf2", tool_args = ["-f", "csv", "otf2"] },
          { id = "ranks", ranks = 2 },
          { id = "strict", strict = true },
          { id = "status", run = ["false"] },
        ]
    """)
    project.regress()
    causes = {name[7:-1]: cause(one) for name, one in project.results.items() if one["verdict"] != "passed"}
    expected = {
        "kernels": "no kernel records",
        "counters": "no counter records",
        "perfetto": "no file of the format perfetto",
        "otf2": "no *.otf2",
        "ranks": "1 of 2 ranks",
        "strict": "(strict)",
        "status": "exit code 1",
    }
    assert causes.keys() == expected.keys()
    assert all(expected[name] in causes[name] for name in causes), causes
    assert project.log("c[asks=all]").startswith("--sys-trace --output-format csv json -o %pid% -d ")


def test_rocprof_sys_never_forks_the_app(project):
    unpack("rocprof-sys/run", with_stand_ins(project).suite_folder / "run")
    unpack("rocprof-sys/causal", project.suite_folder / "causal")
    project.suite("""
        defaults = { tool = "rocprof-sys", run = ["true"], env.RECORDING = "{suite}/run" }
        [[case]]
        name = "rewrite"
        tool_mode = "rewrite"
        [[case]]
        name = "rocpd"
        env.ROCPROFSYS_USE_ROCPD = "ON"
        [[case]]
        name = "causal"
        run = ["sh", "-c", "[ -e once ] && exit 3; touch once"]
        tool_mode = "causal"
        tool_args = ["-n", "3", "-s", "0,50"]
        env.RECORDING = "{suite}/causal"
    """)
    project.regress()
    assert project.verdicts == {"rewrite": "passed", "rocpd": "failed", "causal": "failed"}
    assert re.fullmatch(r"rocprof-sys-run -- .*/true\.inst\n", project.log("rewrite"))
    assert cause(project.results["causal"]) == "iteration-2: exit code 3, expected 0"
    assert project.log("causal", "iteration-1/stdout.log").startswith("rocprof-sys-causal -s 0,50 --")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ('tool = "rocprofv3"\ntool_args = ["-d", "x"]', "-d, which the harness sets"),
        ('tool = "rocprofv3"\ntool_args = ["-f", "jsno"]', "did you mean 'json'"),
        ('tool = "rocprof"\ntool_args = ["--tool-version", "2"]', "exits 0 whatever"),
        ('tool = "rocprof"\ntool_args = ["-i", "a b"]', "to a shell"),
        ('tool = "rocprof-sys"\ntool_args = ["--fork"]', "exits 0 whatever"),
        ('tool = "rocprof-sys"\ntool_mode = "causal"\ntool_args = ["-s", "0", "50"]', "hide the app's exit status"),
        ('tool_mode = "causal"', "has no effect"),
    ],
)
def test_options_that_would_hide_something_are_refused(project, keys, words):
    with_stand_ins(project).suite(f'[[case]]\nname = "c"\nrun = ["true"]\n{keys}').regress().assert_refused(words)


def test_what_cannot_run_here_skips_unless_live(project):
    words = ("regress", "--suite", "hip_trace", "--suite", "hipfile_trace", "--exclude-tag", "hip-trace")
    assert project.run(*words).code == 3
    assert project.run(*words, "--live").code == 1
    assert set(project.verdicts.values()) == {"error"}


def test_the_hipfile_checks_on_a_synthetic_trace(tmp_path):
    project, suite = with_stand_ins(Project(tmp_path)), ROOT / "suites/hipfile_trace"
    shutil.copy(suite / "checks.py", project.suite_folder)
    for name, change in ({"whole": lambda *_: None} | synthetic_hipfile.DAMAGE).items():
        synthetic_hipfile.write(project.suite_folder / name, change)
    checks = "[[case.check]]" + (suite / "suite.toml").read_text().partition("[[case.check]]")[2]
    project.suite(f"""
        [[case]]
        name = "c"
        run = ["true"]
        tool = "rocprofv3"
        tool_args = ["--hipfile-trace", "--output-format", "json", "rocpd"]
        matrix.trace = {["whole", *synthetic_hipfile.DAMAGE]}
        env.RECORDING = "{{suite}}/{{trace}}"
        {checks}
    """)
    project.regress()
    verdicts = project.verdicts
    assert verdicts.pop("c[trace=whole]") == "passed", story(project.results["c[trace=whole]"])
    assert set(verdicts.values()) == {"failed"}, verdicts


def test_the_cpu_app_compiles(tmp_path):
    source = ROOT / "suites/rocprof_sys/rounds.c"
    assert subprocess.run(["cc", "-Wall", "-Werror", "-c", source, "-o", tmp_path / "rounds.o"]).returncode == 0


@pytest.mark.parametrize("tool", ["rocprof", "rocprofv3"])
def test_the_goldens_hold_under_the_real_tool(project, tool):
    real(tool)
    done = project.run("regress", "--suite", "hsa_trace", "--tool", tool, "--live")
    assert done.code == 0, done


def test_the_real_rocprof_leaves_the_apps_words_alone(project):
    real("rocprof")
    project.suite("""
        [[case]]
        name = "c"
        run = ["sh", "-c", 'printf "<%s>" "$@"; exit 3', "sh", "a  b", '$(echo x)"', "*", ""]
        tool = "rocprof"
        tool_args = ["--hsa-trace"]
    """).regress()
    assert '<a  b><$(echo x)"><*><>' in project.log("c")
    assert project.verdicts == {"c": "failed"}
