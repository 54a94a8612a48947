"""Red names the source. The ELF files are built from the bundled suite's kernels, whose logs it has recorded."""

import json
import re
import sys
from pathlib import Path

import pytest

from harness.core.errors import HarnessError
from harness.vortex.source_lines import SourceLines
from tests.support import ROOT, cause, story
from tests.vortex.binutils import assemble, needs_binutils

SUITE = ROOT / "suites/vortex"
pytestmark = needs_binutils


def elf_of(kernel, folder, *flags):
    symbols = "--defsym=XLEN=32", "--defsym=IS_VORTEX_3=1", "--defsym=COUNTERS_WANTED=3"
    return assemble(folder / "kernel.elf", [*flags, *symbols, "start.s", f"kernels/{kernel}.s"], cwd=SUITE / "app")


def line_of(file, text):
    lines = (SUITE / "app" / file).read_text().splitlines()
    return f"{file}:{next(number for number, line in enumerate(lines, 1) if text in line)}"


def recording(name):
    return SUITE / f"recordings/{name}.log.xz"


@pytest.mark.parametrize("dwarf", ["--gdwarf-3", "--gdwarf-5"])
def test_compare_names_the_line_of_a_divergence_and_of_what_led_to_it(project, tmp_path, dwarf):
    logs = recording("integer.simx"), recording("other-values.rtlsim")
    done = project.run("compare", *logs, "--elf", elf_of("integer", tmp_path, dwarf))
    assert done.code == 1
    assert done.stdout.splitlines()[0].endswith(f"; 0x8000003c is in warp_main ({line_of('start.s', 'a0, (s2)')})")
    assert re.search(rf"last written by 0x80000030 ADD .* in warp_main \({line_of('start.s', 's2, s2')}\)", done.stdout)


@pytest.mark.parametrize(
    ("kernel", "driver", "ending", "text"),
    [("misaligned", "rtlsim", "exit_code = 2", "lw "), ("deadlock", "simx", "timed_out = true", "barrier zero")],
)
def test_a_case_names_the_line_of_a_fault_and_of_a_hung_warp(project, kernel, driver, ending, text):
    elf_of(kernel, project.write("app/Makefile", "").parent, "-g")
    log = json.dumps(str(recording(f"{kernel}.{driver}")))
    project.suite(f"""
        [[case]]
        name = "a"
        tool = "vortex"
        vortex = {{ app = "./app", driver = "{driver}" }}
        replay = {{ log = {log}, {ending} }}
        """)
    assert project.regress().code == 1
    source = f"in update ({line_of(f'kernels/{kernel}.s', text)})"
    assert source in cause(project.results["a [replay]"])
    assert re.search(r"warp \d: .* tmask=.*  in \w+ \(\S+\.s:\d+\)", story(project.results["a [replay]"]))


def test_without_debug_information_there_are_only_functions(tmp_path):
    lines = SourceLines(elf_of("integer", tmp_path))
    assert [lines.describe(pc) for pc in (0x7FFFFFFC, 0x80000000, 0x80000068, 0x90000000)] == [
        "",
        "_start",
        "update",
        "",
    ]


def test_a_cpp_function_has_the_name_that_its_source_gives_it(tmp_path):
    (tmp_path / "k.s").write_text("_ZN3bvh9intersectEPKfj:\n  ret\n")
    elf = assemble(tmp_path / "k.elf", ["-g", "k.s"], cwd=tmp_path)
    assert SourceLines(elf).describe(0x80000000) == "bvh::intersect (k.s:2)"


def test_a_file_that_is_not_the_kernel_is_refused(project, tmp_path):
    logs = recording("integer.simx"), recording("integer.rtlsim")
    project.run("compare", *logs, "--elf", Path(sys.executable).resolve()).assert_refused("not for RISC-V")
    elf = elf_of("integer", tmp_path, "-g")
    elf.write_bytes(elf.read_bytes()[:-200])
    with pytest.raises(HarnessError, match=r"kernel\.elf is not a whole ELF file"):
        SourceLines(elf)
