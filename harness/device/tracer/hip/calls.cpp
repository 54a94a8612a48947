// Defines each function of the HIP API, to call the runtime's and write
//   BEGIN:END PID:TID name(argument=value, ...) = RESULT [kernel=NAME] :ID
#include <dlfcn.h>

// A template in hip_ext.h names this, which HIP declares only to its own compiler.
template <int> void pArgs();
#include <hip/hip_ext.h>

#include <initializer_list>
#include <mutex>
#include <sstream>

#include "printers.h"
#include "tracer.h"

namespace tracer {
namespace {

std::atomic<uint64_t> last_call_id;

// The headers of HIP 5 show what is inside these two, but a pointer to one is a handle like any other.
template <class T> constexpr bool is_handle = std::is_same_v<T, hipArray> || std::is_same_v<T, hipMipmappedArray>;

template <class T>
constexpr bool has_value = std::is_scalar_v<T> || (hip_printers::Layout<T>::value && !is_handle<T>);

// Numbers, addresses and dim3 print as under roctracer, so that one golden holds under both.
template <class T> void print_value(std::ostream& out, const T& value) {
  if constexpr (std::is_same_v<T, dim3>) {
    out << "{z=" << value.z << ", y=" << value.y << ", x=" << value.x << '}';
  } else if constexpr (std::is_function_v<std::remove_pointer_t<T>>) {
    out << (value != nullptr);
  } else if constexpr (std::is_pointer_v<T>) {
    out << static_cast<const void*>(value);
  } else if constexpr (std::is_scalar_v<T>) {
    out << +value;
  } else {
    hip_printers::write(out, value);
  }
}

// A pointer prints as what it points to, except after a failed call, when that may be unset or unreadable.
template <class T> void print_argument(std::ostream& out, const void* argument, bool has_succeeded) {
  const T& value = *static_cast<const T*>(argument);
  if constexpr (std::is_pointer_v<T> && has_value<std::remove_cv_t<std::remove_pointer_t<T>>>) {
    if (!value) out << "NULL";
    else if constexpr (std::is_same_v<T, const char*>) out << on_one_line(value);
    else if (has_succeeded) print_value(out, *value);
    else print_value(out, value);
  } else {
    print_value(out, value);
  }
}

struct Argument {
  template <class T>
  Argument(const char* name, const T& value)
      : name(name), value(&value), print(print_argument<T>), is_stream(std::is_same_v<T, hipStream_t>) {}

  const char* name;
  const void* value;
  void (*print)(std::ostream&, const void*, bool has_succeeded);
  bool is_stream;
};

// One call, from its start to its line in the trace. Those that HIP makes of its own API are left out.
class TracedCall {
 public:
  TracedCall(const char* name, std::initializer_list<Argument> arguments) : name_(name), arguments_(arguments) {
    static std::once_flag is_set_up;
    std::call_once(is_set_up, trace_device_work);
    if (current_call) return;
    call_.id = ++last_call_id;
    for (const Argument& argument : arguments_)
      if (argument.is_stream) call_.stream = *static_cast<const hipStream_t*>(argument.value);
    current_call = &call_;
    begin_ns_ = now_ns();
  }
  TracedCall(const TracedCall&) = delete;
  TracedCall& operator=(const TracedCall&) = delete;
  ~TracedCall() {
    if (current_call == &call_) current_call = nullptr;
  }

  hipError_t returns(hipError_t result) const {
    if (current_call != &call_) return result;
    std::ostringstream line;
    line.imbue(std::locale::classic());
    line << begin_ns_ << ':' << now_ns() << ' ' << this_thread() << ' ' << name_ << '(';
    const char* separator = "";
    for (const Argument& argument : arguments_) {
      line << separator << argument.name << '=';
      argument.print(line, argument.value, result == hipSuccess);
      separator = ", ";
    }
    line << ") = ";
    hip_printers::write(line, result);
    if (!call_.kernel.empty() && std::strstr(name_, "Kernel")) line << " kernel=" << call_.kernel;
    line << " :" << call_.id;
    hip_trace.write_line(line.str());
    return result;
  }

 private:
  const char* name_;
  std::initializer_list<Argument> arguments_;
  Call call_;
  uint64_t begin_ns_ = 0;
};

// The runtime's function of the same symbol, which in a few cases is a mangled one.
template <class Function> Function* original_of(Function* wrapper) {
  Dl_info found{};
  if (!dladdr(reinterpret_cast<void*>(wrapper), &found) || !found.dli_sname) give_up("a wrapper has no symbol");
  return reinterpret_cast<Function*>(hip_function(found.dli_sname));
}

}  // namespace

// By the library's name, since a Python module or a plugin loads it where RTLD_NEXT does not look.
void* hip_function(const char* symbol) {
  const std::string library = "libamdhip64.so." + std::to_string(HIP_VERSION_MAJOR);
  void* const handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (!handle) give_up("the app does not use " + library + ", for which the tracer was built; set ROCM_PATH to its ROCm");
  void* const function = dlsym(handle, symbol);
  if (!function) give_up(library + " has no " + symbol + "; set ROCM_PATH to the ROCm that the app uses");
  return function;
}

}  // namespace tracer

#define UNPACK(...) __VA_ARGS__
#define WRAP(function, name, parameters, values, named_values)                          \
  __attribute__((visibility("default"))) hipError_t function parameters {               \
    static const auto original = tracer::original_of<hipError_t parameters>(function);  \
    const std::initializer_list<tracer::Argument> arguments = {UNPACK named_values};    \
    return tracer::TracedCall(name, arguments).returns(original values);                \
  }

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include "wrappers.inc"
