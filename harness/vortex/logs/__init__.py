"""Reads the logs of Vortex's two simulators, in the dialects of 2.2, late 2.x and 3.0."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from harness.core.files import short_path
from harness.report.table import Row
from harness.traces.record import BadTrace, Kind, Reader, Record
from harness.vortex.logs import rtlsim, simx
from harness.vortex.logs.instruction import Instruction
from harness.vortex.logs.lines import Lines
from harness.vortex.logs.summary import Summary, summarise
from harness.vortex.logs.table import INSTRUCTION_COLUMNS, by_warp, row_of

LOG_NAME = "run.log"

_SIGNS = re.compile(
    rb"^(?:CONFIGS: num_threads=|\[VXDRV\] |PERF: instrs=|DEBUG Fetch: )|\d: cluster\d+-socket\d+-", re.M
)
_HEADER = re.compile(r"CONFIGS: (num_threads=.*)")
_SIMX_INSTRUCTION = re.compile(r"DEBUG Instr(?:(?P<oldest> 0x\w+:)|: .*(?P<middle>, cid=).* \(#\d+\)|: .* \(#\d+\))")
_RTLSIM_GENERATIONS = {"decode:": "2.2", "decode decode:": "3.0"}
_MOST_WITHOUT_VALUES = 1000


class Dialect(NamedTuple):
    driver: str = ""  # empty for a log with no instructions
    generation: str = ""
    shape: dict[str, int] = {}  # the header's num_threads, num_warps and so on


class VortexLog(Reader):
    kinds = frozenset({Kind.INSTRUCTION})
    file_names = re.escape(LOG_NAME)
    recognition_order = 1
    shares_console = True
    own_verifier = "harness.vortex.log_commands:verify_log"

    @staticmethod
    def recognises(head: bytes) -> bool:
        return bool(_SIGNS.search(head))

    @property
    def format(self) -> str:  # type: ignore[override]
        return f"vortex-{self.dialect.driver}"

    @functools.cached_property
    def dialect(self) -> Dialect:
        shape: dict[str, int] = {}
        for _, line in Lines(self.path):
            if header := _HEADER.search(line):
                shape = {name: int(value) for name, value in re.findall(r"(\w+)=([1-9]\d{0,8})\b", header[1])}
            elif found := _SIMX_INSTRUCTION.match(line):
                return Dialect("simx", "2.2" if found["oldest"] else "2.x" if found["middle"] else "3.0", shape)
            elif (stage := rtlsim.STAGE.search(line)) and stage["decode"]:
                return Dialect("rtlsim", _RTLSIM_GENERATIONS.get(stage["decode"], "2.x"), shape)
        return Dialect(shape=shape)

    @functools.cached_property
    def summary(self) -> Summary:
        return summarise(self.path)

    def instructions(self) -> Iterator[Instruction]:
        """In the order that they began, with those that never committed. Raises BadTrace."""
        driver, _, shape = self.dialect
        if driver == "rtlsim" and not {"num_cores", "socket_size"} <= shape.keys():
            raise BadTrace(f"{short_path(self.path)} lacks its 'CONFIGS:' line, so its cores cannot be numbered")
        is_empty = True
        lines = Lines(self.path, rtlsim.DULL if driver == "rtlsim" else simx.DULL)
        for instruction in rtlsim.read(lines, shape) if driver == "rtlsim" else simx.read(lines) if driver else ():
            is_empty = False
            yield instruction
        if is_empty:
            raise BadTrace(
                f"{short_path(self.path)} holds no instructions: no kernel ran, or the simulator was not built to "
                "trace; use --debug=3 (instructions need level 1, and simx's values level 2)"
            )

    def valued_instructions(self) -> Iterator[Instruction]:
        """For comparisons, which a log without register values would let pass on too little."""
        instructions = self.instructions()
        head = list(itertools.islice(instructions, _MOST_WITHOUT_VALUES))
        if any(first.is_committed for first in head) and not any(first.destination for first in head):
            raise BadTrace(f"{short_path(self.path)} holds no register values; use --debug=3 (simx needs level 2)")
        return itertools.chain(head, instructions)

    def own_table(self) -> tuple[Sequence[str], Iterable[Row]]:
        instructions = by_warp(self.instructions())
        rows = ((*row_of(one), one.launch, int(one.is_committed), one.line) for one in instructions)
        return (*INSTRUCTION_COLUMNS, "launch", "committed", "line"), rows

    def _records(self) -> Iterator[Record]:
        for instruction in self.instructions():
            thread = f"{instruction.core}:{instruction.warp}"
            yield Record(
                Kind.INSTRUCTION, instruction.opcode, instruction.line, thread, arguments=instruction.pc, is_timed=False
            )
