# Faulty on purpose: it should add y to x, and leaves it out in thread 6.
update:
  xori  t0, a2, 6
  snez  t0, t0
  mul   a1, a1, t0
  add   a0, a0, a1
  ret
