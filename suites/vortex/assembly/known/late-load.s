# The first load should not see the store after it. In the RTL it does, in some threads.
_start:
  li x27, -1
  .insn r CUSTOM_0, 0, 0, x0, x27, x0  # TMC
  csrr x27, mhartid
  slli x27, x27, 4
  lui x30, 0x200
  add x30, x30, x27
  lui x15, 0x100
  lw x15, 0(x15)  # 0x8115a52e
  lw x8, 0(x30)
  sb x15, 0(x30)
  lw x7, 0(x30)
  .insn r CUSTOM_0, 0, 0, x0, x0, x0  # TMC
.data  # at 0x100000
  .4byte 0x8115a52e
