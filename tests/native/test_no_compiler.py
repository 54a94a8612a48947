"""An installation that cannot compile the scanners reads the same, and `doctor` says so."""

import pytest

from tests.support import DATA


@pytest.mark.slow
@pytest.mark.parametrize(("compiler", "why"), [("no-such-compiler", "not found"), ("false", "failed: exit code 1")])
def test_python_reads_a_large_file_alone(project, tmp_path, compiler, why):
    trace = tmp_path / "trace.txt"
    trace.write_bytes((DATA / "roctracer/good_1.txt").read_bytes() * 1700)
    lacking = {"CXX": compiler, "GPU_HARNESS_CACHE": str(tmp_path / "cache")}
    alone, helped = project.run("inspect", trace, env=lacking), project.run("inspect", trace)
    assert trace.stat().st_size > 4 << 20
    assert (alone.code, alone.stdout) == (0, helped.stdout)
    (line,) = (line for line in project.run("doctor", env=lacking).stdout.splitlines() if "large files" in line)
    assert "by Python alone" in line and why in line
