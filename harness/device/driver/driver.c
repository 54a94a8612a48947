/* A preloaded stand-in for the amdkfd kernel driver, on which the real HSA runtime starts with one CPU agent.
 * It redirects the driver's topology tree to $GPU_HARNESS_TOPOLOGY, and answers the requests on /dev/kfd.
 * It is linked with no_gpu.c, or with the simulated GPU. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE /* its inline wrappers would clash with the functions defined here */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "driver.h"

#define LIBC(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

/* The kernel's ABI, spelt out because <linux/kfd_ioctl.h> needs DRM headers that are often not installed.
 * Requests go by number alone, since their size bits differ between releases. */
enum request {
  GET_VERSION = 0x01,
  GET_CLOCK_COUNTERS = 0x05,
  CREATE_EVENT = 0x08,
  DESTROY_EVENT = 0x09,
  SET_EVENT = 0x0a,
  RESET_EVENT = 0x0b,
  WAIT_EVENTS = 0x0c,
  SET_XNACK_MODE = 0x21,
};
struct version { uint32_t major, minor; };
struct clock_counters { uint64_t gpu, cpu, system, frequency; };
struct new_event { uint64_t page_offset; uint32_t trigger, type, auto_reset, node, id, slot; };
struct awaited_event { struct memory_fault fault; uint64_t extension; uint32_t id, padding; };
struct wait { struct awaited_event *events; uint32_t count, for_all, timeout_ms, timed_out; };

enum { EVENT_SLOTS = 4096, EVENT_PAGE_OFFSET = 65536, MEMORY_FAULT_EVENT = 8, NS_PER_SECOND = 1000000000 };
enum { LONGEST_WAIT_MS = 20 };

static int device = -1;
static struct event { bool in_use, is_set, auto_reset, is_for_faults; } events[EVENT_SLOTS];
static struct memory_fault last_fault;
static pthread_mutex_t events_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t event_was_set = PTHREAD_COND_INITIALIZER;

static struct event *event(uint32_t id) { return &events[id % EVENT_SLOTS]; }

static uint64_t now_ns(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * (uint64_t)NS_PER_SECOND + time.tv_nsec;
}

uint64_t driver_clock_ns(void) { return now_ns(CLOCK_BOOTTIME); }

static int create_event(struct new_event *request) {
  for (uint32_t id = 1; id < EVENT_SLOTS; id++) {
    if (events[id].in_use) continue;
    events[id] = (struct event){
        .in_use = true, .auto_reset = request->auto_reset, .is_for_faults = request->type == MEMORY_FAULT_EVENT};
    request->id = request->slot = request->trigger = id;
    request->page_offset = EVENT_PAGE_OFFSET;
    return 0;
  }
  return ENOMEM;
}

static bool wait_is_over(const struct wait *request) {
  uint32_t set = 0;
  for (uint32_t i = 0; i < request->count; i++) set += event(request->events[i].id)->is_set;
  return request->for_all ? set == request->count : set > 0;
}

/* The runtime gives all queues one event, so one thread can take a wake-up that was meant for another.
 * It looks at its signals again after each timeout, so short waits keep the other thread from hanging. */
static void wait_for_events(struct wait *request) {
  const uint64_t timeout_ms = request->timeout_ms < LONGEST_WAIT_MS ? request->timeout_ms : LONGEST_WAIT_MS;
  const uint64_t end = now_ns(CLOCK_REALTIME) + timeout_ms * UINT64_C(1000000);
  const struct timespec deadline = {end / NS_PER_SECOND, end % NS_PER_SECOND};
  bool late = false;
  while (!wait_is_over(request) && !late) late = pthread_cond_timedwait(&event_was_set, &events_lock, &deadline);
  request->timed_out = !wait_is_over(request);
  for (uint32_t i = 0; i < request->count && !request->timed_out; i++) {
    struct event *awaited = event(request->events[i].id);
    if (awaited->is_set && awaited->is_for_faults) request->events[i].fault = last_fault;
    if (awaited->auto_reset) awaited->is_set = false;
  }
}

/* Returns an errno value, or 0. */
static int answer(enum request request, void *data) {
  const uint64_t now = driver_clock_ns();
  switch (request) {
  case GET_VERSION: /* later versions promise event ages */
    *(struct version *)data = (struct version){1, 11};
    return 0;
  case GET_CLOCK_COUNTERS:
    *(struct clock_counters *)data = (struct clock_counters){now, now, now, NS_PER_SECOND};
    return 0;
  case CREATE_EVENT:
    return create_event(data);
  case DESTROY_EVENT:
    event(*(uint32_t *)data)->in_use = false;
    return 0;
  case SET_EVENT:
    event(*(uint32_t *)data)->is_set = true;
    return pthread_cond_broadcast(&event_was_set);
  case RESET_EVENT:
    event(*(uint32_t *)data)->is_set = false;
    return 0;
  case WAIT_EVENTS:
    wait_for_events(data);
    return 0;
  case SET_XNACK_MODE:
    *(int32_t *)data = 0;
    return 0;
  }
  return ENOTTY;
}

static int answer_with_lock(enum request request, void *data) {
  pthread_mutex_lock(&events_lock);
  const int error = answer(request, data);
  pthread_mutex_unlock(&events_lock);
  return error;
}

void driver_set_event(uint32_t id) { answer_with_lock(SET_EVENT, &id); }

void driver_report_fault(struct memory_fault fault) {
  pthread_mutex_lock(&events_lock);
  last_fault = fault;
  for (uint32_t id = 1; id < EVENT_SLOTS; id++)
    if (events[id].in_use && events[id].is_for_faults) events[id].is_set = true;
  pthread_cond_broadcast(&event_was_set);
  pthread_mutex_unlock(&events_lock);
}

int ioctl(int fd, unsigned long request, ...) {
  va_list rest;
  va_start(rest, request);
  void *data = va_arg(rest, void *);
  va_end(rest);
  if (fd < 0 || fd != device || _IOC_TYPE(request) != 'K') return LIBC(ioctl)(fd, request, data);

  int error = answer_with_lock(_IOC_NR(request), data);
  if (error == ENOTTY) error = gpu_answer(fd, _IOC_NR(request), data);
  if (error) errno = error;
  return error ? -1 : 0;
}

static const char *redirect(const char *path, char buffer[PATH_MAX]) {
  static const struct { const char *prefix, *in_topology; } places[] = {
      {"/sys/devices/virtual/kfd/kfd/topology", ""},
      {"/sys/class/kfd/kfd/topology", ""},
      /* rocminfo looks for the kernel module, in one of these by its release. */
      {"/sys/module/amdgpu", "/module"},
      {"/proc/modules", "/module/list"},
  };
  const char *topology = getenv("GPU_HARNESS_TOPOLOGY");
  for (size_t i = 0; path && topology && i < sizeof places / sizeof *places; i++) {
    const size_t length = strlen(places[i].prefix);
    if (strncmp(path, places[i].prefix, length) != 0) continue;
    snprintf(buffer, PATH_MAX, "%s%s%s", topology, places[i].in_topology, path + length);
    return buffer;
  }
  return path;
}

int open(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int mode = va_arg(rest, int);
  va_end(rest);
  if (gpu_has_render_node(path)) return gpu_open_render_node();
  char buffer[PATH_MAX];
  if (strcmp(path, "/dev/kfd") != 0) return LIBC(open)(redirect(path, buffer), flags, mode);

  /* A real file, so that the runtime can map its event page. */
  device = memfd_create("kfd", MFD_CLOEXEC);
  return ftruncate(device, EVENT_PAGE_OFFSET + EVENT_SLOTS * sizeof(uint64_t)) ? -1 : device;
}

FILE *fopen(const char *path, const char *mode) {
  char buffer[PATH_MAX];
  return LIBC(fopen)(redirect(path, buffer), mode);
}

DIR *opendir(const char *path) {
  char buffer[PATH_MAX];
  return LIBC(opendir)(redirect(path, buffer));
}

int stat(const char *path, struct stat *facts) {
  char buffer[PATH_MAX];
  return fstatat(AT_FDCWD, redirect(path, buffer), facts, 0);
}

/* The runtime is 64-bit only, where these are the same functions. */
int open64(const char *path, int flags, ...) __attribute__((alias("open")));
FILE *fopen64(const char *path, const char *mode) __attribute__((alias("fopen")));
int stat64(const char *path, struct stat64 *facts) { return stat(path, (struct stat *)facts); }

/* Libraries that were built for a glibc before 2.33 call this in place of stat, as conda-forge's libstdc++ does. */
int __xstat(int version, const char *path, struct stat *facts) { /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */
  (void)version;
  return stat(path, facts);
}
