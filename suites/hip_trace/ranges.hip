/* Two steps inside one range, with a launch in each, and a mark at the end. */
#include <roctracer/roctx.h>

#include "sample.h"

__global__ void count_up(float *counter) { *counter += 1; }

int main() {
  require_device();
  float counter = 0, *device = on_device(1);
  OK(hipMemcpy(device, &counter, sizeof counter, hipMemcpyHostToDevice));
  roctxRangePush("solve");
  for (int step = 0; step < 2; step++) {
    roctxRangePush("step");
    count_up<<<1, 1>>>(device);
    OK(hipDeviceSynchronize());
    roctxRangePop();
  }
  roctxRangePop();
  roctxMark("solved");
  OK(hipMemcpy(&counter, device, sizeof counter, hipMemcpyDeviceToHost));
  OK(hipFree(device));

  REQUIRE(counter == 2);
  std::puts("ranges verified");
}
