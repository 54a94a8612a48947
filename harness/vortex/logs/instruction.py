"""One instruction of one warp, as either simulator tells it."""

from collections import deque

import msgspec

IDLE = "-"  # the value of a lane that the thread mask leaves out

Home = tuple[int, int, int]  # launch, core and warp

_LAG = 64  # simx 3.0 prints a result just after its commit
_MOST_IN_FLIGHT = 20_000


class Instruction(msgspec.Struct, gc=False):
    """A register and its values are text in simx's form, such as `x5={0x4, -}`, with lane 0 first."""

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
    def home(self) -> Home:
        return self.launch, self.core, self.warp

    @property
    def place(self) -> str:
        return f"launch {self.launch}, core {self.core}, warp {self.warp}"

    def __str__(self) -> str:
        values = " <- ".join(filter(None, [self.destination, ", ".join(self.sources)]))
        return f"{self.pc} {self.opcode} tmask={self.mask} {values}".rstrip()


def register(value: str) -> str:
    return value[: value.index("=")]


def lanes(value: str) -> list[str]:
    return value[value.index("{") + 1 : -1].split(", ")


def as_value(name: str, lane_values: list[str]) -> str:
    return f"{name}={{{', '.join(lane_values)}}}"


class Window:
    """Holds instructions while their lines are still coming, and releases them in the order that they began."""

    def __init__(self) -> None:
        self.by_uuid: dict[int, Instruction] = {}
        self.launch = 0
        self._queue: deque[Instruction] = deque()
        self._is_new_launch = True

    def add(self, instruction: Instruction) -> list[Instruction]:
        if self._is_new_launch:
            self.launch, self._is_new_launch = self.launch + 1, False
        instruction.launch = self.launch
        self.by_uuid[instruction.uuid] = instruction
        queue, released = self._queue, []
        queue.append(instruction)
        while len(queue) > (_LAG if queue[0].is_committed else _MOST_IN_FLIGHT):
            released.append(queue.popleft())
            self.by_uuid.pop(released[-1].uuid, None)
        return released

    def end_launch(self) -> list[Instruction]:
        released = list(self._queue)
        self._queue.clear()
        self.by_uuid.clear()
        self._is_new_launch = True
        return released


def is_micro_op(uuid: int) -> bool:
    """The steps of a tensor instruction count in the top bits of its uuid's lower half."""
    return bool(uuid & 0xFF00_0000)
