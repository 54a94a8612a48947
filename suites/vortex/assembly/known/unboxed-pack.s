# simx fills the upper half of a packed load's register with ones. The RTL does not, so it then reads as a NaN.
_start:
  lui x30, 0x200
  lui x27, 0x100
  flw f18, 0(x27)  # 0xffffffff00000000
  lui x27, 0x100
  flw f11, 0(x27)  # 0xffffffff00000000
  li x27, 2
  .insn r CUSTOM_0, 2, 4, f11, x30, x27  # PACKLH.F
  fmv.x.w x27, f11
  fmadd.s f17, f11, f11, f18, rup
  .insn r CUSTOM_0, 0, 0, x0, x0, x0  # TMC
.data  # at 0x100000
  .8byte 0xffffffff00000000
