/* What the sample apps share. */
#pragma once
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#define REQUIRE(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
#define OK(call) REQUIRE((call) == hipSuccess)

inline void fail(const char *file, int line, const char *what) {
  std::fprintf(stderr, "%s:%d: check failed: %s\n", file, line, what);
  std::exit(1);
}

/* Some releases crash in hipMalloc when there is no device. */
inline void require_device() {
  int devices = 0;
  REQUIRE(hipGetDeviceCount(&devices) == hipSuccess && devices > 0);
}

inline float *on_device(size_t count) {
  void *memory = nullptr;
  OK(hipMalloc(&memory, count * sizeof(float)));
  return static_cast<float *>(memory);
}
