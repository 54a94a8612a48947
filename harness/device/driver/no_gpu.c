/* The driver stand-in's answers when it has no GPU. */
#include <errno.h>

#include "driver.h"

enum { GET_PROCESS_APERTURES = 0x14 };
struct apertures { uint64_t list; uint32_t node_count; };

int gpu_answer(int kfd, uint32_t request, void *data) {
  (void)kfd;
  if (request != GET_PROCESS_APERTURES) return ENOTTY;
  ((struct apertures *)data)->node_count = 0;
  return 0;
}

bool gpu_has_render_node(const char *path) {
  (void)path;
  return false;
}

int gpu_open_render_node(void) {
  errno = ENOENT;
  return -1;
}
