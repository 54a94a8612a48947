# Faulty on purpose: counts down in twos from an odd number, and so never reaches zero.
update:
  li    t0, 5
again:
  addi  t0, t0, -2
  bnez  t0, again
  ret
