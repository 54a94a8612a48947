/* Each of four host threads squares its own numbers on its own stream. */
#include <thread>

#include "sample.h"

constexpr unsigned THREADS = 4, COUNT = 1024, BLOCK = 128;

__global__ void square(float *values) {
  float &value = values[blockIdx.x * blockDim.x + threadIdx.x];
  value *= value;
}

void work(float number) {
  std::vector<float> values(COUNT, number);
  float *device = on_device(COUNT);
  hipStream_t stream;
  OK(hipStreamCreate(&stream));
  OK(hipMemcpyAsync(device, values.data(), COUNT * sizeof(float), hipMemcpyHostToDevice, stream));
  square<<<COUNT / BLOCK, BLOCK, 0, stream>>>(device);
  OK(hipMemcpyAsync(values.data(), device, COUNT * sizeof(float), hipMemcpyDeviceToHost, stream));
  OK(hipStreamSynchronize(stream));
  OK(hipStreamDestroy(stream));
  OK(hipFree(device));
  for (float value : values) REQUIRE(value == number * number);
}

int main() {
  require_device();
  std::vector<std::thread> threads;
  for (unsigned at = 0; at < THREADS; at++) threads.emplace_back(work, at + 2);
  for (std::thread &thread : threads) thread.join();
  std::puts("threads verified");
}
