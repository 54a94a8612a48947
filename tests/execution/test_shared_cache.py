"""Runs that share one cache of builds."""

import subprocess

import pytest

from tests.support import cause, finish, wait_until

pytestmark = pytest.mark.slow

# The case says that it has started, and goes on once the file that --var names exists.
HELD_CASE = """
    vars.go = "suite.toml"
    [[case]]
    name = "t"
    before = [["sh", "-c", 'touch "$0/started"; until [ -e "$0/{go}" ]; do sleep 0.02; done', "{suite}"]]
    run = ["{build.app}"]
"""
FROM_SOURCES = 'build.app.sources = ["app.c"]'
WITH_INPUTS = 'build.app = { command = ["cc", "app.c", "-o", "{work}/app"], output = "{work}/app", inputs = ["app.c"] }'
NO_INPUTS = 'build.app = { command = ["cc", "app.c", "-o", "{work}/app"], output = "{work}/app" }'
IN_PLACE = 'build.app = { command = ["cc", "app.c", "-o", "app"], output = "app", inputs = ["app.c"] }'


@pytest.fixture(autouse=True)
def cache(project):
    project.env["GPU_HARNESS_CACHE"] = str(project.folder / "cache")
    return project.folder / "cache"


def exits_with(project, code):
    project.write("app.c", f"int main(void) {{ return {code}; }}")


def start_held(project, **options):
    held = project.start("regress", "--suite", "s", "--out", "held", "--var", "go=go", **options)
    wait_until((project.suite_folder / "started").exists, 100)
    return held


def release(project, held):
    project.write("go", "")
    return finish(held)


@pytest.mark.parametrize("build", [FROM_SOURCES, WITH_INPUTS, NO_INPUTS])
def test_a_second_run_does_not_replace_the_build_of_the_first(project, build):
    exits_with(project.suite(build + HELD_CASE), 1)
    held = start_held(project)
    exits_with(project, 0)
    assert project.regress(env={"GPU_HARNESS_CACHE_SIZE": "0"}).code == 0
    assert "exit code 1, expected 0" in release(project, held).stdout


def test_runs_take_turns_at_a_build_in_place(project):
    exits_with(project.suite(IN_PLACE + HELD_CASE), 1)
    held = start_held(project)
    assert project.regress().code == 1  # it needs the same build, so it does not wait
    exits_with(project, 0)
    assert "the run reached --max-time" in project.regress("--max-time", "0.5").stdout
    second = project.start("regress", "--suite", "s")
    assert second.stdout.readline().startswith("Waiting for another run")
    assert "exit code 1, expected 0" in release(project, held).stdout
    assert finish(second).code == 0


def test_the_environment_is_an_input_of_a_command(project):
    project.write("make.sh", 'echo "exit $MODE" > "$1"')
    project.suite("""
        build.app = { command = ["sh", "make.sh", "{work}/app"], output = "{work}/app", inputs = ["make.sh"] }
        case = [{ name = "t", run = ["sh", "{build.app}"] }]
    """)
    assert project.regress(env={"MODE": "0"}).code == 0
    assert project.regress(env={"MODE": "1"}).code == 1
    again = project.regress(env={"MODE": "0", "SLURM_JOB_ID": "7"})
    assert (again.code, "BUILT" in again.stdout) == (0, False)


@pytest.mark.parametrize("damaged", [".stamp", "work/app"])
def test_a_damaged_entry_is_built_again(project, cache, damaged):
    exits_with(project.suite(FROM_SOURCES + HELD_CASE), 0)
    project.regress()
    (file,) = cache.glob(f"builds/*/*/{damaged}")
    file.write_bytes(b"")
    done = project.regress()
    assert (done.code, "BUILT" in done.stdout) == (0, True)


def test_the_least_recently_used_build_is_removed(project):
    project.suite("""
        vars.n = 0
        case = [{ name = "t", run = ["test", "-s", "{build.big}"] }]
        [build.big]
        command = ["truncate", "--size=100000{n}", "{work}/big"]
        output = "{work}/big"
        inputs = ["suite.toml"]
    """)
    runs = [project.regress("--var", f"n={n}", env={"GPU_HARNESS_CACHE_SIZE": "2M"}) for n in (1, 2, 1, 3, 1, 2)]
    assert ["BUILT" in done.stdout for done in runs] == [True, True, False, True, False, True]
    project.regress(env={"GPU_HARNESS_CACHE_SIZE": "lots"}).assert_refused("GPU_HARNESS_CACHE_SIZE is 'lots'")


def test_an_edit_during_the_build_is_an_error_and_is_not_cached(project):
    project.suite('build.app = { sources = ["app.c"], compiler = "./cc" }' + HELD_CASE)
    edit_and_undo = 'cp app.c old.c; echo "int main() { return 0; }" > app.c; cc "$@"; cp old.c app.c'
    script = f'#!/bin/sh\ncase "$*" in *" -o "*) if rm edit; then {edit_and_undo}; exit; fi; esac; exec cc "$@"'
    project.write("cc", script).chmod(0o755)
    project.write("edit", "")
    exits_with(project, 1)
    project.regress()
    assert cause(project.results["t"]) == "build 'app': s/app.c changed after the run had started; run again"
    project.regress()
    assert cause(project.results["t"]) == "exit code 1, expected 0"


@pytest.mark.parametrize("flags", ['"-Llib", "-lvalue"', '"-Wl,-L,lib,-l,:libvalue.a"'])
def test_a_changed_static_library_rebuilds(project, flags):
    project.suite(f'build.app = {{ sources = ["app.c"], flags = [{flags}] }}' + HELD_CASE)
    project.write("app.c", "int value(void); int main(void) { return value(); }")
    for value in (0, 1):
        source = project.write("lib/value.c", f"int value(void) {{ return {value}; }}")
        subprocess.run("cc -c value.c && ar rcs libvalue.a value.o", shell=True, cwd=source.parent, check=True)
        assert project.regress().code == value


def test_a_loop_of_links_among_the_inputs_ends(project):
    exits_with(project.suite(WITH_INPUTS.replace('["app.c"]', '["**"]') + HELD_CASE.replace("touch", ":")), 0)
    for name in "ab":
        (project.suite_folder / name).symlink_to(".")
    assert ["BUILT" in project.regress().stdout for _ in range(2)] == [True, False]


def test_a_build_is_found_through_a_link_to_the_cache(project, cache):
    exits_with(project, 0)
    project.suite(f'{FROM_SOURCES}\ncase = [{{ name = "t", run = ["{{build.app}}"] }}]')
    assert "BUILT app" in project.regress().stdout
    (project.folder / "link").symlink_to(cache)
    again = project.regress(env={"GPU_HARNESS_CACHE": str(project.folder / "link")})
    assert (again.code, "BUILT" in again.stdout) == (0, False)
