"""Finds the function, file and line of a PC in a kernel's ELF file, and adds them to findings."""

import bisect
import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from harness.core.errors import HarnessError
from harness.core.files import short_path
from harness.core.model import Finding
from harness.core.text import printable
from harness.machine.symbols import demangled

ELF_NAME = "kernel.elf"

_PC_IN_MESSAGE = re.compile(r"\bPC[ =](0x[0-9a-f]+)")
_INSTRUCTION_IN_DETAIL = re.compile(r"\b(0x[0-9a-f]+) [A-Z][\w.]* tmask=")
_EXECUTABLE = 0x4  # a section's flag


class _Span(NamedTuple):
    """The addresses from `start` up to `end`, and what they belong to."""

    start: int
    end: int
    name: str


class SourceLines:
    """The functions and lines of an ELF file. Without debug information it has only functions. Raises HarnessError."""

    def __init__(self, path: Path) -> None:
        from elftools.elf.elffile import ELFFile  # it is slow to load, and only a red case needs it

        with path.open("rb") as file:
            try:
                elf = ELFFile(file)
                machine = elf["e_machine"]
                self._functions = sorted(_functions(elf))
                self._lines = sorted(_lines(elf))
            except Exception as error:  # damage makes the library raise all kinds
                raise HarnessError(f"{short_path(path)} is not a whole ELF file: {error}") from error
        if machine != "EM_RISCV":
            raise HarnessError(f"{short_path(path)} is not for RISC-V; name the kernel's ELF file, not the host's")

    def describe(self, pc: int) -> str:
        """Such as `update (kernel.c:12)`, or nothing for an address outside the code."""
        function, line = demangled(_name_at(self._functions, pc)), _name_at(self._lines, pc)
        return printable(f"{function} ({line})" if function and line else function or line)

    def added_to(self, finding: Finding) -> Finding:
        """The finding, with the source of each PC in its message and of each instruction in its detail."""
        message = finding.message
        for pc in dict.fromkeys(_PC_IN_MESSAGE.findall(message)):
            if source := self.describe(int(pc, 16)):
                message = _with_suffix(message, f"; {pc} is in {source}")
        detail = finding.detail.splitlines()
        for index, line in enumerate(detail):
            found = _INSTRUCTION_IN_DETAIL.search(line)
            if found and (source := self.describe(int(found[1], 16))):
                detail[index] = _with_suffix(line, f"  in {source}")
        return replace(finding, message=message, detail="\n".join(detail))


def _with_suffix(text: str, suffix: str) -> str:
    """Adds it only once, since several checks explain the same finding."""
    return text if suffix in text else text + suffix


def _name_at(spans: list[_Span], address: int) -> str:
    index = bisect.bisect_right(spans, address, key=lambda span: span.start) - 1
    if index >= 0 and address < spans[index].end:
        return spans[index].name
    return ""


def _functions(elf: Any) -> Iterator[_Span]:
    """The functions in the symbol table. In assembly, any label stands for one, and reaches to the next."""
    table = elf.get_section_by_name(".symtab")
    if not table:
        return
    sized, labels = [], []
    for symbol in table.iter_symbols():
        start, section_number = symbol["st_value"], symbol["st_shndx"]
        is_made_up = not symbol.name or symbol.name.startswith(("$", ".L"))  # by the assembler
        if is_made_up or not isinstance(section_number, int):
            continue
        section = elf.get_section(section_number)
        if not section["sh_flags"] & _EXECUTABLE:
            continue
        if symbol["st_size"]:
            sized.append(_Span(start, start + symbol["st_size"], symbol.name))
        elif start >= section["sh_addr"]:
            labels.append(_Span(start, section["sh_addr"] + section["sh_size"], symbol.name))
    sized.sort()
    yield from sized
    yield from (label for label in labels if not _name_at(sized, label.start))


def _lines(elf: Any) -> Iterator[_Span]:
    """The rows of the DWARF line tables, each named `FILE:LINE`."""
    if not elf.get_section_by_name(".debug_line"):
        return
    dwarf = elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
    for unit in dwarf.iter_CUs():
        program = dwarf.line_program_for_CU(unit)
        if not program:
            continue
        states = [entry.state for entry in program.get_entries() if entry.state]
        files = _file_names(program)
        for state, following in itertools.pairwise(states):
            if state.line and not state.end_sequence and state.address < following.address:
                yield _Span(state.address, following.address, f"{files[state.file]}:{state.line}")


def _file_names(program: Any) -> dict[int, str]:
    """The names of a line table's files, by number. Those in the compiler's working folder are relative to it."""
    first = 0 if program["version"] >= 5 else 1
    folders = dict(enumerate(map(os.fsdecode, program["include_directory"]), first)) | {0: ""}
    return {
        number: short_path(Path(folders[entry.dir_index], os.fsdecode(entry.name)))
        for number, entry in enumerate(program["file_entry"], first)
    }
