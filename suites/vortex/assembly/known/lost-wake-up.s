# The last warp is a little late. In the RTL, one warp's BAR.WAIT follows another's BAR by a cycle, and is never woken.
.equ WARP, 0xcc1
.equ NUM_WARPS, 0xfc1
_start:
  csrr x27, NUM_WARPS
  auipc x28, 0
  addi x28, x28, 12
  .insn r CUSTOM_0, 1, 0, x0, x27, x28  # WSPAWN
  csrr x29, NUM_WARPS
  li x21, 0x100
  csrr x1, WARP
  addi x1, x1, -3
  bnez x1, 1f
  nop
  nop
1:
  .insn r CUSTOM_0, 6, 0, x22, x21, x29  # BAR.ARRIVE
  nop
  nop
  .insn r CUSTOM_0, 6, 0, x0, x21, x22  # BAR.WAIT
  .insn r CUSTOM_0, 4, 0, x0, x0, x29  # BAR
  .insn r CUSTOM_0, 0, 0, x0, x0, x0  # TMC
