# JALR should clear the lowest bit of its target. simx fetches from the odd address, and aborts.
_start:
  auipc x27, 0
  jalr x1, 13(x27)
  nop
  .insn r CUSTOM_0, 0, 0, x0, x0, x0  # TMC
