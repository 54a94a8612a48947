/* roctx for a machine that lacks it. The calls reach the built-in HIP tracer if it is loaded, and do nothing if not. */
#pragma once

#include <dlfcn.h>
#include <stdint.h>

typedef uint64_t roctx_range_id_t;

/* The process's function of that name, or null. The handle is RTLD_DEFAULT, which plain C does not declare. */
#define ROCTX_FIND(function) (__extension__(__typeof__(&function)) dlsym((void *)0, #function))

static inline void roctxMarkA(const char *text) {
  void (*traced)(const char *) = ROCTX_FIND(roctxMarkA);
  if (traced) traced(text);
}

static inline int roctxRangePushA(const char *text) {
  int (*traced)(const char *) = ROCTX_FIND(roctxRangePushA);
  return traced ? traced(text) : 0;
}

static inline int roctxRangePop(void) {
  int (*traced)(void) = ROCTX_FIND(roctxRangePop);
  return traced ? traced() : 0;
}

static inline roctx_range_id_t roctxRangeStartA(const char *text) {
  roctx_range_id_t (*traced)(const char *) = ROCTX_FIND(roctxRangeStartA);
  return traced ? traced(text) : 0;
}

static inline void roctxRangeStop(roctx_range_id_t range) {
  void (*traced)(roctx_range_id_t) = ROCTX_FIND(roctxRangeStop);
  if (traced) traced(range);
}

#undef ROCTX_FIND

#define roctxMark(text) roctxMarkA(text)
#define roctxRangePush(text) roctxRangePushA(text)
#define roctxRangeStart(text) roctxRangeStartA(text)
