# Faulty on purpose: warp 0 returns without coming to the barrier.
update:
  csrr  t0, WARP
  beqz  t0, leave
  csrr  t0, NUM_WARPS
  barrier zero, t0
leave:
  ret
