# The flags should still be clear when they are read. In simx, the square root after the read overtakes it.
.equ NUM_WARPS, 0xfc1
_start:
  csrr x27, NUM_WARPS
  auipc x28, 0
  addi x28, x28, 12
  .insn r CUSTOM_0, 1, 0, x0, x27, x28  # WSPAWN
  li x27, -1
  .insn r CUSTOM_0, 0, 0, x0, x27, x0  # TMC
  csrr x27, mhartid
  slli x27, x27, 2
  lui x31, 0x100
  add x31, x31, x27
  lw x17, 0(x31)
  flw f5, 64(x31)
  lui x28, 0x100
  lw x28, 128(x28)  # 0x20c1
  .insn r CUSTOM_0, 5, 1, x11, x17, x28  # SHFL.DOWN
  lw x9, 132(x31)
  .insn r CUSTOM_0, 7, 0, x0, x0, x0  # WSYNC
  csrr x17, fflags
  fsqrt.s f3, f5, rtz
  .insn r CUSTOM_0, 0, 0, x0, x0, x0  # TMC
.data  # at 0x100000
  .4byte 0x80000000, 0x1, 0x814476e5, 0x1
  .4byte 0x0, 0x1, 0x80000000, 0x3b
  .4byte 0x1, 0x366e9078, 0x1, 0x28
  .4byte 0xa068b97c, 0x0, 0x2000000, 0x9f27e87
  .4byte 0xe38e5b11, 0x5f800001, 0x3ffda7d9, 0xff800000
  .4byte 0xff800000, 0xdeffffff, 0x7fc00000, 0x40200000
  .4byte 0xb3800000, 0xc24daa14, 0x3f34331b, 0x0
  .4byte 0x40000000, 0x7fffff, 0x80000000, 0x80800000
  .4byte 0x20c1, 0x1, 0x10000, 0x8dd76afd
  .4byte 0x7fffffff, 0x80000000, 0x1, 0x7fffffff
  .4byte 0x8000, 0x7fffffff, 0xb2cb66d1, 0xffffffff
  .4byte 0x3c483770, 0xffffffff, 0xffffffff, 0x1000
  .4byte 0xd42b3bbd
