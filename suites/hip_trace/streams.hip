/* Each of four streams copies a slice in, scales it and copies it back. */
#include "sample.h"

constexpr unsigned STREAMS = 4, SLICE = 1 << 18, BLOCK = 256;

__global__ void scale(float *values, float factor) { values[blockIdx.x * blockDim.x + threadIdx.x] *= factor; }

int main() {
  require_device();
  std::vector<float> values(STREAMS * SLICE, 1);
  float *device = on_device(values.size());

  hipStream_t streams[STREAMS];
  for (unsigned at = 0; at < STREAMS; at++) {
    float *here = values.data() + at * SLICE, *there = device + at * SLICE;
    OK(hipStreamCreate(&streams[at]));
    OK(hipMemcpyAsync(there, here, SLICE * sizeof(float), hipMemcpyHostToDevice, streams[at]));
    scale<<<SLICE / BLOCK, BLOCK, 0, streams[at]>>>(there, at + 2);
    OK(hipMemcpyAsync(here, there, SLICE * sizeof(float), hipMemcpyDeviceToHost, streams[at]));
  }
  for (hipStream_t stream : streams) {
    OK(hipStreamSynchronize(stream));
    OK(hipStreamDestroy(stream));
  }
  OK(hipFree(device));

  for (size_t at = 0; at < values.size(); at++) {
    const size_t expected = at / SLICE + 2;
    REQUIRE(values[at] == expected);
  }
  std::puts("streams verified");
}
