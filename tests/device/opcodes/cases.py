"""A case is a piece of assembly, with each lane's registers before it and after it.

The assembler encodes it, so the tests share no opcode numbers with the simulator. It finds these registers:

    v[0:3] a    v[4:7] b    v[8:11] c    v[12:15] d    v16 flag    v17 enabled
    v[20:21], v[22:23], v[24:25]    flat addresses of the lane's own 16 bytes of global, LDS and private memory
    v26 to v31, s40 to s67          free
"""

import inspect
import itertools
import operator
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from tests.device.support import APPS, hipcc, simulate

WAVE, WORKGROUP = 64, 128
LANE_BYTES, SNIPPET_BYTES = 80, 256
MOST_COMBINATIONS = 512
FILLER = 0x5A5B5C5D_6A6B6C6D_7A7B7C7D_8A8B8C8D


class Lane(NamedTuple):
    a: int = FILLER
    b: int = FILLER
    c: int = FILLER
    d: int = FILLER
    flag: int = 0
    enabled: int = 1

    def pack(self, snippet):
        whole = self.a | self.b << 128 | self.c << 256 | self.d << 384 | self.flag << 512 | self.enabled << 544
        return (whole | snippet << 576).to_bytes(LANE_BYTES, "little")

    @classmethod
    def unpack(cls, data):
        bounds = (0, 16, 32, 48, 64, 68, 72)
        return cls(*[int.from_bytes(data[start:end], "little") for start, end in itertools.pairwise(bounds)])

    def __repr__(self):
        return " ".join(f"{name}={value:#x}" for name, value in self._asdict().items() if value != FILLER)


@dataclass
class Case:
    instructions: str  # those under test, separated by semicolons
    before: list[Lane]
    expect: Callable[[list[Lane]], list[Lane]]  # from the lanes of one workgroup
    around: str = "{}"  # the assembly that sets them up and collects their results
    same_result: Callable[[int, int], bool] = operator.eq  # compares two values of d

    def __post_init__(self):
        self.before = self.before + self.before[-1:] * (-len(self.before) % WORKGROUP)

    @property
    def opcodes(self):
        return {instruction.split()[0] for instruction in self.instructions.split(";")}

    def expected(self):
        return [
            lane
            for start in range(0, len(self.before), WORKGROUP)
            for lane in self.expect(self.before[start : start + WORKGROUP])
        ]


def each_lane(model):
    return lambda lanes: [model(lane) for lane in lanes]


def parameters(model):
    """The names of those without a default, which are its operands."""
    return [name for name, given in inspect.signature(model).parameters.items() if given.default is given.empty]


def combinations(*edges):
    """All of them, or a seeded sample if there are many."""
    everything = list(itertools.product(*edges))
    if len(everything) <= MOST_COMBINATIONS:
        return everything
    return random.Random(1).sample(everything, MOST_COMBINATIONS)


def with_some_disabled(lanes):
    """Adds a wave in which every third lane is disabled."""
    sample = random.Random(2).choices(lanes, k=WAVE)
    return [lane._replace(enabled=int(index % 3 != 0)) for index, lane in enumerate(sample)] + lanes


# While the instructions run, VCC holds the flags and EXEC the enabled lanes.
UNDER_EXEC = """
    v_cmp_ne_u32 vcc, 0, v16; v_cmp_ne_u32 s[40:41], 0, v17; s_mov_b64 exec, s[40:41]
    {}
    s_mov_b64 s[40:41], exec; s_mov_b64 exec, -1; v_cndmask_b32 v16, 0, 1, vcc; v_cndmask_b32 v17, 0, 1, s[40:41]
"""


def assembly(cases):
    """Calls the snippet that v18 names."""
    lines = [
        "v_readfirstlane_b32 s38, v18",
        f"s_mul_i32 s38, s38, {SNIPPET_BYTES}",
        "s_getpc_b64 s[36:37]",
        ".Lhere: s_add_u32 s38, s38, .Lsnippets - .Lhere",
        "s_add_u32 s36, s36, s38",
        "s_addc_u32 s37, s37, 0",
        "s_swappc_b64 s[36:37], s[36:37]",
        ".subsection 1",
        ".Lsnippets:",
    ]
    for number, case in enumerate(cases):
        lines.append(f".org .Lsnippets + {number * SNIPPET_BYTES}")
        lines += case.around.format(case.instructions).split(";")
        lines.append("s_setpc_b64 s[36:37]")
    return "\n".join([*lines, ".subsection 0", ""])


def build(cases, folder):
    """The command that runs the cases, and rewrites the file that is its last word."""
    (folder / "snippets.s").write_text(assembly(cases))
    lanes = (lane.pack(number) for number, case in enumerate(cases) for lane in case.before)
    (folder / "lanes").write_bytes(b"".join(lanes))
    return hipcc(APPS / "snippets.hip", folder / "snippets", "-O2", f"-I{folder}"), folder / "lanes"


def run(cases, folder):
    """The lanes of each case afterwards."""
    program, lanes_file = build(cases, folder)
    done = simulate(program, lanes_file)
    assert (done.code, done.stderr) == (0, ""), done
    with lanes_file.open("rb") as file:
        return [[Lane.unpack(file.read(LANE_BYTES)) for _ in case.before] for case in cases]
