import json
import os
import subprocess
import sys
from pathlib import Path

AWKWARD = ["two words", "it's", '"$HOME"', "`id`; *", "", "line\nbreak", "\\"]


def test_a_case_gets_the_allow_list_and_what_it_asks_for(project):
    project.suite('case = [{ name = "a", run = ["env"], env = { OWN = "{suite}" }, pass_env = ["MY_*"] }]')
    outside = {"CI_JOB": "x", "HSA_XNACK": "1", "AMD_API_TOKEN": "x", "MY_TOKEN": "hush", "HSA_TOOLS_LIB": "x"}
    project.regress(env=outside)
    env = dict(line.split("=", 1) for line in project.log("a").splitlines())
    assert env.keys() & outside.keys() == {"HSA_XNACK", "MY_TOKEN"}
    assert (env["PWD"], env["OWN"]) == (str(project.out / "s/a/work"), str(project.suite_folder))
    assert "hush" not in project.log("a", "repro.sh")


def test_repro_reruns_the_case_word_for_word(project):
    project.write("show.py", "import os, sys; print([sys.argv[1:], os.environ['V'], os.environ['P'], os.listdir()])")
    project.suite(f"""
        [[case]]
        name = "a"
        before = [["touch", "{{work}}/input"]]
        launcher = ["nice"]
        run = {json.dumps([sys.executable, "{suite}/show.py", *AWKWARD])}
        env = {{ V = {json.dumps(" ".join(AWKWARD))} }}
        pass_env = ["P"]
    """).regress(env={"P": "a b"})
    assert project.log("a") == f"{[AWKWARD, ' '.join(AWKWARD), 'a b', ['input']]}\n"
    script = Path(project.results["a"]["folder"], "repro.sh")
    env = os.environ | {"P": "a b", "TMPDIR": str(project.folder)}
    assert subprocess.check_output([script], env=env, text=True) == project.log("a")


def test_before_and_cwd(project):
    project.write("data/input.txt", "here\n")
    project.suite("""
        case = [
            { name = "elsewhere", cwd = "data", run = ["cat", "input.txt"], pass_regex = ["here"] },
            { name = "unprepared", before = [["false"]], run = ["touch", "ran"], xfail = "not this bug" },
        ]
    """).regress()
    assert project.verdicts == {"elsewhere": "passed", "unprepared": "error"}
    assert not list(project.out.rglob("ran"))


def test_accents_in_an_ascii_locale(project):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    project.suite('case = [{ name = "é", run = ["sh", "-c", "echo é $V"], env = { V = "ü" }, pass_regex = ["é ü"] }]')
    assert project.regress(env=ascii_only).code == 0
    project.write("é.c", "int main() { return 0; }")
    project.suite('build.app.sources = ["é.c"]\ncase = [{ name = "a", run = ["{build.app}"] }]')
    assert project.regress(env=ascii_only).code == 0
