# Every kind of integer arithmetic.
update:
  mul   t0, a0, a1
  mulhu t1, a0, a1
  xor   t0, t0, t1
  ori   t1, a1, 1
  srli  t1, t1, 20
  addi  t1, t1, 1
  divu  t2, a0, t1
  remu  t3, a0, t1
  sub   t0, t0, t2
  sll   t3, t3, a1
  or    t0, t0, t3
  srai  t1, a0, 3
  and   t1, t1, a1
  slt   t2, a0, a1
  add   t0, t0, t1
  add   a0, t0, t2
  ret
