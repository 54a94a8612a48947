# WGATHER should write idle threads too. simx leaves out those below the first active one.
_start:
  li x27, 15
  .insn r CUSTOM_0, 0, 0, x0, x27, x0  # TMC
  li x27, 12
  .insn r CUSTOM_0, 0, 0, x0, x27, x0  # TMC
  .insn r4 CUSTOM_1, 0, 1, x7, x27, x27, x27  # WGATHER
  .insn r CUSTOM_0, 0, 0, x0, x0, x0  # TMC
