import shutil

import pytest

from harness.checks.golden import golden_file
from harness.checks.golden.behaviour import Rules
from harness.checks.golden.comparison import compare
from harness.checks.golden.learning import Unstable, learn
from harness.checks.golden.observation import observe
from harness.traces.trace import Trace
from tests.support import ROOT, cause

POLLING = """
    build.poll.sources = ["poll.c"]
    [[case]]
    name = "poll"
    run = ["{build.poll}"]
    tool = "hsa-trace"
    check = [{ kind = "golden", mode = "exact" }]
"""


@pytest.mark.slow
def test_a_polling_app_holds_after_learning_and_fails_without_its_polling(project):
    for source in ("tests/checks/poll.c", "suites/hsa_trace/sample.h"):
        shutil.copy(ROOT / source, project.suite_folder)
    project.suite(POLLING).run("bless", "--suite", "s")
    assert project.regress("--repeat", 20).code == 1

    done = project.run("bless", "--suite", "s", "--repeat", 10)
    assert (done.code, done.stdout.count("loosened:")) == (0, 1), done
    assert "hsa_signal_load_scacquire may repeat any number of times: it occurred" in done.stdout
    assert project.regress("--repeat", 200).code == 0
    assert "0 goldens written" in project.run("bless", "--suite", "s").stdout
    assert "by a learnt `polled`" in project.run("audit", "--suite", "s").stdout

    assert project.suite(POLLING.replace('"{build.poll}"', '"{build.poll}", "x"')).regress().code == 1
    assert "hsa_signal_load_scacquire is missing" in cause(project.results["poll"])


def synthetic(folder, calls, mode):
    """A letter is a call, which fails if it is a capital. `+` is a copy, and `*` the runtime's copy kernel."""
    work = {"+": "CopyHostToDevice", "*": "__amd_rocclr_copyBuffer"}
    lines = [
        f"{at}0:{at}5 0:0 {work[call]}:{at}:1\n"
        if call in work
        else f"{at}0:{at}5 1:1 hsa_{call.lower()}() = {call.isupper():d}\n"
        for at, call in enumerate(calls, 1)
    ]
    (folder / "trace.txt").write_text("".join(lines))
    return observe(Trace.at(folder / "trace.txt"), mode)


@pytest.mark.parametrize(
    ("mode", "runs", "accepted", "rejected"),
    [
        ("order", ["abc", "abbbc"], ["abbbbbbc"], ["ac", "acb", "aabc", "babc", "aBc"]),
        ("order", ["abcd", "abcbcbcd"], ["abcbcd"], ["abd", "abcdb"]),
        ("order", ["abcd", "acbd"], [], ["bacd"[::-1], "abd", "abbcd", "dbca"]),
        ("order", ["axb", "ayb"], [], ["ab", "axyb", "xab"]),
        ("order", ["a++", "a+*"], ["a**"], ["a+", "a++*", "a"]),
        ("count", ["abc", "cbbba"], ["bbca"], ["ac", "aabc"]),
        ("at_most", ["abb", "aab"], ["aabb", "a"], ["aaa", "ac"]),
    ],
)
def test_the_learnt_golden_accepts_its_runs_and_little_else(tmp_path, mode, runs, accepted, rejected):
    rules = Rules(mode)
    learnt, reasons = learn([synthetic(tmp_path, run, mode) for run in runs], rules)
    (tmp_path / "golden").write_text(golden_file.render(learnt, rules, "test"))
    golden = golden_file.load(tmp_path / "golden")[0]

    def passes(calls):
        return all(found.level == "note" for found in compare(golden, synthetic(tmp_path, calls, mode), rules)[0])

    assert reasons
    assert list(filter(passes, [*runs, *accepted, *rejected])) == [*runs, *accepted]


@pytest.mark.parametrize(("runs", "why"), [(["abc", "ac"], "hsa_b occurs in only 1 of 2"), (["ab", "aB"], "statuses")])
def test_nothing_becomes_optional_by_itself(tmp_path, runs, why):
    with pytest.raises(Unstable, match=why):
        learn([synthetic(tmp_path, run, "order") for run in runs], Rules("order"))


def test_bless_adds_a_variant_and_reports_what_is_unused(project):
    project.suite("""
        [[case]]
        name = "c"
        run = ["echo", "1:2 1:1 hsa_a() = 0"]
        check = [{ kind = "golden", file = "stdout", per = ["arch"] }]
    """)
    other, stale = (project.write(f"golden/{name}.golden", "as it was") for name in ("c.gfx90a", "renamed"))
    assert project.regress().code == 2
    assert not (project.suite_folder / "golden/c.host.golden").exists()
    done = project.run("bless", "--suite", "s")
    assert [line for line in done.stdout.splitlines() if "unused" in line] == [
        "unused: no case has the golden s/golden/renamed.golden"
    ]
    assert (project.regress().code, other.read_text(), stale.exists()) == (0, "as it was", True)
