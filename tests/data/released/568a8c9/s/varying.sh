# Prints a synthetic trace. Its argument is the number of polls; "alternate" takes 1 and 3 by turns.
polls=$1
if [ "$polls" = alternate ]; then
  if rmdir ~/turn 2>/dev/null; then polls=3; else mkdir ~/turn; polls=1; fi
fi
id=0
call() { id=$((id + 1)); echo "${id}0:${id}5 1:1 $1 = 0 :$id"; }

[ "$polls" = 1 ] && call "hsa_system_get_info(0, 0x10)"
call "hsa_amd_memory_pool_allocate({handle=1}, ${polls}000, 0, 0x10)"
call "hsa_signal_create(1, 0, 0, 0x10)"
for _ in $(seq "$polls"); do call "hsa_signal_load_relaxed({handle=2})"; done
if [ "$polls" = 1 ]; then call "hsa_signal_store_relaxed({handle=2}, 0)"; else call "hsa_signal_store_screlease({handle=2}, 0)"; fi
for _ in 1 2 3 4; do call "hsa_amd_memory_pool_free(0x10)"; done
[ "$polls" = 1 ] || call "hsa_system_get_info(0, 0x10)"
