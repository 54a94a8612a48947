# Faulty on purpose: loads a word that straddles two.
update:
  lw    a0, 2(a3)
  ret
