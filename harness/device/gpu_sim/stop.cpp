#include "stop.h"

#include <unistd.h>

#include <cstdarg>
#include <cstdio>
#include <mutex>

namespace {
constexpr int CANNOT_SIMULATE_STATUS = 70, MEMORY_ERROR_STATUS = 71;

[[noreturn]] void stop(const char *kind, const std::string &cause, int status) {
  static std::mutex first;
  first.lock();
  /* What the app printed is often the best clue. Waiting for the lock could hang. */
  if (ftrylockfile(stdout) == 0) fflush(stdout);
  dprintf(STDERR_FILENO, "gpu-sim: %s: %s\n", kind, cause.c_str());
  _exit(status);
}
}

std::string text(const char *format, ...) {
  char buffer[1024];
  va_list rest;
  va_start(rest, format);
  vsnprintf(buffer, sizeof buffer, format, rest);
  va_end(rest);
  return buffer;
}

void cannot_simulate(const std::string &cause) { stop("cannot simulate", cause, CANNOT_SIMULATE_STATUS); }
void memory_error(const std::string &cause) { stop("memory error", cause, MEMORY_ERROR_STATUS); }
