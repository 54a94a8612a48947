/* Each of four host threads squares its own numbers on its own stream. */
#include <functional>
#include <thread>

#include "sample.h"

constexpr unsigned THREADS = 4, COUNT = 1024, BLOCK = 128;

__global__ void square(float *values) {
  float &value = values[blockIdx.x * blockDim.x + threadIdx.x];
  value *= value;
}

void work(std::vector<float> &values) {
  float *device = on_device(COUNT);
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  OK(hipMemcpyAsync(device, values.data(), COUNT * sizeof(float), hipMemcpyHostToDevice, stream));
  square<<<COUNT / BLOCK, BLOCK, 0, stream>>>(device);
  OK(hipMemcpyAsync(values.data(), device, COUNT * sizeof(float), hipMemcpyDeviceToHost, stream));
  OK(hipStreamSynchronize(stream));
  OK(hipStreamDestroy(stream));
  OK(hipFree(device));
}

int main() {
  require_device();
  std::vector<float> values[THREADS];
  std::vector<std::thread> threads;
  for (unsigned at = 0; at < THREADS; at++) {
    values[at].assign(COUNT, at + 2);
    threads.emplace_back(work, std::ref(values[at]));
  }
  for (std::thread &thread : threads) thread.join();

  // Only now, since an exit would crash the threads that are still inside HIP.
  for (unsigned at = 0; at < THREADS; at++)
    for (float value : values[at]) REQUIRE(value == (at + 2) * (at + 2));
  std::puts("threads verified");
}
