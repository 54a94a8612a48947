"""The instructions of a Vortex device, under the names that its simulators print."""

import functools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

# Each row has an extension, the form of its instructions, and their names. A form lists the operands, with the
# result first: `x` is an integer register, `s` and `d` are registers with a float of single and double precision,
# and `rm` is a rounding mode. A form of one word is a kind of instruction that has no such list.
_RV32 = (
    ("I", "x x x", "ADD SUB SLL SLT SLTU XOR SRL SRA OR AND"),
    ("I", "x x immediate", "ADDI SLTI SLTIU XORI ORI ANDI"),
    ("I", "x x shift", "SLLI SRLI SRAI"),
    ("I", "x upper", "LUI AUIPC"),
    ("I", "load", "LB LH LW LBU LHU"),
    ("I", "store", "SB SH SW"),
    ("I", "branch", "BEQ BNE BLT BGE BLTU BGEU"),
    ("I", "jump", "JAL JALR"),
    ("I", "plain", "FENCE"),
    ("I", "trap", "ECALL EBREAK"),
    ("I", "csr", "CSRRW CSRRS CSRRC CSRRWI CSRRSI CSRRCI"),
    ("M", "x x x", "MUL MULH MULHSU MULHU DIV DIVU REM REMU"),
    ("F", "load", "FLW"),
    ("F", "store", "FSW"),
    ("F", "s s s s rm", "FMADD.S FMSUB.S FNMADD.S FNMSUB.S"),
    ("F", "s s s rm", "FADD.S FSUB.S FMUL.S FDIV.S"),
    ("F", "s s rm", "FSQRT.S"),
    ("F", "s s s", "FSGNJ.S FSGNJN.S FSGNJX.S FMIN.S FMAX.S"),
    ("F", "x s s", "FEQ.S FLT.S FLE.S"),
    ("F", "x s rm", "FCVT.W.S FCVT.WU.S"),
    ("F", "s x rm", "FCVT.S.W FCVT.S.WU"),
    ("F", "x s", "FCLASS.S FMV.X.S"),
    ("F", "s x", "FMV.S.X"),
    ("ZICOND", "x x x", "CZERO.EQZ CZERO.NEZ"),
    ("VORTEX", "spawn", "WSPAWN"),
    ("VORTEX", "mask", "TMC"),
    ("VORTEX", "split", "SPLIT SPLIT.N JOIN"),
    ("VORTEX", "predicate", "PRED PRED.N"),
    ("VORTEX", "barrier", "BAR"),
    ("VORTEX", "x x", "VOTE.ALL VOTE.ANY VOTE.UNI VOTE.BAL"),
    ("VORTEX", "shuffle", "SHFL.UP SHFL.DOWN SHFL.BFLY SHFL.IDX"),
)
_ADDED_BY_RV64 = (
    ("I", "x x x", "ADDW SUBW SLLW SRLW SRAW"),
    ("I", "x x immediate", "ADDIW"),
    ("I", "x x word_shift", "SLLIW SRLIW SRAIW"),
    ("I", "load", "LD LWU"),
    ("I", "store", "SD"),
    ("M", "x x x", "MULW DIVW DIVUW REMW REMUW"),
    ("F", "x s rm", "FCVT.L.S FCVT.LU.S"),
    ("F", "s x rm", "FCVT.S.L FCVT.S.LU"),
    ("D", "load", "FLD"),
    ("D", "store", "FSD"),
    ("D", "d d d d rm", "FMADD.D FMSUB.D FNMADD.D FNMSUB.D"),
    ("D", "d d d rm", "FADD.D FSUB.D FMUL.D FDIV.D"),
    ("D", "d d rm", "FSQRT.D"),
    ("D", "d d d", "FSGNJ.D FSGNJN.D FSGNJX.D FMIN.D FMAX.D"),
    ("D", "x d d", "FEQ.D FLT.D FLE.D"),
    ("D", "x d rm", "FCVT.W.D FCVT.WU.D FCVT.L.D FCVT.LU.D"),
    ("D", "d x rm", "FCVT.D.L FCVT.D.LU"),
    ("D", "d x", "FCVT.D.W FCVT.D.WU FMV.D.X"),
    ("D", "x d", "FCLASS.D FMV.X.D"),
    ("D", "s d rm", "FCVT.S.D"),
    ("D", "d s", "FCVT.D.S"),
)
_ADDED_BY_VORTEX_3 = (
    ("VORTEX", "trap", "MRET"),
    ("VORTEX", "plain", "WSYNC"),
    ("VORTEX", "arrival", "BAR.ARRIVE BAR.WAIT"),
    ("VORTEX", "gather", "WGATHER"),
    ("F", "pack", "PACKLB.F PACKLH.F"),
)
_SWITCHED_OFF = re.compile(r"-D(?:VX_CFG_)?EXT_(M|F|D|ZICOND)_(?:DISABLE|ENABLE=(?:0|false))\b")


class Operation(NamedTuple):
    name: str
    extension: str
    form: str


@dataclass(frozen=True)
class Isa:
    """The instruction set of a device. The extensions that are off by default, such as A, C and V, are not in it."""

    generation: str
    xlen: int = 32
    switched_off: frozenset[str] = frozenset()  # extensions

    def __str__(self) -> str:
        letters = "".join(letter for letter in "IMFD" if self.has(letter))
        return f"RV{self.xlen}{letters}, Vortex {self.generation}"

    @functools.cached_property
    def operations(self) -> dict[str, Operation]:
        """Every instruction, by name."""
        rows = list(_RV32)
        if self.xlen == 64:
            rows += _ADDED_BY_RV64
        if self.generation == "3.0":
            rows += _ADDED_BY_VORTEX_3
        return {
            name: Operation(name, extension, form)
            for extension, form, names in rows
            for name in names.split()
            if self.has(extension) and not self._is_too_new(name)
        }

    def has(self, extension: str) -> bool:
        if extension == "D" and (self.xlen == 32 or "F" in self.switched_off):
            return False
        return extension not in self.switched_off

    def _is_too_new(self, name: str) -> bool:
        return self.generation == "2.2" and name.startswith(("VOTE", "SHFL"))


def switched_off_by(configs: Iterable[str]) -> frozenset[str]:
    """The extensions that these macros leave out of a simulator."""
    return frozenset(_SWITCHED_OFF.findall(" ".join(configs)))
