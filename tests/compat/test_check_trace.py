import contextlib
import io
import random
import re
import runpy
import sys
from pathlib import Path
from unittest import mock

import pytest

from harness.compat._trace_levels import differences, read_rule
from harness.traces.record import BadTrace
from tests.compat.support import script
from tests.support import DATA, shared

RULES = "tests_trace_cmp_levels.txt"


def checked():
    folder = shared("corpus/roctracer-goldens")
    names = [line.split()[0] for line in (folder / RULES).read_text().splitlines() if re.search("--check-[ceo]", line)]
    assert len(names) == 16
    return {name: folder / f"{name}.txt" for name in names}


def problems(golden, actual):
    try:
        return list(differences(golden, actual, read_rule(golden.with_name(RULES), golden.stem)))
    except BadTrace as damage:
        return [str(damage)]


def test_each_golden_accepts_itself_and_rejects_an_empty_trace(tmp_path):
    (tmp_path / "empty").touch()
    for name, golden in checked().items():
        assert bool(problems(golden, golden)) == ("kfd" in name), name
        assert "use --check-none" in problems(golden, tmp_path / "empty")[0]


def test_any_count_still_means_present(tmp_path):
    golden = checked()["MatrixTranspose_hip_flush_trace"]
    (tmp_path / "out").write_text(re.sub(r".* \d+:\d+ matrixTranspose.*\n", "", golden.read_text()))
    (problem,) = problems(golden, tmp_path / "out")
    assert re.search('kernel "matrixTranspose.* is missing; .* --ignore-event in place of --ignore-count', problem)


def mutated(lines, chance):
    lines, at = list(lines), chance.randrange(len(lines))
    other = min(at + 1, len(lines) - 1)
    match chance.randrange(5):
        case 0:
            del lines[at]
        case 1:
            lines.insert(at, lines[at])
        case 2:
            lines[at], lines[other] = lines[other], lines[at]
        case 3:
            lines[at] = re.sub(r"[a-z]{3}", "xyz", lines[at], count=1)
        case 4:
            lines[at] = lines[at][: chance.randrange(len(lines[at]))] + "\n" * chance.randrange(2)
    return "".join(lines)


def test_it_never_passes_what_upstream_fails(tmp_path):
    with mock.patch.object(sys, "argv", ["", "-in", ""]):
        upstream = runpy.run_path(str(shared("reference/check_trace.py")))["check_trace_status"]
    upstream_failures = 0
    for name, source in checked().items():
        lines, chance = source.read_text().splitlines(keepends=True)[:150], random.Random(name)
        golden, actual = tmp_path / source.name, tmp_path / f"{name}.out"
        golden.write_text("".join(lines))
        (tmp_path / RULES).write_bytes(source.with_name(RULES).read_bytes())
        upstream.__globals__["open"] = lambda path: io.StringIO((tmp_path / Path(path).name).read_text())
        for _ in range(80):
            actual.write_text(mutated(lines, chance))
            with contextlib.redirect_stdout(io.StringIO()):
                if upstream(name, False, 1):
                    upstream_failures += 1
                    assert problems(golden, actual), set(actual.read_text().splitlines(True)) ^ set(lines)
    assert upstream_failures > 200


@pytest.mark.parametrize(
    ("rule", "actual", "flags", "words"),
    [
        ("--check-order .*", "good_2", [], ""),
        ("--check-order .*", "swapped_order", ["-ck", "1", "-v"], "wrong order"),
        ("--check-count .*", "swapped_order", [], ""),
        ("--check-count .*", "dropped_call", [], "hsa_amd_memory_pool_free: expected 4, found 3"),
        ("--check-count .*", "dropped_call", ["-ck", "0"], ""),
        ("--check-count signal", "dropped_call", [], ""),
        ("--check-count .* --ignore-count pool_free", "dropped_call", [], ""),
        ("--check-count .* --ignore-event pool_free|x", "dropped_call", [], ""),
        ("--check-events .*", "dropped_call", [], ""),
        ("--check-events .*", "crash", [], "no event"),
        ("--check-diff", "good_1", [], ""),
        ("--check-diff", "good_2", [], "differ"),
        ("--check-none", "crash", [], ""),
        ("--check-cuont .*", "good_1", [], f"{RULES}:2: the name must be followed by a level"),
        ("--check-count (", "good_1", [], f"{RULES}:2: missing )"),
    ],
)
def test_the_command(project, rule, actual, flags, words):
    project.write(f"../test/golden_traces/{RULES}", f"# dummy\r\nt {rule}\r\n\r\n")
    project.write("../test/golden_traces/t.txt", (DATA / "roctracer/good_1.txt").read_text())
    project.write("t.out", (DATA / f"roctracer/{actual}.txt").read_text())
    project.write("../harness.py", "raise SystemExit(9)")
    done = script(project, "check_trace", "-in", "t", "--out-dir", "s", *flags)
    assert (done.code, done.stdout.splitlines()[-1]) == ((1, "FAILED!") if words else (0, "PASSED!")), done
    assert words in done.stdout
