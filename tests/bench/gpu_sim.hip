// Prints the least wall time and the least CPU time, in seconds, of three kinds of kernel.
#include <hip/hip_runtime.h>

#include <algorithm>
#include <cstdio>
#include <ctime>

constexpr int THREADS = 256, COUNT = 1 << 20, SIDE = 256;

__global__ void arithmetic(float *out) {
  float real = threadIdx.x;
  unsigned whole = blockIdx.x;
  for (int step = 0; step < 1000; step++) {
    real = real * 0.999f + (whole & 7);
    whole = whole * 1664525 + threadIdx.x;
  }
  out[blockIdx.x * THREADS + threadIdx.x] = real;
}

__global__ void saxpy(float *y, const float *x) {
  const int index = blockIdx.x * THREADS + threadIdx.x;
  y[index] += 2 * x[index];
}

__global__ void matrix_product(float *product, const float *left, const float *right) {
  float sum = 0;
  for (int k = 0; k < SIDE; k++) sum += left[blockIdx.x * SIDE + k] * right[k * SIDE + threadIdx.x];
  product[blockIdx.x * SIDE + threadIdx.x] = sum;
}

double seconds(clockid_t clock) {
  timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

void check(hipError_t status) {
  if (status != hipSuccess) std::abort();
}

template <typename Launch> void measure(const char *name, int runs, Launch launch) {
  double wall = 1e9, cpu = 1e9;
  for (int run = 0; run < runs; run++) {
    const double wall_before = seconds(CLOCK_MONOTONIC), cpu_before = seconds(CLOCK_PROCESS_CPUTIME_ID);
    launch();
    check(hipDeviceSynchronize());
    wall = std::min(wall, seconds(CLOCK_MONOTONIC) - wall_before);
    cpu = std::min(cpu, seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_before);
  }
  std::printf("%s %f %f\n", name, wall, cpu);
}

int main() {
  check(hipSetDeviceFlags(hipDeviceScheduleBlockingSync));  // or the host would spin beside the baseline
  float *a, *b, *c;
  for (float **buffer : {&a, &b, &c}) {
    check(hipMalloc(buffer, COUNT * sizeof(float)));
    check(hipMemset(*buffer, 0, COUNT * sizeof(float)));
  }
  measure("arithmetic", 5, [&] { arithmetic<<<256, THREADS>>>(a); });
  measure("saxpy", 30, [&] { saxpy<<<COUNT / THREADS, THREADS>>>(b, a); });
  measure("matrix_product", 5, [&] { matrix_product<<<SIDE, SIDE>>>(c, a, b); });
}
