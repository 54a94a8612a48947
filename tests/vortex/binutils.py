"""RISC-V binutils, for the tests that assemble kernels."""

import shutil
import subprocess

import pytest

needs_binutils = pytest.mark.skipif(not shutil.which("riscv64-unknown-elf-as"), reason="no RISC-V binutils")


def assemble(elf, words, cwd=None, xlen=32):
    """Makes the file `elf`, with its code where a kernel's is. `words` are the assembler's sources and flags."""
    assembler = ["riscv64-unknown-elf-as", f"-march=rv{xlen}imfd_zicsr", "-mno-relax"]
    subprocess.run([*assembler, *words, "-o", f"{elf}.o"], cwd=cwd, check=True)
    linker = ["riscv64-unknown-elf-ld", f"-melf{xlen}lriscv", "-Ttext=0x80000000", "-e0x80000000"]
    subprocess.run([*linker, f"{elf}.o", "-o", elf], check=True)
    return elf
