"""Each row of the instruction tables on edge values, against a model in Python."""

import ctypes
import itertools
import re

import pytest

from tests.device.opcodes import cross_lane, floats, integers, memory, modifiers, scalar
from tests.device.opcodes.cases import WORKGROUP, Case, Lane, build, run
from tests.device.support import simulate, simulator

pytestmark = pytest.mark.slow

FAMILIES = [scalar, integers, floats, modifiers, cross_lane, memory]


def table_rows():
    name_of_row = ctypes.CDLL(simulator()).gpu_sim_opcode_name
    name_of_row.argtypes, name_of_row.restype = [ctypes.c_size_t], ctypes.c_char_p
    return [name.decode() for name in itertools.takewhile(bool, map(name_of_row, itertools.count()))]


def row_of(opcode):
    return re.sub(r"^(flat|global|scratch|buffer)_(?=load|store|atomic)|_(sdwa|dpp)$", "", opcode)


def first_difference(case, lanes):
    for before, expected, got in zip(case.before, case.expected(), lanes, strict=True):
        if got != expected and (got._replace(d=expected.d) != expected or not case.same_result(got.d, expected.d)):
            return f"{case.instructions}\n  before:   {before}\n  expected: {expected}\n  got:      {got}"
    return None


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """One program runs them all, since compiling is what takes time."""
    cases = [case for family in FAMILIES for case in family.cases()]
    return cases, run(cases, tmp_path_factory.mktemp("opcodes"))


def test_each_instruction_agrees_with_its_model(results):
    differences = list(filter(None, map(first_difference, *results)))
    assert not differences, "\n".join(differences[:20])


def test_each_row_has_a_case(results):
    cases, _ = results
    assert sorted(table_rows()) == sorted({row_of(opcode) for case in cases for opcode in case.opcodes})


ROUND_TO_ZERO = "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), 3"
REFUSED = {
    "s_sethalt 1": "the instruction",
    "v_mul_f32_e64 v12, v0, v4 mul:2": "the output multiplier of",
    "ds_add_u32 v22, v0 gds": "the global data share of",
    "buffer_load_dword v12, v26, s[44:47], 0 idxen": "the addressing of",
    "s_getreg_b32 s48, hwreg(HW_REG_TRAPSTS)": "the hardware register of",
    f"{ROUND_TO_ZERO}; v_add_f32_e32 v12, v0, v4": "a rounding mode other than to nearest in",
    "global_atomic_add v[20:21], v0, off offset:2": "a misaligned address in",
}


def test_what_is_not_simulated_stops(tmp_path):
    program, lanes = build([Case(instructions, [], expect=list) for instructions in REFUSED], tmp_path)
    for number, (instructions, reason) in enumerate(REFUSED.items()):
        lanes.write_bytes(Lane().pack(number) * WORKGROUP)
        done = simulate(program, lanes)
        assert done.code == 70
        assert done.stderr.startswith(f"gpu-sim: cannot simulate: {reason} `{instructions.split('; ')[-1]}` in kernel ")
