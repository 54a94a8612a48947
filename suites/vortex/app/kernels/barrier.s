# Each thread leaves y for its peer in the neighbouring warp, and reads the peer's after a barrier.
update:
  sw    a1, (a3)
  csrr  t0, NUM_WARPS
  barrier zero, t0
  csrr  t0, NUM_THREADS
  xor   t0, t0, a2
  sub   t0, t0, a2
  slli  t0, t0, 2
  add   t0, t0, a3
  lw    t0, (t0)
  add   a0, a0, t0
  ret
