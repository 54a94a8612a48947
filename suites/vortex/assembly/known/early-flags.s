# The conversion raises a flag. In simx, the read of the flags does not wait for it.
.equ NUM_WARPS, 0xfc1
_start:
  csrr x27, NUM_WARPS
  auipc x28, 0
  addi x28, x28, 12
  .insn r CUSTOM_0, 1, 0, x0, x27, x28  # WSPAWN
  lui x27, 0x100
  flw f26, 0(x27)  # 0xff800001
  fcvt.w.s x6, f26, rtz
  csrr x14, fflags
  .insn r CUSTOM_0, 0, 0, x0, x0, x0  # TMC
.data  # at 0x100000
  .4byte 0xff800001
