# Stores and loads of less than a word, with and without a sign.
update:
  sw    a0, (a3)
  sb    a1, 1(a3)
  lh    t0, (a3)
  sh    a1, 2(a3)
  lb    t1, 3(a3)
  lbu   t2, (a3)
  add   t0, t0, t1
  add   a0, t0, t2
  ret
