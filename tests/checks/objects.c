/* Makes and releases HSA's objects, with one mistake for each word that it may be given. */
#include <hsa/hsa.h>
#include <stdint.h>
#include <string.h>

static hsa_status_t take_gpu(hsa_agent_t agent, void *gpu) {
  hsa_device_type_t type;
  hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type);
  if (type != HSA_DEVICE_TYPE_GPU) return HSA_STATUS_SUCCESS;
  *(hsa_agent_t *)gpu = agent;
  return HSA_STATUS_INFO_BREAK;
}

int main(int count, char **words) {
  (void)count;
  hsa_agent_t gpu;
  hsa_queue_t *queue;
  hsa_signal_t signal;
  hsa_init();
  hsa_iterate_agents(take_gpu, &gpu);
  hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_SINGLE, NULL, NULL, UINT32_MAX, UINT32_MAX, &queue);
  hsa_queue_load_read_index_relaxed(queue);
  for (int round = 0; round < 2; ++round) { /* the second signal gets the first one's handle */
    hsa_signal_create(5, 0, NULL, &signal);
    hsa_signal_load_relaxed(signal);
    if (round == 1 || strcmp(words[1], "signal-leak") != 0) hsa_signal_destroy(signal);
  }
  if (strcmp(words[1], "queue-leak") != 0) hsa_queue_destroy(queue);
  return hsa_shut_down();
}
