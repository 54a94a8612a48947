import fcntl
import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import HARNESS, ROOT, finish, wait_until

pytestmark = pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is not installed")


def debug(project, *words, **options):
    return project.run("debug", "--suite", "s", *words, stdin=subprocess.DEVNULL, **options)


def test_it_stops_at_the_crash_of_a_built_program(project):
    project.suite(f"""
        build.app = {{ sources = ["{ROOT}/tests/execution/threads.c"], flags = ["-g", "-O0", "-pthread"] }}
        case = [{{ name = "a", run = ["{{build.app}}", "{{mode}}"], matrix = {{ mode = ["crash", "hang"] }} }}]
    """)
    done = debug(project, "--match", "a[mode=crash]")
    assert "received signal SIGSEGV" in done.stdout
    assert "/* the crash */" in done.stdout
    assert project.survivors() == []


def test_the_app_gets_what_regress_gives_it(project):
    script = '#!/bin/sh\n{ env | sort; printf "[%s]" "$@"; pwd; ls; } >"$SEEN"\n'
    project.write("app.sh", script).chmod(0o755)
    project.suite("""
        [[case]]
        name = "a"
        before = [["touch", "input"]]
        run = ["{suite}/app.sh", "two words", "$HOME *", ""]
        env = { OWN = "it's", HOME = "/no where", LD_PRELOAD = "libm.so.6" }
        pass_env = ["SEEN"]
    """)
    seen = project.folder / "seen"
    env = {"SEEN": str(seen), "OUTSIDE": "1", "TERM": "xterm", "SHELL": "/bin/false", "GPU_HARNESS_BACKTRACES": "0"}
    assert project.regress(env=env).code == 0
    expected = seen.read_text()
    seen.unlink()
    assert debug(project, "--out", project.out, "--", "-batch", "-ex", "run", env=env).code == 0
    assert seen.read_text() == expected


def test_ctrl_c_reaches_the_prompt_and_the_locks_last_until_quit(project):
    project.suite('case = [{ name = "a", run = ["sh", "-c", ": >started; read x"], cwd = ".", launcher = ["nice"] }]')
    ours, theirs = pty.openpty()
    words = ["--ctty", *HARNESS, "debug", "--suite", "s"]
    harness = project.start(*words, command=["setsid"], stdin=theirs, env={"TERM": "dumb"})
    wait_until((project.suite_folder / "started").exists, seconds=90)
    os.write(ours, b"\x03")
    before_the_prompt = ""
    while "SIGINT" not in before_the_prompt:
        line = harness.stdout.readline()
        assert line
        before_the_prompt += line
    machine = os.open(Path(os.environ["GPU_HARNESS_SYSROOT"], "dev"), os.O_RDONLY)
    with pytest.raises(BlockingIOError):
        fcntl.flock(machine, fcntl.LOCK_EX | fcntl.LOCK_NB)
    os.write(ours, b"set confirm off\nquit 7\n")
    assert finish(harness).code == 7
    assert "without its launcher: nice" in before_the_prompt
    assert project.survivors() == []
    for descriptor in (ours, theirs, machine):
        os.close(descriptor)


def test_set_up_and_clean_up_run_around_the_debugger(project):
    project.suite("""
        defaults = { cwd = ".", pass_env = ["BAD"] }
        case = [
            { name = "down", run = ["sh", "-c", "echo down >>order"] },
            { name = "a", run = ["sh", "-c", "echo a >>order"], needs = ["up"] },
            { name = "up", run = ["sh", "-c", "echo up >>order; test -z $BAD"], cleanup = ["down"] },
        ]
    """)
    assert debug(project, "--match", "a").code == 0
    debug(project, "--match", "a", env={"BAD": "1"}).assert_refused("a needs up")
    assert (project.suite_folder / "order").read_text().split() == ["up", "a", "down", "up", "down"]


@pytest.mark.parametrize(
    ("match", "words"),
    [
        ("*", "5 are selected"),
        ("nothing", "no case is selected"),
        ("needy", "cannot run here"),
        ("unprepared", "before-1: exit code 1"),
        ("absent", "no-such-program is not"),
        ("broken", "build 'app' failed"),
    ],
)
def test_what_cannot_be_debugged_is_refused(project, match, words):
    project.write("app.c", "not C")
    project.suite("""
        build.app = { sources = ["app.c"] }
        case = [
            { name = "needy", run = ["true"], requires = { programs = ["no-such-program"] } },
            { name = "unprepared", run = ["true"], before = [["false"]] },
            { name = "absent", run = ["no-such-program"] },
            { name = "broken", run = ["{build.app}"] },
            { name = "fine", run = ["true"] },
        ]
    """)
    debug(project, "--match", match).assert_refused(words)
