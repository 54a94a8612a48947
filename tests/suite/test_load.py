import pytest

from harness.core.errors import HarnessError
from harness.suite.load import load_suites
from harness.suite.placeholders import fill
from harness.suite.select import select

CASE = '[[case]]\nname = "a"\nrun = ["true"]\n'


def load(project, text, **overrides):
    cases = load_suites([str(project.suite(text).suite_folder)], overrides)
    return {case.name: fill(case.spec, case.variables) for case in cases}


def test_tables_merge_and_other_values_replace(project):
    specs = load(
        project,
        """
        defaults = { timeout = 1, env = { A = "default", B = "default" }, tags = ["default"] }
        template.base = { timeout = 2, env.B = "template" }
        template.derived = { extends = "base", run = ["app", "{n}", "{mode}"] }
        [[case]]
        name = "a"
        extends = "derived"
        env.C = "case"
        matrix.n = [1, true]
        matrix.mode = [{ id = "plain" }, { id = "slow", timeout = 3, tags = ["slow"], env.A = "row" }]
        """,
    )
    assert list(specs) == ["a[n=1,mode=plain]", "a[n=1,mode=slow]", "a[n=true,mode=plain]", "a[n=true,mode=slow]"]
    plain, slow = specs["a[n=1,mode=plain]"], specs["a[n=true,mode=slow]"]
    assert (plain.timeout, plain.tags, plain.env) == (2, ("default",), {"A": "default", "B": "template", "C": "case"})
    assert (slow.timeout, slow.tags, slow.env["A"], slow.run) == (3, ("slow",), "row", ("app", "true", "slow"))


def test_a_flag_outranks_the_environment_and_that_the_default(project, monkeypatch):
    text = 'vars.bin = { env = "APP_BUILD", default = "../build" }\ncase = [{ name = "a", run = ["{bin}"] }]'
    assert load(project, text)["a"].run == (str(project.folder / "build"),)
    monkeypatch.setenv("APP_BUILD", "/from/env")
    assert load(project, text)["a"].run == ("/from/env",)
    assert load(project, text, bin="{flag}")["a"].run == ("{flag}",)


def test_braces_and_values_in_patterns(project):
    spec = load(project, f"vars.v = 'a+b'\n{CASE}pass_regex = ['\\d{{3}} {{v}}']\nenv.X = '{{{{v}}}} ${{v}}'")["a"]
    assert (spec.pass_regex, spec.env) == ((r"\d{3} a\+b",), {"X": "{v} ${v}"})


def test_a_file_saved_on_windows(project):
    assert list(load(project, "\ufeff" + CASE.replace("\n", "\r\n"))) == ["a"]


def test_selection(project):
    project.suite(f'{CASE}matrix.n = [1, 2]\ntags = ["x"]\n[[case]]\nname = "b"\nrun = ["true"]\ntags = ["y"]')
    cases = load_suites([str(project.suite_folder)], {})

    def names(globs=(), tags=(), without=()):
        return [case.name for case in select(cases, globs, tags, without)]

    assert names(["a[n=2]"]) == ["a[n=2]"]
    assert names(["a"]) == names(["s/a*"]) == names(tags=["x"]) == names(without=["y"]) == ["a[n=1]", "a[n=2]"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CASE + "timout = 1", "case 'a': unknown key 'timout'; did you mean 'timeout'?"),
        (CASE + "requires.gpus = true", "unknown key 'gpus' in `requires`; did you mean 'gpu'?"),
        (CASE + "check = [{ kind = 'golden', mod = 'count' }]", "did you mean 'mode'?"),
        (CASE + "check = [{ kind = 'golden', mode = 'ordered' }]", "did you mean 'order'?"),
        (CASE + "check = [{ kind = 'goldn' }]", "did you mean 'golden'?"),
        (CASE + "matrix.m = [{ id = 1, grce = 1 }]", "matrix.m: unknown key 'grce'"),
        ("template.unused.tol = 1\n" + CASE, "template.unused: unknown key 'tol'"),
        (CASE + "fail_regex = ['(']", "`fail_regex`: bad regex '('"),
        (CASE + "pass_regex = ['x*']", "matches every line"),
        (CASE + "pass_regex = 'ok'", "write a list"),
        (CASE + "timeout = 0", "`timeout`: expected number > 0"),
        (CASE + "timeout = nan", "`timeout`"),
        (CASE + "cwd = '{sute}'", "did you mean 'suite'?"),
        (CASE + "cwd = '{build.app}'", "unknown placeholder {build.app}"),
        (CASE + "extends = 'none'", "unknown template 'none'"),
        ("template.t.extends = 't'\n" + CASE, "in a circle"),
        (CASE + "matrix.n = []", "`matrix"),
        (CASE + "matrix.n = [1, 1]", "same name"),
        (CASE + "".join(f"matrix.n{n} = [1, 2]\n" for n in range(20)), "the limit is 10,000"),
        (CASE + CASE, "same name"),
        ("[[case]]\nname = 'a'", "it needs a command"),
        ("vars.v = { env = 'UNSET_HERE' }\n" + CASE, "set UNSET_HERE"),
        ("build.app = {}\n" + CASE, "either `sources` or `command`"),
        ("[[case]\n", "line 1"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(project, text, words):
    with pytest.raises(HarnessError, match=r"s/suite\.toml: ") as error:
        load(project, text)
    assert words in str(error.value)
