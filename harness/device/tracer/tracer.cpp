// An HSA API tracer. The runtime loads it through HSA_TOOLS_LIB, and it writes roctracer's line format to
// $GPU_HARNESS_TRACE_DIR/PID_hsa_api_trace.txt. To a call that makes an object, it adds ` made=HANDLE`.
#define AMD_INTERNAL_BUILD
#include <hsa/hsa_api_trace.h>

#include <atomic>
#include <cerrno>
#include <sstream>
#include <tuple>

#include "printers.h"
#include "trace_file.h"

namespace {

using tracer::now_ns;

tracer::TraceFile trace_file("_hsa_api_trace.txt", "gpu-harness tracer");
std::atomic<uint64_t> last_call_id;

// Prints as roctracer does, quirks included, so that one golden holds under both.
template <class T> void print(std::ostream& out, T value) {
  if constexpr (std::is_same_v<T, const char*> || std::is_same_v<T, char*>) {
    out << "0x" << std::hex << reinterpret_cast<uintptr_t>(value);  // the rest of the call stays hexadecimal
  } else if constexpr (std::is_function_v<std::remove_pointer_t<T>>) {
    out << (value != nullptr);
  } else if constexpr (std::is_pointer_v<T>) {
    out << const_cast<const void*>(static_cast<const volatile void*>(value));
  } else if constexpr (std::is_class_v<T> || std::is_union_v<T>) {
    out << value;
  } else {
    out << +value;
  }
}

// A call that makes memory, a signal or a queue stores it through its last argument.
template <class... Arguments> void print_made(std::ostream& out, Arguments... arguments) {
  const auto last = std::get<sizeof...(Arguments)>(std::tuple(nullptr, arguments...));
  using Last = std::remove_const_t<decltype(last)>;
  if constexpr (std::is_same_v<Last, void**> || std::is_same_v<Last, hsa_signal_t*> ||
                std::is_same_v<Last, hsa_queue_t**>) {
    if (last == nullptr) return;
    out << " made=";
    print(out, *last);
  }
}

template <class Result, class... Arguments>
void record(const char* name, uint64_t id, uint64_t begin, Result result, Arguments... arguments) {
  const int apps_errno = errno;
  std::ostringstream line;
  line.imbue(std::locale::classic());
  line << begin << ':' << now_ns() << ' ' << tracer::this_thread() << ' ' << name << '(';
  [[maybe_unused]] const char* separator = "";
  ((line << separator, print(line, arguments), separator = ", "), ...);
  line << ") = " << result;
  if constexpr (std::is_same_v<Result, hsa_status_t>) {
    if (result == HSA_STATUS_SUCCESS) print_made(line, arguments...);
  }
  line << " :" << std::dec << id;
  trace_file.write_line(line.str());
  errno = apps_errno;
}

// Slot gives each table entry its own statics, even where signatures are equal.
template <int Slot, class Result, class... Arguments> void hook(Result (*&entry)(Arguments...), const char* api) {
  static Result (*original)(Arguments...);
  static const char* name;
  Result (*const wrapper)(Arguments...) = [](Arguments... arguments) -> Result {
    const uint64_t id = ++last_call_id, begin = now_ns();
    if constexpr (std::is_void_v<Result>) {
      original(arguments...);
      record(name, id, begin, "void", arguments...);
    } else {
      const Result result = original(arguments...);
      record(name, id, begin, result, arguments...);
      return result;
    }
  };
  if (!entry || entry == wrapper) return;
  name = api;
  original = entry;
  entry = wrapper;
}

}  // namespace

// A table's minor version is its size, and the runtime may be older than the headers.
#define HOOK(table, api)                                                                                  \
  if (offsetof(std::remove_pointer_t<decltype(tables->table)>, api##_fn) < tables->table->version.minor_id) \
    hook<__LINE__>(tables->table->api##_fn, #api);

extern "C" __attribute__((visibility("default"))) bool OnLoad(HsaApiTable* tables, uint64_t, uint64_t,
                                                              const char* const*) {
  trace_file.descriptor();  // the banner shows that the tracer was loaded, even if no call follows
#include "hooks.inc"
  return true;
}
