// HIP reports ended work from HSA signal handlers, on another thread, and a wait such as hipEventSynchronize can return
// before they have run. So that an app which then exits loses no records, the exit waits for the handlers that are due.
#include <algorithm>
#include <chrono>
#include <mutex>
#include <thread>
#include <unordered_set>

#include "tracer.h"

namespace tracer {
namespace {

// A handler may run the app's own stream callback, which need never return.
constexpr std::chrono::seconds kLongestWait{10};

decltype(hsa_amd_signal_async_handler)* runtimes_add_handler;
decltype(hsa_signal_load_relaxed)* load_signal;
pid_t process_with_handlers;

struct Handler {
  hsa_signal_t signal;
  hsa_signal_value_t due_below;
  hsa_amd_signal_handler function;
  void* argument;
  std::atomic<bool> is_running{false};
};

struct Handlers {
  std::mutex mutex;
  std::unordered_set<Handler*> unfinished;
};

Handlers& handlers() {
  static auto* const all = new Handlers;  // never destroyed, since HIP's threads outlive main
  return *all;
}

void forget(Handler* handler) {
  const std::lock_guard lock(handlers().mutex);
  handlers().unfinished.erase(handler);
  delete handler;
}

bool run_handler(hsa_signal_value_t value, void* data) {
  auto* const handler = static_cast<Handler*>(data);
  handler->is_running = true;
  const bool is_kept = handler->function(value, handler->argument);
  if (is_kept) handler->is_running = false;
  else forget(handler);
  return is_kept;
}

hsa_status_t add_handler(hsa_signal_t signal, hsa_signal_condition_t condition, hsa_signal_value_t value,
                         hsa_amd_signal_handler function, void* argument) {
  const bool is_like_hips = function && condition == HSA_SIGNAL_CONDITION_LT;
  if (!is_like_hips) return runtimes_add_handler(signal, condition, value, function, argument);
  auto* const handler = new Handler{signal, value, function, argument};
  {
    const std::lock_guard lock(handlers().mutex);
    handlers().unfinished.insert(handler);
  }
  const hsa_status_t status = runtimes_add_handler(signal, condition, value, run_handler, handler);
  if (status != HSA_STATUS_SUCCESS) forget(handler);
  return status;
}

bool is_any_handler_due() {
  const std::lock_guard lock(handlers().mutex);
  return std::any_of(handlers().unfinished.begin(), handlers().unfinished.end(), [](const Handler* handler) {
    return handler->is_running || load_signal(handler->signal) < handler->due_below;
  });
}

void wait_for_handlers() {
  if (getpid() != process_with_handlers) return;  // a forked child has no thread that would run them
  const auto deadline = std::chrono::steady_clock::now() + kLongestWait;
  while (is_any_handler_due() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

void wait_for_reports_at_exit(HsaApiTable& tables) {
  load_signal = tables.core_->hsa_signal_load_relaxed_fn;
  hook(tables.amd_ext_->hsa_amd_signal_async_handler_fn, runtimes_add_handler, add_handler);
  process_with_handlers = getpid();
  if (std::atexit(wait_for_handlers) != 0) give_up("cannot register a function for the exit");
}

}  // namespace tracer
