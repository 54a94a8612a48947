# The late warps should hold up warp 0, which then arrives in the next phase. But simx compares its count of phases,
# which is 2, with the one bit that BAR.ARRIVE gave, and lets warp 0 go on.
.equ WARP, 0xcc1
.equ NUM_WARPS, 0xfc1
_start:
  csrr x27, NUM_WARPS
  auipc x28, 0
  addi x28, x28, 12
  .insn r CUSTOM_0, 1, 0, x0, x27, x28  # WSPAWN
  csrr x29, NUM_WARPS
  .insn r CUSTOM_0, 4, 0, x0, x0, x29  # BAR
  .insn r CUSTOM_0, 4, 0, x0, x0, x29  # BAR
  csrr x1, WARP
1:
  addi x1, x1, -1
  bgez x1, 1b
  .insn r CUSTOM_0, 6, 0, x22, x0, x29  # BAR.ARRIVE
  .insn r CUSTOM_0, 6, 0, x0, x0, x22  # BAR.WAIT
  .insn r CUSTOM_0, 6, 0, x22, x0, x29  # BAR.ARRIVE
  .insn r CUSTOM_0, 0, 0, x0, x0, x0  # TMC
