/* Signal arithmetic, and a chain of two copies that a signal holds back. */
#include "sample.h"

#include <string.h>
#include <unistd.h>

enum { BYTES = 1 << 16 };

static void check_arithmetic(void) {
  const hsa_signal_t signal = new_signal(5);
  hsa_signal_add_screlease(signal, 7);
  hsa_signal_subtract_screlease(signal, 2);
  REQUIRE(hsa_signal_exchange_scacq_screl(signal, 3) == 10);
  REQUIRE(hsa_signal_cas_scacq_screl(signal, 3, 42) == 3);
  REQUIRE(hsa_signal_load_scacquire(signal) == 42);
  OK(hsa_signal_destroy(signal));
}

static void check_dependencies(struct host host) {
  char *first = allocate(host, BYTES), *second = allocate(host, BYTES), *third = allocate(host, BYTES);
  const hsa_signal_t gate = new_signal(1), halfway = new_signal(1), done = new_signal(1);
  memset(first, 'x', BYTES);
  OK(hsa_amd_memory_async_copy(third, host.cpu, second, host.cpu, BYTES, 1, &halfway, done));
  OK(hsa_amd_memory_async_copy(second, host.cpu, first, host.cpu, BYTES, 1, &gate, halfway));

  /* A copy that did not wait would carry the old bytes. */
  usleep(10000);
  REQUIRE(hsa_signal_load_scacquire(done) == 1);
  memset(first, 'y', BYTES);
  hsa_signal_store_screlease(gate, 0);
  wait_for_zero(done);
  REQUIRE(memcmp(first, third, BYTES) == 0);

  OK(hsa_signal_destroy(done));
  OK(hsa_signal_destroy(halfway));
  OK(hsa_signal_destroy(gate));
  OK(hsa_amd_memory_pool_free(third));
  OK(hsa_amd_memory_pool_free(second));
  OK(hsa_amd_memory_pool_free(first));
}

int main(void) {
  const struct host host = start();
  check_arithmetic();
  check_dependencies(host);
  finish();
  puts("signals verified");
}
