/* Runs one kernel twice: through HIP, and then by a packet in an HSA queue of its own, as OpenMP offload would. */
#include <hsa/hsa.h>
#include <hsa/hsa_ven_amd_loader.h>

#include <cstring>

#include "sample.h"

#define HSA_OK(call) REQUIRE((call) == HSA_STATUS_SUCCESS)

constexpr unsigned COUNT = 64;

extern "C" __global__ void add_index(float *values) { values[threadIdx.x] += threadIdx.x; }

struct Kernel {
  hsa_agent_t agent;
  hsa_executable_symbol_t symbol;

  template <typename Value> Value info(hsa_executable_symbol_info_t attribute) const {
    Value value;
    HSA_OK(hsa_executable_symbol_get_info(symbol, attribute, &value));
    return value;
  }
};

hsa_status_t take_first_gpu(hsa_agent_t agent, void *kernel) {
  hsa_device_type_t type;
  HSA_OK(hsa_agent_get_info(agent, HSA_AGENT_INFO_DEVICE, &type));
  static_cast<Kernel *>(kernel)->agent = agent;
  return type == HSA_DEVICE_TYPE_GPU ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

hsa_status_t take_symbol(hsa_executable_t executable, void *data) {
  Kernel &kernel = *static_cast<Kernel *>(data);
  const hsa_status_t status = hsa_executable_get_symbol_by_name(executable, "add_index.kd", &kernel.agent, &kernel.symbol);
  return status == HSA_STATUS_SUCCESS ? HSA_STATUS_INFO_BREAK : HSA_STATUS_SUCCESS;
}

/* Among the code that HIP has loaded. */
Kernel find_kernel() {
  Kernel kernel{};
  hsa_ven_amd_loader_1_03_pfn_t loader;
  HSA_OK(hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader, &loader));
  REQUIRE(hsa_iterate_agents(take_first_gpu, &kernel) == HSA_STATUS_INFO_BREAK);
  REQUIRE(loader.hsa_ven_amd_loader_iterate_executables(take_symbol, &kernel) == HSA_STATUS_INFO_BREAK);
  return kernel;
}

void dispatch(const Kernel &kernel, float *values) {
  const auto argument_bytes = kernel.info<uint32_t>(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE);
  void *arguments;
  OK(hipHostMalloc(&arguments, 4096));
  REQUIRE(argument_bytes <= 4096);
  std::memset(arguments, 0, argument_bytes);
  std::memcpy(arguments, &values, sizeof values);

  hsa_queue_t *queue;
  hsa_signal_t done;
  HSA_OK(hsa_queue_create(kernel.agent, 64, HSA_QUEUE_TYPE_SINGLE, nullptr, nullptr, UINT32_MAX, UINT32_MAX, &queue));
  HSA_OK(hsa_signal_create(1, 0, nullptr, &done));

  const uint64_t index = hsa_queue_add_write_index_relaxed(queue, 1);
  auto &packet = static_cast<hsa_kernel_dispatch_packet_t *>(queue->base_address)[index % queue->size];
  packet.setup = 1 << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS;
  packet.grid_size_x = packet.workgroup_size_x = COUNT;
  packet.grid_size_y = packet.grid_size_z = packet.workgroup_size_y = packet.workgroup_size_z = 1;
  packet.private_segment_size = kernel.info<uint32_t>(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE);
  packet.group_segment_size = kernel.info<uint32_t>(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE);
  packet.kernel_object = kernel.info<uint64_t>(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT);
  packet.kernarg_address = arguments;
  packet.completion_signal = done;
  const uint16_t header = HSA_PACKET_TYPE_KERNEL_DISPATCH << HSA_PACKET_HEADER_TYPE |
                          HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                          HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
  __atomic_store_n(&packet.header, header, __ATOMIC_RELEASE);  // last, since it hands the packet to the GPU
  hsa_signal_store_screlease(queue->doorbell_signal, index);
  while (hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX, HSA_WAIT_STATE_BLOCKED) != 0) continue;

  HSA_OK(hsa_signal_destroy(done));
  HSA_OK(hsa_queue_destroy(queue));
  OK(hipHostFree(arguments));
}

int main() {
  require_device();
  std::vector<float> values(COUNT, 1);
  float *device = on_device(COUNT);
  OK(hipMemcpy(device, values.data(), COUNT * sizeof(float), hipMemcpyHostToDevice));
  add_index<<<1, COUNT>>>(device);
  OK(hipDeviceSynchronize());
  dispatch(find_kernel(), device);
  OK(hipMemcpy(values.data(), device, COUNT * sizeof(float), hipMemcpyDeviceToHost));
  OK(hipFree(device));

  for (unsigned at = 0; at < COUNT; at++) REQUIRE(values[at] == 1 + 2 * at);
  std::puts("hsa dispatch verified");
}
