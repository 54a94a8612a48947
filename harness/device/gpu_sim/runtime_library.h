/* Finds symbols of the HSA runtime, which this library is not linked to. */
#pragma once
#include <dlfcn.h>

/* Null if the process has not loaded the runtime. */
inline void *runtime_symbol(const char *name) {
  if (void *const symbol = dlsym(RTLD_NEXT, name)) return symbol;
  /* The app may have opened the runtime privately, as Python does. */
  void *const runtime = dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return runtime ? dlsym(runtime, name) : nullptr;
}

/* Marks a function that takes the place of a library's own. */
#define EXPORTED extern "C" __attribute__((visibility("default")))
