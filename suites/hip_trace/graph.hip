/* Captures two kernels from a stream as a graph, and launches it three times. */
#include "sample.h"

constexpr unsigned COUNT = 512, LAUNCHES = 3;

__global__ void add_one(float *values) { values[blockIdx.x * blockDim.x + threadIdx.x] += 1; }
__global__ void times_two(float *values) { values[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }

int main() {
  require_device();
  std::vector<float> values(COUNT, 0);
  float *device = on_device(COUNT);
  OK(hipMemcpy(device, values.data(), COUNT * sizeof(float), hipMemcpyHostToDevice));

  hipStream_t stream;
  hipGraph_t graph;
  hipGraphExec_t instance;
  OK(hipStreamCreate(&stream));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  add_one<<<COUNT / 64, 64, 0, stream>>>(device);
  times_two<<<COUNT / 128, 128, 0, stream>>>(device);
  OK(hipStreamEndCapture(stream, &graph));
  OK(hipGraphInstantiate(&instance, graph, nullptr, nullptr, 0));
  for (unsigned turn = 0; turn < LAUNCHES; turn++) OK(hipGraphLaunch(instance, stream));
  OK(hipStreamSynchronize(stream));

  OK(hipMemcpy(values.data(), device, COUNT * sizeof(float), hipMemcpyDeviceToHost));
  OK(hipGraphExecDestroy(instance));
  OK(hipGraphDestroy(graph));
  OK(hipStreamDestroy(stream));
  OK(hipFree(device));

  for (float value : values) REQUIRE(value == 14);
  std::puts("graph verified");
}
