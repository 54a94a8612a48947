"""Reads the logs of Vortex's two simulators, in the dialects of 2.2, late 2.x and 3.0."""

import contextlib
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
from harness.vortex.logs.scanned import Doubt, LogScanner, Table, library_for
from harness.vortex.logs.summary import Summary, summarise
from harness.vortex.logs.table import INSTRUCTION_COLUMNS, by_warp, row_of

LOG_NAME = "run.log"

# Each starts with plain text, which is found much faster.
_SIGNATURES = (
    re.compile(rb"\n(?:CONFIGS: num_threads=|\[VXDRV\] |PERF: instrs=|DEBUG Fetch: )"),
    re.compile(rb": cluster(?<=\d: cluster)\d+-socket\d+-"),
)
_HEADER = re.compile(r"CONFIGS: (num_threads=.*)")
_SIMX_INSTRUCTION = re.compile(r"DEBUG Instr(?:(?P<code> 0x\w+:)|: .*(?P<core>, cid=).* \(#\d+\)|: .* \(#\d+\))")
_RTLSIM_GENERATIONS = {"decode:": "2.2", "decode decode:": "3.0"}
_MOST_WITHOUT_VALUES = 1000


class Dialect(NamedTuple):
    """Which simulator, of which generation and shape, wrote a log."""

    driver: str = ""  # empty for a log with no instructions
    generation: str = ""
    shape: dict[str, int] = {}  # the header's num_threads, num_warps and so on


class VortexLog(Reader):
    """A log of either simulator. Its dialect is recognised from its first instruction."""

    kinds = frozenset({Kind.INSTRUCTION})
    file_names = re.escape(LOG_NAME)
    recognition_order = 1
    shares_console = True
    own_verifier = "harness.vortex.log_commands:verify_log"

    @staticmethod
    def recognises(head: bytes) -> bool:
        return any(signature.search(b"\n" + head) for signature in _SIGNATURES)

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
                return Dialect("simx", _simx_generation(found), shape)
            elif (stage := rtlsim.STAGE.search(line)) and stage["decode"]:
                return Dialect("rtlsim", _RTLSIM_GENERATIONS.get(stage["decode"], "2.x"), shape)
        return Dialect(shape=shape)

    @functools.cached_property
    def summary(self) -> Summary:
        return summarise(self.path)

    def instructions(self) -> Iterator[Instruction]:
        """Yields the instructions in the order that they began, committed or not. Raises BadTrace if there is none."""
        is_empty = True
        for instruction in self._read():
            is_empty = False
            yield instruction
        if is_empty:
            raise BadTrace(
                f"{short_path(self.path)} holds no instructions: no kernel ran, or the simulator was not built to "
                "trace; use --debug=3 (instructions need level 1, and simx's values level 2)"
            )

    def _read(self) -> Iterator[Instruction]:
        done = 0
        if scanner := self.scanner(Table.NONE):
            with contextlib.suppress(Doubt):
                for instructions, _ in scanner.batches(self.path):
                    yield from instructions
                    done += len(instructions)
                return
        yield from itertools.islice(self._read_in_python(), done, None)

    def _read_in_python(self) -> Iterable[Instruction]:
        if self.dialect.driver == "simx":
            return simx.read(Lines(self.path))
        if self.dialect.driver == "rtlsim":
            return rtlsim.read(Lines(self.path), self._shape())
        return ()

    def scanner(self, table: Table) -> LogScanner | None:
        """A native scanner for this log, if it is large and one can be had."""
        if self.dialect.driver and (library := library_for(self.path)):
            return LogScanner(library, self.dialect.driver, self._shape(), table)
        return None

    def _shape(self) -> dict[str, int]:
        """The log's header. Raises BadTrace if it is needed and missing."""
        driver, _, shape = self.dialect
        if driver == "rtlsim" and ("num_cores" not in shape or "socket_size" not in shape):
            raise BadTrace(f"{short_path(self.path)} lacks its 'CONFIGS:' line, so its cores cannot be numbered")
        return shape

    def instructions_with_values(self) -> Iterator[Instruction]:
        """The same as `instructions`, but also raises BadTrace if the log has no register values to compare."""
        instructions = self.instructions()
        head = list(itertools.islice(instructions, _MOST_WITHOUT_VALUES))
        has_commits = any(instruction.is_committed for instruction in head)
        has_values = any(instruction.destination or instruction.sources for instruction in head)
        if has_commits and not has_values:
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


def _simx_generation(instruction: re.Match[str]) -> str:
    """Tells the generation from an instruction's line: 2.2 prints its code, late 2.x its core, and 3.0 neither."""
    if instruction["code"]:
        return "2.2"
    if instruction["core"]:
        return "2.x"
    return "3.0"
