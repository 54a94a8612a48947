# Every kind of integer arithmetic.
update:
  mul   t0, a0, a1
.if XLEN == 64
  slli  t1, a0, 32
  slli  t2, a1, 32
  mulhu t1, t1, t2
  srli  t1, t1, 32
.else
  mulhu t1, a0, a1
.endif
  xor   t0, t0, t1
  ori   t1, a1, 1
  word srli t1, t1, 20
  addi  t1, t1, 1
  word divu t2, a0, t1
  word remu t3, a0, t1
  sub   t0, t0, t2
  word sll t3, t3, a1
  or    t0, t0, t3
  srai  t1, a0, 3
  and   t1, t1, a1
  slt   t2, a0, a1
  add   t0, t0, t1
  add   a0, t0, t2
  ret
