# The result should be dropped. The RTL's float unit writes it back, which fails an assertion in the scoreboard.
_start:
  fmv.w.x f9, x0
  flt.s x0, f9, f9
  .insn r CUSTOM_0, 0, 0, x0, x0, x0  # TMC
