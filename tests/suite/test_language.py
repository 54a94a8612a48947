"""Includes, placeholders in enums and variables, and keys for some GPU models only."""

import pytest

from harness.suite.load import load_suites
from tests.support import cause


def test_included_files_add_to_the_suite_and_the_suite_wins(project):
    project.write("parts/common.toml", 'vars.word = "common"\ndefaults = { timeout = 7, env = { A = "1", B = "1" } }')
    project.write("parts/more.toml", 'include = ["common.toml"]\n\n[[case]]\nname = "more"\nrun = ["echo", "{word}"]')
    project.suite("""
        include = ["parts/common.toml", "parts/more.toml"]
        vars.word = "own"
        defaults.env.B = "2"
        case = [{ name = "own", run = ["true"] }]
    """)
    more, own = load_suites([str(project.suite_folder)], {})
    assert (more.variables["word"], own.spec.timeout, own.spec.env) == ("own", 7, {"A": "1", "B": "2"})
    assert (more.file, more.line) == (str(project.suite_folder / "parts/more.toml"), 3)


@pytest.mark.parametrize(
    ("included", "words"),
    [
        ('include = ["suite.toml"]', "break the circle"),
        ('include = ["absent.toml"]', "there is no file s/absent.toml"),
        ("defaults.timeuot = 1", "did you mean 'timeout'"),
        ('case = [{ name = "a" }]', "case 'a': it needs a command"),
        ("[[case", "not valid TOML"),
    ],
)
def test_a_mistake_in_an_included_file_names_that_file(project, included, words):
    project.write("other.toml", included)
    project.suite('include = ["other.toml"]').regress().assert_refused("error: s/other.toml: ", words)


def test_a_placeholder_may_choose_an_enum(project):
    suite = """
        [[case]]
        name = "a"
        run = ["true"]
        matrix.mode = ["count", "MODE"]
        vars.kind = "copy"
        may_lack = ["{kind}"]
        check = [{ kind = "golden", mode = "{mode}" }]
    """
    cases = load_suites([str(project.suite(suite.replace("MODE", "exact")).suite_folder)], {})
    assert [(case.spec.check[0].mode, case.spec.may_lack) for case in cases] == [
        ("count", ("copy",)),
        ("exact", ("copy",)),
    ]
    project.suite(suite.replace("MODE", "exakt")).regress().assert_refused("mode` cannot be 'exakt'", "'exact'")


def test_a_cases_vars_fill_known_names_and_keep_other_braces(project):
    project.suite("""
        vars.size = 4
        build.app = { command = ["touch", "{work}/app"], output = "{work}/app" }
        [[case]]
        name = "a"
        matrix.n = [1]
        vars.size = "{size}{n}"
        vars.json = '{"size": {size}, "x": {{y}}, "z": {unknown}}'
        vars.file = "{work}/f"
        vars.app = "{build.app}"
        run = ["sh", "-c", 'echo "$1"; test "$2" = "$PWD/f" -a -f "$3"', "sh", "{json}", "{file}", "{app}"]
    """)
    assert project.regress().code == 0
    assert project.log("a[n=1]") == '{"size": 41, "x": {{y}}, "z": {unknown}}\n'


def test_a_variable_can_be_extended_and_a_secret_is_in_no_file(project):
    project.suite("""
        [[case]]
        name = "a"
        env = { LIST = "/mine:{env.LIST}{env.UNSET}", LITERAL = "${LIST}", LOGIN = "me/{env.API_TOKEN}" }
        run = ["sh", "-c", 'echo "$LIST $LITERAL ${#1} ${#LOGIN}"; false', "sh", "{env.API_TOKEN}"]
    """).regress(env={"LIST": "/theirs", "API_TOKEN": "hunter2-hunter2"})
    assert project.log("a") == "/mine:/theirs ${LIST} 15 18\n"
    assert [file for file in project.out.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()] == []


def test_a_secret_is_hidden_in_a_pattern_and_in_a_process_left_running(project):
    project.suite("""
        case = [
            { name = "a", run = ["true"], pass_regex = ["{env.API_TOKEN}"] },
            { name = "b", run = ["sh", "-c", "(sleep 20; true) &", "{env.API_TOKEN}"], grace = 0 },
        ]
    """)
    assert "[hidden: API_TOKEN]" in project.regress(env={"API_TOKEN": "hunter2-hunter2"}).stdout
    assert [file for file in project.out.rglob("*") if file.is_file() and b"hunter2" in file.read_bytes()] == []


def test_skip_exit_code(project):
    project.suite("""
        defaults.skip_exit_code = 77
        case = [
            { name = "skips", run = ["sh", "-c", "echo no device; exit 77"] },
            { name = "fails", run = ["sh", "-c", "exit 78"] },
            { name = "faults", run = ["sh", "-c", "echo Memory access fault by GPU node-1; exit 77"] },
        ]
    """).regress()
    assert project.verdicts == {"skips": "skipped", "fails": "failed", "faults": "failed"}
    assert cause(project.results["skips"]).endswith("no device")
    project.regress("--live")
    assert project.verdicts["skips"] == "error"


def test_keys_for_some_gpu_models(project):
    project.suite("""
        defaults = { requires.kernels = true, run = ["false"] }
        case = [
            { name = "listed", requires.arch = ["gfx942", "gfx90*"] },
            { name = "not listed", requires.arch = ["gfx942", "gfx1100"] },
            { name = "xfail here", xfail = { reason = "bug {{1}}", arch = ["gfx942", "gfx900"] } },
            { name = "xfail elsewhere", xfail = { reason = "a bug", arch = "gfx942" } },
            { name = "skip here", skip = { reason = "too old", arch = "gfx90?" } },
            { name = "skip elsewhere", skip = { reason = "too new", arch = "gfx12*" } },
        ]
    """).regress("--device", "gpu-sim")
    assert project.verdicts == {
        "listed": "failed",
        "not listed": "skipped",
        "xfail here": "xfailed",
        "xfail elsewhere": "failed",
        "skip here": "skipped",
        "skip elsewhere": "failed",
    }
    assert "needs 1 gfx942 or gfx1100 GPU" in cause(project.results["not listed"])
    assert cause(project.results["xfail here"]) == "known failure: bug {1}"
