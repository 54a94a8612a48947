# simx ends all warps here, and the RTL goes on with the next instruction.
_start:
  li x7, 0
  ebreak
  .insn r CUSTOM_0, 0, 0, x0, x0, x0  # TMC
