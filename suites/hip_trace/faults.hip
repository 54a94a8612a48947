/* Makes the mistake that its argument names. A real GPU would hide the first three. */
#include <cassert>
#include <string>

#include "sample.h"

constexpr unsigned COUNT = 100;

__global__ void fill(float *values, unsigned last) {
  if (threadIdx.x <= last) values[threadIdx.x] = 1;
}

__global__ void reverse(float *values) {
  extern __shared__ float staged[];
  staged[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = staged[blockDim.x - 1 - threadIdx.x];
}

__global__ void require_positive(const float *values) { assert(values[0] > 0); }

__global__ void wait_for_flag(volatile float *flag) {
  while (*flag == 0) continue;
}

int main(int argc, char **argv) {
  REQUIRE(argc == 2);
  const std::string fault = argv[1];
  if (!std::getenv("GPU_SIM_MEMORY_CHECK")) {
    std::puts("not on gpu-sim, and a fault can take a real GPU down");
    return 0;
  }
  require_device();
  float *values = on_device(COUNT);
  OK(hipMemset(values, 0, COUNT * sizeof(float)));

  if (fault == "out-of-bounds") {
    fill<<<1, 128>>>(values, COUNT);  // the last is COUNT - 1
  } else if (fault == "use-after-free") {
    OK(hipFree(values));
    fill<<<1, 128>>>(values, COUNT - 1);
  } else if (fault == "outside-lds") {
    reverse<<<1, COUNT, COUNT>>>(values);  // the size of LDS is in bytes
  } else if (fault == "null-pointer") {
    fill<<<1, 128>>>(nullptr, COUNT - 1);
  } else if (fault == "assert") {
    require_positive<<<1, 1>>>(values);
  } else {
    REQUIRE(fault == "hang");
    wait_for_flag<<<1, 1>>>(values);
  }
  OK(hipDeviceSynchronize());
  std::puts("the fault went unnoticed");
}
