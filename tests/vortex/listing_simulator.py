"""Stands in for a standalone simulator: prints its log lines for each instruction in the kernel's source, in order.

It computes nothing. Its first argument is the driver. The others name the instructions that it gets wrong, or as
`crash:OPCODE` one that it dies at.
"""

import os
import subprocess
import sys
from pathlib import Path


def print_as_simx(number, pc, opcode, result):
    position = f"cid=0, wid=0, tmask=1111, PC={pc:#x} (#{number})"
    print(f"DEBUG Fetch: code=0x0, {position}")
    print(f"DEBUG Instr: {opcode} x1, {position}")
    print(f"DEBUG Dest Reg: x1={{0x0, 0x0, {result:#x}, 0x0}}")


def print_as_rtlsim(number, pc, opcode, result):
    unit, position = "1: cluster0-socket0-core0", f"wid=0, PC={pc:#x}, ex=ALU"
    print(f"{unit}-decode: {position}, op={opcode}, tmask=1111, wb=1, rd=1, rs1=0, rs2=0, rs3=0 (#{number})")
    data = f"data={{0x0, {result:#x}, 0x0, 0x0}}"
    print(f"{unit}-commit: {position}, tmask=1111, wb=1, rd=1, sop=1, eop=1, {data} (#{number})")


driver, *faults = sys.argv[1:]
print_instruction = {"simx": print_as_simx, "rtlsim": print_as_rtlsim}[driver]
print("CONFIGS: num_threads=4, num_warps=4, num_cores=1, num_clusters=1, socket_size=1")
if driver == "rtlsim":
    print("0: [sim] run()")
first_line = subprocess.check_output(["riscv64-unknown-elf-addr2line", "-e", "kernel.elf", "0x80000000"], text=True)
code = Path(first_line.rpartition(":")[0]).read_text().partition("\n.data")[0]
for number, line in enumerate(line for line in code.splitlines() if line.startswith("  ")):
    opcode = line.split()[-1 if ".insn" in line else 0].upper()
    print_instruction(number, 0x80000000 + 4 * number, opcode, int(opcode in faults))
    if f"crash:{opcode}" in faults:
        sys.stdout.flush()
        os.abort()
