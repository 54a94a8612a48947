/* Asynchronous copies on one or several threads.  usage: copy --threads N */
#include "sample.h"

#include <pthread.h>
#include <string.h>

enum { BYTES = 1 << 20, COPIES_PER_THREAD = 3, MOST_THREADS = 64 };

static struct host host;

static void *copy_and_verify(void *number) {
  unsigned char *source = allocate(host, BYTES), *target = allocate(host, BYTES);
  const hsa_signal_t done = new_signal(0);
  for (size_t turn = 1; turn <= COPIES_PER_THREAD; turn++) {
    for (size_t i = 0; i < BYTES; i++) source[i] = i * turn + (size_t)number;
    hsa_signal_store_screlease(done, 1);
    OK(hsa_amd_memory_async_copy(target, host.cpu, source, host.cpu, BYTES, 0, NULL, done));
    wait_for_zero(done);
    REQUIRE(memcmp(source, target, BYTES) == 0);
  }
  OK(hsa_signal_destroy(done));
  OK(hsa_amd_memory_pool_free(target));
  OK(hsa_amd_memory_pool_free(source));
  return NULL;
}

int main(int argc, char **argv) {
  REQUIRE(argc == 3 && strcmp(argv[1], "--threads") == 0);
  const size_t count = strtoul(argv[2], NULL, 10);
  REQUIRE(count >= 1 && count <= MOST_THREADS);

  host = start();
  pthread_t threads[MOST_THREADS];
  for (size_t i = 0; i < count; i++) REQUIRE(pthread_create(&threads[i], NULL, copy_and_verify, (void *)i) == 0);
  for (size_t i = 0; i < count; i++) REQUIRE(pthread_join(threads[i], NULL) == 0);
  finish();
  printf("%zu copies verified\n", count * COPIES_PER_THREAD);
}
