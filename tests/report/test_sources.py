"""The source around the line that a failure names."""

import pytest

from harness.core.model import Finding
from harness.runner.sources import with_sources


def test_a_failed_build_has_its_source_without_a_secret(project):
    project.write("app.c", '\f\nconst char *key = "hunter2hunter2";\nno_such_type x;\n')
    project.suite('build.app.sources = ["app.c"]\ncase = [{ name = "c", run = ["{build.app}"] }]')
    project.regress(env={"MY_TOKEN": "hunter2hunter2"})
    source = project.results["c"]["findings"][0]["source"]
    assert (source["source"], source["first"], source["marked"]) == ("s/app.c", 1, 3)
    assert source["lines"][1:] == ['const char *key = "[hidden: MY_TOKEN]";', "no_such_type x;"]


@pytest.mark.parametrize(
    ("detail", "expected"),
    [
        ("#0 raise at ../raise.c:2\n#1 f at {top}/my project/lib.c:9\n#2 main at suite/app.c:5", ("lib.c", 6, 9, 10)),
        ("thread 2, which crashed:\n  #0 f at lib.c:1\nthread 1:\n  #0 main at lib.c:9", ("lib.c", 1, 1, 4)),
        ("thread 2, which crashed:\n  #0 abort\nthread 1:\n  #0 main at lib.c:9", None),
        ("app.c:1: error", ("suite/app.c", 1, 1, 4)),
        ("app.c:11, app.c:0, app.c:10", ("suite/app.c", 7, 10, 10)),
        ("{top}/outside.c:1, suite/../../outside.c:1, link.c:1", None),
        ("absent.c:1, folder.c:1, loop.c:1, " + "x" * 300 + ".c:1, app.c:" + "1" * 5000, None),
    ],
    ids=[
        "backtrace",
        "crashed thread",
        "other thread",
        "beside the suite",
        "no such line",
        "outside the project",
        "no file",
    ],
)
def test_it_is_the_first_line_that_the_project_has(tmp_path, monkeypatch, detail, expected):
    folder = tmp_path / "my project"
    (folder / "suite").mkdir(parents=True)
    (folder / "folder.c").mkdir()
    for file in (folder / "lib.c", folder / "suite/app.c", tmp_path / "outside.c"):
        file.write_text("".join(f"{number}\n" for number in range(1, 11)))
    (folder / "link.c").symlink_to(tmp_path / "outside.c")
    (folder / "loop.c").symlink_to("loop.c")
    monkeypatch.chdir(folder)
    (finding,) = with_sources([Finding("signal", "crashed", detail.format(top=tmp_path))], folder / "suite")
    source = finding.source
    assert (source and (source.source, source.first, source.marked, int(source.lines[-1]))) == expected
