# The conversion should round up. simx ignores its rounding mode.
_start:
  lui x27, 0x100
  fld f31, 0(x27)  # 0x3fc0ad168c3bfbdd
  fcvt.s.d f8, f31, rup
  .insn r CUSTOM_0, 0, 0, x0, x0, x0  # TMC
.data  # at 0x100000
  .8byte 0x3fc0ad168c3bfbdd
