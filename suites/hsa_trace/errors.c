/* Calls that the HSA specification says must fail, each with its own status. */
#include "sample.h"

int main(void) {
  const struct host host = start();
  void *memory;
  hsa_device_type_t type;
  const hsa_agent_t nobody = {0};

  RETURNS(HSA_STATUS_ERROR_INVALID_ARGUMENT, hsa_amd_memory_pool_allocate(host.pool, 0, 0, &memory));
  RETURNS(HSA_STATUS_ERROR_INVALID_ARGUMENT, hsa_signal_create(1, 0, NULL, NULL));
  RETURNS(HSA_STATUS_ERROR_INVALID_AGENT, hsa_agent_get_info(nobody, HSA_AGENT_INFO_DEVICE, &type));

  finish();
  puts("error statuses verified");
}
