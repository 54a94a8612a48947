# The length of a vector, divided by one of its sides. Each step is rounded exactly, so the host can check the bits.
update:
  word srli a0, a0, 20
  word srli a1, a1, 20
  addi      a1, a1, 1
  fcvt.s.w  f0, a0
  fcvt.s.w  f1, a1
  fmul.s    f2, f0, f0
  fmadd.s   f2, f1, f1, f2
  fsqrt.s   f2, f2
  fdiv.s    f2, f2, f1
  fadd.s    f2, f2, f0
  fmv.x.w   a0, f2
  ret
