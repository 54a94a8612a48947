# The odd threads write 16 to the flags. The RTL takes the value from thread 0, which is idle and still has -1.
.equ ACTIVE_THREADS, 0xcc4
_start:
  li x27, -1
  .insn r CUSTOM_0, 0, 0, x0, x27, x0  # TMC
  csrr x9, mhartid
  csrr x23, ACTIVE_THREADS
  .insn r CUSTOM_0, 5, 0, x0, x9, x23  # PRED
  li x27, 16
  csrrw x0, fflags, x27
  csrr x10, fflags
  .insn r CUSTOM_0, 0, 0, x0, x0, x0  # TMC
