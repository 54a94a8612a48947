import pytest

from tests.support import DATA, story
from tests.tools.test_tools import with_stand_ins
from tests.traces.recordings import unpack

CASE = f"""
    [[case]]
    name = "c"
    run = ["cat", "{DATA}/roctracer/good_1.txt"]
"""


def with_golden(project, options):
    project.suite(f'{CASE}check = [{{ kind = "golden", file = "stdout", mode = "exact" }}]').run(
        "bless", "--suite", "s"
    )
    return project.suite(f'{CASE}check = [{{ kind = "golden", file = "stdout", {options} }}]')


def test_documented_misses_are_listed_and_a_seed_repeats(project):
    with_golden(project, 'mode = "count", ignore = ["hsa_signal_create"], any_count = ["*_free"]')
    done = project.run("audit", "--suite", "s", "--seed", 3)
    assert done.code == 0, done
    for line in (
        'swapped, by `mode = "count"`',
        "hsa_signal_create dropped, by `ignore`",
        "_free duplicated, by `any_count`",
    ):
        assert line in done.stdout
    assert done.stdout.partition("\n")[2] == project.run("audit", "--suite", "s", "--seed", 3).stdout.partition("\n")[2]
    assert (project.folder / "build/audit/s/c/stdout.log").read_text() == (DATA / "roctracer/good_1.txt").read_text()


@pytest.mark.parametrize("pattern", [".*", "*"])
def test_ignoring_everything_fails(project, pattern):
    done = with_golden(project, f'ignore = ["{pattern}"]').run("audit", "--suite", "s")
    assert (done.code, "`ignore`" in done.stdout) == (1, True), done


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ('pass_regex = [".*"]', "`pass_regex`"),
        ("pass_regex = ['hsa_', '\\w']", "MISSED       case: other text in place of '\\w', because of `pass_regex`"),
        ('ignore_regex = ["fault"]', "a fatal line added, because of `ignore_regex`"),
        ('check = [{ kind = "command", run = ["true"] }]', "BLIND        command"),
        ('check = [{ kind = "python", file = "stdout", function = "checks.py:idle" }]', "BLIND        python"),
        ('check = [{ kind = "files", file = "stdout", holds_regex = ["."] }]', "because of `holds_regex`"),
    ],
)
def test_a_blind_check_fails_and_is_named(project, keys, words):
    project.write("checks.py", "def idle(records): pass")
    done = project.suite(CASE + keys).run("audit", "--suite", "s")
    assert (done.code, words in done.stdout) == (1, True), done


def test_a_check_on_noise_is_a_false_alarm(project):
    pid = (DATA / "roctracer/good_1.txt").read_text().split("(")[1].split(")")[0]
    project.suite(f'{CASE}check = [{{ kind = "expect", file = "stdout", each = {{ pid = {pid} }} }}]')
    done = project.run("audit", "--suite", "s")
    assert (done.code, "FALSE ALARM" in done.stdout) == (1, True), done


@pytest.mark.slow
def test_every_kind_of_check_can_fail_on_rocprofv3s_formats(project):
    unpack("rocprofv3/good", with_stand_ins(project).suite_folder / "recording")
    project.write("checks.py", "def two(records): assert sum(one.domain == 'copy' for one in records) == 2")
    project.suite("""
        [[case]]
        name = "c"
        run = ["echo", "took 5"]
        tool = "rocprofv3"
        tool_args = ["--hsa-trace", "--marker-trace", "-f", "csv", "json", "rocpd"]
        env.RECORDING = "{suite}/recording"
        check = [
          { kind = "golden" },
          { kind = "agree" },
          { kind = "expect", name = "hsa_signal_create", count = 2 },
          { kind = "expect", name = "hsa_queue_*", absent = true },
          { kind = "sql", query = "SELECT COUNT(*) FROM regions" },
          { kind = "files", file = "*.json", holds_regex = ["hsa_api"] },
          { kind = "metric", name = "calls", duration = "hsa_*", min = 1 },
          { kind = "metric", name = "took", regex = '^took (\\d+)$', max = 9 },
          { kind = "python", function = "checks.py:two" },
          { kind = "command", file = "*.json", run = ["grep", "-q", "hsa_api", "{file}"] },
        ]
    """).run("bless", "--suite", "s")
    done = project.run("audit", "--suite", "s", "--out", project.out)
    assert done.code == 0, story(project.results["c"])
    assert "untried" not in done.stdout
