/* What the sample apps share. They use the CPU agent alone, so they make the same calls with or without a GPU. */
#pragma once
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define RETURNS(status, call) check_status(call, status, __FILE__, __LINE__, #call)
#define OK(call) RETURNS(HSA_STATUS_SUCCESS, call)

static inline void fail(const char *file, int line, const char *what) {
  fprintf(stderr, "%s:%d: check failed: %s\n", file, line, what);
  exit(1);
}

static inline void check_status(hsa_status_t got, hsa_status_t wanted, const char *file, int line, const char *call) {
  if (got == wanted) return;
  fprintf(stderr, "%s:%d: check failed: %s returned %#x, not %#x\n", file, line, call, got, wanted);
  exit(1);
}

struct host {
  hsa_agent_t cpu;
  hsa_amd_memory_pool_t pool;
};

/* Both searches stop at the first match, because the number of agents and pools differs between machines. */
static inline hsa_status_t take_cpu(hsa_agent_t agent, void *cpu) {
  hsa_device_type_t type;
  OK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
  *(hsa_agent_t *)cpu = agent;
  return type == HSA_DEVICE_TYPE_CPU ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

static inline hsa_status_t take_fine_grained(hsa_amd_memory_pool_t pool, void *found) {
  uint32_t flags;
  OK(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags));
  *(hsa_amd_memory_pool_t *)found = pool;
  return flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

static inline struct host start(void) {
  struct host host;
  OK(hsa_init());
  RETURNS(HSA_STATUS_INFO_BREAK, hsa_iterate_agents(take_cpu, &host.cpu));
  RETURNS(HSA_STATUS_INFO_BREAK, hsa_amd_agent_iterate_memory_pools(host.cpu, take_fine_grained, &host.pool));
  return host;
}

static inline void *allocate(struct host host, size_t bytes) {
  void *memory;
  OK(hsa_amd_memory_pool_allocate(host.pool, bytes, 0, &memory));
  return memory;
}

static inline hsa_signal_t new_signal(hsa_signal_value_t value) {
  hsa_signal_t signal;
  OK(hsa_signal_create(value, 0, NULL, &signal));
  return signal;
}

static inline void wait_for_zero(hsa_signal_t signal) {
  REQUIRE(hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED) == 0);
}

static inline void post(void *semaphore) { sem_post(semaphore); }

/* roctracer's copy handler runs on the runtime's event thread, and crashes if hsa_shut_down overtakes it.
 * Once our own function has had its turn on that thread, the handler has returned. */
static inline void finish(void) {
  static sem_t drained;
  sem_init(&drained, 0, 0);
  OK(hsa_amd_async_function(post, &drained));
  while (sem_wait(&drained) != 0) continue;
  OK(hsa_shut_down());
}
