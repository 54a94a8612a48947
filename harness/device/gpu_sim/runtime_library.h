/* Finds symbols of the HSA runtime, which this library is not linked to. */
#pragma once
#include <dlfcn.h>

#include "stop.h"

/* Null if the process has not loaded the runtime. */
inline void *runtime_symbol(const char *name) {
  if (void *const symbol = dlsym(RTLD_NEXT, name)) return symbol;
  /* The app may have opened the runtime privately, as Python does. */
  void *const runtime = dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return runtime ? dlsym(runtime, name) : nullptr;
}

template <typename Function> Function *runtime_function(const char *name) {
  void *const function = runtime_symbol(name);
  if (!function) cannot_simulate(text("%s was called, but no HSA runtime is loaded", name));
  return reinterpret_cast<Function *>(function);
}

/* Marks a function that takes the place of a library's own. */
#define EXPORTED extern "C" __attribute__((visibility("default")))
