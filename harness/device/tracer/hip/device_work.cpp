// Writes the kernels and copies that HIP reports when they have ended:
//   BEGIN:END DEVICE:QUEUE NAME:ID:PID field=value ...
// No installed header declares the functions through which HIP reports them, and they changed in ROCm 5.4.
#include <hip/hip_runtime_api.h>

#include <hip/amd_detail/hip_prof_str.h>

#include <mutex>
#include <sstream>
#include <unordered_map>

#include "tracer.h"

namespace tracer {
namespace {

enum Operation : uint32_t { kDispatch = 0, kCopy = 1 };

// HIP's activity_record_t.
struct Activity {
  uint32_t domain;
  uint32_t command;  // its type, as OpenCL numbers them
  uint32_t operation;
  uint64_t id;
  uint64_t start_ns;
  uint64_t end_ns;
  int device;
  uint64_t queue;
  union {
    size_t bytes;
    const char* kernel;  // null in ROCm 5.2
  };
};

template <class Function> Function* hip(const char* symbol) { return reinterpret_cast<Function*>(hip_function(symbol)); }

const char* (*command_name)(unsigned command);

void write_activity(const Activity& activity, uint64_t call_id, const std::string& name, const std::string& fields) {
  std::ostringstream line;
  line.imbue(std::locale::classic());
  line << activity.start_ns << ':' << activity.end_ns << ' ' << activity.device << ':' << activity.queue << ' ' << name
       << ':' << call_id << ':' << getpid() << fields;
  hip_trace.write_line(line.str());
}

std::string fields_of(const Dispatch& dispatch) {
  std::ostringstream fields;
  fields.imbue(std::locale::classic());
  for (int axis = 0; axis < 3; ++axis) fields << " grid_" << "xyz"[axis] << '=' << dispatch.grid[axis];
  for (int axis = 0; axis < 3; ++axis) fields << " workgroup_" << "xyz"[axis] << '=' << dispatch.workgroup[axis];
  fields << " lds_size=" << dispatch.lds_size << " scratch_size=" << dispatch.scratch_size;
  if (dispatch.stream) fields << " stream=" << *dispatch.stream;
  return fields.str();
}

// Work that no traced call started has the id 0, which the check `verify` reports.
void record(const Activity& activity, uint64_t call_id) {
  const std::string command = command_name(activity.command);
  if (activity.operation == kDispatch) {
    if (const auto dispatch = take_dispatch(call_id, activity.start_ns, activity.end_ns))
      write_activity(activity, call_id, dispatch->kernel, fields_of(*dispatch));
    else
      write_activity(activity, call_id, activity.kernel ? demangled(activity.kernel) : command, "");
  } else if (command.rfind("Copy", 0) == 0 || command.rfind("Fill", 0) == 0) {  // ROCm 5.2 calls barriers copies too
    write_activity(activity, call_id, command, activity.bytes ? " bytes=" + std::to_string(activity.bytes) : "");
  }
}

uint64_t current_call_id() { return current_call ? current_call->id : 0; }

#if HIP_VERSION < 50300000

// Each command has a number of its own, which HIP announces as it makes the command.
struct Commands {
  std::mutex mutex;
  std::unordered_map<uint64_t, uint64_t> call_ids;
};

Commands& commands() {
  static auto* const all = new Commands;  // never destroyed, since HIP's threads outlive main
  return *all;
}

void on_new_command(uint64_t command_id) {
  const std::lock_guard lock(commands().mutex);
  commands().call_ids[command_id] = current_call_id();
}

void on_activity(uint32_t /*operation*/, const Activity* activity, void* /*unused*/) {
  const std::lock_guard lock(commands().mutex);
  const auto command = commands().call_ids.extract(activity->id);
  record(*activity, command ? command.mapped() : 0);
}

void* ignore_call(uint32_t /*function*/, void* /*record*/, const void* /*data*/, void* /*unused*/) { return nullptr; }

void register_with_hip() {
  const auto set_callbacks = hip<void(decltype(&on_new_command), decltype(&on_activity), void*)>("hipInitActivityCallback");
  const auto enable = hip<bool(unsigned operation, bool)>("hipEnableActivityCallback");
  const auto watch_function = hip<int(uint32_t, decltype(&ignore_call), void*)>("hipRegisterActivityCallback");
  set_callbacks(on_new_command, on_activity, nullptr);
  enable(kDispatch, true);
  enable(kCopy, true);
  watch_function(HIP_API_ID_hipInit, ignore_call, nullptr);  // HIP takes times only while some function is watched
}

#else

enum Domain : uint32_t { kDeviceWork = 2, kCalls = 3 };
enum Answer : int { kTraced = 0, kNotTraced = -1 };

// HIP's hip_api_trace_data_t.
struct CallData {
  hip_api_data_t call;
  uint64_t enter_time;
  uint64_t tracers_data;
  void (*on_enter)();
  void (*on_exit)();
};

// Without data, it asks whether the operation is traced.
int on_report(uint32_t domain, uint32_t operation, void* data) {
  if (domain == kDeviceWork && (operation == kDispatch || operation == kCopy)) {
    if (const auto* activity = static_cast<const Activity*>(data)) record(*activity, activity->id);
    return kTraced;
  }
  // HIP forgets the id when a traced call returns, so of calls within calls only the outermost may be traced.
  static thread_local uint64_t announced_id = 0;
  if (domain == kCalls && data && current_call && current_call->id != announced_id) {
    auto* const call_data = static_cast<CallData*>(data);
    call_data->call.correlation_id = announced_id = current_call_id();
    call_data->on_enter = call_data->on_exit = nullptr;
    return kTraced;
  }
  return kNotTraced;
}

void register_with_hip() { hip<void(decltype(&on_report))>("hipRegisterTracerCallback")(on_report); }

#endif

}  // namespace

void trace_device_work() {
  command_name = hip<const char*(unsigned)>("hipGetCmdName");
  register_with_hip();
}

}  // namespace tracer

// The HSA runtime calls this for each library in HSA_TOOLS_LIB.
extern "C" __attribute__((visibility("default"))) bool OnLoad(HsaApiTable* tables, uint64_t /*version*/,
                                                              uint64_t /*failed_tools*/, const char* const* /*names*/) {
  tracer::watch_dispatches(*tables);
  tracer::wait_for_reports_at_exit(*tables);
  return true;
}
