# The trap should enter the handler. In simx it overtakes the write of mtvec, and two warps jump to address 0.
.equ NUM_WARPS, 0xfc1
_start:
  csrr x27, NUM_WARPS
  auipc x28, 0
  addi x28, x28, 12
  .insn r CUSTOM_0, 1, 0, x0, x27, x28  # WSPAWN
  li x4, 0
  li x9, 0
  rem x9, x4, x9
  auipc x27, 0
  addi x27, x27, 20
  csrw mtvec, x27
  ebreak
  j 1f
  csrr x4, mcause
  csrr x27, mepc
  addi x27, x27, 4
  csrw mepc, x27
  mret
1:
  .insn r CUSTOM_0, 0, 0, x0, x0, x0  # TMC
