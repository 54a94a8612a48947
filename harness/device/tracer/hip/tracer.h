// A HIP tracer, for LD_PRELOAD. It writes roctracer's line format to $GPU_HARNESS_TRACE_DIR/PID_hip_api_trace.txt.
//
//   calls.cpp         stands in front of each function of the HIP API, and so sees its result
//   device_work.cpp   gets the kernels and copies that have ended from HIP, as roctracer does
//   dispatches.cpp    reads each kernel's name and sizes, which HIP does not report, from its HSA packet
//   late_reports.cpp  delays the exit until HIP has reported the work that has ended
//   markers.cpp       stands in front of roctx
#pragma once

#define AMD_INTERNAL_BUILD
#include <hsa/hsa_api_trace.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "../trace_file.h"

namespace tracer {

inline TraceFile hip_trace("_hip_api_trace.txt", "gpu-harness HIP tracer");

// A call of the HIP API that has not yet returned.
struct Call {
  uint64_t id = 0;
  std::optional<const void*> stream;
  std::string kernel;  // the last that it dispatched
};

// HIP sends a call's packets from the calling thread, so this joins work on the device to its call.
inline thread_local Call* current_call = nullptr;

struct Dispatch {
  uint64_t call_id = 0;
  std::optional<const void*> stream;
  std::string kernel;
  std::array<uint32_t, 3> grid{};  // in work-items
  std::array<uint32_t, 3> workgroup{};
  uint32_t lds_size = 0;      // bytes for each workgroup
  uint32_t scratch_size = 0;  // bytes for each work-item
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
};

// The address of a function in the HIP runtime that the app has loaded.
void* hip_function(const char* symbol);

// Asks HIP to report kernels and copies. It must come before the first stream is made.
void trace_device_work();

void watch_dispatches(HsaApiTable& tables);
void wait_for_reports_at_exit(HsaApiTable& tables);

// Puts the wrapper into an entry of HSA's table of functions.
template <class Function> void hook(Function*& entry, Function*& original, Function* wrapper) {
  if (entry != wrapper) original = entry;
  entry = wrapper;
}

// Of the call's kernels that have ended, the one that ran at these times. Each is given once.
std::optional<Dispatch> take_dispatch(uint64_t call_id, uint64_t start_ns, uint64_t end_ns);

std::string demangled(const std::string& symbol);

// The text with its line breaks escaped, since a record is one line.
std::string on_one_line(const char* text);

}  // namespace tracer
