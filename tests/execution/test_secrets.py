"""No secret reaches a report or a repro.sh, and a case that lacks a variable is told so."""

import os
import subprocess

import pytest

from harness.execution.secrets import is_secret
from tests.support import story

NAMES = ["AMD_api_token", "AMD_LLM_APIKEY", "AMD_API_KEY_2", "ROCM_GITHUB_PAT", "ROCM_REPO_PASS", "ROCM_AUTH"]
SECRETS = {name: f"hush-{number}" for number, name in enumerate(NAMES)}
SECRETS["ROCM_REPO_URL"] = "https://me:hush-url@example.com/"
REPORTS = ("junit.xml", "results.json", "report.html")


def files_with(text, project):
    return {path.name for path in project.out.rglob("*") if path.is_file() and text.encode() in path.read_bytes()}


@pytest.mark.parametrize("name", [*NAMES, "rocmAuthHeader", "DB_PWD", "hip_key2", "SLURM_JWT"])
def test_names_of_secrets(name):
    assert is_secret(name, "x")


@pytest.mark.parametrize("name", ["ROCM_PATH", "PATH", "PWD", "HIP_BYPASS_CACHE", "UCX_IB_PKEY", "GIT_AUTHOR_NAME"])
@pytest.mark.parametrize("value", ["/opt/rocm", "ssh://git@example.com:22/a", "https://example.com:8080/a@b"])
def test_lookalikes(name, value):
    assert not is_secret(name, value)


def test_a_secret_reaches_the_app_and_its_repro_but_no_file(project):
    project.write("app.sh", 'echo "$ROCM_AUTH $ROCM_REPO_URL $OWN_TOKEN" | cksum')
    project.suite('case = [{ name = "a", run = ["sh", "{suite}/app.sh"], env = { OWN_TOKEN = "hush-own" } }]')
    assert project.regress(env=SECRETS | {"ROCM_PATH": "/opt/rocm-9"}).code == 0
    assert files_with("hush", project) == set()
    assert "ROCM_PATH=/opt/rocm-9" in project.log("a", "repro.sh")
    env = os.environ | SECRETS | {"OWN_TOKEN": "hush-own", "TMPDIR": str(project.folder)}
    direct = subprocess.check_output(["sh", project.suite_folder / "app.sh"], env=env, text=True)
    assert project.log("a") == direct == subprocess.check_output([project.out / "s/a/repro.sh"], env=env, text=True)


def test_a_secret_that_is_printed_is_hidden(project):
    project.suite("""
        build.app = { command = ["sh", "-c", "echo error: $DEPLOY_KEY; false"], output = "{work}/app" }
        [[case]]
        name = "prints"
        run = ["sh", "-c", "env | grep -i 'amd_\\\\|rocm_'; echo GPU core dump failed $ROCM_AUTH"]
        retries = 1
        [[case]]
        name = "built"
        run = ["{build.app}"]
    """)
    summary = project.folder / "summary.md"
    env = SECRETS | {"ROCM_PW": "hush", "DEPLOY_KEY": "hush-line-1\nhush-line-2", "GITHUB_STEP_SUMMARY": str(summary)}
    done = project.regress(env=env | {"GITHUB_ACTIONS": "true"})
    assert "hush" not in done.stdout + summary.read_text()
    assert files_with("hush", project) == {"stdout.log", "run.json"}
    assert "GPU core dump failed [hidden: ROCM_AUTH]" in story(project.results["prints"])
    assert "error: [hidden: DEPLOY_KEY]" in story(project.results["built"])


def test_a_secret_in_a_command_comes_from_the_shell(project):
    project.suite('vars.word = "none"\ncase = [{ name = "a", run = ["sh", "-c", "echo $0; false", "--with={word}"] }]')
    project.regress("--var", "word=hush-word", env={"MY_TOKEN": "hush-word"})
    assert not files_with("hush", project) & {"repro.sh", *REPORTS}
    env = os.environ | {"MY_TOKEN": "other", "TMPDIR": str(project.folder)}
    assert subprocess.run([project.out / "s/a/repro.sh"], env=env, capture_output=True).stdout == b"--with=other\n"


def test_a_tool_that_records_the_environment_gets_no_secret(project):
    tool = project.write("rocm/bin/rocprofv3", "#!/bin/sh\nenv > recorded.txt\n")
    tool.chmod(0o755)
    project.suite("""
        [[case]]
        name = "a"
        tool = "rocprofv3"
        tool_args = ["--hsa-trace"]
        before = [["printenv", "ROCM_AUTH"]]
        run = ["true"]
        pass_env = ["ROCM_REPO_PASS"]
    """).regress(env=SECRETS | {"PATH": f"{tool.parent}:{os.environ['PATH']}"})
    recorded = {line.partition("=")[0] for line in project.log("a", "work/recorded.txt").splitlines()}
    assert recorded & SECRETS.keys() == {"ROCM_REPO_PASS"}
    assert project.log("a", "before-1/stdout.log") == SECRETS["ROCM_AUTH"] + "\n"
    assert ", ".join(sorted(SECRETS.keys() - {"ROCM_REPO_PASS"})) in story(project.results["a"])


def test_a_secret_is_hidden_in_the_list_of_cases(project):
    project.suite('case = [{ name = "a", run = ["true"], skip = "no access for {env.API_TOKEN}" }]')
    done = project.run("cases", "--suite", "s", env={"API_TOKEN": "hunter2-hunter2"})
    assert "skip: no access for [hidden: API_TOKEN]" in done.stdout


def test_a_red_case_says_what_was_withheld(project):
    project.suite("""
        case = [{ name = "red", run = ["sh", "-uc", "echo $MY_SETTING"] }, { name = "green", run = ["true"] }]
    """)
    done = project.regress(env={"AMD_API_TOKEN": "x", "HSA_TOOLS_LIB": "x", "MY_SETTING": "x", "UNRELATED": "x"})
    assert "note: withheld from the case's environment: AMD_API_TOKEN, HSA_TOOLS_LIB, MY_SETTING; name" in done.stdout
    assert project.results["green"]["findings"] == []
