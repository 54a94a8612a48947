"""What can be said of random kernels without a simulator."""

import re
import subprocess
from dataclasses import replace

import pytest

from harness.core.model import Finding
from harness.vortex.isa import Isa, switched_off_by
from harness.vortex.kernels.assembly import Assembly
from harness.vortex.kernels.fuzzer import _culprit
from harness.vortex.kernels.generator import generate
from harness.vortex.kernels.kernel import TEMPORARY, Kernel, Piece, pieces_in, registers_in
from harness.vortex.kernels.known import known_in
from harness.vortex.kernels.shrink import shrink
from harness.vortex.kernels.trial import Failure, judge
from harness.vortex.logs import VortexLog
from harness.vortex.logs.instruction import Instruction
from tests.vortex.binutils import assemble, needs_binutils
from tests.vortex.recordings import LATE, lines_of, log, with_tmc_repeated

ISAS = [Isa(generation, xlen) for generation in ("2.x", "3.0") for xlen in (32, 64)]
SPELLINGS = {"FMV.X.W": "FMV.X.S", "FMV.W.X": "FMV.S.X"}
SHAPE = {"num_threads": 4, "num_cores": 1, "num_clusters": 1}


def named_in(text):
    return set(re.findall(r"\.insn .*# (\S+)", text))


@needs_binutils
@pytest.mark.parametrize(
    "isa", [*ISAS, Isa("2.x", 64, switched_off_by(["-DEXT_F_DISABLE", "-DEXT_M_DISABLE"]))], ids=str
)
def test_a_kernel_assembles_to_exactly_the_instructions_of_its_isa(isa, tmp_path):
    assembly = Assembly(generate(5, isa, frozenset()))
    (tmp_path / "k.s").write_text(str(assembly))
    elf = assemble(tmp_path / "k.elf", ["k.s"], cwd=tmp_path, xlen=isa.xlen)
    listing = subprocess.check_output(["riscv64-unknown-elf-objdump", "-d", "-Mno-aliases", elf], text=True)
    found = re.findall(r"(?m)^ *([0-9a-f]+):\t\w+ *\t(\S+)", listing)
    assert [int(address, 16) for address, _ in found] == list(assembly.by_pc)
    standard = {SPELLINGS.get(name.upper(), name.upper()) for _, name in found if not name.startswith(".")}
    assert standard | named_in(str(assembly)) == isa.operations.keys()


def test_a_seed_always_gives_the_same_kernel_and_another_seed_another():
    texts = [str(Assembly(generate(seed, ISAS[0], frozenset()))) for seed in (1, 1, 2)]
    assert texts[0] == texts[1] != texts[2]


def assert_writes_before_it_reads(kernel):
    written = {"x0"}
    for line in Assembly(kernel).lines:
        code, _, name = line.text.partition("#")
        registers = registers_in(code)
        has_result = not re.match(r"f?s[bhwd] |b[eglnt]+[qzu]* |csrw ", code) and name.strip() != "WGATHER"
        assert written >= set(registers[has_result:]), line.text
        written |= set(registers[:1])


@pytest.mark.parametrize("isa", ISAS, ids=str)
def test_every_kernel_that_the_shrinker_tries_writes_its_registers_before_it_reads_them(isa):
    """The failure here needs a store and a split with something inside."""

    def failure_of(kernel):
        assert_writes_before_it_reads(kernel)
        opcodes = [piece.opcode for piece in pieces_in(kernel.body)]
        is_nested = any(piece.opcode.startswith("SPLIT") and any(piece.bodies) for piece in pieces_in(kernel.body))
        return Failure(kernel, Finding("lockstep", ""), SHAPE) if is_nested and "SB" in opcodes else None

    shrunk = shrink(failure_of(generate(3, isa, known_in(isa))), failure_of).kernel
    assert len([piece for piece in pieces_in(shrunk.body) if piece.opcode]) <= 3
    assert not (shrunk.has_all_warps or shrunk.has_all_threads)


def test_the_operands_of_a_branch_stay_the_same_in_all_threads():
    kernel = generate(3, ISAS[0], frozenset())
    kernel = replace(kernel, body=tuple(piece for piece in kernel.body if piece.opcode == "BLT"))

    def failure_of(candidate):
        assert not re.search(rf"{TEMPORARY}, (mhartid|.*\(x31\))", str(Assembly(candidate)))
        return (
            Failure(candidate, Finding("signal", ""), SHAPE) if candidate.body and candidate.has_all_threads else None
        )

    assert len(Assembly(shrink(failure_of(kernel), failure_of).kernel).by_pc) == 7


@pytest.mark.parametrize(("kind", "may_be_slow", "is_taken"), [("signal", False, True), ("timeout", True, False)])
def test_a_shorter_kernel_may_fail_in_another_way_if_that_is_sure(kind, may_be_slow, is_taken):
    kernel = generate(3, ISAS[0], frozenset())
    kernel = replace(kernel, body=kernel.body[:4])
    shrunk = shrink(
        Failure(kernel, Finding("lockstep", ""), SHAPE),
        lambda candidate: Failure(candidate, Finding(kind, ""), SHAPE, may_be_slow=may_be_slow),
    )
    assert shrunk.kernel.body == (() if is_taken else kernel.body)


@pytest.mark.parametrize(
    ("kind", "executed", "culprit"),
    [
        ("lockstep", ["LUI"], "LUI"),  # it only prepares for the store
        ("lockstep", ["LUI", "SB", "LW"], "SB"),
        ("lockstep", ["LUI", "SB", "LW", "ADD"], "ADD"),
        ("lockstep", [], "SB"),
        ("signal", [], "ADD"),
    ],
)
def test_a_failure_is_put_down_to_the_instruction_that_caused_it(kind, executed, culprit):
    body = (
        Piece("SB", ("sb x0, 0(x30)",)),
        Piece("LW", ("lw x1, 0(x30)",), "x1"),
        Piece("ADD", ("add x2, x1, x1",), "x2"),
    )
    kernel = Kernel(ISAS[0], (), body, has_all_warps=False, has_all_threads=False, has_own_memory=False)
    history = [
        Instruction(0, 0, number, number, hex(0x80000000 + 4 * number), "1000", opcode, "")
        for number, opcode in enumerate(executed)
    ]
    assert _culprit(Failure(kernel, Finding(kind, ""), SHAPE, history, has_wrong_result=True)) == culprit


def test_a_simulator_that_runs_out_of_time_is_hung_only_if_it_ran_past_the_other(tmp_path):
    def timed_out(lines):
        (tmp_path / "simx.log").write_text("".join(lines))
        logs = {"simx": VortexLog(tmp_path / "simx.log"), "rtlsim": VortexLog(log(f"{LATE}/mix", "rtlsim"))}
        return judge(None, logs, [Finding("timeout", "timeout").of_step("simx")]).failure

    lines = lines_of(f"{LATE}/mix", "simx")
    assert timed_out(lines[:3000]).may_be_slow
    hung = timed_out(with_tmc_repeated(lines, times=100))
    assert not hung.may_be_slow and "looping on TMC" in hung.finding.message
