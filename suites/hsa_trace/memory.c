/* Fills, locks and queries memory. */
#include "sample.h"

#include <string.h>

enum { WORDS = 1 << 14, BYTES = WORDS * sizeof(uint32_t) };
enum { FILLING = 0x5a5a5a5a }; /* on the host, the runtime fills with the lowest byte alone */

int main(void) {
  const struct host host = start();

  uint32_t *words = allocate(host, BYTES);
  words[WORDS - 1] = 0;
  OK(hsa_amd_memory_fill(words, FILLING, WORDS - 1));
  for (size_t i = 0; i < WORDS - 1; i++) REQUIRE(words[i] == FILLING);
  REQUIRE(words[WORDS - 1] == 0);

  hsa_amd_pointer_info_t info = {.size = sizeof info};
  OK(hsa_amd_pointer_info(words + 100, &info, NULL, NULL, NULL));
  REQUIRE(info.type != HSA_EXT_POINTER_TYPE_UNKNOWN); /* without a GPU, releases disagree on which type it is */
  REQUIRE(info.hostBaseAddress == words && info.sizeInBytes >= BYTES);

  void *ordinary = malloc(BYTES), *locked = NULL;
  OK(hsa_amd_memory_lock(ordinary, BYTES, NULL, 0, &locked));
  REQUIRE(locked != NULL);
  OK(hsa_memory_copy(ordinary, words, BYTES));
  REQUIRE(memcmp(ordinary, words, BYTES) == 0);
  OK(hsa_amd_memory_unlock(ordinary));
  free(ordinary);

  OK(hsa_amd_memory_pool_free(words));
  finish();
  puts("memory verified");
}
