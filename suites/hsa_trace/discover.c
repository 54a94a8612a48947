/* Finds the CPU agent and a memory pool, and checks what the runtime says about them. */
#include "sample.h"

#include <stdbool.h>

int main(void) {
  const struct host host = start();

  uint16_t major;
  uint64_t ticks_per_second;
  OK(hsa_system_get_info(HSA_SYSTEM_INFO_VERSION_MAJOR, &major));
  OK(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &ticks_per_second));
  REQUIRE(major == 1 && ticks_per_second > 0);

  char vendor[64] = "";
  OK(hsa_agent_get_info(host.cpu, HSA_AGENT_INFO_VENDOR_NAME, vendor));
  REQUIRE(vendor[0] != '\0');

  hsa_amd_segment_t segment;
  size_t size, granule;
  bool can_allocate;
  OK(hsa_amd_memory_pool_get_info(host.pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment));
  OK(hsa_amd_memory_pool_get_info(host.pool, HSA_AMD_MEMORY_POOL_INFO_SIZE, &size));
  OK(hsa_amd_memory_pool_get_info(host.pool, HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_GRANULE, &granule));
  OK(hsa_amd_memory_pool_get_info(host.pool, HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_ALLOWED, &can_allocate));
  REQUIRE(segment == HSA_AMD_SEGMENT_GLOBAL && can_allocate);
  REQUIRE(granule > 0 && (granule & (granule - 1)) == 0 && size >= granule);

  finish();
  puts("agent and pool verified");
}
