# The division should round down. In simx it overtakes the write of the rounding mode.
.equ NUM_WARPS, 0xfc1
_start:
  csrr x27, NUM_WARPS
  auipc x28, 0
  addi x28, x28, 12
  .insn r CUSTOM_0, 1, 0, x0, x27, x28  # WSPAWN
  li x4, 3
  li x1, 3
  lui x27, 0x100
  flw f25, 0(x27)  # 0x4b2220a4
  lui x27, 0x100
  flw f24, 4(x27)  # 0x800000
  div x13, x1, x4
  .insn r CUSTOM_0, 7, 0, x0, x0, x0  # WSYNC
  csrwi frm, 2
  fdiv.s f24, f25, f24, dyn
  .insn r CUSTOM_0, 0, 0, x0, x0, x0  # TMC
.data  # at 0x100000
  .4byte 0x4b2220a4, 0x800000
