/* Sums an array in two passes. Each workgroup adds up its part in LDS. */
#include "sample.h"

constexpr unsigned GROUPS = 64, GROUP_SIZE = 256;

__global__ void sum_groups(float *sums, const float *values) {
  extern __shared__ float partial[];
  partial[threadIdx.x] = values[blockIdx.x * blockDim.x + threadIdx.x];
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

int main() {
  require_device();
  std::vector<float> values(GROUPS * GROUP_SIZE);
  float expected = 0, total = 0;
  for (size_t at = 0; at < values.size(); at++) expected += values[at] = at % 100;  // exact in any order

  float *input = on_device(values.size()), *sums = on_device(GROUPS), *result = on_device(1);
  OK(hipMemcpy(input, values.data(), values.size() * sizeof(float), hipMemcpyHostToDevice));
  sum_groups<<<GROUPS, GROUP_SIZE, GROUP_SIZE * sizeof(float)>>>(sums, input);
  sum_groups<<<1, GROUPS, GROUPS * sizeof(float)>>>(result, sums);
  OK(hipMemcpy(&total, result, sizeof total, hipMemcpyDeviceToHost));
  for (float *buffer : {input, sums, result}) OK(hipFree(buffer));

  REQUIRE(total == expected);
  std::printf("the sum of %zu values is %.0f\n", values.size(), total);
}
