/* What the driver stand-in and the GPU behind it call in each other. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(hidden)

struct memory_fault {
  uint32_t not_present, read_only, no_execute, imprecise;
  uint64_t address;
  uint32_t gpu_id, error_type;
};

/* The clock of all timestamps. */
uint64_t driver_clock_ns(void);
/* Wakes whatever waits for the event, as an interrupt does. */
void driver_set_event(uint32_t id);
/* Tells the runtime, which prints the fault and aborts. */
void driver_report_fault(struct memory_fault fault);

/* Answers a request on the open file `kfd` that is about a GPU. Returns an errno value, or 0. */
int gpu_answer(int kfd, uint32_t request, void *data);
bool gpu_has_render_node(const char *path);
int gpu_open_render_node(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
