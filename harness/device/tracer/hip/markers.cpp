// Defines the functions of roctx, in place of the library's, to write
//   TIME PID:TID OPERATION:RANGE:"text"
#include "tracer.h"

namespace {

enum Operation { kMark, kPush, kPop, kStart, kStop };

thread_local int depth = 0;
std::atomic<uint64_t> last_range;

void record(Operation operation, uint64_t range, const char* text) {
  using namespace tracer;
  hip_trace.write_line(std::to_string(now_ns()) + ' ' + this_thread() + ' ' + std::to_string(operation) + ':' +
                       std::to_string(range) + ":\"" + on_one_line(text) + '"');
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void roctxMarkA(const char* text) { record(kMark, 0, text); }

int roctxRangePushA(const char* text) {
  record(kPush, 0, text);
  return depth++;
}

int roctxRangePop() {
  record(kPop, 0, "");
  return depth > 0 ? --depth : -1;
}

uint64_t roctxRangeStartA(const char* text) {
  const uint64_t range = ++last_range;
  record(kStart, range, text);
  return range;
}

void roctxRangeStop(uint64_t range) { record(kStop, range, ""); }
}
#pragma GCC visibility pop
