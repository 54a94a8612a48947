# simx takes an SRAI by 32 or more for an SRLI.
_start:
  li x2, 0
  srai x6, x2, 39
  .insn r CUSTOM_0, 0, 0, x0, x0, x0  # TMC
