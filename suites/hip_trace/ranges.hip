/* Two steps inside one range, with a launch in each, and a mark at the end. */
#include <dlfcn.h>

#include "sample.h"

__global__ void count_up(float *counter) { *counter += 1; }

/* Looked up at run time, so that the app builds where roctx is not installed. Both tracers know this library. */
template <typename Function> Function *roctx(const char *name) {
  static void *const library = dlopen("libroctx64.so.4", RTLD_NOW | RTLD_GLOBAL);
  void *const function = library ? dlsym(RTLD_DEFAULT, name) : nullptr;
  REQUIRE(function != nullptr);
  return reinterpret_cast<Function *>(function);
}

int main() {
  require_device();
  const auto push = roctx<int(const char *)>("roctxRangePushA");
  const auto pop = roctx<int()>("roctxRangePop");
  const auto mark = roctx<void(const char *)>("roctxMarkA");

  float counter = 0, *device = on_device(1);
  OK(hipMemcpy(device, &counter, sizeof counter, hipMemcpyHostToDevice));
  push("solve");
  for (int step = 0; step < 2; step++) {
    push("step");
    count_up<<<1, 1>>>(device);
    OK(hipDeviceSynchronize());
    pop();
  }
  pop();
  mark("solved");
  OK(hipMemcpy(&counter, device, sizeof counter, hipMemcpyDeviceToHost));
  OK(hipFree(device));

  REQUIRE(counter == 2);
  std::puts("ranges verified");
}
