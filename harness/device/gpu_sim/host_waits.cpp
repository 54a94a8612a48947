/* HIP waits for a kernel by spinning, which would take a core from the simulator. Here it sleeps instead,
 * as it does with hipDeviceScheduleBlockingSync. The waits of other callers stay as they are. */
#include <cstring>

#include "runtime_library.h"

namespace {
using Wait = i64(u64 signal, int condition, i64 value, u64 timeout, int how);
constexpr int BY_SLEEPING = 0;

bool is_in_hip(const void *code) {
  static thread_local const void *last_in_hip = nullptr; /* dladdr is slow */
  Dl_info library{};
  if (code != last_in_hip && dladdr(code, &library) && strstr(library.dli_fname, "libamdhip64")) last_in_hip = code;
  return code == last_in_hip;
}
}

EXPORTED i64 hsa_signal_wait_scacquire(u64 signal, int condition, i64 value, u64 timeout, int how) {
  static Wait *const wait = runtime_function<Wait>(__func__);
  return wait(signal, condition, value, timeout, is_in_hip(__builtin_return_address(0)) ? BY_SLEEPING : how);
}
