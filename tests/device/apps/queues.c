/* Destroys many queues while another lives. Each time, two of the runtime's threads wait for the same event. */
#include <hsa/hsa.h>
#include <stdio.h>

static hsa_status_t keep_last(hsa_agent_t agent, void *last) {
  *(hsa_agent_t *)last = agent;
  return HSA_STATUS_SUCCESS;
}

static hsa_status_t create(hsa_agent_t gpu, hsa_queue_t **queue) {
  return hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, NULL, NULL, UINT32_MAX, UINT32_MAX, queue);
}

int main(void) {
  hsa_agent_t gpu;
  hsa_queue_t *lasting, *brief;
  if (hsa_init() || hsa_iterate_agents(keep_last, &gpu) || create(gpu, &lasting)) return 1;
  for (int turn = 0; turn < 100; turn++)
    if (create(gpu, &brief) || hsa_queue_destroy(brief)) return 2;
  puts("all destroyed");
  return 0;
}
