// Watches the packets that HIP puts into HSA queues. It changes none of them.
// A kernel's packet is noted when the doorbell rings, and gets its times when HIP asks for those of its signal.
#include <algorithm>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "tracer.h"

namespace tracer {
namespace {

// HIP copies and fills memory with these, and reports them as copies.
constexpr const char* kRuntimesOwnKernel = "__amd_rocclr_";

struct {
  decltype(hsa_system_get_info)* system_get_info;
  decltype(hsa_executable_symbol_get_info)* symbol_get_info;
  decltype(hsa_queue_add_write_index_screlease)* add_write_index;
  decltype(hsa_signal_store_screlease)* signal_store;
  decltype(hsa_amd_profiling_get_dispatch_time)* get_dispatch_time;
} runtime;

struct Kernels {
  std::mutex mutex;
  std::unordered_map<uint64_t, std::string> names;             // by kernel object
  std::unordered_map<uint64_t, Dispatch> running;              // by completion signal
  std::unordered_map<uint64_t, std::vector<Dispatch>> ended;   // by call id
};

Kernels& kernels() {
  static auto* const all = new Kernels;  // never destroyed, since HIP's threads outlive main
  return *all;
}

// The slots that this thread has reserved, and not yet rung the doorbell for.
thread_local struct {
  const hsa_queue_t* queue;
  uint64_t first;
  uint64_t count;
} reserved;

std::string name_of(hsa_executable_symbol_t symbol) {
  uint32_t length = 0;
  runtime.symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH, &length);
  std::string name(length, '\0');
  runtime.symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME, name.data());
  return demangled(name.substr(0, name.rfind(".kd")));
}

hsa_status_t symbol_get_info(hsa_executable_symbol_t symbol, hsa_executable_symbol_info_t attribute, void* value) {
  const hsa_status_t status = runtime.symbol_get_info(symbol, attribute, value);
  if (status == HSA_STATUS_SUCCESS && attribute == HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT) {
    std::string name = name_of(symbol);
    const std::lock_guard lock(kernels().mutex);
    kernels().names[*static_cast<uint64_t*>(value)] = std::move(name);
  }
  return status;
}

// Goes by the kernel object and not by the header, which the GPU clears if another thread's doorbell came first.
void note_packet(const hsa_kernel_dispatch_packet_t& packet) {
  const std::lock_guard lock(kernels().mutex);
  kernels().running.erase(packet.completion_signal.handle);  // HIP uses its signals again
  const auto name = kernels().names.find(packet.kernel_object);
  if (name == kernels().names.end() || name->second.rfind(kRuntimesOwnKernel, 0) == 0) return;
  current_call->kernel = name->second;
  kernels().running[packet.completion_signal.handle] = {
      current_call->id,
      current_call->stream,
      name->second,
      {packet.grid_size_x, packet.grid_size_y, packet.grid_size_z},
      {packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z},
      packet.group_segment_size,
      packet.private_segment_size,
  };
}

uint64_t add_write_index(const hsa_queue_t* queue, uint64_t count) {
  const uint64_t first = runtime.add_write_index(queue, count);
  if (current_call) reserved = {queue, first, count};
  return first;
}

void signal_store(hsa_signal_t signal, hsa_signal_value_t value) {
  if (current_call && reserved.queue && signal.handle == reserved.queue->doorbell_signal.handle) {
    const auto* const packets = static_cast<const hsa_kernel_dispatch_packet_t*>(reserved.queue->base_address);
    for (uint64_t index = reserved.first; index < reserved.first + reserved.count; ++index)
      note_packet(packets[index % reserved.queue->size]);
    reserved = {};
  }
  runtime.signal_store(signal, value);
}

uint64_t nanoseconds(uint64_t ticks) {
  uint64_t frequency = 0;
  runtime.system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &frequency);
  return static_cast<uint64_t>(static_cast<double>(ticks) * (1e9 / static_cast<double>(frequency)));
}

hsa_status_t get_dispatch_time(hsa_agent_t agent, hsa_signal_t signal, hsa_amd_profiling_dispatch_time_t* time) {
  const hsa_status_t status = runtime.get_dispatch_time(agent, signal, time);
  if (status != HSA_STATUS_SUCCESS) return status;
  const std::lock_guard lock(kernels().mutex);
  if (auto entry = kernels().running.extract(signal.handle)) {
    Dispatch& dispatch = entry.mapped();
    dispatch.start_ns = nanoseconds(time->start);
    dispatch.end_ns = nanoseconds(time->end);
    kernels().ended[dispatch.call_id].push_back(dispatch);
  }
  return status;
}

uint64_t distance(uint64_t one, uint64_t other) { return one > other ? one - other : other - one; }

}  // namespace

// Only a graph's launch has several kernels. HIP rounds the times that it reports, so the nearest are taken.
std::optional<Dispatch> take_dispatch(uint64_t call_id, uint64_t start_ns, uint64_t end_ns) {
  const std::lock_guard lock(kernels().mutex);
  const auto entry = kernels().ended.find(call_id);
  if (entry == kernels().ended.end()) return std::nullopt;
  std::vector<Dispatch>& candidates = entry->second;
  const auto error = [&](const Dispatch& one) { return distance(one.start_ns, start_ns) + distance(one.end_ns, end_ns); };
  const auto nearest = std::min_element(candidates.begin(), candidates.end(),
                                        [&](const auto& one, const auto& other) { return error(one) < error(other); });
  Dispatch dispatch = *nearest;
  candidates.erase(nearest);
  if (candidates.empty()) kernels().ended.erase(entry);
  return dispatch;
}

void watch_dispatches(HsaApiTable& tables) {
  runtime.system_get_info = tables.core_->hsa_system_get_info_fn;
  hook(tables.core_->hsa_executable_symbol_get_info_fn, runtime.symbol_get_info, symbol_get_info);
  hook(tables.core_->hsa_queue_add_write_index_screlease_fn, runtime.add_write_index, add_write_index);
  hook(tables.core_->hsa_signal_store_screlease_fn, runtime.signal_store, signal_store);
  hook(tables.amd_ext_->hsa_amd_profiling_get_dispatch_time_fn, runtime.get_dispatch_time, get_dispatch_time);
}

}  // namespace tracer
