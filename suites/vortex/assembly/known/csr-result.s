# All threads should read the old flags. simx writes the CSR once for each thread, so only the first one does.
_start:
  li x27, -1
  .insn r CUSTOM_0, 0, 0, x0, x27, x0  # TMC
  csrrwi x7, fflags, 6
  .insn r CUSTOM_0, 0, 0, x0, x0, x0  # TMC
