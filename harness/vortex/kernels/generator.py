"""Turns a seed into a kernel that executes every instruction of the ISA, always ends and has no races.

Loops count down. A branch has the same operands in all threads, or else follows a split. A thread writes only its
own memory, and reads another's only between two barriers. Every register is written before it is read.
"""

from collections.abc import Callable
from pathlib import Path
from random import Random

from harness.vortex.isa import Isa, Operation
from harness.vortex.kernels.assembly import CSRS, Assembly, instruction
from harness.vortex.kernels.kernel import (
    OWN_BYTES,
    OWN_LOCAL_MEMORY,
    OWN_MEMORY,
    SAVED_AT_DEPTH,
    SECOND_TEMPORARY,
    TEMPORARY,
    WARPS,
    Body,
    Kernel,
    Piece,
    Values,
    setting,
)
from harness.vortex.kernels.known import Known, known_in
from harness.vortex.kernels.operands import Operands

_BYTES = {"B": 1, "H": 2, "W": 4, "D": 8}
_FOR_WHOLE_WARPS = ("spawn", "mask", "barrier", "arrival", "trap")  # forms that are never put inside another piece
_WITH_BODIES = ("split", "predicate")


def generate(seed: int, isa: Isa, avoided: frozenset[Known]) -> Kernel:
    """The seed's kernel. It does none of the things that `avoided` names."""
    return _Generator(seed, isa, avoided).kernel()


def main(file: str, seed: str, generation: str, xlen: str, *switched_off: str) -> None:
    """Writes a seed's kernel, as a step of a case."""
    isa = Isa(generation, int(xlen), frozenset(switched_off))
    Path(file).write_text(str(Assembly(generate(int(seed), isa, known_in(isa)))), encoding="utf-8")


class _Generator:
    """Each method that is named in `makers` returns the pieces that test one instruction."""

    def __init__(self, seed: int, isa: Isa, avoided: frozenset[Known]) -> None:
        self.random = Random(seed)
        self.isa = isa
        self.avoided = avoided
        self.depth = 0  # how many pieces are around the next one
        self.pick = Operands(self.random, isa)
        self.makers: dict[str, Callable[[str], list[Piece]]] = {
            "load": self._load,
            "store": self._store,
            "pack": self._pack,
            "branch": self._branch,
            "jump": self._jump,
            "plain": lambda opcode: [Piece(opcode, (instruction(opcode),))],
            "trap": self._trap,
            "csr": self._csr,
            "spawn": lambda _: [],  # the start-up code has it
            "mask": self._mask,
            "split": self._split,
            "predicate": self._predicate,
            "barrier": self._barrier,
            "arrival": self._arrival,
            "shuffle": self._shuffle,
            "gather": self._gather,
        }

    def kernel(self) -> Kernel:
        start = tuple(
            self.pick.for_each_thread(kind, name) for kind, names in self.pick.registers.items() for name in names
        )
        operations = list(self.isa.operations.values())
        self.random.shuffle(operations)
        if Known.THIRD_WAIT in self.avoided:
            operations = _with_barriers_in_order(operations)
        body = tuple(piece for operation in operations for piece in self._pieces(operation))
        return Kernel(self.isa, start, body, spawns_half=self._happens(0.2))

    def _pieces(self, operation: Operation) -> list[Piece]:
        if operation.form in self.makers:
            return self.makers[operation.form](operation.name)
        return self._computation(operation)

    def _body(self, most: int) -> Body:
        """Pieces to put inside another, where some threads may be idle."""
        self.depth += 1
        operations = [one for one in self.isa.operations.values() if one.form not in _FOR_WHOLE_WARPS]
        nesting = [one for one in operations if one.form in _WITH_BODIES]
        simple = [one for one in operations if one.form not in _WITH_BODIES]
        chosen = self.random.sample(simple, self.random.randint(1, most))
        if self.depth < len(SAVED_AT_DEPTH) and self._happens(0.35):
            chosen.insert(self.random.randint(0, len(chosen)), self.random.choice(nesting))
        body = tuple(piece for operation in chosen for piece in self._pieces(operation))
        self.depth -= 1
        return body

    def _happens(self, probability: float) -> bool:
        return self.random.random() < probability

    # Arithmetic

    def _computation(self, operation: Operation) -> list[Piece]:
        result_kind, *words = operation.form.split()
        if operation.name == "SRAI" and Known.LONG_SHIFT in self.avoided:
            words = ["x", "word_shift"]
        operands = [self.pick.of_form(word) for word in words]
        pieces = []
        if self._happens(0.5):  # long chains end in dull values
            for word, operand in zip(words, operands, strict=True):
                if operand in self.pick.registers.get(word, ()):
                    pieces.append(setting(self.pick.for_each_thread(word, str(operand))))
        if "dyn" in operands:
            pieces.append(Piece("", self._in_order(f"csrwi frm, {self.random.randrange(5)}")))
        result = self.pick.result(result_kind)
        is_float = operation.extension in ("F", "D")
        if is_float and result == "x0" and Known.FLOAT_TO_X0 in self.avoided:
            result = self.pick.registers["x"][0]
        lines = [instruction(operation.name, result, *operands)]
        if operation.name == "FCVT.S.D" and Known.NARROWING in self.avoided:  # its operand then needs no rounding
            lines.insert(0, instruction("FCVT.D.S", operands[0], self.pick.source("s")))
        pieces.append(Piece(operation.name, tuple(lines), result))
        if is_float and self._happens(0.4):
            return self._with_flags_read(pieces)
        return pieces

    def _with_flags_read(self, pieces: list[Piece]) -> list[Piece]:
        flags = self.pick.result("x")
        clear = Piece("", self._in_order("csrwi fflags, 0"))
        return [clear, *pieces, Piece("", self._in_order(f"csrr {flags}, fflags"), flags)]

    def _in_order(self, access: str) -> tuple[str, ...]:
        """An access to the flags or the rounding mode, which must keep its place among float instructions."""
        lines = [access]
        if Known.EARLY_FLAGS in self.avoided:
            lines.insert(0, instruction("WSYNC"))
        overtaken = Known.LATE_FLAGS if access.startswith("csrr ") else Known.LATE_ROUNDING
        if overtaken in self.avoided:
            lines.append(instruction("WSYNC"))
        return tuple(lines)

    def _csr(self, opcode: str) -> list[Piece]:
        result = self.pick.result("x")
        nothing = 0 if opcode.endswith("I") else "x0"
        pieces = []
        if not opcode.startswith("CSRRW"):
            constant = self.random.choice([*CSRS, "mhartid"])
            pieces.append(Piece(opcode, (instruction(opcode, result, constant, nothing),), result))
        if self.isa.has("F"):
            pieces += self._csr_write(opcode)
        elif opcode.startswith("CSRRW"):  # the warps share this CSR, so they all write the same
            pieces.append(Piece(opcode, (instruction(opcode, "x0", "mscratch", nothing),)))
        return pieces

    def _csr_write(self, opcode: str) -> list[Piece]:
        """A write to the flags or the rounding mode, and a read that shows it."""
        flags, mode = self.random.randrange(32), self.random.randrange(5)  # higher modes are invalid
        choices = [("fflags", flags, 5), ("frm", mode, 3), ("fcsr", mode << 5 | flags, 8)]
        name, value, bits = self.random.choice(choices) if opcode.startswith("CSRRW") else choices[0]
        if self._happens(0.3):
            value |= 1 << bits  # beyond the CSR's width
        before: list[str] = []
        after: list[str] = []
        source: int | str = value % 32
        if not opcode.endswith("I"):
            if Known.CSR_IDLE_LANE in self.avoided and self.depth:
                return []
            before, source = [f"li {TEMPORARY}, {value}"], TEMPORARY

        result = self.pick.result("x")
        if Known.CSR_RESULT in self.avoided and (self.depth or self._happens(0.5)):
            result = "x0"
        elif Known.CSR_RESULT in self.avoided:  # one thread alone gets the right result
            saved, _ = SAVED_AT_DEPTH[0]
            before[:0] = f"csrr {saved}, ACTIVE_THREADS", f"li {TEMPORARY}, 1", instruction("TMC", TEMPORARY)
            after = [instruction("TMC", saved)]
        write = Piece(
            opcode,
            (*before, *self._in_order(instruction(opcode, result, name, source)), *after),
            "" if after else result,
        )
        read = self.pick.result("x")
        return [write, Piece("", self._in_order(f"csrr {read}, {self.random.choice([name, 'fcsr'])}"), read)]

    # Memory

    def _load(self, opcode: str) -> list[Piece]:
        kind, size = _operand_of_access(opcode)
        lines, base, start = self._word_of_memory()
        result = self.pick.result(kind)
        offset = start + self.random.randrange(0, self.isa.xlen // 8, size)
        return [Piece(opcode, (*lines, instruction(opcode, result, f"{offset}({base})")), result)]

    def _store(self, opcode: str) -> list[Piece]:
        """A store, and a load of the word around it, since no log shows what a store has done to memory."""
        kind, size = _operand_of_access(opcode)
        lines, base, start = self._word_of_memory()
        offset = start + self.random.randrange(0, self.isa.xlen // 8, size)
        store = instruction(opcode, self.pick.source(kind), f"{offset}({base})")
        result = self.pick.result("x")
        load = instruction("LD" if self.isa.xlen == 64 else "LW", result, f"{start}({base})")
        return [Piece(opcode, (*lines, *self._after_all_loads(store), load), result)]

    def _after_all_loads(self, store: str) -> tuple[str, ...]:
        if Known.LATE_LOAD in self.avoided:
            return instruction("WSYNC"), store
        return (store,)

    def _word_of_memory(self) -> tuple[list[str], str, int]:
        """One of the thread's own words of XLEN bits: the lines that make it ready, a base register and an offset."""
        offset = self.random.randrange(0, OWN_BYTES, self.isa.xlen // 8)
        place = self.random.choice(["near", "near", "displaced", "far", "local"])
        if place == "displaced":
            distance = self.random.randint(-2000, 2000)
            return [f"addi {TEMPORARY}, {OWN_MEMORY}, {distance}"], TEMPORARY, offset - distance
        if place == "far":  # these addresses compete for the same lines of the caches
            page = self.random.randint(1, 6) << 8
            return [f"lui {TEMPORARY}, {page:#x}", f"add {TEMPORARY}, {TEMPORARY}, {OWN_MEMORY}"], TEMPORARY, offset
        if place == "local":
            store = "SD" if self.isa.xlen == 64 else "SW"
            return (
                [instruction(store, self.pick.source("x"), f"{offset}({OWN_LOCAL_MEMORY})")],
                OWN_LOCAL_MEMORY,
                offset,
            )
        return [], OWN_MEMORY, offset

    def _pack(self, opcode: str) -> list[Piece]:
        stride = self.random.choice([0, 1, 2, 3, 5] if opcode == "PACKLB.F" else [0, 2, 6, 14])
        result = self.pick.result("s")
        load = f"li {TEMPORARY}, {stride}", instruction(opcode, result, OWN_MEMORY, TEMPORARY)
        read = [f"fmv.x.w {TEMPORARY}, {result}"]  # a log shows the result only when it is read
        if Known.UNBOXED_PACK in self.avoided:
            read.append(f"fmv.w.x {result}, {TEMPORARY}")
        return [Piece(opcode, (*load, *read))]

    # Control flow

    def _branch(self, opcode: str) -> list[Piece]:
        first = self.pick.value("x")
        second = first if self._happens(0.25) else self.pick.value("x")
        operands = Values(TEMPORARY, (first,)), Values(SECOND_TEMPORARY, (second,))
        forward = Piece(opcode, (*operands, instruction(opcode, TEMPORARY, SECOND_TEMPORARY, "1f"), "nop", "1:"))
        if self._happens(0.7):
            return [forward]
        backward = "j 2f", "1:", "j 3f", "2:", instruction(opcode, TEMPORARY, SECOND_TEMPORARY, "1b"), "3:"
        return [Piece(opcode, (*operands, *backward), plainer=(forward,))]

    def _jump(self, opcode: str) -> list[Piece]:
        link = self.pick.result("x")
        if opcode == "JAL":
            return [Piece(opcode, ("j 2f", "1:", "j 3f", "2:", f"jal {link}, 1b", "3:"), link)]
        if self._happens(0.2):
            link = TEMPORARY  # the target is read before the link is written
        offset = self.random.randint(-2000, 2000)
        distance = 16  # from the AUIPC to the end of the piece
        if Known.ODD_JUMP not in self.avoided and self._happens(0.2):
            distance += 1  # JALR clears that bit
        target = f"auipc {TEMPORARY}, 0", f"addi {TEMPORARY}, {TEMPORARY}, {distance - offset}"
        return [Piece(opcode, (*target, f"jalr {link}, {offset}({TEMPORARY})", "nop"), link)]

    def _trap(self, opcode: str) -> list[Piece]:
        if opcode == "MRET" or Known.TRAP in self.avoided:
            return []
        if self.isa.generation != "3.0":  # there are no handlers
            return [Piece(opcode, (instruction(opcode),))]
        cause = self.pick.result("x")
        wait = [instruction("WSYNC")] if Known.EARLY_TRAP in self.avoided else []
        trap = f"csrw mtvec, {TEMPORARY}", *wait, instruction(opcode), "j 1f"
        vector = f"auipc {TEMPORARY}, 0", f"addi {TEMPORARY}, {TEMPORARY}, {4 * (2 + len(trap))}"
        step_over = f"csrr {TEMPORARY}, mepc", f"addi {TEMPORARY}, {TEMPORARY}, 4", f"csrw mepc, {TEMPORARY}", *wait
        handler = f"csrr {cause}, mcause", *step_over, "mret"
        return [Piece(opcode, (*vector, *trap, *handler, "1:"), cause)]

    # Threads and warps

    def _mask(self, opcode: str) -> list[Piece]:
        saved, _ = SAVED_AT_DEPTH[0]
        save, restore = f"csrr {saved}, ACTIVE_THREADS", instruction(opcode, saved)
        if self._happens(0.5):
            mask = [f"andi {TEMPORARY}, {saved}, {self.pick.immediate() | 1}"]
        else:  # it differs between the threads, and the last one's counts
            mask = [f"ori {TEMPORARY}, {self.pick.source('x')}, 1", f"and {TEMPORARY}, {TEMPORARY}, {saved}"]
        return [Piece(opcode, (save, *mask, instruction(opcode, TEMPORARY), self._body(4), restore))]

    def _split(self, opcode: str) -> list[Piece]:
        if opcode == "JOIN":
            opcode = "SPLIT"
        token, _ = SAVED_AT_DEPTH[self.depth]
        condition = self.pick.source("x")
        join = instruction("JOIN", token)
        plain = Piece(opcode, (instruction(opcode, token, condition), (), join))  # both groups of threads run its body
        if self._happens(0.4):
            return [plain.with_body(self._body(2))]
        other, end = f"1{self.depth}", f"2{self.depth}"
        split = f"andi {TEMPORARY}, {condition}, 1", instruction(opcode, token, TEMPORARY)
        sides = f"beqz {TEMPORARY}, {other}f", self._body(3), f"j {end}f", f"{other}:", self._body(3), f"{end}:"
        one_sided = [
            Piece(opcode, (*split, f"{skip} {TEMPORARY}, {end}f", (), f"{end}:", join), plainer=(plain,))
            for skip in ("beqz", "bnez")
        ]
        return [Piece(opcode, (*split, *sides, join), plainer=(plain, *one_sided))]

    def _predicate(self, opcode: str) -> list[Piece]:
        mask, count = SAVED_AT_DEPTH[self.depth]
        save = f"csrr {mask}, ACTIVE_THREADS"
        source = self.pick.source("x")
        plain = Piece(opcode, (save, instruction(opcode, source, mask), (), instruction("TMC", mask)))
        if self.depth or self._happens(0.5):
            return [plain.with_body(self._body(3))]
        # A loop that each thread leaves after one to four rounds. When the last has left, all are active again.
        test, branch = ("snez", "bnez") if opcode == "PRED" else ("seqz", "beqz")
        again = f"{test} {TEMPORARY}, {count}", f"addi {count}, {count}, -1", instruction(opcode, TEMPORARY, mask)
        loop = "30:", self._body(1), *again, f"{branch} {TEMPORARY}, 30b"
        return [Piece(opcode, (save, f"andi {count}, {source}, 3", *loop), plainer=(plain,))]

    def _barrier(self, opcode: str) -> list[Piece]:
        wait = instruction(opcode, "x0", WARPS)
        return [Piece(opcode, (wait,)), self._exchange(opcode, (wait,))]

    def _arrival(self, opcode: str) -> list[Piece]:
        number, phase = SAVED_AT_DEPTH[0]
        barrier = 0 if Known.LOST_WAKE_UP in self.avoided else 1  # BAR has number 0
        arrive = f"li {number}, {barrier << 8:#x}", instruction("BAR.ARRIVE", phase, number, WARPS)
        wait = instruction("BAR.WAIT", number, phase)
        if opcode == "BAR.WAIT":
            return [self._exchange(opcode, (*arrive, wait))]
        return [Piece(opcode, (*arrive, self._body(2), wait))]

    def _exchange(self, opcode: str, wait: tuple[str, ...]) -> Piece:
        """Each thread stores a word, and reads that of its peer in the neighbouring warp once all have stored."""
        store = f"sw {self.pick.source('x')}, 0({OWN_MEMORY})"
        peer = (
            f"csrr {TEMPORARY}, NUM_THREADS",
            f"slli {TEMPORARY}, {TEMPORARY}, {OWN_BYTES.bit_length() - 1}",
            f"xor {TEMPORARY}, {TEMPORARY}, {OWN_MEMORY}",
        )
        result = self.pick.result("x")
        # The result is used before the second barrier, or a later store could overtake the load.
        load = f"lw {result}, 0({TEMPORARY})", f"mv {TEMPORARY}, {result}"
        last = instruction("BAR", "x0", WARPS)
        return Piece(opcode, (*peer, *self._after_all_loads(store), *wait, *load, last), plainer=(Piece(opcode, wait),))

    def _shuffle(self, opcode: str) -> list[Piece]:
        is_avoided = Known.SHUFFLE_IDLE_LANE in self.avoided
        if is_avoided and self.depth:
            return []
        # Its three fields are a lane or a distance, a limit and a mask. They stay below 4, the least SIMD width.
        fields = [self.random.randrange(4), self.random.choice([0, 1, 2, 3, 3, 3]), self.random.choice([0, 0, 2, 3])]
        control = Values(SECOND_TEMPORARY, (fields[0] | fields[1] << 6 | fields[2] << 12,))
        source = self.pick.source("x")
        result = self.pick.result("x")
        return [Piece(opcode, (control, instruction(opcode, result, source, SECOND_TEMPORARY)), result, is_avoided)]

    def _gather(self, opcode: str) -> list[Piece]:
        is_avoided = Known.GATHER_IDLE_LANE in self.avoided
        if is_avoided and self.depth:
            return []
        sources = [self.pick.source("x") for _ in range(3)]
        gather = instruction(opcode, self.random.randrange(4), self.pick.result("x"), *sources)
        return [Piece(opcode, (gather,), needs_all_threads=is_avoided)]  # its result keeps one lane in four


def _with_barriers_in_order(operations: list[Operation]) -> list[Operation]:
    """The same list, but the barriers trade places so that the two whose pieces have a BAR.WAIT come first."""
    by_name = {operation.name: operation for operation in operations}
    order = "BAR.ARRIVE", "BAR.WAIT", "BAR"
    barriers = (by_name[name] for name in order)
    return [next(barriers) if operation.name in order else operation for operation in operations]


def _operand_of_access(opcode: str) -> tuple[str, int]:
    """The kind of register that a load or store takes, and its size in bytes."""
    size = _BYTES[opcode.removeprefix("F")[1]]
    if opcode.startswith("F"):
        return "d" if size == 8 else "s", size
    return "x", size
