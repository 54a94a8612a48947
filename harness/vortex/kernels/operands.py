"""Picks the registers and values of a random kernel's instructions."""

from random import Random

from harness.vortex.isa import Isa
from harness.vortex.kernels import values
from harness.vortex.kernels.kernel import COLUMNS, FREE_REGISTERS, NAN_BOX, Values

_ROUNDING_MODES = ("rne", "rtz", "rdn", "rup", "rmm", "dyn")


class Operands:
    """A `kind` is `x` for an integer, `s` for a float of single precision and `d` for one of double precision."""

    def __init__(self, random: Random, isa: Isa) -> None:
        self.random = random
        self.isa = isa
        self.latest: dict[str, str] = {}  # the register of each kind that was written last

        # With few registers, most instructions depend on one just before them.
        floats = self.random.sample([f"f{number}" for number in range(32)], 10)
        self.registers = {"x": self.random.sample(FREE_REGISTERS, 6)}
        if isa.has("F"):
            self.registers["s"] = floats[:5]
        if isa.has("D"):
            self.registers["d"] = floats[5:]

    def value(self, kind: str) -> int:
        if kind == "x":
            return values.integer(self.random, self.isa.xlen)
        if kind == "d":
            return values.floating(self.random, 64)
        single = values.floating(self.random, 32)
        return NAN_BOX | single if self.isa.has("D") else single

    def for_each_thread(self, kind: str, register: str) -> Values:
        return Values(register, tuple(self.value(kind) for _ in range(COLUMNS)))

    def source(self, kind: str) -> str:
        if kind in self.latest and self.random.random() < 0.3:
            return self.latest[kind]
        return self._any_register(kind)

    def result(self, kind: str) -> str:
        self.latest[kind] = self._any_register(kind)
        return self.latest[kind]

    def _any_register(self, kind: str) -> str:
        if kind == "x" and self.random.random() < 0.03:
            return "x0"
        return self.random.choice(self.registers[kind])

    def of_form(self, word: str) -> object:
        """A source of the kind that one word of a form names."""
        if word == "immediate":
            return self.immediate()
        if word == "shift":
            return values.integer(self.random, 32) % self.isa.xlen
        if word == "word_shift":
            return values.integer(self.random, 32) % 32
        if word == "upper":
            return hex(values.integer(self.random, 20))
        if word == "rm":
            return self.random.choice(_ROUNDING_MODES)
        return self.source(word)

    def immediate(self) -> int:
        return values.signed(values.integer(self.random, 12), 12)
