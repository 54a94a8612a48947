# The threads of a warp take three paths, nested two deep.
update:
  slt   t0, a0, zero
  split t4, t0
  bnez  t0, negative
  sub   a0, a0, a1
  j     done
negative:
  slt   t1, a1, zero
  split t5, t1
  bnez  t1, both_negative
  neg   a0, a0
  j     inner_done
both_negative:
  mul   a0, a0, a1
inner_done:
  join  t5
done:
  join  t4
  ret
