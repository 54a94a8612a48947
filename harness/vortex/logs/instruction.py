"""One instruction of one warp, in the same form for both simulators."""

from collections import deque

import msgspec

IDLE = "-"  # the value of a lane that the thread mask leaves out

WarpKey = tuple[int, int, int]  # launch, core and warp

# How many later instructions may begin before one is released.
_HELD_IF_COMMITTED = 64  # not 0, because simx 3.0 prints a result just after its commit
_HELD_IF_UNCOMMITTED = 20_000


class Instruction(msgspec.Struct, gc=False, array_like=True):
    """One execution of an instruction.

    A source or destination is a value: text in simx's form, such as `x5={0x4, -}`, with lane 0 first.
    native/output.cpp writes the fields in this order.
    """

    core: int
    warp: int
    uuid: int
    line: int
    pc: str
    mask: str
    opcode: str
    immediate: str = ""  # a CSR's number or an address's offset
    sources: list[str] = []
    destination: str = ""
    sources_line: int = 0
    destination_line: int = 0
    is_committed: bool = False
    launch: int = 0

    @property
    def warp_key(self) -> WarpKey:
        return self.launch, self.core, self.warp

    @property
    def place(self) -> str:
        return f"launch {self.launch}, core {self.core}, warp {self.warp}"

    def __str__(self) -> str:
        values = " <- ".join(filter(None, [self.destination, ", ".join(self.sources)]))
        return f"{self.pc} {self.opcode} tmask={self.mask} {values}".rstrip()


def register(value: str) -> str:
    """The register of a value: `x5` for `x5={0x4, -}`."""
    return value[: value.index("=")]


def lanes(value: str) -> list[str]:
    """The lanes of a value: `["0x4", "-"]` for `x5={0x4, -}`."""
    return value[value.index("{") + 1 : -1].split(", ")


def as_value(name: str, lane_values: list[str]) -> str:
    """The value that has this register and these lanes."""
    return f"{name}={{{', '.join(lane_values)}}}"


class Window:
    """Holds instructions while more of their lines may follow, and releases them in the order that they began."""

    def __init__(self) -> None:
        self.by_uuid: dict[int, Instruction] = {}
        self.launch = 0
        self._queue: deque[Instruction] = deque()
        self._is_new_launch = True

    def add(self, instruction: Instruction) -> list[Instruction]:
        """Holds a new instruction and sets its launch. Returns the earlier ones that need no longer be held."""
        if self._is_new_launch:
            self.launch += 1
            self._is_new_launch = False
        instruction.launch = self.launch
        self.by_uuid[instruction.uuid] = instruction
        queue = self._queue
        queue.append(instruction)
        released = []
        while len(queue) > (_HELD_IF_COMMITTED if queue[0].is_committed else _HELD_IF_UNCOMMITTED):
            oldest = queue.popleft()
            self.by_uuid.pop(oldest.uuid, None)
            released.append(oldest)
        return released

    def end_launch(self) -> list[Instruction]:
        """Releases and returns all instructions. The next one that is added begins a new launch."""
        released = list(self._queue)
        self._queue.clear()
        self.by_uuid.clear()
        self._is_new_launch = True
        return released


def is_micro_op(uuid: int) -> bool:
    """Whether the uuid is that of one step of a tensor instruction. Bits 24 to 31 number those steps."""
    return bool(uuid & 0xFF00_0000)
